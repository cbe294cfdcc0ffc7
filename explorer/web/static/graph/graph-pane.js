// The pane of the graph: which graph is wanted, and when it is put on screen.

import { clamped, timesText } from "../common/counting.js";
import { download } from "../common/outside.js";
import { changedNodes, chosenLayout, openedNodes } from "./choice.js";
import { GraphView } from "./graph-view.js";
import { Graphs } from "./graphs.js";
import { layOutPart } from "./layout.js";
import { GraphScene } from "./scene.js";
import { GRAPH_SCROLLBAR } from "./viewport.js";

/** In a larger pane the type grows, up to `mostScale`, and then the layout, up to `widest`. */
const GRAPH_ROOM = { width: 430, height: 490, mostScale: 1.3, narrowest: 280, widest: 720 };
const MOST_NAMED_LINES = 120;
/** While steps come faster than this, none is drawn, as that would hold up the next diff. */
const HELD_KEY_MS = 60;
/** At this pace no animation would end before the next step. */
const HURRIED_MS = 220;

export class GraphPane {
  number = null;
  isShown = true;
  typeScale = 1;
  graph = "";
  reach = "";

  constructor(section, { onSelect, onChange }) {
    this.root = section.querySelector(".graph-pane");
    this.onChange = onChange;
    this.view = new GraphView(this.root, onSelect, (box, sides) => this.open(box, sides));
    this.root.addEventListener("click", (event) => this.clicked(event.target.closest("button")));
    new ResizeObserver(() => this.resized()).observe(this.view.canvas, { box: "border-box" });
    this.begin();
  }

  /** Ids of another trace mean other ops, so no place is kept. */
  begin() {
    Object.assign(this, { graphs: new Graphs(), number: null, layout: null, drawn: null });
    this.view.viewport.ownScale = null;
    this.view.select("");
    this.view.expire();
    this.narrow();
  }

  /** Back to the change. `focus` is a line to bring in, and `asked` the lines of a further key. */
  narrow() {
    Object.assign(this, { focus: "", asked: "", opened: null, fields: null });
  }

  get kind() {
    return `${this.graph || "dataflow"}${this.reach === "all" ? ".all" : ""}`;
  }

  get settings() {
    return { graph: this.graph, reach: this.reach };
  }

  set settings({ graph = this.graph, reach = this.reach }) {
    const before = JSON.stringify(this.settings);
    const { kind, focus } = this;
    this.graph = graph === "control" ? graph : "";
    this.reach = ["wide", "all"].includes(reach) ? reach : "";
    if (JSON.stringify(this.settings) === before) return;
    for (const name of ["graph", "reach"]) {
      for (const button of this.root.querySelectorAll(`[data-${name}]`)) {
        button.ariaPressed = button.dataset[name] === this[name];
      }
    }
    if (kind !== this.kind) this.view.expire();
    this.view.viewport.ownScale = null;
    this.narrow();
    this.focus = focus;
    this.drawSoon();
  }

  add(graphs) {
    this.graphs.add(graphs);
    if (Object.keys(graphs).length && this.wanted && this.wanted !== this.fields) this.drawSoon();
  }

  /** The best graph at hand for this step. */
  get wanted() {
    const held = (lines) => this.graphs.get(this.number, this.kind, lines);
    return (this.asked && held(this.asked)) || this.fields || held("");
  }

  missing(last, isFinished) {
    if (!this.isShown || this.number === null) return [];
    return this.graphs.missing(this.number, this.kind, this.asked, last, isFinished);
  }

  showStep(number) {
    if (number === this.number) return;
    const now = performance.now();
    this.restsUntil = now - this.steppedAt < HELD_KEY_MS ? now + HELD_KEY_MS : 0;
    Object.assign(this, { number, isHurried: now - this.steppedAt < HURRIED_MS, steppedAt: now });
    this.view.expire();
    this.narrow();
    this.drawSoon();
  }

  select(line, shouldReveal) {
    const box = this.view.select(line);
    if (this.view.isCurrent && box) {
      this.view.point(box);
      if (shouldReveal) this.view.settle(box);
    } else if (line ? shouldReveal : this.focus) {
      this.narrow();
      this.focus = line;
      this.drawSoon();
    }
  }

  setShown(isShown) {
    this.isShown = isShown;
    if (!this.view.isCurrent) this.drawSoon();
  }

  setScale(scale) {
    this.typeScale = scale;
    this.view.viewport.ownScale = null;
    this.resized();
  }

  lineAt(target) {
    return this.view.lineAt(target);
  }

  get commands() {
    const { viewport } = this.view;
    const sets = (title, settings) => ({ title, run: () => this.choose(settings) });
    const onNode = (isFolding) => () => this.view.openPointed(isFolding);
    return [
      sets("Graph: dataflow", { graph: "" }),
      sets("Graph: control flow", { graph: "control" }),
      sets("Graph: the change and its neighbours", { reach: "" }),
      sets("Graph: more neighbours", { reach: "wide" }),
      sets("Graph: all of it", { reach: "all" }),
      { title: "Graph: open what a node hides", keys: "O", run: onNode(false) },
      { title: "Graph: fold a node's region", keys: "Shift+O", run: onNode(true) },
      { title: "Graph: zoom in", run: () => viewport.zoom(4 / 3) },
      { title: "Graph: zoom out", run: () => viewport.zoom(3 / 4) },
      { title: "Graph: fit it into the pane", run: () => viewport.fit() },
      { title: "Graph: download as SVG", run: () => this.save() },
    ];
  }

  /** Choosing the same again goes back to the change. */
  choose(settings) {
    if (Object.entries(settings).every(([name, value]) => this[name] === value)) {
      this.view.viewport.ownScale = null;
      this.narrow();
      this.drawSoon();
    }
    this.settings = settings;
    this.onChange();
  }

  clicked(button) {
    const { graph, reach, zoom } = button?.dataset ?? {};
    if (graph !== undefined) this.choose({ graph });
    if (reach !== undefined) this.choose({ reach });
    if (zoom) this.view.viewport.zoom(Number(zoom));
    if (button?.matches(".fit")) this.view.viewport.fit();
    if (button?.matches(".save-svg")) this.save();
  }

  save() {
    if (this.view.isCurrent) download(`step${this.number}.svg`, this.view.asFile, "image/svg+xml");
  }

  /** What is on screen stays. A large graph's further nodes have to be asked for. */
  open({ node }, sides) {
    this.opened = { before: [...this.layout.boxes.keys()], id: node.id, sides };
    const lacks = { above: node.beyond[0], below: node.beyond[1], inside: node.isPartial };
    if (sides.some((side) => lacks[side])) {
      const others = [...this.layout.boxes.values()].map((box) => box.node.lines[0]);
      this.ask([node.lines[0], ...others.slice(-MOST_NAMED_LINES)]);
    }
    this.draw();
  }

  ask(lines) {
    const asked = [...new Set(lines)].join(",");
    if (asked === this.asked) return;
    this.asked = asked;
    if (this.wanted !== this.fields) this.drawSoon();
    this.onChange();
  }

  resized() {
    const { offsetWidth, offsetHeight } = this.view.canvas;
    const size = `${offsetWidth} ${offsetHeight} ${this.typeScale}`;
    if (offsetWidth && (size !== this.size || this.isDue)) {
      if (size !== this.size) this.layout = null;
      this.size = size;
      this.drawSoon();
    }
  }

  /** After the next frame, which is the diff's. */
  drawSoon() {
    this.isDue = true;
    clearTimeout(this.timer);
    cancelAnimationFrame(this.frame);
    this.frame = requestAnimationFrame(() => {
      this.timer = setTimeout(() => this.draw(), (this.restsUntil ?? 0) - performance.now());
    });
  }

  draw() {
    if (this.number === null || !this.isShown || !this.view.canvas.offsetWidth) return;
    const fields = this.wanted;
    if (!fields) return this.view.say("Drawing…");
    const isNewStep = this.drawn !== this.number;
    Object.assign(this, { fields, drawn: this.number, isDue: false });
    if (fields.error || fields.nodes?.length === 0) {
      this.layout = null;
      return this.view.clear(fields.error ?? "There are no ops to draw.");
    }
    if (fields.svg) {
      this.layout = null;
      this.view.showDrawing(fields, this.typeScale);
      this.view.say(fields.note);
    } else this.drawScene(new GraphScene(fields), isNewStep);
    const focused = this.focus && this.view.select(this.view.selected);
    if (this.focus && !focused && (fields.isPartial || fields.note)) this.ask([this.focus]);
    const opened = this.view.boxes.find(({ node }) => node.id === this.opened?.id);
    const first = (marks) => this.view.boxes.find(({ shape }) => shape.matches(marks));
    const marked = first(".added, .changed") ?? first(".removed");
    const centre = this.layout?.boxes.get(fields.centre);
    const selected = fields.svg && !(isNewStep && marked) && this.view.select(this.view.selected);
    const box = opened || focused || selected || centre || marked || this.view.boxes[0];
    this.view.settle(box, Boolean(fields.svg));
  }

  drawScene(scene, isNewStep) {
    const { offsetWidth, offsetHeight } = this.view.canvas;
    const [across, down] = [offsetWidth - GRAPH_SCROLLBAR, offsetHeight - 2];
    const { width, height, mostScale, narrowest, widest } = GRAPH_ROOM;
    const roomy = clamped(Math.min(across / width, down / height), 1, mostScale);
    const scale = Math.min(Math.max(roomy, this.typeScale), across / narrowest);
    const room = { width: Math.floor(Math.min(across / scale, widest)), height: down / scale };
    const previous = this.layout?.boxes;
    const focus = this.focus ? scene.nodesOf(this.focus) : [];
    if (this.opened) {
      const { before, id, sides } = this.opened;
      this.layout = layOutPart(scene.part(openedNodes(scene, before, id, sides)), room, previous);
    } else this.layout = chosenLayout(scene, room, this.reach, focus, previous);
    if (focus.length && !this.opened && scene.isPartial) this.ask([this.focus]);
    const squeeze = Math.min(room.width / this.layout.width, 1);
    const from = isNewStep && this.isHurried ? null : previous;
    this.view.showLayout(this.layout, scale * squeeze, from, isNewStep);
    this.view.say(sceneNote(scene, this.layout.boxes));
  }
}

/** Says what is left out, and above all if that is a part of the change. */
function sceneNote(scene, boxes) {
  const changed = changedNodes(scene).filter((node) => node.role !== "cast");
  const unseen = changed.filter((node) => !boxes.has(node.id)).length + scene.changesBeyond;
  if (unseen) return `${timesText(unseen, "more change")} not in view`;
  if (scene.isControl) {
    const rest = scene.nodeCount - boxes.size;
    return rest ? `${timesText(rest, "more node")} not in view` : "";
  }
  const isCounted = ({ node }) =>
    node.mark !== "removed" && !["argument", "constant"].includes(node.role);
  const ops = [...boxes.values()].filter(isCounted).length;
  return ops < scene.opCount ? `${timesText(scene.opCount - ops, "more op")} not in view` : "";
}
