// The download of a step's IR. It waits for the check, and gives a wrong result only if asked twice.

import { download } from "../common/outside.js";
import { firstWrong } from "./check-marks.js";

export class Saving {
  constructor(stepper) {
    this.stepper = stepper;
    this.panel = stepper.part("refusal");
    stepper.part("refusal .way-out").addEventListener("click", () => this.wayOut());
    stepper.part("refusal .anyway").addEventListener("click", () => this.fetch());
  }

  close() {
    Object.assign(this, { step: null, wanted: null });
    this.panel.hidden = true;
  }

  start(step) {
    this.close();
    this.step = step;
    this.update({});
  }

  update({ file }) {
    const { marks, history, part } = this.stepper;
    if (file && file.step === this.wanted) {
      this.close();
      download(`step${file.step}.mlir`, file.text, "text/plain");
      if (file.warning) part("account .invalid").textContent = file.warning;
    }
    if (this.step === null || this.wanted !== null) return;
    const steps = history.steps.slice(0, this.step);
    const wrong = firstWrong(steps);
    if (wrong) this.refuse(wrong, steps[wrong - 1].check);
    else if (marks.isRunning && marks.count < this.step) this.say("Waiting for the check…");
    else this.fetch();
  }

  say(words, wayOut = "") {
    const { part } = this.stepper;
    this.panel.hidden = false;
    part("refusal .words").textContent = words;
    part("refusal .way-out").textContent = wayOut;
    part("refusal .way-out").hidden = part("refusal .anyway").hidden = !wayOut;
  }

  refuse(wrong, [, words, lastRight, canSwitch]) {
    const isLive = canSwitch && !this.stepper.root.classList.contains("offline");
    this.wayOut = () => {
      if (isLive) this.stepper.questions.act({ switchOff: wrong });
      else this.stepper.go(lastRight);
      if (isLive) this.close();
      else this.start(lastRight);
    };
    const why = wrong === this.step ? "is wrong" : `comes after step ${wrong}, where ${words}`;
    this.say(
      `Not downloaded: step ${this.step} ${why}.`,
      isLive ? "Switch that rewrite off" : `Download step ${lastRight}, the last right one`,
    );
  }

  fetch() {
    this.wanted = this.step;
    this.panel.hidden = true;
    this.stepper.server.askSoon(0);
  }
}
