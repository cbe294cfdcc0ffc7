// A step beside its compiled code. Picking a line on either side lights up what belongs to it.

import { clamped } from "../common/counting.js";
import { element, mounting } from "../common/dom.js";
import { highlighted } from "../common/highlight.js";
import { ROW, Rows } from "../common/rows.js";

// Outside the view, so that the line stays picked from one stage to the next.
const picked = { ir: null, line: 0 };

function numbered(text, originOf) {
  const lines = text.replace(/\n$/, "").split("\n");
  return lines.map((line, index) => ({ text: line, number: index + 1, origin: originOf(index) }));
}

class Origins {
  constructor(root) {
    this.find = (selector) => root.querySelector(selector);
    this.traced = new Set();
    this.ir = this.pane(".ir", (text) => highlighted(text));
    this.code = this.pane(".code", (text) => element("code", "", text));
    this.find(".next").addEventListener("click", () => this.revealNext());
    this.find(".ir").addEventListener("keydown", (event) => {
      const move = { ArrowDown: 1, ArrowUp: -1 }[event.key];
      if (!move) return;
      event.preventDefault();
      event.stopPropagation();
      this.pick(clamped(picked.line + move, 1, this.ir.items.length));
    });
  }

  pane(selector, paint) {
    const rows = new Rows(this.find(selector), ROW, (line) => {
      // A row is made once, so that selected text outlasts a click.
      if (!line.row) {
        line.row = element("div", this.traced.has(line.origin) ? "line traced" : "line");
        line.row.dataset.number = line.number;
        line.row.append(paint(line.text));
        line.row.addEventListener("click", () => this.pick(line.origin, rows));
      }
      line.row.classList.toggle("lit", line.origin > 0 && line.origin === picked.line);
      return line.row;
    });
    return rows;
  }

  update({ id, ir, title, code, origins }) {
    if (id === this.id) return;
    Object.assign(this, { id, traced: new Set(origins) });
    if (ir !== picked.ir) Object.assign(picked, { ir, line: 0 });
    this.find(".title").textContent = title;
    this.ir.show(numbered(ir, (index) => index + 1));
    this.code.show(numbered(code, (index) => origins[index] ?? 0));
    this.pick(picked.line);
  }

  /** The pane that was clicked stays where it is. */
  pick(line, clicked = null) {
    picked.line = line;
    this.matches = this.code.items.filter(({ origin }) => line && origin === line);
    const count = this.matches.length;
    const lines = count === 1 ? "1 line comes" : `${count} lines come`;
    const none = `nothing is traced to line ${line}; it may have been folded into another`;
    this.find(".count").textContent = !line ? "" : count ? `${lines} from line ${line}` : none;
    this.find(".next").hidden = count < 2;
    if (line && clicked !== this.ir) this.ir.reveal(line - 1);
    if (count && clicked !== this.code) this.code.reveal(this.matches[0].number - 1);
    this.ir.draw();
    this.code.draw();
  }

  revealNext() {
    const lastInView = this.code.top / ROW + this.code.capacity;
    const next = this.matches.find(({ number }) => number > lastInView) ?? this.matches[0];
    this.code.reveal(next.number - 1);
    this.code.draw();
  }
}

export default mounting(".origins", Origins);
