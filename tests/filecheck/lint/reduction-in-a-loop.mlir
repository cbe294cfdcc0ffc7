// RUN: not ir-explorer lint %s 2>&1 | FileCheck %s --implicit-check-not=error: --implicit-check-not=warning:
// RUN: not ir-explorer run %s --allow-wrong --device cpu 2>&1 | FileCheck %s --check-prefix=RACE
// RUN: sed s/block=64/block=32/ %s | ir-explorer run - --device cpu
// RUN: ir-explorer run %s --kernel with_a_barrier --device cpu
// RUN: ir-explorer run %s --kernel once --device cpu

// RACE: a race:
// launch: block=64
gpu.module @m {
  gpu.func @k(%x: memref<4x64xi32>) kernel {
    %c0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    %c4 = arith.constant 4 : index
    %t = gpu.thread_id x
    scf.for %row = %c0 to %c4 step %c1 {
      %v = memref.load %x[%row, %t] : memref<4x64xi32>
      // CHECK: :[[@LINE+1]]:14: error: MLIR lowers this gpu.all_reduce wrongly: no barrier follows
      %sum = gpu.all_reduce add %v uniform {} : (i32) -> i32
      memref.store %sum, %x[%row, %t] : memref<4x64xi32>
    }
    gpu.return
  }
  gpu.func @with_a_barrier(%x: memref<4x64xi32>) kernel {
    %c0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    %c4 = arith.constant 4 : index
    %t = gpu.thread_id x
    scf.for %row = %c0 to %c4 step %c1 {
      %v = memref.load %x[%row, %t] : memref<4x64xi32>
      %sum = gpu.all_reduce add %v uniform {} : (i32) -> i32
      gpu.barrier
      memref.store %sum, %x[%row, %t] : memref<4x64xi32>
    }
    gpu.return
  }
  gpu.func @once(%x: memref<4x64xi32>) kernel {
    %c0 = arith.constant 0 : index
    %c4 = arith.constant 4 : index
    %t = gpu.thread_id x
    scf.for %row = %c0 to %c4 step %c4 {
      %v = memref.load %x[%row, %t] : memref<4x64xi32>
      %sum = gpu.all_reduce add %v uniform {} : (i32) -> i32
      memref.store %sum, %x[%row, %t] : memref<4x64xi32>
    }
    gpu.return
  }
}
