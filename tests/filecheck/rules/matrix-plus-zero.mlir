// RUN: ir-explorer trace %s -p nvgpu-fold | FileCheck %s --check-prefix=FIRES --implicit-check-not=warning
// RUN: ir-explorer why %s %kept -p nvgpu-fold | FileCheck %s --check-prefix=DECLINES
// RUN: ir-explorer check %s -p nvgpu-fold | FileCheck %s --check-prefix=VALUES
// RUN: ir-explorer opt %s -p nvgpu-fold | ir-explorer opt - -p '' | FileCheck %s

// FIRES-COUNT-2: nvgpu-fold fold matrix-plus-zero{{$}}
// FIRES: == nvgpu-fold: 2 steps (
// VALUES: agrees: each of 2 steps agrees

!f32 = !gpu.mma_matrix<16x16xf32, "COp">
!i32 = !gpu.mma_matrix<16x16xi32, "COp">

// CHECK-LABEL: func.func @plus_zero(
// CHECK: return %arg0 :
func.func @plus_zero(%m: !i32) -> !i32 {
  %p = arith.constant 0 : i32
  %all = gpu.subgroup_mma_constant_matrix %p : !i32
  %r = gpu.subgroup_mma_elementwise addi %m, %all : (!i32, !i32) -> !i32
  return %r : !i32
}

// CHECK-LABEL: func.func @minus_zero_plus(
// CHECK: return %arg0 :
func.func @minus_zero_plus(%m: !f32) -> !f32 {
  %p = arith.constant -0.0 : f32
  %all = gpu.subgroup_mma_constant_matrix %p : !f32
  %r = gpu.subgroup_mma_elementwise addf %all, %m : (!f32, !f32) -> !f32
  return %r : !f32
}

// DECLINES-LABEL: %kept in @plus_float_zero (
// DECLINES: %kept stays.
// DECLINES: matrix-plus-zero (m + 0 -> m): no operand is 0; for floats it must be -0.0
func.func @plus_float_zero(%m: !f32) -> !f32 {
  %p = arith.constant 0.0 : f32
  %all = gpu.subgroup_mma_constant_matrix %p : !f32
  %kept = gpu.subgroup_mma_elementwise addf %all, %m : (!f32, !f32) -> !f32
  return %kept : !f32
}

// DECLINES-LABEL: %kept in @zero_less (
// DECLINES: %kept stays.
// DECLINES: matrix-plus-zero (m + 0 -> m): the op is not a sum
func.func @zero_less(%m: !i32) -> !i32 {
  %p = arith.constant 0 : i32
  %all = gpu.subgroup_mma_constant_matrix %p : !i32
  %kept = gpu.subgroup_mma_elementwise subi %all, %m : (!i32, !i32) -> !i32
  return %kept : !i32
}
