// Changes to the pipeline: adding, moving and removing a pass, and typing it all as text.

import { action } from "../common/dom.js";
import { asSentence } from "../workbench/notices.js";
import { showSetUp } from "./set-up.js";

export class Passes {
  constructor(bench) {
    Object.assign(this, { bench, pipeline: null, isTyped: false });
    this.input = bench.part("pipeline-text");
    this.problem = bench.part("pipeline-problem");
    this.input.addEventListener("input", () => {
      this.isTyped = true;
      this.say("");
    });
    this.input.addEventListener("blur", () => this.submit());
    this.input.addEventListener("keydown", ({ key }) => {
      if (key === "Enter") this.submit();
      if (key !== "Escape") return;
      this.takeText();
      this.input.blur();
    });
  }

  show({ pipeline }) {
    this.pipeline = pipeline;
    if (!this.isTyped) this.takeText();
    const button = ({ title, about, run }) => action("", title, run, { title: about ?? "" });
    const told = JSON.stringify([pipeline.offers, pipeline.switchedOff]);
    if (told !== this.told) this.bench.part("offers").replaceChildren(...this.offers.map(button));
    this.told = told;
  }

  /** What was typed stays until it is accepted, or given up with Esc. */
  takeText() {
    const hasFocus = this.input.matches(":focus");
    const isAsTyped = hasFocus && this.accepted === this.pipeline.text;
    if (!isAsTyped) this.input.value = this.pipeline.text;
    this.isTyped = false;
    this.say("");
  }

  async submit() {
    const { work, server } = this.bench;
    const text = this.input.value;
    if (!this.isTyped || text === this.submitted) return;
    this.submitted = text;
    work.send();
    const { error } = await server.order("pipeline", { text });
    if (text !== this.input.value) return;
    if (error) return this.say(error);
    this.accepted = this.pipeline.text;
    this.takeText();
  }

  say(words) {
    if (!words) this.submitted = null;
    this.problem.textContent =
      words && `${asSentence(words)} Mend the text below, or press Esc in it.`;
    this.input.ariaInvalid = Boolean(words);
  }

  focusText() {
    this.bench.panes.bring("left");
    this.input.focus();
  }

  get offers() {
    const order = (name, fields) => () => this.bench.order(name, fields);
    const { offers = [], switchedOff = [] } = this.pipeline ?? {};
    return [
      ...offers.map(([name, title, about]) => ({ title, about, run: order("offer", { name }) })),
      ...switchedOff.map(([name, rule]) => ({
        title: `Switch ${rule} back on`,
        about: `It is off in ${name}`,
        run: order("switch", { name, rule, on: true }),
      })),
    ];
  }

  get commands() {
    const ofGroup = (group) => {
      const pass = group.isNamed ? undefined : { ...group.passes[0], index: group.index };
      const place = `pass ${group.row + 1}, ${group.text}`;
      return [
        { title: `Set up ${place}`, run: () => this.setUp(group, pass) },
        { title: `Remove ${place}`, run: () => this.remove(group, pass) },
      ];
    };
    let index = 0;
    const groups = (this.pipeline?.groups ?? []).map((group, row) => {
      const passes = group.passes.map((pass) => ({ ...pass, index: index++ }));
      return { ...group, row, passes, index: passes[0].index };
    });
    return [...this.offers, ...groups.flatMap(ofGroup)];
  }

  /** Each pass that can be added, as an entry of the palette. */
  async addable(prefix = "") {
    const found = (await this.bench.server.lookUp("passes")) ?? [];
    return found.map(([name, hint, about]) => ({
      title: prefix + name,
      hint,
      about,
      run: () => this.add(name),
    }));
  }

  chooseOne() {
    this.bench.palette.show(
      "Add a pass",
      "Search the passes by name, topic or what they do",
      [],
      [this.addable()],
    );
  }

  async add(name) {
    const { error } = await this.bench.order("add", { name });
    if (!error) this.bench.tree.pointAtRow(this.pipeline.groups.length - 1);
  }

  async move({ row, text }, by) {
    const { value } = await this.bench.order("move", { row, text, by });
    this.bench.tree.pointAtRow(value);
  }

  /** With no `pass`, the whole group. */
  async remove(group, pass) {
    const passes = pass ? [pass] : group.passes;
    await this.bench.order("remove", {
      index: passes[0].index,
      texts: passes.map(({ text }) => text),
    });
    this.bench.tree.pointAtRow(Math.min(group.row, this.pipeline.groups.length - 1));
  }

  setUp(group, pass) {
    showSetUp(this.bench, group, pass);
  }
}
