// The editor of the source. It keeps no history, and knows nothing of the server.

import { inHalves } from "../common/counting.js";
import { action } from "../common/dom.js";
import { bracketsAt } from "./brackets.js";
import { TextBuffer, withNewlines } from "./buffer.js";
import { Completion } from "./completion.js";
import { hearEditorInput } from "./editor-input.js";
import { editingKeys, findingKeys } from "./editor-keys.js";
import { FindBar } from "./find-bar.js";
import { Scopes } from "./scopes.js";
import { Sheet } from "./sheet.js";
import { TextWindow } from "./text-window.js";

const CARET_REST_MS = 70;
const EDITOR_NOTE_MS = 2_500;
const SCOPES_REACH = 150_000;
const SHORT_EDIT = 200;

export class Editor {
  /** `listeners` has `onEdit({ isPaste, isTyping, caretBefore })`, `onSubmit()`, `onUndo(direction)`,
   * `onPick(lineNumber)` and `opNames()`, which gives a promise. */
  constructor(root, listeners) {
    const area = root.querySelector('textarea[aria-label="MLIR source"]');
    const box = area.closest(".editor");
    const part = (name) => box.querySelector(`.editor-${name}`);
    const buffer = new TextBuffer();
    Object.assign(this, { area, box, buffer, listeners, marks: [], lit: [], pointed: 0 });
    this.problems = part("problems");
    this.note = part("note");
    this.field = new TextWindow(area, buffer);
    this.finder = new FindBar(this, part("find"));
    this.completion = new Completion(this, part("completions"), listeners.opNames);
    this.sheet = new Sheet(box, buffer, () => {
      if (this.completion.isOpen) this.completion.place();
      this.draw();
    });
    hearEditorInput(this);
  }

  get text() {
    return this.buffer.text;
  }

  get caret() {
    this.field.readSelection();
    return this.field.head;
  }

  get range() {
    this.field.readSelection();
    return this.field.range;
  }

  get commands() {
    const keys = [...findingKeys(this), ...editingKeys(this)].filter(([, title]) => title);
    const focused = (run) => () => {
      this.focus();
      run();
    };
    return keys.map(([keys, title, run]) => ({ title, keys, run: focused(run) }));
  }

  focus() {
    this.area.focus({ preventScroll: true });
  }

  setScale(scale) {
    this.sheet.setScale(scale);
    this.draw();
  }

  undo(direction) {
    this.listeners.onUndo?.(direction);
  }

  /** For the page, so no `onEdit` follows. */
  replace(text, caret = null) {
    this.buffer.change({ at: 0, removed: this.text, inserted: withNewlines(text) });
    this.field.head = this.field.anchor = Math.min(caret ?? 0, this.text.length);
    if (caret === null) this.sheet.scrollTo(0, 0);
    else this.sheet.reveal(this.field.head);
    this.field.hold(...this.sheet.linesInView, true);
    this.changed();
  }

  /** An edit that a person asked for, which the browser does not make by itself. */
  edit(
    { from, to, text, selection = [from + text.length] },
    kind = { isTyping: text[0] === "\n" },
  ) {
    const { field, buffer, area } = this;
    if (area.readOnly) return;
    const isShort = text && text.length + to - from < SHORT_EDIT;
    const isHeld = from >= field.from && to <= field.to && area.matches(":focus");
    // Setting the value would have the browser lay out all lines again.
    this.isEditing = isShort && isHeld;
    if (this.isEditing) field.select(from, to);
    const isMade = this.isEditing && document.execCommand("insertText", false, text);
    this.isEditing = false;
    if (isMade) field.readText();
    else buffer.change({ at: from, removed: this.text.slice(from, to), inserted: text });
    field.select(...selection);
    this.sheet.top = this.sheet.mustScroll ? this.sheet.top : this.sheet.scroller.scrollTop;
    this.sheet.reveal(field.head);
    field.hold(...this.sheet.linesInView, !isMade);
    this.edited({ isPaste: false, isTyping: false, ...kind });
  }

  edited(kind, completes = false) {
    const caretBefore = this.noticedCaret;
    this.changed(completes);
    this.listeners.onEdit?.({ ...kind, caretBefore });
  }

  changed(completes = false) {
    Object.assign(this, { pointed: 0, read: null });
    this.mark([]);
    this.caretMoved(completes);
  }

  select(anchor, head = anchor) {
    this.field.select(anchor, head);
    this.caretMoved();
  }

  goTo(anchor, head = anchor) {
    const { isOpen, bar } = this.finder;
    this.sheet.reveal(head, isOpen ? bar.offsetTop + bar.offsetHeight : 0);
    this.select(anchor, head);
  }

  /** Scrolls by a page, and gives the offset that is then where the caret was. */
  turnPage(way) {
    const { buffer, sheet, caret } = this;
    const lines = way * Math.max(Math.floor(sheet.height / sheet.row) - 1, 1);
    const line = buffer.lineAt(caret);
    sheet.scrollTo(sheet.top + lines * sheet.row);
    return buffer.offsetOf(line + lines, caret - buffer.startOf(line));
  }

  noticeSelection() {
    if (String(this.range) !== this.noticed) this.caretMoved();
  }

  /** What takes reading the text waits until the caret rests, so that no key waits for it. */
  caretMoved(completes = false) {
    Object.assign(this, { lit: [], noticed: String(this.field.range) });
    this.noticedCaret = this.field.head;
    const wasOpen = this.completion.isOpen;
    if (completes && wasOpen) this.completion.offer();
    else this.completion.close();
    this.draw();
    clearTimeout(this.restTimer);
    this.restTimer = setTimeout(() => {
      this.lit = [...this.litBrackets(), ...this.litUses()];
      this.finder.count();
      if (completes && !wasOpen && this.area.matches(":focus")) this.completion.offer();
      this.draw();
    }, CARET_REST_MS);
  }

  /** Of a long text, only the part round the caret is read, unless `reach` says more. */
  scopes(reach = SCOPES_REACH) {
    const { buffer, caret, read } = this;
    const from = (far) => buffer.startOf(buffer.lineAt(caret - far));
    const to = (far) => Math.min(caret + far, this.text.length);
    if (!read || read.base > from(reach / 2) || read.end < to(reach / 2)) {
      this.read = new Scopes(this.text.slice(from(reach), to(reach)), from(reach));
    }
    return this.read;
  }

  litBrackets() {
    const [own, partner] = bracketsAt(this.buffer, this.caret) ?? [];
    if (own === undefined) return [];
    const offsets = partner < 0 ? [own] : [own, partner];
    return offsets.map((at) => [at, at + 1, partner < 0 ? "unpaired" : "paired"]);
  }

  litUses() {
    const { caret, text } = this;
    const mayBeName = /[%@^!#][^\s,()]*$/.test(text.slice(Math.max(caret - 200, 0), caret));
    const found = (mayBeName || /[%@^!#]/.test(text[caret])) && this.scopes().nameAt(caret);
    const look = (use) => (use === use.definition ? "used defining" : "used");
    return found ? this.read.usesOf(found).map((use) => [use.start, use.end, look(use)]) : [];
  }

  nameAtCaret() {
    const found = this.scopes(Infinity).nameAt(this.caret);
    if (!found) this.say("Put the caret on a name, such as %x or @f");
    return found;
  }

  goToDefinition() {
    const found = this.nameAtCaret();
    if (found?.definition) this.goTo(found.definition.start);
    else if (found) this.say(`${found.name} is not defined here`);
  }

  goToNextUse() {
    const found = this.nameAtCaret();
    if (!found) return;
    const all = this.read.usesOf(found);
    const next = all[(all.indexOf(found) + 1) % all.length];
    const uses = all.filter((use) => use !== use.definition);
    this.goTo(next.start);
    const place = uses.includes(next) ? `use ${uses.indexOf(next) + 1} of` : "defined here; uses:";
    this.say(`${found.name}: ${place} ${uses.length}`);
  }

  goToPartner() {
    const [, partner = -1] = bracketsAt(this.buffer, this.caret) ?? [];
    if (partner < 0) this.say("No matching bracket");
    else this.goTo(partner + 1);
  }

  goToNextProblem() {
    const offsets = this.marks.filter(({ line }) => line).map((mark) => this.offsetOfMark(mark));
    offsets.sort((a, b) => a - b);
    if (offsets.length) this.goTo(offsets.find((offset) => offset > this.caret) ?? offsets[0]);
    else this.say("No problem is marked");
  }

  say(words) {
    this.note.textContent = words;
    clearTimeout(this.noteTimer);
    this.noteTimer = setTimeout(() => this.note.replaceChildren(), EDITOR_NOTE_MS);
  }

  /** Each mark has a `severity` and a `message`, and may have a `line` and a `column`. */
  mark(marks) {
    if (JSON.stringify(marks) === JSON.stringify(this.marks)) return;
    this.marks = marks;
    const button = (mark) => {
      const place = mark.line ? `Line ${mark.line}, column ${mark.column ?? 1}: ` : "";
      return action(`problem ${mark.severity}`, place + mark.message, () => {
        this.focus();
        if (mark.line) this.goTo(this.offsetOfMark(mark));
      });
    };
    this.problems.replaceChildren(...marks.map(button));
    this.draw();
  }

  markOn(line) {
    return this.marks.find((mark) => mark.line === line + 1);
  }

  offsetOfMark({ line, column = 1 }) {
    return this.buffer.offsetOf(line - 1, inHalves(this.buffer.line(line - 1), column - 1));
  }

  /** Lights the line that the selection came from; 0 for none. */
  point(line, shouldReveal) {
    this.pointed = line;
    if (line && shouldReveal) this.sheet.reveal(this.buffer.startOf(line - 1), this.sheet.row);
    this.draw();
  }

  draw() {
    const { field, sheet, problems } = this;
    field.hold(...sheet.linesInView);
    const [top, bottom] = sheet.linesInView;
    const [from, to] = [this.buffer.startOf(top - 10), this.buffer.endOf(bottom + 10)];
    const lit = this.lit.filter(([start]) => start >= from && start <= to);
    sheet.draw([field.from, field.to], (...row) => this.lookOf(...row, lit));
    if (!this.marks.length) return;
    const below = sheet.height - sheet.placeOf(field.head).y - sheet.row;
    problems.classList.toggle("is-above", below > -sheet.row && below < problems.offsetHeight);
  }

  lookOf(line, text, start, lit) {
    const end = start + text.length;
    const spans = lit
      .filter(([from, to]) => from < end && to > start)
      .map(([from, to, look]) => [from - start, to - start, look]);
    const { pattern } = this.finder;
    for (const { 0: words, index } of pattern ? text.matchAll(pattern) : []) {
      const isCurrent = String([start + index, start + index + words.length]) === this.noticed;
      spans.push([index, index + words.length, isCurrent ? "found found-here" : "found"]);
    }
    const mark = this.markOn(line);
    if (mark) {
      const at = this.offsetOfMark(mark) - start;
      spans.push([at, at + (/^[%@!#^]?[\w$.]+/.exec(text.slice(at))?.[0].length ?? 1), "mistake"]);
    }
    const looks = [
      mark && `wrong ${mark.severity}`,
      line + 1 === this.pointed && "pointed",
      line === this.buffer.lineAt(this.field.head) && "with-caret",
    ];
    const sign = mark ? (mark.severity === "error" ? "✕ " : "! ") : "";
    return { look: looks.filter(Boolean).join(" "), sign, spans };
  }
}
