// The top bar's own choices: the case of a test file, the engine, and what Run runs.

import { element } from "../common/dom.js";

export function fillSelect(select, options, chosen) {
  const told = JSON.stringify(options);
  const option = ([value, words]) => Object.assign(element("option", "", words), { value });
  if (told !== select.told) select.replaceChildren(...options.map(option));
  Object.assign(select, { told, value: chosen });
}

export class Bar {
  constructor(bench) {
    Object.assign(this, { bench, cases: [], engines: [] });
    const whenChosen = (name, take) =>
      bench.part(name).addEventListener("change", ({ target }) => {
        if (bench.keys.wasPointer) target.blur(); // or it would keep the arrow keys
        take(target.value);
      });
    whenChosen("cases", (index) => bench.order("case", { index: Number(index) }));
    whenChosen("engines", (label) => bench.order("engine", { label }));
    whenChosen("run-target", (target) => bench.view.set({ target }));
  }

  show({ cases, case: chosen, title, pipeline: { engines, engine } }) {
    const { part } = this.bench;
    this.cases = cases.map((name, index) => [
      index,
      `Case ${index + 1} of ${cases.length}: ${name}`,
    ]);
    this.engines = engines.length > 1 ? engines.map((label) => [label, label]) : [];
    for (const [name, value] of Object.entries({ cases: chosen, engines: engine })) {
      fillSelect(part(name), this[name], value);
      part(name).hidden = !this[name].length;
    }
    part("work-title").textContent = title;
  }

  get commands() {
    const order = (name, fields) => () => this.bench.order(name, fields);
    return [
      ...this.engines.map(([label]) => ({
        title: `Engine: ${label}`,
        run: order("engine", { label }),
      })),
      ...this.cases.map(([index, title]) => ({ title, run: order("case", { index }) })),
    ];
  }

  /** On the page it is Streamlit's to choose, as its own elements must follow. */
  chooseTheme() {
    const { root, isOffline } = this.bench;
    if (!isOffline) return document.querySelector("[data-testid=stMainMenu] button")?.click();
    const scheme = getComputedStyle(root).colorScheme;
    const isDark = scheme.includes(" ")
      ? matchMedia("(prefers-color-scheme: dark)").matches
      : scheme === "dark";
    document.documentElement.style.colorScheme = isDark ? "light" : "dark";
  }
}
