// Keeps the editor's text and the server's in step. `ui/parts/source.py` is the other side.

import { TYPED_IN } from "../workbench/keys.js";

const TYPING_PAUSE_MS = 600;

/** Whether little of the text before is left, at either end. */
export function isOtherText(before, now) {
  const most = Math.min(before.length, now.length);
  let [head, tail] = [0, 0];
  while (head < most && before[head] === now[head]) head++;
  while (head + tail < most && before.at(-1 - tail) === now.at(-1 - tail)) tail++;
  return head + tail < Math.max(before.length, now.length) / 2;
}

export class Work {
  constructor(bench) {
    Object.assign(this, { bench, fields: null, sent: "", isAhead: false, marks: [] });
    if (!bench.isOffline) document.addEventListener("paste", (event) => this.pasted(event));
  }

  get editorHooks() {
    const { bench } = this;
    return {
      onEdit: ({ isPaste }) => this.edited(isPaste),
      onSubmit: () => this.send(),
      onUndo: (direction) => this.undo(direction),
      onPick: (line) => bench.selection.chooseOrigin(line, "editor"),
      opNames: async () => (!bench.isOffline && (await bench.server.lookUp("ops"))) || [],
    };
  }

  /** For a request. */
  get held() {
    return { stamp: this.fields?.stamp, revision: this.fields?.revision };
  }

  /** Returns whether the rest of the answer is about this browser's work. */
  update({ work, marks, opening }) {
    const { bench } = this;
    if (work?.link.isWanted && !this.restoring) this.restore();
    if (this.restoring && bench.server.orders.some(({ name }) => name === "link")) return false;
    this.restoring = false;
    if (work && !(work.stamp <= this.fields?.stamp)) {
      if (work.text !== null && work.revision !== this.fields?.revision) {
        bench.editor.replace(work.text, opening ? null : bench.editor.caret);
        this.sent = bench.editor.text;
        clearTimeout(this.timer);
        this.timer = null;
      }
      this.fields = work;
      bench.address.take(work.link);
      bench.showWork(work);
    }
    // An answer about older text would mark the wrong place.
    const isUnsent = this.timer || this.isTooLarge;
    this.isAhead = Boolean(isUnsent) || bench.server.orders.some(({ name }) => name === "edit");
    this.marks = marks;
    if (!this.isAhead) bench.editor.mark(marks);
    return true;
  }

  /** For a server that has started again, or that lacks a state too large for a link. */
  restore() {
    const { server, address, editor, view } = this.bench;
    const typed = this.isAhead ? editor.text : null;
    server.order("link", { query: address.wholeQuery(), typed });
    Object.assign(this, {
      restoring: true,
      fields: this.fields && { ...this.fields, stamp: -1, revision: -1 },
    });
    view.started = null;
  }

  edited(isPaste) {
    this.isAhead = true;
    this.bench.editor.mark([]);
    clearTimeout(this.timer);
    if (isPaste) this.send(true);
    else this.timer = setTimeout(() => this.send(), TYPING_PAUSE_MS);
  }

  /** Gives a promise that the server has the text. */
  send(isPaste = false) {
    const { editor, server } = this.bench;
    if (!this.isAhead || !this.fields) return this.sending;
    const { text } = editor;
    const { mostBytes, revision } = this.fields;
    clearTimeout(this.timer);
    this.timer = null;
    this.isTooLarge = new Blob([text]).size > mostBytes;
    if (this.isTooLarge) {
      const message = `the input is larger than the limit of ${mostBytes / 1e6} MB`;
      editor.mark([{ severity: "error", message }]);
    } else if (text !== this.sent) {
      const isNew = isPaste && isOtherText(this.sent, text);
      this.sent = text;
      this.sending = server.order("edit", { revision, text, is_new: isNew });
    } else if (!server.orders.length) {
      this.isAhead = false;
      editor.mark(this.marks);
    }
    return this.sending;
  }

  /** Outside any field, a paste takes the place of the source. */
  pasted(event) {
    const text = event.clipboardData.getData("text");
    const [target] = event.composedPath();
    if (!text.trim() || target.matches?.(TYPED_IN) || target.closest?.("dialog")) return;
    event.preventDefault();
    this.bench.editor.replace(text);
    this.edited(true);
  }

  undo() {}
}
