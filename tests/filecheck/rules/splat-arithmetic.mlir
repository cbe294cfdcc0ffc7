// RUN: ir-explorer trace %s -p coopmatrix-fold | FileCheck %s --check-prefix=FIRES --implicit-check-not=warning
// RUN: ir-explorer why %s %kept -p coopmatrix-fold | FileCheck %s --check-prefix=DECLINES
// RUN: ir-explorer check %s -p coopmatrix-fold | FileCheck %s --check-prefix=VALUES
// RUN: ir-explorer opt %s -p coopmatrix-fold | ir-explorer opt - -p '' | FileCheck %s --implicit-check-not=.NV.
//
// RUN: sed -f %S/to-nv.sed %s > %t
// RUN: ir-explorer trace %t -p coopmatrix-fold | FileCheck %s --check-prefix=FIRES --implicit-check-not=warning
// RUN: ir-explorer check %t -p coopmatrix-fold | FileCheck %s --check-prefix=VALUES
// RUN: ir-explorer opt %t -p coopmatrix-fold | ir-explorer opt - -p '' | FileCheck %s --implicit-check-not=spirv.coopmatrix

// FIRES-COUNT-8: coopmatrix-fold fold splat-arithmetic{{$}}
// FIRES: == coopmatrix-fold: 8 steps (
// VALUES: agrees: each of 8 steps agrees

!f16_acc = !spirv.coopmatrix<2x2xf16, Subgroup, MatrixAcc>
!f32_acc = !spirv.coopmatrix<2x2xf32, Subgroup, MatrixAcc>
!i32_acc = !spirv.coopmatrix<2x2xi32, Subgroup, MatrixAcc>
!i8_acc = !spirv.coopmatrix<2x2xi8, Subgroup, MatrixAcc>

// CHECK-LABEL: func.func @sum_wraps(
// CHECK-NEXT: = spirv.Constant {{(dense<)?}}-56{{>?}} :
// CHECK-NOT: = spirv.{{[IFSUM]}}
// CHECK: return
func.func @sum_wraps() -> !i8_acc {
  %p = spirv.Constant 100 : i8
  %all_p = spirv.CompositeConstruct %p : (i8) -> !i8_acc
  %q = spirv.Constant 100 : i8
  %all_q = spirv.CompositeConstruct %q : (i8) -> !i8_acc
  %r = spirv.IAdd %all_p, %all_q : !i8_acc
  return %r : !i8_acc
}

// CHECK-LABEL: func.func @signed_quotient_goes_towards_zero(
// CHECK-NEXT: = spirv.Constant {{(dense<)?}}-3{{>?}} :
// CHECK-NOT: = spirv.{{[IFSUM]}}
// CHECK: return
func.func @signed_quotient_goes_towards_zero() -> !i8_acc {
  %p = spirv.Constant -7 : i8
  %all_p = spirv.CompositeConstruct %p : (i8) -> !i8_acc
  %q = spirv.Constant 2 : i8
  %all_q = spirv.CompositeConstruct %q : (i8) -> !i8_acc
  %r = spirv.SDiv %all_p, %all_q : !i8_acc
  return %r : !i8_acc
}

// CHECK-LABEL: func.func @unsigned_quotient(
// CHECK-NEXT: = spirv.Constant {{(dense<)?}}124{{>?}} :
// CHECK-NOT: = spirv.{{[IFSUM]}}
// CHECK: return
func.func @unsigned_quotient() -> !i8_acc {
  %p = spirv.Constant -7 : i8
  %all_p = spirv.CompositeConstruct %p : (i8) -> !i8_acc
  %q = spirv.Constant 2 : i8
  %all_q = spirv.CompositeConstruct %q : (i8) -> !i8_acc
  %r = spirv.UDiv %all_p, %all_q : !i8_acc
  return %r : !i8_acc
}

// CHECK-LABEL: func.func @product_wraps(
// CHECK-NEXT: = spirv.Constant {{(dense<)?}}131073{{>?}} :
// CHECK-NOT: = spirv.{{[IFSUM]}}
// CHECK: return
func.func @product_wraps() -> !i32_acc {
  %p = spirv.Constant 65537 : i32
  %all_p = spirv.CompositeConstruct %p : (i32) -> !i32_acc
  %q = spirv.Constant 65537 : i32
  %all_q = spirv.CompositeConstruct %q : (i32) -> !i32_acc
  %r = spirv.IMul %all_p, %all_q : !i32_acc
  return %r : !i32_acc
}

// CHECK-LABEL: func.func @sum_overflows_to_infinity(
// CHECK-NEXT: = spirv.Constant {{(dense<)?}}0x7C00{{>?}} :
// CHECK-NOT: = spirv.{{[IFSUM]}}
// CHECK: return
func.func @sum_overflows_to_infinity() -> !f16_acc {
  %p = spirv.Constant 65504.0 : f16
  %all_p = spirv.CompositeConstruct %p : (f16) -> !f16_acc
  %q = spirv.Constant 65504.0 : f16
  %all_q = spirv.CompositeConstruct %q : (f16) -> !f16_acc
  %r = spirv.FAdd %all_p, %all_q : !f16_acc
  return %r : !f16_acc
}

// CHECK-LABEL: func.func @product_is_minus_zero(
// CHECK-NEXT: = spirv.Constant {{(dense<)?}}-0.000000e+00{{>?}} :
// CHECK-NOT: = spirv.{{[IFSUM]}}
// CHECK: return
func.func @product_is_minus_zero() -> !f32_acc {
  %p = spirv.Constant -1.5 : f32
  %all_p = spirv.CompositeConstruct %p : (f32) -> !f32_acc
  %q = spirv.Constant 0.0 : f32
  %all_q = spirv.CompositeConstruct %q : (f32) -> !f32_acc
  %r = spirv.FMul %all_p, %all_q : !f32_acc
  return %r : !f32_acc
}

// CHECK-LABEL: func.func @negated_zero(
// CHECK-NEXT: = spirv.Constant {{(dense<)?}}-0.000000e+00{{>?}} :
// CHECK-NOT: = spirv.{{[IFSUM]}}
// CHECK: return
func.func @negated_zero() -> !f32_acc {
  %p = spirv.Constant 0.0 : f32
  %all_p = spirv.CompositeConstruct %p : (f32) -> !f32_acc
  %r = spirv.FNegate %all_p : !f32_acc
  return %r : !f32_acc
}

// CHECK-LABEL: func.func @times_a_scalar(
// CHECK-NEXT: = spirv.Constant {{(dense<)?}}4.500000e+00{{>?}} :
// CHECK-NOT: = spirv.{{[IFSUM]}}
// CHECK: return
func.func @times_a_scalar() -> !f32_acc {
  %p = spirv.Constant 1.5 : f32
  %all_p = spirv.CompositeConstruct %p : (f32) -> !f32_acc
  %q = spirv.Constant 3.0 : f32
  %r = spirv.MatrixTimesScalar %all_p, %q : !f32_acc, f32
  return %r : !f32_acc
}

// DECLINES-LABEL: %kept in @quotient_overflows (
// DECLINES: %kept stays.
// DECLINES: splat-arithmetic (splat(a) op splat(b) -> splat(a op b)): the result is undefined or a NaN
func.func @quotient_overflows() -> !i8_acc {
  %p = spirv.Constant -128 : i8
  %all_p = spirv.CompositeConstruct %p : (i8) -> !i8_acc
  %q = spirv.Constant -1 : i8
  %all_q = spirv.CompositeConstruct %q : (i8) -> !i8_acc
  %kept = spirv.SDiv %all_p, %all_q : !i8_acc
  return %kept : !i8_acc
}

// DECLINES-LABEL: %kept in @integer_divisor_is_zero (
// DECLINES: %kept stays.
// DECLINES: splat-arithmetic (splat(a) op splat(b) -> splat(a op b)): the result is undefined or a NaN
func.func @integer_divisor_is_zero() -> !i8_acc {
  %p = spirv.Constant 1 : i8
  %all_p = spirv.CompositeConstruct %p : (i8) -> !i8_acc
  %q = spirv.Constant 0 : i8
  %all_q = spirv.CompositeConstruct %q : (i8) -> !i8_acc
  %kept = spirv.UDiv %all_p, %all_q : !i8_acc
  return %kept : !i8_acc
}

// DECLINES-LABEL: %kept in @infinity_minus_nan (
// DECLINES: %kept stays.
// DECLINES: splat-arithmetic (splat(a) op splat(b) -> splat(a op b)): the result is undefined or a NaN
func.func @infinity_minus_nan() -> !f32_acc {
  %p = spirv.Constant 0x7F800000 : f32
  %all_p = spirv.CompositeConstruct %p : (f32) -> !f32_acc
  %q = spirv.Constant 0xFF800001 : f32
  %all_q = spirv.CompositeConstruct %q : (f32) -> !f32_acc
  %kept = spirv.FSub %all_p, %all_q : !f32_acc
  return %kept : !f32_acc
}

// DECLINES-LABEL: %kept in @float_divisor_is_zero (
// DECLINES: %kept stays.
// DECLINES: splat-arithmetic (splat(a) op splat(b) -> splat(a op b)): the result is undefined or a NaN
func.func @float_divisor_is_zero() -> !f32_acc {
  %p = spirv.Constant 1.0 : f32
  %all_p = spirv.CompositeConstruct %p : (f32) -> !f32_acc
  %q = spirv.Constant 0.0 : f32
  %all_q = spirv.CompositeConstruct %q : (f32) -> !f32_acc
  %kept = spirv.FDiv %all_p, %all_q : !f32_acc
  return %kept : !f32_acc
}

// DECLINES-LABEL: %kept in @variable (
// DECLINES: %kept stays.
// DECLINES: splat-arithmetic (splat(a) op splat(b) -> splat(a op b)): an operand is not a constant
func.func @variable(%m: !i32_acc) -> !i32_acc {
  %p = spirv.Constant 2 : i32
  %all_p = spirv.CompositeConstruct %p : (i32) -> !i32_acc
  %kept = spirv.IAdd %m, %all_p : !i32_acc
  return %kept : !i32_acc
}
