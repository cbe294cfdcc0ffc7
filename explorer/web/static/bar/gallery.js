// The samples by topic, and the lessons, each with a line on what it shows.

import { action, element, holding } from "../common/dom.js";
import { openDialog } from "../workbench/dialog.js";

/** A sample's title ends in what it needs, in brackets. */
const NEEDS = /^(.*?)(?: \(([^()]*)\))?$/;

export class Gallery {
  constructor(bench) {
    this.bench = bench;
  }

  /** As entries of the palette. */
  async samples() {
    this.known ??= await this.bench.server.lookUp("samples");
    return (this.known ?? []).map(({ name, title, topic, watch }) => ({
      title,
      topic,
      hint: "Sample",
      about: watch,
      isOpen: name === this.bench.work.fields.sample,
      run: () => this.open("sample", name),
    }));
  }

  /** Asked for each time, as a teacher may have saved a file. */
  async lessons() {
    const { lessons = [], mistakes = [] } = (await this.bench.server.lookUp("lessons")) ?? {};
    this.mistakes = mistakes;
    return lessons.map(([name, title, about]) => ({
      title,
      topic: "",
      hint: "Lesson",
      about,
      isOpen: name === this.bench.work.fields.lesson,
      run: () => this.open("lesson", name),
    }));
  }

  open(kind, name) {
    const { panes, root } = this.bench;
    panes.bring(kind === "lesson" ? "left" : "middle");
    root.focus({ preventScroll: true });
    this.bench.order(kind, { name });
  }

  showSamples() {
    this.show("Samples", this.samples(), () => []);
  }

  showLessons() {
    this.show("Lessons", this.lessons(), () => this.mistakes);
  }

  async show(title, coming, mistakes) {
    const body = element("div", "sheet-body");
    const dialog = openDialog(this.bench.root, "gallery", title, body);
    const card = ({ title, about, isOpen, run }) => {
      const [, name, needs] = NEEDS.exec(title);
      const parts = [
        element("b", "", name),
        element("span", "", about),
        needs && element("small", "", needs),
      ];
      const take = () => [dialog.close(), run()];
      return action("card", parts, take, { ariaCurrent: isOpen ? "true" : null });
    };
    const topics = Map.groupBy(await coming, ({ topic }) => topic);
    body.append(...mistakes().map((words) => element("p", "banner", words)));
    for (const [topic, entries] of topics) {
      if (topic) body.append(element("h3", "", topic));
      body.append(holding("div", "cards", ...entries.map(card)));
    }
    const cards = [...body.querySelectorAll(".card")];
    (body.querySelector("[aria-current]") ?? cards[0])?.focus();
    body.addEventListener("keydown", (event) => {
      const by = { ArrowLeft: -1, ArrowUp: -1, ArrowRight: 1, ArrowDown: 1 }[event.key];
      if (by) event.preventDefault();
      if (by) cards[cards.indexOf(event.target) + by]?.focus();
    });
  }
}
