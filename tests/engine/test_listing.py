"""The user's names and order survive, and every listing is IR that parses."""

import re

from hypothesis import given, settings
from hypothesis import strategies as st

from explorer import run_passes
from explorer.ir.change import compare
from explorer.ir.lines import Line, text_of
from explorer.ir.trace import apply_edits
from tests.support import IS_SWEEP, function, normal_form, same_ir, traced


def test_the_input_is_shown_as_written():
    source = """\
!tile = memref<8x8xf32>
!same = memref<8x8xf32>
!word = i32
!bar = !nvgpu.mbarrier.group<memorySpace = #gpu.address_space<workgroup>>
#shift = affine_map<(d0) -> (d0 + 1)>
module {
  func.func @f(%in: !tile, %out: !same, %7: !word) -> !word {
    %c.0 = arith.constant 0 : index
    %next = affine.apply #shift(%c.0)
    %low, %high = arith.mulsi_extended %7, %7 : i32
    %pair:2 = "test.pair"() {note = "%o1 loc(\\22o2\\22) ^bb1 memref<8x8xf32>"} : () -> (i32, i32)
    %bar = nvgpu.mbarrier.create -> !bar
    memref.copy %in, %out : !tile to !same
    cf.br ^exit(%pair#1 : i32)
  ^exit(%result: i32):
    return %result : !word
  }
}
"""
    assert traced(source, "").ir() == source


def test_constants_stay_where_they_were_written():
    body = """
  %a = arith.muli %x, %x : i32
  %five = arith.constant 5 : i32
  %b = arith.muli %a, %five : i32
  %zero = arith.subi %b, %b : i32
  %nine = arith.constant 9 : i32
  %c = arith.muli %b, %nine : i32
  return %c, %zero : i32, i32"""
    trace = traced(function("%x: i32", body, "i32, i32"), "fold")
    assert re.findall(r"(%\w+) =", trace.ir()) == ["%a", "%five", "%b", "%zero", "%nine", "%c"]
    assert [len(step.edits) for step in trace.steps] == [1]


def test_a_constant_that_leaves_a_loop_is_a_step():
    body = """
  scf.for %i = %n to %m step %n {
    %k = arith.constant 7 : i32
    "test.use"(%k) : (i32) -> ()
  }
  return"""
    trace = traced(function("%n: index, %m: index", body, ""))
    assert [step.summary for step in trace.steps] == ["%k moves out to the entry block"]
    assert "    %k = arith.constant 7 : i32\n    scf.for" in trace.ir()


def test_equal_names_that_meet_in_one_scope_are_told_apart():
    branch = 'scf.if %yes {{\n %t = "test.make"() : () -> i32\n "test.{}"(%t) : (i32) -> ()\n}}\n'
    body = (
        "%yes = arith.constant true\n"
        + branch.format("one")
        + '"test.between"() : () -> ()\n'
        + branch.format("two")
    )
    trace = traced(function("", body + "return", ""))
    assert '"test.one"(%t)' in trace.ir()
    assert '"test.two"(%t_1)' in trace.ir()


def test_a_rebuilt_loop_keeps_its_names():
    body = """
  %dead, %live = scf.for %i = %n to %m step %n iter_args(%same = %x, %sum = %y) -> (i32, i32) {
    %more = arith.muli %sum, %same : i32
    scf.yield %same, %more : i32, i32
  }
  return %live : i32"""
    trace = traced(function("%n: index, %m: index, %x: i32, %y: i32", body))
    assert "%live = scf.for %i = %n to %m step %n iter_args(%sum = %y)" in trace.ir()


def test_outlining_keeps_argument_names():
    body = """
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %n, %gy = %n, %gz = %n) threads(%tx, %ty, %tz) in (%sx = %n, %sy = %n, %sz = %n) {
    memref.store %tx, %out[%bx] : memref<?xindex>
    gpu.terminator
  }
  return"""
    listing = traced(
        function("%n: index, %out: memref<?xindex>", body, ""), "gpu-kernel-outlining"
    ).ir()
    assert "gpu.func @f_kernel(%out: memref<?xindex>)" in listing
    assert "memref.store %tx, %out[%bx]" in listing


def test_resources_are_kept():
    source = '%t = arith.constant dense_resource<blob> : tensor<1xi32>\n{-# dialect_resources: {builtin: {blob: "0x0400000007000000"}} #-}\n'
    assert "0x0400000007000000" in run_passes(traced(source, "").ir(), "")


@st.composite
def programs(draw):
    """Integer code in nested ifs and loops. Sibling regions reuse names."""

    def block(values, depth, name):
        lines, values = [], list(values)
        for index in range(draw(st.integers(1, 7))):
            new, (a, b) = f"%{name}{index}", (draw(st.sampled_from(values)) for _ in "ab")
            kind = draw(
                st.sampled_from(
                    ["constant", "constant", "addi", "subi", "muli", "xori", "andi", "if", "for"][
                        : 9 if depth < 2 else 7
                    ]
                )
            )
            if kind == "constant":
                lines.append(f"{new} = arith.constant {draw(st.integers(-1, 2))} : i32")
            elif kind == "if":
                arms = [block(values, depth + 1, name + "t") for _ in "ab"]
                lines += [
                    f"{new}c = arith.cmpi eq, {a}, {b} : i32",
                    f"{new} = scf.if {new}c -> i32 {{",
                    *arms[0][0],
                ]
                lines += [
                    f"scf.yield {arms[0][1]} : i32",
                    "} else {",
                    *arms[1][0],
                    f"scf.yield {arms[1][1]} : i32",
                    "}",
                ]
            elif kind == "for":
                inner, last = block([*values, f"{new}s"], depth + 1, name + "l")
                lines += [
                    f"{new} = scf.for {new}i = %n to %m step %n iter_args({new}s = {a}) -> i32 {{",
                    *inner,
                    f"scf.yield {last} : i32",
                    "}",
                ]
            else:
                lines.append(f"{new} = arith.{kind} {a}, {b} : i32")
            values.append(new)
        return lines, values[-1]

    lines, last = block(["%x", "%y"], 0, "v")
    return function(
        "%x: i32, %y: i32, %n: index, %m: index", "\n".join([*lines, f"return {last} : i32"])
    )


@settings(max_examples=200 if IS_SWEEP else 8)
@given(
    programs(),
    st.sampled_from(
        ["canonicalize", "fold,cse", "loop-invariant-code-motion,convert-scf-to-cf,canonicalize"]
    ),
)
def test_every_step_parses_and_the_last_is_the_real_result(source, pipeline):
    trace = traced(source, pipeline)
    texts = list(map(text_of, trace.listings()))
    for step, before, text in zip(trace.steps, texts, texts[1:], strict=False):
        assert text != before
        assert step.invalid or normal_form(text)
    assert same_ir(texts[0], source)
    assert same_ir(texts[-1], run_passes(source, pipeline, allow_wrong=not IS_SWEEP))


listings = st.dictionaries(st.sampled_from("abcdefghij"), st.sampled_from("xy"))


@given(listings, listings)
def test_edits_turn_one_listing_into_the_other(old, new):
    before, after = ({key: Line(key, text) for key, text in side.items()} for side in (old, new))
    lines = list(before.values())
    apply_edits(lines, compare(before, after).edits)
    assert lines == list(after.values())


def test_a_region_that_closes_deeper_than_its_op_begins():
    reduce = """linalg.reduce ins(%a : tensor<8xf32>) outs({} : tensor<f32>) dimensions = [0]
      (%x: f32, %most: f32) {{
        %one = arith.constant 1.0 : f32
        %same = arith.mulf %x, %one : f32
        %m = arith.maxnumf %same, %most : f32
        linalg.yield %m : f32
      }}""".format
    body = f"%r = {reduce('%o')}\n%s = {reduce('%r')}\nreturn %s : tensor<f32>"
    source = function("%a: tensor<8xf32>, %o: tensor<f32>", body, "tensor<f32>")
    trace = traced(source)
    assert same_ir(trace.ir(0), source)
    assert same_ir(trace.ir(), run_passes(source, "canonicalize"))
    assert "mulf" not in trace.ir()
