// Presenter mode: the stepper alone on the screen, in large type.

import { clamped } from "../common/counting.js";

const SLIDE = { width: 1280, height: 720, scale: 1.4 };
const GROWTH = 1.12;

export class Presenter {
  /** `onScale` gets how many times larger the type now is. */
  constructor(root, onScale) {
    Object.assign(this, { root, onScale, isOn: false, own: 1, scale: 1 });
    new ResizeObserver(() => this.fit()).observe(root);
  }

  setOn(isOn) {
    if (isOn === this.isOn) return;
    this.isOn = isOn;
    this.root.classList.toggle("presenting", isOn);
    // The top layer is above all of Streamlit's chrome.
    this.root.popover = isOn ? "manual" : null;
    if (isOn) this.root.showPopover();
    const button = this.root.querySelector(".present");
    button.textContent = isOn ? "✕ Leave" : "Present";
    button.title = isOn ? "Leave presenter mode (Esc)" : "Large type, and nothing else (P)";
    if (!isOn && document.fullscreenElement) document.exitFullscreen();
    this.root.focus({ preventScroll: true });
    this.fit();
  }

  toggleFullScreen() {
    if (document.fullscreenElement) document.exitFullscreen();
    else document.documentElement.requestFullscreen?.().then(() => this.raise());
  }

  /** What went to the top layer last is drawn above the rest. */
  raise() {
    if (!this.isOn) return;
    this.root.hidePopover();
    this.root.showPopover();
  }

  grow(direction) {
    this.own = clamped(this.own * GROWTH ** direction, 0.7, 2);
    this.fit();
  }

  /** Type grows with the screen, as on a slide. Rows must be whole pixels high. */
  fit() {
    const isThere = this.isOn && this.root.isConnected;
    document.documentElement.classList.toggle("ir-explorer-presenting", isThere);
    const size = Math.min(innerWidth / SLIDE.width, innerHeight / SLIDE.height);
    const wanted = this.isOn ? Math.max(size * SLIDE.scale, 1.1) * this.own : 1;
    const scale = Math.round(wanted * 20) / 20;
    if (scale === this.scale) return;
    this.scale = scale;
    this.root.style.setProperty("--scale", scale);
    this.onScale(scale);
  }
}
