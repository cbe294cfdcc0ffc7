// RUN: not ir-explorer lint %s 2>&1 | FileCheck %s
// RUN: ir-explorer compile %s --allow-wrong --emit ptx | FileCheck %s --check-prefix=PTX
// RUN: sed s/ui8/i8/g %s | ir-explorer lint -

// PTX: .s32.s8.s8.s32
gpu.module @m {
  gpu.func @k(%a: vector<4x4xui8>, %b: vector<2x4xui8>, %m: memref<vector<2x2xi32>>) kernel {
    %c = memref.load %m[] : memref<vector<2x2xi32>>
    // CHECK: :[[@LINE+1]]:10: error: MLIR lowers this nvgpu.mma.sync wrongly: it reads ui8 as signed
    %d = nvgpu.mma.sync(%a, %b, %c) {mmaShape = [16, 8, 32]} : (vector<4x4xui8>, vector<2x4xui8>, vector<2x2xi32>) -> vector<2x2xi32>
    memref.store %d, %m[] : memref<vector<2x2xi32>>
    gpu.return
  }
}
