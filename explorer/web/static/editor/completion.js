// The list of names under the caret. It opens with no entry chosen, so Enter is still a new line.

import { clamped } from "../common/counting.js";
import { element } from "../common/dom.js";
import { begunWord, completionsOf } from "./search.js";

const MOST_COMPLETIONS = 60;
const SHORTEST_OP_WORD = 2;

export class Completion {
  constructor(editor, list, opNames) {
    Object.assign(this, { editor, list, opNames, names: [], turn: 0 });
    list.addEventListener("mousedown", (event) => {
      event.preventDefault();
      const index = [...list.children].indexOf(event.target);
      if (index >= 0) this.accept(index);
    });
  }

  get isOpen() {
    return !this.list.hidden;
  }

  /** Asked once. Until the answer is there, the ops in the text stand in. */
  ops() {
    this.asked ??= Promise.resolve(this.opNames?.()).then(
      (names) => {
        this.known = names;
        if (this.waiting !== this.turn) return;
        this.close();
        this.offer(this.wasAsked);
      },
      () => {
        this.asked = null;
      },
    );
    this.waiting = this.turn;
    const { text, caret } = this.editor;
    const near = text.slice(Math.max(caret - 50_000, 0), caret + 50_000);
    const used = new Set(near.match(/(?<=(?:^|= )[ \t]*)[a-z_]\w*\.[\w.]*\w(?=[ (])/gm));
    return [...new Set([...used, ...(this.known ?? [])])];
  }

  /** `wasAsked` is for Ctrl+Space, which needs no first letters and chooses the first entry. */
  offer(wasAsked = false) {
    const { buffer, caret, range } = this.editor;
    const start = Math.max(buffer.startOf(buffer.lineAt(caret)), caret - 2_000);
    const word = range[0] === range[1] ? begunWord(buffer.text.slice(start, caret)) : null;
    this.wasAsked = wasAsked;
    const isName = /^\W/.test(word);
    if (word === null || !(wasAsked || isName || word.length >= SHORTEST_OP_WORD)) {
      return this.close();
    }
    // While a word grows, the text is not read again.
    if (!(this.isOpen && this.from === caret - word.length)) {
      this.all = isName ? this.editor.scopes().visibleAt(caret, word[0]) : this.ops();
    }
    const names = completionsOf(word, this.all).slice(0, MOST_COMPLETIONS);
    if (!names.length || (!wasAsked && names.includes(word))) return this.hide();
    Object.assign(this, { names, from: caret - word.length });
    const option = (name, index) =>
      Object.assign(element("div", "", name), { role: "option", id: `completion-${index}` });
    this.list.replaceChildren(...names.map(option));
    this.list.hidden = false;
    this.list.scrollTop = 0;
    this.choose(wasAsked ? 0 : -1);
    this.place();
  }

  place() {
    const { list, editor } = this;
    const { x, y } = editor.sheet.placeOf(this.from);
    const { clientWidth, clientHeight } = editor.sheet.scroller;
    const below = y + editor.sheet.row;
    const fits = below + list.offsetHeight <= clientHeight || y < list.offsetHeight;
    list.style.top = `${fits ? below : y - list.offsetHeight}px`;
    list.style.left = `${clamped(x - 9, 0, clientWidth - list.offsetWidth)}px`;
  }

  choose(index) {
    const { list, editor } = this;
    this.chosen = index;
    list.classList.toggle("unchosen", index < 0);
    for (const [at, option] of [...list.children].entries()) option.ariaSelected = at === index;
    const option = list.children[index];
    if (!option) return editor.area.removeAttribute("aria-activedescendant");
    editor.area.setAttribute("aria-activedescendant", option.id);
    const { offsetTop, offsetHeight } = option;
    list.scrollTop = clamped(
      list.scrollTop,
      offsetTop + offsetHeight - list.clientHeight,
      offsetTop,
    );
  }

  close() {
    this.turn++;
    this.hide();
  }

  hide() {
    if (!this.isOpen) return;
    this.list.hidden = true;
    this.choose(-1);
  }

  accept(index) {
    const { editor, from, names } = this;
    this.close();
    editor.edit({ from, to: editor.caret, text: names[index] });
  }

  /** Returns whether the key was the list's. */
  takes(key) {
    if (!this.isOpen) return false;
    const { chosen, names } = this;
    if (key === "ArrowDown") this.choose((chosen + 1) % names.length);
    else if (key === "ArrowUp" && chosen >= 0) this.choose(chosen - 1);
    else if (key === "Tab" || (key === "Enter" && chosen >= 0)) this.accept(Math.max(chosen, 0));
    else if (key === "Escape") this.close();
    else return false;
    return true;
  }
}
