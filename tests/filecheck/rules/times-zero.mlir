// RUN: ir-explorer trace %s -p coopmatrix-fold | FileCheck %s --check-prefix=FIRES --implicit-check-not=warning
// RUN: ir-explorer why %s %kept -p coopmatrix-fold | FileCheck %s --check-prefix=DECLINES
// RUN: ir-explorer check %s -p coopmatrix-fold | FileCheck %s --check-prefix=VALUES
// RUN: ir-explorer opt %s -p coopmatrix-fold | ir-explorer opt - -p '' | FileCheck %s --implicit-check-not=.NV.
//
// RUN: sed -f %S/to-nv.sed %s > %t
// RUN: ir-explorer trace %t -p coopmatrix-fold | FileCheck %s --check-prefix=FIRES --implicit-check-not=warning
// RUN: ir-explorer check %t -p coopmatrix-fold | FileCheck %s --check-prefix=VALUES
// RUN: ir-explorer opt %t -p coopmatrix-fold | ir-explorer opt - -p '' | FileCheck %s --implicit-check-not=spirv.coopmatrix

// FIRES: coopmatrix-fold fold times-zero{{$}}
// FIRES: == coopmatrix-fold: 1 step (
// VALUES: agrees: the one step agrees

!f32_acc = !spirv.coopmatrix<2x2xf32, Subgroup, MatrixAcc>
!i32_acc = !spirv.coopmatrix<2x2xi32, Subgroup, MatrixAcc>

// CHECK-LABEL: func.func @integer(
// CHECK-NEXT: = spirv.Constant {{(dense<)?}}0{{>?}} :
// CHECK-NOT: = spirv.{{[IFSUM]}}
// CHECK: return
func.func @integer(%m: !i32_acc) -> !i32_acc {
  %p = spirv.Constant 0 : i32
  %all_p = spirv.CompositeConstruct %p : (i32) -> !i32_acc
  %r = spirv.IMul %m, %all_p : !i32_acc
  return %r : !i32_acc
}

// DECLINES-LABEL: %kept in @float (
// DECLINES: %kept stays.
// DECLINES: times-zero (m * 0 -> 0): for floats, m * 0.0 may be NaN or -0.0
func.func @float(%m: !f32_acc) -> !f32_acc {
  %p = spirv.Constant 0.0 : f32
  %all_p = spirv.CompositeConstruct %p : (f32) -> !f32_acc
  %kept = spirv.FMul %m, %all_p : !f32_acc
  return %kept : !f32_acc
}

// DECLINES-LABEL: %kept in @float_scalar (
// DECLINES: %kept stays.
// DECLINES: times-zero (m * 0 -> 0): for floats, m * 0.0 may be NaN or -0.0
func.func @float_scalar(%m: !f32_acc) -> !f32_acc {
  %p = spirv.Constant 0.0 : f32
  %kept = spirv.MatrixTimesScalar %m, %p : !f32_acc, f32
  return %kept : !f32_acc
}

// DECLINES-LABEL: %kept in @two (
// DECLINES: %kept stays.
// DECLINES: times-zero (m * 0 -> 0): no operand is 0
func.func @two(%m: !i32_acc) -> !i32_acc {
  %p = spirv.Constant 2 : i32
  %all_p = spirv.CompositeConstruct %p : (i32) -> !i32_acc
  %kept = spirv.IMul %m, %all_p : !i32_acc
  return %kept : !i32_acc
}
