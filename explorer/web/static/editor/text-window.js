// The textarea, and the selection. A textarea lays out all its text for each key, so of a long
// text it holds only the lines round those in view, and the part of the selection that is in them.

import { clamped } from "../common/counting.js";
import { changeBetween } from "./buffer.js";

const HELD_WHOLE = { lines: 1_000, characters: 300_000 };
const LINES_TO_SPARE = 20;

export class TextWindow {
  constructor(area, buffer) {
    Object.assign(this, { area, buffer, from: 0, held: "", anchor: 0, head: 0, shown: [0, 0] });
  }

  get to() {
    return this.from + this.held.length;
  }

  get range() {
    return [Math.min(this.anchor, this.head), Math.max(this.anchor, this.head)];
  }

  get holdsSelection() {
    return this.range[0] >= this.from && this.range[1] <= this.to;
  }

  /** Holds lines `first` to `last`. `isStale` says that the text has changed under it. */
  hold(first, last, isStale = false) {
    const { buffer } = this;
    const { text, lineCount } = buffer;
    const span = (spare) => [buffer.startOf(first - spare), buffer.endOf(last + spare)];
    const [start, end] = span(LINES_TO_SPARE);
    if (!isStale && (this.isComposing || (this.from <= start && end <= this.to))) return;
    if (!isStale) this.readSelection();
    const isShort = lineCount <= HELD_WHOLE.lines && text.length <= HELD_WHOLE.characters;
    const [from, to] = isShort ? [0, text.length] : span(4 * LINES_TO_SPARE);
    Object.assign(this, { from, held: text.slice(from, to) });
    this.area.value = this.held;
    this.select(this.anchor, this.head);
  }

  select(anchor, head = anchor) {
    const shown = [anchor, head].map((offset) => clamped(offset - this.from, 0, this.held.length));
    Object.assign(this, { anchor, head, shown });
    const direction = head < anchor ? "backward" : "forward";
    this.area.setSelectionRange(Math.min(...shown), Math.max(...shown), direction);
  }

  ends() {
    const { selectionStart: start, selectionEnd: end, selectionDirection } = this.area;
    return selectionDirection === "backward" ? [end, start] : [start, end];
  }

  /** Takes over what a person has selected. Returns whether that is new. */
  readSelection() {
    const [anchor, head] = this.ends();
    if (anchor === this.shown[0] && head === this.shown[1]) return false;
    const isExtended = anchor === this.shown[0] && anchor !== head;
    if (!isExtended) this.anchor = this.from + anchor;
    this.head = this.from + head;
    this.shown = [anchor, head];
    // Only a menu's "Select all" reaches both edges, as they keep away from the view.
    if (head - anchor === this.held.length) {
      Object.assign(this, { anchor: 0, head: this.buffer.text.length });
    }
    return true;
  }

  /** Takes over what a person has typed. */
  readText() {
    const change = changeBetween(this.held, this.area.value);
    this.held = this.area.value;
    this.buffer.change({ ...change, at: this.from + change.at });
    this.shown = this.ends();
    [this.anchor, this.head] = this.shown.map((offset) => this.from + offset);
  }
}
