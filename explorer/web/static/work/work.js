// The work: keeps the editor, the history and the server in step. `ui/parts/source.py` is the other
// side. Each change enters the history when it comes on screen, so none can hide another.

import { changeBetween, withNewlines } from "../editor/buffer.js";
import { TYPED_IN } from "../workbench/keys.js";
import { queryOf, viewIn } from "./address.js";
import { watchConnection } from "./connection.js";
import { Earlier } from "./earlier.js";
import { TabRecord } from "./tab-record.js";
import { UndoHistory } from "./undo.js";

const TYPING_PAUSE_MS = 600;
const UNDO_PAUSE_MS = 80;
/** An undo waits this long for a change that is on its way, as that is the one to undo. */
const UNDO_PATIENCE_MS = 1_500;
const AN_EDIT = "the edit";
const VIEW_OF_A_TRACE = ["step", "op", "value", "panel", "answers", "filter"];

/** Whether little of the text before is left, at either end. */
export function isOtherText(before, now) {
  const { removed } = changeBetween(before, now);
  return before.length - removed.length < Math.max(before.length, now.length) / 2;
}

/** What the server did between two of its answers, and whether the text is then a person's own. */
function natureOf({ setup, uploads }, now, hasText) {
  if (!hasText) {
    if (now.setup.lesson !== setup.lesson) return ["the change of lesson"];
    return [now.setup.engine === setup.engine ? "the change of passes" : "the engine"];
  }
  if (now.sample) return ["the sample", false];
  if (now.lesson && now.lesson !== setup.lesson) return ["the lesson", false];
  if (now.uploads > uploads) return ["the file", true];
  return now.log?.number ? ["the dump", false] : ["the change of the source"];
}

export class Work {
  constructor(bench) {
    Object.assign(this, { bench, fields: null, past: null, sent: "", marks: [] });
    if (bench.isOffline) return;
    document.addEventListener("paste", (event) => this.pasted(event));
    watchConnection(bench);
    this.record = new TabRecord(bench);
    this.earlier = new Earlier(bench, this.record);
    this.isBare = !location.search;
    this.resuming = this.record.resume()?.then((found) => {
      Object.assign(this, { resuming: null, resumed: found });
    });
  }

  get editorHooks() {
    const { bench } = this;
    return {
      onEdit: (kind) => this.edited(kind),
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

  isOrdered(...names) {
    return this.bench.server.orders.some(({ name }) => names.includes(name));
  }

  /** Until the server has the work that the browser put back, it answers about other work. */
  get isPutting() {
    return Boolean(this.toPut) || this.isOrdered("put", "link");
  }

  /** Whether what the server last said is about older text. */
  get isAhead() {
    return Boolean(this.timer || this.isTooLarge) || this.isPutting || this.isOrdered("edit");
  }

  /** Returns whether the rest of the answer is about this browser's work. */
  update({ work, marks, opening, outcomes }) {
    if (work && !this.past) this.begin(work);
    if (this.isPutting) return false;
    const put = outcomes?.[this.putNumber];
    // Passes that came with a paste go with its undo.
    const setup = put?.value ?? outcomes?.[this.editNumber]?.value;
    if (setup) Object.assign(this.past.now, { setup });
    if (outcomes?.[this.editNumber]) this.editNumber = null;
    if (work && !(work.stamp <= this.fields?.stamp))
      this.take(work, Boolean(opening), Boolean(put));
    if (put) this.putNumber = null;
    this.marks = marks;
    if (!this.isAhead) this.bench.editor.mark(marks);
    return true;
  }

  /** The server has opened the address. A tab that was loaded again may know better. */
  begin(work) {
    const { editor } = this.bench;
    const { past, link } = this.resumed ?? {};
    const now = { text: withNewlines(work.text), setup: work.setup, caret: 0, isOwn: false };
    this.past = past ?? new UndoHistory({ now: { ...now, view: {} } });
    editor.replace(this.past.now.text, past ? past.now.caret : null);
    this.sent = editor.text;
    this.first = work;
    const isKnown = link && link.work === new URLSearchParams(location.search).get("s");
    if (past && !isKnown) this.putBack(link, viewIn(location.search));
    this.changed();
    this.earlier.offer(this.isBare && !past);
  }

  take(work, isAnew, wasPut) {
    const { bench, past, fields } = this;
    const { editor } = bench;
    const text = work.text === null || work.revision === fields?.revision ? null : work.text;
    // What was put comes back, and typing may have gone on since.
    const isEcho = (wasPut || !fields) && text !== null && withNewlines(text) === this.sent;
    const hasText = text !== null && !isEcho && withNewlines(text) !== editor.text;
    if (!wasPut) this.noteMoment();
    if (hasText) {
      if (this.sent !== editor.text || this.isOrdered("edit")) {
        bench.notices.say("what you typed meanwhile is one Undo away", "info");
      }
      editor.replace(text, isAnew ? null : editor.caret);
      this.stopSending();
    }
    if (text !== null && !isEcho) this.sent = editor.text;
    if (hasText && this.isOrdered("edit")) {
      this.sent = null; // the server may yet take that edit
      this.sendAfter(0);
    }
    const [label, isOwn = past.now.isOwn] = natureOf({ ...fields, ...past.now }, work, hasText);
    if (hasText && isAnew) this.earlier.setAside(past.now);
    this.fields = work;
    bench.address.take(work.link);
    this.enter({ setup: work.setup, isOwn }, label);
    bench.showWork(work);
    this.record.save();
  }

  /** Where a person is, for the undo that comes back here. */
  noteMoment(caret = this.bench.editor.caret) {
    const { now } = this.past;
    const { parameters } = this.bench.view;
    now.caret = caret;
    if (this.isPutting) return;
    now.view = Object.fromEntries(VIEW_OF_A_TRACE.map((name) => [name, parameters[name] ?? ""]));
  }

  /** The editor's text, with the rest of a moment. */
  enter(moment, label, time = null) {
    const { text, caret } = this.bench.editor;
    const { now } = this.past;
    const abandoned = this.past.record({ ...moment, text, caret }, label, time);
    if (abandoned) this.earlier.setAside(abandoned);
    if (now !== this.past.now) this.changed();
  }

  changed() {
    const { root, notices, pictures } = this.bench;
    for (const [name, direction, keys] of [
      ["Undo", -1, "Ctrl+Z"],
      ["Redo", 1, "Ctrl+Shift+Z"],
    ]) {
      const button = root.querySelector(`.bar [data-command=${name.toLowerCase()}]`);
      const entry = this.past.next(direction);
      const title = entry ? `${name} ${entry.label} (${keys})` : `Nothing to ${name.toLowerCase()}`;
      if (button.title !== title) Object.assign(button, { title, ariaDisabled: String(!entry) });
    }
    notices.set("earlier", null);
    pictures.edited = null;
    this.record.saveSoon();
  }

  edited({ isPaste, isTyping, caretBefore }) {
    if (!this.past) return;
    this.noteMoment(caretBefore);
    const replacesAll = isPaste && isOtherText(this.past.now.text, this.bench.editor.text);
    if (replacesAll) this.earlier.setAside(this.past.now);
    this.sendAfter(TYPING_PAUSE_MS);
    this.enter({ isOwn: true }, AN_EDIT, isTyping ? performance.now() : null);
    if (isPaste) this.send(replacesAll);
  }

  sendAfter(delay) {
    clearTimeout(this.timer);
    this.timer = setTimeout(() => this.send(), delay);
  }

  stopSending() {
    clearTimeout(this.timer);
    Object.assign(this, { timer: null, isTooLarge: false });
  }

  /** Gives a promise that the server has the text. */
  send(isNew = false) {
    const { editor, server } = this.bench;
    if (!this.timer) return this.sending;
    const { mostBytes } = this.fields ?? this.first;
    const { toPut, isPutting } = this;
    this.stopSending();
    this.isTooLarge =
      editor.text.length * 3 > mostBytes && new Blob([editor.text]).size > mostBytes;
    const text = this.isTooLarge ? "" : editor.text;
    const is_too_large = this.isTooLarge;
    const isSent = text === this.sent && is_too_large === Boolean(this.wasTooLarge);
    this.wasTooLarge = is_too_large;
    if (is_too_large) {
      const message = `the input is larger than the limit of ${mostBytes / 1e6} MB`;
      editor.mark([{ severity: "error", message }]);
    }
    if (toPut) {
      const { view = null } = { ...server.withdraw("put", "edit"), ...toPut };
      this.toPut = null;
      this.sent = text;
      this.sending = server.order("put", { text, setup: this.past.now.setup, view, is_too_large });
      this.putNumber = server.count;
    } else if (!isSent) {
      const revision = isPutting ? null : this.fields.revision;
      const is_new = Boolean(server.withdraw("edit").is_new) || isNew;
      this.sent = text;
      this.sending = server.order("edit", { revision, text, is_new, is_too_large });
      this.editNumber = server.count;
    } else if (!this.isAhead) editor.mark(this.marks);
    return this.sending;
  }

  /** Has the server take the present moment. With no `view`, the step on screen stays. */
  put(view, delay) {
    this.toPut = { ...this.toPut, ...(view && { view }) };
    this.sendAfter(delay);
  }

  /** For a server that lacks the work. A `link` has the launch of the Run form too. */
  putBack(link, view) {
    const { server } = this.bench;
    if (!link) return this.put(view, 0);
    server.order("link", { query: queryOf({ ...link, fits: true }, view).slice(1) });
    this.putNumber = server.count;
  }

  /** For a server that has started again. `wasAhead` says that the old one never had the latest. */
  restore(wasAhead) {
    const { address, view } = this.bench;
    if (!this.past) return;
    this.putBack(wasAhead ? null : address.link, view.parameters);
    this.fields &&= { ...this.fields, stamp: -1, revision: -1, uploads: 0 };
    view.started = null;
  }

  async undo(direction) {
    const { editor, server } = this.bench;
    if (!this.past) return;
    const coming = server.orders.findLast(({ name }) => !["edit", "put", "link"].includes(name));
    if (coming && !coming.isLate) {
      const patience = new Promise((resolve) => setTimeout(resolve, UNDO_PATIENCE_MS));
      await Promise.race([coming.outcome, patience]);
      coming.isLate = true;
    }
    this.noteMoment();
    const { text: left } = this.past.now;
    const entry = this.past.move(direction);
    if (!entry) return;
    const { text, caret, view } = this.past.now;
    if (text !== left) editor.replace(text, caret);
    const isSmall = entry.label === AN_EDIT && !isOtherText(left, text);
    this.put(
      isSmall ? null : { ...view, tab: this.bench.view.settings.tab || "Graph" },
      UNDO_PAUSE_MS,
    );
    this.changed();
  }

  /** A moment of another history becomes the next of this one. */
  open({ text, setup, view }) {
    this.noteMoment();
    this.earlier.setAside(this.past.now);
    this.bench.editor.replace(text);
    this.put({ step: view.step ?? "" }, 0);
    this.enter({ setup, view, isOwn: true }, "the earlier work");
  }

  /** Outside any field, a paste takes the place of the source. */
  pasted(event) {
    const text = event.clipboardData.getData("text");
    const [target] = event.composedPath();
    if (!text.trim() || target.matches?.(TYPED_IN) || target.closest?.("dialog")) return;
    event.preventDefault();
    const { editor } = this.bench;
    const edit = { from: 0, to: editor.text.length, text: withNewlines(text), selection: [0] };
    editor.edit(edit, { isPaste: true });
  }
}
