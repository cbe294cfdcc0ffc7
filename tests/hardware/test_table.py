"""The table of GPU ops, against the reference's handlers and against MLIR's own operands."""

import subprocess
import sys

import pytest

import explorer
from explorer.engine.builtin.generic import generic_text
from explorer.evaluate.gpu.table import GATES, KERNEL_OPS
from explorer.evaluate.gpu.threads import Threads
from explorer.evaluate.host.machine import Host
from explorer.hardware.barriers import GROUP
from explorer.hardware.model import Operands, Role
from explorer.hardware.ops import NO_ROW, ROWS, row_of
from explorer.hardware.tensor_map import element_bytes, is_descriptor
from explorer.ir.read.generic import read_program
from explorer.ir.read.listed import Tree
from tests.pictures.sources import MATRICES, tma_load
from tests.support import ROOT, SAMPLES, compiled, mlir_ops, stage, traced

GPU_WORDS = ("nvgpu.", "nvvm.", "subgroup_mma", "CooperativeMatrix", "Barrier", "gpu.barrier")
RARE_OPS = f"""
!bar = {GROUP}<memorySpace = #gpu.address_space<workgroup>, num_barriers = 2>
!map = !nvgpu.tensormap.descriptor<tensor = memref<32xf32, 3>, swizzle = none, l2promo = none, oob = zero, interleave = none>
func.func @f(%bar: !bar, %map: !map, %tile: memref<32xf32, 3>, %slot: index, %n: index, %mask: i16) {{
  %token = nvgpu.mbarrier.arrive.nocomplete %bar[%slot], %n : !bar -> !nvgpu.mbarrier.token
  %done = nvgpu.mbarrier.test.wait %bar[%slot], %token : !bar, !nvgpu.mbarrier.token
  nvgpu.tma.fence.descriptor %map : !map
  nvgpu.tma.async.load %map[%n], %bar[%slot] to %tile multicast_mask = %mask : !map, !bar -> memref<32xf32, 3>
  return
}}"""
NAMES = ("tma_static_box", "wgmma_gemm_tuned", "mma_sync", "subgroup_mma")
SOURCES = [MATRICES, RARE_OPS, *(SAMPLES[name].source for name in NAMES)]


def test_every_gpu_op_with_a_handler_has_a_row():
    handled = {*Threads.handlers, *Host.handlers}
    names = {name for name in handled if any(word in name for word in GPU_WORDS)}
    assert len(names) > 100
    assert [name for name in {*names, *KERNEL_OPS, *GATES} if row_of(name) is NO_ROW] == []


def test_the_longest_name_that_fits_is_the_row():
    assert row_of("nvvm.cp.async.bulk.prefetch").arches[0] == "sm_90a"
    assert row_of("nvvm.cp.async.shared.global").arches[0] == "sm_80"
    assert row_of("nvvm.cp.async.shared.global").role is Role.TMA
    assert row_of("nvgpu.tma.async") is row_of("arith.addi") is NO_ROW


def test_both_forms_give_each_operand_the_same_meaning():
    seen = set()
    for source in SOURCES:
        with mlir_ops(source) as theirs:
            exact = [op for op in read_program(generic_text(theirs[0])).walk() if op.name in ROWS]
        trace = traced(source, "")
        listed = [op for op in Tree(trace.listing()).ops.values() if op.name in ROWS]
        for op, printed in zip(exact, listed, strict=True):
            row = ROWS[op.name]
            meant, shown = row.operands_of(op)._asdict(), row.operands_of(printed)._asdict()
            types = dict(zip(op.operands, op.operand_types, strict=True))
            assert not meant["barrier"] or types[meant["barrier"]].name == GROUP
            assert not meant["descriptor"] or is_descriptor(types[meant["descriptor"]])
            assert not meant["predicate"] or types[meant["predicate"]].text == "i1"
            assert not meant["multicast"] or types[meant["multicast"]].text == "i16"
            keys = [key for key in (row.printed or row.operands).split() if meant.get(key)]
            pairs = set()
            for key in keys:
                sides = meant[key], shown[key]
                pairs |= set(zip(*sides, strict=True)) if key == "indices" else {sides}
            for name, id_ in pairs:
                assert same_value(op, name, printed, id_), (op.name, name)
            seen.add(op.name)
    assert {name for name, row in ROWS.items() if row.operands} <= seen


def same_value(op, name, printed, id_):
    """Values come in the same order in both trees."""
    places = []
    for user, value in ((op, name), (printed, id_)):
        inside = list(user.function.walk())
        arguments = [argument.name for inner in inside for argument in inner.inner_arguments()]
        places.append([*arguments, *(r for inner in inside for r in inner.results)].index(value))
    return places[0] == places[1]


def test_rows_name_only_operands_that_exist():
    named = {word for row in ROWS.values() for word in f"{row.operands} {row.printed}".split()}
    assert named == {*Operands._fields, "_"}


def test_the_table_does_not_load_numpy():
    code = "import sys, explorer.hardware.ops; sys.exit('numpy' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], cwd=ROOT).returncode == 0


def test_a_cluster_fence_needs_sm_90():
    source = "gpu.module @m { gpu.func @k() kernel { nvvm.fence.sc.cluster\ngpu.return } }"
    assert ".target sm_90a" in stage(compiled(source), "ptx")


def test_an_element_takes_a_power_of_two_of_bytes():
    sizes = {"i1": 1, "i4": 1, "f8E4M3FN": 1, "bf16": 2, "i24": 4, "tf32": 4, "index": 8}
    assert {element: element_bytes(element) for element in sizes} == sizes


@pytest.mark.parametrize(("row", "is_rejected"), [(32, True), (64, False)])
def test_upstreams_verifier_counts_the_bits_of_a_row(row, is_rejected):
    findings = explorer.lint(tma_load(f"8x{row}xi4", "64x64", swizzle="swizzle_32b"))
    assert any("upstream MLIR rejects" in found.message for found in findings) == is_rejected


@pytest.mark.parametrize("type_", ["!other.type<a,\n  b>", "!spirv.array<4 x f128>"])
def test_lint_reads_past_any_type(type_):
    source = tma_load(tensor="20x41").replace("  return", f'%x = "a.b"() : () -> {type_}\nreturn')
    assert ["164 bytes" in found.message for found in explorer.lint(source)] == [True]
