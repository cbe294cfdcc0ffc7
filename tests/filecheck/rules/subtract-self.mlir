// RUN: ir-explorer trace %s -p coopmatrix-fold | FileCheck %s --check-prefix=FIRES --implicit-check-not=warning
// RUN: ir-explorer why %s %kept -p coopmatrix-fold | FileCheck %s --check-prefix=DECLINES
// RUN: ir-explorer check %s -p coopmatrix-fold | FileCheck %s --check-prefix=VALUES
// RUN: ir-explorer opt %s -p coopmatrix-fold | ir-explorer opt - -p '' | FileCheck %s --implicit-check-not=.NV.
//
// RUN: sed -f %S/to-nv.sed %s > %t
// RUN: ir-explorer trace %t -p coopmatrix-fold | FileCheck %s --check-prefix=FIRES --implicit-check-not=warning
// RUN: ir-explorer check %t -p coopmatrix-fold | FileCheck %s --check-prefix=VALUES
// RUN: ir-explorer opt %t -p coopmatrix-fold | ir-explorer opt - -p '' | FileCheck %s --implicit-check-not=spirv.coopmatrix

// FIRES: coopmatrix-fold fold subtract-self{{$}}
// FIRES: == coopmatrix-fold: 1 step (
// VALUES: agrees: the one step agrees

!f32_acc = !spirv.coopmatrix<2x2xf32, Subgroup, MatrixAcc>
!i32_acc = !spirv.coopmatrix<2x2xi32, Subgroup, MatrixAcc>

// CHECK-LABEL: func.func @integer(
// CHECK-NEXT: = spirv.Constant {{(dense<)?}}0{{>?}} :
// CHECK-NOT: = spirv.{{[IFSUM]}}
// CHECK: return
func.func @integer(%m: !i32_acc) -> !i32_acc {
  %r = spirv.ISub %m, %m : !i32_acc
  return %r : !i32_acc
}

// DECLINES-LABEL: %kept in @float (
// DECLINES: %kept stays.
// DECLINES: subtract-self (m - m -> 0): for floats, m - m is NaN where m is infinite
func.func @float(%m: !f32_acc) -> !f32_acc {
  %kept = spirv.FSub %m, %m : !f32_acc
  return %kept : !f32_acc
}

// DECLINES-LABEL: %kept in @different (
// DECLINES: %kept stays.
// DECLINES: subtract-self (m - m -> 0): the operands are different values
func.func @different(%m: !i32_acc) -> !i32_acc {
  %p = spirv.Constant 2 : i32
  %all_p = spirv.CompositeConstruct %p : (i32) -> !i32_acc
  %kept = spirv.ISub %m, %all_p : !i32_acc
  return %kept : !i32_acc
}
