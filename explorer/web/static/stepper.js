// Walks a trace. All steps are here in the browser; only graphs are fetched, ahead of need.

import { showAccount } from "./account.js";
import { CheckMarks } from "./check-marks.js";
import { DiffView } from "./diff-view.js";
import { GraphView } from "./graph-view.js";
import { History } from "./history.js";
import { pressKey } from "./keys.js";
import { Lesson } from "./lesson.js";
import { announce, download, listenWhileThere, makeRoomBelow } from "./outside.js";
import { Player } from "./player.js";
import { Presenter } from "./presenter.js";
import { Questions } from "./questions.js";
import { Saving } from "./saving.js";
import { StepFilter } from "./step-filter.js";
import { StepList } from "./step-list.js";

const GRAPH_AFTER_MS = 45;
const ASK_AFTER_MS = 120;
const POLL_MS = 150;
const CHECK_POLL_MS = 500;
const SLOWEST_POLL_MS = 1500;
const KEPT_GRAPHS = 60;
const DIRECTIONS = { previous: -1, next: 1 };
/** A link leaves out what is as here. The names are those of link.View. */
const USUAL_VIEW = { graph: "dataflow", layout: "unified", pane: "both", lines: "", present: "" };

export class Stepper {
  constructor(root) {
    this.root = root;
    this.part = (name) => root.querySelector(`.${name}`);
    this.diff = new DiffView(this.part("diff"), (line, name) => this.pick({ line, name }, "diff"));
    this.graph = new GraphView(this.part("graph"), (node) => this.pick(node, "graph"));
    this.list = new StepList(this.part("list"), (number) => this.go(number));
    this.filter = new StepFilter(
      this.part("steps"),
      () => this.refresh(),
      () => this.go(this.filter.next(0, 1) || this.number),
    );
    this.marks = new CheckMarks(this.part, (number) => this.go(number));
    this.questions = new Questions(this);
    this.saving = new Saving(this);
    this.player = new Player(this);
    this.presenter = new Presenter(root, (scale) => {
      this.diff.setScale(scale);
      this.graph.setScale(scale);
    });
    this.settings = { ...USUAL_VIEW };
    this.lesson = new Lesson(this.part("lesson"), this);
    this.asked = Date.now();
    this.part("slider").addEventListener("input", (event) => {
      this.player.stop();
      this.go(event.target.valueAsNumber);
    });
    this.diff.all.addEventListener("change", () =>
      this.setView({ lines: this.diff.all.checked ? "all" : "" }),
    );
    root.addEventListener("click", (event) => this.clicked(event.target.closest("button")));
    for (const event of ["input", "pointerup"]) {
      this.part("inspector").addEventListener(event, () => this.tellView());
    }
    listenWhileThere(root, "keydown", (event) => this.history && pressKey(this, event));
    const onTab = (event) => makeRoomBelow(event.target.closest?.(".st-key-tab [role=tab]"));
    listenWhileThere(root, "click", onTab, true);
  }

  get pane() {
    return this.settings.pane;
  }

  get isAtTheEnd() {
    return this.isFinished && this.number === this.history.steps.length && !this.lesson.hasPage(1);
  }

  update(data, setStateValue) {
    this.send = (ask) => setStateValue("ask", ask);
    if (data.trace !== this.trace || (data.start && data.start.number !== this.start.number)) {
      if (!data.start) {
        // The page drew us anew, and the server thinks that we have the trace.
        this.send({ trace: data.trace, have: -1, number: ++this.asked });
        return;
      }
      this.begin(data);
    }
    const { steps } = this.history;
    if (data.first <= steps.length) steps.push(...data.steps.slice(steps.length - data.first));
    this.isFinished ||= data.finished;
    for (const [key, graph] of Object.entries(data.graphs)) {
      if (!this.graphs.has(key)) this.graphs.set(key, graph);
    }
    for (const key of [...this.graphs.keys()].slice(0, -KEPT_GRAPHS)) this.graphs.delete(key);
    Object.assign(this, { passes: data.passes, tabs: data.tabs });
    if (data.granted === this.wish?.number) this.wish = null;
    this.marks.update(data.check, steps);
    this.fillList();
    this.part("failure").hidden = !data.error;
    const failure = `The trace stops after step ${steps.length}. ${data.error}.`;
    this.part("failure").textContent = data.error ? failure : "";
    this.part("slider").max = steps.length;
    if (this.number === null || (this.number < this.wanted && this.number < steps.length)) {
      this.go(this.wanted);
    }
    if (
      this.toPick &&
      this.number === Math.min(this.wanted, this.isFinished ? steps.length : 1e9)
    ) {
      const { panel, ...question } = this.toPick;
      this.toPick = null;
      this.pick(question, "link");
      this.questions.inspector.setup = fromLink(panel);
    }
    this.saving.update(data);
    if (data.jump && data.jump[0] !== this.jumps) {
      [this.jumps] = data.jump;
      this.go(data.jump[1]);
      this.root.scrollIntoView({ block: "nearest" });
    }
    this.questions.update(data);
    this.marks.show(steps[this.number - 1]);
    this.showPosition();
    this.showGraph();
    this.tellView();
    const hasNews = data.start || data.steps.length || data.check?.verdicts.length;
    this.quiet = hasNews ? 0 : this.quiet + 1;
    if (data.answers === this.asked || data.start) this.askSoon(data.start ? 0 : this.pause());
  }

  /** How long the server is left alone before it is asked again. */
  pause() {
    const slower = (ms) => Math.min(ms * 1.5 ** this.quiet, SLOWEST_POLL_MS);
    if (!this.isFinished) return slower(POLL_MS);
    if (this.missingGraphs().length || this.told !== this.said) return 0;
    return this.questions.open ? POLL_MS : slower(CHECK_POLL_MS);
  }

  /** A lesson may hide the later steps, and then how their passes ended. */
  fillList() {
    const { steps } = this.history;
    const { furthest } = this.lesson;
    const isHiding = furthest < steps.length;
    const shown = isHiding ? steps.slice(0, furthest) : steps;
    const counts = this.passes.slice(
      0,
      isHiding ? Math.max(shown.at(-1)?.pass ?? 0, 0) : undefined,
    );
    this.filter.update(shown);
    const accepts = (step) => this.filter.accepts(step);
    const state = isHiding ? "hidden" : this.isFinished ? "finished" : "running";
    this.list.fill(this.start.pipeline, shown, counts, state, accepts);
  }

  /** After the filter changed, or what a lesson hides. */
  refresh() {
    if (!this.history || this.number === null) return;
    this.fillList();
    this.showPosition();
    if (this.number > this.lesson.furthest) this.go(this.lesson.furthest);
    this.tellView();
  }

  begin({ trace, start }) {
    const { step, op, value, panel } = start.view;
    // An edit keeps these, and the server may not have heard of their last change.
    const isEdit = this.start && ["visit", "number"].every((key) => this.start[key] === start[key]);
    const { answers, filter = "" } = isEdit && this.number !== null ? this.view : start.view;
    Object.assign(this, { trace, start, number: null, told: null, wish: null });
    this.history = new History(start.lines);
    this.graphs = new Map();
    this.wanted = Number(step ?? (start.lesson ? 0 : 1));
    this.toPick = op && { line: op, value, panel };
    Object.assign(this, { selected: "", isFinished: false });
    this.graph.ownScale = this.jumps = null;
    this.player.stop();
    this.marks.begin();
    this.saving.close();
    this.questions.begin();
    this.filter.input.value = filter;
    this.filter.input.dispatchEvent(new Event("input"));
    this.setView({ ...USUAL_VIEW, ...start.view });
    this.lesson.begin(start.lesson, fromLink(answers));
  }

  /** A step that has not arrived yet stays wanted, so that no key press is lost. */
  go(wanted) {
    const { steps } = this.history;
    const { furthest } = this.lesson;
    const last = this.isFinished ? steps.length : Number.POSITIVE_INFINITY;
    this.wanted = Math.max(0, Math.min(wanted, last, furthest));
    const number = Math.min(this.wanted, steps.length);
    if (number !== this.number) this.showStep(number);
    if (Math.min(wanted, last) > furthest) {
      this.player.stop();
      this.showPosition();
      this.lesson.blocked();
    }
  }

  showStep(number) {
    const step = this.history.steps[number - 1];
    Object.assign(this, { number, focus: "" });
    this.root.dataset.step = number;
    showAccount(this.part, this.start, step);
    this.marks.show(step);
    this.questions.inspector.markStep(number);
    this.showPosition();
    this.list.choose(number);
    this.diff.selected = this.selected;
    this.diff.show(this.history.diff(number), step?.root);
    // The diff paints first; putting in an SVG can take longer than a frame.
    this.graph.expire();
    clearTimeout(this.graphTimer);
    this.graphTimer = setTimeout(() => this.showGraph(), GRAPH_AFTER_MS);
    this.askSoon(ASK_AFTER_MS);
    this.lesson.show(number);
    this.tellView();
  }

  move(name) {
    this.player.stop();
    this.advance(name);
  }

  /** A lesson may have several pages at one step. */
  advance(name) {
    const direction = DIRECTIONS[name];
    if (!(direction && this.lesson.turn(direction))) this.go(this.destination(name));
    this.showPosition();
    this.tellView();
  }

  destination(name) {
    const { steps } = this.history;
    const from = this.isFinished ? this.number : this.wanted;
    const direction = DIRECTIONS[name];
    if (direction && this.filter.isOn) return this.filter.next(this.number, direction);
    const endsPass = (step, index) => step.pass !== steps[index + 1]?.pass;
    const ends = () => [0, ...steps.flatMap((step, i) => (endsPass(step, i) ? [i + 1] : []))];
    return {
      first: () => 0,
      previous: () => (Number.isFinite(from) ? from : steps.length) - 1,
      next: () => from + 1,
      last: () => Number.POSITIVE_INFINITY,
      previousPass: () => ends().findLast((end) => end < this.number) ?? 0,
      nextPass: () => ends().find((end) => end > this.number) ?? this.number,
    }[name]();
  }

  setView(changes) {
    const before = this.settings;
    const now = Object.keys(USUAL_VIEW).map((name) => [name, changes[name] ?? before[name]]);
    const settings = Object.fromEntries(now);
    this.settings = settings;
    for (const button of this.root.querySelectorAll("[data-set]")) {
      button.ariaPressed = settings[button.dataset.set] === button.value;
    }
    this.root.dataset.pane = settings.pane;
    this.presenter.setOn(Boolean(settings.present));
    if (settings.layout !== before.layout || settings.lines !== before.lines) {
      this.diff.setLayout(settings.layout === "split", settings.lines === "all");
    }
    if (settings.graph !== before.graph) this.graph.ownScale = this.focus = null;
    if (this.number === null) return;
    this.showGraph();
    this.tellView();
    this.askSoon(0);
  }

  /** The view goes into the address at once, and to the server with the next question. */
  tellView() {
    if (this.number === null) return;
    const { answers } = this.lesson;
    const picked = this.toPick ?? (this.isOpen() ? this.questions.last : null);
    const setup = JSON.stringify(this.questions.inspector.setup);
    const all = {
      step: String(this.isFinished ? this.number : Math.min(this.wanted, 999_999)),
      ...this.settings,
      filter: this.filter.input.value.trim().slice(0, 200),
      op: picked?.line,
      value: picked?.value,
      panel: this.toPick ? this.toPick.panel : picked && setup !== "{}" && setup,
      answers: answers ? JSON.stringify(answers) : "",
      ...this.tabs,
    };
    const isTold = ([name, value]) => value && value !== USUAL_VIEW[name];
    this.view = Object.fromEntries(Object.entries(all).filter(isTold));
    const said = JSON.stringify([this.number, this.view]);
    if (said !== this.said && this.told === this.said) this.askSoon(ASK_AFTER_MS);
    this.said = said;
    announce("view", { visit: this.start.visit, view: this.view });
  }

  isOpen() {
    return Boolean(this.selected) && !this.part("inspector").hidden;
  }

  /** Ask the page for a tab, or for another lesson. */
  request(wish) {
    this.wish = { ...wish, number: Date.now() };
    if (wish.tab) {
      this.setView({ present: "" });
      makeRoomBelow(document.querySelector(".st-key-tab [role=tab]"));
    }
    this.askSoon(0);
  }

  clicked(button) {
    if (!this.history) return;
    this.tellView();
    if (!button) return;
    const { go, set } = button.dataset;
    if (go) this.move(go);
    if (set) this.setView({ [set]: button.value });
    if (button.matches(".present")) this.setView({ present: this.presenter.isOn ? "" : "1" });
    if (button.matches(".save-svg") && this.graph.current) {
      download(`step${this.number}.svg`, this.graph.current.svg, "image/svg+xml");
    }
    if (button.matches(".save-ir")) this.saving.start(this.number);
  }

  /** A click on a line or a node asks about it. */
  pick(question, from) {
    this.select(question.line, from);
    this.part("views").dataset.picked = from;
    this.questions.ask({ ...question, step: this.number });
    this.tellView();
    const answers = this.part("inspector");
    if (answers.getBoundingClientRect().top < 0) answers.scrollIntoView({ block: "nearest" });
  }

  deselect() {
    this.questions.close();
    this.select("", "diff");
    this.tellView();
  }

  showLine(step, line) {
    this.go(step);
    this.select(line, "inspector");
  }

  select(line, from) {
    this.selected = line;
    this.diff.select(line, from !== "diff");
    this.graph.select(line, from !== "graph");
    if (line && this.graph.current?.note && !this.graph.has(line)) {
      this.focus = line;
      this.showGraph();
      this.askSoon(0);
    }
  }

  showPosition() {
    const count = this.history.steps.length;
    const more = this.isFinished ? "" : " so far";
    this.part("position").textContent = `Step ${this.number} of ${count}${more}`;
    this.part("slider").value = this.number;
    for (const button of this.root.querySelectorAll("[data-go]")) {
      const goesBack = /^(first|previous)/.test(button.dataset.go);
      const isAtTheStart = this.number === 0 && !this.lesson.hasPage(-1);
      button.ariaDisabled = goesBack ? isAtTheStart : this.isAtTheEnd;
    }
  }

  graphKey(offset) {
    return `${this.number + offset}:${this.settings.graph}:${(!offset && this.focus) || ""}`;
  }

  showGraph() {
    const before = this.graph.graph;
    this.graph.show(this.graphs.get(this.graphKey(0)));
    this.graph.select(this.selected, Boolean(this.focus) && before !== this.graph.graph);
  }

  missingGraphs() {
    const have = this.history.steps.length;
    return (this.isFinished ? [0, 1, 2, -1, 3] : [0])
      .filter((offset) => this.number + offset >= 0 && this.number + offset <= have)
      .map((offset) => this.graphKey(offset))
      .filter((key) => !this.graphs.has(key));
  }

  askSoon(delay) {
    clearTimeout(this.timer);
    this.timer = setTimeout(() => {
      const graphs = this.missingGraphs();
      const file = this.saving.wanted;
      const { open: question, action } = this.questions;
      const isWaiting = !this.isFinished || this.marks.isRunning || question || action || this.wish;
      if (
        this.root.isConnected &&
        (graphs.length || file !== null || isWaiting || this.told !== this.said)
      ) {
        this.told = this.said;
        this.send({
          trace: this.trace,
          number: ++this.asked,
          have: this.history.steps.length,
          checked: this.marks.count,
          started: this.start.number,
          step: this.number,
          view: this.view,
          request: this.wish,
          graphs,
          file,
          question,
          action,
        });
      }
    }, delay);
  }
}

/** Anyone can write a link. */
function fromLink(text) {
  try {
    return JSON.parse(text);
  } catch {
    return null;
  }
}
