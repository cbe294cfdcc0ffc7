import assert from "node:assert/strict";
import { test } from "node:test";
import { countUp } from "../../explorer/web/static/common/counting.js";
import { countInside } from "../../explorer/web/static/picture/corner.js";
import { indexText, sizesText } from "../../explorer/web/static/picture/parts.js";
import { SharedBox } from "../../explorer/web/static/picture/shared-memory.js";

const UNSWIZZLED = [0];
/** Bits 7 to 9 of an address flip bits 4 to 6. */
const SWIZZLE_128 = countUp(64).map((piece) => piece ^ (piece >> 3));

test("a swizzle moves 16 bytes at a time, and loses no element", () => {
  const box = new SharedBox([16, 64], 2, SWIZZLE_128);
  assert.deepEqual([box.address(0, 9), box.address(1, 0), box.address(9, 9)], [18, 144, 1154]);
  for (const row of countUp(16)) {
    for (const column of countUp(64))
      assert.deepEqual(box.at(box.address(row, column)), [row, column]);
  }
  assert.equal(box.at(box.bytes), null);
});

test("a swizzle takes the conflicts out of an ldmatrix", () => {
  const ways = (pieces, kind) => new SharedBox([32, 64], 2, pieces).read(kind, 9, 20).ways;
  assert.deepEqual([ways(UNSWIZZLED, "ldmatrix"), ways(SWIZZLE_128, "ldmatrix")], [8, 1]);
  assert.deepEqual([ways(UNSWIZZLED, "column"), ways(SWIZZLE_128, "column")], [32, 4]);
});

test("lanes that read one word do not conflict", () => {
  assert.equal(new SharedBox([32, 1], 1, UNSWIZZLED).read("column", 0, 0).ways, 1);
});

test("an element of 8 bytes has two banks, and half a warp reads at once", () => {
  const box = new SharedBox([40, 2], 8, UNSWIZZLED);
  assert.deepEqual(box.banks(box.address(8, 1)), [2, 3]);
  assert.deepEqual(box.read("column", 17, 0).rows, countUp(16, 16));
  assert.deepEqual(box.read("column", 33, 0).rows, countUp(8, 32));
});

test("a row counts through all but the last dimension", () => {
  const box = new SharedBox([2, 3, 8], 4, UNSWIZZLED);
  assert.deepEqual([box.rows, box.indices(5, 7), box.indices(3, 0)], [6, [1, 2, 7], [1, 0, 0]]);
});

test("a box may hang over either end of its tensor", () => {
  assert.equal(countInside([4, 8], [0, 0], [4, 8]), 32);
  assert.equal(countInside([4, 8], [-1, 6], [10, 10]), 3 * 4);
  assert.equal(countInside([4, 8], [-1, -1], [2, null]), 2 * 7);
  assert.equal(countInside([4, 8], [10, 0], [10, 10]), 0);
});

test("an unknown size is a question mark", () => {
  assert.deepEqual([sizesText([null, 8]), indexText("A", [0, 1])], ["?×8", "A[0, 1]"]);
});
