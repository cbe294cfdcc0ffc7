"""Comparing two traces, and the command that reproduces one."""

import json
import shlex
import subprocess
import sys

import pytest

import explorer
from explorer.analysis.compare import compare_traces
from explorer.export import reproduce
from tests.support import ROOT, SAMPLES, command, function, program, same_ir, traced

SOURCE = function(
    "%x: i32",
    """
  %zero = arith.constant 0 : i32
  %two = arith.constant 2 : i32
  %a = arith.addi %x, %zero : i32
  %b = arith.addi %a, %two : i32
  %c = arith.addi %b, %two : i32
  return %c : i32""",
)


def test_where_two_pipelines_part():
    found = compare_traces(traced(SOURCE, "fold"), traced(SOURCE))
    assert (found.shared_steps, found.parts_at, found.same_result) == (1, 2, False)
    assert "-    %c = arith.addi %b, %two : i32" in found.diff


def test_other_steps_may_lead_to_the_same_result():
    found = compare_traces(traced(SOURCE), traced(SOURCE, "canonicalize{top-down=false}"))
    assert (found.parts_at, found.same_result, found.diff) == (1, True, "")
    assert compare_traces(traced(SOURCE), traced(SOURCE, "fold,canonicalize")).parts_at is None


def test_the_command():
    done = command("compare", "-", "-p", "fold", "-p", "canonicalize", text=SOURCE)
    assert "A and B: They part at step 2, and they end on different IR." in done.stdout
    assert "  A: it has no more steps\n  B: arith.addi: " in done.stdout
    fields = json.loads(
        command("compare", "-", "-p", "", "-p", "cse", "--json", text=SOURCE).stdout
    )
    assert [side["pipeline"] for side in fields["sides"]] == ["", "cse"]
    assert fields["comparisons"][0]["same_result"]
    assert command("compare", "-", "-p", "", "-p", "cse", text="nonsense").returncode == 1
    assert command("compare", "-", "-p", "", "-p", "csee", text=SOURCE).returncode == 2


@pytest.mark.parametrize(
    ("source", "pipeline", "start"),
    [
        (SOURCE, "canonicalize,nvgpu-fold,cse", "mlir-opt 'a b.mlir' --canonicalize --cse"),
        (SOURCE, "func.func(fold)", "mlir-opt 'a b.mlir' '--pass-pipeline="),
        ("%s = arith.subi %x, %x : i32", "canonicalize", "ir-explorer opt 'a b.mlir' -p '' --up"),
        (SAMPLES["tma_static_box"].source, "canonicalize,nvgpu-fold", "ir-explorer opt"),
    ],
    ids=["plain", "fold", "fragment", "ours"],
)
def test_the_command_reproduces_the_result(tmp_path, source, pipeline, start):
    (tmp_path / "a b.mlir").write_text(source)
    trace = traced(source, pipeline)
    line = reproduce.command(trace, file="a b.mlir")
    assert line.startswith(start)
    own = shlex.join(["env", f"PYTHONPATH={ROOT}", sys.executable, "-m", "explorer"])
    line = line.replace("mlir-opt", program("mlir-opt-22")).replace("ir-explorer", own)
    printed = subprocess.check_output(line, shell=True, cwd=tmp_path, text=True)
    assert same_ir(printed, trace.ir())


def test_the_command_owns_up_to_running_a_whole_pass():
    trace = explorer.trace_passes(SOURCE)
    assert reproduce.command(trace, 0) == "mlir-opt input.mlir"
    assert reproduce.command(trace, 1).endswith("# this runs all of canonicalize, past step 1")
    assert reproduce.command(trace, len(trace.steps)) == "mlir-opt input.mlir --canonicalize"


def test_a_pass_that_an_engine_lacks_is_said_to_be_left_out():
    printed = command("compare", "-", "--mlir-opt", program("mlir-opt-22"), text=SOURCE).stdout
    own, other = printed.split("\nB  ")
    assert "left out" not in own
    assert "coopmatrix-fold is left out, as it runs only on the built-in engine" in other
