"""Cooperative matrices in a run: their alignment, and where gpu.subgroup_mma follows NVVM."""

import numpy as np
import pytest

import explorer
from explorer.evaluate.findings import Kind
from tests.run.kernels import kernel
from tests.support import compiled

SUMS = '!gpu.mma_matrix<16x16xf32, "COp">'


def on_cpu(source):
    return explorer.run_bundle(compiled(source, device="cpu").bundle, "cpu")


def copy(stride, first, layout):
    """Neither the stride nor the first element is a constant."""
    return f"""// launch: grid=1
// arg @a: random 256
// arg @stride: {stride}
// arg @first: {first}
!m = !spirv.coopmatrix<4x8xf16, Subgroup, MatrixAcc>
!buffer = !spirv.ptr<!spirv.struct<(!spirv.rtarray<f16, stride=2> [0]), Block>, StorageBuffer>
!p = !spirv.ptr<f16, StorageBuffer>
spirv.module Logical Vulkan requires #spirv.vce<v1.6, [Shader, Float16, StorageBuffer16BitAccess, VulkanMemoryModel, CooperativeMatrixKHR], [SPV_KHR_cooperative_matrix, SPV_KHR_vulkan_memory_model]> {{
  spirv.GlobalVariable @a bind(0, 0) : !buffer
  spirv.SpecConstant @stride spec_id(0) = 8 : i32
  spirv.SpecConstant @first spec_id(1) = 0 : i32
  spirv.func @main() "None" {{
    %zero = spirv.Constant 0 : i32
    %stride = spirv.mlir.referenceof @stride : i32
    %first = spirv.mlir.referenceof @first : i32
    %a = spirv.mlir.addressof @a : !buffer
    %from = spirv.AccessChain %a[%zero, %first] : !buffer, i32, i32 -> !p
    %m = spirv.KHR.CooperativeMatrixLoad %from, %stride, <{layout}> : !p, i32 -> !m
    spirv.Return
  }}
  spirv.EntryPoint "GLCompute" @main, @a
  spirv.ExecutionMode @main "LocalSize", 32, 1, 1
}}"""


@pytest.mark.parametrize(
    ("stride", "first", "layout", "reason"),
    [
        (24, 8, "RowMajor", ""),
        (12, 4, "ColumnMajor", ""),
        (12, 0, "RowMajor", "the stride is 24 bytes; this matrix needs a multiple of 16"),
        (8, 2, "ColumnMajor", "the matrix starts 4 bytes past a multiple of 8"),
    ],
)
def test_a_run_finds_what_vulkan_forbids_where_lint_cannot(stride, first, layout, reason):
    source = copy(stride, first, layout)
    assert not explorer.lint(source)
    found = [(one.kind, one.line, reason in one.message) for one in on_cpu(source).warnings]
    assert found == [(Kind.ALIGNMENT, 18, True)] * bool(reason)


def test_lead_dimension_counts_the_matrixs_elements():
    halves, lead = '!gpu.mma_matrix<16x16xf16, "COp">', "{leadDimension = 16 : index}"
    body = f"""%m = gpu.subgroup_mma_load_matrix %a[%c0, %c0] {lead} : memref<16x8xf32> -> {halves}
gpu.subgroup_mma_store_matrix %m, %c[%c0, %c0] {lead} : {halves}, memref<16x16xf16>"""
    comments = ["launch: block=32", "arg %a: random 16x16xf16", "expect: c = a"]
    result = on_cpu(kernel(comments, "%a: memref<16x8xf32>, %c: memref<16x16xf16>", body))
    assert (result.ran, result.warnings, result.outputs[0].check.matches) == ("ptx", (), True)


def test_maxf_keeps_a_nan():
    body = f"""%one = arith.constant 1.0 : f32
%a = gpu.subgroup_mma_constant_matrix %x : {SUMS}
%b = gpu.subgroup_mma_constant_matrix %one : {SUMS}
%nan = gpu.subgroup_mma_elementwise divf %a, %a : ({SUMS}, {SUMS}) -> {SUMS}
%m = gpu.subgroup_mma_elementwise maxf %nan, %b : ({SUMS}, {SUMS}) -> {SUMS}
gpu.subgroup_mma_store_matrix %m, %c[%c0, %c0] {{leadDimension = 16 : index}} : {SUMS}, memref<16x16xf32>"""
    result = on_cpu(
        kernel(["launch: block=32", "arg %x: 0"], "%x: f32, %c: memref<16x16xf32>", body)
    )
    assert (result.ran, result.warnings, result.notes) == ("ptx", (), ())
    assert np.isnan(result.outputs[0].values).all()
