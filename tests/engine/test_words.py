"""A summary names what an op really became, and claims no equality that does not hold."""

import pytest

import explorer
from tests.support import command, function, summaries, traced

LOOP = function(
    "%a: i32, %go: i1",
    """%t = arith.constant true
%four = arith.constant 4 : i32
cf.cond_br %t, ^head(%four, %a : i32, i32), ^end
^head(%k: i32, %x: i32):
%y = arith.muli %x, %x : i32
cf.cond_br %go, ^head(%k, %y : i32, i32), ^end
^end:
return %a : i32""",
)
TENSORS = function(
    "%x: tensor<4xf32>",
    "%s = arith.addf %x, %x : tensor<4xf32>\nreturn %s : tensor<4xf32>",
    "tensor<4xf32>",
)
STRUCT = "!llvm.struct<(i32, i32, i32)>"
FIELDS = function(
    f"%s: {STRUCT}, %x: i32, %y: i32",
    f"""%first = llvm.insertvalue %x, %s[0] : {STRUCT}
%second = llvm.insertvalue %y, %first[1] : {STRUCT}
%third = llvm.insertvalue %y, %second[2] : {STRUCT}
%r = llvm.extractvalue %third[0] : {STRUCT}
return %r : i32""",
)
DEAD_ARGUMENT = """func.func private @g(%x: i32, %dead: i32) -> i32 { return %x : i32 }
""" + function("%a: i32", "%r = call @g(%a, %a) : (i32, i32) -> i32\nreturn %r : i32")


@pytest.mark.parametrize(
    ("source", "pipeline", "words"),
    [
        (LOOP, "sccp", "cf.cond_br uses %four for %k"),
        (LOOP, "canonicalize", "cond_br(true, ^head(4, x), ^end) -> br(^head(4, x))"),
        (TENSORS, "convert-elementwise-to-linalg", "%s becomes linalg.generic"),
        (DEAD_ARGUMENT, "remove-dead-values", "rewrites @g"),
        (DEAD_ARGUMENT, "convert-func-to-llvm", "@g becomes llvm.func"),
    ],
)
def test_a_summary_says_what_changed(source, pipeline, words):
    assert words in "\n".join(summaries(source, pipeline))


def test_a_struct_that_is_bypassed_is_not_said_to_equal_an_earlier_one():
    trace = traced(FIELDS)
    assert "llvm.insertvalue: %r uses %first for %third" in [step.summary for step in trace.steps]
    (third,) = explorer.history(trace, "%third")
    assert [event.what for event in third.events] == ["input", "removed"]


def test_history_takes_its_value_after_the_flags():
    done = command("history", "-", "-p", "convert-elementwise-to-linalg", "%s", text=TENSORS)
    assert "): %s becomes linalg.generic" in done.stdout
    assert command("history", "-", "-p", "cse", "%s", "%x", text=TENSORS).returncode == 2
