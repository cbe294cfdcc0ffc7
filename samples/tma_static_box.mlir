// Static TMA boxes and predicates (nvgpu, sm_90a)
// Sizes fold into the box, a spare descriptor goes, and the constant predicates resolve.
// Host code makes the descriptors. The kernel copies one swizzled tile through shared memory.
//
// launch: grid=1 block=1
// arg %src: random 16x32
// arg %dst: zeros 16x32
// expect: dst = src
!tile = memref<16x32xf32, #gpu.address_space<workgroup>>
!map = !nvgpu.tensormap.descriptor<tensor = !tile, swizzle = swizzle_128b, l2promo = l2promo_128b, oob = zero, interleave = none>
!bar = !nvgpu.mbarrier.group<memorySpace = #gpu.address_space<workgroup>>
module attributes {gpu.container_module} {
  func.func @host(%from: memref<16x32xf32>, %to: memref<16x32xf32>) {
    %one = arith.constant 1 : index
    %rows = arith.constant 16 : index
    %columns = arith.addi %rows, %rows : index
    %a = memref.cast %from : memref<16x32xf32> to memref<*xf32>
    %b = memref.cast %to : memref<16x32xf32> to memref<*xf32>
    %src = nvgpu.tma.create.descriptor %a box[%rows, %columns] : memref<*xf32> -> !map
    %dst = nvgpu.tma.create.descriptor %b box[16, %columns] : memref<*xf32> -> !map
    %spare = nvgpu.tma.create.descriptor %b box[16, 32] : memref<*xf32> -> !map
    gpu.launch_func @kernels::@copy blocks in (%one, %one, %one) threads in (%one, %one, %one) args(%src : !map, %dst : !map)
    return
  }
  gpu.module @kernels {
    memref.global "private" @tile : !tile {alignment = 1024 : i64}
    gpu.func @copy(%src: !map, %dst: !map) kernel {
      %c0 = arith.constant 0 : index
      %c1 = arith.constant 1 : index
      %bytes = arith.constant 2048 : index
      %ticks = arith.constant 10000000 : index
      %yes = arith.constant true
      %no = arith.constant false
      %tile = memref.get_global @tile : !tile
      %bar = nvgpu.mbarrier.create -> !bar
      nvgpu.mbarrier.init %bar[%c0], %c1 : !bar
      nvvm.fence.proxy {kind = #nvvm.proxy_kind<async.shared>, space = #nvvm.shared_space<cta>}
      nvgpu.tma.prefetch.descriptor %dst, predicate = %no : !map
      nvgpu.mbarrier.arrive.expect_tx %bar[%c0], %bytes : !bar
      nvgpu.tma.async.load %src[%c0, %c0], %bar[%c0] to %tile, predicate = %yes : !map, !bar -> !tile
      nvgpu.mbarrier.try_wait.parity %bar[%c0], %no, %ticks : !bar
      nvgpu.tma.async.store %tile to %dst[%c0, %c0] : !tile -> !map
      nvvm.cp.async.bulk.commit.group
      nvvm.cp.async.bulk.wait_group 0
      gpu.return
    }
  }
}
