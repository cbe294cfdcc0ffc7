// The one selected op or value. It lights in every part, and stays from step to step.

import { announce } from "../common/outside.js";

const lineOf = (row) => row.new ?? row.old;

export class Selection {
  constructor(bench) {
    Object.assign(this, { bench, line: "", value: "", name: "", step: 0 });
    document.addEventListener("ir-explorer-select", ({ detail: { id, origin } }) => {
      if (id) this.choose({ line: id }, "served");
      else this.chooseOrigin(origin, "served");
    });
  }

  /** In the diff on screen: on the new side, if the line is on both. */
  rowOf(id) {
    const rows = this.bench.stepper.rows.filter((row) => lineOf(row)[0] === id);
    return rows.find((row) => row.new) ?? rows[0];
  }

  get row() {
    return this.line ? this.rowOf(this.line) : undefined;
  }

  get hasPicture() {
    const { row } = this;
    return Boolean(row && lineOf(row)[3]);
  }

  /** `value` is the id of an argument, and `name` the name that was clicked. `from` is the part in
   * which it was chosen, which must not scroll. */
  choose({ line, value = "", name = "" }, from) {
    const { stepper, view } = this.bench;
    if (stepper.number === null) return;
    Object.assign(this, { line, value, name, step: stepper.number });
    this.light(from);
    this.bench.showViews();
    view.tell();
  }

  /** By a line of the source: the op that began there or, if that has gone, what it became. */
  chooseOrigin(origin, from) {
    const { stepper, work } = this.bench;
    if (stepper.number === null || stepper.isStale || work.isAhead) return;
    const isThere = (line) => line?.[2] === origin;
    const own = stepper.start.lines.find(isThere)?.[0];
    const made = stepper.rows.findLast((row) => isThere(row.new))?.new[0];
    const line = own && (this.rowOf(own) || !made) ? own : made;
    this.choose({ line: line ?? "" }, from);
    if (line && !this.row) this.step = 0;
    this.bench.showViews();
  }

  clear() {
    if (this.line) this.choose({ line: "" }, "diff");
  }

  /** Opens its picture, or else why it stays. */
  explain() {
    const { panes } = this.bench;
    if (this.hasPicture) panes.bring("right", { tab: "Picture" });
    else if (panes.hasTab("Why")) panes.bring("right", { tab: "Why" });
  }

  /** `line` is where the selection is to be seen, if not at its own line. With no `from`, the step
   * has changed, and nothing scrolls to it. */
  light(from, line = this.line) {
    const { diff, graph, editor, stepper, work } = this.bench;
    const row = line ? this.rowOf(line) : undefined;
    const found = row ? lineOf(row) : line && stepper.start.lines.find(([id]) => id === line);
    const origin = found?.[2] || 0;
    const reveals = (part) => Boolean(from) && from !== part;
    diff.select(line, reveals("diff"));
    graph.select(line, reveals("graph"));
    editor.point(stepper.isStale || work.isAhead ? 0 : origin, reveals("editor"));
    const told = { step: stepper.number, id: line, line: row?.new ? row.newNumber : 0, origin };
    globalThis.irExplorerSelection = told;
    announce("selection", told);
  }
}
