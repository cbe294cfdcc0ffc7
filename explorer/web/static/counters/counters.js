// The lines that ran, shaded by one measure of one run's counters, or of two runs' side by side.

import { action, element, holding } from "../common/dom.js";
import { highlighted } from "../common/highlight.js";
import { announce, listenWhileThere } from "../common/outside.js";
import { mountingPacked } from "../common/packed.js";
import { ROW, Rows } from "../common/rows.js";
import { bankPicture } from "./banks.js";

const figure = (number) => number.toLocaleString("en-US");

function excessOf(counters, measure) {
  return measure.ideal ? Math.max(counters[measure.count] - counters[measure.ideal], 0) : 0;
}

function countText(counters, measure) {
  const ideal = excessOf(counters, measure) ? ` (ideal ${figure(counters[measure.ideal])})` : "";
  return figure(counters[measure.count]) + ideal;
}

class Counters {
  constructor(root) {
    this.root = root;
    this.find = (selector) => root.querySelector(selector);
    this.rows = new Rows(this.find(".pane"), ROW, (line) => {
      line.row ??= this.row(line);
      line.row.classList.toggle("lit", line.number === this.origin);
      return line.row;
    });
    this.find(".pane").addEventListener("keydown", (event) => this.press(event));
    listenWhileThere(root, "ir-explorer-selection", ({ detail }) => {
      if (detail.origin !== this.origin) this.light(detail.origin);
    });
  }

  update({ lines, runs, measures, first }) {
    Object.assign(this, { lines, runs, measures });
    this.close();
    const kept = measures.find(({ title }) => title === globalThis.irExplorerMeasure);
    this.choose(kept ?? measures[first]);
    this.light(globalThis.irExplorerSelection?.origin);
  }

  indexOf(origin) {
    return this.lines.findIndex(([number]) => number === origin);
  }

  light(origin) {
    this.origin = origin;
    if (this.indexOf(origin) >= 0) this.rows.reveal(this.indexOf(origin));
    this.rows.draw();
  }

  select(origin) {
    this.light(origin);
    announce("select", { origin });
  }

  press(event) {
    const move = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    if (!move) return;
    event.preventDefault();
    event.stopPropagation();
    const line = this.lines[this.indexOf(this.origin) + move];
    if (line) this.select(line[0]);
  }

  choose(measure) {
    this.measure = measure;
    const pick = (each) => {
      globalThis.irExplorerMeasure = each.title; // it outlasts this component
      this.choose(each);
    };
    const buttons = this.measures.map((each) =>
      action("", each.title, () => pick(each), { ariaPressed: each === measure }),
    );
    const hadFocus = this.find(".measures:focus-within");
    this.find(".measures").replaceChildren(...buttons);
    if (hadFocus) this.find('.measures [aria-pressed="true"]').focus();

    const counted = this.runs.flatMap((run) => Object.values(run.lines));
    const placed = counted.filter(({ line }) => line > 0);
    const weight = (counters) => excessOf(counters, measure) * 2 ** 20 + counters[measure.count];
    const worst = placed.reduce((a, b) => (weight(b) > weight(a) ? b : a), placed[0]);
    this.most = placed.reduce((most, counters) => Math.max(most, counters[measure.count]), 1);
    const titles = this.runs.map(({ label }) => label.split(" ")[0] || "Count");
    const texts = [...titles, ...counted.map((counters) => countText(counters, measure))];
    const width = texts.reduce((most, text) => Math.max(most, text.length), 0);
    this.root.style.setProperty("--width", `${width + 2}ch`);
    const heads = titles.map((title) => element("span", "count", title));
    this.find(".titles").replaceChildren(element("span", "number", "Line"), ...heads);
    this.find(".foot").textContent = this.remarks(placed);

    this.rows.show(this.lines.map(([number, text]) => ({ text, number })));
    this.rows.measure();
    if (worst) this.rows.reveal(this.indexOf(worst.line));
    this.rows.draw();
  }

  remarks(placed) {
    const { measure } = this;
    const unplaced = this.runs.map((run) => run.lines[0]?.[measure.count] ?? 0);
    const hasConflict = measure.hasBanks && placed.some((counters) => counters.banks);
    return [
      measure.meaning,
      unplaced.some(Boolean) && `Of no line: ${unplaced.map(figure).join(" and ")}.`,
      hasConflict && "Click an underlined count to see its banks.",
    ]
      .filter(Boolean)
      .join(" ");
  }

  row({ text, number }) {
    const counted = this.runs.map((run) => run.lines[number]);
    const cells = counted.map((counters, index) => this.cell(counters, this.runs[index].label));
    const code = highlighted(text);
    const last = cells.at(-1);
    code.style.setProperty("--share", last.style.getPropertyValue("--share") || 0);
    code.style.setProperty("--tone", `var(--${last.matches(".excess") ? "removed" : "accent"})`);
    const row = holding("div", "line", element("span", "number", number), ...cells, code);
    row.addEventListener("click", () => this.select(number));
    return row;
  }

  cell(counters, label) {
    const { measure } = this;
    if (!counters?.[measure.count]) return element("span", "count");
    const look = excessOf(counters, measure) ? "count excess" : "count";
    const text = countText(counters, measure);
    const hasBanks = measure.hasBanks && counters.banks;
    const cell = hasBanks
      ? action(look, text, () => this.open(cell, counters, label), { title: "Show the banks" })
      : element("span", look, text);
    cell.style.setProperty("--share", 0.15 + (0.85 * counters[measure.count]) / this.most);
    return cell;
  }

  open(cell, counters, label) {
    this.close();
    this.opened = Object.assign(cell, { ariaPressed: true });
    const title = [label, `Line ${counters.line}`].filter(Boolean).join(": ");
    const banks = this.find(".banks");
    banks.replaceChildren(...bankPicture(title, counters.banks, () => this.close()));
    banks.hidden = false;
    banks.scrollIntoView({ block: "nearest" });
  }

  close() {
    if (this.opened) this.opened.ariaPressed = false;
    this.find(".banks").hidden = true;
  }
}

export default mountingPacked(".counters", Counters);
