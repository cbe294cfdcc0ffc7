// Walks a trace. All steps are here in the browser; only graphs are fetched, ahead of need.

import { clamped, timesText } from "../common/counting.js";
import { listenWhileThere, makeRoomBelow } from "../common/outside.js";
import { DiffView } from "../diff/diff-view.js";
import { History } from "../diff/history.js";
import { GraphPane } from "../graph/graph-pane.js";
import { Hover } from "../hover/hover.js";
import { Questions } from "../inspector/questions.js";
import { Lesson } from "../lesson/lesson.js";
import { showAccount } from "./account.js";
import { CheckMarks } from "./check-marks.js";
import { StepFilter } from "./filter.js";
import { pressKey } from "./keys.js";
import { entriesOf, StepList } from "./list.js";
import { DIRECTIONS, destination } from "./moves.js";
import { Player } from "./player.js";
import { Presenter } from "./presenter.js";
import { Saving } from "./saving.js";
import { ASK_AFTER_MS, Server } from "./server.js";
import { fromLink, View } from "./view.js";

export class Stepper {
  constructor(root) {
    this.root = root;
    this.part = (name) => root.querySelector(`.${name}`);
    this.diff = new DiffView(this.part("diff"), (line, name) => this.pick({ line, name }, "diff"));
    this.graph = new GraphPane(this.part("graph"), {
      onSelect: (node) => this.pick(node, "graph"),
      onChange: () => this.view.set({ graph: this.graph.settings.graph || "dataflow" }),
    });
    this.list = new StepList(this.part("list"), (number) => this.go(number));
    const goToFirstMatch = () => this.go(this.filter.next(0, 1) || this.number);
    this.filter = new StepFilter(this.part("steps"), () => this.refresh(), goToFirstMatch);
    this.marks = new CheckMarks(this.part, (number) => this.go(number));
    this.questions = new Questions(this);
    this.hover = new Hover(this);
    this.saving = new Saving(this);
    this.player = new Player(this);
    this.presenter = new Presenter(root, (scale) => {
      this.diff.setScale(scale);
      this.graph.setScale(scale);
    });
    this.view = new View(this);
    this.lesson = new Lesson(this.part("lesson"), this);
    this.server = new Server(this);
    this.part("slider").addEventListener("input", (event) => {
      this.player.stop();
      this.go(event.target.valueAsNumber);
    });
    root.addEventListener("click", (event) => this.clicked(event.target.closest("button")));
    listenWhileThere(root, "keydown", (event) => this.history && pressKey(this, event));
    const onTab = (event) => makeRoomBelow(event.target.closest?.(".st-key-tab [role=tab]"));
    listenWhileThere(root, "click", onTab, true);
  }

  get last() {
    return this.isFinished ? this.history.steps.length : Number.POSITIVE_INFINITY;
  }

  get isAtTheEnd() {
    return this.number === this.last && !this.lesson.hasPage(1);
  }

  update(data, setStateValue) {
    this.server.setStateValue = setStateValue;
    if (data.trace !== this.trace || (data.start && data.start.number !== this.start.number)) {
      if (!data.start) {
        // The page drew us anew, and the server thinks that we have the trace.
        this.server.ask({ trace: data.trace, have: -1 });
        return;
      }
      this.begin(data);
    }
    const { steps } = this.history;
    if (data.first <= steps.length) steps.push(...data.steps.slice(steps.length - data.first));
    this.isFinished ||= data.finished;
    this.graph.add(data.graphs);
    this.passes = data.passes;
    this.view.tabs = data.tabs;
    this.marks.update(data.check, steps);
    this.fillList();
    this.part("failure").hidden = !data.error;
    const illegal = data.illegal ?? [];
    const marked = illegal.length ? ` Marked as illegal: ${timesText(illegal.length, "op")}.` : "";
    const failure = `The trace stops after step ${steps.length}. ${data.error}.${marked}`;
    this.diff.markIllegal(illegal);
    this.part("failure").textContent = data.error ? failure : "";
    this.part("slider").max = steps.length;
    if (this.number === null || (this.number < this.wanted && this.number < steps.length)) {
      this.go(this.wanted);
    }
    if (this.toPick && this.number === Math.min(this.wanted, this.last)) {
      const { panel, ...question } = this.toPick;
      this.toPick = null;
      this.pick(question, "link");
      this.questions.inspector.setup = fromLink(panel);
    }
    this.saving.update(data);
    this.hover.update(data.hover);
    if (data.jump && data.jump[0] !== this.jumps) {
      [this.jumps] = data.jump;
      this.go(data.jump[1]);
      this.root.scrollIntoView({ block: "nearest" });
    }
    this.questions.update(data);
    this.marks.show(steps[this.number - 1]);
    this.showPosition();
    this.view.tell();
    this.server.heard(data);
  }

  /** A lesson may hide the later steps. */
  fillList() {
    const { steps } = this.history;
    const isHiding = this.lesson.furthest < steps.length;
    const shown = isHiding ? steps.slice(0, this.lesson.furthest) : steps;
    const state = isHiding ? "hidden" : this.isFinished ? "finished" : "running";
    this.filter.update(shown);
    this.list.fill(entriesOf(this.start.pipeline, shown, this.passes, state, this.filter.words));
  }

  /** After the filter changed, or what a lesson hides. */
  refresh() {
    if (!this.history || this.number === null) return;
    this.fillList();
    this.showPosition();
    if (this.number > this.lesson.furthest) this.go(this.lesson.furthest);
    this.view.tell();
  }

  begin({ trace, start }) {
    const { step, op, value, panel } = start.view;
    // An edit keeps these, and the server may not have heard of their last change.
    const isEdit = this.start && ["visit", "number"].every((key) => this.start[key] === start[key]);
    const kept = isEdit && this.number !== null ? this.view.parameters : start.view;
    Object.assign(this, { trace, start, number: null, selected: "", isFinished: false });
    this.history = new History(start.lines);
    this.graph.begin();
    this.wanted = Number(step ?? (start.lesson ? 0 : 1));
    this.toPick = op && { line: op, value, panel };
    this.jumps = null;
    this.player.stop();
    this.server.begin();
    this.marks.begin();
    this.hover.begin();
    this.saving.close();
    this.questions.begin();
    this.filter.input.value = kept.filter ?? "";
    this.filter.input.dispatchEvent(new Event("input"));
    this.view.begin(start.view);
    this.lesson.begin(start.lesson, fromLink(kept.answers));
  }

  /** A step that has not arrived yet stays wanted, so that no key press is lost. */
  go(wanted) {
    const { steps } = this.history;
    const { furthest } = this.lesson;
    this.wanted = clamped(wanted, 0, Math.min(this.last, furthest));
    const number = Math.min(this.wanted, steps.length);
    if (number !== this.number) this.showStep(number);
    if (Math.min(wanted, this.last) > furthest) {
      this.player.stop();
      this.showPosition();
      this.lesson.blocked();
    }
  }

  showStep(number) {
    const step = this.history.steps[number - 1];
    this.number = number;
    this.hover.close();
    this.root.dataset.step = number;
    showAccount(this.part, this.start, step);
    this.marks.show(step);
    this.questions.inspector.markStep(number);
    this.showPosition();
    this.list.choose(number);
    this.diff.selected = this.selected;
    this.diff.show(this.history.diff(number), step?.root);
    this.graph.showStep(number);
    this.server.askSoon(ASK_AFTER_MS);
    this.lesson.show(number);
    this.view.tell();
  }

  move(name) {
    this.player.stop();
    this.advance(name);
  }

  /** A lesson may have several pages at one step. */
  advance(name) {
    const { number, filter, history } = this;
    const direction = DIRECTIONS[name];
    if (!(direction && this.lesson.turn(direction))) {
      const from = this.isFinished ? number : this.wanted;
      if (direction && filter.isOn) this.go(filter.next(number, direction));
      else this.go(destination(name, history.steps, number, from));
    }
    this.showPosition();
    this.view.tell();
  }

  request(wish) {
    if (wish.tab) {
      this.view.set({ present: "" });
      makeRoomBelow(document.querySelector(".st-key-tab [role=tab]"));
    }
    this.server.request(wish);
  }

  clicked(button) {
    if (!this.history) return;
    this.view.tell();
    if (!button) return;
    const { go, set } = button.dataset;
    if (go) this.move(go);
    if (set) this.view.set({ [set]: button.value });
    if (button.matches(".present")) this.view.togglePresenting();
    if (button.matches(".save-ir")) this.saving.start(this.number);
  }

  /** A click on a line or a node asks about it. */
  pick(question, from) {
    this.select(question.line, from);
    this.part("views").dataset.picked = from;
    this.questions.ask({ ...question, step: this.number });
    this.view.tell();
    const answers = this.part("inspector");
    if (answers.getBoundingClientRect().top < 0) answers.scrollIntoView({ block: "nearest" });
  }

  deselect() {
    this.questions.close();
    this.select("", "diff");
    this.view.tell();
  }

  showLine(step, line) {
    this.go(step);
    this.select(line, "inspector");
  }

  select(line, from) {
    this.selected = line;
    this.diff.select(line, from !== "diff");
    this.graph.select(line, from !== "graph");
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

  missingGraphs() {
    return this.graph.missing(this.history.steps.length, this.isFinished);
  }
}
