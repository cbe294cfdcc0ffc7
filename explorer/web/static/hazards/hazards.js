// What a run on the CPU found. Each of a hazard's lines selects its op.

import { action, element, holding } from "../common/dom.js";
import { announce, listenWhileThere } from "../common/outside.js";
import { mountingPacked } from "../common/packed.js";

const FIRST = 3;

function hazardCard({ kind, fails, message, lines }) {
  const buttons = lines.map(([origin, text]) => {
    const content = [element("span", "", `Line ${origin}`), element("code", "", text)];
    return action("", content, () => announce("select", { origin }), { value: origin });
  });
  return holding(
    "div",
    fails ? "hazard fails" : "hazard",
    element("b", "", kind),
    message,
    ...buttons,
  );
}

class Hazards {
  constructor(root) {
    this.root = root;
    listenWhileThere(root, "ir-explorer-selection", ({ detail }) => this.light(detail));
  }

  update({ hazards, count }) {
    const cards = hazards.map(hazardCard);
    const rest = cards.splice(FIRST);
    const cut = count > hazards.length ? `, of which these are the first ${rest.length}` : "";
    const summary = element("summary", "", `${count - FIRST} more${cut}`);
    if (rest.length) cards.push(holding("details", "", summary, holding("div", "", ...rest)));
    this.root.replaceChildren(...cards);
    this.light(globalThis.irExplorerSelection);
  }

  light(selection) {
    for (const button of this.root.querySelectorAll("button")) {
      button.ariaPressed = Number(button.value) === selection?.origin;
    }
  }
}

export default mountingPacked(".hazards", Hazards);
