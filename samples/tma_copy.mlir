// TMA copy (nvgpu, sm_90a)
// The byte count and the offsets fold, and so does a product with 1.0.
// Each block loads one 32x64 tile with TMA, waits on a barrier, adds 1 and stores the tile back.
//
// launch: grid=8x8 block=64
// arg %src: random 256x512
// arg %dst: zeros 256x512
// expect: dst = src + 1
!tile = memref<32x64xf32, #gpu.address_space<workgroup>>
!map = !nvgpu.tensormap.descriptor<tensor = !tile, swizzle = none, l2promo = none, oob = zero, interleave = none>
!bar = !nvgpu.mbarrier.group<memorySpace = #gpu.address_space<workgroup>>
gpu.module @kernels {
  memref.global "private" @tile : !tile {alignment = 128 : i64}
  gpu.func @tma_copy(%src: !map, %dst: !map) kernel {
    %c0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    %c32 = arith.constant 32 : index
    %c64 = arith.constant 64 : index
    %c4 = arith.constant 4 : index
    %ticks = arith.constant 10000000 : index
    %false = arith.constant false
    %one = arith.constant 1.0 : f32
    %elements = arith.muli %c32, %c64 : index
    %bytes = arith.muli %elements, %c4 : index
    %tid = gpu.thread_id x
    %bx = gpu.block_id x
    %by = gpu.block_id y
    %col = arith.muli %bx, %c64 : index
    %top = arith.muli %by, %c32 : index
    %row = arith.addi %top, %c0 : index
    %leader = arith.cmpi eq, %c0, %tid : index
    %tile = memref.get_global @tile : !tile
    %bar = nvgpu.mbarrier.create -> !bar
    scf.if %leader {
      nvgpu.mbarrier.init %bar[%c0], %c1 : !bar
      nvvm.fence.proxy {kind = #nvvm.proxy_kind<async.shared>, space = #nvvm.shared_space<cta>}
    }
    gpu.barrier
    scf.if %leader {
      nvgpu.mbarrier.arrive.expect_tx %bar[%c0], %bytes : !bar
      nvgpu.tma.async.load %src[%col, %row], %bar[%c0] to %tile : !map, !bar -> !tile
    }
    nvgpu.mbarrier.try_wait.parity %bar[%c0], %false, %ticks : !bar
    scf.for %r = %c0 to %c32 step %c1 {
      %v = memref.load %tile[%r, %tid] : !tile
      %scaled = arith.mulf %v, %one : f32
      %w = arith.addf %scaled, %one : f32
      memref.store %w, %tile[%r, %tid] : !tile
    }
    nvvm.fence.proxy {kind = #nvvm.proxy_kind<async.shared>, space = #nvvm.shared_space<cta>}
    gpu.barrier
    scf.if %leader {
      nvgpu.tma.async.store %tile to %dst[%col, %row] : !tile -> !map
      nvvm.cp.async.bulk.commit.group
      nvvm.cp.async.bulk.wait_group 0
    }
    gpu.return
  }
}
