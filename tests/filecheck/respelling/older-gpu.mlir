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

// CHECK-LABEL: func.func @one_barrier(
// CHECK-NEXT: %[[SLOT:.*]] = arith.constant 0 : index
// CHECK-NEXT: nvgpu.mbarrier.arrive %arg0[%[[SLOT]]] : <memorySpace = #gpu.address_space<workgroup>> -> !nvgpu.mbarrier.token
// CHECK-NEXT: return
func.func @one_barrier(%b: !nvgpu.mbarrier.group<memorySpace = #gpu.address_space<workgroup>>) {
  %0 = nvgpu.mbarrier.arrive %b : !nvgpu.mbarrier.barrier<memorySpace = #gpu.address_space<workgroup>> -> !nvgpu.mbarrier.token
  return
}

// -----

// CHECK-LABEL: func.func @copy_on_one_barrier(
// CHECK-NEXT: %[[SLOT:.*]] = arith.constant 0 : index
// CHECK-NEXT: nvgpu.tma.async.load %arg0[%arg3, %arg3], %arg1[%[[SLOT]]] to %arg2 :
// CHECK-NEXT: return
!map = !nvgpu.tensormap.descriptor<tensor = memref<32x32xf32, 3>, swizzle = none, l2promo = none, oob = zero, interleave = none>
!bar = !nvgpu.mbarrier.group<memorySpace = #gpu.address_space<workgroup>>
func.func @copy_on_one_barrier(%d: !map, %b: !bar, %t: memref<32x32xf32, 3>, %i: index) {
  nvgpu.tma.async.load %d[%i, %i], %b to %t : !map, !bar -> memref<32x32xf32, 3>
  return
}

// -----

// CHECK-LABEL: func.func @phase_of_a_loop(
// CHECK-NEXT: scf.for %[[K:.*]] = %arg1 to %arg1 step %arg1 iter_args(%[[CARRIED:.*]] = %arg2)
// CHECK-NEXT: %[[PHASE:.*]] = arith.index_cast %[[K]] : index to i1
// CHECK-NEXT: nvgpu.mbarrier.try_wait.parity %arg0[%arg1], %[[PHASE]], %arg1
// CHECK-NEXT: nvgpu.mbarrier.try_wait.parity %arg0[%arg1], %[[CARRIED]], %arg1
// CHECK-NEXT: scf.yield
// CHECK-NEXT: }
// CHECK-NEXT: return
!bar = !nvgpu.mbarrier.group<memorySpace = #gpu.address_space<workgroup>>
func.func @phase_of_a_loop(%b: !bar, %n: index, %first: i1) {
  %0 = scf.for %k = %n to %n step %n iter_args(%phase = %first) -> i1 {
    nvgpu.mbarrier.try_wait.parity %b[%n], %k, %n : !bar
    nvgpu.mbarrier.try_wait.parity %b[%n], %phase, %n : !bar
    scf.yield %phase : i1
  }
  return
}

// -----

// CHECK-LABEL: func.func @printf_and_ballot(
// CHECK-NEXT: gpu.printf "%f", %arg0 : f32
// CHECK-NEXT: nvvm.vote.sync ballot %arg1, %arg2 -> i32
// CHECK-NEXT: return
func.func @printf_and_ballot(%f: f32, %mask: i32, %p: i1) {
  gpu.printf "%f" %f : f32
  %0 = nvvm.vote.ballot.sync %mask, %p : i32
  return
}

// -----

// CHECK-LABEL: func.func @ldmatrix(
// CHECK-NEXT: nvvm.ldmatrix %arg0 {eltType = #nvvm.ld_st_matrix_elt_type<b16>, layout = #nvvm.mma_layout<row>, num = 1 : i32, shape = #nvvm.ld_st_matrix_shape<m = 8, n = 8>}
// CHECK-NEXT: return
func.func @ldmatrix(%p: !llvm.ptr<3>) {
  %0 = nvvm.ldmatrix %p {num = 1 : i32, layout = #nvvm.mma_layout<row>} : (!llvm.ptr<3>) -> i32
  return
}
