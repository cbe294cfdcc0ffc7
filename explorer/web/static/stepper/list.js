// The list of passes and their steps.

import { timesText } from "../common/counting.js";
import { element } from "../common/dom.js";
import { Rows } from "../common/rows.js";
import { matchesAll } from "./filter.js";

const ENTRY_HEIGHT = 24;
const NESTED = /^(?:[\w.]+\()+(.*?)\)+$/;

export class StepList {
  constructor(scroller, onChoose) {
    this.list = new Rows(scroller, ENTRY_HEIGHT, (entry) => this.node(entry));
    // Not on click: while steps stream in, the entry may be redrawn between press and release.
    scroller.addEventListener("pointerdown", (event) => {
      const step = event.target.closest("[data-step]")?.dataset.step;
      if (step) onChoose(Number(step));
    });
  }

  fill(entries) {
    this.list.show(entries);
    this.list.draw();
  }

  choose(number) {
    this.chosen = number;
    const index = this.list.items.findIndex((entry) => entry.number === number);
    if (index >= 0) this.list.reveal(index);
    this.list.draw();
  }

  node(entry) {
    entry.node ??= this.drawEntry(entry);
    if (!entry.name) entry.node.ariaSelected = entry.number === this.chosen;
    return entry.node;
  }

  drawEntry({ number, step, name, outcome, end }) {
    const node = element("div", name ? "entry heading" : "entry");
    node.dataset.step = number ?? end;
    if (name) {
      node.title = `${name}: ${outcome}`;
      node.append(element("span", "outcome", outcome), name.replace(NESTED, "$1"));
      return node;
    }
    const kind = step?.kind ?? "input";
    const words = step?.summary.replace(/^[\w.-]+: (?!it becomes)/, "") ?? "";
    node.role = "option";
    node.title = step?.summary ?? "";
    node.append(element("span", "count", number), element("span", `kind ${kind}`, kind));
    if (step?.check?.[0] === "wrong") {
      node.classList.add("wrong");
      node.append(element("b", "", "✕ wrong "));
    }
    node.append(step?.invalid ? element("span", "invalid", "does not verify ") : "", words);
    return node;
  }
}

/** `passes` has the number of steps of each pass that has ended; `state` says why no more. */
export function entriesOf(pipeline, steps, passes, state, words) {
  // With its later steps hidden, how a pass ended is hidden too.
  const counts =
    state === "hidden" ? passes.slice(0, Math.max(steps.at(-1)?.pass ?? 0, 0)) : passes;
  const entries = [{ number: 0 }];
  let next = 0;
  const addSteps = (pass) => {
    for (; steps[next]?.pass === pass; next++) {
      if (matchesAll(steps[next], words)) entries.push({ number: next + 1, step: steps[next] });
    }
  };
  addSteps(-1);
  pipeline.forEach((name, index) => {
    const heading = { name, outcome: outcome(counts, index, state) };
    entries.push(heading);
    addSteps(index);
    heading.end = next;
  });
  return entries;
}

function outcome(counts, index, state) {
  if (counts[index] === 0) return "changed nothing";
  if (index < counts.length) return timesText(counts[index], "step");
  if (state === "hidden") return "?";
  if (index === counts.length) return state === "finished" ? "failed" : "running…";
  return state === "finished" ? "not run" : "waiting";
}
