import assert from "node:assert/strict";
import { test } from "node:test";
import {
  clamped,
  countUp,
  inHalves,
  shortened,
  timesText,
} from "../../explorer/web/static/common/counting.js";
import { meaningAt, meaningOf } from "../../explorer/web/static/common/glossary.js";
import { runsOf, tokensOf } from "../../explorer/web/static/common/highlight.js";
import { topRowFor } from "../../explorer/web/static/common/rows.js";

const runs = (text, ...span) => runsOf(text, tokensOf(text), ...span);
const coloured = (text) => runs(text).filter(([, kind]) => kind);

test("each kind of token has its colour", () => {
  assert.deepEqual(coloured('%0#1 = func.call @f(-1.5e+3, "a // b") : vector<4xi8>, i32 // %x'), [
    ["%0#1", "value"],
    ["func.call", "op"],
    ["@f", "symbol"],
    ["-1.5e+3", "number"],
    ['"a // b"', "string"],
    ["vector", "type"],
    ["4xi8", "number"],
    ["i32", "type"],
    ["// %x", "comment"],
  ]);
});

test("a dialect that is named like a type begins an op", () => {
  assert.deepEqual(coloured("memref.load index.add index"), [
    ["memref.load", "op"],
    ["index.add", "op"],
    ["index", "type"],
  ]);
});

test("a span cuts through tokens, and the runs add up to the text", () => {
  const text = '%sum = arith.addi %a, "open';
  assert.deepEqual(runs(text, 2, 10), [["um", "value"], [" = "], ["ari", "op"]]);
  for (const cut of countUp(text.length + 1)) {
    const halves = [...runs(text, 0, cut), ...runs(text, cut)];
    assert.equal(halves.map(([run]) => run).join(""), text);
  }
});

test("the end of a very long line stays plain", () => {
  const text = "%a, ".repeat(1000);
  assert.equal(coloured(text).length, 500);
  assert.equal(runs(text).at(-1)[0].length, 2002);
});

test("rows in view stay put, and others are centred", () => {
  assert.equal(topRowFor(10, 19, 10, 10), null);
  assert.equal(topRowFor(20, 20, 10, 10), 16);
  assert.equal(topRowFor(10, 11, 10.5, 10), 6);
  assert.equal(topRowFor(40, 90, 0, 10), 40);
});

test("a setting is explained only under the pointer", () => {
  const line = "<swizzle = swizzle_64b, oob = nan>";
  assert.match(meaningAt(line, 1), /at most 64 bytes/);
  assert.match(meaningAt(line, line.indexOf("nan")), /loads as NaN/);
  assert.equal(meaningAt(line, line.indexOf(",")), "");
  assert.match(meaningAt("#nvgpu<rcp_rounding_mode rz>", 9), /toward zero/);
  assert.equal(meaningOf("oob", "constructor"), "");
});

test("Python's columns are found in text with emoji", () => {
  assert.deepEqual(
    countUp(4).map((points) => inHalves("a😀b", points)),
    [0, 1, 3, 4],
  );
  assert.equal(inHalves("abc", 2), 2);
});

test("counting", () => {
  assert.deepEqual(
    [-1, 3, 9].map((number) => clamped(number, 0, 5)),
    [0, 3, 5],
  );
  assert.equal(clamped(3, 0, -20), 0);
  assert.deepEqual(
    [0, 1, 2].map((count) => timesText(count, "row")),
    ["0 rows", "1 row", "2 rows"],
  );
  assert.deepEqual([shortened("abc", 3), shortened("abcd", 3)], ["abc", "abc…"]);
});
