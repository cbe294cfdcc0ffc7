// RUN: not ir-explorer lint %s 2>&1 | FileCheck %s --implicit-check-not=error: --implicit-check-not=warning:
// RUN: ir-explorer compile %s --allow-wrong --emit ptx | FileCheck %s --check-prefix=PTX

// Element 32 is at byte 16.
// PTX: +32], 16;
!shared = memref<64xi4, #gpu.address_space<workgroup>>
gpu.module @m {
  gpu.func @k(%a: memref<64xi4>) workgroup(%s: !shared) kernel {
    %i = arith.constant 32 : index
    // CHECK: :[[@LINE+1]]:10: error: MLIR lowers this nvgpu.device_async_copy wrongly: it moves packed i4
    %t = nvgpu.device_async_copy %a[%i], %s[%i], 32 : memref<64xi4> to !shared
    gpu.return
  }
}
