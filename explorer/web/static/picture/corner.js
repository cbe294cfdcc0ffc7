// Where a box stands in its tensor, and which of it is out of bounds. The user can move it.

import { clamped, productOf } from "../common/counting.js";
import { action, element, holding } from "../common/dom.js";
import { captioned, numberField, sizesText } from "./parts.js";
import { TensorMapView } from "./tensor.js";

const lastTwo = (list, filler) => (list.length > 1 ? list.slice(-2) : [filler, list[0]]);
const endOf = (size) => size ?? Number.POSITIVE_INFINITY;

/** The elements of a box that lie in its tensor. A size of the tensor may be null. */
export function countInside(box, corner, tensor) {
  const before = (end, axis) => clamped(end - corner[axis], 0, box[axis]);
  return productOf(tensor.map((size, axis) => before(endOf(size), axis) - before(0, axis)));
}

export class Placement {
  /** `onPoint` gets a row and a column of the box, or nothing if the box has moved. */
  constructor(data, box, kept, onPoint) {
    Object.assign(this, { data, box, kept, onPoint });
    this.corner = kept.corner?.length === data.corner.length ? kept.corner : this.givenCorner();
    this.tensor = data.tensor.map((size, axis) => size ?? kept.tensor?.[axis] ?? null);
    const rank = this.corner.length;
    this.map = new TensorMapView(
      ([row, column]) => onPoint(kept.point[0] - (this.indices.at(-2) ?? 0) + row, column),
      ([row, column]) => {
        const aligned = Math.round(column / box.perPiece) * box.perPiece;
        this.move([...this.corner.slice(0, -2), row, aligned].slice(-rank));
      },
    );
    this.fields = this.corner.map((start, axis) => {
      const typed = (number) => number !== null && this.move(this.corner.with(axis, number), axis);
      const step = axis === rank - 1 ? box.perPiece : 1;
      return numberField(`Corner, dimension ${axis}`, start, typed, { step });
    });
    this.whence = element("p", "pic-aside");
    this.bounds = element("p", "pic-bounds");
    const isOpen = data.tensor.includes(null);
    this.node = captioned(
      "Tensor",
      `${sizesText(data.tensor)}${data.tensor_from ? `, from ${data.tensor_from}` : ""}`,
      this.map.node,
      rank > 2 && element("p", "pic-aside", "Its last two dimensions."),
      this.bounds,
      holding("div", "pic-fields", element("span", "", "Corner"), ...this.fields),
      this.whence,
      isOpen && holding("div", "pic-fields", element("span", "", "Size"), ...this.sizeFields()),
      isOpen && element("p", "pic-aside", "The tensor's size is unknown here. Try one."),
    );
    this.describe();
  }

  /** Where the IR gives no coordinate: the last box of a tiling, which hangs over if any does. */
  givenCorner() {
    return this.data.corner.map((given, axis) => {
      const [size, step] = [this.data.tensor[axis], this.box.sizes[axis]];
      return given ?? (size ? Math.floor((size - 1) / step) * step : 0);
    });
  }

  sizeFields() {
    const resize = (axis) => (size) => {
      this.kept.tensor = this.tensor = this.tensor.with(axis, size);
      this.describe();
      this.onPoint();
    };
    return this.data.tensor.map((size, axis) =>
      size === null
        ? numberField(`Tensor size, dimension ${axis}`, this.tensor[axis], resize(axis), { min: 1 })
        : element("span", "", size),
    );
  }

  move(corner, typedAxis) {
    this.kept.corner = this.corner = corner;
    this.fields.forEach((field, axis) => {
      if (axis !== typedAxis) field.value = corner[axis];
    });
    this.describe();
    this.onPoint();
  }

  inTensor(indices) {
    return indices.map((index, axis) => index + this.corner[axis]);
  }

  /** `indices` are those of an element of the box, or only the first few. */
  holds(indices) {
    return this.inTensor(indices).every((at, axis) => at >= 0 && at < endOf(this.tensor[axis]));
  }

  /** What a copy does with elements that are out of bounds. */
  fate(them) {
    const { copy, settings } = this.data;
    const filled = `a load fills ${them} with ${settings.oob === "nan" ? "NaN" : "zero"}`;
    const dropped = `a store drops ${them}`;
    return { load: filled, store: dropped }[copy] ?? `${filled}, and ${dropped}`;
  }

  show(indices) {
    this.indices = indices;
    this.map.show({
      tensor: lastTwo(this.tensor, 1),
      box: lastTwo(this.box.sizes, 1),
      corner: lastTwo(this.corner, 0),
      point: lastTwo(indices, 0),
      isInside: this.holds(indices.slice(0, -2)),
    });
  }

  describe() {
    this.whence.replaceChildren(...this.source());
    const { box, corner } = this;
    const whole = box.rows * box.columns;
    const outside = whole - countInside(box.sizes, corner, this.tensor);
    const atLeast = this.tensor.includes(null) ? "At least " : "";
    const faults = [
      corner.at(-1) % box.perPiece && "A box must start at a multiple of 16 bytes in its row.",
      this.data.copy === "store" && Math.min(...corner) < 0 && "A store cannot start below 0.",
    ];
    const none = atLeast ? "" : "All of the box is in bounds.";
    this.bounds.replaceChildren(
      outside ? element("span", "pic-key") : "",
      outside ? `${atLeast}${outside} of ${whole} out of bounds: ${this.fate("them")}.` : none,
      ...faults.filter(Boolean).map((fault) => element("b", "pic-fault", ` ${fault}`)),
    );
  }

  /** Whether the corner is the IR's, or an example. */
  source() {
    const { corner, coordinates, copy, copy_line: line } = this.data;
    const written = `the ${copy}${line ? ` on source line ${line}` : ""}`;
    if (corner.every((given, axis) => given === this.corner[axis])) {
      return [`From ${written}${corner.length > 1 ? ", which lists it innermost first" : ""}.`];
    }
    if (!corner.includes(null)) {
      const back = action("link", `Back to ${written}`, () => this.move(this.givenCorner()));
      return ["An example. ", back];
    }
    const open = [...new Set(coordinates.filter((_, axis) => corner[axis] === null))];
    const why = `, as ${open.join(", ")} ${open.length > 1 ? "are" : "is"} not constant`;
    return [`An example${open.length ? why : ""}. Drag the box to move it.`];
  }
}
