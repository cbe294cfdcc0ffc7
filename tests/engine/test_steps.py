"""What single steps are, and what they say."""

import itertools
import subprocess
import sys

import pytest

from explorer import limits, run_passes
from explorer.engine.builtin import tasks
from explorer.ir.pipeline import parse_pipeline
from explorer.ir.trace import Step
from tests.support import ROOT, function, same_ir, summaries, traced

CHAIN = function(
    "%x: i32",
    """
  %zero = spirv.Constant 0 : i32
  %two = spirv.Constant 2 : i32
  %a = spirv.IAdd %x, %zero : i32
  %four = spirv.IMul %two, %two : i32
  %b = spirv.IMul %four, %a : i32
  %unused = spirv.ISub %b, %x : i32
  return %b : i32
""",
)
TWO_ADDS = function(
    "%x: i32",
    """
  %three = arith.constant 3 : i32
  %a = arith.addi %x, %three : i32
  %b = arith.addi %a, %three : i32
  return %b : i32
""",
)


def test_each_fold_is_a_step_in_the_drivers_order():
    steps = traced(CHAIN).steps
    assert [(step.kind, step.rule, step.summary, step.dead) for step in steps] == [
        ("fold", "spirv.IAdd", "spirv.IAdd: x + 0 -> x, so %a is %x; %zero goes with it", ("%zero",)),
        ("fold", "spirv.IMul", "spirv.IMul: 2 * 2 -> 4, so %four is 4; %two goes with it", ("%two",)),
        ("fold", "spirv.IMul", "spirv.IMul: 4 * x -> x * 4", ()),
        ("dce", "dead code", "spirv.ISub: nothing uses %unused, so it is removed", ()),
    ]  # fmt: skip


def test_a_pattern_has_its_cpp_name():
    pattern, dead = traced(TWO_ADDS).steps
    assert (pattern.kind, pattern.rule) == ("pattern", "(anonymous namespace)::AddIAddConstant")
    assert pattern.summary == "arith.addi: (x + 3) + 3 -> x + 6"
    assert dead.kind == "dce"


def test_a_pattern_is_named_beside_the_index_dialect():
    body = "%c = index.constant 3\n%a = index.add %x, %c\n%b = index.add %a, %c\nreturn %b : index"
    step = traced(function("%x: index", body, "index")).steps[0]
    assert (step.kind, step.summary) == ("pattern", "index.add: (x + 3) + 3 -> x + 6")
    assert step.rule == "unnamed pattern of index.add"  # a C++ function, not a class


def test_fold_runs_no_pattern():
    assert summaries(TWO_ADDS, "fold") == []
    body = "%e = spirv.LogicalEqual %p, %q : i1\n%n = spirv.LogicalNot %e : i1\nreturn %n : i1"
    source = function("%p: i1, %q: i1", body, "i1")
    assert summaries(source, "fold") == []
    assert summaries(source)[0] == "spirv.LogicalNot: !(x == y) -> x != y"
    assert summaries(CHAIN, "fold") == summaries(CHAIN)


def test_a_pattern_can_be_switched_off():
    off = 'canonicalize{disable-patterns="(anonymous namespace)::AddIAddConstant"}'
    assert summaries(TWO_ADDS, off) == []
    assert summaries(TWO_ADDS, off.replace("disable", "enable")) == summaries(TWO_ADDS)


def test_a_pass_that_changes_nothing_adds_no_step():
    trace = traced(CHAIN, "canonicalize,canonicalize,cse")
    assert [(run.name, run.steps) for run in trace.passes] == [
        ("canonicalize", 4),
        ("canonicalize", 0),
        ("cse", 0),
    ]
    assert all(run.seconds > 0 for run in trace.passes)


def test_a_nested_pass_leaves_other_ops_alone():
    trace = traced(
        f"module @inner {{\n{CHAIN}}}\n{CHAIN}", "builtin.module(func.func(canonicalize))"
    )
    assert len(trace.steps) == 4
    assert trace.ir().count("%unused") == 1


@pytest.mark.parametrize("option", ["top-down=false", "max-iterations=1", "max-num-rewrites=1"])
def test_options_that_rule_out_stepping_give_the_real_result(option):
    trace = traced(CHAIN, f"canonicalize{{{option}}}")
    assert [step.kind for step in trace.steps] == ["pass"]
    assert same_ir(trace.ir(), run_passes(CHAIN, f"canonicalize{{{option}}}"))


def test_past_the_step_limit_the_rest_is_one_step(monkeypatch):
    monkeypatch.setattr(limits, "STEPS_IN_A_PASS", 2)
    items = tasks.trace(CHAIN, parse_pipeline("canonicalize"), None)
    steps = [item for item in items if isinstance(item, Step)]
    assert [step.kind for step in steps] == ["fold", "fold", "pass"]
    assert "too many rewrites" in steps[-1].summary


def test_a_dead_loop_goes_whole_before_its_body_folds():
    body = """
  %r = scf.for %i = %n to %n step %n iter_args(%s = %x) -> i32 {
    %z = arith.subi %s, %s : i32
    scf.yield %z : i32
  }
  return %x : i32"""
    assert summaries(function("%x: i32, %n: index", body)) == [
        "scf.for: nothing uses %r, so it is removed"
    ]


def test_dead_block_arguments_are_a_region_step():
    body = """
  cf.cond_br %p, ^join(%x : i32), ^other
^other:
  "test.effect"() : () -> ()
  cf.br ^join(%y : i32)
^join(%unused: i32):
  return %x : i32"""
    trace = traced(function("%p: i1, %x: i32, %y: i32", body))
    assert [step.kind for step in trace.steps] == ["region"]
    assert "^join:" in trace.ir()


def test_a_rare_fold_is_found_among_many_quiet_ops():
    lines = [
        f"%v{i + 1} = arith.muli %v{i}, %{'one' if i % 97 == 50 else 'y'} : i32" for i in range(400)
    ]
    body = "\n".join(["%one = arith.constant 1 : i32", *lines, "return %v400 : i32"])
    found = [
        text.split("so ")[1].split(";")[0]
        for text in summaries(function("%v0: i32, %y: i32", body))
    ]
    assert found == [f"%v{i + 1} is %v{i}" for i in (50, 147, 244, 341)]


@pytest.mark.parametrize(
    ("arguments", "body", "result", "summary"),
    [
        ("%x: i8", "%w = arith.extsi %x : i8 to i32\n%r = arith.trunci %w : i32 to i8", "i8", "arith.trunci: trunci(extsi(x)) -> x, so %r is %x; %w goes with it"),
        ("%x: i32", "%r = arith.cmpi eq, %x, %x : i32", "i1", "arith.cmpi: cmpi(eq, x, x) -> true, so %r is true"),
        ("%x: i32, %y: i32", "%s = arith.addi %x, %y : i32\n%r = arith.subi %s, %y : i32", "i32", "arith.subi: (x + y) - y -> x, so %r is %x; %s goes with it"),
        ("%x: f32", "%a = spirv.Bitcast %x : f32 to i32\n%r = spirv.Bitcast %a : i32 to vector<2xi16>", "vector<2xi16>", "spirv.Bitcast: Bitcast(Bitcast(x)) -> Bitcast(x)"),
        ("", "%a = spirv.Constant 5 : i32\n%b = spirv.Constant -6 : i32\n%r = spirv.UGreaterThan %a, %b : i32", "i1", "spirv.UGreaterThan: 5 >u -6 -> false, so %r is false; %a and %b go with it"),
        ("", "%a = arith.constant 0x7F800000 : f32\n%r = arith.negf %a : f32", "f32", "arith.negf: -(inf) -> -inf, so %r is -inf; %a goes with it"),
        ("%x: i8, %y: i8", "%a = arith.extsi %x : i8 to i32\n%b = arith.extsi %y : i8 to i32\n%r = arith.andi %a, %b : i32", "i32", "arith.andi: extsi(x) & extsi(y) -> extsi(x & y)"),
        ("%x: f32, %y: f32", "%c = complex.create %x, %y : complex<f32>\n%r = complex.im %c : complex<f32>", "f32", "complex.im: im(create(x, y)) -> y, so %r is %y; %c goes with it"),
    ],
)  # fmt: skip
def test_summaries_are_true_equations(arguments, body, result, summary):
    assert summaries(function(arguments, f"{body}\nreturn %r : {result}", result))[0] == summary


def test_each_result_of_a_fold_gets_its_own_fact_and_keeps_its_name():
    body = "%z = arith.constant 0 : i32\n%sum, %carry = arith.addui_extended %x, %z : i32, i1\nreturn %sum, %carry : i32, i1"
    trace = traced(function("%x: i32", body, "i32, i1"))
    assert "so %sum is %x and %carry is false;" in trace.steps[0].summary
    assert "%carry = arith.constant false" in trace.ir()


def test_a_swap_of_branches_is_said():
    body = '%t = arith.constant true\n%n = arith.xori %p, %t : i1\nscf.if %n {\n"test.a"() : () -> ()\n} else {\n"test.b"() : () -> ()\n}\nreturn'
    assert (
        summaries(function("%p: i1", body, ""))[0]
        == "scf.if: `%n` becomes `%p`; its two regions change places"
    )


def test_ir_with_no_op_of_ours_never_loads_xdsl():
    script = "import sys; from explorer.engine.builtin import tasks\n"
    script += "from explorer.ir.pipeline import *\n"
    script += f"list(tasks.trace({CHAIN!r}, parse_pipeline(DEFAULT_PIPELINE), None)); sys.exit('xdsl' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", script], cwd=ROOT).returncode == 0


def test_an_op_that_leaves_a_vector_mask_gets_a_name():
    body = "%m = vector.constant_mask [4] : vector<4xi1>\n%r = vector.mask %m { vector.reduction <add>, %x : vector<4xi32> into i32 } : vector<4xi1> -> i32\nreturn %r : i32"
    assert " = vector.reduction <add>, %x" in traced(function("%x: vector<4xi32>", body)).ir()


def test_a_fold_far_down_is_found_past_a_run_of_constants():
    """A stop cannot stand above a constant, which once kept the search from narrowing."""
    for quiet, constants in itertools.product(range(5, 12), (2, 5)):
        idle = "\n".join(f"%q{n + 1} = arith.muli %q{n}, %q{n} : i32" for n in range(quiet))
        first = function(
            "%q0: i32", f"{idle}\n%r = arith.andi %q{quiet}, %q{quiet} : i32\nreturn %r : i32"
        )
        names = [f"%c{n}" for n in range(constants)]
        made = "\n".join(f"{name} = arith.constant {n} : i32" for n, name in enumerate(names))
        types = ", ".join(["i32"] * constants)
        second = function("", f"{made}\nreturn {', '.join(names)} : {types}", types)
        assert len(traced(first + second.replace("@f", "@g")).steps) == 1
