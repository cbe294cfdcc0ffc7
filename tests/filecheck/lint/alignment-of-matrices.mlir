// RUN: not ir-explorer lint %s 2>&1 | FileCheck %s --implicit-check-not=error: --implicit-check-not=warning:

!wide = !spirv.coopmatrix<4x8xf16, Subgroup, MatrixAcc>
!halves = !spirv.ptr<!spirv.struct<(i32 [0], !spirv.rtarray<f16, stride=2> [16])>, StorageBuffer>
!half = !spirv.ptr<f16, StorageBuffer>
!four = !spirv.ptr<vector<4xf32>, StorageBuffer>

spirv.module Logical GLSL450 {
  spirv.GlobalVariable @a bind(0, 0) : !halves
  spirv.func @khr(%any: !half, %vectors: !four, %n: i32) "None" {
    %one = spirv.Constant 1 : i32
    %four = spirv.Constant 4 : i32
    %eight = spirv.Constant 8 : i32
    %twelve = spirv.IAdd %four, %eight : i32
    // CHECK: :[[@LINE+1]]:10: error: the stride is 24 bytes; this matrix needs a multiple of 16
    %m = spirv.KHR.CooperativeMatrixLoad %any, %twelve, <RowMajor> : !half, i32 -> !wide
    // A column has only 8 bytes.
    spirv.KHR.CooperativeMatrixStore %any, %m, %twelve, <ColumnMajor> : !half, !wide, i32
    // The stride counts what the pointer points to.
    spirv.KHR.CooperativeMatrixStore %vectors, %m, %one, <RowMajor> : !four, !wide, i32
    spirv.KHR.CooperativeMatrixStore %any, %m, %n, <RowMajor> : !half, !wide, i32

    %a = spirv.mlir.addressof @a : !halves
    %row = spirv.IMul %n, %eight : i32
    %late = spirv.IAdd %row, %four : i32
    %good = spirv.AccessChain %a[%one, %row] : !halves, i32, i32 -> !half
    %bad = spirv.AccessChain %a[%one, %late] : !halves, i32, i32 -> !half
    %open = spirv.AccessChain %a[%one, %n] : !halves, i32, i32 -> !half
    spirv.KHR.CooperativeMatrixStore %good, %m, %eight, <RowMajor> : !half, !wide, i32
    spirv.KHR.CooperativeMatrixStore %open, %m, %eight, <RowMajor> : !half, !wide, i32
    // CHECK: :[[@LINE+1]]:5: error: the matrix starts 8 bytes past a multiple of 16
    spirv.KHR.CooperativeMatrixStore %bad, %m, %eight, <RowMajor> : !half, !wide, i32
    spirv.Return
  }
}

spirv.func @nv(%p: !half, %either: i1) "None" {
  %twelve = spirv.Constant 12 : i32
  %no = spirv.Constant false
  // CHECK: :[[@LINE+1]]:8: error: the stride is 24 bytes
  %m = spirv.NV.CooperativeMatrixLoad %p, %twelve, %no : !half as !spirv.NV.coopmatrix<4x8xf16, Subgroup>
  spirv.NV.CooperativeMatrixStore %p, %m, %twelve, %either : !half, !spirv.NV.coopmatrix<4x8xf16, Subgroup>
  spirv.Return
}

!sums = !gpu.mma_matrix<16x16xf32, "COp">
gpu.module @m {
  gpu.func @k(%a: memref<32x18xf32>, %b: memref<?x32xf32>, %n: index) kernel {
    %c0 = arith.constant 0 : index
    %c2 = arith.constant 2 : index
    // CHECK: :[[@LINE+1]]:10: error: the stride is 72 bytes
    %m = gpu.subgroup_mma_load_matrix %a[%c0, %c0] {leadDimension = 18 : index} : memref<32x18xf32> -> !sums
    gpu.subgroup_mma_store_matrix %m, %b[%n, %c0] {leadDimension = 32 : index} : !sums, memref<?x32xf32>
    // CHECK: :[[@LINE+1]]:5: error: the matrix starts 8 bytes past a multiple of 16
    gpu.subgroup_mma_store_matrix %m, %b[%n, %c2] {leadDimension = 32 : index} : !sums, memref<?x32xf32>
    gpu.return
  }
}
