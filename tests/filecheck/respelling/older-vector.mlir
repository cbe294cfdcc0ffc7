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

// CHECK-LABEL: func.func @splat(
// CHECK-NEXT: vector.broadcast %arg0 : f32 to vector<4xf32>
// CHECK-NEXT: return
func.func @splat(%f: f32) {
  %0 = vector.splat %f : vector<4xf32>
  return
}

// -----

// CHECK-LABEL: func.func @element_at_an_i32(
// CHECK-NEXT: %[[AT:.*]] = arith.index_castui %arg1 : i32 to index
// CHECK-NEXT: vector.extract %arg0[%[[AT]]] : f32 from vector<4xf32>
// CHECK-NEXT: return
func.func @element_at_an_i32(%v: vector<4xf32>, %n: i32) {
  %0 = vector.extractelement %v[%n : i32] : vector<4xf32>
  return
}

// -----

// CHECK-LABEL: func.func @element_at_an_index(
// CHECK-NEXT: vector.insert %arg1, %arg0 [%arg2] : f32 into vector<4xf32>
// CHECK-NEXT: return
func.func @element_at_an_index(%v: vector<4xf32>, %f: f32, %i: index) {
  %0 = vector.insertelement %f, %v[%i : index] : vector<4xf32>
  return
}

// -----

// CHECK-LABEL: func.func @row(
// CHECK-NEXT: vector.extract %arg0[1] : vector<2xf32> from vector<2x2xf32>
// CHECK-NEXT: return
func.func @row(%v: vector<2x2xf32>) {
  %0 = vector.extract %v[1] : vector<2x2xf32>
  return
}

// -----

// CHECK-LABEL: func.func @generic_form(
// CHECK-NEXT: %0 = vector.extract %arg0[1] : f32 from vector<4xf32>
// CHECK-NEXT: vector.insert %0, %arg0 [%arg2] : f32 into vector<4xf32>
// CHECK-NEXT: arith.maximumf %arg1, %arg1 : f32
// CHECK-NEXT: return
func.func @generic_form(%v: vector<4xf32>, %f: f32, %i: index) {
  %0 = "vector.extract"(%v) {position = [1]} : (vector<4xf32>) -> f32
  %1 = "vector.insertelement"(%0, %v, %i) : (f32, vector<4xf32>, index) -> vector<4xf32>
  %2 = "arith.maxf"(%f, %f) : (f32, f32) -> f32
  return
}

// -----

// CHECK-LABEL: func.func @minima_and_maxima(
// CHECK-NEXT: arith.minimumf %arg1, %arg1 : f32
// CHECK-NEXT: arith.maximumf %arg1, %arg1 : f32
// CHECK-NEXT: vector.reduction <maximumf>, %arg0 :
// CHECK-NEXT: return
func.func @minima_and_maxima(%v: vector<4xf32>, %f: f32) {
  %0 = arith.minf %f, %f : f32 // arith.maxf
  %1 = arith.maxf %f, %f : f32
  %2 = vector.reduction <maxf>, %v : vector<4xf32> into f32
  return
}

// -----

// CHECK-LABEL: func.func @expand_shape(
// CHECK-NEXT: memref.expand_shape %arg0 {{.*}} output_shape [4, 32] :
// CHECK-NEXT: return
func.func @expand_shape(%m: memref<128xf32>) {
  %0 = memref.expand_shape %m [[0, 1]] : memref<128xf32> into memref<4x32xf32>
  return
}
