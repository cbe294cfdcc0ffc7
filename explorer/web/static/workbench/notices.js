// Messages that float over the workbench, so that none moves what a person is working on.

import { action, element, holding } from "../common/dom.js";
import { icon } from "./icons.js";

const PASSING_MS = 8000;

export const asSentence = (words) =>
  words.replace(/^[a-z](?=[a-z]*\s)/, (first) => first.toUpperCase()).replace(/[^.?]$/, "$&.");

export class Notices {
  constructor(list) {
    Object.assign(this, { list, shown: new Map() });
  }

  /** One notice for each topic; no words take it away. Once closed, the same words stay away. */
  set(topic, words, kind = "error", button = null) {
    const before = this.shown.get(topic);
    if ((before?.words ?? "") === (words ?? "")) return;
    before?.node.remove();
    this.shown.delete(topic);
    if (!words) return;
    const close = action("quiet", icon("close"), () => node.remove(), { ariaLabel: "Dismiss" });
    const node = holding("div", `toast ${kind}`, element("span", "", words), button, close);
    node.role = kind === "error" ? "alert" : "status";
    this.shown.set(topic, { words, node });
    this.list.append(node);
  }

  /** Of something that just happened. It goes by itself. */
  say(words, kind = "error") {
    this.set("passing", null);
    this.set("passing", asSentence(words), kind);
    clearTimeout(this.timer);
    this.timer = setTimeout(() => this.set("passing", null), PASSING_MS);
  }
}
