// RUN: ir-explorer opt %s --split-input-file -p '' | FileCheck %s
// RUN: ir-explorer opt %s --split-input-file -p '' --step 0 | ir-explorer opt - --split-input-file -p '' | FileCheck %s
// RUN: ir-explorer opt %s --split-input-file -p '' --step 1 | ir-explorer opt - --split-input-file -p '' > %t
// RUN: FileCheck %s --input-file %t
// RUN: ir-explorer trace %s --split-input-file -p '' | FileCheck %s --check-prefix=STEP --implicit-check-not=warning
// RUN: ir-explorer trace %t --split-input-file -p '' | FileCheck %s --check-prefix=OWN

// Each case takes one step, and the engine's own spelling takes none.
// STEP-COUNT-7: step 1 upgrade upgrade respelling
// STEP-NOT: step {{[0-9]}}
// OWN-NOT: upgrade

// CHECK-LABEL: func.func @mma_sync(
// CHECK-NEXT: nvgpu.mma.sync(%arg0, %arg1, %arg2) {mmaShape = [16, 8, 8], tf32Enabled} :
// CHECK-NEXT: return
func.func @mma_sync(%a: vector<4x1xf32>, %b: vector<2x1xf32>, %c: vector<2x2xf32>) {
  %0 = nvgpu.mma.sync(%a, %b, %c) mmaShape = [16, 8, 8] tf32Enabled : (vector<4x1xf32>, vector<2x1xf32>, vector<2x2xf32>) -> vector<2x2xf32>
  return
}

// -----

// CHECK-LABEL: func.func @mma_sp_sync(
// CHECK-NEXT: metadata(%arg1) {mmaShape = [16, 8, 16], sparsitySelector = 1 : i32} :
// CHECK-NEXT: return
func.func @mma_sp_sync(%a: vector<2x2xf16>, %kept: vector<2xi16>) {
  %0 = nvgpu.mma.sp.sync(%a, %a, %a) metadata(%kept) mmaShape = [16, 8, 16] sparsitySelector = 1 : (vector<2x2xf16>, vector<2x2xf16>, vector<2x2xf16>) -> vector<2x2xf16>
  return
}

// -----

// CHECK-LABEL: func.func @ldmatrix_on_two_lines(
// CHECK-NEXT: nvgpu.ldmatrix %arg0[%arg1, %arg1] {note, numTiles = 4 : i32, transpose = true} : memref<16x16xf16, 3> -> vector<4x2xf16>
// CHECK-NEXT: return
func.func @ldmatrix_on_two_lines(%m: memref<16x16xf16, 3>, %i: index) {
  %0 = nvgpu.ldmatrix %m[%i, %i] numTiles = 4
    transpose = true {note} : memref<16x16xf16, 3> -> vector<4x2xf16>
  return
}

// -----

// CHECK-LABEL: func.func @async_copy(
// CHECK-NEXT: nvgpu.device_async_copy %arg0[%arg2], %arg1[%arg2], 4 {bypassL1} :
// CHECK-NEXT: nvgpu.device_async_wait %0 {numGroups = 1 : i32}
// CHECK-NEXT: return
func.func @async_copy(%g: memref<128xf32>, %s: memref<128xf32, 3>, %i: index) {
  %0 = nvgpu.device_async_copy %g[%i], %s[%i], 4 bypassL1 : memref<128xf32> to memref<128xf32, 3>
  nvgpu.device_async_wait %0 numGroups = 1
  return
}

// -----

// CHECK-LABEL: func.func @warpgroup_mma(
// CHECK-NEXT: nvgpu.warpgroup.mma %arg0, %arg0, %arg1 {transposeB, waitGroup = 2 : i64} :
// CHECK-NEXT: return
!tile = !nvgpu.warpgroup.descriptor<tensor = memref<64x64xf16, 3>>
!acc = !nvgpu.warpgroup.accumulator<fragmented = vector<64x64xf32>>
func.func @warpgroup_mma(%a: !tile, %c: !acc) {
  %0 = nvgpu.warpgroup.mma %a, %a, %c waitGroup = 2 transposeB : !tile, !tile, !acc -> !acc
  return
}

// -----

// CHECK-LABEL: func.func @rcp(
// CHECK-NEXT: nvgpu.rcp %arg0{rounding = approx, ftz} :
// CHECK-NEXT: return
func.func @rcp(%v: vector<4xf32>) {
  %0 = nvgpu.rcp %v <approx = true, ftz = true> : vector<4xf32>
  return
}

// -----

// CHECK-LABEL: func.func @enum(
// CHECK-NEXT: {swizzle = #nvgpu<swizzle swizzle_64b>}
// CHECK-NEXT: return
func.func @enum() {
  "test.op"() {swizzle = #nvgpu.swizzle<swizzle_64b>} : () -> ()
  return
}
