// RUN: ir-explorer opt %s -p loop-invariant-code-motion | FileCheck %s

// CHECK-LABEL: func.func @fill(
// CHECK: %[[SQUARE:.*]] = arith.mulf
// CHECK-NEXT: scf.for
// CHECK-NEXT: memref.store %[[SQUARE]]
func.func @fill(%m: memref<?xf32>, %n: index, %x: f32) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  scf.for %i = %c0 to %n step %c1 {
    %square = arith.mulf %x, %x : f32
    memref.store %square, %m[%i] : memref<?xf32>
  }
  return
}
