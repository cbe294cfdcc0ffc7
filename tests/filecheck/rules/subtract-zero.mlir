// RUN: ir-explorer trace %s -p coopmatrix-fold | FileCheck %s --check-prefix=FIRES --implicit-check-not=warning
// RUN: ir-explorer why %s %kept -p coopmatrix-fold | FileCheck %s --check-prefix=DECLINES
// RUN: ir-explorer check %s -p coopmatrix-fold | FileCheck %s --check-prefix=VALUES
// RUN: ir-explorer opt %s -p coopmatrix-fold | ir-explorer opt - -p '' | FileCheck %s --implicit-check-not=.NV.
//
// RUN: sed -f %S/to-nv.sed %s > %t
// RUN: ir-explorer trace %t -p coopmatrix-fold | FileCheck %s --check-prefix=FIRES --implicit-check-not=warning
// RUN: ir-explorer check %t -p coopmatrix-fold | FileCheck %s --check-prefix=VALUES
// RUN: ir-explorer opt %t -p coopmatrix-fold | ir-explorer opt - -p '' | FileCheck %s --implicit-check-not=spirv.coopmatrix

// FIRES-COUNT-2: coopmatrix-fold fold subtract-zero{{$}}
// FIRES: == coopmatrix-fold: 2 steps (
// VALUES: agrees: each of 2 steps agrees

!f32_acc = !spirv.coopmatrix<2x2xf32, Subgroup, MatrixAcc>
!i32_acc = !spirv.coopmatrix<2x2xi32, Subgroup, MatrixAcc>

// CHECK-LABEL: func.func @integer(
// CHECK-NEXT: return %arg0 :
func.func @integer(%m: !i32_acc) -> !i32_acc {
  %p = spirv.Constant 0 : i32
  %all_p = spirv.CompositeConstruct %p : (i32) -> !i32_acc
  %r = spirv.ISub %m, %all_p : !i32_acc
  return %r : !i32_acc
}

// CHECK-LABEL: func.func @plus_zero(
// CHECK-NEXT: return %arg0 :
func.func @plus_zero(%m: !f32_acc) -> !f32_acc {
  %p = spirv.Constant 0.0 : f32
  %all_p = spirv.CompositeConstruct %p : (f32) -> !f32_acc
  %r = spirv.FSub %m, %all_p : !f32_acc
  return %r : !f32_acc
}

// DECLINES-LABEL: %kept in @zero_on_the_left (
// DECLINES: %kept stays.
// DECLINES: subtract-zero (m - 0 -> m): the second operand is not 0
func.func @zero_on_the_left(%m: !i32_acc) -> !i32_acc {
  %p = spirv.Constant 0 : i32
  %all_p = spirv.CompositeConstruct %p : (i32) -> !i32_acc
  %kept = spirv.ISub %all_p, %m : !i32_acc
  return %kept : !i32_acc
}

// DECLINES-LABEL: %kept in @minus_zero (
// DECLINES: %kept stays.
// DECLINES: subtract-zero (m - 0 -> m): the second operand is not 0, or +0.0 for floats
func.func @minus_zero(%m: !f32_acc) -> !f32_acc {
  %p = spirv.Constant -0.0 : f32
  %all_p = spirv.CompositeConstruct %p : (f32) -> !f32_acc
  %kept = spirv.FSub %m, %all_p : !f32_acc
  return %kept : !f32_acc
}
