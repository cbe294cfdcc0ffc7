// What the stepper asks the server for, and when. `ui/views/stepper.py` answers.

export const ASK_AFTER_MS = 120;
const POLL_MS = 150;
const CHECK_POLL_MS = 500;
const SLOWEST_POLL_MS = 1500;

export class Server {
  constructor(stepper) {
    Object.assign(this, { stepper, asked: Date.now(), wish: null });
  }

  /** A wish stays, as it may have been made while the last one was being granted. */
  begin() {
    this.told = null;
  }

  ask(fields) {
    this.setStateValue("ask", { ...fields, number: ++this.asked });
  }

  /** After the stepper has taken in an answer. */
  heard(data) {
    if (data.granted === this.wish?.number) this.wish = null;
    const hasNews = data.start || data.steps.length || data.check?.verdicts.length;
    this.quiet = hasNews ? 0 : this.quiet + 1;
    if (data.answers === this.asked || data.start) this.askSoon(data.start ? 0 : this.pause());
  }

  /** How long the server is left alone before it is asked again. */
  pause() {
    const { stepper } = this;
    const slower = (ms) => Math.min(ms * 1.5 ** this.quiet, SLOWEST_POLL_MS);
    if (!stepper.isFinished) return slower(POLL_MS);
    if (stepper.missingGraphs().length || this.told !== this.said) return 0;
    return stepper.questions.open ? POLL_MS : slower(CHECK_POLL_MS);
  }

  /** The view goes with the next question. */
  note(number, view) {
    const said = JSON.stringify([number, view]);
    if (said !== this.said && this.told === this.said) this.askSoon(ASK_AFTER_MS);
    this.said = said;
  }

  /** Ask the page for a tab, or for another lesson. */
  request(wish) {
    this.wish = { ...wish, number: Date.now() };
    this.askSoon(0);
  }

  askSoon(delay) {
    clearTimeout(this.timer);
    this.timer = setTimeout(() => this.stepper.root.isConnected && this.askIfLacking(), delay);
  }

  askIfLacking() {
    const { trace, start, history, number, view, marks, saving, questions } = this.stepper;
    const graphs = this.stepper.missingGraphs();
    const { open: question, action } = questions;
    const hover = this.stepper.hover.wanted;
    const isWaiting =
      !this.stepper.isFinished || marks.isRunning || question || action || this.wish || hover;
    if (!(graphs.length || saving.wanted !== null || isWaiting || this.told !== this.said)) return;
    this.told = this.said;
    const held = { trace, started: start.number, have: history.steps.length, checked: marks.count };
    const wanted = { request: this.wish, graphs, file: saving.wanted, question, action, hover };
    this.ask({ ...held, ...wanted, step: number, view: view.parameters });
  }
}
