import assert from "node:assert/strict";
import { test } from "node:test";
import { countUp } from "../../explorer/web/static/common/counting.js";
import { firstWrong } from "../../explorer/web/static/stepper/check-marks.js";
import { matchesAll } from "../../explorer/web/static/stepper/filter.js";
import { entriesOf } from "../../explorer/web/static/stepper/list.js";
import { destination } from "../../explorer/web/static/stepper/moves.js";
import { Server } from "../../explorer/web/static/stepper/server.js";

const step = (pass, op, name = "@f") => ({ pass, ops: [op], rule: "Fold", functions: [name] });
const STEPS = [step(0, "arith.addi"), step(0, "arith.muli", "@fun"), step(2, "spirv.IAdd")];
const PIPELINE = ["fold", "cse", "canonicalize", "sccp"];

test("each word of a filter must match, and a function's name wholly", () => {
  const found = (...words) =>
    countUp(3, 1).filter((number) => matchesAll(STEPS[number - 1], words));
  assert.deepEqual(found(), [1, 2, 3]);
  assert.deepEqual(found("ADD"), [1, 3]);
  assert.deepEqual(found("add", "arith", "fold"), [1]);
  assert.deepEqual(found("@f"), [1, 3]);
  assert.deepEqual(found("fu"), [2]);
});

const listed = (...given) =>
  entriesOf(PIPELINE, ...given).map((entry) => entry.outcome ?? entry.number);

test("the list says how each pass ended", () => {
  assert.deepEqual(listed(STEPS, [2, 0, 1, 0], "finished", []), [
    0,
    "2 steps",
    1,
    2,
    "changed nothing",
    "1 step",
    3,
    "changed nothing",
  ]);
  assert.deepEqual(listed(STEPS, [2, 0], "running", []).slice(-3), ["running…", 3, "waiting"]);
  assert.deepEqual(listed(STEPS, [2, 0], "finished", []).slice(-3), ["failed", 3, "not run"]);
});

test("a filter leaves the steps their numbers", () => {
  const entries = entriesOf(PIPELINE, STEPS, [2, 0, 1, 0], "finished", ["spirv"]);
  assert.deepEqual(
    entries.flatMap((entry) => entry.number ?? []),
    [0, 3],
  );
  assert.deepEqual(
    entries.flatMap((entry) => entry.end ?? []),
    [2, 2, 3, 3],
  );
});

test("a lesson's list gives no later step away", () => {
  assert.deepEqual(listed(STEPS.slice(0, 1), [2, 0, 1, 0], "hidden", []), [
    0,
    "?",
    1,
    "?",
    "?",
    "?",
  ]);
});

test("a move by passes goes to their ends", () => {
  const moved = (name) => countUp(4).map((number) => destination(name, STEPS, number, number));
  assert.deepEqual(moved("nextPass"), [2, 2, 3, 3]);
  assert.deepEqual(moved("previousPass"), [0, 0, 0, 2]);
});

test("a press counts from the step that is wanted, even before it has come", () => {
  assert.equal(destination("next", STEPS, 3, 7), 8);
  assert.equal(destination("previous", STEPS, 3, destination("last", STEPS, 0, 0)), 2);
});

test("the first wrong step is found among those checked so far", () => {
  assert.equal(firstWrong([{ check: ["agrees"] }, { check: ["wrong"] }, { check: ["wrong"] }]), 2);
  assert.equal(firstWrong([{ check: ["unchecked"] }, {}]), 0);
});

test("a wish made while the last is being granted outlives the new start", () => {
  const server = new Server({});
  server.askSoon = () => {};
  server.request({ lesson: null });
  server.begin();
  server.heard({ granted: server.wish.number - 1, start: {} });
  assert.equal(server.wish.lesson, null);
  server.heard({ granted: server.wish.number, start: {} });
  assert.equal(server.wish, null);
});
