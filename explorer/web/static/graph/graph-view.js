// A laid-out graph that pans and zooms.

import { clamped } from "../common/counting.js";

const READABLE = 0.7;
const MARGIN = 12;
const PAN = 60;
const PANS = { ArrowLeft: [1, 0], ArrowRight: [-1, 0], ArrowUp: [0, 1], ArrowDown: [0, -1] };

export class GraphView {
  constructor(section, onSelect) {
    for (const part of ["canvas", "drawing", "note"])
      this[part] = section.querySelector(`.${part}`);
    Object.assign(this, { x: 0, y: 0, scale: 1, graph: null, nodes: [], ownScale: null });
    this.typeScale = 1;
    this.canvas.addEventListener("keydown", (event) => this.pressed(event));
    section.querySelector(".fit").addEventListener("click", () => this.fit());
    for (const button of section.querySelectorAll("[data-zoom]")) {
      button.addEventListener("click", () => this.zoom(Number(button.dataset.zoom)));
    }
    this.canvas.addEventListener("blur", () => {
      this.wasClicked = false;
    });
    this.canvas.addEventListener("wheel", (event) => this.wheel(event), { passive: false });
    this.canvas.addEventListener("pointerdown", (event) => this.drag(event, onSelect));
    new ResizeObserver(() => this.graph && this.resized()).observe(this.canvas);
  }

  setScale(scale) {
    Object.assign(this, { typeScale: scale, ownScale: null });
    if (this.graph) this.resized();
  }

  /** The arrows pan for one who came here by Tab. After a click they still step. */
  pressed(event) {
    const [across, along] = PANS[event.key] ?? [];
    if (across === undefined || this.wasClicked) return;
    event.preventDefault();
    this.move(this.x + across * PAN, this.y + along * PAN);
  }

  resized() {
    this.showChange();
    const chosen = [...this.drawing.querySelectorAll(".node.selected")];
    if (chosen.length && !this.isInView(chosen[0])) this.centre(chosen);
  }

  expire() {
    this.drawing.classList.add("stale");
    this.current = null;
  }

  /** `graph` is missing while the server draws it. */
  show(graph) {
    const isDrawn = Boolean(graph?.svg);
    this.drawing.classList.toggle("stale", !isDrawn);
    this.note.textContent = graph ? (graph.error ?? graph.note) : "Drawing…";
    this.current = isDrawn ? graph : null;
    if (!isDrawn || graph === this.graph) return;
    this.graph = graph;
    const svg = new DOMParser().parseFromString(graph.svg, "image/svg+xml").documentElement;
    for (const extra of svg.querySelectorAll("title, .graph > polygon, .graph > text")) {
      extra.remove();
    }
    svg.querySelector(".graph")?.removeAttribute("class");
    this.drawing.replaceChildren(svg);
    this.nodes = [...svg.querySelectorAll(".node")].map((shape) => ({
      shape,
      lines: graph.lines[Number(shape.id.slice(1))],
      value: graph.arguments[shape.id.slice(1)],
    }));
    this.showChange();
  }

  has(line) {
    return this.nodes.some((node) => node.lines.includes(line));
  }

  select(line, shouldReveal) {
    const own = this.nodes.filter((node) => node.lines.includes(line));
    const ops = own.filter((node) => !node.shape.classList.contains("argument"));
    const chosen = (ops.length ? ops : own).map((node) => node.shape);
    for (const { shape } of this.nodes) shape.classList.toggle("selected", chosen.includes(shape));
    if (shouldReveal && chosen.length && !this.isInView(chosen[0])) this.centre(chosen);
  }

  get fittingScale() {
    const { clientWidth, clientHeight } = this.canvas;
    const across = (clientWidth - MARGIN) / this.drawing.offsetWidth;
    const down = (clientHeight - MARGIN) / this.drawing.offsetHeight;
    return Math.min(across, down, 1.1 * this.typeScale);
  }

  /** All of the graph if that is readable; else the change, at a readable size. */
  showChange() {
    const fitting = this.fittingScale;
    this.scale = this.ownScale ?? Math.max(fitting, READABLE * this.typeScale);
    this.move(0, 0);
    const marked = [...this.drawing.querySelectorAll(".node:is(.added, .changed, .removed)")];
    if (this.scale <= fitting) this.centre([this.drawing]);
    else this.centre(marked.length ? marked : this.nodes.slice(0, 1).map((node) => node.shape));
  }

  fit() {
    this.ownScale = this.fittingScale;
    this.showChange();
  }

  isInView(shape) {
    const box = shape.getBoundingClientRect();
    const view = this.canvas.getBoundingClientRect();
    const isAcross = box.left >= view.left && box.right <= view.right;
    return isAcross && box.top >= view.top && box.bottom <= view.bottom;
  }

  /** Centre the shapes; or, if they lie too far apart, the last of them. */
  centre(shapes) {
    if (!shapes.length) return;
    const view = this.canvas.getBoundingClientRect();
    const boxes = shapes.map((shape) => shape.getBoundingClientRect());
    const extent = (low, high) => [
      Math.min(...boxes.map((box) => box[low])),
      Math.max(...boxes.map((box) => box[high])),
    ];
    const [left, right] = extent("left", "right");
    const [top, bottom] = extent("top", "bottom");
    if (shapes.length > 1 && (right - left > view.width || bottom - top > view.height)) {
      this.centre(shapes.slice(1));
      return;
    }
    // Show no emptiness on one side while part of the graph is hidden on the other.
    const within = (wanted, room) => (room < 0 ? clamped(wanted, room, 0) : room / 2);
    const x = this.x + (view.left + view.right - left - right) / 2;
    const y = this.y + (view.top + view.bottom - top - bottom) / 2;
    this.move(
      within(x, view.width - this.drawing.offsetWidth * this.scale),
      within(y, view.height - this.drawing.offsetHeight * this.scale),
    );
  }

  move(x, y) {
    Object.assign(this, { x, y });
    this.drawing.style.transform = `translate(${x}px, ${y}px) scale(${this.scale})`;
  }

  zoom(factor, x = this.canvas.clientWidth / 2, y = this.canvas.clientHeight / 2) {
    const scale = clamped(this.scale * factor, 0.03, 5);
    const ratio = scale / this.scale;
    this.scale = this.ownScale = scale;
    this.move(x - (x - this.x) * ratio, y - (y - this.y) * ratio);
  }

  wheel(event) {
    event.preventDefault();
    const view = this.canvas.getBoundingClientRect();
    this.zoom(Math.exp(-event.deltaY / 400), event.clientX - view.left, event.clientY - view.top);
  }

  drag(down, onSelect) {
    const shape = down.target.closest(".node");
    const { x, y } = this;
    const done = new AbortController();
    const listen = (type, listener) =>
      this.canvas.addEventListener(type, listener, { signal: done.signal });
    let hasMoved = false;
    this.wasClicked = true;
    this.canvas.setPointerCapture(down.pointerId);
    listen("pointermove", (event) => {
      const [across, along] = [event.clientX - down.clientX, event.clientY - down.clientY];
      hasMoved ||= Math.hypot(across, along) > 4;
      if (hasMoved) this.move(x + across, y + along);
    });
    listen("pointerup", () => {
      const node = this.nodes.find((other) => other.shape === shape);
      if (node && !hasMoved) onSelect({ line: node.lines[0], value: node.value });
    });
    listen("lostpointercapture", () => done.abort());
  }
}
