// RUN: ir-explorer opt %s --split-input-file -p '' | FileCheck %s
// RUN: ir-explorer opt %s --split-input-file -p '' --step 0 | ir-explorer opt - --split-input-file -p '' | FileCheck %s
// RUN: ir-explorer opt %s --split-input-file -p '' --step 1 | ir-explorer opt - --split-input-file -p '' > %t
// RUN: FileCheck %s --input-file %t
// RUN: ir-explorer trace %s --split-input-file -p '' | FileCheck %s --check-prefix=STEP --implicit-check-not=warning
// RUN: ir-explorer trace %t --split-input-file -p '' | FileCheck %s --check-prefix=OWN

// Each case takes one step, and the engine's own spelling takes none.
// STEP-COUNT-6: step 1 upgrade upgrade respelling
// STEP-NOT: step {{[0-9]}}
// OWN-NOT: upgrade

// CHECK-LABEL: func.func @barriers(
// CHECK-NEXT: nvvm.mbarrier.init %arg0, %arg1 :
// CHECK-NEXT: nvvm.mbarrier.arrive %arg0 :
// CHECK-NEXT: nvvm.mbarrier.try_wait.parity %arg0, %arg1, %arg1 :
// CHECK-NEXT: nvvm.cp.async.mbarrier.arrive %arg0 :
// CHECK-NEXT: nvvm.griddepcontrol wait
// CHECK-NEXT: nvvm.griddepcontrol launch_dependents
// CHECK-NEXT: return
func.func @barriers(%b: !llvm.ptr<3>, %n: i32) {
  nvvm.mbarrier.init.shared %b, %n : !llvm.ptr<3>, i32
  %s = nvvm.mbarrier.arrive.shared %b : !llvm.ptr<3> -> i64
  nvvm.mbarrier.try_wait.parity.shared %b, %n, %n : !llvm.ptr<3>, i32, i32
  nvvm.cp.async.mbarrier.arrive.shared %b : !llvm.ptr<3>
  nvvm.griddepcontrol.wait
  nvvm.griddepcontrol.launch.dependents
  return
}

// -----

// CHECK-LABEL: func.func @prefetches(
// CHECK-NEXT: nvvm.prefetch tensormap, %arg0, predicate = %arg2 :
// CHECK-NEXT: nvvm.prefetch level = L2, evict_priority = evict_last, %arg1 :
// CHECK-NEXT: im2col[%arg4] {mode = #nvvm.tma_load_mode<im2col>}
// CHECK-NEXT: return
func.func @prefetches(%map: !llvm.ptr, %g: !llvm.ptr<1>, %p: i1, %n: i32, %o: i16) {
  nvvm.prefetch.tensormap %map, predicate = %p : !llvm.ptr, i1
  nvvm.prefetch level = L2, %g, evict_priority = evict_last : !llvm.ptr<1>
  nvvm.cp.async.bulk.tensor.prefetch %map, box[%n, %n, %n] im2col[%o] : !llvm.ptr
  return
}

// -----

// CHECK-LABEL: func.func @bulk_copies(
// CHECK-NEXT: %arg2, %arg3, %arg1, %arg4 : !llvm.ptr<7>, <1>
// CHECK-NEXT: %[[TO:.*]] = llvm.addrspacecast %arg1 : !llvm.ptr<3> to !llvm.ptr<7>
// CHECK-NEXT: shared.cluster.global %[[TO]], %arg0, %arg1, box[%arg4] predicate = %arg5 : !llvm.ptr<7>
// CHECK-NEXT: box[%arg4], predicate = %arg5 : !llvm.ptr, <3>{{$}}
// CHECK-NEXT: return
func.func @bulk_copies(%map: !llvm.ptr, %s: !llvm.ptr<3>, %c: !llvm.ptr<7>, %g: !llvm.ptr<1>, %n: i32, %p: i1) {
  nvvm.cp.async.bulk.shared.cluster.global %c, %g, %s, %n : <7>, <1>
  nvvm.cp.async.bulk.tensor.shared.cluster.global %s, %map, %s, box[%n] predicate = %p : <3>, !llvm.ptr
  nvvm.cp.async.bulk.tensor.global.shared.cta %map, %s, box[%n], predicate = %p : !llvm.ptr, !llvm.ptr<3>, i32, i1
  return
}

// -----

// CHECK-LABEL: func.func @registers(
// CHECK-NEXT: %arg0, %arg0 {relu = true} : i16(f6E3M2FN)
// CHECK-NEXT: %arg4 : vector<2xf16> -> i16(f8E5M2)
// CHECK-NEXT: "ex2.approx.f32 $0, $1;" ro(%arg0 : f32) -> f32
// CHECK-NEXT: nvvm.stmatrix {{.*}}<b16>{{.*}}<m = 8, n = 8>
// CHECK-NEXT: return
func.func @registers(%f: f32, %n: i32, %p: i1, %s: !llvm.ptr<3>, %h: vector<2xf16>) {
  %a = nvvm.convert.f32x2.to.f6x2 <e3m2> %f, %f {relu = true} : i16
  %b = nvvm.convert.f16x2.to.f8x2 <e5m2> %h : vector<2xf16> -> i16
  %c = nvvm.inline_ptx "ex2.approx.f32 $0, $1;" (%f) : f32 -> f32
  nvvm.stmatrix %s, %n {layout = #nvvm.mma_layout<row>} : !llvm.ptr<3>, i32
  return
}

// -----

// CHECK-LABEL: func.func @tensor_memory(
// CHECK-NEXT: {group = #nvvm.cta_group<cta_2>}
// CHECK-NEXT: kind = #nvvm.tcgen05_mma_kind<mxf8f6f4>
// CHECK-NEXT: return
func.func @tensor_memory(%t: !llvm.ptr<6>, %d: i64, %n: i32, %p: i1) {
  nvvm.tcgen05.dealloc %t, %n {group = #nvvm.tcgen05_group<cta_2>} : !llvm.ptr<6>, i32
  nvvm.tcgen05.mma.block_scale %t, %d, %d, %n, %p, %t, %t {ctaGroup = #nvvm.cta_group<cta_1>, kind = #nvvm.block_scale_kind<mxf8f6f4>} : (!llvm.ptr<6>, i64, i64, i32, i1, !llvm.ptr<6>, !llvm.ptr<6>)
  return
}

// -----

// CHECK-LABEL: func.func @generic(
// CHECK-NEXT: nvvm.barrier id = %arg2
// CHECK-NEXT: nvvm.mbarrier.inval %arg1 :
// CHECK-NEXT: nvvm.griddepcontrol wait
// CHECK-NEXT: nvvm.redux.sync add %arg2, %arg2
// CHECK-NEXT: -> i16(f8E4M3FN)
// CHECK-NEXT: %[[TO:.*]] = llvm.addrspacecast %arg1
// CHECK-NEXT: shared.cluster.global %[[TO]], %arg0, %arg1, box[%arg2] :
// CHECK-NEXT: return
func.func @generic(%map: !llvm.ptr, %s: !llvm.ptr<3>, %n: i32, %h: vector<2xf16>) {
  "nvvm.barrier"(%n) <{operandSegmentSizes = array<i32: 1, 0>}> : (i32) -> ()
  "nvvm.mbarrier.inval.shared"(%s) : (!llvm.ptr<3>) -> ()
  "nvvm.griddepcontrol.wait"() : () -> ()
  %a = "nvvm.redux.sync"(%n, %n) <{kind = #nvvm<redux_kind add>}> : (i32, i32) -> i32
  %b = "nvvm.convert.f16x2.to.f8x2"(%h) <{type = #nvvm.convert_fp8_type<e4m3>}> : (vector<2xf16>) -> i16
  "nvvm.cp.async.bulk.tensor.shared.cluster.global"(%s, %map, %n, %s) <{operandSegmentSizes = array<i32: 1, 1, 1, 1, 0, 0, 0, 0>}> : (!llvm.ptr<3>, !llvm.ptr, i32, !llvm.ptr<3>) -> ()
  return
}
