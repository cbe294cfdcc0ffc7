// RUN: ir-explorer trace %s -p nvgpu-fold | FileCheck %s --check-prefix=FIRES --implicit-check-not=warning
// RUN: ir-explorer check %s -p nvgpu-fold | FileCheck %s --check-prefix=VALUES
// RUN: ir-explorer opt %s -p nvgpu-fold | ir-explorer opt - -p '' | FileCheck %s

// FIRES-COUNT-4: nvgpu-fold pattern true-predicate{{$}}
// FIRES: == nvgpu-fold: 4 steps (
// VALUES: agrees: each of 4 steps agrees

!tile = memref<8x16xf32, 3>
!map = !nvgpu.tensormap.descriptor<tensor = !tile, swizzle = none, l2promo = none, oob = zero, interleave = none>
!bar = !nvgpu.mbarrier.group<memorySpace = #gpu.address_space<workgroup>>

// CHECK-LABEL: func.func @load(
// CHECK-NEXT: nvgpu.tma.async.load %arg0[%arg1, %arg1], %arg2[%arg1] to %arg3 :
// CHECK-NEXT: return
func.func @load(%d: !map, %n: index, %b: !bar, %t: !tile) {
  %yes = arith.constant true
  nvgpu.tma.async.load %d[%n, %n], %b[%n] to %t, predicate = %yes : !map, !bar -> !tile
  return
}

// CHECK-LABEL: func.func @store(
// CHECK-NEXT: nvgpu.tma.async.store %arg2 to %arg0[%arg1, %arg1] :
// CHECK-NEXT: return
func.func @store(%d: !map, %n: index, %t: !tile) {
  %yes = arith.constant true
  nvgpu.tma.async.store %t to %d[%n, %n], predicate = %yes : !tile -> !map
  return
}

// CHECK-LABEL: func.func @prefetch(
// CHECK-NEXT: nvgpu.tma.prefetch.descriptor %arg0 :
// CHECK-NEXT: return
func.func @prefetch(%d: !map) {
  %yes = arith.constant true
  nvgpu.tma.prefetch.descriptor %d, predicate = %yes : !map
  return
}

// CHECK-LABEL: func.func @expect(
// CHECK-NEXT: nvgpu.mbarrier.arrive.expect_tx %arg0[%arg1], %arg2 :
// CHECK-NEXT: return
func.func @expect(%b: !bar, %n: index, %bytes: index) {
  %yes = arith.constant true
  nvgpu.mbarrier.arrive.expect_tx %b[%n], %bytes, predicate = %yes : !bar
  return
}

// RUN: ir-explorer why %s %(line+4) -p nvgpu-fold | FileCheck %s --check-prefix=UNKNOWN
// UNKNOWN: stays.
// UNKNOWN: true-predicate (op, predicate = true -> op): the predicate is not a constant
func.func @unknown(%d: !map, %n: index, %b: !bar, %t: !tile, %p: i1) {
  nvgpu.tma.async.load %d[%n, %n], %b[%n] to %t, predicate = %p : !map, !bar -> !tile
  return
}

// RUN: ir-explorer why %s %(line+4) -p nvgpu-fold | FileCheck %s --check-prefix=ABSENT
// ABSENT: stays.
// ABSENT: true-predicate (op, predicate = true -> op): the op has no predicate
func.func @absent(%d: !map, %n: index, %t: !tile, %p: i1) {
  nvgpu.tma.async.store %t to %d[%n, %n] : !tile -> !map
  nvgpu.tma.prefetch.descriptor %d, predicate = %p : !map
  return
}
