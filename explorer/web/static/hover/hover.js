// The card of the op under the pointer, in the diff or the graph. The server is asked for it.

import { clamped } from "../common/counting.js";
import { element, holding, withCode } from "../common/dom.js";

const REST_MS = 300;
const LEAVE_MS = 400;
const CARD_GAP = 4;

function partsTable(title, rows) {
  const row = ([name, value]) => [element("dt", "", name), element("dd", "", value)];
  return rows.length ? [element("h3", "", title), holding("dl", "", ...rows.flatMap(row))] : [];
}

function cardNodes({ op, summary, operands, attributes, link }) {
  const site = link && `${new URL(link).hostname} ↗`;
  const page = link && Object.assign(element("a", "", site), { href: link, target: "_blank" });
  if (page) page.rel = "noreferrer";
  const words = summary || "This build of MLIR has no description of it.";
  return [
    holding("header", "", element("code", "t-op", op), page),
    holding("p", summary ? "" : "quiet", ...withCode(words)),
    ...partsTable("Operands", operands),
    ...partsTable("Attributes", attributes),
  ];
}

export class Hover {
  constructor(bench) {
    const { root } = bench;
    Object.assign(this, { bench, cards: new Map(), target: null });
    this.card = root.appendChild(element("div", "op-card"));
    Object.assign(this.card, { popover: "manual", role: "tooltip" });
    const follow = (event) => {
      this.hasMoved = true;
      if (this.card.contains(event.target)) clearTimeout(this.timer);
      else this.aim(event.buttons ? null : this.targetAt(event.target));
    };
    // An op that a step or a click brings under a still pointer is not pointed at.
    root.addEventListener("pointerover", (event) => this.hasMoved && follow(event));
    root.addEventListener("pointermove", (event) => this.hasMoved || follow(event));
    root.addEventListener("pointerleave", () => this.aim(null));
    for (const type of ["pointerdown", "wheel"]) {
      const close = (event) => this.card.contains(event.target) || this.close();
      root.addEventListener(type, close, { capture: true, passive: true });
    }
  }

  /** An op's name in the diff, or its node. */
  targetAt(node) {
    const { number } = this.bench.stepper;
    const cell = node.closest(".cell[data-line]");
    if (cell && node === cell.querySelector(".t-op, .t-string")) {
      return { node, key: `${number}:${cell.dataset.line}:${cell.matches(".old") ? "old" : ""}` };
    }
    const found = this.bench.graph.lineAt(node);
    return found && { node: found.node, key: `${number}:${found.line}:` };
  }

  aim(target) {
    clearTimeout(this.timer);
    if (target?.key === this.target?.key) return;
    const settle = async () => {
      this.hide();
      this.target = target;
      if (target && !this.cards.has(target.key)) {
        const found = await this.bench.server.lookUp("hover", { key: target.key });
        this.cards.set(target.key, found?.card);
      }
      this.show();
    };
    this.timer = setTimeout(settle, target ? REST_MS : LEAVE_MS);
  }

  begin() {
    this.cards.clear();
    this.close();
  }

  /** Until the pointer moves. */
  close() {
    this.hasMoved = false;
    this.hide();
  }

  hide() {
    clearTimeout(this.timer);
    this.target = null;
    if (this.card.matches(":popover-open")) this.card.hidePopover();
  }

  show() {
    const found = this.target?.node.isConnected && this.cards.get(this.target.key);
    if (!found) return;
    this.card.replaceChildren(...cardNodes(found));
    this.card.togglePopover(true);
    const { left, top, bottom } = this.target.node.getBoundingClientRect();
    const { offsetWidth: width, offsetHeight: height } = this.card;
    const fitsBelow = bottom + CARD_GAP + height <= innerHeight;
    const y = fitsBelow ? bottom + CARD_GAP : Math.max(top - CARD_GAP - height, 0);
    const x = clamped(left, 0, innerWidth - width - CARD_GAP);
    Object.assign(this.card.style, { left: `${x}px`, top: `${y}px` });
  }
}
