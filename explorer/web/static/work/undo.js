// The one history of the work. A moment is `{ text, setup, caret, view, isOwn }`, where `setup` is
// all else that is traced. Only the present has its whole text; an entry has the change.

import { changeBetween, withChange } from "../editor/buffer.js";

export const UNDO_LIMITS = { entries: 1_000, characters: 60_000_000 };
const TYPING_GROUP_MS = 1_000;

const reversed = ({ at, removed, inserted }) => ({ at, removed: inserted, inserted: removed });

/** One change for two in a row. `between` is the text after the first. */
function joinedChange(first, between, second) {
  const at = Math.min(first.at, second.at);
  const end = Math.max(first.at + first.inserted.length, second.at + second.removed.length);
  const made = (change) => withChange(between.slice(at, end), { ...change, at: change.at - at });
  return { at, removed: made(reversed(first)), inserted: made(second) };
}

/** The case and the dump come back with an undo, but choosing one is nothing to undo. */
const isSameSetup = (one, other) =>
  ["pipeline", "engine", "lesson"].every((key) => one[key] === other[key]);

/** The last of the entries that fit. */
function lastThatFit(entries, { entries: most, characters }) {
  let left = characters;
  const tooMany = entries.findLastIndex(({ change }) => {
    left -= change.removed.length + change.inserted.length;
    return left < 0;
  });
  return entries.slice(tooMany + 1).slice(-most);
}

export class UndoHistory {
  constructor({ now, done = [], undone = [] }) {
    Object.assign(this, { now, done, undone, typed: null });
  }

  /** Keys in a row are one entry, until a pause, a jump, a new line, or a turn to deleting. */
  continues(isDeleting, change, time) {
    const { typed } = this;
    if (!typed || time - typed.time > TYPING_GROUP_MS) return false;
    const distance = Math.abs(change.at - typed.at);
    const isNear = distance <= typed.reach + change.removed.length;
    return isNear && isDeleting === typed.isDeleting && !change.inserted.includes("\n");
  }

  /** `time` is given for a key that was typed. Returns the moment that Redo would have ended on,
   * if this puts it out of reach. */
  record(moment, label, time = null) {
    const { text, ...after } = { ...this.now, ...moment };
    const { text: old, ...before } = this.now;
    if (text === old && isSameSetup(before.setup, after.setup)) {
      this.now.setup = after.setup;
      return null;
    }
    const abandoned = this.undone.reduceRight(
      (at, entry) => ({ ...entry.after, text: withChange(at.text, entry.change) }),
      this.now,
    );
    const lost = abandoned.text === old || abandoned.text === text ? null : abandoned;
    const key = changeBetween(old, text);
    const isDeleting = text.length < old.length && !key.inserted;
    const last = time !== null && this.continues(isDeleting, key, time) && this.done.pop();
    // A copy, as a slice would keep the whole of its text in memory.
    const change = structuredClone(last ? joinedChange(last.change, old, key) : key);
    this.done = lastThatFit(
      [...this.done, { label, change, before: last ? last.before : before, after }],
      UNDO_LIMITS,
    );
    this.typed =
      time === null ? null : { time, at: key.at, reach: key.inserted.length, isDeleting };
    Object.assign(this, { now: { text, ...after }, undone: [] });
    return lost;
  }

  /** What Undo (-1) or Redo (1) would take, if anything. */
  next(direction) {
    return (direction < 0 ? this.done : this.undone).at(-1);
  }

  /** Gives the entry that it went over, if there was one. */
  move(direction) {
    const [from, to] = direction < 0 ? [this.done, this.undone] : [this.undone, this.done];
    const entry = from.pop();
    if (!entry) return null;
    to.push(entry);
    const change = direction < 0 ? reversed(entry.change) : entry.change;
    const [left, reached] = direction < 0 ? ["after", "before"] : ["before", "after"];
    entry[left] = { ...entry[left], view: this.now.view, setup: this.now.setup };
    this.now = { ...entry[reached], text: withChange(this.now.text, change) };
    this.typed = null;
    return entry;
  }

  /** What the constructor takes. */
  within(limits) {
    const [done, undone] = [this.done, this.undone].map((side) => lastThatFit(side, limits));
    return { now: this.now, done, undone };
  }
}
