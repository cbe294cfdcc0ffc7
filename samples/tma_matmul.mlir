// TMA to tensor cores (nvgpu, sm_90a)
// A TMA box becomes static, and a matrix times 1 folds away.
// Each warp fetches A, and computes one tile of C = alpha * A * A^T.
//
// pipeline: nvgpu-fold,canonicalize
// launch: grid=4x4 block=32
// arg %a: random 64x16
// arg %c: zeros 64x64
// expect: c = a @ a.T
!out = memref<64x64xf32>
!tile = memref<64x16xf16, #gpu.address_space<workgroup>>
!map = !nvgpu.tensormap.descriptor<tensor = !tile, swizzle = none,
  l2promo = none, oob = zero, interleave = none>
!bar = !nvgpu.mbarrier.group<
  memorySpace = #gpu.address_space<workgroup>>
!A = !gpu.mma_matrix<16x16xf16, "AOp">
!B = !gpu.mma_matrix<16x16xf16, "BOp">
!C = !gpu.mma_matrix<16x16xf32, "COp">
module attributes {gpu.container_module} {
  func.func @host(%in: memref<64x16xf16>, %c: !out) {
    %c1 = arith.constant 1 : index
    %c4 = arith.constant 4 : index
    %c32 = arith.constant 32 : index
    %m = arith.constant 64 : index
    %k = arith.constant 16 : index
    %t = memref.cast %in : memref<64x16xf16> to memref<*xf16>
    %a = nvgpu.tma.create.descriptor %t box[%m, %k] : memref<*xf16> -> !map
    gpu.launch_func @gpu::@gram blocks in (%c4, %c4, %c1)
      threads in (%c32, %c1, %c1) args(%a : !map, %c : !out)
    return
  }
  gpu.module @gpu {
    memref.global "private" @tile : !tile {alignment = 128 : i64}
    gpu.func @gram(%a: !map, %c: !out) kernel {
      %c0 = arith.constant 0 : index
      %c1 = arith.constant 1 : index
      %c16 = arith.constant 16 : index
      %bytes = arith.constant 2048 : index
      %ticks = arith.constant 10000000 : index
      %no = arith.constant false
      %zero = arith.constant 0.0 : f32
      %one = arith.constant 1.0 : f32
      %lane = gpu.thread_id x
      %x = gpu.block_id x
      %y = gpu.block_id y
      %i = arith.muli %y, %c16 : index
      %j = arith.muli %x, %c16 : index
      %first = arith.cmpi eq, %lane, %c0 : index
      %tile = memref.get_global @tile : !tile
      %bar = nvgpu.mbarrier.create -> !bar
      scf.if %first {
        nvgpu.mbarrier.init %bar[%c0], %c1 : !bar
        nvvm.fence.proxy {kind = #nvvm.proxy_kind<async>}
        nvgpu.mbarrier.arrive.expect_tx %bar[%c0], %bytes : !bar
        nvgpu.tma.async.load %a[%c0, %c0], %bar[%c0] to %tile
          : !map, !bar -> !tile
      }
      gpu.barrier
      nvgpu.mbarrier.try_wait.parity %bar[%c0], %no, %ticks : !bar
      %A = gpu.subgroup_mma_load_matrix %tile[%i, %c0]
        {leadDimension = 16 : index} : !tile -> !A
      %B = gpu.subgroup_mma_load_matrix %tile[%j, %c0]
        {leadDimension = 16 : index, transpose} : !tile -> !B
      %Z = gpu.subgroup_mma_constant_matrix %zero : !C
      %alpha = gpu.subgroup_mma_constant_matrix %one : !C
      %P = gpu.subgroup_mma_compute %A, %B, %Z {b_transpose}
        : !A, !B -> !C
      %C = gpu.subgroup_mma_elementwise mulf %P, %alpha : (!C, !C) -> !C
      gpu.subgroup_mma_store_matrix %C, %c[%i, %j]
        {leadDimension = 64 : index} : !C, !out
      gpu.return
    }
  }
}
