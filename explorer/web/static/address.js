// Writes the page's state into the address, as link.py reads it. The server packs the work, and
// the stepper tells the view.

import { announce, listenWhileThere } from "./outside.js";

const KEPT = "ir-explorer-work";

class Address {
  constructor(root) {
    this.view = {};
    this.typed = null;
    listenWhileThere(root, "ir-explorer-view", ({ detail }) => {
      if (this.isRestoring || (this.visit && detail.visit !== this.visit)) return;
      this.view = detail.view;
      // Safari allows a hundred changes of address in ten seconds.
      if (this.timer) this.isBehind = true;
      else this.write();
    });
    listenWhileThere(root, "ir-explorer-typed", ({ detail }) => {
      if (detail.visit === this.visit && !this.isRestoring) this.typed = detail.text;
    });
  }

  update(data, setStateValue) {
    const hasRestarted = this.visit && this.visit !== data.visit;
    if (hasRestarted || (data.wantsLink && !this.isRestoring)) {
      this.number = Date.now();
      const { number, typed } = this;
      setStateValue("link", { visit: data.visit, number, query: this.wholeQuery(), typed });
    }
    this.visit = data.visit;
    this.isRestoring = Boolean(this.number) && data.received !== this.number;
    if (this.isRestoring || data.work === null) return;
    if (!this.data) this.view = this.viewInAddress();
    if (data.work !== this.data?.work && !data.fits) this.keep(data.work);
    this.data = data;
    this.write();
  }

  /** Until the stepper is there, which it never is for a text that does not parse. */
  viewInAddress() {
    const { v, s, kept, lesson, sample, ...view } = Object.fromEntries(this.parameters());
    return Object.keys(this.view).length ? this.view : view;
  }

  parameters() {
    return new URLSearchParams(location.search);
  }

  /** Work that is too large for a link stays with this tab, for a reload. */
  keep(work) {
    this.kept = Date.now().toString(36);
    try {
      sessionStorage.setItem(KEPT, `${this.kept} ${work}`);
    } catch {
      // The storage is full or off. A reload then says that the state is gone.
    }
  }

  wholeQuery() {
    const parameters = this.parameters();
    if (this.data) parameters.set("s", this.data.work);
    else {
      const [name, work] = sessionStorage.getItem(KEPT)?.split(" ") ?? [];
      if (name === parameters.get("kept")) parameters.set("s", work);
    }
    return String(parameters);
  }

  write() {
    if (!this.data) return;
    const { version, work, fits } = this.data;
    const last = fits ? { s: work } : { kept: this.kept };
    const query = `?${new URLSearchParams({ v: version, ...this.view, ...last })}`;
    if (query === location.search) return;
    history.replaceState(history.state, "", query);
    announce("address");
    this.isBehind = false;
    this.timer = setTimeout(() => {
      this.timer = null;
      if (this.isBehind) this.write();
    }, 110);
  }
}

export default function mount({ data, parentElement, setStateValue }) {
  const root = parentElement.querySelector(".address");
  root.address ??= new Address(root);
  root.address.update(data, setStateValue);
}
