// Each of these is valid, and has no KHR form.
// RUN: ir-explorer opt %s --split-input-file -p ''
// RUN: not ir-explorer opt %s --split-input-file -p coopmatrix-nv-to-khr 2>&1 | FileCheck %s

!m = !spirv.NV.coopmatrix<8x8xf16, Subgroup>
func.func @square(%a: !m, %c: !m) -> !m {
  // CHECK: :[[@LINE+1]]:8: error: {{.*}} one matrix serves as MatrixA and as MatrixB
  %r = spirv.NV.CooperativeMatrixMulAdd %a, %a, %c : !m, !m -> !m
  return %r : !m
}

// -----

!m = !spirv.NV.coopmatrix<8x8xf16, Subgroup>
func.func @layout(%p: !spirv.ptr<f16, StorageBuffer>, %stride: i32, %by_columns: i1) -> !m {
  // CHECK: :[[@LINE+1]]:8: error: {{.*}} columnmajor is not a constant
  %r = spirv.NV.CooperativeMatrixLoad %p, %stride, %by_columns : !spirv.ptr<f16, StorageBuffer> as !m
  return %r : !m
}

// -----

!m = !spirv.NV.coopmatrix<8x8xf16, Subgroup>
func.func @pair() {
  // CHECK: :[[@LINE+1]]:8: error: {{.*}} a struct holds several matrices
  %r = spirv.Variable : !spirv.ptr<!spirv.struct<(!m, !m)>, Function>
  return
}

// -----

!m = !spirv.NV.coopmatrix<8x8xf16, Subgroup>
func.func @length(%a: !m, %b: !m, %c: !m) -> (!m, i32) {
  %r = spirv.NV.CooperativeMatrixMulAdd %a, %b, %c : !m, !m -> !m
  // CHECK: :[[@LINE+1]]:8: error: {{.*}} matrices of this type have several uses
  %n = spirv.NV.CooperativeMatrixLength : !m
  return %r, %n : !m, i32
}
