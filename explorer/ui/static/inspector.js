// The panel beside the diff: why the selected op stays, and what happened to its value.

import { element, highlighted } from "./highlight.js";

const FATES = { stays: "stays", failed: "failed", constant: "plain", argument: "plain" };
const LONGEST_CODE = 400;

function action(className, words, onClick) {
  const node = element("button", className, words);
  node.type = "button";
  node.addEventListener("click", onClick);
  return node;
}

function holding(tag, className, ...children) {
  const node = element(tag, className);
  node.append(...children.filter(Boolean));
  return node;
}

function irText(text) {
  return highlighted(text.length > LONGEST_CODE ? `${text.slice(0, LONGEST_CODE)}…` : text);
}

function foldedList(title, count, rows, isOpen = false) {
  if (!rows?.length) return null;
  const list = holding("ul", "", ...rows.map((row) => holding("li", "", ...[row].flat())));
  const node = holding("details", "", element("summary", "", `${title} (${count})`), list);
  node.open = isOpen;
  return node;
}

export class Inspector {
  /** `actions` has `jump(step, line)`, `showSource(line)`, `ask(value)`, `act(what)` and `close()`. */
  constructor(section, actions) {
    Object.assign(this, { section, actions });
    this.title = section.querySelector(".subject");
    this.body = section.querySelector(".answers");
    section.querySelector(".close").addEventListener("click", actions.close);
    for (const link of section.querySelectorAll("[data-part]")) {
      link.addEventListener("click", () => {
        const part = this.body.querySelector(`.${link.dataset.part}`);
        if (part) this.body.scrollTop = part.offsetTop - this.body.offsetTop;
      });
    }
  }

  wait(words) {
    this.setOpen(true);
    this.shown = null;
    this.title.textContent = "";
    this.body.replaceChildren(element("p", "waiting", words));
  }

  setOpen(isOpen) {
    this.section.hidden = !isOpen;
    this.section.closest(".stepper").classList.toggle("asking", isOpen);
  }

  /** `applied` is the condition of the probe that made this source, if one did. */
  show(found, applied) {
    const state = `${found.number}:${Boolean(found.why)}`;
    if (state === this.shown) return;
    if (found.refusal) {
      this.wait(found.refusal);
      return;
    }
    this.shown = state;
    const { name, function: owner } = found.subject;
    this.title.textContent = owner && owner !== name ? `${name} in ${owner}` : name;
    const undo = action("", "Undo", () => this.actions.act({ undo: true }));
    const others = found.others.map(([value, words]) =>
      action("link", words, () => this.actions.ask(value)),
    );
    const parts = [
      applied && holding("div", "applied", element("span", "", `Applied: ${applied}`), undo),
      this.why(found),
      holding("div", "history", ...found.histories.map((one) => this.history(one, found))),
      this.details(found.why),
      others.length && holding("p", "others", "Also on this line: ", ...others),
    ];
    this.body.replaceChildren(...parts.filter(Boolean));
    this.markStep(this.step);
  }

  why({ why, subject, home }) {
    if (!why)
      return holding("div", "why", element("p", "waiting", "Asking MLIR what would fold it…"));
    const step =
      why.step && action("link", `Go to step ${why.step}`, () => this.actions.jump(why.step, home));
    const probes = (why.probes ?? []).map(([words, changes], probe) => {
      const apply = action("main", "Apply", () => {
        apply.textContent = "Applying…";
        this.actions.act({ subject, probe });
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
    return holding(
      "div",
      "evidence",
      element("h3", "", "What was tried"),
      foldedList("Rules that declined", rules.length, rules, true),
      foldedList("Patterns that MLIR tried", why.patternCount, why.patterns, true),
      foldedList("It stays too", why.inVain.length, why.inVain, !why.probes.length),
      foldedList("Used by", why.users.length, why.users.map(irText)),
    );
  }

  history({ name, events, result }, { subject }) {
    const source = this.event(`Line ${subject.line}`, "of the source", null, () =>
      this.actions.showSource(subject.line),
    );
    const rows = events.map(({ step, what, words, text, id }) => {
      const shown = what === "removed" || what === "used" ? null : text;
      const row = this.event(`Step ${step}`, words, shown, () => this.actions.jump(step, id));
      row.dataset.event = step;
      return row;
    });
    const end = events.length > 1 ? "No later step touches it." : "No step touches it.";
    return holding(
      "div",
      "",
      element("h3", "", `History of ${name}`),
      subject.line && source,
      ...rows,
      result && element("p", "aside", end),
    );
  }

  event(when, words, text, onClick) {
    const row = action("event", "", onClick);
    row.append(element("b", "", when), holding("span", "", words, text && irText(text)));
    return row;
  }

  markStep(number) {
    this.step = number;
    if (this.section.hidden) return;
    for (const row of this.body.querySelectorAll("[data-event]")) {
      row.ariaCurrent = Number(row.dataset.event) === number ? "step" : null;
    }
  }
}
