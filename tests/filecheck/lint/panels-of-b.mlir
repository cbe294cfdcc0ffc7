// RUN: not ir-explorer lint %s 2>&1 | FileCheck %s
// RUN: ir-explorer compile %s --allow-wrong --emit nvvm | FileCheck %s --check-prefix=NVVM
// RUN: sed s/32x64/64x64/ %s | ir-explorer lint -
// RUN: sed s/64x128/64x64/ %s | ir-explorer lint -

// The leading byte offset is 32 rows of 128 bytes, in units of 16.
// NVVM: llvm.mlir.constant(256 : i64)
!a = memref<64x64xf16, #gpu.address_space<workgroup>>
!b = memref<64x128xf16, #gpu.address_space<workgroup>>
!map = !nvgpu.tensormap.descriptor<tensor = memref<32x64xf16, #gpu.address_space<workgroup>>, swizzle = swizzle_128b, l2promo = none, oob = zero, interleave = none>
!acc = !nvgpu.warpgroup.accumulator<fragmented = vector<64x128xf32>>
gpu.module @m {
  gpu.func @k(%map: !map) workgroup(%a: !a, %b: !b) kernel {
    %zero = nvgpu.warpgroup.mma.init.accumulator -> !acc
    %da = nvgpu.warpgroup.generate.descriptor %a, %map : !a, !map -> <tensor = !a>
    %db = nvgpu.warpgroup.generate.descriptor %b, %map : !b, !map -> <tensor = !b>
    // CHECK: :[[@LINE+1]]:10: error: MLIR lowers this nvgpu.warpgroup.mma wrongly: it puts the 128-byte panels of B 32 rows apart
    %d = nvgpu.warpgroup.mma %da, %db, %zero {transposeB} : <tensor = !a>, <tensor = !b>, !acc -> !acc
    gpu.return
  }
}
