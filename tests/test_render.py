import pytest

from explorer import op_counts, pass_times, step_diff
from explorer.render import diff_rows, token_spans
from tests.support import SAMPLES, function, traced


@pytest.mark.parametrize(
    ("old", "new", "gone", "come"),
    [
        ("%r = arith.addi %a, %b : i32", "%r = arith.addi %a1, %b : i32", ["%a"], ["%a1"]),
        ("%r = spirv.IAdd %a, %b : i32", "%r = spirv.Constant -5 : i32", ["spirv.IAdd %a, %b"], ["spirv.Constant -5"]),
        ("scf.yield %a, %b : i32, f32", "scf.yield %b : f32", ["%a,", "i32,"], []),
        ("  return %x", "return %x", [], []),
    ],
)  # fmt: skip
def test_only_changed_tokens_are_marked(old, new, gone, come):
    old_spans, new_spans = token_spans(old, new)
    assert [old[a:b] for a, b in old_spans] == gone
    assert [new[a:b] for a, b in new_spans] == come


def test_the_body_of_an_inlined_region_is_not_marked():
    body = '%yes = arith.constant true\nscf.if %yes {\n"test.work"() : () -> ()\n}\nreturn'
    trace = traced(function("", body, ""))
    assert step_diff(trace, 1, context=1) == (
        "     %yes = arith.constant true\n"
        "-    scf.if %yes {\n"
        '     "test.work"() : () -> ()\n'
        "-    }\n"
        "     return\n"
    )


def test_each_diff_holds_both_listings():
    sample = SAMPLES["pass_tour"]
    trace = traced(sample.source, sample.pipeline)
    for number, step in enumerate(trace.steps):
        rows = diff_rows(trace.listing(number), step.edits)
        assert [row.old for row in rows if row.old] == trace.listing(number)
        assert [row.new for row in rows if row.new] == trace.listing(number + 1)


def test_tables():
    body = "%z = arith.constant 0 : i32\n%a = spirv.IAdd %x, %z : i32\n%b = spirv.IMul %a, %a : i32\nreturn %b : i32"
    trace = traced(function("%x: i32", body), "canonicalize,cse")
    assert op_counts(trace).to_dict("list") == {
        "arith": [1, 0],
        "builtin": [1, 1],
        "func": [2, 2],
        "spirv": [2, 1],
    }
    assert pass_times(trace)[["pass", "steps"]].values.tolist() == [["canonicalize", 1], ["cse", 0]]
