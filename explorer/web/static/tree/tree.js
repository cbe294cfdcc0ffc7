// The passes and their steps, as one tree. Only the rows in view are drawn.

import { clamped } from "../common/counting.js";
import { action, element, holding, withCode } from "../common/dom.js";
import { Rows } from "../common/rows.js";
import { SIGNS } from "../stepper/check-marks.js";
import { icon } from "../workbench/icons.js";
import { Dragging } from "./dragging.js";
import { entriesOf } from "./entries.js";
import { StepFilter } from "./filter.js";

const ENTRY_HEIGHT = 24;
const NESTED = /^(?:[\w.]+\()+(.*?)\)+$/;

export class Tree {
  constructor(bench) {
    Object.assign(this, { bench, folds: new Map(), cursor: null, current: null });
    this.scroller = bench.part("tree");
    this.list = new Rows(this.scroller, ENTRY_HEIGHT, (entry) => this.node(entry));
    const { stepper } = bench;
    const goToFirstMatch = () =>
      stepper.history && stepper.pick(this.filter.next(0, 1) || stepper.number);
    this.filter = new StepFilter(bench.part("passes"), () => stepper.refresh(), goToFirstMatch);
    this.dragging = new Dragging(this, (group, by) => bench.passes.move(group, by));
    this.scroller.addEventListener("scroll", () => this.pin());
    bench.part("pinned").addEventListener("click", () => {
      const { key } = this.pinned;
      this.fold(this.pinned, false);
      this.pointAt(key);
    });
    // Not on click: while steps stream in, a row may be redrawn between press and release.
    this.scroller.addEventListener("mousedown", (event) => this.pressedOn(event));
    this.scroller.addEventListener("keydown", (event) => this.pressed(event));
  }

  begin(filter) {
    this.folds.clear();
    this.isAllOpen = undefined;
    this.filter.text = filter;
  }

  fill() {
    const { stepper, lesson, work } = this.bench;
    const all = stepper.history?.steps ?? [];
    const isHiding = lesson.furthest < all.length;
    const steps = isHiding ? all.slice(0, lesson.furthest) : all;
    const progress = isHiding ? "hidden" : stepper.isFinished ? "finished" : "running";
    const isOpen = (key, byDefault) => this.folds.get(key) ?? this.isAllOpen ?? byDefault;
    this.filter.update(steps);
    this.current = all[stepper.number - 1]?.pass;
    const entries = entriesOf({
      groups: work.fields?.pipeline.groups ?? [],
      traced: stepper.start?.pipeline ?? [],
      steps,
      counts: stepper.passes ?? [],
      state: stepper.history ? progress : "none",
      words: this.dragging.isOn ? [] : this.filter.words,
      current: this.current,
      isOpen: this.dragging.isOn ? () => false : isOpen,
    });
    // A row that looks the same keeps its node, and so a click on its buttons.
    const before = new Map([...this.list.window.children].map((node) => [node.entry.key, node]));
    for (const entry of entries) {
      const node = before.get(entry.key);
      if (node && node.look === lookOf(entry)) entry.node = Object.assign(node, { entry });
    }
    this.list.show(entries);
    this.list.draw();
    this.pin();
  }

  /** The heading of the steps at the top stays in sight. It gives way to the step on screen. */
  pin() {
    const { items, top } = this.list;
    const first = items[Math.ceil(top / ENTRY_HEIGHT)];
    const isCovering = [first, items[Math.floor(top / ENTRY_HEIGHT)]].some(
      (entry) => entry?.key === this.cursor,
    );
    const heading = isCovering ? undefined : first?.heading;
    if (heading === this.pinned) return;
    const button = this.bench.part("pinned");
    this.pinned = heading;
    button.hidden = !heading;
    if (heading) button.lastChild.textContent = (heading.pass ?? heading.group).text;
  }

  choose(number) {
    const pass = this.bench.stepper.history.steps[number - 1]?.pass;
    if (pass !== this.current) this.fill();
    if (this.indexOf(`s${number}`) < 0 && !this.filter.isOn) {
      for (const [key, isOpen] of this.folds) if (!isOpen) this.folds.delete(key);
      this.isAllOpen ||= undefined;
      this.fill();
    }
    this.pointAt(`s${number}`);
  }

  indexOf(key) {
    return this.list.items.findIndex((entry) => entry.key === key);
  }

  pointAt(key) {
    this.cursor = key;
    const index = this.indexOf(key);
    if (index >= 0) this.list.reveal(Math.max(index - 1, 0), index);
    this.list.draw();
    this.pin();
  }

  pointAtRow(row) {
    const entry = this.list.items.find(({ group }) => group?.row === row);
    if (entry) this.pointAt(entry.key);
  }

  focusFilter() {
    this.bench.panes.bring("left");
    this.filter.input.focus();
  }

  fold(entry, isOpen = !entry.open) {
    this.folds.set(entry.key, isOpen);
    this.fill();
  }

  foldAll() {
    this.isAllOpen = !this.list.items.some((entry) => entry.open);
    this.folds.clear();
    this.fill();
  }

  pressedOn(event) {
    const entry = event.target.closest(".entry")?.entry;
    if (!entry || event.button || event.target.closest("button")) return;
    this.pointAt(entry.key);
    if (!entry.group) this.bench.stepper.pick(entry.number);
    else this.dragging.start(event, entry, () => this.clickedPass(entry, event));
  }

  /** Its arrow folds it, and its name leads to the IR after it. */
  clickedPass(entry, { target }) {
    if (target.closest(".twisty")) this.fold(entry);
    else if (entry.end !== null) this.bench.stepper.pick(entry.end);
    this.cursor = entry.key;
    this.list.draw();
  }

  pressed(event) {
    const { passes, stepper, isOffline, keys } = this.bench;
    const { items, capacity } = this.list;
    const index = this.indexOf(this.cursor);
    const entry = items[index];
    const by = { ArrowUp: -1, ArrowDown: 1, PageUp: -capacity, PageDown: capacity }[event.key];
    const isOwn = entry?.group?.row !== undefined && !isOffline;
    const opens = { ArrowLeft: false, ArrowRight: true }[event.key];
    if (by && event.altKey) {
      if (isOwn) passes.move(entry.group, Math.sign(by));
    } else if (by && items.length) {
      const next = items[clamped(index + by, 0, items.length - 1)];
      if (!next.group) stepper.pick(next.number);
      this.pointAt(next.key);
    } else if (entry?.open === !opens && opens !== undefined && !keys.wasPointer) this.fold(entry);
    else if (event.key === "Enter" && isOwn) passes.setUp(entry.group, entry.pass);
    else if (event.key === "Delete" && isOwn && !event.repeat)
      passes.remove(entry.group, entry.pass);
    else return;
    event.preventDefault();
  }

  node(entry) {
    entry.node ??= Object.assign(this.draw(entry), { entry, look: lookOf(entry) });
    const { node } = entry;
    const isChosen = entry.number === this.bench.stepper.number;
    if (node.ariaSelected !== String(isChosen)) node.ariaSelected = isChosen;
    if (node.classList.toggle("cursor", entry.key === this.cursor)) {
      this.scroller.ariaActiveDescendantElement = node;
    }
    return node;
  }

  draw(entry) {
    const node = entry.group ? this.drawPass(entry) : drawStep(entry);
    Object.assign(node, { role: "treeitem", ariaLevel: entry.level });
    node.style.setProperty("--level", entry.level - 1);
    return node;
  }

  drawPass({ group, pass, outcome, open }) {
    const { passes, isOffline } = this.bench;
    const { text } = pass ?? group;
    const name = element("span", "words", text.replace(NESTED, "$1"));
    const twisty = holding("span", "twisty", open !== null && icon(open ? "down" : "right"));
    const node = holding("div", "entry heading", twisty, name, element("span", "outcome", outcome));
    Object.assign(node, { title: text, ariaExpanded: open });
    node.classList.toggle("idle", /^(no change|left out|not run)/.test(outcome));
    node.classList.toggle("failed", outcome === "failed");
    if (isOffline || group.row === undefined) return node;
    const button = (name, title, run) =>
      action("quiet", icon(name), () => run(node.entry), {
        title,
        ariaLabel: `${title} ${text}`,
        tabIndex: -1,
      });
    const setUp = button("setUp", "Set up", (entry) => passes.setUp(entry.group, entry.pass));
    const remove = button("close", "Remove", (entry) => passes.remove(entry.group, entry.pass));
    node.append(holding("span", "row-tools", setUp, remove));
    return node;
  }
}

function lookOf({ step, outcome, open, level, group }) {
  return JSON.stringify([
    step?.summary,
    step?.kind,
    step?.check,
    step?.invalid,
    outcome,
    open,
    level,
    group?.row,
  ]);
}

function drawStep({ number, step }) {
  const [verdict, why] = step?.check ?? [];
  const words = step?.summary.replace(/^[\w.-]+: (?!it becomes)/, "") ?? "The input";
  const node = element("div", verdict === "wrong" || step?.invalid ? "entry wrong" : "entry");
  const fault = verdict === "wrong" ? "wrong: " : step?.invalid ? "does not verify: " : "";
  node.dataset.step = number;
  node.title = step ? `${step.kind}: ${step.summary}${why ? `\n${why}` : ""}` : "";
  node.append(
    element("span", `count ${step?.kind ?? "input"}`, number),
    holding("span", "words", fault && element("b", "", fault), ...withCode(words)),
    element("span", `sign ${verdict ?? ""}`, SIGNS[verdict] ?? ""),
  );
  return node;
}
