// The words of a step: what the step did, and what did it.

import { withCode } from "../common/dom.js";

/** Any other kind of step is told by its rule. */
const ORIGINS = {
  fold: (rule) =>
    rule === "constants" ? "the driver's handling of constants" : `the folder of ${rule}`,
  dce: () => "dead code",
  pass: () => "one whole pass",
  change: (rule) =>
    rule.startsWith("transform.")
      ? `the script's ${rule}`
      : "one change, found by comparing the IR before and after",
  lowering: (rule, { named }) => (named ? rule : "the conversion, which names no pattern"),
};

export function showAccount(part, start, step) {
  const kind = step?.kind ?? "input";
  const pass = step && start.pipeline[step.pass];
  const theirs = ORIGINS[kind]?.(step.rule, step) ?? step?.rule;
  const origin = step?.ours ? `our rule ${step.rule}` : theirs;
  const dead = step?.dead.length > 4 ? `. Dead ops: ${step.dead.join(", ")}` : "";
  const summary = step?.summary ?? "The input, as MLIR reads it";
  part("summary").replaceChildren(...withCode(summary));
  part("summary").title = summary;
  part("summary").dataset.length =
    summary.length > 190 ? "longest" : summary.length > 95 ? "long" : "";
  Object.assign(part("facts .kind"), { className: `kind ${kind}`, textContent: kind });
  part("facts .rule").textContent = step
    ? `${origin}, ${pass ? `in ${pass}` : "before the pipeline"}${dead}`
    : start.engine;
  const invalid = `This IR does not verify, so it cannot be compiled: ${step?.invalid}`;
  Object.assign(part("invalid-step"), { hidden: !step?.invalid, textContent: invalid });
  part("facts .rule").title = part("facts .rule").textContent;
  part("switch-off").hidden = !step?.canSwitch;
}
