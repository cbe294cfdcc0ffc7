"""`compile` and `run` warn of a result that comes from a wrong step."""

from tests.support import command, need_lavapipe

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


def test_compile_warns_from_the_wrong_step_on():
    done = command("compile", "-", "--emit", "spirv", text=KERNEL)
    assert done.returncode == 0
    assert "wrong" in done.stderr
    assert "IAddCarry" in done.stderr
    assert (
        "warning" not in command("compile", "-", "--emit", "spirv", "--step", 0, text=KERNEL).stderr
    )


def test_a_run_against_the_input_shows_the_harm():
    need_lavapipe()
    done = command("run", "-", "--against", 0, text=KERNEL)
    assert (done.returncode, "changes a result" in done.stderr) == (1, True)
    assert "out differs in 1 value (largest difference 7)" in done.stdout
