// Draws a picture from its JSON (pictures/model.py) alone.

import { action, element, holding } from "../common/dom.js";
import { DescriptorPicture } from "./descriptor.js";
import { LanesPicture } from "./lanes.js";
import { AccessPicture, ProductPicture } from "./tiles.js";

const PICTURE_KINDS = {
  descriptor: DescriptorPicture,
  lanes: LanesPicture,
  access: AccessPicture,
  product: ProductPicture,
};
const EM_FOR_16_ROWS = 37;

export class Picture {
  /** `edit` gets `{ setting, value }` or `{ undo }`. Without it, nothing can be changed. */
  constructor(edit) {
    this.edit = edit;
    this.node = element("div", "picture");
    this.status = Object.assign(element("div", "pic-status"), { role: "status" });
    this.readout = Object.assign(element("p", "pic-readout"), { ariaLive: "polite" });
    this.forget();
    new ResizeObserver(() => {
      if (this.drawn && this.node.clientHeight && this.roomForRows() !== this.mostRows) this.draw();
    }).observe(this.node);
  }

  /** Eight rows are a swizzle's whole pattern. */
  roomForRows() {
    const height = this.node.clientHeight / Number.parseFloat(getComputedStyle(this.node).fontSize);
    return height && height < EM_FOR_16_ROWS ? 8 : 16;
  }

  /** What the user moved or tried lasts until another op is selected. */
  forget() {
    Object.assign(this, { kept: {}, drawn: null });
    this.say("");
  }

  show(data) {
    const drawn = JSON.stringify(data);
    if (drawn === this.drawn) return;
    Object.assign(this, { data, drawn });
    this.draw();
  }

  draw() {
    const { data, readout, kept } = this;
    const focused = this.node.getRootNode().activeElement?.dataset.control;
    readout.replaceChildren();
    this.mostRows = this.roomForRows();
    const view = new PICTURE_KINDS[data.kind](data, {
      readout,
      kept,
      notes: (data.notes ?? []).map((note) => element("p", "pic-note", note)),
      mostRows: this.mostRows,
      onChange: this.node.closest(".offline") ? null : this.edit,
      redraw: () => this.draw(),
    });
    const parts = [
      holding("div", "pic-head", element("h3", "", view.title), this.status),
      ...data.warnings.map((warning) => element("p", "pic-verdict refused", warning)),
      ...view.nodes,
    ];
    this.node.replaceChildren(...parts.filter(Boolean));
    this.focus(focused);
  }

  focus(control) {
    const controls = [...this.node.querySelectorAll("[data-control]")];
    controls.find(({ dataset }) => dataset.control === control)?.focus({ preventScroll: true });
  }

  say(words, { isProblem = false, canUndo = false, isBusy = false } = {}) {
    const undo = action("", "Undo", () => {
      this.focus(`swizzle ${this.data.settings.swizzle}`);
      this.edit({ undo: true });
    });
    this.status.classList.toggle("problem", isProblem);
    this.status.replaceChildren(words, canUndo ? undo : "");
    this.node.ariaBusy = isBusy;
  }
}
