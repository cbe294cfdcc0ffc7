// What the browser keeps: a record for each tab's work, with its history, and one for each text that
// was set aside. IndexedDB holds them, and a small head of each for the list. It cannot be relied on
// while a page closes, so what a record then lacks goes into localStorage, as the tab's last words.

import { changeBetween, withChange } from "../editor/buffer.js";
import { UndoHistory } from "./undo.js";

export const KEPT_FORMAT = 1;
export const KEPT_LIMITS = { records: 20, characters: 100_000_000 };
const DATABASE = "ir-explorer";
const OPENING_MS = 3_000;

const lastWordsKey = (id) => `ir-explorer-last-words ${id}`;
export const newRecordId = () => crypto.getRandomValues(new BigUint64Array(1))[0].toString(36);

/** `written` has the text of each version of the record that may be the last to arrive. */
export function lastWordsOf({ text, ...now }, written) {
  const changes = [...written].map(([version, old]) => [version, changeBetween(old, text)]);
  return { format: KEPT_FORMAT, now, changes: Object.fromEntries(changes) };
}

/** The history of a record, and its `link` if that still holds the same work. */
export function reopenedWork(record, lastWords) {
  if (record?.format !== KEPT_FORMAT) return null;
  const past = new UndoHistory(record.history);
  const change = lastWords?.changes?.[record.version];
  const { now } = past;
  if (change) past.record({ ...lastWords.now, text: withChange(now.text, change) }, "the edit");
  return { past, link: past.now === now ? record.link : null };
}

/** The newest stay. Tabs and texts set aside are counted apart, so neither crowds the other out. */
export function surplusOf(heads) {
  const counts = { true: 0, false: 0 };
  let size = 0;
  return heads
    .toSorted((one, other) => other.time - one.time)
    .filter((head, index) => {
      size += head.size;
      const isOneTooMany = ++counts[head.isTab] > KEPT_LIMITS.records;
      return isOneTooMany || (index > 0 && size > KEPT_LIMITS.characters);
    });
}

/** Tells two texts apart in the list, without reading either. */
export function printOf(text) {
  let hash = 0;
  for (let at = 0; at < text.length; at++) hash = (Math.imul(hash, 31) + text.charCodeAt(at)) | 0;
  return `${text.length}:${hash}`;
}

function headOf({ id, history: { now, done = [], undone = [] } }, isTab) {
  const start = now.text.slice(0, 20_000);
  const [title = ""] = /@[\w$.-]+/.exec(start) ?? /\S.{0,39}/.exec(start) ?? [];
  const sizes = [...done, ...undone].map(
    ({ change }) => change.removed.length + change.inserted.length,
  );
  const size = sizes.reduce((sum, each) => sum + each, now.text.length);
  const isListed = now.isOwn && Boolean(title);
  const about = { title, characters: now.text.length, pipeline: now.setup.pipeline };
  return { id, time: Date.now(), isTab, isListed, size, print: printOf(now.text), ...about };
}

const whenDone = (request, event = "success") =>
  new Promise((resolve, reject) => {
    request.addEventListener(event, () => resolve(request.result));
    for (const type of ["error", "abort"])
      request.addEventListener(type, () => reject(request.error));
  });

/** Storage may be full or switched off. */
function ifStorable(use) {
  try {
    return use(localStorage);
  } catch {
    return null;
  }
}

export class Keeping {
  constructor() {
    this.opened = new Promise((resolve, reject) => {
      const request = indexedDB.open(DATABASE, 1);
      request.onupgradeneeded = () => {
        for (const name of ["records", "heads"]) {
          request.result.createObjectStore(name, { keyPath: "id" });
        }
      };
      whenDone(request).then(resolve, reject);
    });
    this.opened.catch(() => {});
  }

  async read(store, ask) {
    const late = new Promise((resolve) => setTimeout(resolve, OPENING_MS));
    try {
      const database = await Promise.race([this.opened, late]);
      return await whenDone(ask(database.transaction(store).objectStore(store)));
    } catch {
      return null;
    }
  }

  /** The newest first. */
  async heads() {
    const heads = (await this.read("heads", (store) => store.getAll())) ?? [];
    return heads.sort((one, other) => other.time - one.time);
  }

  /** `wasClosed` says that no open tab writes this record. */
  async find(id) {
    const record = await this.read("records", (store) => store.get(id));
    const lastWords = ifStorable((storage) => JSON.parse(storage.getItem(lastWordsKey(id))));
    const found = reopenedWork(record, lastWords);
    return found && { ...found, version: record.version, wasClosed: Boolean(lastWords) };
  }

  async write(change) {
    const transaction = (await this.opened).transaction(["records", "heads"], "readwrite");
    change(transaction.objectStore("records"), transaction.objectStore("heads"));
    transaction.commit();
    await whenDone(transaction, "complete");
  }

  save(fields, isTab) {
    const record = { format: KEPT_FORMAT, ...fields };
    return this.write((records, heads) => {
      records.put(record);
      heads.put(headOf(record, isTab));
    });
  }

  async forget(heads) {
    if (!heads.length) return;
    for (const { id } of heads) this.setLastWords(id, null);
    await this.write((...stores) => {
      for (const store of stores) for (const { id } of heads) store.delete(id);
    });
  }

  setLastWords(id, lastWords) {
    ifStorable((storage) => {
      storage.removeItem(lastWordsKey(id));
      if (!lastWords) return;
      storage.setItem(lastWordsKey(id), "{}"); // all that stays, if the rest does not fit
      storage.setItem(lastWordsKey(id), JSON.stringify(lastWords));
    });
  }
}
