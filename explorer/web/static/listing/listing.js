// Compiled code. The selected op lights its lines, and a click on a line selects its op.

import { timesText } from "../common/counting.js";
import { element, holding } from "../common/dom.js";
import { announce, listenWhileThere } from "../common/outside.js";
import { mountingPacked } from "../common/packed.js";
import { ROW, Rows } from "../common/rows.js";
import { assemblyRuns, narrowed } from "./assembly.js";

class Listing {
  constructor(root) {
    this.root = root;
    this.find = (selector) => root.querySelector(selector);
    this.rows = new Rows(this.find(".pane"), ROW, (line) => {
      // A row is made once, so that selected text outlasts a click.
      line.row ??= this.row(line);
      line.row.classList.toggle("lit", Boolean(line.op) && line.op === this.op);
      return line.row;
    });
    this.find(".next").addEventListener("click", () => this.revealNext());
    this.find(".pane").addEventListener("keydown", (event) => this.press(event));
    listenWhileThere(root, "ir-explorer-selection", ({ detail }) => {
      if (detail.id !== this.op) this.light(detail.id);
    });
  }

  row({ text, number, op }) {
    const runs = assemblyRuns(this.stage, narrowed(this.stage, text));
    const nodes = runs.map(([run, kind]) => (kind ? element("span", `t-${kind}`, run) : run));
    const row = holding("div", op ? "line traced" : "line", holding("code", "", ...nodes));
    row.dataset.number = number;
    if (op) row.addEventListener("click", () => this.select(op, number));
    return row;
  }

  update({ stage, title, rows, ops }) {
    const isOther = stage !== this.stage;
    Object.assign(this, { stage, isTraced: ops.some(Boolean), at: 0 });
    this.find(".pane").ariaLabel = title;
    this.root.style.setProperty("--digits", `${String(rows.length).length}ch`);
    this.rows.measure();
    this.rows.show(rows.map((text, index) => ({ text, number: index + 1, op: ops[index] })));
    // What comes before the first instruction is declarations, of little interest.
    if (isOther) this.rows.scrollTo((ops.findIndex(Boolean) - 3) * ROW);
    this.light(globalThis.irExplorerSelection?.id ?? "");
  }

  select(op, number) {
    this.light(op, number);
    announce("select", { id: op });
  }

  light(op, at = 0) {
    this.op = op;
    this.matches = this.rows.items.filter((line) => op && line.op === op);
    const count = this.matches.length;
    const { top, capacity } = this.rows;
    const seen = this.matches.find(
      ({ number }) => number > top / ROW && number <= top / ROW + capacity,
    );
    this.at = at || ((seen ?? this.matches[0])?.number ?? 0);
    this.find(".count").textContent = this.words(count);
    this.find(".next").hidden = count < 2;
    if (this.at) this.rows.reveal(this.at - 1);
    this.rows.draw();
  }

  words(count) {
    if (!this.isTraced) return "This stage is not traced to the step's ops.";
    if (!this.op) return "Select an op to light its lines, or click a line.";
    return `${count ? timesText(count, "line") : "No line"} from the selected op`;
  }

  /** Up and down go to the nearest line of another op. */
  press(event) {
    const isDown = event.key === "ArrowDown";
    if (!this.isTraced || !(isDown || event.key === "ArrowUp")) return;
    event.preventDefault();
    event.stopPropagation();
    const others = this.rows.items.filter(({ op }) => op && op !== this.op);
    const next = isDown
      ? others.find(({ number }) => number > this.at)
      : others.findLast(({ number }) => number < this.at);
    if (next) this.select(next.op, next.number);
  }

  revealNext() {
    const lastInView = this.rows.top / ROW + this.rows.capacity;
    const next = this.matches.find(({ number }) => number > lastInView) ?? this.matches[0];
    this.light(this.op, next.number);
  }
}

export default mountingPacked(".listing", Listing);
