// The pass reaches kernels, and keeps the barrier between a store and a load.

// RUN: ir-explorer opt %s -p gpu-eliminate-barriers 2>&1 | FileCheck %s --implicit-check-not=gpu.barrier --implicit-check-not=warning
// RUN: ir-explorer opt %s -p gpu-eliminate-kernel-barriers | FileCheck %s --implicit-check-not=gpu.barrier
// CHECK: memref.store
// CHECK-NEXT: gpu.barrier
// CHECK-NEXT: memref.load

!shared = memref<32xf32, #gpu.address_space<workgroup>>
gpu.module @m {
  gpu.func @k(%x: f32, %other: index, %o: memref<32xf32>) workgroup(%s: !shared) kernel {
    %t = gpu.thread_id x
    gpu.barrier
    memref.store %x, %s[%t] : !shared
    gpu.barrier
    gpu.barrier
    %v = memref.load %s[%other] : !shared
    memref.store %v, %o[%t] : memref<32xf32>
    gpu.return
  }
}
