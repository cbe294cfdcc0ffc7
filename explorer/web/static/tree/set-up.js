// The sheet of one pass: what it does, its options, its rules, and its place.

import { action, element, holding, withCode } from "../common/dom.js";
import { openDialog } from "../workbench/dialog.js";
import { asSentence } from "../workbench/notices.js";

/** An error stands under its own field, for as long as the field has that value. */
function optionField({ name, about, value, choices }, change) {
  const choice = (each) => Object.assign(element("option", "", each || "nothing"), { value: each });
  const input = choices.length ? holding("select", "", ...choices.map(choice)) : element("input");
  const problem = Object.assign(element("p", "field-problem"), { role: "alert" });
  const say = (words = "") => {
    problem.textContent = words && asSentence(words);
    input.ariaInvalid = Boolean(words);
  };
  Object.assign(input, { value, spellcheck: false, ariaLabel: name });
  input.addEventListener("input", () => say());
  input.addEventListener("change", async () => {
    const sent = input.value;
    const { error } = await change(name, sent);
    if (input.value === sent) say(error);
  });
  const label = holding("label", "", element("code", "", name), input);
  return holding("div", "option", label, holding("p", "aside", ...withCode(about)), problem);
}

function ruleItem([name, equation, reasons]) {
  const declines = element("p", "aside", `It declines when ${reasons}.`);
  return holding("li", "", element("b", "", `${name} `), element("code", "", equation), declines);
}

/** With no `pass`, it is of a named pipeline. */
export async function showSetUp(bench, group, pass) {
  const { passes, server, work } = bench;
  const { text, index } = pass ?? { ...group.passes[0], text: group.text };
  const body = holding("div", "sheet-body", element("p", "aside", "Asking the engine…"));
  const dialog = openDialog(bench.root, "set-up", text.replace(/\{.*\}/, ""), body);
  const closing = (words, run, disabled = false) =>
    action("", words, () => [dialog.close(), run()], { disabled });
  const isInner = Boolean(pass && group.isNamed);
  const isLast = group.row === passes.pipeline.groups.length - 1;
  const place = [
    !isInner && closing("Move earlier", () => passes.move(group, -1), group.row === 0),
    !isInner && closing("Move later", () => passes.move(group, 1), isLast),
    closing("Remove", () => passes.remove(group, pass)),
  ];
  dialog.append(holding("div", "sheet-foot", ...place));
  const found = await server.lookUp("pass", { index, text });
  if (!found) return dialog.close();
  const change = (option, value) => {
    work.send();
    return server.order("option", { index, name: found.name, option, value });
  };
  const rules = found.rules.length && holding("ul", "rules", ...found.rules.map(ruleItem));
  const options = found.options.map((option) => optionField(option, change));
  const parts = [
    holding("p", "", ...withCode(found.about)),
    ...options,
    rules && element("h3", "", "Rules"),
    rules,
  ];
  body.replaceChildren(...parts.filter(Boolean));
  body.tabIndex = 0;
  body.querySelector("input, select")?.focus();
}
