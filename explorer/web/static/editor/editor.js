// A textarea with a gutter, colours and an error mark painted behind it.

import { inHalves } from "../common/counting.js";
import { action, element, mounting } from "../common/dom.js";
import { columnAt, meaningAt } from "../common/glossary.js";
import { highlighted } from "../common/highlight.js";
import { announce, listenWhileThere } from "../common/outside.js";
import { ROW } from "../common/rows.js";

const TYPING_PAUSE_MS = 600;
const LARGE_PASTE = 20_000;

class Editor {
  constructor(root) {
    for (const part of ["gutter", "painted", "problems"]) {
      this[part] = root.querySelector(`.${part}`);
    }
    this.area = root.querySelector("textarea");
    this.lines = [];
    this.marks = [];
    this.area.addEventListener("input", (event) => this.changed(event));
    this.area.addEventListener("paste", (event) => this.pasted(event));
    this.area.addEventListener("scroll", () => this.draw());
    this.area.addEventListener("blur", () => this.send());
    this.area.addEventListener("keydown", (event) => {
      event.stopPropagation(); // Streamlit takes plain letters as shortcuts
      if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) this.send();
      if (event.key === "Escape") this.area.blur();
      if (event.key === "z" && (event.ctrlKey || event.metaKey)) this.undoPaste(event);
    });
    this.area.addEventListener("mousemove", (event) => this.explain(event));
    listenWhileThere(root, "ir-explorer-line", ({ detail }) => this.point(detail));
    new ResizeObserver(() => this.draw()).observe(this.area);
  }

  update(data, setStateValue) {
    this.setStateValue = setStateValue;
    this.mostBytes = data.mostBytes;
    if (data.revision !== this.revision || data.visit !== this.visit) {
      Object.assign(this, { revision: data.revision, visit: data.visit });
      this.area.value = data.text;
      this.area.scrollTo(0, 0);
      this.pointed = null;
      this.sent = this.area.value;
      this.lines = this.sent.split("\n");
    }
    // An answer about older text would mark the wrong place.
    this.checked = { text: data.text.replace(/\r\n?/g, "\n"), marks: data.marks };
    if (this.checked.text === this.area.value) this.mark(data.marks);
    this.tellTyped();
  }

  /** Text that the server has not seen must outlive a restart of the server. */
  tellTyped() {
    const text = this.area.value;
    announce("typed", { visit: this.visit, text: text === this.checked.text ? null : text });
  }

  /** A textarea takes long to lay out much text, so that goes to the server first. */
  pasted(event) {
    const pasted = event.clipboardData.getData("text").replace(/\r\n?/g, "\n");
    if (pasted.length < LARGE_PASTE) return;
    event.preventDefault();
    const { value, selectionStart, selectionEnd } = this.area;
    const text = value.slice(0, selectionStart) + pasted + value.slice(selectionEnd);
    if (!this.send(text)) return;
    setTimeout(() => {
      this.area.value = text;
      this.area.setSelectionRange(selectionStart, selectionStart);
      this.beforePaste = { text, value };
      this.changed({ inputType: "insertFromPaste" });
    }, 10);
  }

  /** The browser cannot undo a paste that it did not make. */
  undoPaste(event) {
    if (this.beforePaste?.text !== this.area.value) return;
    event.preventDefault();
    this.area.value = this.beforePaste.value;
    this.changed({ inputType: "historyUndo" });
  }

  changed(event) {
    this.lines = this.area.value.split("\n");
    this.pointed = null;
    this.mark([]);
    this.tellTyped();
    clearTimeout(this.timer);
    const isPaste = /^insertFrom/.test(event.inputType) || event.data?.length > 20;
    if (isPaste) this.send();
    else this.timer = setTimeout(() => this.send(), TYPING_PAUSE_MS);
  }

  /** Returns whether the text is within the limit. */
  send(text = this.area.value) {
    clearTimeout(this.timer);
    if (new TextEncoder().encode(text).length > this.mostBytes) {
      const message = `the input is larger than the limit of ${this.mostBytes / 1e6} MB`;
      this.mark([{ severity: "error", message }]);
      return false;
    }
    if (text !== this.sent) {
      this.sent = text;
      this.setStateValue("edit", { visit: this.visit, revision: this.revision, text });
    } else if (text === this.checked.text) {
      this.mark(this.checked.marks);
    }
    return true;
  }

  mark(marks) {
    const isNew = JSON.stringify(marks) !== JSON.stringify(this.marks);
    this.marks = marks;
    if (isNew) {
      this.problems.replaceChildren(...marks.map((mark) => this.message(mark)));
      if (marks[0]?.line && marks[0].severity === "error") this.revealLine(marks[0].line);
    }
    this.draw();
  }

  message(mark) {
    const place = mark.line ? `Line ${mark.line}, column ${mark.column}: ` : "";
    const go = () => mark.line && this.goTo(mark);
    return action(`problem ${mark.severity}`, place + mark.message, go);
  }

  explain({ clientX, clientY }) {
    const reachesPointer = (row) => clientY < row.getBoundingClientRect().bottom;
    const code = [...this.painted.children].find(reachesPointer);
    const meaning = code && meaningAt(code.textContent, columnAt(code, clientX));
    this.area.title = meaning || code?.title || "";
  }

  revealLine(number) {
    const top = (number - 1) * ROW;
    const { scrollTop, clientHeight } = this.area;
    if (top < scrollTop || top + 2 * ROW > scrollTop + clientHeight) {
      this.area.scrollTop = top - clientHeight / 2;
    }
  }

  columnOf(mark) {
    const line = this.lines[mark.line - 1] ?? "";
    return Math.min(inHalves(line, mark.column - 1), line.length);
  }

  goTo(mark) {
    const above = this.lines.slice(0, mark.line - 1);
    const offset = above.reduce((sum, line) => sum + line.length + 1, this.columnOf(mark));
    this.area.focus();
    this.area.setSelectionRange(offset, offset);
    this.revealLine(mark.line);
  }

  /** The keys stay with the stepper. */
  point({ line, shouldGoThere }) {
    this.pointed = line;
    this.revealLine(line);
    if (shouldGoThere) this.area.scrollIntoView({ block: "nearest" });
    this.draw();
  }

  draw() {
    const { scrollTop, scrollLeft, clientHeight } = this.area;
    const first = Math.max(Math.floor(scrollTop / ROW) - 1, 0);
    const visible = this.lines.slice(first, first + Math.ceil(clientHeight / ROW) + 2);
    const numbers = [];
    const rows = visible.map((text, index) => {
      const number = first + index + 1;
      const mark = this.marks.find(({ line }) => line === number);
      const pointed = number === this.pointed ? "pointed" : "";
      const look = mark ? `wrong ${mark.severity}` : "";
      const sign = mark?.severity === "error" ? "✕" : "!";
      numbers.push(element("div", look, mark ? `${sign} ${number}` : number));
      if (!mark) return Object.assign(highlighted(text), { className: pointed });
      const start = this.columnOf(mark);
      const length = /^[%@!#^]?[\w$.]+/.exec(text.slice(start))?.[0].length ?? 1;
      const row = highlighted(`${text} `, [[start, start + length]]);
      return Object.assign(row, { className: `${look} ${pointed}`, title: mark.message });
    });
    const up = first * ROW - scrollTop;
    this.gutter.style.transform = `translateY(${up}px)`;
    this.painted.style.transform = `translate(${-scrollLeft}px, ${up}px)`;
    this.gutter.replaceChildren(...numbers);
    this.painted.replaceChildren(...rows);
  }
}

export default mounting(".editor", Editor);
