"""No command and no function hands over the result of a wrong step, unless it is asked to."""

import json
import re
import shlex

import pytest

import explorer
from tests.support import DATA, command, function, need_lavapipe, traced

CARRY = DATA / "iaddcarry-plus-zero.mlir"
# No pattern is to blame: the folder drops the accumulator.
FOLD = function(
    "%v: vector<2xi32>, %acc: vector<2xi32>, %n: i32",
    """%zero = arith.subi %n, %n : i32
%r = vector.multi_reduction <add>, %v, %acc [] : vector<2xi32> to vector<2xi32>
return %r, %zero : vector<2xi32>, i32""",
    "vector<2xi32>, i32",
)

# MLIR folds IAddCarry(x, 0) with its two members swapped.
KERNEL = """// launch: grid=1
// arg @out: 7 1
!buffer = !spirv.ptr<!spirv.struct<(!spirv.rtarray<i32, stride=4> [0]), Block>, StorageBuffer>
spirv.module Logical GLSL450 requires #spirv.vce<v1.4, [Shader], []> {
  spirv.GlobalVariable @out bind(0, 0) : !buffer
  spirv.func @main() "None" {
    %zero = spirv.Constant 0 : i32
    %out = spirv.mlir.addressof @out : !buffer
    %p = spirv.AccessChain %out[%zero, %zero] : !buffer, i32, i32 -> !spirv.ptr<i32, StorageBuffer>
    %x = spirv.Load "StorageBuffer" %p : i32
    %pair = spirv.IAddCarry %x, %zero : !spirv.struct<(i32, i32)>
    %sum = spirv.CompositeExtract %pair[0 : i32] : !spirv.struct<(i32, i32)>
    spirv.Store "StorageBuffer" %p, %sum : i32
    spirv.Return
  }
  spirv.EntryPoint "GLCompute" @main, @out
  spirv.ExecutionMode @main "LocalSize", 1, 1, 1
}
"""


@pytest.mark.parametrize("words", ["opt", "compile --emit spirv", "run --device cpu"])
def test_a_command_refuses_and_both_ways_on_work(words):
    name, *flags = words.split()
    refused = command(name, "-", *flags, text=KERNEL)
    assert (refused.returncode, refused.stdout) == (1, "")
    assert re.search(r":11:5: error: .* in @main with .* and is now 0\.", refused.stderr)
    way = shlex.split(re.search(r"Switch it off with (.*); or --allow-wrong", refused.stderr)[1])
    right, wrong = (
        command(name, "-", *flags, *more, text=KERNEL) for more in (way, ["--allow-wrong"])
    )
    assert (right.returncode, right.stderr, wrong.returncode) == (0, "", 0)
    if name == "run":  # the 7 stays, or becomes the carry
        assert ("changed no buffer" in right.stdout, "[0]" in wrong.stdout) == (True, True)
    else:
        assert ("IAddCarry" in right.stdout, "IAddCarry" in wrong.stdout) == (True, False)


def test_the_carry_is_right_once_its_pattern_is_off():
    with pytest.raises(explorer.WrongStepError, match="allow_wrong=True") as caught:
        explorer.run_passes(CARRY.read_text())
    assert "%n = 1, result 0 was 1 and is now 0" in caught.value.message
    assert (caught.value.line, caught.value.last_right) == (4, 0)
    assert "spirv.IAddCarry" in explorer.run_passes(CARRY.read_text(), caught.value.pipeline)
    assert "return %cst0_i32, %arg0" in explorer.run_passes(CARRY.read_text(), allow_wrong=True)


def test_for_a_fold_the_last_right_step_is_offered():
    refused = command("opt", "-", text=FOLD)
    assert (refused.returncode, refused.stdout) == (1, "")
    assert "The last right step is --step 1; or --allow-wrong" in refused.stderr
    done = command("opt", "-", "--step", 1, text=FOLD)
    assert (done.returncode, "subi" in done.stdout, "multi_reduction" in done.stdout) == (
        0,
        False,
        True,
    )
    assert command("opt", "-", "--step", 2, text=FOLD).returncode == 1


def test_of_a_split_file_only_the_wrong_case_is_held_back():
    text = f"{CARRY.read_text()}// -----\nfunc.func private @other()"
    done = command("opt", "-", "--split-input-file", text=text)
    assert (done.returncode, "@other" in done.stdout, "@wide_add" in done.stdout) == (
        1,
        True,
        False,
    )


def test_compile_step_refuses_from_the_wrong_step_on():
    trace = traced(KERNEL)
    wrong = explorer.check(trace).step
    assert explorer.compile_step(trace, wrong - 1).warnings == ()
    for step in (wrong, -1):
        with pytest.raises(explorer.InputError, match="IAddCarryFold"):
            explorer.compile_step(trace, step)


def test_a_bundle_remembers_that_it_is_wrong(tmp_path):
    flags = "--emit", "bundle", "--allow-wrong", "-o", tmp_path / "k"
    assert "IAddCarryFold" in command("compile", "-", *flags, text=KERNEL).stderr
    assert "IAddCarryFold" in command("run", tmp_path / "k", "--device", "cpu").stderr


def test_trace_marks_the_step_and_succeeds():
    done = command("trace", CARRY)
    assert (done.returncode, "wrong: step 1 (IAddCarryFold)" in done.stdout) == (0, True)
    steps = json.loads(command("trace", CARRY, "--json").stdout)["steps"]
    assert [step["wrong"] for step in steps] == [True] + [False] * (len(steps) - 1)
    assert steps[0]["counterexample"]["inputs"] == {"%n": "1"}
    assert "wrong" not in command("trace", CARRY, "--no-check").stdout
    assert '"wrong"' not in command("trace", CARRY, "--no-check", "--json").stdout


def test_a_run_against_the_input_shows_the_harm():
    need_lavapipe()
    assert command("run", "-", "--against", 0, text=KERNEL).stdout == ""
    done = command("run", "-", "--against", 0, "--allow-wrong", text=KERNEL)
    assert (done.returncode, "changes a result" in done.stderr) == (1, True)
    assert "out differs in 1 value (largest difference 7)" in done.stdout
