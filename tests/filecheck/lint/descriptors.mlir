// RUN: not ir-explorer lint %s --split-input-file 2>&1 | FileCheck %s --implicit-check-not=error: --implicit-check-not=warning:

// Lint looks at the IR after folding.
!map = !nvgpu.tensormap.descriptor<tensor = memref<16x32xf16, 3>, swizzle = none, l2promo = none, oob = zero, interleave = none>
func.func @box_disagrees_with_type(%g: memref<*xf16>) -> !map {
  %hundred = arith.constant 100 : index
  %cols = arith.constant 3 : index
  %rows = arith.muli %hundred, %cols : index
  // CHECK: :[[@LINE+3]]:8: error: the box is 300x3, but the descriptor's type says 16x32;
  // CHECK: :[[@LINE+2]]:8: error: the box has a size of 300;
  // CHECK: :[[@LINE+1]]:8: error: the box row is 6 bytes;
  %d = nvgpu.tma.create.descriptor %g box[%rows, %cols] : memref<*xf16> -> !map
  return %d : !map
}

// -----

!map = !nvgpu.tensormap.descriptor<tensor = memref<8x16xf32, 3>, swizzle = none, l2promo = none, oob = zero, interleave = none>
func.func @empty_box(%g: memref<*xf32>) -> !map {
  // CHECK: :[[@LINE+1]]:8: error: the box is empty
  %d = nvgpu.tma.create.descriptor %g box[] : memref<*xf32> -> !map
  return %d : !map
}

// -----

// The tensor's shape may come from the launch.
// launch: grid=1 block=1
// arg %src: random 256x201
!map = !nvgpu.tensormap.descriptor<tensor = memref<32x64xf32, 3>, swizzle = none, l2promo = none, oob = zero, interleave = none>
gpu.module @kernels {
  // CHECK: :[[@LINE+1]]:{{[0-9]+}}: error: the tensor's row is 804 bytes
  gpu.func @tensor_of_the_launch(%src: !map) kernel {
    nvgpu.tma.prefetch.descriptor %src : !map
    gpu.return
  }
}

// -----

!map = !nvgpu.tensormap.descriptor<tensor = memref<256x256xf32, 3>, swizzle = none, l2promo = none, oob = zero, interleave = none>
func.func @too_large(%t: memref<256x256xf32>) -> !map {
  %g = memref.cast %t : memref<256x256xf32> to memref<*xf32>
  // CHECK: :[[@LINE+1]]:8: error: the box is 262144 bytes, and shared memory has 233472
  %d = nvgpu.tma.create.descriptor %g box[256, 256] : memref<*xf32> -> !map
  return %d : !map
}

// -----

!map = !nvgpu.tensormap.descriptor<tensor = memref<8x32xf32, 3>, swizzle = swizzle_64b, l2promo = none, oob = zero, interleave = none>
func.func @wider_than_the_swizzle(%t: memref<64x64xf32>) -> !map {
  %g = memref.cast %t : memref<64x64xf32> to memref<*xf32>
  // CHECK: :[[@LINE+2]]:8: warning: upstream MLIR rejects this descriptor
  // CHECK: :[[@LINE+1]]:8: error: the box row is 128 bytes, wider than swizzle_64b
  %d = nvgpu.tma.create.descriptor %g box[8, 32] : memref<*xf32> -> !map
  return %d : !map
}

// -----

!map = !nvgpu.tensormap.descriptor<tensor = memref<8x8xf16, 3>, swizzle = none, l2promo = none, oob = zero, interleave = none>
func.func @rows_of_the_tensor(%t: memref<64x20xf16>) -> !map {
  %g = memref.cast %t : memref<64x20xf16> to memref<*xf16>
  // CHECK: :[[@LINE+1]]:8: error: the tensor's row is 40 bytes
  %d = nvgpu.tma.create.descriptor %g box[8, 8] : memref<*xf16> -> !map
  return %d : !map
}

// -----

!map = !nvgpu.tensormap.descriptor<tensor = memref<8x8xf16, 3>, swizzle = none, l2promo = none, oob = zero, interleave = interleave_16b>
func.func @interleave_of_rank_2(%t: memref<64x64xf16>) -> !map {
  %g = memref.cast %t : memref<64x64xf16> to memref<*xf16>
  // CHECK: :[[@LINE+2]]:8: warning: upstream MLIR rejects this descriptor
  // CHECK: :[[@LINE+1]]:8: error: interleave_16b needs rank 3 or more
  %d = nvgpu.tma.create.descriptor %g box[8, 8] : memref<*xf16> -> !map
  return %d : !map
}

// -----

!map = !nvgpu.tensormap.descriptor<tensor = memref<8x8xi32, 3>, swizzle = none, l2promo = none, oob = nan, interleave = none>
func.func @nan_for_integers(%t: memref<64x64xi32>) -> !map {
  %g = memref.cast %t : memref<64x64xi32> to memref<*xi32>
  // CHECK: :[[@LINE+1]]:8: error: oob = nan needs a floating-point element
  %d = nvgpu.tma.create.descriptor %g box[8, 8] : memref<*xi32> -> !map
  return %d : !map
}
