import pytest

from explorer.analysis.history import history
from explorer.analysis.step_filter import matching_steps
from tests.support import SAMPLES, function, traced

CHAIN = function(
    "%x: i32, %y: i32",
    """
  %zero = arith.constant 0 : i32
  %p = arith.muli %x, %y : i32
  %q = arith.muli %x, %y : i32
  %a = arith.addi %q, %zero : i32
  %b = arith.xori %a, %p : i32
  return %b : i32""",
)


def told(trace, where):
    return [[(event.step, event.words) for event in each.events] for each in history(trace, where)]


def test_a_replacement_is_followed_onward():
    trace = traced(CHAIN, "canonicalize,cse,canonicalize")
    (found,) = history(trace, "%a")
    assert (found.selection.line, found.result) == (5, None)
    assert [(event.step, event.what, event.value, event.replacement) for event in found.events] == [
        (0, "input", "%a", ""),
        (1, "replaced", "%a", "%q"),
        (2, "replaced", "%q", "%p"),
        (3, "removed", "%p", ""),
    ]
    assert told(trace, 6) == [
        [
            (0, "%b is in the input"),
            (1, "%b uses %q for %a"),
            (2, "%b gets other operands"),
            (3, "%b becomes 0"),
        ]
    ]
    assert history(trace, "%b")[0].result == "%b = arith.constant 0 : i32"


def test_an_op_that_its_user_looks_through_is_not_replaced():
    body = """
  %one = arith.constant 1 : i32
  %a = arith.addi %x, %one : i32
  %b = arith.addi %a, %one : i32
  return %b : i32"""
    trace = traced(function("%x: i32", body))
    assert told(trace, "%a")[0][-1][1] == "%a is removed, as nothing uses it"
    assert told(trace, "%x") == [[(0, "%x is in the input"), (1, "%x is now used by %b")]]


def test_arguments_and_results_of_a_loop():
    body = """
  %r:2 = scf.for %i = %n to %m step %n iter_args(%same = %x, %sum = %x) -> (i32, i32) {
    %next = arith.addi %sum, %same : i32
    scf.yield %same, %next : i32, i32
  }
  %out = arith.muli %r#0, %r#1 : i32
  return %out : i32"""
    trace = traced(function("%x: i32, %n: index, %m: index", body))
    first, second = history(trace, "%r")
    assert [event.replacement for event in first.events if event.replacement] == ["%x"]
    assert str(first.result).startswith("func.func @f(%x")
    assert str(second.result).startswith("%r = scf.for")
    assert not any(event.replacement for event in second.events)
    assert history(trace, "%same")[0].events[1].words == "%same is replaced by %x"


def test_a_block_argument_knows_its_line():
    body = "  cf.br ^next(%x : i32)\n// a comment\n^next(%v: i32):\n  return %v : i32"
    trace = traced(function("%x: i32", body))
    for where in ("%v", 4):
        (found,) = history(trace, where)
        assert (found.selection.name, found.selection.line) == ("%v", 4)
        assert found.events[1].replacement == "%x"


def test_a_value_that_a_step_made_and_one_that_moves():
    trace = traced(SAMPLES["pass_tour"].source, SAMPLES["pass_tour"].pipeline)
    kinds = {
        event.what
        for line in trace.listing()
        if line.id in line.values
        for found in history(trace, line.text.split()[0])
        for event in found.events
    }
    assert {"made", "moved"} <= kinds


@pytest.mark.parametrize(
    ("wanted", "steps"),
    [
        ({}, [1, 2, 3, 4]),
        ({"op": "ADDI"}, [1]),
        ({"op": "xori"}, []),  # it only got other operands
        ({"op": "arith.muli"}, [3, 4]),
        ({"rule": "cse"}, [3, 4]),
        ({"function": "g"}, [2, 4]),
        ({"function": "@f", "op": "subi"}, []),
    ],
)
def test_steps_are_filtered(wanted, steps):
    other = CHAIN.replace("@f", "@g").replace("addi", "subi")
    assert matching_steps(traced(CHAIN + other, "canonicalize,cse"), **wanted) == steps
