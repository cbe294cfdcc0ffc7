// Walks the trace on screen. All its steps are here in the browser, so a key never waits.

import { clamped, timesText } from "../common/counting.js";
import { History } from "../diff/history.js";
import { ASK_AFTER_MS } from "../workbench/server.js";
import { fromLink } from "../workbench/view.js";
import { showAccount } from "./account.js";
import { CheckMarks } from "./check-marks.js";
import { DIRECTIONS, destination } from "./moves.js";
import { Player } from "./player.js";
import { Saving } from "./saving.js";

const NO_TRACE = { trace: null, start: null, history: null, number: null, rows: [] };

export class Stepper {
  constructor(bench) {
    Object.assign(this, { bench }, NO_TRACE);
    this.marks = new CheckMarks(bench);
    this.saving = new Saving(bench);
    this.player = new Player(bench);
    this.buttons = [...bench.part("moves").querySelectorAll("[data-icon]")];
    bench.part("slider").addEventListener("input", ({ target }) => this.pick(target.valueAsNumber));
  }

  get last() {
    return this.isFinished ? this.history.steps.length : Number.POSITIVE_INFINITY;
  }

  /** The step on screen, or the one that is still to come. */
  get aim() {
    return this.isFinished ? this.number : this.wanted;
  }

  get isAtTheEnd() {
    return this.number === this.last && !this.bench.lesson.hasPage(1);
  }

  get isGrowing() {
    return Boolean(this.history) && !this.isFinished;
  }

  get isLacking() {
    if (!this.history) return false;
    return this.isGrowing || this.marks.isRunning || this.missingGraphs().length > 0;
  }

  /** For a request. */
  get held() {
    if (!this.history) return { trace: null };
    const { trace, start, history, marks } = this;
    const have = history.steps.length;
    return { trace, begun: start.number, have, checked: marks.count, graphs: this.missingGraphs() };
  }

  missingGraphs() {
    return this.history ? this.bench.graph.missing(this.history.steps.length, this.isFinished) : [];
  }

  update(data) {
    const { bench } = this;
    if (!data) return this.end();
    if (data.id !== this.trace || data.start?.number > this.start.number) {
      if (!data.start) return; // an answer to an earlier request
      this.begin(data);
    }
    this.setStale(data.isStale);
    const { steps } = this.history;
    const before = this.progress();
    if (data.first <= steps.length) steps.push(...data.steps.slice(steps.length - data.first));
    this.isFinished ||= data.finished;
    this.passes = data.passes;
    bench.graph.add(data.graphs);
    this.marks.update(data.check, steps);
    if (this.number === null || before !== this.progress()) this.grown(data);
    if (data.jump && data.jump[0] !== this.jumps) {
      [this.jumps] = data.jump;
      this.pick(data.jump[1]);
    }
    bench.why.update(data.applied);
    this.saving.update();
  }

  progress() {
    return [
      this.history.steps.length,
      this.passes?.length,
      this.marks.count,
      this.isFinished,
    ].join();
  }

  grown({ error, illegal }) {
    const { bench, history } = this;
    const count = history.steps.length;
    const marked = illegal.length ? ` Marked as illegal: ${timesText(illegal.length, "op")}.` : "";
    if (this.isFinished)
      this.error ||= error && `The trace stops after step ${count}. ${error}.${marked}`;
    Object.assign(bench.part("failure"), { hidden: !this.error, textContent: this.error ?? "" });
    bench.diff.markIllegal(illegal);
    bench.part("slider").max = count;
    bench.tree.fill();
    if (this.number === null || (this.number < this.wanted && this.number < count)) {
      this.show(this.wanted);
    }
    if (this.toSelect && this.number === Math.min(this.wanted, this.last)) {
      const { panel, isExplained, ...chosen } = this.toSelect;
      this.toSelect = null;
      bench.selection.choose(chosen, "link");
      if (panel) bench.pictures.restore(chosen.line, fromLink(panel));
      if (isExplained && fromLink(panel)?.part) bench.panes.bring("right", { tab: "Why" });
      else if (isExplained) bench.selection.explain();
    }
    this.marks.show(history.steps[this.number - 1]);
    this.showPosition();
  }

  setStale(isStale) {
    if (Boolean(isStale) === this.isStale) return;
    this.isStale = Boolean(isStale);
    this.bench.root.classList.toggle("dimmed", this.isStale);
    this.bench.panes.layOver();
  }

  /** An edit keeps the step, and other work starts where `view.start` says. */
  begin({ id, start, isStale }) {
    const { bench } = this;
    const { view, selection, lesson, tree } = bench;
    const opening = isStale ? null : view.start;
    const { step, op, value, panel, tab, filter, answers } = opening ?? view.parameters;
    const isAlike = start.lines.length === this.start?.lines.length;
    const { line, name } = selection;
    const kept = isAlike &&
      line &&
      (!opening || op === line) && { line, name, value: selection.value };
    this.toSelect = kept || (opening && op && { line: op, value, panel, isExplained: !tab });
    if (opening || this.chosen === undefined) this.chosen = Number(step || (start.lesson ? 0 : 1));
    this.reset({ trace: id, start, history: new History(start.lines), wanted: this.chosen });
    bench.pictures.begin(Boolean(kept));
    if (opening) tree.begin(filter ?? "");
    lesson.begin(start.lesson, fromLink(answers), Boolean(opening && step));
    if (opening) view.start = null;
  }

  end() {
    if (!this.history) return;
    this.reset({});
    this.setStale(false);
    this.bench.pictures.begin(false);
    this.bench.lesson.begin(null);
    this.bench.tree.fill();
    this.bench.showViews();
    for (const name of ["position", "summary"]) this.bench.part(name).textContent = "";
    this.bench.part("step-tab").textContent = "Step";
  }

  reset(fields) {
    const { bench } = this;
    Object.assign(this, NO_TRACE, { isFinished: false, jumps: null, error: null }, fields);
    bench.root.classList.toggle("traced", Boolean(this.history));
    delete bench.root.dataset.step;
    bench.server.drop("hover", "file", "picture", "history", "why", "code");
    bench.selection.line = "";
    bench.selection.light();
    this.player.stop();
    this.saving.close();
    for (const part of [this.marks, bench.graph, bench.hover, bench.why]) part.begin();
  }

  /** As a person does: the step comes into sight, and playing stops. */
  pick(number) {
    this.player.stop();
    this.leaveTheSource();
    this.go(number);
  }

  leaveTheSource() {
    this.bench.view.set({ code: "" });
  }

  /** A step that has not arrived yet stays wanted, so that no key press is lost. */
  go(wanted) {
    const { lesson } = this.bench;
    this.show(wanted);
    this.chosen = this.wanted;
    if (Math.min(wanted, this.last) > lesson.furthest) {
      this.player.stop();
      this.showPosition();
      lesson.blocked();
    }
  }

  show(wanted) {
    const { bench, history } = this;
    this.wanted = clamped(wanted, 0, Math.min(this.last, bench.lesson.furthest));
    const number = Math.min(this.wanted, history.steps.length);
    if (number === this.number) return;
    const step = history.steps[number - 1];
    Object.assign(this, { number, rows: history.diff(number) });
    bench.root.dataset.step = number;
    bench.hover.close();
    showAccount(bench.part, this.start, step);
    this.marks.show(step);
    this.showPosition();
    bench.tree.choose(number);
    bench.diff.show(this.rows, step?.root);
    bench.graph.showStep(number);
    if (bench.selection.line) bench.selection.light();
    bench.lesson.show(number);
    bench.pictures.show(ASK_AFTER_MS);
    bench.why.show();
    bench.view.tell();
    bench.server.askSoon(ASK_AFTER_MS);
  }

  move(name) {
    this.player.stop();
    this.advance(name);
  }

  /** A lesson may have several pages at one step. */
  advance(name) {
    const { number, history } = this;
    const { lesson, tree, view } = this.bench;
    const direction = DIRECTIONS[name];
    this.leaveTheSource();
    if (!(direction && lesson.turn(direction))) {
      if (direction && tree.filter.isOn) this.go(tree.filter.next(number, direction));
      else this.go(destination(name, history.steps, number, this.aim));
    }
    this.showPosition();
    view.tell();
  }

  /** After the filter changed, or what a lesson hides. */
  refresh() {
    const { tree, lesson, view } = this.bench;
    tree.fill();
    if (this.number === null) return;
    this.showPosition();
    if (this.number > lesson.furthest) this.go(lesson.furthest);
    view.tell();
  }

  switchOff(step) {
    if (step) this.bench.order("switchOff", { trace: this.trace, step });
  }

  showPosition() {
    const { part, lesson } = this.bench;
    const { number, history } = this;
    const more = this.isFinished ? "" : " so far";
    part("position").textContent = `Step ${number} of ${history.steps.length}${more}`;
    part("step-tab").textContent = `Step ${number}`;
    part("slider").value = number;
    part("slider").style.setProperty("--done", `${(100 * number) / (history.steps.length || 1)}%`);
    for (const button of this.buttons) {
      const goesBack = /^(first|previous)/.test(button.dataset.command);
      button.ariaDisabled = goesBack ? number === 0 && !lesson.hasPage(-1) : this.isAtTheEnd;
    }
  }
}
