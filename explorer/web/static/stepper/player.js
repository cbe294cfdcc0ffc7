// Auto-play. It stops at the last step, at a lesson's question, and when the user steps.

const MS_FOR_A_WORD = 240;

export class Player {
  constructor(bench) {
    Object.assign(this, { bench, button: bench.part("play"), pace: bench.part("pace") });
    this.pace.addEventListener("change", () => {
      this.pace.blur(); // or it would keep the arrow keys
      if (this.timer) this.wait();
    });
  }

  toggle() {
    if (this.timer) this.stop();
    else if (!this.bench.stepper.isAtTheEnd) this.advance();
    else {
      this.bench.stepper.pick(0);
      this.wait();
    }
  }

  /** A lesson's text gets time to be read. */
  wait() {
    clearTimeout(this.timer);
    // biome-ignore lint: only the text that shows counts
    const words = this.bench.part("lesson").innerText.split(/\s+/).length - 1;
    const delay = (2500 + words * MS_FOR_A_WORD) / Number(this.pace.value);
    this.timer = setTimeout(() => this.advance(), delay);
    this.show();
  }

  advance() {
    const { stepper, lesson, tree } = this.bench;
    stepper.advance("next");
    const { isFinished, number } = stepper;
    const isFiltered = isFinished && tree.filter.isOn && tree.filter.next(number, 1) === number;
    if (stepper.isAtTheEnd || lesson.isAsking || isFiltered) this.stop();
    else this.wait();
  }

  stop() {
    if (!this.timer) return;
    clearTimeout(this.timer);
    this.timer = null;
    this.show();
  }

  show() {
    this.button.textContent = this.timer ? "Pause" : "Play";
    this.button.ariaPressed = Boolean(this.timer);
    this.pace.hidden = !this.timer;
  }
}
