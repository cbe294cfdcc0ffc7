// RUN: ir-explorer trace %s -p nvgpu-fold | FileCheck %s --check-prefix=FIRES --implicit-check-not=warning
// RUN: ir-explorer why %s %kept -p nvgpu-fold | FileCheck %s --check-prefix=DECLINES
// RUN: ir-explorer check %s -p nvgpu-fold | FileCheck %s --check-prefix=VALUES
// RUN: ir-explorer opt %s -p nvgpu-fold | ir-explorer opt - -p '' | FileCheck %s

// FIRES-COUNT-2: nvgpu-fold fold matrix-times-one{{$}}
// FIRES: == nvgpu-fold: 2 steps (
// VALUES: agrees: each of 2 steps agrees

!f32 = !gpu.mma_matrix<16x16xf32, "COp">
!i32 = !gpu.mma_matrix<16x16xi32, "COp">

// CHECK-LABEL: func.func @times_one(
// CHECK: return %arg0 :
func.func @times_one(%m: !f32) -> !f32 {
  %p = arith.constant 1.0 : f32
  %all = gpu.subgroup_mma_constant_matrix %p : !f32
  %r = gpu.subgroup_mma_elementwise mulf %m, %all : (!f32, !f32) -> !f32
  return %r : !f32
}

// CHECK-LABEL: func.func @one_times(
// CHECK: return %arg0 :
func.func @one_times(%m: !i32) -> !i32 {
  %p = arith.constant 1 : i32
  %all = gpu.subgroup_mma_constant_matrix %p : !i32
  %r = gpu.subgroup_mma_elementwise muli %all, %m : (!i32, !i32) -> !i32
  return %r : !i32
}

// DECLINES-LABEL: %kept in @times_two (
// DECLINES: %kept stays.
// DECLINES: matrix-times-one (m * 1 -> m): no operand is a constant matrix of 1
func.func @times_two(%m: !f32) -> !f32 {
  %p = arith.constant 2.0 : f32
  %all = gpu.subgroup_mma_constant_matrix %p : !f32
  %kept = gpu.subgroup_mma_elementwise mulf %all, %m : (!f32, !f32) -> !f32
  return %kept : !f32
}

// DECLINES-LABEL: %kept in @one_over (
// DECLINES: %kept stays.
// DECLINES: matrix-times-one (m * 1 -> m): the op is not a product
func.func @one_over(%m: !f32) -> !f32 {
  %p = arith.constant 1.0 : f32
  %all = gpu.subgroup_mma_constant_matrix %p : !f32
  %kept = gpu.subgroup_mma_elementwise divf %all, %m : (!f32, !f32) -> !f32
  return %kept : !f32
}
