// A box over its tensor, in their last two dimensions. The box can be dragged.

import { clamped } from "../common/counting.js";
import { element, holding } from "../common/dom.js";

const OPEN_TENSOR_BOXES = 3;
const MOST_TILE_LINES = 24;

export class TensorMapView {
  /** `onPoint` gets an element of the box, and `onMove` a corner; both as [row, column]. */
  constructor(onPoint, onMove) {
    const names = ["tensor", "box", "inside", "dot"];
    this.parts = Object.fromEntries(names.map((name) => [name, element("div", `pic-${name}`)]));
    this.node = holding("div", "pic-map", ...Object.values(this.parts));
    this.node.ariaHidden = true; // the fields below it say the same
    this.node.addEventListener("pointerdown", (event) => {
      const at = this.under(event);
      this.grip = this.within(at) ?? this.box.map((size) => Math.floor(size / 2));
      this.node.setPointerCapture(event.pointerId);
      if (this.within(at)) onPoint(this.grip);
      else onMove(at.map((index, axis) => index - this.grip[axis]));
    });
    this.node.addEventListener("pointermove", (event) => {
      const at = this.under(event);
      if (this.grip) onMove(at.map((index, axis) => index - this.grip[axis]));
      else if (this.within(at)) onPoint(this.within(at));
    });
    this.node.addEventListener("lostpointercapture", () => {
      this.grip = null;
    });
  }

  under({ clientX, clientY }) {
    const { top, left, width, height } = this.node.getBoundingClientRect();
    return [(clientY - top) / height, (clientX - left) / width].map((share, axis) => {
      const [start, length] = this.extent[axis];
      return Math.floor(start + clamped(share, 0, 1) * length);
    });
  }

  within(at) {
    const inBox = at.map((index, axis) => index - this.corner[axis]);
    return inBox.every((index, axis) => index >= 0 && index < this.box[axis]) ? inBox : null;
  }

  place(name, starts, ends) {
    const [[top, height], [left, width]] = this.extent.map(([start, length], axis) => [
      `${(100 * (starts[axis] - start)) / length}%`,
      `${(100 * (ends[axis] - starts[axis])) / length}%`,
    ]);
    this.parts[name].hidden = starts.some((start, axis) => start >= ends[axis]);
    Object.assign(this.parts[name].style, { top, left, height, width });
  }

  /** A size of the tensor may be null. `isInside` is about the other dimensions. */
  show({ tensor, box, corner, point, isInside }) {
    Object.assign(this, { box, corner });
    const ends = corner.map((start, axis) => start + box[axis]);
    const sizes = tensor.map(
      (size, axis) => size ?? Math.max(OPEN_TENSOR_BOXES * box[axis], ends[axis] + box[axis] / 2),
    );
    // The scale must not change under a pointer that drags.
    if (!this.grip) {
      this.extent = sizes.map((size, axis) => {
        const [low, high] = [Math.min(0, corner[axis]), Math.max(size, ends[axis])];
        const margin = 0.1 * (high - low);
        return [low - margin, high - low + 2 * margin];
      });
      const ratio = this.extent[1][1] / this.extent[0][1];
      this.node.style.aspectRatio = clamped(ratio, 1, 3);
    }
    this.place("tensor", [0, 0], sizes);
    this.place("box", corner, ends);
    const innerStarts = corner.map((start) => Math.max(start, 0));
    const innerEnds = ends.map((end, axis) => (isInside ? Math.min(end, sizes[axis]) : 0));
    this.place("inside", innerStarts, innerEnds);
    const dot = point.map((index, axis) => corner[axis] + index);
    this.place("dot", dot, [dot[0] + 1, dot[1] + 1]);
    const { style, classList } = this.parts.tensor;
    const tile = (axis) =>
      sizes[axis] > MOST_TILE_LINES * box[axis] ? "200%" : `${(100 * box[axis]) / sizes[axis]}%`;
    style.backgroundSize = `${tile(1)} ${tile(0)}`;
    classList.toggle("open-down", tensor[0] === null);
    classList.toggle("open-across", tensor[1] === null);
  }
}
