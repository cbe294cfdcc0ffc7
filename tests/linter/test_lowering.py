"""Shapes that MLIR lowers wrongly. The judge is the lowered code, held to the PTX ISA's layouts."""

import itertools
import re
from dataclasses import replace

import numpy as np
import pytest

import explorer
from explorer.evaluate.findings import Kind
from explorer.run.data import make_inputs
from tests.support import DATA, command, compiled, stage

STORE = DATA / "wgmma-store-128x64.mlir"
SHARED = "#gpu.address_space<workgroup>"


def product(m, n, k, flags="transposeB", element="f16"):
    row = 64 if "16" in element else 128
    return f"""// launch: block=128
!a = memref<{m}x{k}x{element}, {SHARED}>
!b = memref<{k}x{n}x{element}, {SHARED}>
!map = !nvgpu.tensormap.descriptor<tensor = memref<64x{row}x{element}, {SHARED}>, swizzle = swizzle_128b, l2promo = none, oob = zero, interleave = none>
!acc = !nvgpu.warpgroup.accumulator<fragmented = vector<{m}x{n}xf32>>
gpu.module @m {{
  gpu.func @k(%map: !map, %c: memref<{m}x{n}xf32>) workgroup(%a: !a, %b: !b) kernel {{
    %zero = nvgpu.warpgroup.mma.init.accumulator -> !acc
    %da = nvgpu.warpgroup.generate.descriptor %a, %map : !a, !map -> <tensor = !a>
    %db = nvgpu.warpgroup.generate.descriptor %b, %map : !b, !map -> <tensor = !b>
    %d = nvgpu.warpgroup.mma %da, %db, %zero {{{flags}}} : <tensor = !a>, <tensor = !b>, !acc -> !acc
    nvgpu.warpgroup.mma.store %d, %c : !acc to memref<{m}x{n}xf32>
    gpu.return
  }}
}}"""


def faults(source, op):
    words = f"MLIR lowers this nvgpu.{op} wrongly"
    return [finding for finding in explorer.lint(source) if finding.message.startswith(words)]


def descriptor_offsets(source):
    """For each wgmma, how many bytes past the starts of A and B it reads."""
    nvvm = stage(compiled(source, allow_wrong=True), "nvvm")
    constants = dict(re.findall(r"(%\w+) = llvm.mlir.constant\((\d+)", nvvm))
    sums = dict(re.findall(r"(%\w+) = llvm.add %\w+, (%\w+) : i64", nvvm))
    pairs = re.findall(r"nvvm.wgmma.mma_async (%\w+), (%\w+)", nvvm)
    return [tuple(16 * int(constants.get(sums.get(value), 0)) for value in pair) for pair in pairs]


def right_offsets(m, k, flags, size):
    """Rows have 128 bytes. Depth runs along a row, or down the rows of a transposed operand; past
    a row's end it goes on in the next panel, of 64 rows."""

    def offset(depth, is_transposed):
        panel, along = divmod(depth * size, 128)
        return depth * 128 if is_transposed else panel * 64 * 128 + along

    return [
        (tile * 128 + offset(depth, "transposeA" in flags), offset(depth, "transposeB" in flags))
        for tile in range(0, m, 64)
        for depth in range(0, k, 32 // size)
    ]


PRODUCTS = [
    *itertools.product([64, 128], [8, 16, 24, 32, 64, 128], ["transposeB"], ["f16"]),
    *itertools.product([64], [16, 64], ["", "transposeA, transposeB"], ["bf16"]),
    *itertools.product([64], [32, 128], [""], ["f8E4M3FN"]),
]


@pytest.mark.parametrize(("m", "k", "flags", "element"), PRODUCTS)
def test_a_product_is_refused_just_where_its_descriptors_go_astray(m, k, flags, element):
    source = product(m, 128, k, flags, element)
    wanted = right_offsets(m, k, flags, 2 if "16" in element else 1)
    assert bool(faults(source, "warpgroup.mma")) == (descriptor_offsets(source) != wanted)


@pytest.mark.parametrize(("m", "n"), [(64, 64), (64, 256), (128, 64), (128, 128), (128, 256)])
def test_a_store_is_refused_just_where_its_rows_go_astray(m, n):
    source = product(m, n, 64)
    ptx = stage(compiled(source, allow_wrong=True), "ptx")
    furthest = max(map(int, re.findall(r"st\.global\S*\s+\[%\w+\+(\d+)\]", ptx)))
    # Thread 0 holds rows 0 and 8 of each tile.
    assert bool(faults(source, "warpgroup.mma.store")) == (furthest // (4 * n) != m - 64 + 8)


@pytest.mark.parametrize("words", ["compile --emit ptx", "run", "run --device cpu"])
def test_the_commands_refuse(words):
    name, *flags = words.split()
    done = command(name, STORE, *flags)
    assert (done.returncode, done.stdout) == (1, "")
    assert re.search(r":47:5: error: .* 32 rows below.*128 columns\. --allow-wrong", done.stderr)


def test_mlirs_own_result_does_not_pass_for_right():
    assert command("compile", STORE, "--emit", "ptx", "--allow-wrong").returncode == 0
    done = command("run", STORE, "--device", "cpu", "--allow-wrong")
    assert (done.returncode, "values differ from NumPy's" in done.stdout) == (1, True)


def test_a_run_gives_the_rows_that_a_gpu_would_without_lints_help():
    bundle = replace(compiled(STORE.read_text(), allow_wrong=True).bundle, faults=())
    a, b, _ = (values.astype("f8") for values in make_inputs(bundle))
    result = explorer.run_bundle(bundle, "cpu")
    found, right = result.outputs[0].values, a @ b
    assert (result.warnings[0].kind, result.warnings[0].line) == (Kind.LOWERING, 47)
    assert "C[32, 0]" in result.warnings[0].message
    # The second tile lands at rows 32 to 95, where its first half races with the first tile.
    for rows, wanted in ((np.s_[:32], right[:32]), (np.s_[64:96], right[96:]), (np.s_[96:], 0)):
        assert np.allclose(found[rows], wanted, atol=1e-4)
    either = (np.isclose(found[32:64], right[top:][:32], atol=1e-4) for top in (32, 64))
    assert np.logical_or(*either).all()


def test_a_run_finds_the_second_warpgroups_store_that_lint_cannot_see():
    source = """// launch: block=256
!acc = !nvgpu.warpgroup.accumulator<fragmented = vector<64x8xf32>>
!top = memref<64x8xf32, strided<[8, 1]>>
gpu.module @m {
  gpu.func @k(%c: memref<128x8xf32>) kernel {
    %t = gpu.thread_id x
    %n = arith.constant 128 : index
    %is_second = arith.cmpi uge, %t, %n : index
    %top = memref.subview %c[0, 0] [64, 8] [1, 1] : memref<128x8xf32> to !top
    %zero = nvgpu.warpgroup.mma.init.accumulator -> !acc
    scf.if %is_second {
      nvgpu.warpgroup.mma.store %zero, %top : !acc to !top
    }
    gpu.return
  }
}"""
    result = explorer.run_bundle(compiled(source).bundle, "cpu")
    assert [(found.kind, found.line) for found in result.warnings] == [(Kind.LOWERING, 12)]
    assert (result.outputs[0].values == 0).all(1).tolist() == [False] * 64 + [True] * 64


def test_check_blames_the_step_that_lowers_such_an_op():
    trace = explorer.trace_passes(STORE.read_text(), "convert-nvgpu-to-nvvm")
    verdict = explorer.check(trace)
    assert (verdict.verdict, verdict.counterexample) == ("wrong", None)
    assert trace.steps[verdict.step - 1].summary.startswith("nvgpu.warpgroup.mma.store:")
    assert "32 rows below the last" in verdict.summary
    right = explorer.trace_passes(product(64, 64, 64), "convert-nvgpu-to-nvvm")
    assert explorer.check(right).verdict == "unchecked"
