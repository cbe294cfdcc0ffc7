// RUN: ir-explorer trace %s -p coopmatrix-fold | FileCheck %s --check-prefix=FIRES --implicit-check-not=warning
// RUN: ir-explorer why %s %kept -p coopmatrix-fold | FileCheck %s --check-prefix=DECLINES
// RUN: ir-explorer check %s -p coopmatrix-fold | FileCheck %s --check-prefix=VALUES
// RUN: ir-explorer opt %s -p coopmatrix-fold | ir-explorer opt - -p '' | FileCheck %s

// FIRES-COUNT-2: coopmatrix-fold dce unused-nv-op{{$}}
// FIRES: == coopmatrix-fold: 2 steps (
// VALUES: agrees: each of 2 steps agrees

!m = !spirv.NV.coopmatrix<2x2xi32, Subgroup>

// CHECK-LABEL: func.func @product(
// CHECK-NEXT: return %arg2 :
func.func @product(%a: !m, %b: !m, %c: !m) -> !m {
  %r = spirv.NV.CooperativeMatrixMulAdd %a, %b, %c : !m, !m -> !m
  return %c : !m
}

// CHECK-LABEL: func.func @length(
// CHECK-NEXT: return %arg0 :
func.func @length(%x: i32) -> i32 {
  %r = spirv.NV.CooperativeMatrixLength : !m
  return %x : i32
}

// DECLINES-LABEL: %kept in @used (
// DECLINES: %kept stays.
// DECLINES: unused-nv-op (a pure NV op that nothing uses -> nothing): the result is used
func.func @used(%a: !m, %b: !m, %c: !m) -> !m {
  %kept = spirv.NV.CooperativeMatrixMulAdd %a, %b, %c : !m, !m -> !m
  return %kept : !m
}
