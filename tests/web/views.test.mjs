import assert from "node:assert/strict";
import { test } from "node:test";
import { colourOf, MARKS, mapSize, placeOf, SHADES } from "../../explorer/web/static/heat/cells.js";
import { assemblyRuns } from "../../explorer/web/static/listing/assembly.js";

test("a map fits its room, and is never a sliver", () => {
  assert.deepEqual(mapSize(64, 64, 300, 280), [280, 280]);
  assert.deepEqual(mapSize(64, 128, 300, 280), [300, 150]);
  assert.deepEqual(mapSize(128, 1, 300, 280), [64, 280]);
  assert.deepEqual(mapSize(1, 128, 300, 280), [300, 32]);
});

test("what is off the scale has a colour of its own", () => {
  const scale = Array.from({ length: SHADES + 1 }, (_, shade) => colourOf(shade));
  for (const mark of Object.values(MARKS).map(colourOf)) {
    const distances = scale.map((colour) => Math.hypot(...colour.map((part, i) => part - mark[i])));
    assert.ok(Math.min(...distances) > 90);
  }
});

test("an index is told in the output's own dimensions", () => {
  assert.deepEqual(placeOf(23, [2, 3, 4]), [1, 2, 3]);
  assert.deepEqual(placeOf(5, [37]), [5]);
});

test("each stage has its opcode coloured, and loses no text", () => {
  for (const [stage, text, op] of [
    ["ptx", "\t@%p1 fence.proxy.async.shared::cta; // a", "fence.proxy.async.shared::cta"],
    ["sass", "/*0070*/ @!P0 ISETP.NE.U32 P0, R16, RZ ;", "ISETP.NE.U32"],
    ["llvm", "  %4 = add nsw i64 %2, -2", "add"],
    ["spvasm", "%7 = OpIAdd %uint %5 %6", "OpIAdd"],
    ["nvvm", "%0 = llvm.add %a, %b : i32", "llvm.add"],
  ]) {
    const runs = assemblyRuns(stage, text);
    assert.deepEqual(
      runs.filter(([, kind]) => kind === "op"),
      [[op, "op"]],
    );
    assert.equal(runs.map(([run]) => run).join(""), text);
  }
});
