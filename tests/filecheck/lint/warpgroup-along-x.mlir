// RUN: ir-explorer lint %s
// RUN: sed s/block=128x2/block=32x4/ %s | not ir-explorer lint - 2>&1 | FileCheck %s -DBLOCK=32x4
// RUN: sed s/block=128x2/block=256/ %s | not ir-explorer lint - 2>&1 | FileCheck %s -DBLOCK=256

// launch: block=128x2
!acc = !nvgpu.warpgroup.accumulator<fragmented = vector<64x64xf32>>
gpu.module @m {
  gpu.func @k(%c: memref<64x64xf32>) kernel {
    %zero = nvgpu.warpgroup.mma.init.accumulator -> !acc
    // CHECK: :[[@LINE+1]]:5: error: MLIR lowers this nvgpu.warpgroup.mma.store wrongly: it takes the row from the thread's x alone, which in a block of [[BLOCK]]
    nvgpu.warpgroup.mma.store %zero, %c : !acc to memref<64x64xf32>
    gpu.return
  }
}
