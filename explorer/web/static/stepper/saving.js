// The download of a step's IR. It waits for the check, and gives a wrong result only if asked twice.

import { download } from "../common/outside.js";
import { firstWrong } from "./check-marks.js";

export class Saving {
  constructor(bench) {
    Object.assign(this, { bench, panel: bench.part("refusal"), step: null });
    bench.part("refusal .way-out").addEventListener("click", () => this.wayOut());
    bench.part("refusal .anyway").addEventListener("click", () => this.fetch());
  }

  close() {
    this.step = null;
    this.panel.hidden = true;
  }

  start(step) {
    this.step = step;
    this.bench.panes.bring("middle", { code: "" });
    this.update();
  }

  update() {
    if (this.step === null) return;
    const { marks, history } = this.bench.stepper;
    const steps = history.steps.slice(0, this.step);
    const wrong = firstWrong(steps);
    if (wrong) this.refuse(wrong, steps[wrong - 1]);
    else if (marks.isRunning && marks.count < this.step) this.say("Waiting for the check…");
    else this.fetch();
  }

  say(words, wayOut = "") {
    const { part } = this.bench;
    this.panel.hidden = false;
    part("refusal .words").textContent = words;
    part("refusal .way-out").textContent = wayOut;
    part("refusal .way-out").hidden = part("refusal .anyway").hidden = !wayOut;
  }

  refuse(wrong, { canSwitch, check: [, words, lastRight] }) {
    const { stepper, isOffline } = this.bench;
    const isLive = canSwitch && !isOffline;
    this.wayOut = () => {
      this.close();
      if (isLive) return stepper.switchOff(wrong);
      stepper.go(lastRight);
      this.start(lastRight);
    };
    const why = wrong === this.step ? "is wrong" : `comes after step ${wrong}, where ${words}`;
    this.say(
      `Not downloaded: step ${this.step} ${why}.`,
      isLive ? "Switch that rewrite off" : `Download step ${lastRight}, the last right one`,
    );
  }

  async fetch() {
    const { step } = this;
    this.close();
    const file = await this.bench.server.lookUp("file", { step });
    if (file) download(`step${step}.mlir`, file.text, "text/plain");
    if (file?.warning) this.bench.notices.say(file.warning, "info");
  }
}
