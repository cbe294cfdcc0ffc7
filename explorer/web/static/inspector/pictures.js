// The Picture view: that of the selected op; or else of what the step changed, or of any op.

import { fillSelect } from "../bar/bar.js";
import { shortened } from "../common/counting.js";
import { Picture } from "../picture/picture.js";
import { setupIn } from "./setup.js";

const MOST_LISTED = 200;

export class Pictures {
  constructor(bench) {
    Object.assign(this, {
      bench,
      section: bench.part("pictures"),
      ops: bench.part("pictured-ops"),
    });
    this.picture = new Picture((change) => this.edit(change));
    Object.assign(this.picture.node, { tabIndex: 0, role: "group", ariaLabel: "The picture" });
    this.section.append(this.picture.node);
    this.ops.addEventListener("change", () => {
      if (bench.keys.wasPointer) this.ops.blur();
      bench.selection.choose({ line: this.ops.value }, "picture");
    });
    for (const type of ["input", "pointerup", "click"]) {
      this.picture.node.addEventListener(type, () => bench.view.tell());
    }
  }

  /** After an edit that kept the selection, the picture stays until its successor is there. */
  begin(isKept) {
    this.asked = null;
    if (isKept) return;
    Object.assign(this, { line: null, drawn: null });
    this.picture.forget();
    this.picture.node.replaceChildren();
  }

  /** For a link. */
  get setup() {
    const setup = JSON.stringify(setupIn(this.picture.kept));
    return this.line === this.bench.selection.line && setup !== "{}" ? setup : "";
  }

  restore(line, setup) {
    Object.assign(this, { line, asked: null });
    Object.assign(this.picture.kept, setupIn(setup));
    this.show();
  }

  /** It follows the step on screen, as folding makes coordinates and strides known. */
  async show(delay = 0) {
    const { panes, stepper, selection, server } = this.bench;
    if (!panes.shows("Picture") || stepper.number === null || stepper.toSelect) return;
    const rows = stepper.rows.filter((row) => (row.new ?? row.old)[3]);
    const lines = new Map(rows.map(({ new: now, old }) => (now ?? old).slice(0, 2)));
    const isGone = !lines.has(selection.line) && selection.line === this.drawn?.line;
    const changed = rows.find((row) => row.new && !row.same)?.new[0];
    const line = isGone
      ? selection.line
      : [selection.line, changed, this.line, ...lines.keys()].find((id) => lines.has(id));
    const listed = [...lines].filter(([id], at) => at < MOST_LISTED || id === line);
    fillSelect(
      this.ops,
      listed.map(([id, text]) => [id, shortened(text.trim(), 90)]),
      line,
    );
    this.section.classList.toggle("has-none", !line);
    if (isGone)
      this.picture.say(`Step ${stepper.number} lacks this op; drawn at step ${this.drawn.step}.`);
    const { value, name } = line === selection.line ? selection : { value: "", name: "" };
    const question = { step: stepper.number, line, value, name };
    const isAsked = JSON.stringify(question) === this.asked;
    this.asked = JSON.stringify(question);
    if (!line || isGone) return server.drop("picture");
    if (isAsked) return;
    if (line !== this.line) {
      this.picture.forget();
      Object.assign(this, { line, edited: null });
    }
    this.picture.node.ariaBusy = true;
    const found = await server.lookUp("picture", question, delay);
    this.drawn = { step: question.step, line, name: found?.name };
    this.section.classList.toggle("has-none", !found?.picture);
    if (found?.picture) this.picture.show(found.picture);
    this.sayEdited();
  }

  sayEdited() {
    const { words = "", isProblem = false } = this.edited ?? {};
    this.picture.say(words, { isProblem, canUndo: Boolean(words) && !isProblem });
  }

  /** `change` is a setting and its value, or an undo. */
  async edit(change) {
    const { work, server, stepper, selection } = this.bench;
    this.edited = null;
    if (change.undo) return work.undo(-1);
    if (this.picture.node.ariaBusy === "true") return;
    if (selection.line !== this.line) selection.choose({ line: this.line }, "picture");
    this.picture.say("Changing the source…", { isBusy: true });
    work.send();
    const fields = { trace: stepper.trace, ...this.drawn, ...change };
    const { value, error } = await server.order("setting", fields);
    this.edited = value ?? { words: `The source is as it was: ${error}.`, isProblem: true };
    if (error) this.sayEdited();
  }
}
