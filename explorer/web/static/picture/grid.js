// A matrix of cells to point at, by mouse, finger or arrow key. Only those in view are drawn.

import { clamped, countUp } from "../common/counting.js";
import { element, holding } from "../common/dom.js";

const GRID_MOVES = {
  ArrowUp: [-1, 0],
  ArrowDown: [1, 0],
  ArrowLeft: [0, -1],
  ArrowRight: [0, 1],
  PageUp: [-16, 0],
  PageDown: [16, 0],
  Home: [0, Number.NEGATIVE_INFINITY],
  End: [0, Number.POSITIVE_INFINITY],
};
const GRID_HUES = [255, 60, 305, 150, 15, 215, 105, 345]; // degrees

export class Grid {
  /**
   * `cell(row, column)` gives `{ text, hue, look, lit }`, or nothing for an empty cell. A cell has
   * `parts` elements, and `onPoint(row, element)` counts those. Widths are in em. A grid
   * with a `foot` keeps all of its columns in view, so that the foot lines up with them.
   */
  constructor(options) {
    const defaults = { parts: 1, mostRows: 16, cellWidth: 1.7, labelWidth: 1.8 };
    Object.assign(this, defaults, { rowLabel: String, columnLabel: String }, options);
    Object.assign(this, { top: 0, left: 0, here: null, across: Math.min(this.columns, 16) });
    this.down = Math.min(this.rows, this.mostRows);
    this.table = element("div", "pic-cells");
    this.view = holding("div", "pic-grid", holding("div", "pic-extent", this.table));
    this.range = element("p", "pic-range");
    this.node = holding("div", "pic-matrix", this.view, this.foot, this.range);
    Object.assign(this.view, { tabIndex: 0, role: "application" });
    this.view.ariaLabel = `${this.label}. Arrow keys move from element to element`;
    this.view.dataset.control = this.label;
    this.setSizes({ rows: this.rows, down: this.down, columns: this.columns, parts: this.parts });
    this.setSizes({ cell: `${this.cellWidth}em`, label: `${this.labelWidth}em` });
    this.view.classList.toggle("tall", this.rows > this.down);
    for (const type of ["pointermove", "pointerdown"]) {
      this.table.addEventListener(type, (event) => this.pointed(event));
    }
    this.view.addEventListener("keydown", (event) => this.pressed(event));
    this.view.addEventListener("scroll", () => this.scrolled());
    new ResizeObserver(() => this.fit()).observe(this.view);
    this.build();
  }

  setSizes(sizes) {
    for (const [name, size] of Object.entries(sizes)) {
      this.node.style.setProperty(`--${name}`, size);
    }
  }

  /** Cells and their text shrink a little before columns go out of view. */
  fit() {
    const { clientWidth, offsetWidth } = this.view;
    if (!clientWidth) return;
    const room = clientWidth / Number.parseFloat(getComputedStyle(this.view).fontSize);
    const cells = (room - this.labelWidth) / this.cellWidth;
    this.across = this.foot ? this.columns : clamped(Math.floor(cells / 0.85), 1, this.columns);
    this.setSizes({ fit: Math.min(cells / this.across, 1), bar: `${offsetWidth - clientWidth}px` });
    this.left = Math.min(this.left, this.columns - this.across);
    this.build();
    this.show(this.here);
  }

  build() {
    this.setSizes({ across: this.across });
    const count = (this.down + 1) * (this.across + 1);
    if (this.cells?.length === count) return;
    this.view.classList.toggle("wide", this.across < this.columns);
    const arrows = `${this.down < this.rows ? "↕" : ""}${this.across < this.columns ? "↔" : ""}`;
    this.range.textContent = arrows && `${arrows} scroll for more`;
    this.cells = countUp(count).map(() => element("span"));
    this.table.replaceChildren(...this.cells);
  }

  ranges() {
    const { scrollHeight, clientHeight, scrollWidth, clientWidth } = this.view;
    return [
      (scrollHeight - clientHeight) / (this.rows - this.down || 1),
      (scrollWidth - clientWidth) / (this.columns - this.across || 1),
    ];
  }

  scrolled() {
    const [perRow, perColumn] = this.ranges();
    this.top = clamped(Math.round(this.view.scrollTop / perRow) || 0, 0, this.rows - this.down);
    const left = Math.round(this.view.scrollLeft / perColumn) || 0;
    this.left = clamped(left, 0, this.columns - this.across);
    this.draw();
  }

  pointed(event) {
    const index = this.cells.indexOf(event.target);
    const [row, column] = [Math.floor(index / (this.across + 1)), index % (this.across + 1)];
    if (row < 1 || column < 1) return;
    const { left, width } = event.target.getBoundingClientRect();
    const part = Math.floor(((event.clientX - left) / width) * this.parts);
    const along = (this.left + column - 1) * this.parts + clamped(part, 0, this.parts - 1);
    this.onPoint(this.top + row - 1, along);
  }

  pressed(event) {
    const move = GRID_MOVES[event.key];
    if (!move || event.ctrlKey || event.altKey || event.metaKey) return;
    event.preventDefault();
    event.stopPropagation();
    const [row, along] = this.here ?? [this.top - move[0], -Math.sign(move[1])];
    const last = this.columns * this.parts - 1;
    this.onPoint(clamped(row + move[0], 0, this.rows - 1), clamped(along + move[1], 0, last));
  }

  /** Mark an element, or none, and bring it into view. */
  show(here, shouldMark = true) {
    this.here = shouldMark ? here : null;
    if (here) {
      const column = Math.floor(here[1] / this.parts);
      const top = clamped(this.top, here[0] - this.down + 1, here[0]);
      const left = clamped(this.left, column - this.across + 1, column);
      if (top !== this.top || left !== this.left) {
        const [perRow, perColumn] = this.ranges();
        Object.assign(this, { top, left });
        this.view.scrollTo(left * perColumn, top * perRow);
      }
    }
    this.draw();
  }

  draw() {
    const [hereRow, along] = this.here ?? [];
    const hereColumn = Math.floor(along / this.parts);
    this.setSizes({ part: along % this.parts || 0 });
    this.cells.forEach((node, index) => {
      const [down, across] = [Math.floor(index / (this.across + 1)), index % (this.across + 1)];
      const [row, column] = [this.top + down - 1, this.left + across - 1];
      let [text, look] = [this.corner ?? "", "row-label"];
      if (down && across) {
        const cell = this.cell(row, column);
        node.style.setProperty("--hue", GRID_HUES[cell?.hue % GRID_HUES.length] ?? "");
        const here = row === hereRow && column === hereColumn ? "here" : "";
        text = cell?.text ?? "";
        look = cell ? `spot ${cell.look ?? ""} ${cell.lit ? "lit" : ""} ${here}` : "";
      } else if (down) {
        text = this.rowLabel(row);
        look = `row-label ${(this.isLitRow?.(row) ?? row === hereRow) ? "lit" : ""}`;
      } else if (across) {
        text = this.columnLabel(column);
        look = `column-label ${column === hereColumn ? "lit" : ""}`;
      }
      if (node.className !== look) node.className = look;
      if (node.textContent !== `${text}`) node.textContent = text;
    });
  }
}
