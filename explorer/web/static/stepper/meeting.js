// Each component has its own copy of a module, so they meet in the window.

globalThis.irExplorerStepper ??= Promise.withResolvers();
export const stepperCode = globalThis.irExplorerStepper;
