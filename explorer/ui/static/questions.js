// What the user has asked about a line, until the server has answered it whole.

import { Inspector } from "./inspector.js";
import { showSourceLine } from "./outside.js";

export class Questions {
  constructor(stepper) {
    this.stepper = stepper;
    this.count = 0;
    this.inspector = new Inspector(stepper.part("inspector"), {
      jump: (step, line) => stepper.showLine(step, line),
      showSource: (line) => showSourceLine(line, true),
      ask: (value) => this.ask({ ...this.last, value }, true),
      act: (what) => {
        this.action = what;
        stepper.askSoon(0);
      },
      close: () => this.close(),
    });
  }

  /** After a probe the panel stays, to show the op fold. */
  begin() {
    const isProbed = this.action && !this.action.undo;
    Object.assign(this, { action: null, open: null, applied: null });
    if (isProbed) this.inspector.wait("Tracing again…");
    else this.close();
  }

  close() {
    this.open = null;
    this.inspector.setOpen(false);
  }

  /** `question` has a step and a line of it; and perhaps a value's id, or the name clicked. */
  ask(question, shouldSelect = false) {
    this.open = this.last = { ...question, number: ++this.count };
    this.shouldSelect = shouldSelect;
    this.inspector.wait(this.stepper.isFinished ? "Asking…" : "Waiting for the last step…");
    this.stepper.askSoon(0);
  }

  update({ inspection, applied }) {
    if (applied && !this.applied) {
      this.applied = applied;
      this.stepper.showLine(applied.step, applied.line);
      showSourceLine(applied.origin, false);
      this.ask({ step: applied.step, line: applied.line });
    }
    if (!inspection || inspection.number !== this.open?.number) return;
    this.inspector.show(inspection, this.applied?.condition);
    if (this.shouldSelect && inspection.home) this.stepper.select(inspection.home, "inspector");
    this.shouldSelect = false;
    if (inspection.why || inspection.refusal) this.open = null;
  }
}
