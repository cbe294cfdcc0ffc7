import assert from "node:assert/strict";
import { test } from "node:test";
import { countUp } from "../../explorer/web/static/common/counting.js";
import { chosenLayout, openedNodes } from "../../explorer/web/static/graph/choice.js";
import { Graphs } from "../../explorer/web/static/graph/graphs.js";
import { GraphScene } from "../../explorer/web/static/graph/scene.js";

const ROOM = { width: 418, height: 500 };

/** Each op is `id operands`, with more fields after it. A loop's frame is `c` and its id. */
function sceneOf(ops, centre, frames = []) {
  const parts = ops.map((op) => [op].flat()).map(([text, more]) => [text.split(" "), more]);
  return new GraphScene({
    centre,
    frames: frames.map(([id, parent = ""]) => ({ id, parent, label: "", mark: "" })),
    nodes: parts.map(([[id], more]) => ({ id, title: `%${id} = arith.addi`, role: "op", ...more })),
    edges: parts.flatMap(([[id, ...operands]]) => operands.map((from) => [from, id, "use", ""])),
  });
}

function randomScene(seed) {
  let state = seed;
  const below = (count) => {
    state = (state * 48271) % 2147483647;
    return state % count;
  };
  const ops = countUp(60).map((at) => {
    const operands = countUp(at && below(4)).map(() => `n${Math.max(at - 1 - below(9), 0)}`);
    const title = `%n${at} = nvgpu.${"name.".repeat(below(7))}op`;
    const frame = at >= 20 && at < 40 ? (at >= 25 && at < 33 ? "cn25" : "cn20") : "";
    const mark = below(seed % 2 ? 2 : 25) ? "" : "added";
    return [[`n${at}`, ...operands].join(" "), { title, frame, mark }];
  });
  return sceneOf(ops, `n${below(60)}`, [["cn20"], ["cn25", "cn20"]]);
}

const idsOf = (layout) => [...layout.boxes.keys()].sort();
const near = (scene, previous, focus = []) => chosenLayout(scene, ROOM, "", focus, previous);

test("any graph opens whole in its pane, with nothing on top of a node and few crossings", () => {
  let previous;
  for (const seed of countUp(60, 1)) {
    const room = seed % 3 ? ROOM : { width: 288, height: 400 };
    const layout = chosenLayout(randomScene(seed), room, "", [], previous);
    previous = seed % 3 === 1 ? layout.boxes : null;
    assert.ok(layout.boxes.size >= 3 && layout.crossings <= 4, `seed ${seed}`);
    const boxes = [...layout.boxes.values()];
    const reaches = (box, x, y, { width, height } = { width: 0, height: 0 }) =>
      Math.abs(box.x - x) < (box.width + width) / 2 &&
      Math.abs(box.y - y) < (box.height + height) / 2;
    for (const box of boxes) {
      assert.ok(box.x >= box.width / 2 && box.x + box.width / 2 <= room.width, `seed ${seed}`);
      assert.ok(box.y >= box.height / 2 && box.y + box.height / 2 <= room.height, `seed ${seed}`);
      assert.equal(boxes.filter((other) => reaches(other, box.x, box.y, box)).length, 1);
      for (const lane of layout.edges.flatMap(({ way }) => way.slice(1, -1))) {
        assert.ok(lane.row !== box.row || !reaches(box, lane.at, box.y), `seed ${seed}`);
      }
    }
  }
});

test("nodes keep their places when one between them goes", () => {
  const [removed, changed] = [{ mark: "removed" }, { mark: "changed" }];
  const one = near(sceneOf(["a", "b", ["c a", removed], ["d c a b", changed], "e d"], "c"));
  const next = sceneOf(["a", "b", "d a b", ["e d", changed]], "e");
  const place = ({ boxes }) => ["a", "b", "d", "e"].map((id) => [boxes.get(id).x, boxes.get(id).y]);
  const away = (layout) =>
    place(layout)
      .flat()
      .map((at, i) => Math.abs(at - place(one).flat()[i]));
  assert.ok(Math.max(...away(near(next, one.boxes))) < 1);
  assert.ok(Math.max(...away(near(next))) > 20);
});

test("a constant is drawn on its user, unless an op has just become it", () => {
  const constant = (mark) => ({ role: "constant", literal: "7", title: "%k = 7", mark });
  const layoutWith = (mark) =>
    near(
      sceneOf(
        [
          ["k", constant(mark)],
          ["a k", { constants: ["k"] }],
        ],
        "k",
      ),
    );
  const words = (layout) => layout.boxes.get("a").pieces.map(({ text }) => text);
  assert.deepEqual(idsOf(layoutWith("")), ["a"]);
  assert.deepEqual(words(layoutWith("")), ["%a = arith.addi", "7"]);
  assert.deepEqual(words(layoutWith("added")), ["%a = arith.addi", "+ %k=7"]);
  assert.deepEqual(idsOf(layoutWith("changed")), ["a", "k"]);
});

test("a region is folded and takes over its edges, until it is opened or holds the selection", () => {
  const inside = { frame: "cloop" };
  const ops = [
    ["a", { mark: "changed" }],
    ["loop", inside],
    ["b a", inside],
    ["c b", inside],
  ];
  const scene = sceneOf(ops, "a", [["cloop"]]);
  const ends = ({ edges }) => edges.map(({ from, to }) => `${from}>${to}`);
  const folded = new Set(["a", "loop"]);
  assert.deepEqual(ends(scene.part(folded)), ["a>loop"]);
  assert.deepEqual(idsOf(near(scene)), [...folded]);
  const opened = openedNodes(scene, [...folded], "loop", ["inside"]);
  assert.deepEqual(ends(scene.part(opened)), ["a>b", "b>c"]);
  assert.deepEqual(openedNodes(scene, [...opened], "loop", ["fold"]), folded);
  assert.deepEqual(idsOf(near(scene, null, scene.nodesOf("c"))), ["a", "b", "c", "loop"]);
});

test("a stub counts and brings in what is left out, and a wider view has more", () => {
  const chain = countUp(40).map((at) => [`n${at}${at ? ` n${at - 1}` : ""}`, {}]);
  chain[20][1].mark = "changed";
  const scene = sceneOf(chain, "n20");
  const layout = near(scene);
  const last = [...layout.boxes.values()].find((box) => box.stubs.below === 1).node;
  const opened = openedNodes(scene, idsOf(layout), last.id, ["below"]);
  assert.deepEqual([...opened], [...idsOf(layout), `n${last.order + 1}`]);
  assert.ok(chosenLayout(scene, ROOM, "wide", [], null).boxes.size > 2 * layout.boxes.size);
  const far = idsOf(near(scene, layout.boxes, scene.nodesOf("n3")));
  assert.ok(["n2", "n3", "n4", "n20"].every((id) => far.includes(id)));
});

test("graphs are fetched well ahead, in few questions, and only that on screen round a line", () => {
  const graphs = new Graphs();
  const missing = (number, ...rest) =>
    graphs.missing(number, ...rest).map((key) => key.replace(":control:", ""));
  graphs.add({ "2:control:": {} });
  assert.deepEqual(missing(1, "control", "o7", 3, true), ["1o7", "1", "3", "0"]);
  assert.deepEqual(missing(1, "control", "", 3, false), ["1"]);
  graphs.add(Object.fromEntries(countUp(10).map((number) => [`${number}:control:`, {}])));
  assert.deepEqual(missing(4, "control", "", 99, true), []);
  assert.deepEqual(missing(5, "control", "", 99, true), ["10", "11", "12", "13"]);
});

test("the graphs longest unused are forgotten, and none is replaced", () => {
  const graphs = new Graphs();
  for (const number of countUp(80)) graphs.add({ [`${number}:control:`]: `graph ${number}` });
  graphs.get(0, "control");
  graphs.add({ "79:control:": "again", "80:control:": "new" });
  assert.deepEqual(
    [0, 1, 79].map((number) => graphs.get(number, "control")),
    ["graph 0", undefined, "graph 79"],
  );
});
