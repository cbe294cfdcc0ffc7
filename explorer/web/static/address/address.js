// Writes the page's state into the address, as link.py reads it. The server packs the work, and
// the stepper tells the view.

import { mounting } from "../common/dom.js";
import { announce, listenWhileThere } from "../common/outside.js";

const KEPT = "ir-explorer-work";

export function viewIn(query) {
  const { v, s, kept, lesson, sample, ...view } = Object.fromEntries(new URLSearchParams(query));
  return view;
}

/** Work that does not fit is only named, by `kept`. */
export function queryOf({ version, work, fits }, view, kept) {
  return `?${new URLSearchParams({ v: version, ...view, ...(fits ? { s: work } : { kept }) })}`;
}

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
    // Until the stepper is there, which it never is for a text that does not parse.
    if (!this.data && !Object.keys(this.view).length) this.view = viewIn(location.search);
    if (data.work !== this.data?.work && !data.fits) this.keep(data.work);
    this.data = data;
    this.write();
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
    const parameters = new URLSearchParams(location.search);
    if (this.data) parameters.set("s", this.data.work);
    else {
      const [name, work] = sessionStorage.getItem(KEPT)?.split(" ") ?? [];
      if (name === parameters.get("kept")) parameters.set("s", work);
    }
    return String(parameters);
  }

  write() {
    if (!this.data) return;
    const query = queryOf(this.data, this.view, this.kept);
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

export default mounting(".address", Address);
