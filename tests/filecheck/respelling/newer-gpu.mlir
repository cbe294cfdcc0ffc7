// RUN: ir-explorer opt %s --split-input-file -p '' | FileCheck %s
// RUN: ir-explorer opt %s --split-input-file -p '' --step 0 | ir-explorer opt - --split-input-file -p '' | FileCheck %s
// RUN: ir-explorer opt %s --split-input-file -p '' --step 1 | ir-explorer opt - --split-input-file -p '' > %t
// RUN: FileCheck %s --input-file %t
// RUN: ir-explorer trace %s --split-input-file -p '' | FileCheck %s --check-prefix=STEP --implicit-check-not=warning
// RUN: ir-explorer trace %t --split-input-file -p '' | FileCheck %s --check-prefix=OWN

// Each case takes one step, and the engine's own spelling takes none.
// STEP-COUNT-2: step 1 upgrade upgrade respelling
// STEP-NOT: step {{[0-9]}}
// OWN-NOT: upgrade

// CHECK-LABEL: func.func @matrices(
// CHECK-NEXT: gpu.subgroup_mma_load_matrix %arg0[%arg1, %arg1] {leadDimension = 16 : index, transpose} :
// CHECK-NEXT: gpu.subgroup_mma_compute %0, %arg2, %arg3 {a_transpose} :
// CHECK-NEXT: gpu.subgroup_mma_store_matrix %1, %arg0[%arg1, %arg1] {leadDimension = 16 : index} :
// CHECK-NEXT: return
!a = !gpu.mma_matrix<16x16xf16, "AOp">
!b = !gpu.mma_matrix<16x16xf16, "BOp">
!c = !gpu.mma_matrix<16x16xf16, "COp">
func.func @matrices(%m: memref<16x16xf16, 3>, %i: index, %b: !b, %c: !c) {
  %0 = gpu.subgroup_mma_load_matrix %m[%i, %i] leadDimension 16 transpose : memref<16x16xf16, 3> -> !a
  %1 = gpu.subgroup_mma_compute %0, %b, %c a_transpose : !a, !b -> !c
  gpu.subgroup_mma_store_matrix %1, %m[%i, %i] leadDimension 16 : !c, memref<16x16xf16, 3>
  return
}

// -----

// CHECK-LABEL: func.func @enum(
// CHECK-NEXT: gpu.thread_id y
// CHECK-NEXT: return
func.func @enum() {
  %0 = "gpu.thread_id"() <{dimension = #gpu.dim<y>}> : () -> index
  return
}
