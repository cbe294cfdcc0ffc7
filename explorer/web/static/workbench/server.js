// What the workbench asks the server for, and when. `ui/page.py` answers.
//
// Streamlit keeps only the latest request, and may repeat it. So each one says all that the browser
// has, and repeats the orders and lookups that have had no answer.

export const ASK_AFTER_MS = 120;
const POLL_MS = 150;
const CHECK_POLL_MS = 500;
const SLOWEST_POLL_MS = 1500;

export class Server {
  constructor(bench) {
    Object.assign(this, { bench, asked: 0, answered: 0, count: 0, quiet: 0, orders: [] });
    this.lookups = new Map();
  }

  /** Has a function of `ui/orders.py` run, once. Gives `{ value }` or `{ error }`. */
  order(name, fields = {}) {
    const order = { number: ++this.count, name, fields };
    order.outcome = new Promise((resolve) => Object.assign(order, { resolve }));
    this.orders.push(order);
    this.askSoon(0);
    return order.outcome;
  }

  /** Takes back the last orders, as far as they have these names, for one that makes them needless.
   * Gives their fields. */
  withdraw(...names) {
    const gone = this.orders.splice(
      this.orders.findLastIndex(({ name }) => !names.includes(name)) + 1,
    );
    for (const { resolve } of gone) resolve({});
    return Object.assign({}, ...gone.map(({ fields }) => fields));
  }

  /** What a function of `ui/lookups.py` returns; or null, once its error is on screen. Of lookups
   * with one name, only the latest is answered. */
  lookUp(name, fields = {}, delay = 0) {
    this.quiet = 0;
    this.askSoon(delay);
    return new Promise((resolve) =>
      this.lookups.set(name, { number: ++this.count, name, fields, resolve }),
    );
  }

  /** Those lookups are never answered. */
  drop(...names) {
    for (const name of names) this.lookups.delete(name);
  }

  /** A server that has started again knows none of what was sent. Returns whether it has. */
  meet(visit) {
    const hasRestarted = Boolean(this.visit) && visit !== this.visit;
    if (hasRestarted) {
      for (const { resolve } of this.orders) resolve({ error: "the server started again" });
      Object.assign(this, { orders: [], answered: this.asked, told: null });
    }
    this.visit = visit;
    return hasRestarted;
  }

  /** Before the rest of an answer is taken in, as that depends on what is still under way. */
  settle({ outcomes = {} }) {
    for (const { number, resolve } of this.orders) if (outcomes[number]) resolve(outcomes[number]);
    this.orders = this.orders.filter(({ number }) => !outcomes[number]);
  }

  /** After the rest has been. */
  heard({ answers, found = {}, trace, work }) {
    for (const { number, name, resolve } of [...this.lookups.values()]) {
      if (!found[number]) continue;
      this.lookups.delete(name);
      if (found[number].error) this.bench.notices.say(found[number].error);
      resolve(found[number].value ?? null);
    }
    const hasNews = work || trace?.start || trace?.steps.length || trace?.check?.verdicts.length;
    this.quiet = hasNews ? 0 : this.quiet + 1;
    this.answered = Math.max(this.answered, answers);
    if (!this.isInFlight) this.askSoon(trace?.start ? 0 : this.pause());
  }

  get isInFlight() {
    return this.answered < this.asked;
  }

  /** How long the server is left alone before it is asked again. */
  pause() {
    const { stepper, status } = this.bench;
    const slower = (ms) => Math.min(ms * 1.5 ** this.quiet, SLOWEST_POLL_MS);
    const isUnsent = ({ number }) => number > this.sent;
    if (this.orders.length || [...this.lookups.values()].some(isUnsent)) return 0;
    if (stepper.isGrowing || status.name === "parsing") return slower(POLL_MS);
    if (stepper.missingGraphs().length) return 0;
    if (this.told !== this.said) return ASK_AFTER_MS;
    return this.lookups.size ? Math.min(slower(POLL_MS), CHECK_POLL_MS) : slower(CHECK_POLL_MS);
  }

  /** The view goes with the next request. */
  note(view, delay = ASK_AFTER_MS) {
    this.said = JSON.stringify(view);
    if (this.said !== this.told) this.askSoon(delay);
  }

  /** The earliest wish counts. */
  askSoon(delay) {
    const due = performance.now() + delay;
    if (this.timer && due >= this.due) return;
    clearTimeout(this.timer);
    this.due = due;
    this.timer = setTimeout(() => {
      this.timer = null;
      if (this.isLacking && (!this.isInFlight || this.orders.at(-1)?.number > this.sent))
        this.ask();
    }, delay);
  }

  get isLacking() {
    const { stepper, status } = this.bench;
    const isWaiting = this.orders.length || this.lookups.size || status.name === "parsing";
    return Boolean(isWaiting || stepper.isLacking || this.told !== this.said);
  }

  ask() {
    if (!this.send) return; // the first answer waits for what the browser has kept
    const { stepper, work, view } = this.bench;
    const plain = ({ number, name, fields }) => ({ number, name, fields });
    Object.assign(this, { told: this.said, sent: this.count });
    this.send({
      number: ++this.asked,
      visit: this.visit,
      orders: this.orders.map(plain),
      lookups: [...this.lookups.values()].map(plain),
      started: view.started,
      view: { ...view.parameters, step: String(stepper.number ?? view.parameters.step ?? "") },
      ...work.held,
      ...stepper.held,
    });
  }
}
