// RUN: ir-explorer trace %s -p nvgpu-fold | FileCheck %s --check-prefix=FIRES --implicit-check-not=warning
// RUN: ir-explorer why %s %kept -p nvgpu-fold | FileCheck %s --check-prefix=DECLINES
// RUN: ir-explorer check %s -p nvgpu-fold | FileCheck %s --check-prefix=VALUES
// RUN: ir-explorer opt %s -p nvgpu-fold | ir-explorer opt - -p '' | FileCheck %s
// RUN: ir-explorer opt %s -p nvgpu-fold | ir-explorer opt - | FileCheck %s
// RUN: ir-explorer opt %s -p nvgpu-fold | ir-explorer opt - -p '' --upstream | FileCheck %s --check-prefix=UPSTREAM

// VALUES: agrees: each of 3 steps agrees

!tile = memref<8x16xf32, 3>
!map = !nvgpu.tensormap.descriptor<tensor = !tile, swizzle = none, l2promo = none, oob = zero, interleave = none>
!swizzled = !nvgpu.tensormap.descriptor<tensor = memref<16x32xf16, 3>, swizzle = swizzle_64b, l2promo = none, oob = zero, interleave = none>

// FIRES: step 1 nvgpu-fold pattern static-box{{$}}
// FIRES-NEXT: %c8 goes with it (not in upstream MLIR){{$}}
// CHECK-LABEL: func.func @one_size_of_two(
// CHECK-NEXT: %[[D:.*]] = nvgpu.tma.create.descriptor %arg0 box[8, %arg1] :
// CHECK-NEXT: return %[[D]]
// UPSTREAM: box[%c8, %arg1] :
func.func @one_size_of_two(%g: memref<*xf32>, %n: index) -> !map {
  %c8 = arith.constant 8 : index
  %d = nvgpu.tma.create.descriptor %g box[%c8, %n] : memref<*xf32> -> !map
  return %d : !map
}

// FIRES: step 2 nvgpu-fold pattern static-box{{$}}
// CHECK-LABEL: func.func @beside_a_static_size(
// CHECK-NEXT: %[[D:.*]] = nvgpu.tma.create.descriptor %arg0 box[8, 16] :
// CHECK-NEXT: return %[[D]]
// UPSTREAM: box[%c8, %c16] :
func.func @beside_a_static_size(%g: memref<*xf32>) -> !map {
  %c8 = arith.constant 8 : index
  %d = nvgpu.tma.create.descriptor %g box[%c8, 16] : memref<*xf32> -> !map
  return %d : !map
}

// FIRES: step 3 nvgpu-fold pattern static-box{{$}}
// FIRES-NEXT: %rows and %cols go with it
// FIRES: + %d = nvgpu.tma.create.descriptor %g box[16, 32] : memref<*xf16> -> !swizzled
// FIRES: == nvgpu-fold: 3 steps (
// CHECK-LABEL: func.func @both_sizes(
// CHECK-NEXT: nvgpu.tma.create.descriptor %arg0 box[16, 32] :
// UPSTREAM: box[%c16, %c32] :
func.func @both_sizes(%g: memref<*xf16>) -> !swizzled {
  %rows = arith.constant 16 : index
  %cols = arith.constant 32 : index
  %d = nvgpu.tma.create.descriptor %g box[%rows, %cols] : memref<*xf16> -> !swizzled
  return %d : !swizzled
}

// DECLINES-LABEL: %kept in @variable (
// DECLINES: %kept stays.
// DECLINES: static-box (box[constant n] -> box[n]): no size is a constant operand
func.func @variable(%g: memref<*xf32>, %n: index) -> !map {
  %kept = nvgpu.tma.create.descriptor %g box[%n, 16] : memref<*xf32> -> !map
  return %kept : !map
}

// DECLINES-LABEL: %kept in @negative (
// DECLINES: %kept stays.
// DECLINES: static-box (box[constant n] -> box[n]): no size is a constant operand of 0 or more
func.func @negative(%g: memref<*xf32>, %n: index) -> !map {
  %minus = arith.constant -8 : index
  %kept = nvgpu.tma.create.descriptor %g box[%minus, %n] : memref<*xf32> -> !map
  return %kept : !map
}
