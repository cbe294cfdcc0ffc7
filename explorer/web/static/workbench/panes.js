// The three panes: their widths, which are folded, and the tab that each shows. The server's views
// are Streamlit's own elements, so they are laid over the right pane from outside.

import { clamped } from "../common/counting.js";

const PHONE = "(width < 760px)";
const NARROWEST = { left: 10, right: 20 };
const WIDEST = { left: 45, right: 75 };
const KEY_PERCENT = 2;

export class Panes {
  constructor(bench) {
    Object.assign(this, { bench, front: "middle", phone: matchMedia(PHONE) });
    this.tabs = [...bench.root.querySelectorAll(".view-tabs [role=tab]")];
    this.served = bench.part("served");
    this.overlay = new CSSStyleSheet();
    document.adoptedStyleSheets.push(this.overlay);
    new ResizeObserver(() => this.layOver()).observe(this.served);
    addEventListener("resize", () => this.layOver());
    this.phone.addEventListener("change", () => bench.showViews());
    for (const list of bench.root.querySelectorAll("[role=tablist]")) {
      list.addEventListener("keydown", (event) => this.walkTabs(list, event));
      // After a click the arrows are to step, and not to go from tab to tab.
      list.addEventListener("mousedown", (event) => {
        event.preventDefault();
        bench.root.focus();
      });
    }
    for (const side of ["left", "right"]) this.makeResizer(side);
  }

  hasTab(title) {
    return !title || this.tabs.some((tab) => tab.value === title && !tab.hidden);
  }

  get tab() {
    return this.bench.view.settings.tab || "Graph";
  }

  /** Whether the right pane is in sight, and shows that tab. */
  shows(title) {
    const isOpen = this.phone.matches
      ? this.front === "right"
      : this.bench.view.settings.pane !== "diff";
    return isOpen && this.tab === title;
  }

  /** Brings a pane into sight, with these settings. */
  bring(name, changes = {}) {
    const { view } = this.bench;
    const hides = { left: null, middle: "graph", right: "diff" }[name];
    const unfolded = {
      pane: view.settings.pane === hides ? "" : view.settings.pane,
      left: name === "left" && view.settings.left === "0" ? "" : view.settings.left,
    };
    const isOther = this.front !== name;
    this.front = name;
    view.set({ ...unfolded, ...changes });
    if (isOther && this.phone.matches) {
      this.arrange();
      this.bench.showViews();
    }
  }

  turnTab(direction) {
    const tabs = this.tabs.filter((tab) => !tab.hidden).map((tab) => tab.value);
    this.bring("right", { tab: tabs.at((tabs.indexOf(this.tab) + direction) % tabs.length) });
  }

  arrange() {
    const { root, view, part } = this.bench;
    const { settings } = view;
    const code = settings.code || "step";
    const states = { code, tab: this.tab, pane: settings.pane || "both", front: this.front };
    Object.assign(root.dataset, states, { left: settings.left === "0" ? "folded" : "open" });
    for (const side of ["left", "right"]) {
      const percent =
        Number(settings[side]) && clamped(settings[side], NARROWEST[side], WIDEST[side]);
      root.style.setProperty(`--${side}-width`, percent ? `${percent}%` : "");
    }
    for (const tab of root.querySelectorAll("[role=tab]")) {
      const isChosen = tab.value === (this.tabs.includes(tab) ? this.tab : code);
      Object.assign(tab, { ariaSelected: isChosen, tabIndex: isChosen ? 0 : -1 });
      if (isChosen) tab.scrollIntoView({ block: "nearest", inline: "nearest" });
    }
    const pressed = {
      foldLeft: settings.left !== "0",
      foldMiddle: settings.pane !== "graph",
      foldRight: settings.pane !== "diff",
      split: settings.layout === "split",
      allLines: settings.lines === "all",
      frontLeft: this.front === "left",
      frontMiddle: this.front === "middle",
      frontRight: this.front === "right",
    };
    for (const [name, isOn] of Object.entries(pressed)) {
      root.querySelector(`[data-command=${name}]`).ariaPressed = isOn;
    }
    part("run-target").value = settings.target;
    this.layOver();
  }

  layOver() {
    const { root, presenter, stepper } = this.bench;
    for (const side of ["left", "right"]) {
      this.bench.part(`resizer.${side}`).ariaValueNow = this.percentOf(side);
    }
    const { left, top, width, height } = this.served.getBoundingClientRect();
    const name = this.tabs.find((tab) => tab.value === this.tab).dataset.served;
    const zoom = presenter.isOn ? Math.min(presenter.scale, 1.3) : 1;
    const box = Object.entries({ left, top, width, height }).map(([side, at]) => `${side}:${at}px`);
    const look = `display:flex!important;${box.join("!important;")}!important`;
    const rules = `.st-key-view{${look};filter:${stepper.isStale ? "grayscale(1)" : "none"}}
      .st-key-view_${name}{display:flex!important;zoom:${zoom}}`;
    this.overlay.replaceSync(name && width && root.isConnected ? rules : "");
  }

  percentOf(side) {
    const { root, part } = this.bench;
    return Math.round((100 * part(`pane.${side}`).offsetWidth) / (root.offsetWidth || 1));
  }

  walkTabs(list, event) {
    const direction = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
    if (!direction) return;
    event.preventDefault();
    const tabs = [...list.querySelectorAll("[role=tab]:not([hidden])")];
    const next = tabs.at((tabs.indexOf(event.target) + direction) % tabs.length);
    next.click();
    next.focus();
  }

  makeResizer(side) {
    const { view, root, part } = this.bench;
    const resizer = part(`resizer.${side}`);
    const resize = (percent) => {
      view.set({ [side]: String(Math.round(clamped(percent, NARROWEST[side], WIDEST[side]))) });
    };
    resizer.addEventListener("pointerdown", (event) => {
      event.preventDefault();
      resizer.setPointerCapture(event.pointerId);
    });
    resizer.addEventListener("pointermove", ({ pointerId, clientX }) => {
      const percent = (100 * clientX) / root.offsetWidth;
      if (resizer.hasPointerCapture(pointerId)) resize(side === "left" ? percent : 100 - percent);
    });
    resizer.addEventListener("dblclick", () => view.set({ [side]: "" }));
    resizer.addEventListener("keydown", (event) => {
      const direction = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
      if (!direction) return;
      event.preventDefault();
      resize(this.percentOf(side) + KEY_PERCENT * (side === "left" ? direction : -direction));
    });
  }
}
