// MLIR no longer knows the NV ops, so their verifier is ours.
// RUN: not ir-explorer lint %s --split-input-file 2>&1 | FileCheck %s

func.func @sizes(%a: !spirv.NV.coopmatrix<4x8xf32, Subgroup>, %b: !spirv.NV.coopmatrix<4x4xf32, Subgroup>, %c: !spirv.NV.coopmatrix<4x4xf32, Subgroup>) {
  // CHECK: :[[@LINE+1]]:8: error: {{.*}}matrix size must match: MxK * KxN + MxN, not 4x8 * 4x4 + 4x4
  %r = spirv.NV.CooperativeMatrixMulAdd %a, %b, %c : !spirv.NV.coopmatrix<4x8xf32, Subgroup>, !spirv.NV.coopmatrix<4x4xf32, Subgroup> -> !spirv.NV.coopmatrix<4x4xf32, Subgroup>
  return
}

// -----

func.func @scopes(%a: !spirv.NV.coopmatrix<4x4xf32, Subgroup>, %b: !spirv.NV.coopmatrix<4x4xf32, Workgroup>, %c: !spirv.NV.coopmatrix<4x4xf32, Subgroup>) {
  // CHECK: :[[@LINE+1]]:8: error: {{.*}}matrix scope must match
  %r = spirv.NV.CooperativeMatrixMulAdd %a, %b, %c : !spirv.NV.coopmatrix<4x4xf32, Subgroup>, !spirv.NV.coopmatrix<4x4xf32, Workgroup> -> !spirv.NV.coopmatrix<4x4xf32, Subgroup>
  return
}

// -----

func.func @widths(%a: !spirv.NV.coopmatrix<4x4xi8, Subgroup>, %b: !spirv.NV.coopmatrix<4x4xi16, Subgroup>, %c: !spirv.NV.coopmatrix<4x4xi32, Subgroup>) {
  // CHECK: :[[@LINE+1]]:8: error: {{.*}}matrix A and B integer element types must be the same bit width
  %r = spirv.NV.CooperativeMatrixMulAdd %a, %b, %c : !spirv.NV.coopmatrix<4x4xi8, Subgroup>, !spirv.NV.coopmatrix<4x4xi16, Subgroup> -> !spirv.NV.coopmatrix<4x4xi32, Subgroup>
  return
}

// -----

func.func @elements(%a: !spirv.NV.coopmatrix<4x4xf16, Subgroup>, %b: !spirv.NV.coopmatrix<4x4xf32, Subgroup>, %c: !spirv.NV.coopmatrix<4x4xf32, Subgroup>) {
  // CHECK: :[[@LINE+1]]:8: error: {{.*}}matrix element type must match
  %r = spirv.NV.CooperativeMatrixMulAdd %a, %b, %c : !spirv.NV.coopmatrix<4x4xf16, Subgroup>, !spirv.NV.coopmatrix<4x4xf32, Subgroup> -> !spirv.NV.coopmatrix<4x4xf32, Subgroup>
  return
}

// -----

func.func @khr_operand(%a: !spirv.coopmatrix<4x4xf32, Subgroup, MatrixAcc>, %b: !spirv.NV.coopmatrix<4x4xf32, Subgroup>, %c: !spirv.NV.coopmatrix<4x4xf32, Subgroup>) {
  // CHECK: :[[@LINE+1]]:8: error: {{.*}}operand #0 must be a '!spirv.NV.coopmatrix', found '!spirv.coopmatrix<4x4xf32, Subgroup, MatrixAcc>'
  %r = spirv.NV.CooperativeMatrixMulAdd %a, %b, %c : !spirv.coopmatrix<4x4xf32, Subgroup, MatrixAcc>, !spirv.NV.coopmatrix<4x4xf32, Subgroup> -> !spirv.NV.coopmatrix<4x4xf32, Subgroup>
  return
}

// -----

func.func @pointee(%p: !spirv.ptr<!spirv.array<4 x f32>, StorageBuffer>, %n: i32, %by_columns: i1) {
  // CHECK: :[[@LINE+1]]:8: error: {{.*}}Pointer must point to a scalar or vector type
  %r = spirv.NV.CooperativeMatrixLoad %p, %n, %by_columns : !spirv.ptr<!spirv.array<4 x f32>, StorageBuffer> as !spirv.NV.coopmatrix<4x4xf32, Subgroup>
  return
}

// -----

func.func @storage_class(%p: !spirv.ptr<f32, Private>, %n: i32, %by_columns: i1) {
  // CHECK: :[[@LINE+1]]:8: error: {{.*}}Pointer storage class must be Workgroup, StorageBuffer or PhysicalStorageBufferEXT, not Private
  %r = spirv.NV.CooperativeMatrixLoad %p, %n, %by_columns : !spirv.ptr<f32, Private> as !spirv.NV.coopmatrix<4x4xf32, Subgroup>
  return
}

// -----

func.func @vector_elements(%p: !spirv.ptr<f32, StorageBuffer>, %n: i32, %by_columns: i1) {
  // CHECK: :[[@LINE+1]]:8: error: {{.*}}result must be a matrix of scalar integers or floats
  %r = spirv.NV.CooperativeMatrixLoad %p, %n, %by_columns : !spirv.ptr<f32, StorageBuffer> as !spirv.NV.coopmatrix<4x4xvector<2xf32>, Subgroup>
  return
}

// -----

func.func @length_of_a_scalar() {
  // CHECK: :[[@LINE+1]]:8: error: {{.*}}type attribute must be a '!spirv.NV.coopmatrix', found 'f32'
  %r = spirv.NV.CooperativeMatrixLength : f32
  return
}

// -----

func.func @nv_in_a_khr_op(%p: !spirv.ptr<f32, StorageBuffer>, %n: i32) {
  // CHECK: :[[@LINE+1]]:8: error: {{.*}}result #0 must be any SPIR-V cooperative matrix type of the KHR form
  %r = spirv.KHR.CooperativeMatrixLoad %p, %n, <RowMajor> : !spirv.ptr<f32, StorageBuffer>, i32 -> !spirv.NV.coopmatrix<4x4xf32, Subgroup>
  return
}
