"""The named pipelines are what Compile runs, and any step along them can be compiled and run."""

import numpy as np
import pytest

import explorer
from explorer.ir.pipeline import format_pipeline, parse_pipeline
from tests.support import (
    IS_SWEEP,
    SAMPLES,
    command,
    compiled,
    need_lavapipe,
    same_ir,
    stage,
    traced,
)

CUDA = ["tma_copy", *["contract_to_mma", "mma_sync", "transpose", "tma_static_box"] * IS_SWEEP]
VULKAN = ["subgroup_mma", *["contract_to_coopmatrix", "pass_tour"] * IS_SWEEP]


def outputs(trace, step, device="cpu"):
    bundle = explorer.compile_step(trace, step, lines=False, verdicts=()).bundle
    result = explorer.run_bundle(bundle, device)
    assert result.warnings == ()
    assert all(output.check.matches for output in result.outputs if output.check)
    return result, [output.values for output in result.outputs]


def along(name, pipeline):
    """A trace, and steps from the midst of its passes."""
    sample = SAMPLES[name]
    start = sample.pipeline.partition(",to-")[0] * ("contract" in name)
    small = sample.source.replace("grid=8x8 block=64", "grid=2x1 block=64")
    small = small.replace("256x512", "32x128") if name == "tma_copy" else sample.source
    trace = traced(small, f"{start},{pipeline}")
    passes = {}
    for number, step in enumerate(trace.steps, 1):
        if step.pass_index >= len(parse_pipeline(start)):
            passes.setdefault(step.pass_index, []).append(number)
    some = [
        own[:: max(len(own) // 8, 1)] + own[-1:] if IS_SWEEP else own[len(own) // 2 :][:1]
        for own in passes.values()
    ]
    return trace, sorted({n for own in some for n in own})[:: 1 if IS_SWEEP else 4]


@pytest.mark.parametrize("name", CUDA)
def test_each_step_on_the_way_to_llvm_runs_as_ptx(name):
    trace, steps = along(name, "to-llvm")
    _, wanted = outputs(trace, steps[0] - 1)
    for step in steps:
        result, got = outputs(trace, step)
        assert result.ran == "ptx"
        assert all(map(np.array_equal, wanted, got)), step


@pytest.mark.parametrize("name", VULKAN)
def test_each_step_on_the_way_to_spirv_runs(name):
    trace, steps = along(name, "to-spirv")
    _, wanted = outputs(trace, len(trace.steps))
    for step in steps:
        assert all(map(np.array_equal, wanted, outputs(trace, step)[1])), step


def test_the_end_of_to_spirv_runs_on_a_device():
    need_lavapipe()
    result, _ = outputs(traced(SAMPLES["fold_iadd"].source, "to-spirv"), -1, "vulkan")
    assert result.reference.verdict == "agrees"


@pytest.mark.parametrize(("pipeline", "name"), [("to-nvvm", "nvvm"), ("to-llvm", "llvm-dialect")])
def test_a_pipeline_ends_at_the_stage_of_compile(pipeline, name):
    source = SAMPLES["mma_sync"].source
    assert same_ir(
        explorer.run_passes(source, pipeline, allow_wrong=True), stage(compiled(source), name)
    )


def test_a_pipeline_is_written_as_its_name():
    passes = parse_pipeline("cse,to-nvvm,to-llvm")
    assert passes == parse_pipeline("cse,to-llvm")
    assert format_pipeline(passes) == "cse,to-llvm"
    assert parse_pipeline(format_pipeline(passes[:-1])) == passes[:-1]
    with pytest.raises(explorer.UsageError, match="is not nested"):
        parse_pipeline("gpu.module(to-nvvm)")


SCALE = """// launch: grid=1 block=32
// expect: y = x + x
gpu.module @m { gpu.func @k(%x: memref<32xf32>, %y: memref<32xf32>) kernel {
  %i = gpu.thread_id x
  %v = memref.load %x[%i] : memref<32xf32>
  %w = arith.addf %v, %v : f32
  memref.store %w, %y[%i] : memref<32xf32>
  gpu.return
} }
"""


@pytest.mark.parametrize("options", ["use-bare-ptr-memref-call-conv", "index-bitwidth=32"])
def test_another_calling_convention_is_launched_rightly(options):
    result, _ = outputs(traced(SCALE, f"convert-gpu-to-nvvm{{{options}}}"), -1)
    assert (result.ran, [out.check.matches for out in result.outputs if out.check]) == (
        "ptx",
        [True],
    )


def test_the_code_is_that_of_the_lowered_step():
    ptx = stage(compiled(SCALE, "convert-gpu-to-nvvm{use-bare-ptr-memref-call-conv}"), "ptx")
    assert ptx.count(".param .u64") == 2


def test_a_program_runs_from_its_lowered_kernels():
    first, last = (
        command("run", "samples/host_program.mlir", "-p", pipeline, "--device", "cpu")
        for pipeline in ("", "to-nvvm")
    )
    assert (last.returncode, last.stdout) == (0, first.stdout)


NARROW_SHUFFLE = SCALE.replace(
    "%w = arith.addf %v, %v : f32",
    """%one = arith.constant 1 : i32
  %width = arith.constant 8 : i32
  %w, %ok = gpu.shuffle up %v, %one, %width : f32""",
)


@pytest.mark.parametrize("words", [("opt",), ("compile", "--emit", "ptx")])
@pytest.mark.parametrize("pipeline", ["to-llvm", "convert-arith-to-llvm,convert-gpu-to-nvvm"])
def test_a_wrong_lowering_in_the_trace_is_refused(words, pipeline):
    done = command(*words, "-", "-p", pipeline, text=NARROW_SHUFFLE)
    assert (done.returncode, done.stdout) == (1, "")
    assert ":8:" in done.stderr
    assert command(*words, "-", "-p", pipeline, "--allow-wrong", text=NARROW_SHUFFLE).stdout


def test_an_op_that_is_not_lowered_yet_is_not_refused():
    assert "gpu.shuffle" in explorer.run_passes(NARROW_SHUFFLE, "convert-arith-to-llvm")


def test_the_history_of_a_lowered_op_begins_at_the_contraction():
    sample = SAMPLES["contract_to_mma"]
    (told,) = explorer.history(traced(sample.source, sample.pipeline), "%sync")
    assert "vector.contract" in told.events[0].text
    assert [event.op for event in told.events[1:]] == ["nvgpu.mma.sync", "nvvm.mma.sync"]
