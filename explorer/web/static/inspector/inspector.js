// The panel beside the diff: the selected op's picture, why it stays, and what happened to its value.

import { shortened } from "../common/counting.js";
import { action, element, holding } from "../common/dom.js";
import { highlighted } from "../common/highlight.js";
import { showSourceLine } from "../common/outside.js";
import { Picture } from "../picture/picture.js";
import { setupIn } from "./setup.js";

const FATES = { stays: "stays", failed: "failed", constant: "plain", argument: "plain" };
const LONGEST_CODE = 400;
const MOST_INSTRUCTIONS = 12;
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

export const isCompiling = (found) => found.histories?.some((history) => history.isCompiling);

export class Inspector {
  constructor(section, questions) {
    Object.assign(this, { section, questions, pictureStep: null });
    this.title = section.querySelector(".selection");
    this.body = section.querySelector(".answers");
    this.stepper = section.closest(".stepper");
    this.picture = new Picture((change) => questions.edit(change));
    this.body.before(this.picture.node);
    this.enlarge = section.querySelector(".enlarge");
    this.enlarge.addEventListener("click", () => this.setWide(!this.isWide));
    section.querySelector(".close").addEventListener("click", () => questions.close());
    this.links = [...section.querySelectorAll("[data-part]")];
    for (const link of this.links) {
      link.addEventListener("click", () => {
        this.chosenPart = link.dataset.part;
        this.turnTo(this.chosenPart);
      });
    }
  }

  get isWide() {
    return this.stepper.classList.contains("enlarged");
  }

  setWide(isWide) {
    this.enlarge.ariaPressed = this.stepper.classList.toggle("enlarged", isWide);
  }

  get setup() {
    return setupIn({ ...this.picture.kept, part: this.chosenPart, wide: this.isWide });
  }

  /** After `wait`, and before the answer. */
  set setup(given) {
    const { part, wide, ...kept } = setupIn(given);
    this.chosenPart = part;
    this.setWide(Boolean(wide));
    Object.assign(this.picture.kept, kept);
  }

  turnTo(name) {
    this.section.dataset.showing = name;
    for (const link of this.links) {
      link.ariaCurrent = this.pictureStep !== null && link.dataset.part === name ? "true" : null;
    }
    const part = this.body.querySelector(`.${name}`);
    if (part) this.body.scrollTop = part.offsetTop - this.body.offsetTop;
  }

  /** The panel keeps its width until the answer comes, as the next op may have a picture too. */
  wait(words) {
    this.setOpen(true);
    this.shown = this.pictureStep = this.chosenPart = null;
    this.picture.forget();
    this.title.textContent = "";
    this.body.replaceChildren(element("p", "waiting", words));
    this.turnTo("why");
  }

  setOpen(isOpen) {
    this.section.hidden = !isOpen;
    this.stepper.classList.toggle("asking", isOpen);
    if (!isOpen) this.stepper.classList.remove("picturing");
  }

  /** At a step that lacks the op, its last picture stays. */
  showPicture({ picture, pictured, edited, selection }, step) {
    const isFirst = this.pictureStep === null;
    this.stepper.classList.toggle("picturing", Boolean(picture) || !isFirst);
    this.section.classList.toggle("only-picture", Boolean(picture) && !selection);
    if (!picture) {
      if (!isFirst)
        this.picture.say(`Step ${step} lacks this op; drawn at step ${this.pictureStep}.`);
      return;
    }
    Object.assign(this, { pictured, pictureStep: step });
    if (isFirst) this.turnTo(this.chosenPart ?? "picture");
    this.picture.show(picture);
    this.picture.say((picture.settings && edited?.words) || "", picture.settings && edited);
    const isByHand = !this.section.closest('[data-picked="lesson"]');
    if (isFirst && isByHand) this.section.scrollIntoView({ block: "nearest" });
  }

  /** `applied` is the condition of the probe that made this source, if one did. */
  show(found, applied) {
    const state = `${found.selection?.id}:${Boolean(found.why)}:${isCompiling(found)}`;
    if (state === this.shown) return;
    if (!found.selection) {
      this.body.replaceChildren(element("p", "waiting", found.refusal));
      return;
    }
    this.shown = state;
    const { name, function: owner } = found.selection;
    this.title.textContent = owner && owner !== name ? `${name} in ${owner}` : name;
    const undo = action("", "Undo", () => this.questions.act({ undo: true }));
    const ask = (value) => this.questions.ask({ ...this.questions.last, value }, true);
    const others = found.others.map(([value, words]) => action("link", words, () => ask(value)));
    const parts = [
      applied && holding("div", "applied", element("span", "", `Applied: ${applied}`), undo),
      this.why(found),
      holding("div", "history", ...found.histories.map((history) => this.history(history, found))),
      this.details(found.why),
      others.length && holding("p", "others", "Also on this line: ", ...others),
    ];
    this.body.replaceChildren(...parts.filter(Boolean));
    if (this.chosenPart) this.turnTo(this.chosenPart);
    this.markStep(this.step);
  }

  why({ why, selection, home }) {
    if (!why) return holding("div", "why", element("p", "waiting", ASKING_MLIR));
    const jump = () => this.questions.stepper.showLine(why.step, home);
    const step = why.step && action("link", `Go to step ${why.step}`, jump);
    const probes = (why.probes ?? []).map(([words, changes], probe) => {
      const apply = action("main", "Apply", () => {
        apply.textContent = "Applying…";
        this.questions.act({ selection, probe });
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

  history({ name, events, result, code, isCompiling }, { selection: { line } }) {
    const source = eventRow(`Line ${line}`, "of the source", "", () => showSourceLine(line, true));
    const rows = events.map(({ step, what, words, text, id }) => {
      const shown = what === "removed" || what === "used" ? null : text;
      const jump = () => this.questions.stepper.showLine(step, id);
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

  markStep(number) {
    const hasMoved = number !== this.step;
    this.step = number;
    if (this.section.hidden) return;
    if (hasMoved && this.pictureStep !== null) this.questions.redraw();
    for (const row of this.body.querySelectorAll("[data-event]")) {
      row.ariaCurrent = Number(row.dataset.event) === number ? "step" : null;
    }
  }
}
