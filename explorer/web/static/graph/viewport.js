// Zooms and pans a drawing. It is a plain scrolling box, so the wheel does what it does anywhere.

import { clamped } from "../common/counting.js";

const DRAG_FROM = 4; // pixels
const FITTED = 0;
export const GRAPH_SCROLLBAR = 12;

export class GraphViewport {
  /** What the user has zoomed to, if anything; or `FITTED`. */
  ownScale = null;

  constructor(canvas) {
    this.canvas = canvas;
    canvas.addEventListener("wheel", (event) => this.wheel(event), { passive: false });
    canvas.addEventListener("pointerdown", (event) => this.drag(event));
    for (const type of ["touchstart", "touchmove"]) {
      canvas.addEventListener(type, (event) => this.pinch(event), { passive: false });
    }
  }

  /** With no `scale`, all of it is fitted in, if that leaves it as large as `legible`. */
  show(svg, scale, legible) {
    this.svg = svg;
    const [, , width, height] = svg.getAttribute("viewBox").split(" ").map(Number);
    Object.assign(this, { width, height });
    const least = this.ownScale === FITTED ? 0 : legible;
    this.resize(this.ownScale || scale || Math.max(this.fitting, least));
  }

  get fitting() {
    const { offsetWidth, offsetHeight } = this.canvas;
    return Math.min((offsetWidth - 4) / this.width, (offsetHeight - 2) / this.height, 1.5);
  }

  resize(scale) {
    this.scale = scale;
    this.svg.setAttribute("width", Math.floor(this.width * scale));
    this.svg.setAttribute("height", Math.floor(this.height * scale));
  }

  fit() {
    this.ownScale = FITTED;
    if (this.svg) this.resize(this.fitting);
  }

  /** What lies under the point stays there. */
  zoom(factor, point) {
    if (!this.svg) return;
    const view = this.canvas.getBoundingClientRect();
    const [x, y] = point ?? [view.x + view.width / 2, view.y + view.height / 2];
    const before = this.svg.getBoundingClientRect();
    this.ownScale = clamped(this.scale * factor, Math.min(this.fitting, 0.3), 5);
    this.resize(this.ownScale);
    const after = this.svg.getBoundingClientRect();
    const ratio = after.width / before.width;
    this.canvas.scrollBy(
      after.x + (x - before.x) * ratio - x,
      after.y + (y - before.y) * ratio - y,
    );
  }

  /** Scrolls only the canvas; and unless it `centres`, only if the shape is not in sight. */
  reveal(shape, centres = false) {
    const [box, view] = [shape, this.canvas].map((part) => part.getBoundingClientRect());
    const offset = (low, high) =>
      !centres && box[low] >= view[low] && box[high] <= view[high]
        ? 0
        : (box[low] + box[high] - view[low] - view[high]) / 2;
    this.canvas.scrollBy(offset("left", "right"), offset("top", "bottom"));
  }

  /** A pinch on a touchpad comes as Ctrl and the wheel. */
  wheel(event) {
    if (!event.ctrlKey && !event.metaKey) return;
    event.preventDefault();
    this.zoom(Math.exp(-clamped(event.deltaY, -25, 25) / 120), [event.clientX, event.clientY]);
  }

  pinch(event) {
    if (event.touches.length !== 2) return;
    if (event.cancelable) event.preventDefault();
    const [one, other] = event.touches;
    const span = Math.hypot(one.clientX - other.clientX, one.clientY - other.clientY);
    const middle = [(one.clientX + other.clientX) / 2, (one.clientY + other.clientY) / 2];
    if (event.type === "touchmove" && this.span) this.zoom(span / this.span, middle);
    this.span = span;
  }

  /** Once it holds the pointer, the click at the end goes to the canvas and selects nothing. */
  drag(down) {
    const { canvas } = this;
    const isOnScrollbar =
      down.target === canvas &&
      (down.offsetX > canvas.clientWidth || down.offsetY > canvas.clientHeight);
    if (down.pointerType === "touch" || down.button || isOnScrollbar) return;
    const { scrollLeft, scrollTop } = canvas;
    const done = new AbortController();
    const move = (event) => {
      const [across, along] = [event.clientX - down.clientX, event.clientY - down.clientY];
      if (!event.buttons) done.abort();
      else if (Math.hypot(across, along) > DRAG_FROM || canvas.hasPointerCapture(down.pointerId)) {
        canvas.setPointerCapture(down.pointerId);
        canvas.scrollTo(scrollLeft - across, scrollTop - along);
      }
    };
    canvas.addEventListener("pointermove", move, { signal: done.signal });
    canvas.addEventListener("pointerup", () => done.abort(), { signal: done.signal });
  }
}
