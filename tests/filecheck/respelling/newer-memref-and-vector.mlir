// RUN: ir-explorer opt %s --split-input-file -p '' | FileCheck %s
// RUN: ir-explorer opt %s --split-input-file -p '' --step 0 | ir-explorer opt - --split-input-file -p '' | FileCheck %s
// RUN: ir-explorer opt %s --split-input-file -p '' --step 1 | ir-explorer opt - --split-input-file -p '' > %t
// RUN: FileCheck %s --input-file %t
// RUN: ir-explorer trace %s --split-input-file -p '' | FileCheck %s --check-prefix=STEP --implicit-check-not=warning
// RUN: ir-explorer trace %t --split-input-file -p '' | FileCheck %s --check-prefix=OWN

// Each case takes one step, and the engine's own spelling takes none.
// STEP-COUNT-5: step 1 upgrade upgrade respelling
// STEP-NOT: step {{[0-9]}}
// OWN-NOT: upgrade

// CHECK-LABEL: func.func @allocations(
// CHECK-NEXT: memref.alloc() {alignment = 64 : i64} :
// CHECK-NEXT: memref.alloca() {alignment = 8 : i64} :
// CHECK-NEXT: return
func.func @allocations() {
  %0 = memref.alloc() alignment = 64 : memref<4xf32>
  %1 = memref.alloca() alignment = 8 : memref<4xf32>
  return
}

// -----

// CHECK-LABEL: memref.global "private" @global : memref<0xf16, 3> {alignment = 16 : i64}
memref.global "private" @global : memref<0xf16, 3> alignment = 16

// -----

// CHECK-LABEL: func.func @scalar_accesses(
// CHECK-NEXT: memref.load %arg0[%arg1] {nontemporal = true} :
// CHECK-NEXT: memref.store %0, %arg0[%arg1] {alignment = 4 : i64} :
// CHECK-NEXT: return
func.func @scalar_accesses(%m: memref<128xf32>, %i: index) {
  %0 = memref.load %m[%i] nontemporal(true) : memref<128xf32>
  memref.store %0, %m[%i] alignment(4) : memref<128xf32>
  return
}

// -----

// CHECK-LABEL: func.func @vector_accesses(
// CHECK-NEXT: vector.load %arg0[%arg1] {nontemporal = true} :
// CHECK-NEXT: vector.store %0, %arg0[%arg1] {alignment = 16 : i64} :
// CHECK-NEXT: return
func.func @vector_accesses(%m: memref<128xf32>, %i: index) {
  %0 = vector.load %m[%i] nontemporal = true : memref<128xf32>, vector<4xf32>
  vector.store %0, %m[%i] alignment = 16 : memref<128xf32>, vector<4xf32>
  return
}

// -----

// CHECK-LABEL: func.func @slices(
// CHECK-NEXT: vector.extract_strided_slice %arg0 {offsets = [1], sizes = [2], strides = [1]} :
// CHECK-NEXT: vector.insert_strided_slice %0, %arg0 {offsets = [2], strides = [1]} :
// CHECK-NEXT: return
func.func @slices(%v: vector<4xf32>) {
  %0 = vector.extract_strided_slice %v offsets = [1], sizes = [2], strides = [1] : vector<4xf32> to vector<2xf32>
  %1 = vector.insert_strided_slice %0, %v offsets = [2], strides = [1] : vector<2xf32> into vector<4xf32>
  return
}
