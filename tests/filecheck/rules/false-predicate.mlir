// RUN: ir-explorer trace %s -p nvgpu-fold | FileCheck %s --check-prefix=FIRES --implicit-check-not=warning
// RUN: ir-explorer check %s -p nvgpu-fold | FileCheck %s --check-prefix=VALUES
// RUN: ir-explorer opt %s -p nvgpu-fold | ir-explorer opt - -p '' | FileCheck %s

// FIRES-COUNT-3: nvgpu-fold dce false-predicate{{$}}
// FIRES: == nvgpu-fold: 3 steps (
// VALUES: agrees: each of 3 steps agrees

!tile = memref<8x16xf32, 3>
!map = !nvgpu.tensormap.descriptor<tensor = !tile, swizzle = none, l2promo = none, oob = zero, interleave = none>
!bar = !nvgpu.mbarrier.group<memorySpace = #gpu.address_space<workgroup>>

// CHECK-LABEL: func.func @load(
// CHECK-NEXT: return
func.func @load(%d: !map, %n: index, %b: !bar, %t: !tile) {
  %no = arith.constant false
  nvgpu.tma.async.load %d[%n, %n], %b[%n] to %t, predicate = %no : !map, !bar -> !tile
  return
}

// CHECK-LABEL: func.func @store(
// CHECK-NEXT: return
func.func @store(%d: !map, %n: index, %t: !tile) {
  %no = arith.constant false
  nvgpu.tma.async.store %t to %d[%n, %n], predicate = %no : !tile -> !map
  return
}

// CHECK-LABEL: func.func @prefetch(
// CHECK-NEXT: return
func.func @prefetch(%d: !map) {
  %no = arith.constant false
  nvgpu.tma.prefetch.descriptor %d, predicate = %no : !map
  return
}

// RUN: ir-explorer why %s %(line+4) -p nvgpu-fold | FileCheck %s --check-prefix=UNKNOWN
// UNKNOWN: stays.
// UNKNOWN: false-predicate (op, predicate = false -> nothing): the predicate is not a constant
func.func @unknown(%d: !map, %n: index, %t: !tile, %p: i1) {
  nvgpu.tma.async.store %t to %d[%n, %n], predicate = %p : !tile -> !map
  return
}

// RUN: ir-explorer why %s %(line+4) -p nvgpu-fold | FileCheck %s --check-prefix=ABSENT
// ABSENT: stays.
// ABSENT: false-predicate (op, predicate = false -> nothing): the op has no predicate
func.func @absent(%d: !map, %n: index, %t: !tile, %p: i1) {
  nvgpu.tma.async.store %t to %d[%n, %n] : !tile -> !map
  nvgpu.tma.prefetch.descriptor %d, predicate = %p : !map
  return
}

// The count of bytes stays, as the rule is only for copies.
// CHECK-LABEL: func.func @expect(
// CHECK-NEXT: arith.constant false
// CHECK-NEXT: nvgpu.mbarrier.arrive.expect_tx {{.*}}, predicate = %false
func.func @expect(%b: !bar, %n: index, %bytes: index) {
  %no = arith.constant false
  nvgpu.mbarrier.arrive.expect_tx %b[%n], %bytes, predicate = %no : !bar
  return
}
