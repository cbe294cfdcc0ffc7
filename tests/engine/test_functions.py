"""Stepping a module one function at a time, and no further than was asked."""

import pytest

from benchmarks.inputs import many_folds, scattered_patterns
from explorer import run_passes
from explorer.engine import client
from explorer.engine.builtin import actions, tasks
from explorer.ir.pipeline import parse_pipeline
from explorer.ir.toolchain import Toolchain
from explorer.ir.trace import Step
from tests.support import same_ir, traced

BRANCHES = """func.func @branches(%x: i32, %p: i1) -> i32 {
  %zero = arith.constant 0 : i32
  cf.cond_br %p, ^left, ^right
^left:
  %same = arith.addi %x, %zero : i32
  return %same : i32
^right:
  return %zero : i32
}
"""
QUIET = "func.func @quiet(%x: i32) -> i32 {\n  return %x : i32\n}\nfunc.func private @outside()\n"
TABLE = """memref.global "private" constant @table : memref<2xi32> = dense<7>
func.func @reads(%i: index) -> i32 {
  %table = memref.get_global @table : memref<2xi32>
  %seven = memref.load %table[%i] : memref<2xi32>
  return %seven : i32
}
"""
FUNCTIONS = [many_folds(20), QUIET, scattered_patterns(24, "g"), BRANCHES, TABLE]


def rewrites(trace):
    return [(step.kind, step.rule, len(step.dead)) for step in trace.steps]


@pytest.mark.parametrize("pipeline", ["canonicalize", "func.func(canonicalize)"])
def test_functions_take_the_steps_together_that_they_take_alone(pipeline):
    together = traced("".join(FUNCTIONS), pipeline)
    alone = [each for source in FUNCTIONS for each in rewrites(traced(source, pipeline))]
    assert rewrites(together) == alone
    assert "pass" not in {step.kind for step in together.steps}
    assert same_ir(together.ir(), run_passes("".join(FUNCTIONS), pipeline, allow_wrong=True))
    assert "^left:" in together.ir()


def test_each_step_edits_the_lines_that_it_means():
    trace = traced("".join(FUNCTIONS))
    for number in range(len(trace.steps) + 1):
        assert same_ir(trace.ir(number), run_passes(trace.ir(number), "", allow_wrong=True))


def test_the_tool_names_the_same_patterns_where_none_can_be_watched(monkeypatch):
    def steps():
        items = tasks.trace(scattered_patterns(24), parse_pipeline("canonicalize"), None)
        return [(item.rule, item.root, item.summary) for item in items if isinstance(item, Step)]

    watched = steps()
    monkeypatch.setattr(actions, "CAN_WATCH", False)
    assert steps() == watched
    assert watched[0][0] == "(anonymous namespace)::AddIAddConstant"


def test_a_trace_goes_no_further_than_its_last_step():
    source = many_folds(60)
    short = client.trace_with(source, "canonicalize", Toolchain(), last_step=2)
    assert (short.steps, short.passes, short.error) == (traced(source).steps[:2], (), None)


def test_functions_that_are_alike_are_no_cycle():
    modules = [f"module @m{n} {{ {scattered_patterns(12)} }}" for n in range(4)]
    assert [step.kind for step in traced("\n".join(modules)).steps] == ["pattern", "dce", "dce"] * 4
