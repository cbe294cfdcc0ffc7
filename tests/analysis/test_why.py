"""Every probe that a test here sees is also applied, and must fold its op in a real trace."""

import json
import re
from dataclasses import replace

import pytest

from benchmarks.inputs import many_folds
from explorer import EngineError, UsageError, history
from explorer.analysis.selection import selection_at
from explorer.analysis.why.client import why, why_in
from explorer.analysis.why.outcomes import outcome_in
from explorer.engine.client import trace_passes
from explorer.engine.what_if import WhatIf
from explorer.passes import DEFAULT_PIPELINE
from tests.support import DATA, SAMPLES, command, function, program, shared, traced

ZEROS = (DATA / "float-zero-does-not-fold.mlir").read_text()
MATRIX = "!spirv.coopmatrix<8x8xi32, Subgroup, MatrixAcc>"


def verified(answer, **tools):
    for probe in answer.probes:
        trace = trace_passes(probe.source, probe.pipeline, **tools)
        assert trace.error is None
        what_if = WhatIf(probe.source, probe.site, probe.pipeline, may_merge=bool(probe.passes))
        assert outcome_in(trace, what_if).works, probe.summary
    return answer


def asked(source, where, pipeline=DEFAULT_PIPELINE, **tools):
    (answer,) = why(source, where, pipeline, **tools)
    return verified(answer, **tools)


def probes(*arguments, **tools):
    return [probe.summary for probe in asked(*arguments, **tools).probes]


def one_op(op, type_="i32", result=None):
    result = result or type_
    return function(f"%x: {type_}, %y: {type_}", f"  %r = {op}\n  return %r : {result}", result)


def test_the_zeros_of_floats():
    added = asked(ZEROS, "%a")
    assert (added.fate, added.effects) == ("stays", "none")
    assert added.users == ("return %a, %b, %c, %z : f16, f16, f16, f16",)
    assert added.probes[0].summary == "folds to %x if %z is -0.0"
    assert {"with every fastmath flag", "if %z is 0.0, 1.0 or -1.0"} <= set(added.in_vain)
    assert probes(ZEROS, "%b")[0] == "folds to 0.0 with fastmath<nnan,nsz>"
    assert not any("fastmath" in words for words in probes(ZEROS, 6))
    folded = asked(ZEROS, "%d")
    assert (folded.fate, folded.step, folded.rule) == ("folded", 1, "arith.mulf")
    assert folded.probes == ()


def test_a_store_stays_for_its_side_effects():
    answer = asked((DATA / "tma-store-is-not-dead.mlir").read_text(), 4)
    assert (answer.fate, answer.effects, answer.probes) == ("stays", "some", ())
    assert "side effects" in answer.summary
    assert "No what-if makes it fold" in answer.summary
    assert {rule.rule: rule.reason for rule in answer.rules} == {}


@pytest.mark.parametrize(
    ("body", "effects"),
    [
        ("%r = memref.load %m[] : memref<i32>", "none"),
        ("%r = memref.atomic_rmw addi %x, %m[] : (i32, memref<i32>) -> i32", "some"),
        ('%r = "mine.op"(%x) : (i32) -> i32', "unknown"),
    ],
)
def test_side_effects_are_asked_of_the_engine(body, effects):
    source = function("%m: memref<i32>, %x: i32", f"{body}\nreturn %r : i32")
    assert asked(source, "%r").effects == effects
    assert asked(source, 3).effects == "terminator"


def test_integer_probes_and_the_patterns_that_were_tried():
    source = one_op("arith.andi %x, %y : i32")
    answer = asked(source, "%r")
    assert [probe.summary for probe in answer.probes] == [
        "folds to 0 if %x is 0",
        "folds to %y if %x is -1 (all ones)",
        "folds to 0 if %y is 0",
        "folds to %x if %y is -1 (all ones)",
        "folds to %x if both operands are the same, %x",
        "folds to 2 if all operands are constants, such as %x = 3, %y = 2",
    ]
    assert "if %x is 1 or 3" in answer.in_vain  # which only swaps the operands
    signed, unsigned = (f"(anonymous namespace)::AndOfExt{kind}" for kind in ("SI", "UI"))
    assert sorted(answer.pattern_words()) == [signed, unsigned]
    off = f'canonicalize{{disable-patterns="{signed}"}}'
    assert asked(source, "%r", off).patterns == (unsigned,)
    assert asked(source, "%r", "fold").patterns == ()


def test_the_patterns_of_an_op_with_no_operands():
    source = function("%x: i32", "gpu.barrier\nreturn %x : i32")
    assert asked(source, 2).patterns


def test_an_op_that_only_dies_has_not_folded():
    body = """
  %c = arith.constant 5 : i32
  %inner = arith.addi %x, %y : i32
  %outer = arith.addi %inner, %c : i32
  return %outer : i32"""
    answer = asked(function("%x: i32, %y: i32", body), 3)
    assert (
        "It is gone if %y is 1, -1 (all ones) or 3, but not by a fold of its own." in answer.notes
    )
    assert not any("%y is 1" in words for words in (*answer.in_vain, *map(str, answer.probes)))


def test_a_probe_keeps_comments_names_and_line_ends():
    source = function(
        "%x: i32, %zero: i32",
        "\t// %x, %zero\n\t%r = arith.addi %x,\n\t    %zero : i32 // %zero\n\treturn %r : i32",
    ).replace("\n", "\r\n")
    (probe,) = (probe for probe in asked(source, 4).probes if probe.condition == "if %zero is 0")
    constant = "\t%zero_2 = arith.constant 0 : i32\r\n"
    assert probe.source == source.replace("\t%r", f"{constant}\t%r").replace(
        " %zero :", " %zero_2 :"
    )


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        (
            function(
                "%x: i32, %y: i32",
                "%m = arith.muli %x, %y : i32\n%r = arith.divui %m, %y : i32\nreturn %r : i32",
            ),
            "folds to %x with overflow<nuw> on %m",
        ),
        (
            function(
                "%x: f32",
                '%z = arith.constant 0.0 : f32 %r = "arith.mulf"(%x, %z) : (f32, f32) -> f32 '
                "return %r : f32",
                "f32",
            ),
            "folds to 0.0 with fastmath<nnan,nsz>",
        ),
        (
            function(
                "%x: i32, %y: i32",
                "%a = arith.muli %x, %y : i32\n%b = arith.muli %x, %y : i32\n"
                "%r = arith.subi %a, %b : i32\nreturn %r : i32",
            ),
            "folds to 0 with canonicalize again after cse",
        ),
        ("%r = arith.maxsi %x, %y : i8", "folds to %x if %y is the smallest i8"),
        (one_op("spirv.IMul %x, %y : vector<3xui8>", "vector<3xui8>"), "folds to %x if %y is 1"),
        (one_op("spirv.LogicalOr %x, %y : i1", "i1"), "folds to %x if %y is false"),
        (
            one_op(f"spirv.ISub %x, %y : {MATRIX}", MATRIX),
            "folds to 0 if both operands are the same, %x",
        ),
        (
            "!m = !spirv.NV.coopmatrix<8x8xi32, Subgroup>\n"
            + one_op("spirv.IMul %x, %y : !m", "!m"),
            "folds to %x if %y is 1",
        ),
        (
            function(
                "%c: i1, %x: i32, %m: memref<i32>",
                "%r = scf.if %c -> i32 {\nmemref.store %x, %m[] : memref<i32>\nscf.yield %x : i32\n"
                "} else {\n%l = memref.load %m[] : memref<i32>\nscf.yield %l : i32\n}\n"
                "return %r : i32",
            ),
            "folds to %l if %c is false",
        ),
    ],
)
def test_kinds_of_probe(source, expected):
    assert expected in probes(source, "%r")


def test_a_call_is_inlined():
    callee = one_op("arith.subi %x, %y : i32").replace("@f", "@minus")
    source = callee + one_op("call @minus(%y, %x) : (i32, i32) -> i32").replace("%r", "%called")
    assert probes(source, "%called") == ["is rewritten to arith.subi %y, %x after inline"]


def test_another_pass_is_offered():
    source = one_op(f"spirv.ISub %x, %x : {MATRIX}", MATRIX)
    (probe,) = (probe for probe in asked(source, "%r", "cse").probes if probe.passes)
    assert (probe.summary, probe.source) == ("folds to 0 after coopmatrix-fold", source)


@pytest.mark.parametrize("splat", ["spirv.Constant dense<1> : !m", "spirv.CompositeConstruct %one"])
def test_a_scalar_folds_where_a_matrix_does_not(splat):
    splat = splat.replace("%one", "%one : (i32) -> !m")
    body = f"%one = spirv.Constant 1 : i32\n%k = {splat}\n%r = spirv.SDiv %x, %k : !m // mine"
    source = f"!m = {MATRIX}\n" + function("%x: !m", f"{body}\nreturn %r : !m", "!m")
    (probe,) = (
        probe
        for probe in asked(source, "%r", "nvgpu-fold,fold").probes
        if "scalar" in probe.summary
    )
    assert probe.condition == "for a scalar, but not for a matrix"
    assert ": i32 // mine" in probe.source


def test_our_rules_say_why_they_declined():
    matrix = MATRIX.replace("i32", "f32")
    answer = asked(one_op(f"spirv.FSub %x, %x : {matrix}", matrix), "%r")
    reasons = {rule.rule: rule.reason for rule in answer.rules}
    assert reasons["subtract-self"] == "for floats, m - m is NaN where m is infinite"
    assert reasons["splat-arithmetic"] == "an operand is not a constant"
    source = (DATA / "tma-store-is-not-dead.mlir").read_text()
    source = source.replace("%y: index", "%y: index, %p: i1").replace("%y]", "%y], predicate = %p")
    answer = asked(source, 4)
    assert answer.rules[0].reason == "the predicate is not a constant"
    assert [probe.summary for probe in answer.probes] == [
        "is rewritten to nvgpu.tma.async.store %tile to %d[%x, %y] if %p is true",
        "is removed if %p is false",
    ]


def test_a_probe_that_crashes_mlir_is_reported_and_the_rest_go_on():
    source = (DATA / "umod-chain-zero-divisor.mlir").read_text()
    answer = asked(source.replace("Constant 0", "Constant 7"), "%outer")
    assert answer.notes == ("If %none is 0, MLIR crashed (SIGFPE).",)
    assert "folds to 0 if %none is 1" in [probe.summary for probe in answer.probes]
    with pytest.raises(EngineError, match=r"%inner is still there.*SIGFPE"):
        why(source, "%inner")


PLACES = """\
// two functions
func.func @f(%x: i32,
             %c: i1) -> i32 {
  %dead = arith.muli %x, %x : i32
  %a = arith.addi %x, %x : i32 %b = arith.addi %x, %x : i32

  %r = scf.if %c -> i32 {
    %s = arith.muli %a, %b : i32
    scf.yield %s : i32
  } else {
    scf.yield %x : i32
  }
  return %r : i32
}
func.func @g(%x: i32) -> i32 {
  %one = arith.constant 1 : i32
  %a = arith.muli %x, %one : i32
  return %a : i32
}
"""


@pytest.mark.parametrize(
    ("where", "expected"),
    [
        ("%a", [("%a in @f (line 5)", "stays"), ("%a in @g (line 17)", "folded")]),
        ("%dead", [("%dead in @f (line 4)", "removed")]),
        ("5", [("%a in @f (line 5)", "stays"), ("%b in @f (line 5)", "replaced")]),
        ("5:32", [("%b in @f (line 5)", "replaced")]),
        ("5:30", [("%a in @f (line 5)", "stays")]),
        ("%c", [("%c in @f (line 3)", "argument")]),
        ("2:14", [("%x in @f (line 2)", "argument")]),
        ("12", [("%r in @f (line 7)", "stays")]),
        ("10", [("%r in @f (line 7)", "stays")]),
        ("14", [("@f (line 2)", "container")]),
        ("16", [("%one in @g (line 16)", "removed")]),
    ],
)
def test_what_a_name_or_a_place_means(where, expected):
    assert [(str(found.selection), found.fate) for found in why(PLACES, where)] == expected


@pytest.mark.parametrize(
    ("where", "message"),
    [
        ("1", "line 1 is a comment; the nearest op is func.func, on line 2"),
        ("6", "line 6 has no op; the nearest op is %r, on line 7"),
        ("99", "there is no line 99: the source has 19"),
        ("%deed", "there is no value %deed; did you mean %dead"),
        ("a", "name a value"),
    ],
)
def test_a_place_with_no_op(where, message):
    with pytest.raises(UsageError, match=message):
        why(PLACES, where)


def test_an_op_that_a_step_made_is_probed_in_the_result():
    body = "%e = spirv.IEqual %x, %y : i32\n%r = spirv.LogicalNot %e : i1\nreturn %r : i1"
    answer = asked(function("%x: i32, %y: i32", body, "i1"), "%r")
    assert (answer.fate, answer.step, answer.probes_edit_result) == ("stays", 1, True)
    assert answer.probes[0].summary == "folds to false if both operands are the same, %x"


def test_a_fold_in_place_is_told():
    body = "%a = arith.extui %x : i8 to i16\n%r = arith.extui %a : i16 to i32\nreturn %r : i32"
    answer = asked(function("%x: i8", body), "%r")
    assert (answer.fate, answer.step) == ("stays", 1)
    assert answer.text == "%r = arith.extui %x : i8 to i32"


RULES = """
from explorer.rules import Rule

class Twice(Rule):
    name, equation, ops = "twice", "max(x, x * x) -> x", ("arith.remui",)

    def apply(self, op, changes):
        if op.operands[0] is not op.operands[1]:
            return "the operands differ"
        return changes.replace(op, op.operands[0])
"""


def test_a_users_rules_give_their_reasons_and_are_probed(tmp_path):
    (file := tmp_path / "mine.py").write_text(RULES)
    answer = asked(one_op("arith.remui %x, %y : i32"), "%r", rules=[file])
    assert [(rule.rule, rule.reason) for rule in answer.rules] == [("twice", "the operands differ")]
    assert "folds to %x if both operands are the same, %x" in [p.summary for p in answer.probes]


def test_another_engine_is_asked_itself():
    source = one_op("spirv.ISub %x, %y : vector<2xi32>", "vector<2xi32>")
    old = asked(source, "%r", "canonicalize", mlir_opt=program("mlir-opt-16"))
    assert any("same" in note and "crashed" in note for note in old.notes)
    assert (old.patterns, len(old.probes)) == (None, 1)
    source = one_op("arith.extsi %x : i1 to i8", "i1", "i8")
    (new,) = why(source, "%r", "canonicalize", mlir_opt=program("mlir-opt-22"))
    assert new.patterns == ("(anonymous namespace)::ExtSIOfExtUI",)
    assert new.probes[0].summary == "folds to -1 if %x is true"


IN_MODULE = """spirv.module Logical GLSL450 { spirv.func @f(%x: i1) -> i1 "None" {
  %r = spirv.LogicalNot %x : i1
  %s = spirv.LogicalAnd %r, %r : i1
  spirv.ReturnValue %s : i1 } }"""
GUARDED = "scf.if %c {\nmemref.store %c, %m[] : memref<i1>\n}\nreturn"
ONLY_DIES = "%r = arith.addi %x, %y : i8\n%s = arith.addi %r, %c : i8\nreturn %s : i8"


@pytest.mark.parametrize(
    ("release", "source", "where"),
    [
        (22, IN_MODULE, "%r"),
        (16, IN_MODULE, "%s"),  # no witness can stand there
        (16, function("%c: i1, %m: memref<i1>", GUARDED, ""), 2),
        (22, function("%x: i8, %y: i8", f"%c = arith.constant 5 : i8\n{ONLY_DIES}", "i8"), "%r"),
    ],
    ids=["spirv-22", "spirv-16", "no-results", "only-dies"],
)
def test_another_engine_finds_the_probes_of_the_built_in_one(release, source, where):
    (answer,) = why(source, where, "canonicalize", mlir_opt=program(f"mlir-opt-{release}"))
    assert [probe.summary for probe in answer.probes] == probes(source, where, "canonicalize") != []


def test_the_short_way_gives_the_fates_of_a_whole_trace():
    trace = traced(source := many_folds(24), DEFAULT_PIPELINE)
    for line in trace.input:
        if line.id in line.values:
            whole = why_in(trace, selection_at(trace, 0, line.id))
            (short,) = why(source, whole.selection.name)
            assert replace(short, text=whole.text) == whole  # equal constants lend either name


def sweep(source, pipeline=DEFAULT_PIPELINE):
    """Returns how many probes were verified, on one surviving op of each name."""
    trace = traced(source, pipeline)
    ops = {line.op: line.id for line in trace.listing() if line.op and not line.is_constant}
    subjects = [selection_at(trace, len(trace.steps), id_) for id_ in ops.values()]
    return sum(len(verified(why_in(trace, subject)).probes) for subject in subjects)


def test_every_probe_on_a_sample_folds():
    assert sweep(SAMPLES["tma_copy"].source) > 5


def test_every_probe_on_some_of_upstreams_cases_folds():
    text = shared("upstream/llvm-21/Dialect/Arith/canonicalize.mlir").read_text()
    functions = re.findall(r"^func\.func .*?^\}", text, re.DOTALL | re.MULTILINE)
    readable = [function for function in functions if not re.search(r"\bi0\b|test\.", function)]
    assert sum(map(sweep, readable[::24])) > 10


def test_a_pass_that_leaves_it_unused_removes_it():
    answer = asked((DATA / "subview-does-not-legalize.mlir").read_text(), "%top")
    assert [probe.summary for probe in answer.probes] == ["is removed after fold-memref-alias-ops"]
    assert not any("fold-memref" in condition for condition in answer.in_vain)


def test_an_op_is_followed_through_its_conversions():
    source, tool = (DATA / "contract-to-mma.mlir").read_text(), program("mlir-opt-22")
    passes = "convert-vector-to-gpu{use-nvgpu=true},convert-nvgpu-to-nvvm"
    answer = asked(source, "%d", passes, mlir_opt=tool)
    assert "becomes nvgpu.mma.sync in step 1, then nvvm.mma.sync in step 5" in answer.summary
    assert not any("canonicalize" in condition for condition in answer.in_vain)
    (found,) = history(trace_passes(source, passes, mlir_opt=tool), "%d")
    assert "= nvvm.mma.sync" in found.result


@pytest.mark.parametrize(
    ("passes", "value", "words"),
    [
        ("cse", "%b", "%b was replaced by %a in step 1 (cse)."),
        ("sccp", "%r", "%r was replaced by 36 in step 1 (sccp)."),
        ("convert-arith-to-llvm", "%r", "%r becomes llvm.mul in step 4. That stays."),
    ],
)
def test_after_a_whole_pass_it_tells_only_of_that_op(passes, value, words):
    body = "%k = arith.constant 3 : i32\n%a = arith.addi %k, %k : i32\n%b = arith.addi %k, %k : i32"
    source = function("", f"{body}\n%r = arith.muli %a, %b : i32\nreturn %r : i32")
    answer = asked(source, value, passes)
    assert (answer.summary.partition(" It is still")[0], answer.notes) == (words, ())


def test_one_result_folds_while_its_op_stays():
    source = (DATA / "reinterpret-strided-metadata.mlir").read_text()
    assert "memref.cast %m" in traced(source).ir()
    assert [(found.fate, found.step) for found in why(source, "%sizes#0")] == [("folded", 1)]
    assert "%sizes#0 is 4" in traced(source).steps[0].summary


def test_a_terminator_that_loses_an_operand_was_rewritten():
    body = """%a, %b = scf.if %c -> (i32, i32) {
      %v, %w = "my.effect"() : () -> (i32, i32)
      scf.yield %v, %w : i32, i32
    } else {
      scf.yield %y, %y : i32, i32
    }
    return %a : i32"""
    (answer,) = why(function("%c: i1, %y: i32", body), 4)
    assert (answer.fate, answer.notes[0].startswith("Step 1 rewrote it")) == ("stays", True)


def facts_of(arguments, body, result, pipeline="canonicalize"):
    source = function(arguments, f"{body}\nreturn %r : {result}", result)
    (answer,) = why(source, "%r", pipeline)
    return [(fact.kind, fact.becomes, dict(fact.inputs)) for fact in answer.facts]


PLUS_ZERO = "%c = arith.constant 0.0 : f32\n%r = arith.addf %x, %c : f32"
ABSORBED = "%a = arith.ori %x, %y : i32\n%r = arith.andi %a, %x : i32"
RARELY_EQUAL = "%a = arith.constant 1234567 : i32\n%b = arith.constant 987654321 : i32\n%p = arith.muli %x, %a : i32\n%r = arith.cmpi eq, %p, %b : i32"


@pytest.mark.parametrize(
    ("arguments", "body", "result", "facts"),
    [
        ("%x: f32", PLUS_ZERO, "f32", [("forbidden", "%x", {"%x": "-0.0"})]),
        ("%i: i8", f"%x = arith.sitofp %i : i8 to f32\n{PLUS_ZERO}", "f32", [("missed", "%x", {})]),
        ("%x: i32, %y: i32", ABSORBED, "i32", [("missed", "%x", {})]),
        ("%x: i32", "%r = spirv.UDiv %x, %x : i32", "i32", [("missed", "1", {})]),
        ("%x: i32", RARELY_EQUAL, "i1", [("forbidden", "false", {"%p": "987654321"})]),
        ("%x: i32, %y: i32", "%r = arith.addi %x, %y : i32", "i32", []),
    ],
)  # fmt: skip
def test_it_tells_whether_a_fold_would_be_right(arguments, body, result, facts):
    assert facts_of(arguments, body, result) == facts


def test_mlir_misses_no_fold_that_other_passes_make():
    body = "%c = arith.constant 0 : i32\n%r = arith.addi %x, %c : i32"
    assert facts_of("%x: i32", body, "i32", "cse") == [("proved", "%x", {})]


def test_it_names_the_bits_that_a_truncf_loses():
    body = "%h = arith.truncf %x : f32 to f16\n%r = arith.extf %h : f16 to f32\nreturn %r : f32"
    source = function("%x: f32", body, "f32")
    words = "13 of 23 fraction bits and 3 of 8 exponent bits are lost: 1.0004883 becomes 1.0."
    assert words in command("why", "-", "%h", text=source).stdout
    (answer,) = json.loads(command("why", "-", "%r", "--json", text=source).stdout)["answers"]
    assert [fact["kind"] for fact in answer["facts"]] == ["forbidden", "lossy"]
    assert answer["facts"][1]["inputs"] == {"%x": "1.0004883"}
