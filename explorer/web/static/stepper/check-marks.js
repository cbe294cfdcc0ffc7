// What the check in the background has said of each step so far.

import { element } from "../common/dom.js";

export const SIGNS = { agrees: "✓", tried: "≈", wrong: "✕", poison: "!", unchecked: "?" };

/** Its number, or 0. */
export const firstWrong = (steps) => steps.findIndex((step) => step.check?.[0] === "wrong") + 1;

export class CheckMarks {
  constructor(bench) {
    const { part } = bench;
    this.bench = bench;
    this.badge = part("checked");
    this.banner = part("wrong-step");
    this.note = part("step-verdict");
  }

  /** To the first wrong or unchecked step; or, with none, to the whole verdict. */
  follow() {
    const { stepper, panes } = this.bench;
    if (this.target) stepper.pick(this.target);
    else if (panes.hasTab("Check")) panes.bring("right", { tab: "Check" });
  }

  begin() {
    Object.assign(this, { count: 0, isRunning: true, target: null });
    this.badge.hidden = true;
  }

  /** Each verdict is kept on its step, as [verdict, words] and, if wrong, the ways round it. */
  update(check, steps) {
    if (!check || check.first > this.count) return;
    for (const [number, ...verdict] of check.verdicts) steps[number - 1].check = verdict;
    this.count = Math.max(this.count, check.first + check.verdicts.length);
    this.isRunning = !check.verdict;
    const wrong = firstWrong(steps);
    const verdict = wrong ? "wrong" : check.verdict;
    this.target = wrong || check.step;
    const words = {
      wrong: `Step ${wrong} is wrong`,
      poison: `Step ${this.target} spreads poison`,
      agrees: check.proved ? "Agrees, proved" : "Agrees on the inputs tried",
      unchecked: this.target ? `Step ${this.target} is unchecked` : "Not checked",
    };
    this.badge.hidden = !steps.length;
    this.badge.className = `checked ${verdict ?? ""}`;
    this.badge.title = check.summary;
    const [said, how = ""] = (verdict ? `${SIGNS[verdict]} ${words[verdict]}` : "Checking…").split(
      /(?<=Agrees)/,
    );
    this.badge.replaceChildren(said, element("span", "how", how));
  }

  show(step) {
    const [verdict, words] = step?.check ?? [];
    this.banner.hidden = verdict !== "wrong";
    if (verdict === "wrong") this.banner.textContent = `This step is wrong: ${words}.`;
    this.note.textContent = verdict && verdict !== "wrong" ? `${SIGNS[verdict]} ${words}` : "";
    this.note.title = this.note.textContent;
  }
}
