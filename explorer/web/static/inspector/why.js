// The Why view: why the selected op stays, and what happened to its value.

import { shortened } from "../common/counting.js";
import { action, element, holding } from "../common/dom.js";
import { highlighted } from "../common/highlight.js";

const FATES = { stays: "stays", failed: "failed", constant: "plain", argument: "plain" };
const LONGEST_CODE = 400;
const MOST_INSTRUCTIONS = 12;
const NO_SELECTION =
  "Click an op in the code or the graph to see why it stays, and what happened to it.";
const ASKING_MLIR = "Asking MLIR what would fold it…";

const irText = (text) => highlighted(shortened(text, LONGEST_CODE));

function foldedList(title, count, rows, isOpen = false) {
  if (!rows?.length) return null;
  const list = holding("ul", "", ...rows.map((row) => holding("li", "", ...[row].flat())));
  const summary = element("summary", "", `${title} (${count})`);
  return Object.assign(holding("details", "", summary, list), { open: isOpen });
}

function eventRow(when, words, text, onClick) {
  const what = holding("span", "", words, text && irText(text));
  return action("event", [element("b", "", when), what], onClick);
}

function codeRow({ language, instructions }) {
  const texts = instructions.slice(0, MOST_INSTRUCTIONS).map((text) => element("code", "", text));
  const more = instructions.length - texts.length;
  const what = holding("span", "", ...texts, more > 0 && `and ${more} more`);
  return holding("div", "event compiled", element("b", "", language), what);
}

export class Why {
  constructor(bench) {
    Object.assign(this, { bench, title: bench.part("selection"), body: bench.part("answers") });
  }

  begin() {
    Object.assign(this, { asked: null, applied: null });
  }

  /** After a what-if, the op that it was to fold is shown at the step that now does. */
  update(applied) {
    const { stepper, selection, editor } = this.bench;
    if (!applied || this.applied) return;
    this.applied = applied;
    const isTyping = editor.area.matches(":focus");
    if (isTyping) stepper.go(applied.step);
    else stepper.pick(applied.step);
    selection.choose({ line: applied.line }, isTyping ? "editor" : "why");
  }

  /** An answer is about the whole trace, so it stays from step to step. */
  show() {
    const { panes, stepper, selection } = this.bench;
    if (!panes.shows("Why") || stepper.number === null) return;
    const { step, line, value, name } = selection;
    const question = JSON.stringify(line && [step, line, value, name]);
    if (question !== this.asked) this.ask(line && { step, line, value, name });
    this.asked = question;
    for (const row of this.body.querySelectorAll("[data-event]")) {
      row.ariaCurrent = Number(row.dataset.event) === stepper.number ? "step" : null;
    }
  }

  /** The history comes at once, and MLIR's answer and the compiled code when they are ready. */
  async ask(question) {
    const { server, stepper } = this.bench;
    const say = (words, look = "aside") => this.body.replaceChildren(element("p", look, words));
    server.drop("history", "why", "code");
    this.title.textContent = "";
    if (!question) return say(NO_SELECTION, "empty");
    say(stepper.isFinished ? "Asking…" : "Waiting for the last step…");
    const found = await server.lookUp("history", question);
    if (!found?.selection) return say(found?.refusal ?? "");
    this.draw(found);
    server.lookUp("why", { selection: found.selection }).then((why) => {
      this.draw(Object.assign(found, { why }));
    });
    const ends = found.histories.map(({ end }) => end);
    if (ends.some(([kernel]) => kernel)) {
      const codes = (await server.lookUp("code", { ends })) ?? [];
      this.draw(Object.assign(found, { codes }));
    }
  }

  draw(found) {
    const { selection, work } = this.bench;
    const { name, function: owner } = found.selection;
    this.title.textContent = owner && owner !== name ? `${name} in ${owner}` : name;
    const undo = action("", "Undo", () => work.undo(-1));
    const applied = this.applied && element("span", "", `Applied: ${this.applied.condition}`);
    const other = ([value, words]) =>
      action("link", words, () => selection.choose({ line: selection.line, value }, "why"));
    const histories = found.histories.map((history, at) => this.history(history, at, found));
    const parts = [
      applied && holding("div", "applied", applied, undo),
      this.why(found),
      holding("div", "history", ...histories),
      this.details(found.why),
      found.others.length &&
        holding("p", "others", "Also on this line: ", ...found.others.map(other)),
    ];
    this.body.replaceChildren(...parts.filter(Boolean));
    if (found.home !== selection.line && selection.value) selection.light("why", found.home);
    this.show();
  }

  /** The answer stays, while the diff and the graph show where the value is at that step. */
  follow(step, line) {
    this.bench.stepper.pick(step);
    this.bench.selection.light("why", line);
  }

  why({ why, selection, home }) {
    if (!why) return holding("div", "why", element("p", "aside", ASKING_MLIR));
    const jump = () => this.follow(why.step, home);
    const step = why.step && action("link", `Go to step ${why.step}`, jump);
    const probes = (why.probes ?? []).map(([words, changes], index) => {
      const apply = action("main", "Apply", async () => {
        Object.assign(apply, { textContent: "Applying…", disabled: true });
        await this.bench.order("apply", { trace: this.bench.stepper.trace, selection, index });
        Object.assign(apply, { textContent: "Apply", disabled: false });
      });
      apply.ariaLabel = `Apply: ${words}`;
      const what = holding("div", "", element("span", "", words), ...changes.map(irText));
      return holding("div", "probe", what, apply);
    });
    const warning =
      "A step made this op, so Apply puts the result in the editor, and changes that.";
    return holding(
      "div",
      "why",
      holding("p", `verdict ${FATES[why.fate] ?? "gone"}`, why.summary, step ? " · " : "", step),
      ...(why.facts ?? []).map((fact) => element("p", "fact", fact)),
      ...probes,
      why.editsResult && probes.length && element("p", "aside", warning),
      ...why.notes.map((note) => element("p", "aside", note)),
    );
  }

  details(why) {
    if (why?.fate !== "stays") return null;
    const rules = why.rules.map(({ rule, equation, reason }) => [
      element("b", "", rule),
      ` (${equation}): ${reason}`,
    ]);
    const patterns = why.patterns?.map((name) => name.replaceAll("(anonymous namespace)::", ""));
    return holding(
      "div",
      "evidence",
      element("h3", "", "What was tried"),
      foldedList("Rules that declined", rules.length, rules, true),
      foldedList("Patterns that MLIR tried", why.patternCount, patterns, true),
      foldedList("It stays too", why.inVain.length, why.inVain, !why.probes.length),
      foldedList("Used by", why.users.length, why.users.map(irText)),
    );
  }

  history({ name, events, result, end: [kernel] }, at, { selection: { line }, codes }) {
    const { panes, editor } = this.bench;
    const [code, isCompiling] = [codes?.[at], kernel && !codes];
    const source = eventRow(`Line ${line}`, "of the source", "", () => {
      panes.bring("middle", { code: "source" });
      editor.point(line, true);
    });
    const rows = events.map(({ step, what, words, text, id }) => {
      const shown = what === "removed" || what === "used" ? null : text;
      const jump = () => this.follow(step, id);
      const row = eventRow(`Step ${step}`, words, shown, jump);
      row.dataset.event = step;
      return row;
    });
    const end = events.length > 1 ? "No later step touches it." : "No step touches it.";
    const title = element("h3", "", `History of ${name}`);
    const last = code
      ? codeRow(code)
      : result && element("p", "aside", isCompiling ? "Compiling its last op…" : end);
    return holding("div", "", title, line && source, ...rows, last);
  }
}
