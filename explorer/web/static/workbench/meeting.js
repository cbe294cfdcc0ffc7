// Each component has its own copy of a module, so they meet in the window.

globalThis.irExplorerWorkbench ??= Promise.withResolvers();
export const workbenchCode = globalThis.irExplorerWorkbench;
