// The drawing on screen: its nodes for the pointer, the keys and a screen reader, and its legend.

import { animateLayout, drawLayout, parsedDrawing, standaloneSvg } from "./drawing.js";
import { GraphViewport } from "./viewport.js";

const NODE_KEYS = { ArrowDown: 1, ArrowUp: -1 };

export class GraphView {
  boxes = [];
  motions = [];
  selected = "";

  /** `onOpen(box, sides)` is for a stub or a region. */
  constructor(root, onSelect, onOpen) {
    for (const part of ["canvas", "drawing", "note", "legend"]) {
      this[part] = root.querySelector(`.${part}`);
    }
    Object.assign(this, { onSelect, onOpen, viewport: new GraphViewport(this.canvas) });
    this.canvas.addEventListener("click", (event) => this.clicked(event.target));
    this.canvas.addEventListener("keydown", (event) => this.pressed(event));
    this.canvas.addEventListener("focus", () => this.point(this.pointed ?? this.foremost));
  }

  get isCurrent() {
    return !this.drawing.classList.contains("stale");
  }

  get foremost() {
    const find = (selector) => this.boxes.find(({ shape }) => shape.matches(selector));
    return find(".selected") ?? find(".added, .changed, .removed") ?? this.boxes[0];
  }

  expire() {
    this.drawing.classList.add("stale");
    for (const motion of this.motions.splice(0)) motion.cancel();
  }

  say(words) {
    this.note.textContent = this.note.title = words;
  }

  /** In place of a graph. */
  clear(words) {
    this.expire();
    this.drawing.replaceChildren();
    this.drawing.dataset.words = words;
    Object.assign(this, { boxes: [], pointed: null });
    this.point(null);
    this.showLegend();
    this.say(words);
  }

  showLayout(layout, scale, previous, isNewStep) {
    const { svg, boxes } = drawLayout(layout);
    this.put(svg, boxes, scale, null);
    this.afterReveal = () => animateLayout(svg, boxes, previous, isNewStep);
  }

  showDrawing(fields, legible) {
    const { svg, boxes } = parsedDrawing(fields);
    this.put(svg, boxes, null, fields.svg, legible);
    this.afterReveal = null;
  }

  put(svg, boxes, scale, file, legible) {
    const pointed = this.pointed?.node.id;
    Object.assign(this, { svg, boxes, file });
    svg.setAttribute("role", "none");
    for (const [index, { shape, node }] of boxes.entries()) {
      shape.id = `graph-node-${index}`;
      shape.setAttribute("role", "option");
      if (node.mark) shape.setAttribute("aria-description", node.mark);
    }
    this.viewport.show(svg, scale, legible);
    this.drawing.replaceChildren(svg);
    this.drawing.classList.remove("stale");
    this.select(this.selected);
    this.point(boxes.find(({ node }) => node.id === pointed));
    this.showLegend();
  }

  /** Scrolls to a node, and only then sets the nodes in motion, as they are measured for that. */
  settle(box, centres = false) {
    const isLarger = this.viewport.scale > this.viewport.fitting * 1.01;
    if (box && isLarger) this.viewport.reveal(box.shape, centres);
    this.motions = this.afterReveal?.() ?? this.motions;
    this.afterReveal = null;
  }

  showLegend() {
    for (const entry of this.legend.children) {
      entry.hidden = !this.drawing.querySelector(`.${entry.className}`);
    }
  }

  /** Returns the first node that shows the line, if one does. */
  select(line) {
    this.selected = line;
    const own = this.boxes.filter(({ node }) => node.lines.includes(line));
    const ops = own.filter(({ node }) => node.role !== "argument");
    const chosen = ops.length ? ops : own;
    const carriers = [];
    for (const box of this.boxes) {
      box.shape.classList.toggle("selected", chosen.includes(box));
      box.shape.setAttribute("aria-selected", chosen.includes(box));
      for (const chip of box.shape.querySelectorAll(".chip")) {
        if (chip.classList.toggle("selected", chip.dataset.constant === line)) carriers.push(box);
      }
    }
    return chosen[0] ?? carriers[0];
  }

  /** The node that the keys act on. */
  point(box) {
    this.pointed?.shape.classList.remove("pointed");
    this.pointed = box;
    box?.shape.classList.add("pointed");
    if (box) this.canvas.setAttribute("aria-activedescendant", box.shape.id);
    else this.canvas.removeAttribute("aria-activedescendant");
  }

  boxAt(target) {
    const shape = this.isCurrent && target.closest?.(".node");
    return this.boxes.find((box) => box.shape === shape);
  }

  lineAt(target) {
    const box = this.boxAt(target);
    if (!box || box.node.role === "argument" || target.closest(".opener")) return null;
    const chip = target.closest(".chip");
    return { node: chip ?? box.shape, line: chip?.dataset.constant ?? box.node.lines[0] };
  }

  pick({ node }) {
    this.onSelect({ line: node.lines[0], value: node.role === "argument" ? node.id : undefined });
  }

  clicked(target) {
    const box = this.boxAt(target);
    if (!box) return;
    const { opens, constant } = target.closest(".opener, .chip")?.dataset ?? {};
    this.point(box);
    if (opens) this.onOpen(box, [opens]);
    else if (constant) this.onSelect({ line: constant });
    else this.pick(box);
  }

  /** Opens all that a node hides, or folds its region. */
  openPointed(isFolding) {
    const box = this.pointed ?? this.foremost;
    if (!box || !this.isCurrent) return;
    const sides = [...box.shape.querySelectorAll(".opener")].map((part) => part.dataset.opens);
    const wanted = sides.filter((side) => (side === "fold") === isFolding);
    if (wanted.length) this.onOpen(box, wanted);
  }

  /** Left and right are left alone, to step. */
  pressed(event) {
    const { key } = event;
    if (event.ctrlKey || event.metaKey || event.altKey || !this.isCurrent) return;
    if (key in NODE_KEYS) {
      const next = this.pointed && this.boxes[this.boxes.indexOf(this.pointed) + NODE_KEYS[key]];
      this.point(next ?? this.pointed ?? this.foremost);
      this.viewport.reveal(this.pointed.shape);
    } else if (key === "Enter") this.pick(this.pointed ?? this.foremost);
    else if (key.toLowerCase() === "o") this.openPointed(event.shiftKey);
    else return;
    event.preventDefault();
  }

  get asFile() {
    return this.file ?? standaloneSvg(this.svg, getComputedStyle(this.canvas).backgroundColor);
  }
}
