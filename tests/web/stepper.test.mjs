import assert from "node:assert/strict";
import { test } from "node:test";
import { countUp } from "../../explorer/web/static/common/counting.js";
import { firstWrong } from "../../explorer/web/static/stepper/check-marks.js";
import { destination } from "../../explorer/web/static/stepper/moves.js";
import { matchesAll } from "../../explorer/web/static/tree/filter.js";
import { Server } from "../../explorer/web/static/workbench/server.js";

const step = (pass, op, name = "@f") => ({ pass, ops: [op], rule: "Fold", functions: [name] });
const STEPS = [step(0, "arith.addi"), step(0, "arith.muli", "@fun"), step(2, "spirv.IAdd")];

test("each word of a filter must match, and a function's name wholly", () => {
  const found = (...words) =>
    countUp(3, 1).filter((number) => matchesAll(STEPS[number - 1], words));
  assert.deepEqual(found(), [1, 2, 3]);
  assert.deepEqual(found("ADD"), [1, 3]);
  assert.deepEqual(found("add", "arith", "fold"), [1]);
  assert.deepEqual(found("@f"), [1, 3]);
  assert.deepEqual(found("fu"), [2]);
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

function connected() {
  const bench = {
    stepper: { missingGraphs: () => [] },
    status: {},
    work: {},
    view: { parameters: {} },
  };
  const server = Object.assign(new Server(bench), { requests: [], askSoon: () => {} });
  server.send = (request) => server.requests.push(request);
  return server;
}

test("an order is repeated until it has an outcome, and dies with the server", async () => {
  const server = connected();
  server.meet("first");
  const [added, moved] = [server.order("add"), server.order("move")];
  server.settle({ outcomes: { 1: { value: 7 } } });
  server.ask();
  assert.deepEqual(server.requests[0].orders, [{ number: 2, name: "move", fields: {} }]);
  assert.equal(server.meet("second"), true);
  assert.deepEqual([await added, Object.keys(await moved)], [{ value: 7 }, ["error"]]);
});

test("the answer to an earlier lookup never passes for a later one's", async () => {
  const server = connected();
  server.lookUp("picture", { step: 1 });
  const later = server.lookUp("picture", { step: 2 });
  server.heard({ answers: 0, found: { 1: { value: "of step 1" } } });
  server.heard({ answers: 0, found: { 2: { value: "of step 2" } } });
  assert.equal(await later, "of step 2");
});
