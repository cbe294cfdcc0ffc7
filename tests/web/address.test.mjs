import assert from "node:assert/strict";
import { test } from "node:test";
import { setupIn } from "../../explorer/web/static/inspector/setup.js";
import { queryOf, viewIn } from "../../explorer/web/static/work/address.js";
import { fromLink } from "../../explorer/web/static/workbench/view.js";

test("the work comes last, so that a link that is cut short is noticed", () => {
  const view = { step: "3", filter: "a&b @f" };
  const query = queryOf({ version: 1, work: "eJw-_", fits: true }, view, "k1");
  assert.equal(query, "?v=1&step=3&filter=a%26b+%40f&s=eJw-_");
  assert.deepEqual(viewIn(query), view);
});

test("work that does not fit is only named", () => {
  assert.equal(queryOf({ version: 1, work: "eJw", fits: false }, {}, "k1"), "?v=1&kept=k1");
});

test("what names the work is no part of the view", () => {
  assert.deepEqual(viewIn("?sample=a&lesson=b&kept=c&pane=diff"), { pane: "diff" });
});

test("a panel's setup keeps only what it could have written", () => {
  const setup = { corner: [-8, 4], tensor: [null, 64], stride: 0 };
  assert.deepEqual(setupIn(fromLink(JSON.stringify(setup))), setup);
  const odd = { part: "picture", wide: 1, corner: [0.5], tensor: [0], stride: 2 ** 31, other: 1 };
  for (const text of [JSON.stringify(odd), "{", "null", "7", undefined]) {
    assert.deepEqual(setupIn(fromLink(text)), {});
  }
});
