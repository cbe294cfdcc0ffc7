// RUN: ir-explorer trace %s -p coopmatrix-fold | FileCheck %s --check-prefix=FIRES --implicit-check-not=warning
// RUN: ir-explorer why %s %kept -p coopmatrix-fold | FileCheck %s --check-prefix=DECLINES
// RUN: ir-explorer check %s -p coopmatrix-fold | FileCheck %s --check-prefix=VALUES
// RUN: ir-explorer opt %s -p coopmatrix-fold | ir-explorer opt - -p '' | FileCheck %s --implicit-check-not=.NV.
//
// RUN: sed -f %S/to-nv.sed %s > %t
// RUN: ir-explorer trace %t -p coopmatrix-fold | FileCheck %s --check-prefix=FIRES --implicit-check-not=warning
// RUN: ir-explorer check %t -p coopmatrix-fold | FileCheck %s --check-prefix=VALUES
// RUN: ir-explorer opt %t -p coopmatrix-fold | ir-explorer opt - -p '' | FileCheck %s --implicit-check-not=spirv.coopmatrix

// FIRES-COUNT-2: coopmatrix-fold fold zero-factor{{$}}
// FIRES: == coopmatrix-fold: 2 steps (
// VALUES: agrees: each of 2 steps agrees

!f32_a = !spirv.coopmatrix<2x2xf32, Subgroup, MatrixA>
!f32_acc = !spirv.coopmatrix<2x2xf32, Subgroup, MatrixAcc>
!f32_b = !spirv.coopmatrix<2x2xf32, Subgroup, MatrixB>
!i32_a = !spirv.coopmatrix<2x2xi32, Subgroup, MatrixA>
!i32_acc = !spirv.coopmatrix<2x2xi32, Subgroup, MatrixAcc>
!i32_b = !spirv.coopmatrix<2x2xi32, Subgroup, MatrixB>

// CHECK-LABEL: func.func @b_is_zero(
// CHECK-NEXT: return %arg0 :
func.func @b_is_zero(%m: !i32_acc, %a: !i32_a) -> !i32_acc {
  %p = spirv.Constant 0 : i32
  %all_p = spirv.CompositeConstruct %p : (i32) -> !i32_b
  %r = spirv.KHR.CooperativeMatrixMulAdd %a, %all_p, %m : !i32_a, !i32_b -> !i32_acc
  return %r : !i32_acc
}

// CHECK-LABEL: func.func @a_is_zero(
// CHECK-NEXT: return %arg0 :
func.func @a_is_zero(%m: !i32_acc, %b: !i32_b) -> !i32_acc {
  %p = spirv.Constant 0 : i32
  %all_p = spirv.CompositeConstruct %p : (i32) -> !i32_a
  %r = spirv.KHR.CooperativeMatrixMulAdd %all_p, %b, %m : !i32_a, !i32_b -> !i32_acc
  return %r : !i32_acc
}

// DECLINES-LABEL: %kept in @float (
// DECLINES: %kept stays.
// DECLINES: zero-factor (a * 0 + c -> c): for floats, a * 0.0 may be NaN
func.func @float(%m: !f32_acc, %a: !f32_a) -> !f32_acc {
  %p = spirv.Constant 0.0 : f32
  %all_p = spirv.CompositeConstruct %p : (f32) -> !f32_b
  %kept = spirv.KHR.CooperativeMatrixMulAdd %a, %all_p, %m : !f32_a, !f32_b -> !f32_acc
  return %kept : !f32_acc
}

// DECLINES-LABEL: %kept in @one (
// DECLINES: %kept stays.
// DECLINES: zero-factor (a * 0 + c -> c): neither factor is 0
func.func @one(%m: !i32_acc, %a: !i32_a) -> !i32_acc {
  %p = spirv.Constant 1 : i32
  %all_p = spirv.CompositeConstruct %p : (i32) -> !i32_b
  %kept = spirv.KHR.CooperativeMatrixMulAdd %a, %all_p, %m : !i32_a, !i32_b -> !i32_acc
  return %kept : !i32_acc
}
