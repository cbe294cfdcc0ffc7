// RUN: ir-explorer trace %s -p coopmatrix-nv-to-khr | FileCheck %s --check-prefix=FIRES --implicit-check-not=warning
// RUN: ir-explorer check %s -p coopmatrix-nv-to-khr | FileCheck %s --check-prefix=VALUES
// RUN: ir-explorer opt %s -p coopmatrix-nv-to-khr | ir-explorer opt - -p '' > %t
// RUN: FileCheck %s --input-file %t --implicit-check-not=.NV.
// RUN: ir-explorer trace %t -p coopmatrix-nv-to-khr | FileCheck %s --check-prefix=AGAIN

// FIRES: step 1 coopmatrix-nv-to-khr pattern nv-to-khr{{$}}
// FIRES: == coopmatrix-nv-to-khr: 1 step (
// VALUES: agrees: the one step agrees
// AGAIN: == coopmatrix-nv-to-khr: changed nothing

!m = !spirv.NV.coopmatrix<8x8xf16, Workgroup>

// A use flows through calls, loops and branches.
// CHECK-LABEL: func.func @same(
// CHECK-SAME: %arg0: !spirv.coopmatrix<8x8xf16, Workgroup, MatrixB>) -> !spirv.coopmatrix<8x8xf16, Workgroup, MatrixB>
func.func @same(%x: !m) -> !m {
  cf.br ^next(%x : !m)
^next(%y: !m):
  return %y : !m
}

// CHECK-LABEL: func.func @sum(
// CHECK-SAME: %arg0: !spirv.coopmatrix<8x8xf16, Workgroup, MatrixA>,
// CHECK-SAME: %arg1: !spirv.coopmatrix<8x8xf16, Workgroup, MatrixB>,
// CHECK-SAME: %arg2: !spirv.coopmatrix<8x8xf16, Workgroup, MatrixAcc>,
// CHECK-SAME: -> !spirv.coopmatrix<8x8xf16, Workgroup, MatrixAcc>
// CHECK: spirv.KHR.CooperativeMatrixMulAdd
func.func @sum(%a: !m, %b: !m, %c: !m, %n: index) -> !m {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %r:2 = scf.for %i = %c0 to %n step %c1 iter_args(%left = %a, %sum = %c) -> (!m, !m) {
    %right = func.call @same(%b) : (!m) -> !m
    %more = spirv.NV.CooperativeMatrixMulAdd %left, %right, %sum : !m, !m -> !m
    scf.yield %left, %more : !m, !m
  }
  return %r#1 : !m
}
