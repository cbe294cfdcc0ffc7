// RUN: ir-explorer trace %s -p coopmatrix-fold | FileCheck %s --check-prefix=FIRES --implicit-check-not=warning
// RUN: ir-explorer why %s %kept -p coopmatrix-fold | FileCheck %s --check-prefix=DECLINES
// RUN: ir-explorer check %s -p coopmatrix-fold | FileCheck %s --check-prefix=VALUES
// RUN: ir-explorer opt %s -p coopmatrix-fold | ir-explorer opt - -p '' | FileCheck %s --implicit-check-not=.NV.
//
// RUN: sed -f %S/to-nv.sed %s > %t
// RUN: ir-explorer trace %t -p coopmatrix-fold | FileCheck %s --check-prefix=FIRES --implicit-check-not=warning
// RUN: ir-explorer check %t -p coopmatrix-fold | FileCheck %s --check-prefix=VALUES
// RUN: ir-explorer opt %t -p coopmatrix-fold | ir-explorer opt - -p '' | FileCheck %s --implicit-check-not=spirv.coopmatrix

// FIRES-COUNT-2: coopmatrix-fold fold splat-element{{$}}
// FIRES: == coopmatrix-fold: 2 steps (
// VALUES: agrees: each of 2 steps agrees

!f32_acc = !spirv.coopmatrix<2x2xf32, Subgroup, MatrixAcc>
!i8_acc = !spirv.coopmatrix<2x2xi8, Subgroup, MatrixAcc>

// CHECK-LABEL: func.func @minus_zero(
// CHECK-NEXT: %[[X:.*]] = spirv.Constant -0.000000e+00 : f32
// CHECK-NEXT: return %[[X]] :
func.func @minus_zero() -> f32 {
  %p = spirv.Constant -0.0 : f32
  %all_p = spirv.CompositeConstruct %p : (f32) -> !f32_acc
  %r = spirv.CompositeExtract %all_p[1 : i32] : !f32_acc
  return %r : f32
}

// CHECK-LABEL: func.func @integer(
// CHECK-NEXT: %[[X:.*]] = spirv.Constant -3 : i8
// CHECK-NEXT: return %[[X]] :
func.func @integer() -> i8 {
  %p = spirv.Constant -3 : i8
  %all_p = spirv.CompositeConstruct %p : (i8) -> !i8_acc
  %r = spirv.CompositeExtract %all_p[1 : i32] : !i8_acc
  return %r : i8
}

// DECLINES-LABEL: %kept in @any_matrix (
// DECLINES: %kept stays.
// DECLINES: splat-element (splat(x)[i] -> x): the matrix is not a splat
func.func @any_matrix(%m: !i8_acc) -> i8 {
  %kept = spirv.CompositeExtract %m[1 : i32] : !i8_acc
  return %kept : i8
}
