// Presenter mode: the code and its view alone on the screen, in large type.

import { clamped } from "../common/counting.js";

const SLIDE = { width: 1280, height: 720, scale: 1.4 };
const GROWTH = 1.12;

export class Presenter {
  /** `onScale` gets how many times larger the type now is. */
  constructor(root, onScale) {
    Object.assign(this, { root, onScale, isOn: false, own: 1, scale: 1 });
    addEventListener("resize", () => this.fit());
  }

  setOn(isOn) {
    if (isOn === this.isOn) return;
    this.isOn = isOn;
    this.root.classList.toggle("presenting", isOn);
    document.documentElement.classList.toggle("ir-explorer-presenting", isOn);
    if (!isOn && document.fullscreenElement) document.exitFullscreen();
    this.root.focus({ preventScroll: true });
    this.fit();
  }

  toggleFullScreen() {
    if (document.fullscreenElement) document.exitFullscreen();
    else document.documentElement.requestFullscreen?.();
  }

  grow(direction) {
    this.own = clamped(this.own * GROWTH ** direction, 0.7, 2);
    this.fit();
  }

  /** Type grows with the screen, as on a slide. Rows must be whole pixels high. */
  fit() {
    const size = Math.min(innerWidth / SLIDE.width, innerHeight / SLIDE.height);
    const wanted = this.isOn ? Math.max(size * SLIDE.scale, 1.1) * this.own : 1;
    const scale = Math.round(wanted * 20) / 20;
    if (scale === this.scale) return;
    this.scale = scale;
    this.root.style.setProperty("--scale", scale);
    this.onScale(scale);
  }
}
