// Dragging a pass to another place. Meanwhile all passes are folded, so that any place is near.

import { clamped } from "../common/counting.js";
import { element } from "../common/dom.js";

const DRAG_PIXELS = 6;

export class Dragging {
  /** `onDrop` gets the group, and by how many rows it moves. */
  constructor(tree, onDrop) {
    Object.assign(this, { tree, onDrop, isOn: false, mark: element("div", "drop-mark") });
  }

  /** A press that does not move is a click. */
  start(press, { group, level }, onClick) {
    const done = new AbortController();
    const listen = (type, listener) =>
      addEventListener(type, listener, { signal: done.signal, capture: true });
    const canMove = level === 1 && group.row !== undefined && !this.tree.bench.isOffline;
    let gap = group.row;
    const finish = () => {
      done.abort();
      if (this.isOn) this.setOn(false);
    };
    listen("mousemove", ({ clientY }) => {
      if (!this.isOn && canMove && Math.abs(clientY - press.clientY) > DRAG_PIXELS)
        this.setOn(true);
      if (this.isOn) gap = this.gapAt(clientY);
    });
    listen("mouseup", () => {
      const by = gap - group.row - (gap > group.row ? 1 : 0);
      if (!this.isOn) onClick();
      else if (by) this.onDrop(group, by);
      finish();
    });
    listen("keydown", ({ key }) => key === "Escape" && finish());
  }

  setOn(isOn) {
    const { list, scroller } = this.tree;
    this.isOn = scroller.classList.toggle("dragging", isOn);
    if (isOn) list.space.append(this.mark);
    else this.mark.remove();
    this.tree.fill();
  }

  /** The row before which the pass would land. */
  gapAt(y) {
    const { list, scroller } = this.tree;
    const { top, bottom } = scroller.getBoundingClientRect();
    scroller.scrollBy(0, y - clamped(y, top + list.height, bottom - list.height));
    const own = list.items.flatMap(({ group }, index) => (group?.row === undefined ? [] : [index]));
    const place = Math.round((y - top + scroller.scrollTop) / list.height);
    const gap = own.filter((index) => index < place).length;
    this.mark.style.top = `${(own[gap] ?? own.at(-1) + 1) * list.height}px`;
    return gap;
  }
}
