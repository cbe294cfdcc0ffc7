// A scrolling list that draws only the rows in view, so its length costs nothing.

import { element } from "./highlight.js";

export const ROW = 20;

export class Rows {
  constructor(scroller, height, drawRow) {
    Object.assign(this, { scroller, height, drawRow, items: [] });
    this.space = scroller.appendChild(element("div", "space"));
    this.window = this.space.appendChild(element("div", "window"));
    scroller.addEventListener("scroll", () => this.draw());
    new ResizeObserver(() => this.draw()).observe(scroller);
  }

  get capacity() {
    return Math.floor(this.scroller.clientHeight / this.height);
  }

  show(items) {
    this.items = items;
    this.space.style.height = `${items.length * this.height}px`;
  }

  /** Scroll only if rows `first` to `last` are not in view. */
  reveal(first, last = first) {
    const top = this.scroller.scrollTop / this.height;
    if (first < top || last + 1 > top + this.capacity) {
      const spare = Math.max(this.capacity - (last - first + 1), 4);
      this.scroller.scrollTop = (first - Math.floor(spare / 2)) * this.height;
    }
  }

  draw() {
    const { scrollTop, scrollLeft, clientWidth } = this.scroller;
    const first = Math.max(Math.floor(scrollTop / this.height) - 4, 0);
    const visible = this.items.slice(first, first + this.capacity + 10);
    this.window.style.cssText = `width: ${clientWidth}px; --left: ${-scrollLeft}px;
      transform: translateY(${first * this.height}px)`;
    this.window.replaceChildren(...visible.map((item) => this.drawRow(item)));
  }
}
