// A scrolling list that draws only the rows in view, so its length costs nothing.
// Sizes are remembered, not read: reading one after a change would force a layout.

import { clamped } from "./counting.js";
import { element } from "./dom.js";

export const ROW = 20;
const SPARE_ROWS = 2;

/** The top row that centres rows `first` to `last`; or null, if they are in view already. */
export function topRowFor(first, last, top, capacity) {
  if (first >= top && last + 1 <= top + capacity) return null;
  return first - Math.floor(Math.max(capacity - (last - first + 1), 0) / 2);
}

export class Rows {
  constructor(scroller, height, drawRow, onResize = () => this.draw()) {
    Object.assign(this, { scroller, height, drawRow, items: [], top: 0, left: 0 });
    this.space = scroller.appendChild(element("div", "space"));
    this.window = this.space.appendChild(element("div", "window"));
    this.measure();
    scroller.addEventListener("scroll", () => {
      const { scrollTop, scrollLeft } = scroller;
      if (scrollTop === this.top && scrollLeft === this.left) return;
      Object.assign(this, { top: scrollTop, left: scrollLeft });
      this.draw();
    });
    new ResizeObserver(() => {
      this.measure();
      onResize();
    }).observe(scroller);
  }

  measure() {
    this.viewHeight = this.scroller.clientHeight;
    this.capacity = Math.floor(this.viewHeight / this.height);
    this.viewWidth = this.scroller.clientWidth;
    this.window.style.width = `${this.viewWidth}px`;
  }

  show(items) {
    this.items = items;
    this.space.style.height = `${items.length * this.height}px`;
    this.scrollTo(this.top);
  }

  reveal(first, last = first) {
    const top = topRowFor(first, last, this.top / this.height, this.capacity);
    if (top !== null) this.scrollTo(top * this.height);
  }

  scrollTo(wanted) {
    const top = clamped(wanted, 0, this.items.length * this.height - this.viewHeight);
    this.mustScroll ||= top !== this.top;
    this.top = top;
  }

  scrollAcross(wanted) {
    const left = Math.max(Math.round(wanted), 0);
    this.mustScroll ||= left !== this.left;
    this.left = left;
  }

  draw() {
    const first = Math.max(Math.floor(this.top / this.height) - SPARE_ROWS, 0);
    const visible = this.items.slice(first, first + this.capacity + 2 * SPARE_ROWS + 1);
    this.window.style.setProperty("--left", `${-this.left}px`);
    this.window.style.transform = `translateY(${first * this.height}px)`;
    // A row that `drawRow` hands back again stays in place, and keeps its layout.
    const rows = visible.map((item) => this.drawRow(item));
    const wanted = new Set(rows);
    for (const row of [...this.window.children]) if (!wanted.has(row)) row.remove();
    let next = this.window.firstChild;
    for (const row of rows) {
      if (row === next) next = row.nextSibling;
      else this.window.insertBefore(row, next);
    }
    if (this.mustScroll) this.scroller.scrollTo(this.left, this.top);
    this.mustScroll = false;
  }
}
