"""Exported tests are run as lit would run them, with the real mlir-opt and FileCheck."""

import re
import shlex
import subprocess
import sys

import pytest

import explorer
from benchmarks.inputs import many_folds
from explorer.export import reduce
from explorer.export.filecheck import export_failure, export_test
from tests.rules.test_user import EXAMPLES, TIMES_EIGHT
from tests.support import DATA, ROOT, SAMPLES, command, function, program, traced

CLUTTER = """
func.func @other(%p: i32, %m: memref<i32>) -> i32 {
  %one = arith.constant 1 : i32
  %q = arith.muli %p, %one : i32
  memref.store %q, %m[] : memref<i32>
  return %q : i32
}
"""
LOOP = """
func.func @f(%m: memref<8xi32>, %x: i32, %n: index) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %two = arith.constant 2 : i32
  %five = arith.constant -5 : i32
  scf.for %i = %c0 to %n step %c1 {
    %v = memref.load %m[%i] : memref<8xi32>
    %w = arith.muli %v, %x : i32
    %a = arith.addi %w, %two : i32
    %b = arith.addi %a, %five : i32
    memref.store %b, %m[%i] : memref<8xi32>
  }
  return
}"""


@pytest.fixture
def run(tmp_path):
    def run(test, opt="mlir-opt-22", edit=lambda line: line):
        (file := tmp_path / "test.mlir").write_text(test)
        (line,) = re.findall(r"RUN: (.*)", test)
        programs = {
            "mlir-opt %s": f"{program(opt)} %s",
            "FileCheck": program("FileCheck-22"),
            "ir-explorer": shlex.join([sys.executable, "-m", "explorer"]),
            "%s": str(file),
        }
        line = edit(line)
        for word, path in programs.items():
            line = line.replace(word, path)
        shell = ["bash", "-o", "pipefail", "-c", line]
        return subprocess.run(shell, cwd=ROOT, capture_output=True, timeout=60).returncode

    return run


def code(test):
    return [line for line in test.splitlines() if line and not line.startswith("//")]


def test_a_step_is_lifted_out_of_its_loop(run):
    trace = traced(CLUTTER + LOOP)
    number = 1 + [step.kind for step in trace.steps].index("pattern")
    test = export_test(trace, number)
    assert "// Engine: MLIR in iree-base-compiler" in test
    assert "AddIAddConstant" in test
    assert "// CHECK-LABEL: func.func @f(" in test
    assert re.search(r"CHECK-DAG: +%\[\[\w+:.*\]\] = arith.constant -3 : i32", test)
    assert code(test)[0] == "func.func @f(%w: i32) -> i32 {"
    assert len(code(test)) == 7
    assert run(test) == 0
    assert run(test, edit=lambda line: line.replace("--canonicalize", "")) == 1


@pytest.mark.parametrize("name", ["fold_composite_extract", "spirv_scalar_folds", "fast_math"])
def test_a_whole_result(run, name):
    done = command("export", "-", "--to", "filecheck", text=SAMPLES[name].source)
    assert done.returncode == 0
    assert run(done.stdout) == 0
    assert run(done.stdout, edit=lambda line: re.sub(r" --[\w-]+", "", line)) == 1


def test_dead_code_and_a_whole_pass(run):
    body = """
  %dead = arith.subi %x, %y : i32
  %a = arith.muli %x, %y : i32
  %b = arith.muli %x, %y : i32
  %s = arith.divui %a, %b : i32
  return %s : i32"""
    trace = traced(function("%x: i32, %y: i32", body), "fold,cse")
    for number, op, other in ((1, "subi", "muli"), (2, "muli", "subi")):
        test = export_test(trace, number)
        assert op in "".join(code(test))
        assert other not in test
        assert run(test) == 0
        assert run(test, edit=lambda line: re.sub(r"%s .*\|", "%s |", line)) == 1


@pytest.mark.parametrize(
    ("name", "rule"), [("iaddcarry-plus-zero", "IAddCarry"), ("while-forwards-if-twice", "While")]
)
def test_a_wrong_rewrite_fails_until_it_is_gone(run, name, rule):
    trace = explorer.trace_passes(CLUTTER + (DATA / f"{name}.mlir").read_text())
    test = export_test(trace)
    assert re.search(f"// A wrong rewrite: .*{rule}.*\n// Counterexample: .* is now ", test)
    assert re.search(r"// There, .* must be (\(1, 0\)|9)\.", test)
    assert "@other" not in test
    assert run(test) == 1
    assert run(test, edit=lambda line: f"{line} --check-prefix=BUG") == 0
    theirs = explorer.trace_passes(test, "canonicalize", mlir_opt=program("mlir-opt-22"))
    (pattern,) = {step.rule for step in theirs.steps if rule in step.rule}
    mended = shlex.quote(f'--canonicalize=disable-patterns="{pattern}"')
    assert run(test, edit=lambda line: line.replace("--canonicalize", mended)) == 0


def test_a_wrong_rule_fails_until_it_is_mended(run, tmp_path):
    (file := tmp_path / "shift.py").write_text(
        EXAMPLES[0].replace("bit_length() - 1", "bit_length()")
    )
    test = export_test(explorer.trace_passes(TIMES_EIGHT, rules=[file]))
    assert run(test) == 1
    file.write_text(EXAMPLES[0])
    assert run(test) == 0


def test_a_crash_still_crashes(run, tmp_path):
    source = CLUTTER + (DATA / "umod-chain-zero-divisor.mlir").read_text()
    done = command("export", "-", "--to", "filecheck", "-o", tmp_path / "out", text=source)
    test = (tmp_path / "out").read_text()
    assert (done.returncode, len(code(test))) == (0, 7)
    assert "crashed (SIGFPE) on spirv.UMod" in test
    assert run(test) > 0
    assert run(test, edit=lambda line: line.replace("--canonicalize", "")) == 0


def test_a_pass_that_leaves_invalid_ir_is_reduced_from_the_last_valid_step():
    body = """%one = arith.constant 1 : index
%sum = arith.addi %x, %unrelated : index
%low, %high = arith.mulsi_extended %sum, %one : index
%r = arith.muli %high, %unrelated : index
return %r : index"""
    trace = explorer.trace_passes(function("%x: index, %unrelated: index", body, "index"))
    test = export_failure(trace, lambda small: bool(small.error))
    assert re.findall(r"= arith\.(\w+)", test) == ["constant", "mulsi_extended"]
    assert "%unrelated" not in test


def test_a_crash_of_another_build(run):
    body = "  %k = arith.muli %y, %y : i32\n  %d = spirv.ISub %x, %x : vector<4xi32>\n"
    body += "  return %d, %k : vector<4xi32>, i32"
    source = function("%x: vector<4xi32>, %y: i32", body, "vector<4xi32>, i32")
    test = export_test(explorer.trace_passes(source, mlir_opt=program("mlir-opt-16")))
    assert "Engine: mlir-opt-16 (LLVM 16" in test
    assert "muli" not in test
    assert (run(test, "mlir-opt-16") > 0, run(test)) == (True, 0)


def test_a_hang_and_the_time_limit(run, monkeypatch):
    monkeypatch.setattr(reduce, "REDUCE_SECONDS", 0)
    test = export_test(
        explorer.trace_passes((DATA / "self-referential-fold-hang.mlir").read_text())
    )
    assert "did not finish" in test
    assert "not reduced" in test
    assert run(test, edit=lambda line: f"timeout 1 {line}") > 0
    assert run(test, edit=lambda line: line.replace("--canonicalize", "")) == 0


def test_a_large_input_becomes_small(run):
    test = export_test(traced(many_folds(200)), 20)
    assert len(code(test)) <= 6
    assert run(test) == 0


def test_our_own_pass_is_run_by_our_own_command(run):
    trace = traced(SAMPLES["tma_static_box"].source, "canonicalize,nvgpu-fold")
    test = export_test(trace, 1 + [step.rule for step in trace.steps].index("static-box"))
    assert test.startswith("// RUN: ir-explorer opt %s -p nvgpu-fold --allow-wrong |")
    assert run(test) == 0


def test_the_users_text_is_no_directive(run):
    body = '  "my.op"() {a = "RUN: exit 1", b = "CHECK: {{x}} [[y]]"} : () -> ()\n  return'
    test = export_test(traced(function("", body, "")))
    assert run(test) == 0
