// How the trace is looked at. The names are those of link.View.

import { announce } from "../common/outside.js";

/** A link leaves out what is as here. */
const USUAL_VIEW = { graph: "dataflow", layout: "unified", pane: "both", lines: "", present: "" };

export function withoutUsual(view) {
  const isTold = ([name, value]) => value && value !== USUAL_VIEW[name];
  return Object.fromEntries(Object.entries(view).filter(isTold));
}

/** Anyone can write a link. */
export function fromLink(text) {
  try {
    return JSON.parse(text);
  } catch {
    return null;
  }
}

export class View {
  constructor(stepper) {
    Object.assign(this, { stepper, settings: USUAL_VIEW });
    const { all } = stepper.diff;
    all.addEventListener("change", () => this.set({ lines: all.checked ? "all" : "" }));
    for (const event of ["input", "pointerup"]) {
      stepper.part("inspector").addEventListener(event, () => this.tell());
    }
  }

  begin(view) {
    this.set({ ...USUAL_VIEW, ...view });
  }

  togglePresenting() {
    this.set({ present: this.settings.present ? "" : "1" });
  }

  set(changes) {
    const { stepper, settings: before } = this;
    const now = Object.keys(USUAL_VIEW).map((name) => [name, changes[name] ?? before[name]]);
    const settings = Object.fromEntries(now);
    this.settings = settings;
    for (const button of stepper.root.querySelectorAll("[data-set]")) {
      button.ariaPressed = settings[button.dataset.set] === button.value;
    }
    stepper.root.dataset.pane = settings.pane;
    stepper.presenter.setOn(Boolean(settings.present));
    if (settings.layout !== before.layout || settings.lines !== before.lines) {
      stepper.diff.setLayout(settings.layout === "split", settings.lines === "all");
    }
    stepper.graph.settings = { graph: settings.graph };
    if (stepper.number === null) return;
    this.tell();
    stepper.server.askSoon(0);
  }

  /** To the address at once, and to the server. */
  tell() {
    const { number, wanted, isFinished, toPick, selected, questions, lesson } = this.stepper;
    if (number === null) return;
    const picked = toPick ?? (selected && !questions.inspector.section.hidden && questions.last);
    const setup = JSON.stringify(questions.inspector.setup);
    this.parameters = withoutUsual({
      step: String(isFinished ? number : Math.min(wanted, 999_999)),
      ...this.settings,
      filter: this.stepper.filter.input.value.trim().slice(0, 200),
      op: picked?.line,
      value: picked?.value,
      panel: toPick ? toPick.panel : picked && setup !== "{}" && setup,
      answers: lesson.answers && JSON.stringify(lesson.answers),
      ...this.tabs,
    });
    this.stepper.server.note(number, this.parameters);
    announce("view", { visit: this.stepper.start.visit, view: this.parameters });
  }
}
