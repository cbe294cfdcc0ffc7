// RUN: ir-explorer opt %s -p fold-memref-alias-ops | FileCheck %s --implicit-check-not=subview

!row = memref<16xf32, strided<[1], offset: ?>>

// CHECK-LABEL: func.func @element(
// CHECK: memref.load %arg0[%arg1, %arg2] : memref<8x16xf32>
func.func @element(%m: memref<8x16xf32>, %i: index, %j: index) -> f32 {
  %row = memref.subview %m[%i, 0] [1, 16] [1, 1] : memref<8x16xf32> to !row
  %x = memref.load %row[%j] : !row
  return %x : f32
}
