// Each component has its own copy of a module, so they meet in the window.

globalThis.irExplorerStepper ??= {};
export const stepperCode = globalThis.irExplorerStepper;
stepperCode.promise ??= new Promise((resolve) => Object.assign(stepperCode, { resolve }));
