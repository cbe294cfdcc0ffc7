// RUN: not ir-explorer lint %s 2>&1 | FileCheck %s --implicit-check-not=error: --implicit-check-not=warning:
// RUN: not ir-explorer run %s --allow-wrong --device cpu 2>&1 | FileCheck %s --check-prefix=RAN
// RUN: ir-explorer run %s --kernel as_written --device cpu

// RAN: the lowering is at fault: flags[0] is 255 from the PTX, and 1 from the IR
// launch: block=1
// arg %flags: zeros
gpu.module @m {
  gpu.func @k(%flags: memref<8xi1>) kernel {
    %c0 = arith.constant 0 : index
    %all = arith.constant dense<true> : vector<8xi1>
    // CHECK: :[[@LINE+1]]:5: error: MLIR lowers this vector.store wrongly: it packs 8 elements of i1
    vector.store %all, %flags[%c0] : memref<8xi1>, vector<8xi1>
    gpu.return
  }
  gpu.func @beside_scalars(%v: i4) kernel {
    %c0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    %own = memref.alloca() : memref<2xi4>
    memref.store %v, %own[%c1] : memref<2xi4>
    // CHECK: :[[@LINE+1]]:13: error: MLIR lowers this vector.load wrongly: it packs 2 elements of i4
    %both = vector.load %own[%c0] : memref<2xi4>, vector<2xi4>
    gpu.return
  }
  gpu.func @as_written(%flags: memref<8xi1>) kernel {
    %c0 = arith.constant 0 : index
    %all = arith.constant dense<true> : vector<8xi1>
    %own = memref.alloca() : memref<8xi1>
    vector.store %all, %own[%c0] : memref<8xi1>, vector<8xi1>
    %back = vector.load %own[%c0] : memref<8xi1>, vector<8xi1>
    %last = vector.extract_strided_slice %back {offsets = [7], sizes = [1], strides = [1]} : vector<8xi1> to vector<1xi1>
    vector.store %last, %flags[%c0] : memref<8xi1>, vector<1xi1>
    gpu.return
  }
}
