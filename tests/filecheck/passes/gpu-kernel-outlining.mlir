// RUN: ir-explorer opt %s -p gpu-kernel-outlining | FileCheck %s --check-prefixes=CHECK,PASSED
// RUN: ir-explorer opt %s -p gpu-launch-sink-index-computations,gpu-kernel-outlining \
// RUN:   | FileCheck %s --check-prefixes=CHECK,SUNK

// CHECK: gpu.launch_func @fill_kernel::@fill_kernel
// PASSED-SAME: args(%cst : f32, %arg0 : memref<32xf32>)
// SUNK-SAME: args(%arg0 : memref<32xf32>)
// CHECK: gpu.module @fill_kernel
// SUNK: arith.constant 2.0
// CHECK: memref.store
func.func @fill(%m: memref<32xf32>) {
  %c1 = arith.constant 1 : index
  %c32 = arith.constant 32 : index
  %two = arith.constant 2.0 : f32
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1)
             threads(%tx, %ty, %tz) in (%sx = %c32, %sy = %c1, %sz = %c1) {
    memref.store %two, %m[%tx] : memref<32xf32>
    gpu.terminator
  }
  return
}
