"""Switching MLIR's patterns off, and patterns that never settle."""

import pytest

import explorer
from explorer.ir.pipeline import Pass, format_pipeline, parse_pipeline
from tests.analysis.test_compare import SOURCE
from tests.support import function, program, traced

RESHAPES = function(
    "%m: memref<2x3x4xf32>",
    """
  %a = memref.collapse_shape %m [[0, 1], [2]] : memref<2x3x4xf32> into memref<6x4xf32>
  %b = memref.collapse_shape %a [[0, 1]] : memref<6x4xf32> into memref<24xf32>
  return %b : memref<24xf32>""",
    "memref<24xf32>",
)


@pytest.mark.parametrize("engine", [None, "mlir-opt-22"])
@pytest.mark.parametrize("source", [SOURCE, RESHAPES], ids=["spaces", "commas"])
def test_a_pattern_is_switched_off_by_the_name_that_its_step_shows(source, engine):
    def patterns(pipeline):
        trace = explorer.trace_passes(source, str(pipeline), mlir_opt=engine and program(engine))
        assert (trace.error, trace.warnings) == (None, ())
        return [step.rule for step in trace.steps if step.kind in ("pattern", "pass")]

    (name,) = patterns(Pass("canonicalize"))
    off = Pass("canonicalize").switching("Other<a, b>" * ("," in name) or "Other", on=False)
    off = off.switching(name, on=False)
    assert parse_pipeline(format_pipeline((off,)))[0].switched_off[1] == name
    assert patterns(off) == []
    assert patterns(off.switching(name, on=True)) == [name]


def test_a_name_that_has_no_effect_is_pointed_out():
    trace = traced(SOURCE, "canonicalize{disable-patterns=AddIAddConstant,arith.addi}")
    assert [warning.message.partition(" still fires: ")[2] for warning in trace.warnings] == [
        "MLIR needs the whole name, not 'AddIAddConstant'",
        "MLIR can switch off only patterns, and this is not one",
    ]


def test_names_from_a_build_by_gcc():
    text = "canonicalize{disable-patterns={anonymous}::A,{anonymous}::B}"
    (pass_,) = parse_pipeline(text)
    assert (pass_.switched_off, str(pass_)) == (["{anonymous}::A", "{anonymous}::B"], text)


def test_a_cycle_of_mlirs_patterns_is_named():
    source = """
    %true = arith.constant true
    %x:2 = "my.source"() : () -> (i32, i32)
    %s = arith.select %not, %x#0, %x#1 : i32
    %not = arith.xori %not, %true : i1
    "my.sink"(%s) : (i32) -> ()"""
    trace = explorer.trace_passes(source, "canonicalize")
    assert len(trace.steps) < 10
    assert "in a cycle: the IR comes back to what it was after (anon" in str(trace.error)
    assert str(trace.error).endswith("::SelectNotCond")
