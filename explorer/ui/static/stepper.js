// Walks a trace. All steps are here in the browser; only graphs are fetched, ahead of need.

import { CheckMarks } from "./check-marks.js";
import { DiffView } from "./diff-view.js";
import { GraphView } from "./graph-view.js";
import { History } from "./history.js";
import { download, makeRoomBelow } from "./outside.js";
import { Questions } from "./questions.js";
import { StepFilter } from "./step-filter.js";
import { StepList } from "./step-list.js";

const KEYS = { ArrowLeft: "previous", ArrowRight: "next", Home: "first", End: "last" };
const LIST_KEYS = { ArrowUp: "previous", ArrowDown: "next" };
const USES_ARROWS =
  "textarea, select, input:not([type=checkbox], .slider), [role=tab], [role=radio], canvas";
const GRAPH_AFTER_MS = 45;
const ASK_AFTER_MS = 120;
const POLL_MS = 150;
const CHECK_POLL_MS = 500;
const KEPT_GRAPHS = 60;
const ORIGINS = {
  fold: (rule) =>
    rule === "constants" ? "the driver's handling of constants" : `the folder of ${rule}`,
  pattern: (rule) => rule,
  dce: () => "dead code",
  region: (rule) => rule,
  upgrade: (rule) => rule,
  pass: () => "one whole pass",
};

class Stepper {
  constructor(root) {
    this.root = root;
    this.part = (name) => root.querySelector(`.${name}`);
    this.diff = new DiffView(this.part("diff"), (line, name) => this.pick({ line, name }, "diff"));
    this.graph = new GraphView(this.part("graph"), (node) => this.pick(node, "graph"));
    this.list = new StepList(this.part("list"), (number) => this.go(number));
    this.filter = new StepFilter(
      this.part("steps"),
      () => this.fillList(),
      () => this.go(this.filter.next(0, 1) || this.number),
    );
    this.marks = new CheckMarks(this.part, (number) => this.go(number));
    this.questions = new Questions(this);
    this.view = "dataflow";
    this.asked = Date.now();
    this.part("slider").addEventListener("input", (event) => this.go(event.target.valueAsNumber));
    root.addEventListener("click", (event) => this.clicked(event.target.closest("button")));
    const listen = (type, action, isEarly = false) => {
      const listener = (event) =>
        root.isConnected ? action(event) : document.removeEventListener(type, listener, isEarly);
      document.addEventListener(type, listener, isEarly);
    };
    listen("keydown", (event) => this.pressed(event));
    listen(
      "click",
      (event) => makeRoomBelow(event.target.closest?.(".st-key-tab [role=tab]")),
      true,
    );
  }

  update(data, setStateValue) {
    this.send = (ask) => setStateValue("ask", ask);
    if (data.trace !== this.trace) {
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
    this.passes = data.passes;
    this.marks.update(data.check, steps);
    this.fillList();
    this.part("failure").hidden = !data.error;
    const failure = `The trace stops after step ${steps.length}. ${data.error}.`;
    this.part("failure").textContent = data.error ? failure : "";
    this.part("slider").max = steps.length;
    if (this.number === null || (this.number < this.wanted && this.number < steps.length)) {
      this.go(this.wanted);
    }
    if (data.file) this.receiveFile(data.file);
    if (data.jump && data.jump[0] !== this.jumps) {
      [this.jumps] = data.jump;
      this.go(data.jump[1]);
      this.root.scrollIntoView({ block: "nearest" });
    }
    this.questions.update(data);
    this.marks.show(steps[this.number - 1]);
    this.showPosition();
    this.showGraph();
    if (data.answers === this.asked || data.start) this.askSoon(data.start ? 0 : this.pause());
  }

  /** How long the server is left alone before it is asked again. */
  pause() {
    if (!this.isFinished) return POLL_MS;
    if (this.missingGraphs().length || this.told !== this.number) return 0;
    return this.questions.open ? POLL_MS : CHECK_POLL_MS;
  }

  fillList() {
    const { steps } = this.history;
    this.filter.update(steps);
    const accepts = (step) => this.filter.accepts(step);
    this.list.fill(this.start.pipeline, steps, this.passes, this.isFinished, accepts);
  }

  begin(data) {
    this.trace = data.trace;
    this.start = data.start;
    this.wantsFile = null;
    this.history = new History(data.start.lines);
    this.graphs = new Map();
    Object.assign(this, { number: null, wanted: 1, told: null, selected: "", isFinished: false });
    this.graph.ownScale = this.jumps = null;
    this.marks.begin();
    this.questions.begin();
  }

  /** A step that has not arrived yet stays wanted, so that no key press is lost. */
  go(wanted) {
    const { steps } = this.history;
    this.wanted = Math.max(0, this.isFinished ? Math.min(wanted, steps.length) : wanted);
    const number = Math.min(this.wanted, steps.length);
    if (number === this.number) return;
    this.number = number;
    this.focus = "";
    this.root.dataset.step = number;
    this.showAccount(steps[number - 1]);
    this.marks.show(steps[number - 1]);
    this.questions.inspector.markStep(number);
    this.showPosition();
    this.list.choose(number);
    this.diff.selected = this.selected;
    this.diff.show(this.history.diff(number), steps[number - 1]?.root);
    // The diff paints first; putting in an SVG can take longer than a frame.
    this.graph.expire();
    clearTimeout(this.graphTimer);
    this.graphTimer = setTimeout(() => this.showGraph(), GRAPH_AFTER_MS);
    this.askSoon(ASK_AFTER_MS);
  }

  destination(name) {
    const { steps } = this.history;
    const from = this.isFinished ? this.number : this.wanted;
    const direction = { previous: -1, next: 1 }[name];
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

  pressed(event) {
    const target = event.composedPath()[0];
    const isOurs = event.composedPath().includes(this.root);
    const name = (target === this.part("list") && LIST_KEYS[event.key]) || KEYS[event.key];
    if (event.key === "Escape" && !target.matches?.("textarea, input")) this.questions.close();
    const isPlain = !(event.ctrlKey || event.altKey || event.metaKey);
    if (!name || !isPlain || !this.history || target.matches?.(USES_ARROWS)) return;
    const isArrow = event.key.startsWith("Arrow");
    if (!isOurs && target !== document.body && !isArrow) return;
    event.preventDefault();
    this.go(this.destination(isArrow && event.shiftKey ? `${name}Pass` : name));
  }

  clicked(button) {
    if (!button || !this.history) return;
    const { go, layout, view } = button.dataset;
    if (go) this.go(this.destination(go));
    if (layout || view) {
      for (const other of button.parentElement.children) other.ariaPressed = other === button;
    }
    if (layout) this.diff.setSplit(layout === "split");
    if (view) {
      Object.assign(this, { view, focus: "" });
      this.graph.ownScale = null;
      this.showGraph();
      this.askSoon(0);
    }
    if (button.matches(".save-svg") && this.graph.current) {
      download(`step${this.number}.svg`, this.graph.current.svg, "image/svg+xml");
    }
    if (button.matches(".save-ir")) {
      this.wantsFile = this.number;
      this.askSoon(0);
    }
  }

  receiveFile({ step, text, warning }) {
    if (step !== this.wantsFile) return;
    this.wantsFile = null;
    download(`step${step}.mlir`, text, "text/plain");
    if (warning) this.part("account .invalid").textContent = warning;
  }

  /** A click on a line or a node asks about it. */
  pick(question, from) {
    this.select(question.line, from);
    this.part("views").dataset.picked = from;
    this.questions.ask({ ...question, step: this.number });
    const answers = this.part("inspector");
    if (answers.getBoundingClientRect().top < 0) answers.scrollIntoView({ block: "nearest" });
  }

  showLine(step, line) {
    this.go(step);
    this.select(line, "inspector");
  }

  select(line, from) {
    this.selected = line;
    this.diff.select(line, from !== "diff");
    this.graph.select(line, from !== "graph");
    if (this.graph.current?.note && !this.graph.has(line)) {
      this.focus = line;
      this.showGraph();
      this.askSoon(0);
    }
  }

  showAccount(step) {
    const kind = step?.kind ?? "input";
    const pass = step && this.start.pipeline[step.pass];
    const origin = step?.ours ? `our rule ${step.rule}` : step && ORIGINS[kind](step.rule);
    const dead = step?.dead.length > 4 ? `. Dead ops: ${step.dead.join(", ")}` : "";
    this.part("summary").textContent = step?.summary ?? "The input, as MLIR reads it";
    this.part("account .kind").className = `kind ${kind}`;
    this.part("account .kind").textContent = kind;
    this.part("rule").textContent = step
      ? `${origin}, ${pass ? `in ${pass}` : "before the pipeline"}${dead}`
      : this.start.engine;
    this.part("account .invalid").textContent = step?.invalid
      ? `This IR does not verify, so it cannot be compiled: ${step.invalid}`
      : "";
  }

  showPosition() {
    const count = this.history.steps.length;
    const more = this.isFinished ? "" : " so far";
    this.part("position").textContent = `Step ${this.number} of ${count}${more}`;
    this.part("slider").value = this.number;
    for (const button of this.root.querySelectorAll("[data-go]")) {
      const goesBack = /^(first|previous)/.test(button.dataset.go);
      button.ariaDisabled = goesBack ? this.number === 0 : this.number === count && this.isFinished;
    }
  }

  graphKey(offset) {
    return `${this.number + offset}:${this.view}:${offset ? "" : this.focus}`;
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
      const file = this.wantsFile ?? null;
      const { open: question, action } = this.questions;
      const isWaiting = !this.isFinished || this.marks.isRunning || question || action;
      if (
        this.root.isConnected &&
        (graphs.length || file !== null || isWaiting || this.told !== this.number)
      ) {
        this.told = this.number;
        this.send({
          trace: this.trace,
          number: ++this.asked,
          have: this.history.steps.length,
          checked: this.marks.count,
          step: this.number,
          graphs,
          file,
          question,
          action,
        });
      }
    }, delay);
  }
}

export default function mount({ data, parentElement, setStateValue }) {
  const root = parentElement.querySelector(".stepper");
  root.stepper ??= new Stepper(root);
  root.stepper.update(data, setStateValue);
}
