// Which steps the tree shows and the keys visit. Each word must match an op, a rule or a function.

import { element } from "../common/dom.js";

export function matchesAll(step, words) {
  return words.every((word) => {
    if (word.startsWith("@")) return step.functions.includes(word);
    const names = [...step.ops, step.rule, ...step.functions];
    return names.some((name) => name.toLowerCase().includes(word.toLowerCase()));
  });
}

export class StepFilter {
  constructor(section, onChange, onEnter) {
    this.input = section.querySelector(".filter");
    this.count = section.querySelector(".matches");
    this.suggestions = section.querySelector("datalist");
    this.words = [];
    this.input.addEventListener("input", () => {
      this.read();
      onChange();
    });
    this.input.addEventListener("focus", () => this.suggest());
    this.input.addEventListener("keydown", (event) => {
      if (event.key === "Enter" || event.key === "Escape") this.input.blur();
      if (event.key === "Enter") onEnter();
    });
  }

  read() {
    this.words = this.input.value.split(/\s+/).filter(Boolean);
  }

  get text() {
    return this.words.join(" ");
  }

  set text(text) {
    this.input.value = text;
    this.read();
  }

  get isOn() {
    return this.words.length > 0;
  }

  update(steps) {
    this.steps = steps;
    const count = this.isOn ? steps.filter((step) => matchesAll(step, this.words)).length : 0;
    this.count.textContent = this.isOn ? `${count} of ${steps.length}` : "";
  }

  /** The nearest matching step in a direction; `from` itself if there is none. */
  next(from, direction) {
    for (let number = from + direction; this.steps[number - 1]; number += direction) {
      if (matchesAll(this.steps[number - 1], this.words)) return number;
    }
    return from;
  }

  suggest() {
    const kinds = new Map();
    for (const { ops, rule, functions } of this.steps ?? []) {
      kinds.set(rule.replace("(anonymous namespace)::", ""), "rule");
      for (const op of ops) kinds.set(op, "op");
      for (const name of functions) kinds.set(name, "function");
    }
    const option = ([value, kind]) => Object.assign(element("option", "", kind), { value });
    this.suggestions.replaceChildren(...[...kinds].sort().map(option));
  }
}
