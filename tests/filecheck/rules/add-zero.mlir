// RUN: ir-explorer trace %s -p coopmatrix-fold | FileCheck %s --check-prefix=FIRES --implicit-check-not=warning
// RUN: ir-explorer why %s %kept -p coopmatrix-fold | FileCheck %s --check-prefix=DECLINES
// RUN: ir-explorer check %s -p coopmatrix-fold | FileCheck %s --check-prefix=VALUES
// RUN: ir-explorer opt %s -p coopmatrix-fold | ir-explorer opt - -p '' | FileCheck %s --implicit-check-not=.NV.
//
// RUN: sed -f %S/to-nv.sed %s > %t
// RUN: ir-explorer trace %t -p coopmatrix-fold | FileCheck %s --check-prefix=FIRES --implicit-check-not=warning
// RUN: ir-explorer check %t -p coopmatrix-fold | FileCheck %s --check-prefix=VALUES
// RUN: ir-explorer opt %t -p coopmatrix-fold | ir-explorer opt - -p '' | FileCheck %s --implicit-check-not=spirv.coopmatrix

// FIRES-COUNT-3: coopmatrix-fold fold add-zero{{$}}
// FIRES: == coopmatrix-fold: 3 steps (
// VALUES: agrees: each of 3 steps agrees

!f32_acc = !spirv.coopmatrix<2x2xf32, Subgroup, MatrixAcc>
!i32_acc = !spirv.coopmatrix<2x2xi32, Subgroup, MatrixAcc>

// CHECK-LABEL: func.func @zero_on_the_right(
// CHECK-NEXT: return %arg0 :
func.func @zero_on_the_right(%m: !i32_acc) -> !i32_acc {
  %p = spirv.Constant 0 : i32
  %all_p = spirv.CompositeConstruct %p : (i32) -> !i32_acc
  %r = spirv.IAdd %m, %all_p : !i32_acc
  return %r : !i32_acc
}

// CHECK-LABEL: func.func @zero_on_the_left(
// CHECK-NEXT: return %arg0 :
func.func @zero_on_the_left(%m: !i32_acc) -> !i32_acc {
  %p = spirv.Constant 0 : i32
  %all_p = spirv.CompositeConstruct %p : (i32) -> !i32_acc
  %r = spirv.IAdd %all_p, %m : !i32_acc
  return %r : !i32_acc
}

// CHECK-LABEL: func.func @minus_zero(
// CHECK-NEXT: return %arg0 :
func.func @minus_zero(%m: !f32_acc) -> !f32_acc {
  %p = spirv.Constant -0.0 : f32
  %all_p = spirv.CompositeConstruct %p : (f32) -> !f32_acc
  %r = spirv.FAdd %m, %all_p : !f32_acc
  return %r : !f32_acc
}

// DECLINES-LABEL: %kept in @plus_zero (
// DECLINES: %kept stays.
// DECLINES: add-zero (m + 0 -> m): no operand is 0; for floats it must be -0.0
func.func @plus_zero(%m: !f32_acc) -> !f32_acc {
  %p = spirv.Constant 0.0 : f32
  %all_p = spirv.CompositeConstruct %p : (f32) -> !f32_acc
  %kept = spirv.FAdd %m, %all_p : !f32_acc
  return %kept : !f32_acc
}

// DECLINES-LABEL: %kept in @one (
// DECLINES: %kept stays.
// DECLINES: add-zero (m + 0 -> m): no operand is 0
func.func @one(%m: !i32_acc) -> !i32_acc {
  %p = spirv.Constant 1 : i32
  %all_p = spirv.CompositeConstruct %p : (i32) -> !i32_acc
  %kept = spirv.IAdd %m, %all_p : !i32_acc
  return %kept : !i32_acc
}
