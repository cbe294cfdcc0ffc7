// Moves between the dumps of a log, of which one is the source.

import { action, element, holding } from "../common/dom.js";
import { asSentence } from "../workbench/notices.js";
import { fillSelect } from "./bar.js";

export class LogBar {
  constructor(bench) {
    Object.assign(this, { bench, log: null, bar: bench.part("log-bar") });
    this.name = element("b", "log-name");
    this.dumps = Object.assign(element("select"), { ariaLabel: "Dump" });
    this.number = Object.assign(element("input"), {
      type: "number",
      min: 1,
      ariaLabel: "The dump's number",
    });
    this.said = Object.assign(element("pre", "log-said"), {
      tabIndex: 0,
      role: "group",
      ariaLabel: "Messages",
    });
    for (const control of [this.dumps, this.number]) {
      const show = () => bench.order("dump", { number: Math.round(control.value) || 0 });
      control.addEventListener("change", show);
    }
    this.buttons = [0, 1, 2, 3].map((at) => action("", "", () => this.actions[at].run()));
    const [earlier, later, replay, use] = this.buttons;
    replay.className = "main";
    this.bar.append(
      holding("div", "log-moves", this.name, earlier, this.dumps, this.number, later, replay, use),
      this.said,
    );
  }

  get actions() {
    const { number, count, isAfter, pass } = this.log;
    const order = (name, fields) => () => this.bench.order(name, fields);
    return [
      { title: "Previous change", run: order("change", { direction: -1 }), isOff: number <= 1 },
      { title: "Next change", run: order("change", { direction: 1 }), isOff: number >= count },
      {
        title: `Step through ${isAfter ? "its pass" : "the pass that follows"}`,
        about: `Run ${pass} again, one rewrite at a time`,
        run: order("replay"),
      },
      {
        title: "Use as the source",
        about: "This dump alone, to edit and to run passes on",
        run: order("useDump"),
      },
    ];
  }

  get commands() {
    const own = this.log ? this.actions.filter(({ isOff }) => !isOff) : [];
    return own.map((command) => ({ ...command, title: `Log: ${command.title}` }));
  }

  show({ log }) {
    this.log = log;
    this.bar.hidden = !log;
    this.bench.notices.set("log", log?.notes.map(asSentence).join(" "), "info");
    if (!log) return;
    this.name.textContent = log.name || "Log";
    fillSelect(this.dumps, log.listed, log.number);
    Object.assign(this.number, {
      max: log.count,
      value: log.number,
      hidden: log.listed.length >= log.count,
    });
    Object.assign(this.said, { textContent: log.messages, hidden: !log.messages });
    this.actions.forEach(({ title, about = "", isOff = false }, at) => {
      Object.assign(this.buttons[at], { textContent: title, title: about, disabled: isOff });
    });
  }
}
