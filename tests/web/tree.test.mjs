import assert from "node:assert/strict";
import { test } from "node:test";
import { countUp } from "../../explorer/web/static/common/counting.js";
import { ranked } from "../../explorer/web/static/palette/ranking.js";
import { entriesOf } from "../../explorer/web/static/tree/entries.js";

const stepOf = (pass, op = "arith.addi") => ({ pass, ops: [op], rule: "Fold", functions: [] });
const STEPS = [stepOf(0), stepOf(0), stepOf(2, "spirv.IAdd")];
const PASSES = ["fold", "cse", "canonicalize", "sccp"];
const alone = (text, isLeftOut) => ({ text, passes: [{ text, isLeftOut }] });
const named = (text, texts) => ({
  text,
  isNamed: true,
  passes: texts.map((each) => ({ text: each })),
});

function entries(changes) {
  const groups = PASSES.map((text) => alone(text));
  const trace = { traced: PASSES, steps: STEPS, counts: [2, 0, 1, 0], state: "finished" };
  return entriesOf({ groups, ...trace, words: [], isOpen: (_, usual) => usual, ...changes });
}
const listed = (changes) => entries(changes).map((entry) => entry.outcome ?? entry.number);

test("the tree says how each pass ended", () => {
  assert.deepEqual(listed(), [0, "2 steps", 1, 2, "no change", "1 step", 3, "no change"]);
  assert.deepEqual(listed({ counts: [2, 0], state: "running" }).slice(-3), [
    "running…",
    3,
    "waiting",
  ]);
  assert.deepEqual(listed({ counts: [2, 0] }).slice(-3), ["failed", 3, "not run"]);
});

test("a filter opens what it finds, and leaves the steps their numbers", () => {
  const found = entries({ words: ["spirv"], isOpen: () => false });
  assert.deepEqual(
    found.flatMap((entry) => entry.number ?? []),
    [0, 3],
  );
  assert.deepEqual(
    found.flatMap((entry) => entry.end ?? []),
    [2, 2, 3, 3],
  );
});

test("a lesson's tree gives no later step away", () => {
  assert.deepEqual(listed({ steps: STEPS.slice(0, 1), state: "hidden" }), [
    0,
    "?",
    1,
    "?",
    "?",
    "?",
  ]);
});

test("a pass that the engine leaves out gets no other's steps", () => {
  const groups = [alone("nvgpu-fold", true), ...PASSES.map((text) => alone(text))];
  assert.deepEqual(listed({ groups }).slice(0, 4), [0, "left out", "2 steps", 1]);
});

test("steps of a pass that is no longer in the pipeline stay, and cannot be edited", () => {
  const found = entries({ groups: [alone("cse"), alone("inline")] }).filter(({ group }) => group);
  assert.deepEqual(
    found.map(({ group, outcome }) => `${group.row} ${group.text} ${outcome}`),
    [
      "undefined fold 2 steps",
      "0 cse no change",
      "1 inline ",
      "undefined canonicalize 1 step",
      "undefined sccp no change",
    ],
  );
});

test("a named pipeline is one row, until a step of it is on screen", () => {
  const groups = [alone("fold"), named("rest", PASSES.slice(1))];
  assert.deepEqual(listed({ groups, current: 0 }), [0, "2 steps", 1, 2, "1 step"]);
  assert.deepEqual(listed({ groups, current: 2 }).slice(4), [
    "1 step",
    "no change",
    "1 step",
    3,
    "no change",
  ]);
});

test("of 40 passes with 5,000 steps, only the one on screen is open", () => {
  const traced = countUp(40).map(() => "fold");
  const steps = countUp(5000).map((at) => stepOf(Math.floor(at / 125)));
  const groups = traced.map((text) => alone(text));
  const found = entries({ groups, traced, steps, counts: traced.map(() => 125), current: 30 });
  assert.deepEqual([found.length, found[32].number], [1 + 40 + 125, 3751]);
});

test("the palette puts the entry that was named first", () => {
  const titles = ["affine-fold-memref", "nvgpu-fold", "unfolded", "fold", "cse"];
  const all = titles.map((title) => ({ title, about: title === "cse" ? "Folds twins" : "" }));
  const found = (query) => ranked(all, query).map(({ title }) => title);
  assert.deepEqual(found("fold"), ["fold", "nvgpu-fold", "affine-fold-memref", "unfolded", "cse"]);
  assert.deepEqual(found("TWINS fold"), ["cse"]);
  assert.deepEqual(found(" "), titles);
});
