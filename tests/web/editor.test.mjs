import assert from "node:assert/strict";
import { test } from "node:test";
import { bracketsAt, partnerOf } from "../../explorer/web/static/editor/brackets.js";
import { changeBetween, TextBuffer, withChange } from "../../explorer/web/static/editor/buffer.js";
import { chordOf } from "../../explorer/web/static/editor/editor-keys.js";
import * as edits from "../../explorer/web/static/editor/edits.js";
import { Scopes } from "../../explorer/web/static/editor/scopes.js";
import * as search from "../../explorer/web/static/editor/search.js";

/** « and » stand before two places. Gives the text without them, and the places. */
function placed(marked) {
  const at = (sign, other) => marked.replace(other, "").indexOf(sign);
  return [marked.replace(/[«»]/g, ""), at("«", "»"), at("»", "«")];
}

test("a buffer knows its lines after any change", () => {
  let seed = 1;
  const random = (below) => {
    seed = (seed * 48271) % 2147483647;
    return seed % below;
  };
  const words = (count) => Array.from({ length: count }, () => "aab\n"[random(4)]).join("");
  const buffer = new TextBuffer(words(5000));
  for (let turn = 0; turn < 300; turn++) {
    const at = random(buffer.text.length + 1);
    const wanted = buffer.text.slice(0, at) + words(random(9)) + buffer.text.slice(at + random(9));
    const change = changeBetween(buffer.text, wanted);
    assert.ok(change.removed.length < 9 && change.inserted.length < 9);
    assert.equal(withChange(buffer.text, change), wanted);
    buffer.change(change);
    assert.deepEqual(
      buffer.starts.map((_, line) => buffer.line(line)),
      wanted.split("\n"),
    );
  }
});

test("brackets pair, but not arrows, comparisons, strings or comments", () => {
  for (const marked of [
    "memref«<4xvector<2xf32>»>",
    "affine_map«<(d0) -> (d0)»>",
    "affine_set«<(d0) : (d0 >= 0, d0 <= 4)»>",
    'f «{\n  "}" // }\n  g { }\n»}',
    'a«("\\")", (b)»)',
  ]) {
    const [text, open, close] = placed(marked);
    assert.equal(partnerOf(new TextBuffer(text), open), close, marked);
    assert.equal(partnerOf(new TextBuffer(text), close), open, marked);
  }
  assert.equal(partnerOf(new TextBuffer("<a -> b"), 4), null);
  assert.equal(partnerOf(new TextBuffer("( // )"), 5), null);
  assert.deepEqual(bracketsAt(new TextBuffer("{ {}"), 0), [0, -1]);
});

test("a use » leads to its definition «", () => {
  for (const marked of [
    "func.func @f(%a: i32) { return %a : i32 }\nfunc.func @g(«%a: i32) { return »%a : i32 }",
    "func.func private @f(%a: i32)\nfunc.func @g(«%a: i32 {x.y}) attributes {b} {\n t.u »%a }",
    "scf.if %c { %x = t.a } else { «%x = t.b\n t.use »%x }",
    "scf.if %c { %x = t.a }\n«%x = t.b\nt.use »%x",
    "%q, «%r:2 = t.a\nt.use »%r#1",
    "scf.for %i = %a to %b { }\n%s = scf.for «%i = %a to %b step %c { t.use »%i }",
    "scf.for %i = %a to %b step %c\n iter_args(«%s = %z) -> (f32) { scf.yield »%s : f32 }",
    "«%z = t.a\nscf.for %i = %a to %b step %c iter_args(%s = »%z) -> (f32) { }",
    "affine.for «%i = max #map(%a) to 4 { t.use »%i }",
    "scf.forall (%i, «%j) in (4, 4) { t.use »%j }",
    "gpu.launch blocks(%x, %y) in (%g = %c)\n threads(«%t, %u) in (%h = %c) { t.use »%t }",
    "«%a = t.a\nlinalg.generic {b} ins(%a : f32) { t.use »%a }",
    "scf.while (%a = %z) : (i32) -> i32 { t.a %a } do {\n^bb0(«%a: i32):\n t.use »%a }",
    "f.f {\n cf.br ^b(»%x : i32)\n^a:\n «%x = t.a\n scf.if %c { } }",
    "f.f {\n^b:\n}\nf.f {\n cf.br »^b(%x : i32)\n«^b(%y: i32):\n}",
    "func.call »@g() : () -> ()\nfunc.func private «@g()",
    "gpu.module @a { gpu.func @k() {} }\ngpu.module @b { gpu.func «@k() {} }\ngpu.launch_func @b::»@k",
    'memref.global "private" «@g : memref<f32>\n%0 = memref.get_global »@g',
    '"func.func"() <{sym_name = "«f"}> ({ })\n"func.call"() <{callee = »@f}>',
    "«!t = i32\n#m = 1\nfunc.func @f(%a: »!t)",
    "#m = 1\n// -----\n«#m = 2\nt.a {b = »#m}",
    '// %a = t.a\nt.b "%a = t.a {"\n«%a = t.a\nt.use »%a',
  ]) {
    const [text, definition, use] = placed(marked);
    assert.equal(new Scopes(text).nameAt(use + 1).definition?.start, definition, marked);
  }
  const [text, , use] = placed("func.func @f(%a: i32) { }\nfunc.func @g() { t.use »%a : i32 }");
  assert.equal(new Scopes(text).nameAt(use).definition, null);
});

test("uses and completions keep to their scope", () => {
  const [text, first, caret] = placed(`func.func @f(%a: i32, %other: i32) { t.use %a }
    func.func @g(«%a: i32) {
      scf.if %a { %inner = t.a %ab }
      %b = t.a %a
      scf.for %i = %a to %b { t.use %» }
      %later = t.a
    }`);
  const scopes = new Scopes(text);
  assert.equal(scopes.usesOf(scopes.nameAt(first)).length, 4);
  assert.deepEqual(scopes.visibleAt(caret, "%"), ["%i", "%b", "%a"]);
  assert.deepEqual(scopes.visibleAt(caret, "@"), ["@g", "@f"]);
  assert.equal(new Scopes(text, 100).nameAt(first + 100).name, "%a");
});

test("the comment key, indenting and Enter", () => {
  const after = (make, marked, way) => {
    const [text, start, end] = placed(marked);
    const edit = make(new TextBuffer(text), [start, end < 0 ? start : end], way);
    return text.slice(0, edit.from) + edit.text + text.slice(edit.to);
  };
  assert.equal(after(edits.commentEdit, "  «a\n\n    // b\n»c"), "  // a\n\n  //   // b\nc");
  assert.equal(after(edits.commentEdit, "  // «a\n\n  //   // b\n»c"), "  a\n\n    // b\nc");
  assert.equal(after(edits.indentEdit, "«a\n\nb»", 1), "  a\n\n  b");
  assert.equal(after(edits.indentEdit, "« a\n    b»", -1), "a\n  b");
  assert.equal(after(edits.newlineEdit, "  f { // why«"), "  f { // why\n    ");
  assert.equal(after(edits.newlineEdit, "  f // {«"), "  f // {\n  ");
  const closed = new TextBuffer("  f {\n    }");
  assert.deepEqual(edits.closingEdit(closed, 11), { from: 6, to: 11, text: "  }" });
});

test("find takes words as they stand", () => {
  const found = (words, options) =>
    search.offsetsOf(search.searchPattern(words, options), "%a %ab %A a.* (%a)");
  assert.deepEqual(found("%a", {}), [0, 3, 7, 15]);
  assert.deepEqual(found("%a", { isCased: true, isWhole: true }), [0, 15]);
  assert.deepEqual(found(".*", {}), [11]);
  assert.deepEqual(found("", {}), []);
});

test("completion knows what is being written, and ranks the names", () => {
  const begun = ["  %x = arith.ad", '%x:2 = "sc', "  gpu.", "t.a %b, %c", "t.a : vec", "// ar"];
  assert.deepEqual(begun.map(search.begunWord), ["arith.ad", "sc", "gpu.", "%c", null, null]);
  assert.equal(search.begunWord('gpu.printf "%d'), null);
  const ops = ["arith.addi", "index.add", "spirv.IAdd", "spirv.Load"];
  assert.deepEqual(search.completionsOf("add", ops), ops.slice(0, 3));
  assert.deepEqual(search.completionsOf("spirv.add", ops), ["spirv.IAdd"]);
});

test("keys are named alike on every keyboard", () => {
  assert.equal(chordOf({ key: "Z", metaKey: true, shiftKey: true }), "Ctrl+Shift+Z");
  assert.equal(chordOf({ key: "/", ctrlKey: true, shiftKey: true }), "Ctrl+/");
  assert.equal(chordOf({ key: "я", code: "KeyZ", ctrlKey: true }), "Ctrl+Z");
  assert.equal(
    chordOf({ key: "]", ctrlKey: true, altKey: true, getModifierState: () => true }),
    "]",
  );
});
