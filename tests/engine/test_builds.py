"""Other builds of MLIR as engines."""

import json

import pytest

import explorer
from explorer.engine.builds import find_builds, open_build, read_passes
from explorer.errors import EngineError, InputError, UsageError
from explorer.ir.lines import text_of
from explorer.ir.pipeline import parse_pipeline
from tests.rules.test_user import EXAMPLES, TIMES_EIGHT
from tests.support import DATA, command, function, program, same_ir, traced

SELF_SUBTRACT = function(
    "%x: vector<4xi32>, %y: i32",
    """
  %zero = arith.constant 0 : i32
  %k = arith.addi %y, %zero : i32
  %d = spirv.ISub %x, %x : vector<4xi32>
  return %d, %k : vector<4xi32>, i32""",
    "vector<4xi32>, i32",
)
MIXED = """!word = i32
func.func @f(%x: !word, %n: index, %flag: i1) -> i32 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %two = arith.constant 2 : i32
  %three = arith.constant 3 : i32
  %six = arith.muli %two, %three : i32
  %sum = scf.for %i = %c0 to %n step %c1 iter_args(%acc = %x) -> i32 {
    %a = arith.addi %acc, %six : i32
    %b = arith.addi %a, %two : i32
    scf.yield %b : i32
  }
  cf.cond_br %flag, ^left(%sum : i32), ^right
^left(%got: i32):
  %same = arith.andi %got, %got : i32
  return %same : i32
^right:
  return %x : i32
}"""
IN_SPIRV_MODULE = """spirv.module Logical GLSL450 {
  spirv.func @f(%x: i32, %p: i1, %q: i1) -> i1 "None" {
    %zero = spirv.Constant 0 : i32
    %a = spirv.IAdd %x, %zero : i32
    %b = spirv.IAdd %a, %zero : i32
    %e = spirv.IEqual %b, %zero : i32
    %l = spirv.LogicalEqual %e, %q : i1
    %n = spirv.LogicalNot %l : i1
    spirv.ReturnValue %n : i1
  }
}"""


def on(release, source, pipeline="canonicalize", **options):
    return explorer.trace_passes(
        source, pipeline, mlir_opt=program(f"mlir-opt-{release}"), **options
    )


@pytest.mark.parametrize("release", [16, 22])
@pytest.mark.parametrize("source", [MIXED, IN_SPIRV_MODULE], ids=["mixed", "spirv"])
def test_the_steps_are_those_of_the_built_in_engine(release, source):
    theirs, ours = on(release, source), traced(source)
    assert theirs.error is None
    assert f"LLVM {release}" in theirs.engine
    assert [step.summary for step in theirs.steps] == [step.summary for step in ours.steps]
    for listing, other in zip(theirs.listings(), ours.listings(), strict=True):
        assert same_ir(text_of(listing), text_of(other))
        assert [(line.op, line.origin) for line in listing] == [
            (line.op, line.origin) for line in other
        ]
    assert release == 16 or theirs.ir() == ours.ir()
    names = [
        [step.rule for step in trace.steps if step.kind == "pattern"] for trace in (theirs, ours)
    ]
    assert names[0] == names[1] if release == 22 else "unnamed pattern" in names[0][0]


@pytest.mark.parametrize("engine", ["built-in", "mlir-opt-22"])
def test_an_op_with_a_region_goes_in_a_step_of_its_own(engine):
    """Each of these is erased or kept by the stop inside it."""
    body = """%zero = arith.constant 0 : i32
%one = arith.constant 1 : i32
%never = affine.for %i = 0 to 0 iter_args(%own = %x) -> i32 {
  affine.yield %one : i32
}
%same = arith.addi %never, %zero : i32
%once = affine.for %i = 0 to 1 iter_args(%own = %x) -> i32 {
  affine.yield %same : i32
}
scf.if %c {
  %lost = arith.muli %x, %x : i32
}
%dead = scf.if %c -> i32 {
  %inner = arith.muli %x, %one : i32
  scf.yield %inner : i32
} else {
  scf.yield %one : i32
}
%more = arith.addi %once, %one : i32
%r = arith.addi %more, %one : i32
return %r : i32"""
    source = function("%x: i32, %c: i1", body)
    steps = (traced(source) if engine == "built-in" else on(22, source)).steps
    assert [(step.kind, step.summary.partition(":")[0]) for step in steps] == [
        ("fold", "affine.for"),
        ("fold", "arith.addi"),
        ("fold", "affine.for"),
        ("dce", "scf.if"),
        ("dce", "scf.if"),
        ("pattern", "arith.addi"),
        ("dce", "arith.addi"),
    ]


@pytest.mark.parametrize("release", [16, 22])
def test_fold_and_nesting(release):
    assert {step.kind for step in on(release, MIXED, "fold").steps} == {"fold"}
    source = MIXED + MIXED.partition("\n")[2].replace("@f", "@g")
    nested = on(release, source, "func.func(canonicalize)")
    ours = traced(source, "func.func(canonicalize)")
    assert sorted(step.kind for step in nested.steps) == sorted(step.kind for step in ours.steps)
    assert same_ir(nested.ir(), ours.ir())


def test_a_crash_is_blamed_on_its_op():
    old, new = on(16, SELF_SUBTRACT), on(22, SELF_SUBTRACT)
    assert [step.rule for step in old.steps] == ["arith.addi"]
    assert isinstance(old.error, EngineError)
    assert ("crashed (SIGSEGV) on spirv.ISub" in old.error.message, old.error.line) == (True, 4)
    assert new.steps[1].summary == "spirv.ISub: x - x -> 0, so %d is 0"
    done = command("opt", "-", "--mlir-opt", "mlir-opt-16", text=SELF_SUBTRACT)
    assert (done.returncode, done.stderr[:10]) == (3, "<stdin>:4:")


def test_a_pass_that_only_it_has():
    with pytest.raises(UsageError, match="int-range-optimizations"):
        explorer.trace_passes(MIXED, "int-range-optimizations")
    trace = on(22, MIXED, "sccp")
    assert [step.kind for step in trace.steps] == ["pass"]
    assert "%six = arith.constant 6" in trace.ir()
    assert "constant 6" in explorer.run_passes(MIXED, "sccp", mlir_opt=program("mlir-opt-16"))


def test_a_spelling_that_only_it_reads():
    source = """func.func @f(%m: !spirv.coopmatrix<8x16xi32, Subgroup>) -> i32 {
      %dead = spirv.IAdd %m, %m : !spirv.coopmatrix<8x16xi32, Subgroup>
      %n = spirv.NV.CooperativeMatrixLength : !spirv.coopmatrix<8x16xi32, Subgroup>
      return %n : i32
    }"""
    trace = on(16, source)
    assert [step.summary for step in trace.steps] == [
        "spirv.IAdd: nothing uses %dead, so it is removed"
    ]
    assert "!spirv.coopmatrix<8x16xi32, Subgroup>" in trace.ir()
    with pytest.raises(InputError, match=r"LLVM 22.* cannot read this") as raised:
        on(22, source)
    assert raised.value.line == 1


@pytest.mark.parametrize(
    "pipeline",
    [
        "snapshot-op-locations",
        "transform-preload-library",
        "gpu-module-to-binary",
        "composite-fixed-point-pass{pipeline=cse}",
        "inline{default-pipeline=snapshot-op-locations}",
        "inline{op-pipelines=x}",
        "nvvm-attach-target{l=x}",
        "nvvm-attach-target{chip=../x}",
        "nvvm-attach-target{ptxas-cmd-options=-v}",
        "test-diagnostic-filter{filters=x}",
        "test-options-pass{string=x}",
        "affine-loop-tile{tile-size=..}",
    ],
)
def test_what_reaches_outside_is_refused(pipeline):
    with pytest.raises(UsageError, match=r"may not|no value"):
        on(22, MIXED, pipeline)


HELP = """
    Passes:
      --mine                  - Tidies up
        --depth=<uint>        - How far
        --mode=<value>        - How
    =fast                     -   Quickly
        --into=<string>       - Where
        --with=<thing>        - What
      --report                - Tells
        --report-file=<string> - Where
  --other                     - A flag
"""


def test_an_unknown_pass_takes_numbers_and_choices_but_no_text():
    catalogue = read_passes(HELP)
    assert parse_pipeline("mine{depth=2 mode=fast}", catalogue)[0].option("mode") == "fast"
    for pipeline in ("mine{into=x}", "mine{with=1}", "mine{mode=x}", "report"):
        with pytest.raises(UsageError, match=r"may not|no value"):
            parse_pipeline(pipeline, catalogue)


def test_a_wrapper_script_is_an_engine(tmp_path):
    wrapper, real = tmp_path / "my opt", program("mlir-opt-22")
    wrapper.write_text(f'#!/bin/sh\ncd /\necho starting >&2\nexec {real} "$@"\n')
    for path, message in ((wrapper, "is not executable"), (tmp_path, "is a folder")):
        with pytest.raises(UsageError, match=message):
            open_build(str(path))
    wrapper.chmod(0o755)
    steps = explorer.trace_passes(IN_SPIRV_MODULE, "canonicalize", mlir_opt=wrapper).steps
    assert [step.rule for step in steps] == [step.rule for step in traced(IN_SPIRV_MODULE).steps]
    wrapper.write_text(f'#!/bin/sh\nexec {real} "$1"\n')
    with pytest.raises(EngineError, match="must pass on all arguments"):
        explorer.run_passes(MIXED, "cse", mlir_opt=wrapper)


def test_the_text_names_no_file_to_it(tmp_path):
    (secret := tmp_path / "secret").write_text("password\n")
    with pytest.raises(InputError) as raised:
        on(22, f'"func.return"() : () -> () loc("{secret}":1:1)')
    assert "secret" not in str(raised.value)
    passes = f"builtin.module(snapshot-op-locations{{filename={tmp_path}/made}})"
    resources = f'{{-# external_resources: {{ mlir_reproducer: {{ pipeline: "{passes}" }} }} #-}}'
    assert on(16, f"{TIMES_EIGHT}\n{resources}").error is None
    assert not (tmp_path / "made").exists()


def test_a_users_rules_run_on_it(tmp_path):
    (file := tmp_path / "shift.py").write_text(EXAMPLES[0])
    trace = on(16, TIMES_EIGHT, rules=[file])
    assert [step.rule for step in trace.steps] == ["multiply-to-shift"]
    assert "%p = arith.shli %x, %c" in trace.ir()


def test_programs_are_found_on_path(tmp_path, monkeypatch):
    (tmp_path / "mlir-opt").symlink_to(program("mlir-opt-22"))
    (tmp_path / "mlir-opt-22").symlink_to(program("mlir-opt-22"))
    (tmp_path / "mlir-opt-9").symlink_to(program("true"))
    old = program("mlir-opt-16")
    monkeypatch.setenv("PATH", str(tmp_path))
    assert [build.name for build in find_builds([old])] == ["mlir-opt-16", "mlir-opt"]
    for path, message in ((tmp_path / "mlir-opt-9", "is no mlir-opt"), ("none", "no program")):
        with pytest.raises(UsageError, match=message):
            open_build(str(path))


def test_engines_are_compared():
    engines = "--mlir-opt", program("mlir-opt-16"), "--mlir-opt", program("mlir-opt-22")
    done = command("compare", "-", *engines, "--json", text=SELF_SUBTRACT)
    fields = json.loads(done.stdout)
    assert (done.returncode, fields["comparisons"][0]["parts_at"]) == (0, 2)
    old, new = fields["sides"]
    assert (old["ir"], old["line"], "crashed" in old["error"]) == (None, 4, True)
    assert "spirv.Constant dense<0>" in new["ir"]


def test_a_wrong_step_of_its_is_found():
    done = command("check", DATA / "iaddcarry-plus-zero.mlir", "--mlir-opt", program("mlir-opt-22"))
    assert done.returncode == 1
    assert "IAddCarry" in done.stdout + done.stderr
