"""The main job, on the output of `iree-compile`."""

import subprocess

import pytest

import explorer
from explorer.passes import DEFAULT_PIPELINE
from tests.run import iree
from tests.support import DATA, compiled, need_lavapipe, program, stage, traced


def is_valid(binary):
    line = [program("spirv-val"), "--target-env", "vulkan1.3", "-"]
    return subprocess.run(line, input=binary).returncode == 0


@pytest.mark.parametrize("name", iree.KERNELS)
def test_it_steps_draws_compiles_and_runs(name, tmp_path):
    source = iree.kernel(name, tmp_path)
    assert ("coopmatrix" in source, "GroupNonUniformFAdd" in source) == (
        name == "matmul",
        "subgroups" in name,
    )
    trace = traced(source, DEFAULT_PIPELINE)
    assert ("MulAdd" if name == "matmul" else "spirv.IAdd") in explorer.step_svg(trace, 0)
    assert explorer.check(trace).verdict != "wrong"
    result = explorer.compile_step(trace)
    assert is_valid(stage(result, "spv"))
    (output,) = explorer.run_bundle(result.bundle, "cpu").outputs
    assert output.check.matches
    if name in ("elementwise", "reduction"):
        need_lavapipe()
        run = explorer.run_bundle(result.bundle, "vulkan")
        assert ([output.check.matches for output in run.outputs], run.reference.verdict) == (
            [True],
            "agrees",
        )
        assert run.timing.median_us > 0


def test_a_kernel_for_subgroups_of_32_is_not_run_on_8(tmp_path):
    need_lavapipe()
    result = explorer.run_bundle(compiled(iree.kernel("reduction by subgroups", tmp_path)).bundle)
    assert result.outputs[0].check.matches
    assert result.device.is_gpu or "has subgroups of 8, and the kernel is for 32" in result.notes[0]


def test_shared_memory_stays_ordered_under_the_vulkan_memory_model(tmp_path):
    module = stage(compiled(iree.kernel("matmul", tmp_path)), "spirv")
    assert module.startswith("spirv.module Logical Vulkan")
    lines = module.splitlines()
    shared = [line for line in lines if "Workgroup" in line and ("Load" in line or "Store" in line)]
    assert {"NonPrivatePointer" in line for line in shared if "WorkgroupId" not in line} == {True}
    assert {"MakeAvailable|MakeVisible" in line for line in lines if "Barrier" in line} == {True}


def test_an_entry_point_with_a_leftover_abi():
    result = compiled((DATA / "entry-point-with-leftover-abi.mlir").read_text())
    assert (is_valid(stage(result, "spv")), result.bundle.kernel.block) == (True, (32, 1, 1))


def test_a_log_of_the_whole_compiler():
    flags = "--mlir-print-ir-after-all", "--mlir-print-ir-after-change"
    trace = traced(iree.iree_compile(iree.ELEMENTWISE.replace("128x64", "4"), *flags))
    names = [step.pass_name for step in trace.steps]
    assert len(names) > 150
    step = names.index("iree-convert-to-spirv") + 1
    assert ["spirv.FMul" in trace.ir(number) for number in (step - 1, step)] == [False, True]
    assert "util.func public @axpy" in trace.ir(step)  # each dump is in its place in the whole
    assert all(
        "iree-vm-" in warning.message or "symbol-dce" in warning.message
        for warning in trace.warnings
    )
    assert explorer.step_dot(trace, step).startswith("digraph")
    # As spirv-val says too: it states SPIR-V 1.0 of an interface that lists buffers.
    wrong = [names[each.step - 1] for each in explorer.check(trace).steps if each.is_wrong]
    assert wrong == ["spirv-update-vce"]


def test_bytes_are_stored_by_atomics_that_vulkan_accepts(tmp_path):
    need_lavapipe()
    result = compiled(iree.kernel("bytes", tmp_path, "vp_android_baseline_2022"))
    assert "AcquireRelease|UniformMemory" in stage(result, "spirv")
    assert explorer.run_bundle(result.bundle, "vulkan").outputs[0].check.matches
