// This tab's own record. Its id is in the tab's entry of the browser's history, which a reload keeps
// and a link lacks.

import { Keeping, lastWordsOf, newRecordId } from "./keeping.js";

const SAVE_AFTER_MS = 500;
const KEPT_UNDO_LIMITS = { entries: 200, characters: 12_000_000 };
const NOT_KEPT =
  "This browser cannot store your work, and it is too large for the address, so a reload would lose it.";

export class TabRecord {
  constructor(bench) {
    Object.assign(this, { bench, id: newRecordId(), version: 0, written: new Map() });
    this.keeping = new Keeping();
    window.addEventListener("pagehide", () => this.close());
    window.addEventListener("pageshow", () => {
      this.isClosed = false;
    });
    // Other tabs may have crowded the record out meanwhile.
    document.addEventListener("visibilitychange", () => this.version && this.save());
  }

  /** A promise of what this tab held before, or null if it is new. A copy of an open tab goes on
   * under another id. */
  resume() {
    const id = history.state?.irExplorerWork ?? new URLSearchParams(location.search).get("kept");
    return (
      id &&
      this.keeping.find(id).then((found) => {
        if (found?.wasClosed) Object.assign(this, { id, version: found.version });
        return found;
      })
    );
  }

  saveSoon() {
    clearTimeout(this.timer);
    if (this.written.size) this.timer = setTimeout(() => this.save(), SAVE_AFTER_MS);
    else this.save();
  }

  /** Someone who only looks at what a link holds leaves nothing behind. */
  async save() {
    const { work, address, notices } = this.bench;
    const { past } = work;
    clearTimeout(this.timer);
    if (!(past.next(-1) || past.next(1) || address.link?.fits === false)) return;
    const { id, written, keeping } = this;
    const version = ++this.version;
    const link = work.isAhead ? null : address.link;
    written.set(version, past.now.text);
    if (history.state?.irExplorerWork !== id) {
      history.replaceState({ ...history.state, irExplorerWork: id }, "");
    }
    try {
      await keeping.save({ id, version, link, history: past.within(KEPT_UNDO_LIMITS) }, true);
      if (!this.isClosed) keeping.setLastWords(id, null);
      for (const older of written.keys()) if (older < version) written.delete(older);
      notices.set("keeping", null);
    } catch {
      if (written.size > 1) written.delete(version);
      notices.set("keeping", work.isTooLarge || address.link?.fits === false ? NOT_KEPT : null);
    }
  }

  close() {
    if (!this.written.size) return;
    this.isClosed = true;
    this.save();
    this.keeping.setLastWords(this.id, lastWordsOf(this.bench.work.past.now, this.written));
  }
}
