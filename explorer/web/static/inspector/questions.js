// What the user has asked about a line, until the server has answered it whole.

import { showSourceLine } from "../common/outside.js";
import { Inspector, isCompiling } from "./inspector.js";

const REDRAW_AFTER_MS = 120;

export class Questions {
  constructor(stepper) {
    this.stepper = stepper;
    this.count = 0;
    this.inspector = new Inspector(stepper.part("inspector"), this);
  }

  act(what) {
    this.action = what;
    this.stepper.server.askSoon(0);
  }

  /** After a probe the panel stays, to show the op fold; and after an edit, to show its effect. */
  begin() {
    const { action: done } = this;
    Object.assign(this, { action: null, open: null, applied: null });
    this.isEdited = Boolean(done?.edit) && !this.inspector.section.hidden;
    if (this.isEdited) return;
    if (done && "probe" in done) this.inspector.wait("Tracing again…");
    else this.close();
  }

  close() {
    Object.assign(this, { open: null, isEdited: false });
    this.inspector.setOpen(false);
  }

  /** `question` has a step and a line of it; and perhaps a value's id, or the name clicked. */
  ask(question, shouldSelect = false) {
    this.open = { ...question, number: ++this.count };
    if (this.isEdited && question.line === this.last.line) {
      Object.assign(this.open, { name: this.last.name, step: this.inspector.pictureStep });
      this.inspector.shown = null;
    } else {
      this.inspector.wait(this.stepper.isFinished ? "Asking…" : "Waiting for the last step…");
    }
    Object.assign(this, { last: { ...this.open }, shouldSelect, isEdited: false });
    this.stepper.server.askSoon(0);
  }

  /** The picture follows the step on screen, as folding makes coordinates and strides known. */
  redraw(delay = REDRAW_AFTER_MS) {
    if (this.isEdited) return;
    this.open = { ...this.last, number: ++this.count, redraw: this.stepper.number };
    this.stepper.server.askSoon(delay);
  }

  /** `change` is a setting and its value, or an undo. The server makes each numbered edit once. */
  edit(change) {
    if (this.action || this.isEdited) return;
    const at = { ...this.inspector.pictured, step: this.inspector.pictureStep };
    this.action = { edit: { ...change, ...at, number: Date.now() } };
    this.inspector.picture.say("Changing the source…", { isBusy: true });
    this.redraw(0);
  }

  update({ inspection, applied }) {
    if (applied && !this.applied) {
      this.applied = applied;
      this.stepper.showLine(applied.step, applied.line);
      showSourceLine(applied.origin, false);
      this.ask({ step: applied.step, line: applied.line });
    }
    if (!inspection || inspection.number !== this.open?.number) return;
    const { edited } = inspection;
    if (edited && edited.number === this.action?.edit?.number) this.action = null;
    if (edited?.line && edited.number !== this.pointedAt) showSourceLine(edited.line, false);
    this.pointedAt = edited?.number;
    if (!this.open.isDrawn && !this.action?.edit) {
      this.inspector.showPicture(inspection, this.open.redraw ?? this.open.step);
      this.open.isDrawn = true;
    }
    this.inspector.show(inspection, this.applied?.condition);
    if (this.shouldSelect && inspection.home) this.stepper.select(inspection.home, "inspector");
    this.shouldSelect = false;
    const isWhole = (inspection.why && !isCompiling(inspection)) || !inspection.selection;
    if (this.open.isDrawn && isWhole) this.open = null;
  }
}
