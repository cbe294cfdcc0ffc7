// One step's diff, unified or side by side.

import { clamped, countUp, inHalves, shortened, timesText } from "../common/counting.js";
import { element, holding } from "../common/dom.js";
import { columnAt, meaningAt } from "../common/glossary.js";
import { highlighted } from "../common/highlight.js";
import { ROW, Rows } from "../common/rows.js";
import { CONTEXT, foldedItems } from "./folding.js";
import { piecesOf } from "./wrapping.js";

const CHARACTER = 7.8; // pixels
const GUTTER = 5; // characters beside the number
const LONGEST_SHOWN = 3000;
const CAST = /^[^="]*= (builtin\.)?unrealized_conversion_cast /;

function spansOf(row, side, shown) {
  return (row[`${side}Spans`] ?? [])
    .map((span) => span.map((at) => inHalves(shown, at)))
    .filter(([at]) => at < shown.length);
}

/** An item for each row that a changed line takes. Each has a piece for each side, or none. */
function wrapped({ row, sides }, room) {
  const cut = (side) => {
    const shown = shortened(row[side]?.[1] ?? "", LONGEST_SHOWN);
    const indent = Math.min(shown.search(/\S|$/) + 4, Math.floor(room / 4));
    const pieces = piecesOf(shown, spansOf(row, side, shown).at(-1)?.[1] ?? 0, room, indent);
    return pieces.map(([start, end]) => ({ start, end, indent: start ? indent : 0 }));
  };
  const cuts = sides.map(cut);
  const length = Math.max(...cuts.map((pieces) => pieces.length));
  return countUp(length).map((at) => ({
    row,
    sides,
    pieces: cuts.map((pieces) => pieces[at] ?? null),
  }));
}

export class DiffView {
  /** `onSelect` gets the line and the name that was clicked, and whether it is to be explained. */
  constructor(scroller, onSelect) {
    // A pane that opens for the selected line must not scroll it away.
    const resized = () => this.rows && this.arrange(!this.selected);
    const draw = (item) => {
      const node = this.drawItem(item);
      node.classList.toggle("cursor", item === this.list.items[this.cursor]);
      return node;
    };
    this.list = new Rows(scroller, ROW, draw, resized);
    this.list.space.style.font = "var(--mono)";
    this.list.scroller.addEventListener("keydown", (event) => this.pressed(event, onSelect));
    this.list.scroller.addEventListener("blur", () => this.point(null));
    this.list.scroller.addEventListener("click", (event) => {
      const { line, gap } = event.target.closest("[data-line], [data-gap]")?.dataset ?? {};
      if (gap) this.unfold(...gap.split(":").map(Number));
      else if (line && (getSelection().isCollapsed || event.detail === 2)) {
        const isOnMark = Boolean(event.target.closest(".pictured .number"));
        const name = event.target.closest(".t-value")?.textContent;
        onSelect({ line, name }, isOnMark || event.detail === 2);
      }
    });
    this.list.scroller.addEventListener("mousemove", (event) => {
      const code = event.target.closest("code");
      if (code) code.title = meaningAt(code.textContent, columnAt(code, event.clientX));
    });
    this.isSplit = false;
    this.scale = 1;
    this.illegal = new Set();
    this.nodes = new WeakMap();
  }

  show(rows, root) {
    Object.assign(this, { rows, root, unfolded: new Set(), cursor: null });
    this.arrange(true);
  }

  setLayout(isSplit, showsAll) {
    this.isSplit = isSplit;
    this.showsAll = showsAll;
    this.nodes = new WeakMap();
    if (this.rows) this.arrange(true);
  }

  /** An op keeps its id from step to step, so it is marked in all of them. */
  markIllegal(ids) {
    if (ids.join() === [...this.illegal].join()) return;
    this.illegal = new Set(ids);
    this.nodes = new WeakMap();
    if (this.rows) this.arrange(true);
  }

  setScale(scale) {
    this.scale = scale;
    this.list.height = Math.round(ROW * scale);
    this.list.measure();
    if (this.rows) this.arrange(true);
  }

  /** ↑ and ↓ move a cursor over the rows, and select them. Enter explains a line, or unfolds a gap. */
  pressed(event, onSelect) {
    const { items } = this.list;
    const direction = { ArrowUp: -1, ArrowDown: 1 }[event.key];
    const item = items[this.cursor];
    if (direction) {
      const chosen = items.findLastIndex(
        ({ row }) => (row?.new ?? row?.old)?.[0] === this.selected,
      );
      const start =
        chosen < 0 ? items.findIndex(({ row }) => row && !row.same) : chosen + direction;
      const next = item ? this.cursor + direction : Math.max(start, 0);
      this.point(clamped(next, 0, items.length - 1));
      const { row } = items[this.cursor];
      if (row) onSelect({ line: (row.new ?? row.old)[0] }, false);
    } else if (event.key !== "Enter" || !item) return;
    else if (item.gap) this.unfold(...item.gap);
    else onSelect({ line: (item.row.new ?? item.row.old)[0] }, true);
    event.preventDefault();
  }

  point(index) {
    this.cursor = index;
    if (index !== null) this.list.reveal(index);
    this.list.draw();
  }

  unfold(first, end) {
    for (let index = first; index < end; index++) this.unfolded.add(index);
    this.arrange(false);
  }

  select(id, shouldReveal) {
    this.selected = id;
    const isOwn = (row) => (row.new ?? row.old)[0] === id;
    const index = shouldReveal ? this.rows.findLastIndex(isOwn) : -1;
    if (index >= 0) {
      this.unfold(index - CONTEXT, index + CONTEXT + 1);
      this.list.reveal(this.list.items.findLastIndex((item) => item.row === this.rows[index]));
    }
    this.list.draw();
  }

  arrange(shouldScroll) {
    const capacity = this.showsAll ? Number.POSITIVE_INFINITY : this.list.capacity;
    if (this.illegal.size) {
      this.rows.forEach((row, index) => {
        if (this.illegal.has(row.new?.[0])) this.unfolded.add(index);
      });
    }
    const { items: whole, longest } = foldedItems(this.rows, capacity, this.unfolded, this.isSplit);
    this.digits = String(this.rows.length).length;
    const across = this.list.viewWidth / (this.isSplit ? 2 : 1) / (CHARACTER * this.scale);
    const room = Math.floor(across) - this.digits - GUTTER;
    const items = [];
    for (const item of whole) {
      if (item.row && !item.row.same) items.push(...wrapped(item, room));
      else items.push(item);
    }
    const width = Math.min(longest, LONGEST_SHOWN) + this.digits + GUTTER + 2;
    this.list.space.style.width = `max(100%, ${width}ch + ${this.isSplit ? 50 : 0}%)`;
    this.list.show(items);
    if (shouldScroll) this.scrollToChange(items);
    this.list.draw();
  }

  scrollToChange(items) {
    const isChange = (item) => item.row && !item.row.same;
    const first = items.findIndex(isChange);
    const last = items.findLastIndex(isChange);
    const root = items.findIndex((item) => item.row?.old?.[0] === this.root);
    this.list.scrollAcross(0);
    if (first < 0) this.list.reveal(0);
    else if (last - first + 2 < this.list.capacity) this.list.reveal(first - 1, last + 1);
    else this.list.reveal(root < 0 ? first : root, (root < 0 ? first : root) + CONTEXT);
  }

  drawItem({ row, sides, gap, pieces = [] }) {
    if (gap) {
      const node = element("div", "row gap", `⋯ ${timesText(gap[1] - gap[0], "unchanged line")}`);
      node.dataset.gap = gap.join(":");
      return node;
    }
    // An unchanged line keeps its node from step to step, which spares most of the layout.
    let node = row.same && this.nodes.get(row.new);
    if (!node) {
      node = holding(
        "div",
        "row",
        ...sides.map((side, at) => this.drawCell(row, side, pieces[at])),
      );
      if (row.same) this.nodes.set(row.new, node);
    }
    sides.forEach((side, index) => {
      if (row[side] && pieces[index] !== null)
        this.updateCell(node.children[index], row, side, pieces[index]);
    });
    return node;
  }

  updateCell(cell, row, side, piece) {
    const sign = row.same ? " " : side === "old" ? "−" : "+";
    const words = piece?.start ? "↳" : `${row[`${side}Number`]} ${sign}`;
    const number = words.padStart(this.digits + 2);
    if (cell.firstChild.textContent !== number) cell.firstChild.textContent = number;
    cell.classList.toggle("selected", row[side][0] === this.selected);
  }

  drawCell(row, side, piece) {
    if (!row[side] || piece === null) return element("div", "cell");
    const [id, text, , hasPicture] = row[side];
    const cell = element("div", `cell ${row.same ? "" : side}`);
    cell.dataset.line = id;
    if (hasPicture && !piece?.start) cell.classList.add("pictured");
    if (row.moved) cell.title = "This op moved";
    if (CAST.test(text)) cell.classList.add("cast");
    if (this.illegal.has(id) && !piece?.start) {
      cell.classList.add("illegal");
      cell.title = "The conversion cannot make this op legal";
    }
    const shown = shortened(text, LONGEST_SHOWN);
    const { start = 0, end = shown.length, indent = 0 } = piece ?? {};
    const number = element("span", "number");
    if (hasPicture) number.title = "Show its picture";
    const code = highlighted(shown, spansOf(row, side, shown), start, end);
    if (indent) code.style.paddingLeft = `${indent}ch`;
    cell.append(number, code);
    return cell;
  }
}
