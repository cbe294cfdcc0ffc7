// Each rule has its own file in ../rules.
// RUN: ir-explorer opt %s | FileCheck %s --check-prefixes=CHECK,STATIC
// RUN: ir-explorer opt %s -p 'canonicalize,nvgpu-fold{disable-rules=static-box}' | FileCheck %s --check-prefixes=CHECK,DYNAMIC

!tile = memref<8x16xf32, 3>
!map = !nvgpu.tensormap.descriptor<tensor = !tile, swizzle = none, l2promo = none, oob = zero, interleave = none>

// The store has no result, but writes global memory.
// CHECK-LABEL: func.func @flush(
// STATIC: box[8, 16]
// DYNAMIC: box[%c8, %c16]
// CHECK: nvgpu.tma.async.store
func.func @flush(%g: memref<*xf32>, %tile: !tile, %x: index) {
  %rows = arith.constant 8 : index
  %columns = arith.addi %rows, %rows : index
  %d = nvgpu.tma.create.descriptor %g box[%rows, %columns] : memref<*xf32> -> !map
  nvgpu.tma.async.store %tile to %d[%x, %x] : !tile -> !map
  return
}
