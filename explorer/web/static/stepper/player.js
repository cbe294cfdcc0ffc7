// Auto-play. It stops at the last step, at a lesson's question, and when the user steps.

const MS_FOR_A_WORD = 240;

export class Player {
  constructor(stepper) {
    this.stepper = stepper;
    this.button = stepper.part("play");
    this.pace = stepper.part("pace");
    this.button.addEventListener("click", () => this.toggle());
    this.pace.addEventListener("change", () => {
      this.pace.blur(); // or it would keep the arrow keys
      if (this.timer) this.wait();
    });
  }

  toggle() {
    if (this.timer) this.stop();
    else if (!this.stepper.isAtTheEnd) this.advance();
    else {
      this.stepper.go(0);
      this.wait();
    }
  }

  /** A lesson's text gets time to be read. */
  wait() {
    clearTimeout(this.timer);
    // biome-ignore lint: only the text that shows counts
    const words = this.stepper.part("lesson").innerText.split(/\s+/).length - 1;
    const delay = (2500 + words * MS_FOR_A_WORD) / Number(this.pace.value);
    this.timer = setTimeout(() => this.advance(), delay);
    this.show();
  }

  advance() {
    const { stepper } = this;
    if (stepper.root.isConnected) stepper.advance("next");
    const { isFinished, filter, number } = stepper;
    const isFiltered = isFinished && filter.isOn && filter.next(number, 1) === number;
    const mustStop = stepper.isAtTheEnd || stepper.lesson.isAsking || isFiltered;
    if (mustStop || !stepper.root.isConnected) this.stop();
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
