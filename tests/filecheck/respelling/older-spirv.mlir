// RUN: ir-explorer opt %s --split-input-file -p '' | FileCheck %s
// RUN: ir-explorer opt %s --split-input-file -p '' --step 0 | ir-explorer opt - --split-input-file -p '' | FileCheck %s
// RUN: ir-explorer opt %s --split-input-file -p '' --step 1 | ir-explorer opt - --split-input-file -p '' > %t
// RUN: FileCheck %s --input-file %t
// RUN: ir-explorer trace %s --split-input-file -p '' | FileCheck %s --check-prefix=STEP --implicit-check-not=warning
// RUN: ir-explorer trace %t --split-input-file -p '' | FileCheck %s --check-prefix=OWN

// Each case takes one step, and the engine's own spelling takes none.
// STEP-COUNT-3: step 1 upgrade upgrade respelling
// STEP-NOT: step {{[0-9]}}
// OWN-NOT: upgrade

// CHECK-LABEL: func.func @access_chain(
// CHECK-NEXT: spirv.Constant 1
// CHECK-NEXT: spirv.Variable
// CHECK-NEXT: spirv.AccessChain {{.*}}, i32, i32, i32 -> !spirv.ptr<i32, Function>
// CHECK-NEXT: return
func.func @access_chain(%n: i32) {
  %one = spirv.Constant 1 : i32
  %w = spirv.Variable : !spirv.ptr<!spirv.struct<(f32, !spirv.array<2 x vector<2xi32>>)>, Function>
  %0 = spirv.AccessChain %w[%one, %n, %n] : !spirv.ptr<!spirv.struct<(f32, !spirv.array<2 x vector<2xi32>>)>, Function>, i32, i32, i32
  return
}

// -----

// CHECK-LABEL: func.func @khr_accesses(
// CHECK-NEXT: spirv.KHR.CooperativeMatrixLoad %arg0, %arg1, <RowMajor>, <Volatile> : !spirv.ptr<f16, StorageBuffer>, i32 -> !spirv.coopmatrix<16x16xf16, Subgroup, MatrixA>
// CHECK-NEXT: spirv.KHR.CooperativeMatrixStore %arg0, %0, %arg1, <ColumnMajor> : !spirv.ptr<f16, StorageBuffer>, !spirv.coopmatrix<16x16xf16, Subgroup, MatrixA>, i32
// CHECK-NEXT: return
!pointer = !spirv.ptr<f16, StorageBuffer>
!matrix = !spirv.coopmatrix<16x16xf16, Subgroup, MatrixA>
func.func @khr_accesses(%p: !pointer, %n: i32) {
  %0 = spirv.KHR.CooperativeMatrixLoad %p, %n, RowMajor ["Volatile"] : !pointer as !matrix
  spirv.KHR.CooperativeMatrixStore %p, %0, %n, ColumnMajor : !pointer, !matrix
  return
}

// -----

// CHECK-LABEL: func.func @matrix_with_no_use(
// CHECK-NEXT: spirv.Undef : !spirv.NV.coopmatrix<8x16xi32, Subgroup>
// CHECK-NEXT: return
func.func @matrix_with_no_use() {
  %0 = spirv.Undef : !spirv.coopmatrix<8x16xi32, Subgroup>
  return
}
