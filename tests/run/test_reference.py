"""The CPU reference device: its results, and the faults that it names."""

import io
import json
import os
import re
from dataclasses import replace

import numpy as np
import pytest

import explorer
from tests.run.kernels import BAR, SHARED, VARIANTS, WAIT, barrier, kernel, tma_dump
from tests.support import SAMPLES, command, compiled, need_lavapipe, sampled, shared

KERNELS = [name for name, sample in SAMPLES.items() if "// expect:" in sample.source]


def on_cpu(source, pipeline="", **options):
    return explorer.run_bundle(compiled(source, pipeline, device="cpu", **options).bundle, "cpu")


def line_of(source, words):
    return source[: source.index(words)].count("\n") + 1


def fault_of(source):
    with pytest.raises(explorer.InputError) as raised:
        on_cpu(source)
    return raised.value


@pytest.mark.parametrize("name", KERNELS)
def test_every_sample_gives_its_result(name):
    sample = SAMPLES[name]
    bundle = compiled(sample.source, sample.pipeline, device="cpu", allow_wrong=True).bundle
    result = explorer.run_bundle(bundle, "cpu")
    assert bool(bundle.faults) == (name == "wrong_carry")
    assert [output.check.matches for output in result.outputs] == [name != "wrong_carry"]
    assert (result.timing, result.warnings, result.device.is_gpu) == (None, (), False)
    assert result.ran == ("ptx" if bundle.kernel.target == "cuda" else "ir")
    assert [note for note in result.notes if "it ran at" not in note] == []


def test_it_agrees_with_lavapipe_on_the_spirv_samples():
    need_lavapipe()
    for name in sampled(KERNELS, 3):
        sample = SAMPLES[name]
        if "nvgpu" not in sample.title and "NVIDIA" not in sample.title:
            bundle = compiled(sample.source, sample.pipeline, allow_wrong=True).bundle
            result = explorer.run_bundle(bundle, "vulkan")
            assert (name, result.reference.verdict) == (name, "agrees")


def test_a_device_that_gives_other_numbers_is_found_out():
    need_lavapipe()
    sample = SAMPLES["wrong_carry"]
    right, wrong = (
        compiled(sample.source, pipeline, allow_wrong=True).bundle
        for pipeline in ("", "canonicalize")
    )
    opinion = explorer.run_bundle(replace(right, code=wrong.code), "vulkan").reference
    assert (opinion.verdict, "63 values of y" in opinion.summary) == ("differs", True)


@pytest.mark.parametrize("name", VARIANTS)
def test_tensor_cores(name):
    result = on_cpu(VARIANTS[name])
    assert ([output.check.matches for output in result.outputs], result.warnings) == ([True], ())


def test_shared_memory_after_tma_is_what_an_h200_had():
    for line in shared("hardware/tma-shared-memory.jsonl").read_text().splitlines():
        row = json.loads(line)
        source = tma_dump(row["box"], row["swizzle"], row["oob"], row["row"], row["col"])
        source = source.replace("arg %out: zeros", "arg %out: -1")
        np.save(file := io.BytesIO(), np.arange(1, 801).reshape(20, 40))
        launch = explorer.read_launch(source).with_argument(
            explorer.Argument("src", "file", npy=file.getvalue())
        )
        (output,) = on_cpu(source, launch=launch).outputs
        np.testing.assert_array_equal(output.values, np.array(row["shared"], float))


@pytest.mark.parametrize("scope", ["Subgroup, MatrixAcc", "NV"])
def test_matrices_of_any_shape(scope):
    source = SAMPLES["nv_matrices" if scope == "NV" else "coopmatrix_gemm_8"].source
    if scope == "NV":  # and in two roles, which KHR cannot express
        source = source.replace("8x8", "5x5").replace("Constant 8 :", "Constant 5 :")
        source = source.replace("%A, %B, %bias", "%A, %A, %bias").replace("a @ b.T", "a @ a")
    else:
        source = source.replace("<8x8x", "<3x3x").replace(
            "%T = spirv.Constant 8", "%T = spirv.Constant 3"
        )
        source = source.replace("size n: 64", "size n: 24").replace("{n/8}", "{n/3}")
    assert [output.check.matches for output in on_cpu(source).outputs] == [True]


def test_an_access_out_of_bounds_names_its_line_and_thread():
    body = "%b = gpu.block_id x\n%i = arith.addi %t, %b : index\n%x = memref.load %m[%i] : memref<32xf32>\nmemref.store %x, %m[%t] : memref<32xf32>"
    source = kernel(["launch: grid=2 block=32"], "%m: memref<32xf32>", body)
    fault = fault_of(source)
    assert fault.line == line_of(source, "memref.load")
    assert (
        fault.message
        == "an access out of bounds: [32] in a memref of 32 (memref.load, thread (31, 0, 0) of block (1, 0, 0))"
    )


def test_overruns_of_shared_memory_and_of_a_spirv_buffer():
    gemm = SAMPLES["wgmma_gemm"].source.replace("shared=98304", "shared=65536")
    assert "of the dynamic shared memory, which has 65536" in fault_of(gemm).message
    short = SAMPLES["fold_iadd"].source.replace("@y: zeros 64", "@y: zeros 63")
    assert "byte 252 of y, which has 252 (spirv.Store, thread (63, 0, 0)" in fault_of(short).message


@pytest.mark.parametrize(
    ("source", "words", "reader"),
    [
        (tma_dump((8, 8), wait=""), "no wait on the mbarrier of the TMA load", "%x = memref.load"),
        (tma_dump((8, 8), size=128), "expect_tx is too low: it is 128 bytes and 256 come", "nvgpu.tma.async.load"),
        (SAMPLES["mma_sync"].source.replace("nvgpu.device_async_wait %g", ""), "no wait for the group of the cp.async", "%fa = nvgpu.ldmatrix"),
        (SAMPLES["tma_copy"].source.replace("    gpu.barrier\n    scf.if %leader {\n      nvgpu.tma.async.store", "    scf.if %leader {\n      nvgpu.tma.async.store").replace("grid=8x8", "grid=1"), "a race: this TMA store and the write by thread", "nvgpu.tma.async.store"),
    ],
    ids=["no wait", "too few bytes", "cp.async", "no barrier"],
)  # fmt: skip
def test_an_early_read_is_a_warning_and_the_run_goes_on(source, words, reader):
    result = on_cpu(source)
    assert words in result.warnings[0].message
    assert (result.warnings[0].line, len(result.outputs)) == (line_of(source, reader), 1)
    assert re.search(r"thread \(\d+, 0, 0\) of block \(0, 0, 0\)", result.warnings[0].message)


@pytest.mark.parametrize(
    ("source", "words", "waiter"),
    [
        (tma_dump((8, 8), size=512), "it expects 512 bytes, and only 256 come", "try_wait"),
        (tma_dump((8, 8), wait=WAIT.replace("%false", "%leader")), "phase 1 of the mbarrier never completes", "try_wait"),
        (tma_dump((8, 8)).replace("%bar[%c0], %c1", "%bar[%c0], %c2"), "1 of its 2 arrivals never come", "try_wait"),
        (kernel(["launch: block=64"], "", f"{barrier(16)}\nscf.if %leader {{\n{WAIT}\n}}\ngpu.barrier"), "others wait on line", "try_wait"),
        (kernel(["launch: block=1"], "", f"%bar = nvgpu.mbarrier.create -> {BAR}\n%false = arith.constant false\n{WAIT.replace('%ticks', '%c1')}"), "no thread initializes", "try_wait"),
    ],
    ids=["bytes", "parity", "arrivals", "two barriers", "no init"],
)  # fmt: skip
def test_a_wait_that_can_never_end_is_named(source, words, waiter):
    fault = fault_of(source)
    assert fault.message.startswith("a wait that can never end")
    assert (words in fault.message, fault.line) == (True, line_of(source, waiter))


def test_a_thread_may_spin_until_another_arrives():
    body = f"""%bar = nvgpu.mbarrier.create -> {BAR}
nvgpu.mbarrier.init %bar[%c0], %c64 : {BAR}
gpu.barrier
%late = arith.cmpi uge, %t, %c32 : index
%true = arith.constant true
%s = memref.get_global @s : memref<64xindex, {SHARED}>
scf.if %late {{
  memref.store %t, %s[%t] : memref<64xindex, {SHARED}>
}}
%token = nvgpu.mbarrier.arrive %bar[%c0] : {BAR} -> !nvgpu.mbarrier.token
scf.while : () -> () {{
  %done = nvgpu.mbarrier.test.wait %bar[%c0], %token : {BAR}, !nvgpu.mbarrier.token
  %again = arith.xori %done, %true : i1
  scf.condition(%again)
}} do {{ scf.yield }}
%x = memref.load %s[%c32] : memref<64xindex, {SHARED}>
%n = arith.index_cast %x : index to i32
%old = memref.atomic_rmw addi %n, %m[%c0] : (i32, memref<1xi32>) -> i32"""
    outside = f'memref.global "private" @s : memref<64xindex, {SHARED}>'
    result = on_cpu(
        kernel(["launch: block=64", "arg %m: zeros"], "%m: memref<1xi32>", body, outside)
    )
    assert (result.outputs[0].values.tolist(), result.warnings) == ([64 * 32], ())


def test_auto_falls_back_to_a_small_size_and_says_so():
    no_gpu = {**os.environ, "CUDA_VISIBLE_DEVICES": ""}
    done = command("run", "samples/wgmma_gemm.mlir", "--json", env=no_gpu)
    found = json.loads(done.stdout)
    assert (done.returncode, found["device"], found["is_gpu"], found["timing"]) == (
        0,
        "CPU reference",
        False,
        None,
    )
    assert (found["outputs"]["C"]["shape"], found["outputs"]["C"]["matches"]) == ([256, 256], True)
    assert "n = 256" in found["notes"][1]


def test_a_size_that_is_out_of_reach_is_refused_soon():
    source = SAMPLES["coopmatrix_gemm_16"].source
    with pytest.raises(explorer.DeviceError, match="would take about"):
        on_cpu(source, launch=explorer.read_launch(source).resized({"n": 4096}))


def test_an_op_that_it_does_not_know_is_named():
    source = kernel([], "", '"my.op"() : () -> ()')
    with pytest.raises(explorer.DeviceError, match=r"no semantics for my\.op") as raised:
        on_cpu(source)
    assert raised.value.line == line_of(source, "my.op")
