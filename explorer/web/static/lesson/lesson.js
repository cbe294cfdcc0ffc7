// A lesson's text and questions, for the step on screen. `lessons/fields.py` makes its fields.
// Their HTML is made from Markdown with raw HTML off; all else goes in as text.

import { action, element, holding } from "../common/dom.js";
import { highlighted } from "../common/highlight.js";
import { questionCard, SHOWN_ANSWER } from "./question.js";

const CHANGES = { source: "the source", passes: "the passes", engine: "the engine" };

/** A name as long as a PTX instruction's breaks after a dot, and not just anywhere. */
function breakable(code) {
  for (const token of code.querySelectorAll("span")) {
    const parts = token.textContent.split(/(?<=\w\.)/);
    token.replaceChildren(...parts.flatMap((part, at) => (at ? [element("wbr"), part] : part)));
  }
  return code;
}

export class Lesson {
  constructor(section, bench) {
    const { stepper } = bench;
    Object.assign(this, {
      section,
      bench,
      stepper,
      fields: null,
      pages: [],
      chosen: {},
      index: -1,
    });
    Object.assign(section, { tabIndex: 0, ariaLive: "polite" });
    // The diff shrinks to a strip when a picture comes, and would lose the line.
    const reveal = () => this.fields && bench.selection.line && bench.selection.light("lesson");
    new ResizeObserver(reveal).observe(bench.part("lines"));
  }

  /** `given` answers may come from a link, or be about an earlier version of the lesson. */
  begin(fields, given, hasStep) {
    const answers = given ?? (fields?.name === this.fields?.name ? this.restored : null);
    this.restored = null;
    Object.assign(this, { fields, pages: fields?.pages ?? [], chosen: {}, number: null });
    this.section.hidden = !fields;
    this.section.replaceChildren();
    Object.assign(this, { index: -1, selected: null });
    for (const [id, choice] of Object.entries(answers?.chosen ?? {}).slice(0, 500)) {
      if (/^\w{6}$/.test(id) && Number.isInteger(choice)) this.chosen[id] = choice;
    }
    const page = Number.isInteger(answers?.page) ? answers.page : 0;
    this.awaited = Math.min(page, this.gate < 0 ? this.pages.length - 1 : this.gate);
    // After an edit the stepper would start again, and the student is to stay on the page.
    if (this.pages[this.awaited] && !hasStep) {
      this.stepper.wanted = this.pages[this.awaited].step;
    }
    this.markStepper();
  }

  get answers() {
    return this.fields && { page: this.index, chosen: { ...this.chosen } };
  }

  get page() {
    return this.pages[this.index];
  }

  /** The page of the first question that has no answer, or -1. */
  get gate() {
    return this.pages.findIndex(({ question }) => question && !(question.id in this.chosen));
  }

  get furthest() {
    return this.pages[this.gate]?.step ?? Number.POSITIVE_INFINITY;
  }

  get isAsking() {
    return this.index >= 0 && this.index === this.gate;
  }

  markStepper() {
    const { classList } = this.bench.root;
    classList.toggle("in-lesson", Boolean(this.fields));
    classList.toggle("withholding", Number.isFinite(this.furthest));
  }

  /** A step can have several pages, or none. */
  show(number) {
    if (!this.fields || number === this.number) return;
    this.number = number;
    const isAwaited = this.pages[this.awaited]?.step === number;
    this.index = isAwaited ? this.awaited : this.pages.findIndex((page) => page.step === number);
    // Steps arrive in parts, so others may be shown on the way to the awaited one.
    if (isAwaited || number === this.stepper.wanted) this.awaited = null;
    this.draw();
    this.selectOp();
  }

  hasPage(direction) {
    return this.index >= 0 && this.pages[this.index + direction]?.step === this.number;
  }

  /** Next or Back. Returns whether the lesson has dealt with it. */
  turn(direction) {
    if (direction > 0 && this.isAsking) {
      this.blocked();
      return true;
    }
    const before = this.pages.findLastIndex((page) => page.step === this.number - 1);
    const index = this.hasPage(direction) ? this.index + direction : direction < 0 ? before : -1;
    if (index >= 0) this.open(index);
    return index >= 0;
  }

  open(index) {
    const { step } = this.pages[index];
    Object.assign(this, { awaited: index, number: null });
    this.stepper.go(step);
    if (this.stepper.number === step) this.show(step);
    this.stepper.refresh();
  }

  /** The user has tried to pass a question. */
  blocked() {
    if (this.gate < 0) return;
    if (!this.isAsking) {
      this.open(this.gate);
      return;
    }
    const card = this.section.querySelector(".question");
    card?.classList.add("nudged");
    card?.querySelector(".feedback").replaceChildren("Choose an answer to go on.");
    card?.scrollIntoView({ block: "nearest" });
  }

  /** A clicker has no digits, so its second press at a question shows the answer. */
  clickedOn(isHeld) {
    if (this.isAsking && this.section.querySelector(".nudged") && !isHeld)
      this.choose(SHOWN_ANSWER);
    else this.stepper.move("next");
  }

  /** A digit answers the question. Returns whether it did. */
  pressed({ key, ctrlKey, altKey, metaKey }) {
    const isDigit = /^[1-9]$/.test(key) && !(ctrlKey || altKey || metaKey);
    const isAnswer = this.isAsking && isDigit && key <= this.page.question.choices.length;
    if (isAnswer) this.choose(key - 1);
    return isAnswer;
  }

  get commands() {
    if (!this.fields) return [];
    const again = { title: "Start the lesson again", run: () => this.startAgain() };
    const leave = { title: "Leave the lesson", run: () => this.request(null) };
    return this.bench.isOffline ? [again] : [again, leave];
  }

  request(name) {
    if (!this.bench.isOffline) this.bench.order("lesson", { name });
  }

  choose(choice) {
    this.chosen[this.page.question.id] = choice;
    this.markStepper();
    this.draw();
    this.section.querySelector(".onward")?.focus({ preventScroll: true });
    this.section.querySelector(".question-foot").scrollIntoView({ block: "nearest" });
    this.stepper.refresh();
  }

  /** What a page has selected goes with it, and what the student selected stays. */
  selectOp() {
    const { selection, view, panes } = this.bench;
    const line = this.page?.select;
    if (line) {
      const { front } = panes;
      selection.choose({ line }, "lesson");
      selection.explain();
      panes.bring(front); // on a phone, the text stays in sight
    } else if (this.selected && selection.line === this.selected) {
      selection.clear();
      view.set({ tab: "" });
    }
    this.selected = line;
  }

  draw() {
    const hadFocus = this.section.contains(this.section.getRootNode().activeElement);
    const body = holding("div", "lesson-body", this.text());
    const { question } = this.page ?? {};
    if (question) {
      const choose = (choice) => this.choose(choice);
      body.append(questionCard(question, this.chosen[question.id], choose, this.onward()));
    } else if (this.hasMore()) {
      body.append(holding("div", "lesson-turn", this.onward()));
    } else if (this.fields.until === null) {
      body.append(this.ending());
    }
    this.section.replaceChildren(this.head(), ...this.notice(), body);
    this.section.scrollTop = 0;
    // The button that had the focus has gone, and Tab should go on from here.
    if (hadFocus) (body.querySelector(".onward") ?? this.section).focus({ preventScroll: true });
  }

  hasMore() {
    return this.hasPage(1) || this.number < this.fields.steps;
  }

  head() {
    const dots = this.pages.map(({ step }, index) => {
      const title = `Page ${index + 1} of ${this.pages.length}, step ${step}`;
      const dot = action("dot", "", () => this.open(index), { title, ariaLabel: title });
      dot.ariaCurrent = index === this.index ? "step" : null;
      dot.disabled = this.gate >= 0 && index > this.gate;
      return dot;
    });
    const pages = holding("nav", "lesson-pages", ...dots);
    pages.ariaLabel = "Pages of the lesson";
    const heading = element("h2", "", this.fields.title);
    const again = action("plain", "Start again", () => this.startAgain());
    const leave = this.opener("Leave the lesson", null);
    return holding("header", "lesson-head", heading, pages, again, leave);
  }

  /** Here, as an exported file has no server; and there, which reads the lesson's files again. */
  startAgain() {
    this.chosen = {};
    this.markStepper();
    if (this.pages.length) this.open(0);
    this.request(this.fields.name);
  }

  opener(words, lesson, className = "plain") {
    return action(`${className} online`, words, () => this.request(lesson));
  }

  notice() {
    const { changed, until, name } = this.fields;
    if (!changed.length) return [];
    const what = changed.map((part) => CHANGES[part]).join(" and ");
    let reach = `The text speaks of the original, and ends at step ${until}.`;
    if (until === null) reach = "The steps are the same, and the text speaks of the original.";
    if (until < 0) reach = "The lesson's text does not describe this IR.";
    const words = `This differs from the lesson in ${what}. ${reach} `;
    const restore = () => {
      this.restored = this.answers;
      this.request(name);
    };
    return [holding("p", "lesson-notice", words, action("online", "Restore the lesson", restore))];
  }

  text() {
    const { page } = this;
    if (!page || page.mistake) {
      const words = page
        ? `The text for this step disagrees with the engine (${page.mistake}), so it is not shown. The command "ir-explorer lessons" says how.`
        : "The lesson says nothing of this step.";
      return holding("div", "lesson-text", element("p", "silent", words));
    }
    const text = element("div", "lesson-text");
    text.innerHTML = (page.heading && `<h3>${page.heading}</h3>`) + page.text;
    for (const code of text.querySelectorAll("pre > code")) {
      if (/^language-(mlir|nvvm|llvm|ptx)$/.test(code.className)) {
        code.replaceWith(breakable(highlighted(code.textContent)));
      }
    }
    if (page.tab) {
      const open = () => this.bench.panes.bring("right", { tab: page.tab, target: "step" });
      const label = this.bench.panes.tabs.find(({ value }) => value === page.tab).textContent;
      text.append(action("online", `Open the view ${label} →`, open));
    }
    return text;
  }

  onward() {
    if (!this.hasMore()) return this.nextLesson();
    const words = this.page?.question?.predicts ? "Show the step ▶" : "Go on ▶";
    const later = this.pages.findIndex((page) => page.step > this.number);
    const skips = !this.hasPage(1) && this.pages[later]?.step > this.number + 1;
    return action("main onward", words, () =>
      skips ? this.open(later) : this.stepper.move("next"),
    );
  }

  nextLesson() {
    const { next } = this.fields;
    return next && this.opener(`Next: ${next.title} ▶`, next.name, "main onward");
  }

  ending() {
    const questions = this.pages.flatMap((page) => page.question ?? []);
    const tried = questions.filter(({ id }) => this.chosen[id] !== SHOWN_ANSWER);
    const right = tried.filter((question) => this.chosen[question.id] === question.right).length;
    const score = tried.length ? `You had ${right} of ${questions.length} right.` : "";
    const onward = this.nextLesson() ?? this.opener("Explore on your own", null, "main onward");
    const heading = element("h3", "", "End of the lesson");
    return holding("div", "lesson-end", heading, element("p", "", score), onward);
  }
}
