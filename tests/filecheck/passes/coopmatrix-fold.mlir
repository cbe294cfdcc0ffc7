// The rules together, on matrices that are constants themselves. Each has its own file in ../rules.
// RUN: ir-explorer opt %s -p coopmatrix-fold | FileCheck %s

!int = !spirv.coopmatrix<8x8xi32, Subgroup, MatrixAcc>
!float = !spirv.coopmatrix<8x8xf32, Subgroup, MatrixAcc>

// CHECK-LABEL: func.func @constants(
// CHECK-NEXT: %[[SUM:.*]] = spirv.Constant dense<11> :
// CHECK-NEXT: %[[TWICE:.*]] = spirv.Constant dense<3.000000e+00> :
// CHECK-NEXT: %[[ELEMENT:.*]] = spirv.Constant 5 : i32
// CHECK-NEXT: %[[QUOTIENT:.*]] = spirv.Constant dense<1> :
// CHECK-NEXT: return %[[SUM]], %arg0, %[[TWICE]], %[[ELEMENT]], %[[QUOTIENT]] :
func.func @constants(%m: !int) -> (!int, !int, !float, i32, !int) {
  %five = spirv.Constant dense<5> : !int
  %six = spirv.Constant dense<6> : !int
  %one = spirv.Constant dense<1> : !int
  %f = spirv.Constant dense<1.5> : !float
  %sum = spirv.IAdd %five, %six : !int
  %same = spirv.IMul %m, %one : !int
  %twice = spirv.FAdd %f, %f : !float
  %element = spirv.CompositeExtract %five[0 : i32] : !int
  %quotient = spirv.SDiv %six, %five : !int
  return %sum, %same, %twice, %element, %quotient : !int, !int, !float, i32, !int
}
