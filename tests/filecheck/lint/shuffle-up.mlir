// RUN: not ir-explorer lint %s 2>&1 | FileCheck %s --implicit-check-not=error: --implicit-check-not=warning:
// RUN: not ir-explorer run %s --allow-wrong --device cpu 2>&1 | FileCheck %s --check-prefix=RAN
// RUN: sed s/16/32/ %s | ir-explorer run - --device cpu
// RUN: sed "s/shuffle up/shuffle down/" %s | ir-explorer run - --device cpu

// Lane 4 should get the 0 of lane 0.
// RAN: the lowering is at fault: x[4] is 4 from the PTX, and 0 from the IR
// launch: block=16
// arg %x: ramp
gpu.module @m {
  gpu.func @k(%x: memref<32xi32>) kernel {
    %offset = arith.constant 4 : i32
    %width = arith.constant 16 : i32
    %t = gpu.thread_id x
    %v = memref.load %x[%t] : memref<32xi32>
    // CHECK: :[[@LINE+1]]:22: error: MLIR lowers this gpu.shuffle wrongly: with a width of 16, it reads no lane below 16
    %moved, %valid = gpu.shuffle up %v, %offset, %width : i32
    %kept = arith.select %valid, %moved, %v : i32
    memref.store %kept, %x[%t] : memref<32xi32>
    gpu.return
  }
}

// SPIR-V has a lowering of its own.
gpu.module @for_vulkan attributes {spirv.target_env = #spirv.target_env<
    #spirv.vce<v1.3, [Shader, GroupNonUniformShuffleRelative], []>, #spirv.resource_limits<subgroup_size = 16>>} {
  func.func @f(%v: i32) -> i32 {
    %offset = arith.constant 4 : i32
    %width = arith.constant 16 : i32
    %moved, %valid = gpu.shuffle up %v, %offset, %width : i32
    return %moved : i32
  }
}
