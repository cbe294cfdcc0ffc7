// How the work is looked at. The names are those of link.View, and "" is each one's default.

const SETTINGS = ["code", "left", "right", "pane", "tab", "target", "layout", "lines", "present"];
/** A link may spell a default out. */
const USUAL = {
  code: "step",
  pane: "both",
  tab: "Graph",
  target: "result",
  layout: "unified",
  graph: "dataflow",
};
const unlessUsual = (name, value) => (value === USUAL[name] ? "" : value);

/** Anyone can write a link. */
export function fromLink(text) {
  try {
    return JSON.parse(text);
  } catch {
    return null;
  }
}

export class View {
  constructor(bench) {
    Object.assign(this, { bench, parameters: {}, started: null, start: null });
    this.settings = Object.fromEntries(SETTINGS.map((name) => [name, ""]));
  }

  /** What the server wants shown, for a link or for other work. What is about a trace waits in
   * `start` until that is there. */
  open({ number, view }) {
    if (number <= (this.started ?? -1)) return;
    this.started = number;
    this.start = view;
    const { graph } = this.bench;
    if ("graph" in view) {
      graph.settings = { graph: unlessUsual("graph", view.graph), reach: view.reach ?? "" };
    }
    this.set(view);
  }

  toggle(name, value) {
    this.set({ [name]: this.settings[name] === value ? "" : value });
  }

  set(changes) {
    const { bench, settings: before } = this;
    const now = SETTINGS.map((name) => [name, unlessUsual(name, changes[name] ?? before[name])]);
    const settings = Object.fromEntries(now);
    if (!bench.panes.hasTab(settings.tab)) settings.tab = "";
    if (this.isApplied && SETTINGS.every((name) => settings[name] === before[name])) return;
    Object.assign(this, { settings, isApplied: true });
    bench.presenter.setOn(Boolean(settings.present));
    bench.panes.arrange();
    if (settings.layout !== before.layout || settings.lines !== before.lines) {
      bench.diff.setLayout(settings.layout === "split", settings.lines === "all");
    }
    bench.showViews();
    this.tell(settings.tab === before.tab ? undefined : 0);
  }

  /** To the address and to the server. */
  tell(delay) {
    const { stepper, selection, lesson, tree, graph, pictures, work, server, address } = this.bench;
    const ofTrace = this.start ?? {
      step: stepper.history && String(Math.min(stepper.aim, 999_999)),
      filter: tree.filter.text.slice(0, 200),
      op: selection.line,
      value: selection.value,
      panel: selection.line && pictures.setup,
      answers: lesson.answers && JSON.stringify(lesson.answers),
    };
    const all = { ...ofTrace, ...this.settings, ...graph.settings, ...work.fields?.tabs };
    // With no tab, a link opens the view that explains its op.
    if (all.op && !this.start) all.tab ||= USUAL.tab;
    this.parameters = Object.fromEntries(Object.entries(all).filter(([, value]) => value));
    server.note(this.parameters, delay);
    address.writeSoon();
  }
}
