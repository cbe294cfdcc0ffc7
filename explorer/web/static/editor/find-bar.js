// Find, replace, and go to a line, in a bar that floats over the text.

import { lastUpTo } from "./buffer.js";
import { offsetsOf, searchPattern } from "./search.js";

export class FindBar {
  constructor(editor, bar) {
    Object.assign(this, { editor, bar, pattern: null, offsets: [] });
    this.parts = Object.fromEntries(
      [...bar.querySelectorAll("[name]")].map((part) => [part.getAttribute("name"), part]),
    );
    const { words, replacement, line, cased, whole } = this.parts;
    const toggle = (button) => {
      button.ariaPressed = String(button.ariaPressed !== "true");
      this.search();
    };
    const clicks = {
      cased: () => toggle(cased),
      whole: () => toggle(whole),
      previous: () => this.step(-1),
      next: () => this.step(1),
      more: () => this.open(bar.dataset.mode === "replace" ? "find" : "replace"),
      one: () => this.replaceOne(),
      all: () => this.replaceAll(),
      close: () => this.close(),
    };
    for (const [name, run] of Object.entries(clicks)) this.parts[name].onclick = run;
    words.oninput = () => this.search();
    const enters = new Map([
      [words, ({ shiftKey }) => this.step(shiftKey ? -1 : 1)],
      [replacement, ({ altKey }) => (altKey ? this.replaceAll() : this.replaceOne())],
      [line, () => this.goToLine()],
    ]);
    bar.addEventListener("keydown", (event) => {
      if (event.key !== "Enter" || event.isComposing || !enters.has(event.target)) return;
      event.preventDefault();
      enters.get(event.target)(event);
    });
  }

  get isOpen() {
    return !this.bar.hidden;
  }

  /** `mode` is "find", "replace" or "line". */
  open(mode) {
    const { editor, bar, parts } = this;
    const selected = editor.text.slice(...editor.range);
    if (/^.{1,200}$/.test(selected) && !this.isOnMatch()) parts.words.value = selected;
    bar.hidden = false;
    bar.dataset.mode = mode;
    parts.more.ariaExpanded = String(mode === "replace");
    parts.line.placeholder = `Line, 1 to ${editor.buffer.lineCount}`;
    parts.line.value = "";
    const field = mode === "line" ? parts.line : parts.words;
    field.focus();
    field.select();
    this.count();
    editor.draw();
  }

  close() {
    this.bar.hidden = true;
    this.count();
    this.editor.focus();
    this.editor.draw();
  }

  count() {
    const { words, cased, whole, count } = this.parts;
    const isOn = (button) => button.ariaPressed === "true";
    const wanted = this.isOpen && this.bar.dataset.mode !== "line" ? words.value : "";
    const pattern = searchPattern(wanted, { isCased: isOn(cased), isWhole: isOn(whole) });
    const { text } = this.editor;
    if (String(pattern) !== String(this.pattern) || text !== this.searched) {
      Object.assign(this, { pattern, searched: text, offsets: offsetsOf(pattern, text) });
    }
    const all = this.offsets.length;
    const place = this.isOnMatch() ? `${this.nearest() + 1} of ${all}` : `${all || "None"} found`;
    count.textContent = pattern ? place : "";
  }

  nearest() {
    return lastUpTo(this.offsets, this.editor.range[0]);
  }

  isOnMatch() {
    const [from, to] = this.editor.range;
    return this.offsets[this.nearest()] === from && to - from === this.parts.words.value.length;
  }

  search() {
    this.count();
    this.showMatch(lastUpTo(this.offsets, this.editor.range[0] - 1) + 1);
  }

  step(way) {
    if (!this.isOpen || this.bar.dataset.mode === "line") this.open("find");
    this.count();
    const [from, to] = this.editor.range;
    this.showMatch(lastUpTo(this.offsets, (way > 0 ? to : from) - 1) + (way > 0));
  }

  showMatch(index) {
    const start = this.offsets.at(index % this.offsets.length);
    if (start !== undefined) this.editor.goTo(start, start + this.parts.words.value.length);
    this.count();
    this.editor.draw();
  }

  replaceOne() {
    this.count();
    const [from, to] = this.editor.range;
    if (this.isOnMatch()) this.editor.edit({ from, to, text: this.parts.replacement.value });
    this.step(1);
  }

  replaceAll() {
    this.count();
    const { editor, offsets, pattern, parts } = this;
    if (!offsets.length || editor.area.readOnly) return;
    const text = editor.text.replace(pattern, () => parts.replacement.value);
    editor.edit({ from: 0, to: editor.text.length, text, selection: [offsets[0]] });
    editor.say(`Replaced ${offsets.length}`);
    this.count();
  }

  goToLine() {
    const [, line, column = 1] = /^\s*(\d+)(?:[:,]\s*(\d+))?\s*$/.exec(this.parts.line.value) ?? [];
    if (!line) return this.editor.say("Give a line, such as 12 or 12:5");
    this.close();
    this.editor.goTo(this.editor.buffer.offsetOf(line - 1, Math.max(column - 1, 0)));
  }
}
