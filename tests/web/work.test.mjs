import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { test } from "node:test";
import * as keeping from "../../explorer/web/static/work/keeping.js";
import { UndoHistory } from "../../explorer/web/static/work/undo.js";

const setup = { pipeline: "fold", engine: "", case: 0, lesson: "", dump: "" };
const historyOf = (text) => new UndoHistory({ now: { text, setup, caret: 0, view: {} } });

function textsBack(past) {
  const texts = [];
  while (past.move(-1)) texts.push(past.now.text);
  return texts;
}

test("keys in a row are one entry, until a new line, a deletion, a jump or a pause", () => {
  const past = historyOf("....");
  const keys = ["....a", "....ab", "....ab\n", "....ab\nc", "....ab\n", "....ab", "x....ab"];
  for (const [time, text] of keys.entries()) past.record({ text }, "", time);
  past.record({ text: "xy....ab" }, "", 5_000);
  assert.deepEqual(textsBack(past), ["x....ab", "....ab", "....ab\nc", "....ab", "...."]);
});

test("an undo brings back passes, case, caret and step, and a redo what was left", () => {
  const past = historyOf("a");
  past.record({ setup: { ...setup, case: 2 } }, "");
  Object.assign(past.now, { caret: 1, view: { step: "7" } });
  const before = past.now;
  past.record({ text: "b", setup: { ...setup, pipeline: "cse" }, caret: 0 }, "");
  past.now.view = { step: "3" };
  const after = past.now;
  past.move(-1);
  assert.deepEqual([past.now, past.now.setup.case, past.next(-1)], [before, 2, undefined]);
  past.move(1);
  assert.deepEqual(past.now, after);
});

test("typing after an undo hands over the text that Redo led to", () => {
  const past = historyOf("a");
  for (const text of ["ab", "abc"]) assert.equal(past.record({ text }, ""), null);
  textsBack(past);
  assert.equal(past.record({ text: "ax" }, "").text, "abc");
  assert.deepEqual(textsBack(past), ["a"]);
});

test("a key in a long text costs a key, and the oldest entries go first", () => {
  const long = "x\n".repeat(1_000_000);
  const past = historyOf(long);
  for (const head of ["a", "ab", "abc"]) past.record({ text: head + long }, "");
  assert.ok(JSON.stringify(past.done).length < 2_000);
  const kept = new UndoHistory(past.within({ entries: 9, characters: 2 }));
  assert.deepEqual(textsBack(kept), [`ab${long}`, `a${long}`]);
});

test("a tab's last words complete whichever version of its record arrived", () => {
  const written = new Map([
    [1, "a"],
    [2, "ab"],
  ]);
  const lastWords = keeping.lastWordsOf({ text: "abc", setup }, written);
  for (const [version, text] of written) {
    const record = { format: 1, version, link: "old", history: { now: { text, setup } } };
    const { past, link } = keeping.reopenedWork(record, lastWords);
    assert.deepEqual([past.now.text, link, textsBack(past)], ["abc", null, [text]]);
  }
});

test("a record of format 1 opens whole, and one of a later format is left alone", () => {
  const frozen = new URL("../data/format1-kept-work.json", import.meta.url);
  const { record, lastWords } = JSON.parse(readFileSync(frozen, "utf8"));
  const { past } = keeping.reopenedWork(record, lastWords);
  assert.deepEqual([past.now.text, past.now.setup.pipeline], ["module {}\n// one two", "cse"]);
  assert.deepEqual(textsBack(past), ["module {}\n// one", "module {}\n// one", "module {}\n"]);
  assert.equal(past.now.setup.pipeline, "fold");
  assert.equal(keeping.reopenedWork({ ...record, format: 2 }, null), null);
});

test("the oldest records go, but texts set aside crowd out no tab", () => {
  const aside = Array.from({ length: 22 }, (_, at) => ({ time: at + 1, isTab: false, size: 1 }));
  const gone = (heads) => keeping.surplusOf(heads).map(({ time }) => time);
  assert.deepEqual(gone([{ time: 0, isTab: true, size: 1 }, ...aside]), [2, 1]);
  assert.deepEqual(gone([1, 2, 3].map((time) => ({ time, isTab: true, size: 4e7 }))), [1]);
});
