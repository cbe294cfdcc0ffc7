// RUN: ir-explorer trace %s -p coopmatrix-fold | FileCheck %s --check-prefix=FIRES --implicit-check-not=warning
// RUN: ir-explorer why %s %kept -p coopmatrix-fold | FileCheck %s --check-prefix=DECLINES
// RUN: ir-explorer check %s -p coopmatrix-fold | FileCheck %s --check-prefix=VALUES
// RUN: ir-explorer opt %s -p coopmatrix-fold | ir-explorer opt - -p '' | FileCheck %s --implicit-check-not=.NV.
//
// RUN: sed -f %S/to-nv.sed %s > %t
// RUN: ir-explorer trace %t -p coopmatrix-fold | FileCheck %s --check-prefix=FIRES --implicit-check-not=warning
// RUN: ir-explorer check %t -p coopmatrix-fold | FileCheck %s --check-prefix=VALUES
// RUN: ir-explorer opt %t -p coopmatrix-fold | ir-explorer opt - -p '' | FileCheck %s --implicit-check-not=spirv.coopmatrix

// FIRES-COUNT-3: coopmatrix-fold fold times-one{{$}}
// FIRES: == coopmatrix-fold: 3 steps (
// VALUES: agrees: each of 3 steps agrees

!f16_acc = !spirv.coopmatrix<2x2xf16, Subgroup, MatrixAcc>
!f32_acc = !spirv.coopmatrix<2x2xf32, Subgroup, MatrixAcc>
!i8_acc = !spirv.coopmatrix<2x2xi8, Subgroup, MatrixAcc>

// CHECK-LABEL: func.func @one_on_the_left(
// CHECK-NEXT: return %arg0 :
func.func @one_on_the_left(%m: !i8_acc) -> !i8_acc {
  %p = spirv.Constant 1 : i8
  %all_p = spirv.CompositeConstruct %p : (i8) -> !i8_acc
  %r = spirv.IMul %all_p, %m : !i8_acc
  return %r : !i8_acc
}

// CHECK-LABEL: func.func @float(
// CHECK-NEXT: return %arg0 :
func.func @float(%m: !f16_acc) -> !f16_acc {
  %p = spirv.Constant 1.0 : f16
  %all_p = spirv.CompositeConstruct %p : (f16) -> !f16_acc
  %r = spirv.FMul %m, %all_p : !f16_acc
  return %r : !f16_acc
}

// CHECK-LABEL: func.func @scalar_one(
// CHECK-NEXT: return %arg0 :
func.func @scalar_one(%m: !f32_acc) -> !f32_acc {
  %p = spirv.Constant 1.0 : f32
  %r = spirv.MatrixTimesScalar %m, %p : !f32_acc, f32
  return %r : !f32_acc
}

// DECLINES-LABEL: %kept in @minus_one (
// DECLINES: %kept stays.
// DECLINES: times-one (m * 1 -> m): no operand is 1
func.func @minus_one(%m: !i8_acc) -> !i8_acc {
  %p = spirv.Constant -1 : i8
  %all_p = spirv.CompositeConstruct %p : (i8) -> !i8_acc
  %kept = spirv.IMul %m, %all_p : !i8_acc
  return %kept : !i8_acc
}

// DECLINES-LABEL: %kept in @ones_times_a_scalar (
// DECLINES: %kept stays.
// DECLINES: times-one (m * 1 -> m): no operand is 1
func.func @ones_times_a_scalar(%x: f32) -> !f32_acc {
  %p = spirv.Constant 1.0 : f32
  %all_p = spirv.CompositeConstruct %p : (f32) -> !f32_acc
  %kept = spirv.MatrixTimesScalar %all_p, %x : !f32_acc, f32
  return %kept : !f32_acc
}
