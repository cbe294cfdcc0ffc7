import assert from "node:assert/strict";
import { test } from "node:test";
import { countUp } from "../../explorer/web/static/common/counting.js";
import { foldedItems } from "../../explorer/web/static/diff/folding.js";
import { History } from "../../explorer/web/static/diff/history.js";
import { piecesOf } from "../../explorer/web/static/diff/wrapping.js";

const line = (text) => [text, text, 1];
const added = (text) => [null, line(text)];
const removed = () => [true, null];
const changed = (text) => [true, line(text), [[0, 1]], [[0, 1]]];

function history() {
  const made = new History([..."abcd"].map(line));
  made.steps.push(
    {
      edits: [
        [0, [added("x"), added("y")]],
        [2, [removed(), changed("D")]],
      ],
    },
    {
      edits: [
        [1, [removed(), removed()]],
        [5, [added("z")]],
      ],
    },
  );
  return made;
}

test("any step is reached from any other", () => {
  const walked = history();
  const texts = ["abcd", "xyabD", "xbDz"];
  for (const number of [2, 0, 1, 2, 1, 0, 2]) {
    assert.equal(
      walked
        .linesAfter(number)
        .map(([, text]) => text)
        .join(""),
      texts[number],
    );
  }
});

test("a diff numbers both sides, and has every line", () => {
  const told = (row) => [row.old?.[1], row.new?.[1], row.oldNumber, row.newNumber, row.same];
  assert.deepEqual(history().diff(1).map(told), [
    [undefined, "x", 0, 1, false],
    [undefined, "y", 0, 2, false],
    ["a", "a", 1, 3, true],
    ["b", "b", 2, 4, true],
    ["c", undefined, 3, 4, false],
    ["d", "D", 4, 5, false],
  ]);
  assert.deepEqual(
    history()
      .diff(0)
      .map((row) => row.same),
    [true, true, true, true],
  );
});

function rows(count, ...changes) {
  return countUp(count).map((at) => ({
    old: line("old"),
    new: line("n".repeat(at)),
    same: !changes.includes(at),
  }));
}

const gaps = ({ items }) => items.flatMap(({ gap }) => (gap ? [gap] : []));

test("lines fold away only if the changes do not fit the view", () => {
  assert.deepEqual(gaps(foldedItems(rows(60, 10, 40), 34, [], false)), []);
  assert.deepEqual(gaps(foldedItems(rows(60, 10, 40), 33, [], false)), [
    [0, 7],
    [14, 37],
    [44, 60],
  ]);
  assert.deepEqual(gaps(foldedItems(rows(60), 5, [], false)), []);
});

test("a single line never folds, and what was unfolded stays so", () => {
  assert.deepEqual(gaps(foldedItems(rows(15, 3, 11), 5, [], false)), []);
  assert.deepEqual(gaps(foldedItems(rows(30, 3, 26), 5, [7, 8, 9], false)), [[10, 23]]);
});

test("only the lines that show make the view wide", () => {
  assert.equal(foldedItems(rows(60, 10, 40), 5, [], false).longest, 43);
});

test("a changed line is two rows, or one side by side", () => {
  const sides = (isSplit) =>
    foldedItems(history().diff(1), 99, [], isSplit).items.map((item) => item.sides.join());
  assert.deepEqual(sides(false), ["new", "new", "new", "new", "old", "old", "new"]);
  assert.deepEqual(sides(true), Array(6).fill("old,new"));
});

test("a line is wrapped at spaces, whole, and only as far as its last mark", () => {
  const text = "%value ".repeat(20);
  const pieces = (markedEnd) => piecesOf(text, markedEnd, 40, 4).map((ends) => text.slice(...ends));
  assert.deepEqual(pieces(40), [text]);
  assert.deepEqual(
    pieces(75).map((piece) => piece.length),
    [35, 35, 70],
  );
  assert.equal(pieces(140).join(""), text);
  assert.deepEqual(piecesOf("x".repeat(99), 45, 40, 4), [
    [0, 40],
    [40, 99],
  ]);
  const [start, end] = piecesOf("x".repeat(300), 300, 14, 3).at(-1);
  assert.ok(end - start <= 14 - 3);
});

test("an edit of more lines than a call takes arguments is made and undone", () => {
  const line = (id) => [id, id];
  const long = new History([line("first"), line("last")]);
  const added = countUp(200_000).map((at) => line(`new ${at}`));
  long.steps.push({ edits: [[1, added.map((each) => [null, each])]] });
  assert.deepEqual(long.linesAfter(1), [line("first"), ...added, line("last")]);
  assert.deepEqual(long.linesAfter(0), [line("first"), line("last")]);
});
