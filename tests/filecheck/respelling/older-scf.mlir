// RUN: ir-explorer opt %s --split-input-file -p '' | FileCheck %s
// RUN: ir-explorer opt %s --split-input-file -p '' --step 0 | ir-explorer opt - --split-input-file -p '' | FileCheck %s
// RUN: ir-explorer opt %s --split-input-file -p '' --step 1 | ir-explorer opt - --split-input-file -p '' > %t
// RUN: FileCheck %s --input-file %t
// RUN: ir-explorer trace %s --split-input-file -p '' | FileCheck %s --check-prefix=STEP --implicit-check-not=warning
// RUN: ir-explorer trace %t --split-input-file -p '' | FileCheck %s --check-prefix=OWN

// Each case takes one step, and the engine's own spelling takes none.
// STEP-COUNT-3: step 1 upgrade upgrade respelling
// STEP-NOT: step {{[0-9]}}
// OWN-NOT: upgrade

// CHECK-LABEL: func.func @two_reductions(
// CHECK-NEXT: scf.parallel
// CHECK-NEXT: scf.reduce(%arg1, %arg2 : f32, i32) {
// CHECK-NEXT: ^bb0(%[[X:.*]]: f32, %{{.*}}: f32):
// CHECK-NEXT: scf.reduce.return %[[X]] : f32
// CHECK-NEXT: }, {
// CHECK-NEXT: ^bb0(%{{.*}}: i32, %[[Y:.*]]: i32):
// CHECK-NEXT: scf.reduce.return %[[Y]] : i32
// CHECK-NEXT: }
// CHECK-NEXT: }
// CHECK-NEXT: return
func.func @two_reductions(%i: index, %f: f32, %n: i32) {
  %0:2 = scf.parallel (%k) = (%i) to (%i) step (%i) init (%f, %n) -> (f32, i32) {
    scf.reduce(%f) : f32 {
    ^b(%x: f32, %y: f32):
      scf.reduce.return %x : f32
    }
    scf.reduce(%n) : i32 {
    ^b(%x: i32, %y: i32):
      scf.reduce.return %y : i32
    }
    scf.yield
  }
  return
}

// -----

// CHECK-LABEL: func.func @only_the_loops_own_yield(
// CHECK-NEXT: scf.parallel
// CHECK-NEXT: scf.if %arg1 {
// CHECK-NEXT: }
// CHECK-NEXT: scf.reduce
// CHECK-NEXT: }
// CHECK-NEXT: return
func.func @only_the_loops_own_yield(%i: index, %p: i1) {
  scf.parallel (%k) = (%i) to (%i) step (%i) {
    scf.if %p {
      scf.yield
    }
    scf.yield
  }
  return
}

// -----

// CHECK-LABEL: func.func @foreach_thread(
// CHECK-NEXT: scf.forall (%{{.*}}) in (%arg0) {
// CHECK-NEXT: }
// CHECK-NEXT: return
func.func @foreach_thread(%n: index) {
  scf.foreach_thread (%k) in (%n) {
    scf.foreach_thread.perform_concurrently {
    }
  }
  return
}
