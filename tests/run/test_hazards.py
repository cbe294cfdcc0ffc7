"""Races and their like in MLIR: in the IR alone, in its PTX alone, and in SPIR-V."""

import re
from dataclasses import replace

import pytest

import explorer
from tests.run.kernels import SHARED, kernel, mma_sync
from tests.support import DATA, SAMPLES, compiled, sampled


def line_of(source, words):
    return source[: source.index(words)].count("\n") + 1


def bundle_of(source, **options):
    return compiled(source, device="cpu", **options).bundle


def hazards(bundle):
    return explorer.run_bundle(bundle, "cpu").warnings


@pytest.mark.parametrize(
    ("name", "kind", "second", "first"),
    [
        ("next-lap-overwrites-shared", "race", "memref.store %v", "%w = memref.load"),
        ("coopmatrix-store-then-plain-load", "race", "%v = spirv.Load", "CooperativeMatrixStore"),
        ("fence-after-tma-store", "fence", "nvgpu.tma.async.store", "memref.store"),
        ("no-sync-after-mbarrier-init", "uninitialized", "mbarrier.arrive", "mbarrier.init"),
        ("divergent-barrier", "barrier", "  gpu.barrier", None),
        ("coopmatrix-stride-misaligned", "alignment", "CooperativeMatrixLoad", None),
    ],
)
def test_each_front_end_finds_it_on_its_own(name, kind, second, first):
    source = (DATA / f"{name}.mlir").read_text()
    wanted = [(kind, line_of(source, second), first and line_of(source, first))]
    both = bundle_of(source)
    for bundle in [both, replace(both, code=b""), replace(both, ir="")][: 3 if both.code else 1]:
        result = explorer.run_bundle(bundle, "cpu")
        assert [(found.kind, found.line, found.other_line) for found in result.warnings] == wanted
        assert result.outputs


BARRIER = "spirv.ControlBarrier <{}>, <Workgroup>, <{}>\n"


@pytest.mark.parametrize(
    ("between", "is_ordered"),
    [
        (BARRIER.format("Workgroup", "AcquireRelease|WorkgroupMemory"), True),
        (BARRIER.format("Subgroup", "AcquireRelease|WorkgroupMemory"), True),
        (BARRIER.format("Workgroup", "AcquireRelease|UniformMemory"), False),
        (BARRIER.format("Workgroup", "None"), False),
        (BARRIER.format("Workgroup", "WorkgroupMemory"), False),
        ("spirv.MemoryBarrier <Workgroup>, <AcquireRelease|WorkgroupMemory>\n", False),
        ("spirv.MemoryBarrier <Workgroup>, <AcquireRelease|WorkgroupMemory>\n" + BARRIER.format("Workgroup", "None"), True),
    ],
)  # fmt: skip
def test_a_spirv_barrier_orders_the_storage_that_it_names(between, is_ordered):
    source = (DATA / "coopmatrix-store-then-plain-load.mlir").read_text()
    found = hazards(bundle_of(source.replace("%d = ", between + "%d = ")))
    assert [hazard.kind for hazard in found] == ["race"] * (not is_ordered)


@pytest.mark.parametrize(
    ("body", "words"),
    [
        ("%p = arith.cmpi ult, %t, %c32 : index\nscf.if %p {\ngpu.barrier\n}", "only 32 of 64 threads reach it"),
        ("%p = arith.cmpi ult, %t, %c32 : index\nscf.if %p {\ngpu.barrier\n} else {\ngpu.barrier\n}", "comes to another"),
        ("%p = arith.cmpi ult, %t, %c16 : index\n%n = arith.constant 32 : i32\nscf.if %p {\n%x, %ok = gpu.shuffle xor %n, %n, %n : i32\n}", "the lanes 0xffff0000 never come"),
    ],
)  # fmt: skip
def test_what_only_some_threads_reach(body, words):
    (hazard,) = hazards(bundle_of(kernel(["launch: block=64"], "", body)))
    assert (hazard.kind, words in hazard.message) == ("barrier", True)


def test_a_run_goes_on_past_a_barrier_that_would_hang_a_gpu():
    odd = "gpu.barrier\n%odd = arith.cmpi eq, %t, %c1 : index\nscf.if %odd {\ngpu.barrier\n}"
    result = explorer.run_bundle(
        bundle_of(mma_sync("f16", 16, "f32").replace("gpu.barrier", odd)), "cpu"
    )
    assert {hazard.kind for hazard in result.warnings} == {"barrier"}
    assert "a GPU would hang" in result.warnings[0].message


def test_blocks_race_in_global_memory_unless_they_use_atomics():
    plain = "%old = memref.load %m[%t] : memref<32xindex>\n%new = arith.addi %old, %c1 : index\nmemref.store %new, %m[%t] : memref<32xindex>"
    atomic = "%one = arith.constant 1 : i64\n%old = memref.atomic_rmw addi %one, %m[%t] : (i64, memref<32xi64>) -> i64"
    launch = ["launch: grid=2000", "arg %m: zeros"]
    found = hazards(bundle_of(kernel(launch, "%m: memref<32xindex>", plain)))
    assert ({hazard.kind for hazard in found}, "different blocks" in found[0].message) == (
        {"race"},
        True,
    )
    result = explorer.run_bundle(bundle_of(kernel(launch, "%m: memref<32xi64>", atomic)), "cpu")
    assert (result.warnings, result.outputs[0].values.tolist()) == ((), [2000] * 32)


def test_shared_memory_that_llvm_takes_for_undefined_is_the_kernels_fault():
    tile = f"memref<32xf32, {SHARED}>"
    body = f"%s = memref.get_global @s : {tile}\n%x = memref.load %s[%t] : {tile}\nmemref.store %x, %m[%t] : memref<32xf32>"
    source = kernel([], "%m: memref<32xf32>", body, f'memref.global "private" @s : {tile}')
    assert [hazard.kind for hazard in hazards(bundle_of(source))] == ["uninitialized"]


def test_a_fault_after_a_race_does_not_hide_it():
    body = "memref.store %t, %m[%c0] : memref<4xindex>\n%i = memref.load %m[%c0] : memref<4xindex>\nmemref.store %t, %m[%i] : memref<4xindex>"
    first, *_, last = hazards(bundle_of(kernel([], "%m: memref<4xindex>", body)))
    assert (first.kind, last.severity) == ("race", "error")
    assert last.message.startswith("the run stops: an access out of bounds: [31] in a memref of 4")


ORDERING = re.compile(
    r"(?m)^ *(gpu\.barrier|spirv\.\w+Barrier|nvvm\.[\w.]*(fence|wait|commit)|nvgpu\.[\w.]*wait\b|nvgpu\.mbarrier\.try_wait).*|(?<=waitGroup = )\d"
)
REMOVALS = {
    (name, number): match
    for name, sample in SAMPLES.items()
    for number, match in enumerate(ORDERING.finditer(sample.source))
}
SIZES = {"wgmma_gemm_tuned": 512, "coopmatrix_gemm_tuned": 128}
"""Large enough for each ring of buffers to go round."""
AFTER_INIT = "nvvm.fence.proxy"
"""By the PTX ISA, a bulk copy reaches its mbarrier through the generic proxy, as the init does."""
HARMLESS = {
    **{
        (name, 0): AFTER_INIT
        for name in ("tma_copy", "tma_matmul", "tma_static_box", "wgmma_gemm", "wgmma_gemm_tuned")
    },
    # The block is one warp, whose lanes wait for each other at ldmatrix.sync.
    ("mma_sync", 1): "gpu.barrier",
    # Only the thread that ran the init uses an mbarrier before the loop's own barrier.
    ("wgmma_gemm", 1): "gpu.barrier",
    # The block is one warpgroup. A wgmma needs all of it, and the thread that loads waits for that.
    ("wgmma_gemm", 4): "gpu.barrier",
}


@pytest.mark.parametrize(("name", "number"), sampled(REMOVALS, 3))
def test_every_barrier_fence_and_wait_of_the_samples_is_missed(name, number):
    match, is_harmless = REMOVALS[name, number], (name, number) in HARMLESS
    source = match.string[: match.start()] + "7" * match[0].isdigit() + match.string[match.end() :]
    launch = explorer.read_launch(source)
    launch = launch.resized({"n": SIZES[name]}) if name in SIZES else launch
    try:
        result = explorer.run_bundle(bundle_of(source, launch=launch), "cpu")
    except explorer.InputError as error:
        assert ("a wait that can never end" in error.message, is_harmless) == (True, False)
        return
    kinds = {hazard.kind for hazard in result.warnings}
    if is_harmless:
        assert HARMLESS[name, number] in match[0]
        assert (kinds, [output.check.matches for output in result.outputs]) == (set(), [True])
    else:
        assert kinds & {"race", "fence", "wait", "uninitialized"}
