// What is seen of the text: the lines in view, coloured, behind a textarea of clear letters.

import { clamped } from "../common/counting.js";
import { element, holding } from "../common/dom.js";
import { runsOf, tokensOf } from "../common/highlight.js";
import { ROW } from "../common/rows.js";

const PAINTED_BEYOND_VIEW = 8;
const PAINTED_COLUMNS = 2_000;

/** `spans` are `[start, end, look]`, and may overlap. The look "mistake" makes a <mark>. */
function paintedLine(text, spans) {
  const tokens = tokensOf(text);
  const edges = spans.flatMap((span) => span.slice(0, 2));
  const cuts = [...new Set([0, text.length, ...edges.map((at) => clamped(at, 0, text.length))])];
  cuts.sort((a, b) => a - b);
  const code = element("code");
  for (const [index, end] of cuts.slice(1).entries()) {
    const start = cuts[index];
    const nodes = runsOf(text, tokens, start, end).map(([run, kind]) =>
      kind ? element("span", `t-${kind}`, run) : run,
    );
    const looks = spans.filter(([from, to]) => from <= start && end <= to).map((span) => span[2]);
    const tag = looks.includes("mistake") ? "mark" : "span";
    code.append(...(looks.length ? [holding(tag, looks.join(" "), ...nodes)] : nodes));
  }
  return code;
}

export class Sheet {
  /** `onView` is called when other lines may have come into view. */
  constructor(box, buffer, onView) {
    Object.assign(this, { box, buffer, row: ROW, rows: new Map(), top: 0, left: 0 });
    for (const part of ["scroller", "paper", "numbers", "ruler"]) {
      this[part] = box.querySelector(`.editor-${part}`);
    }
    this.painted = box.querySelector(".painted");
    this.area = box.querySelector("textarea");
    this.measure();
    this.scroller.addEventListener("scroll", () => {
      if (!this.scroller.clientHeight) return;
      Object.assign(this, { top: this.scroller.scrollTop, left: this.scroller.scrollLeft });
      onView();
    });
    // Tabs and wide letters make a line longer than its count says.
    this.area.addEventListener("scroll", () => {
      const { scrollLeft, scrollWidth } = this.area;
      if (scrollLeft) buffer.widest = Math.ceil(scrollWidth / this.letter);
      this.area.scrollTo(0, 0);
      onView();
      if (scrollLeft) this.scroller.scrollLeft += scrollLeft;
    });
    const observer = new ResizeObserver(() => {
      this.measure();
      this.mustScroll = true;
      if (this.toReveal) this.reveal(...this.toReveal);
      onView();
    });
    for (const part of [this.scroller, this.ruler, this.numbers]) observer.observe(part);
  }

  /** Sizes are remembered, as reading one after a change would force a layout. */
  measure() {
    this.height = this.scroller.clientHeight;
    this.width = this.scroller.clientWidth;
    this.margin = this.numbers.offsetWidth + 8;
    this.letter = this.ruler.getBoundingClientRect().width / 100 || 8;
  }

  setScale(scale) {
    const line = this.top / this.row;
    this.row = Math.round(ROW * scale);
    this.box.style.setProperty("--row", `${this.row}px`);
    this.box.style.setProperty("--scale", scale);
    this.scrollTo(line * this.row);
  }

  get linesInView() {
    const first = Math.min(Math.floor(this.top / this.row), this.buffer.lineCount - 1);
    return [first, first + Math.ceil(this.height / this.row)];
  }

  lineUnder({ clientY }) {
    return Math.floor((clientY - this.paper.getBoundingClientRect().top) / this.row);
  }

  /** From the corner of the view. */
  placeOf(offset) {
    const line = this.buffer.lineAt(offset);
    const x = this.margin + (offset - this.buffer.startOf(line)) * this.letter - this.left;
    return { x, y: line * this.row - this.top };
  }

  scrollTo(top, left = this.left) {
    Object.assign(this, { top: Math.max(top, 0), left: Math.max(left, 0), mustScroll: true });
    this.toReveal = null;
  }

  /** A place that is out of view, or under `covered` pixels at the top, goes to the middle. */
  reveal(offset, covered = 0) {
    this.toReveal = this.height ? null : [offset, covered];
    if (this.toReveal) return;
    const { x, y } = this.placeOf(offset);
    const { row, height, width, top, left } = this;
    const isNear = y >= -row && y <= height && !covered;
    const edge = top + y - clamped(y, covered, height - row);
    const isAcross = x >= this.margin && x <= width - 2 * this.letter;
    const fitsUnscrolled = x + left < width - 8 * this.letter;
    const across = isAcross ? left : fitsUnscrolled ? 0 : left + x - width * 0.6;
    if (edge === top && isAcross) return;
    this.scrollTo(isNear || edge === top ? edge : top + y - height / 2, across);
  }

  /** `held` is the textarea's range of offsets. `lookOf(line, text, start)` gives the `look`,
   * `sign` and `spans` of a part of a line that starts at the offset `start`. */
  draw(held, lookOf) {
    const { buffer, row } = this;
    const [above, last] = held.map((offset) => buffer.lineAt(offset));
    this.paper.style.height = `${(buffer.lineCount + 4) * row}px`;
    this.paper.style.width = `${Math.ceil(buffer.widest / 8) * 8 + 16}ch`;
    this.paper.style.setProperty("--digits", Math.max(String(buffer.lineCount).length, 2));
    this.area.style.top = `${above * row}px`;
    this.area.style.height = `calc(100% - ${(above + buffer.lineCount - 1 - last) * row}px)`;
    const [top, bottom] = this.linesInView;
    const end = Math.min(bottom + PAINTED_BEYOND_VIEW, buffer.lineCount);
    const rows = new Map();
    for (let line = Math.max(top - PAINTED_BEYOND_VIEW, 0); line < end; line++) {
      rows.set(line, this.rowOf(line, lookOf));
    }
    for (const [line, old] of this.rows) {
      if (rows.get(line) !== old) for (const node of [old.code, old.number]) node.remove();
    }
    this.rows = rows;
    if (this.mustScroll && this.height) {
      this.scroller.scrollTo(this.left, this.top);
      Object.assign(this, { top: this.scroller.scrollTop, left: this.scroller.scrollLeft });
    }
    this.mustScroll = false;
  }

  rowOf(line, lookOf) {
    const half = PAINTED_COLUMNS / 2;
    const skipped = Math.max(Math.floor(this.left / this.letter / half - 0.1), 0) * half;
    const text = this.buffer.line(line).slice(skipped, skipped + PAINTED_COLUMNS);
    const { look, sign, spans } = lookOf(line, text, this.buffer.startOf(line) + skipped);
    const key = [this.row, skipped, look, spans, text].join("\n");
    if (this.rows.get(line)?.key === key) return this.rows.get(line);
    const code = Object.assign(paintedLine(`${text} `, spans), { className: look });
    const number = element("div", look, `${sign}${line + 1}`);
    for (const node of [code, number]) node.style.top = `${line * this.row}px`;
    code.style.textIndent = `${skipped}ch`;
    this.painted.append(code);
    this.numbers.append(number);
    return { key, code, number };
  }
}
