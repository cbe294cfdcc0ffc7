// RUN: ir-explorer trace %s -p nvgpu-fold | FileCheck %s --check-prefix=FIRES --implicit-check-not=warning
// RUN: ir-explorer why %s %kept -p nvgpu-fold | FileCheck %s --check-prefix=DECLINES
// RUN: ir-explorer check %s -p nvgpu-fold | FileCheck %s --check-prefix=VALUES
// RUN: ir-explorer opt %s -p nvgpu-fold | ir-explorer opt - -p '' | FileCheck %s

// FIRES: nvgpu-fold dce unused-descriptor{{$}}
// FIRES: == nvgpu-fold: 1 step (
// VALUES: agrees: the one step agrees

!tile = memref<8x16xf32, 3>
!map = !nvgpu.tensormap.descriptor<tensor = !tile, swizzle = none, l2promo = none, oob = zero, interleave = none>

// CHECK-LABEL: func.func @unused(
// CHECK-NEXT: return
func.func @unused(%g: memref<*xf32>, %n: index) {
  %d = nvgpu.tma.create.descriptor %g box[%n, %n] : memref<*xf32> -> !map
  return
}

// DECLINES-LABEL: %kept in @used (
// DECLINES: %kept stays.
// DECLINES: unused-descriptor (a descriptor that nothing uses -> nothing): the descriptor is used
func.func @used(%g: memref<*xf32>, %n: index) {
  %kept = nvgpu.tma.create.descriptor %g box[%n, %n] : memref<*xf32> -> !map
  "test.use"(%kept) : (!map) -> ()
  return
}
