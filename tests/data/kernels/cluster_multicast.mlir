// One TMA load serves both blocks of a cluster. Each then prints an element of its own copy.
// CHECK-DAG: block 0 of cluster 0 has 17
// CHECK-DAG: block 1 of cluster 0 has 18
// CHECK-DAG: block 0 of cluster 1 has 145
// CHECK-DAG: block 1 of cluster 1 has 146
!tile = memref<8x16xf32, 3>
!map = !nvgpu.tensormap.descriptor<tensor = !tile, swizzle = none, l2promo = none, oob = zero, interleave = none>
!bar = !nvgpu.mbarrier.group<memorySpace = #gpu.address_space<workgroup>>
module attributes {gpu.container_module} {
  func.func @main() {
    %c0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    %c2 = arith.constant 2 : index
    %c4 = arith.constant 4 : index
    %c16 = arith.constant 16 : index
    %host = memref.alloc() : memref<16x16xf32>
    scf.parallel (%i, %j) = (%c0, %c0) to (%c16, %c16) step (%c1, %c1) {
      %n = affine.apply affine_map<(i, j) -> (i * 16 + j)>(%i, %j)
      %whole = arith.index_cast %n : index to i32
      %x = arith.sitofp %whole : i32 to f32
      memref.store %x, %host[%i, %j] : memref<16x16xf32>
    }
    %device = gpu.alloc () : memref<16x16xf32>
    gpu.memcpy %device, %host : memref<16x16xf32>, memref<16x16xf32>
    %any = memref.cast %device : memref<16x16xf32> to memref<*xf32>
    %map = nvgpu.tma.create.descriptor %any box[8, 16] : memref<*xf32> -> !map
    gpu.launch_func @m::@k clusters in (%c2, %c1, %c1) blocks in (%c4, %c1, %c1) threads in (%c1, %c1, %c1) args(%map : !map)
    return
  }
  gpu.module @m {
    memref.global "private" @tile : !tile {alignment = 128 : i64}
    gpu.func @k(%map: !map) kernel {
      %c0 = arith.constant 0 : index
      %c1 = arith.constant 1 : index
      %c8 = arith.constant 8 : index
      %bytes = arith.constant 512 : index
      %ticks = arith.constant 10000000 : index
      %both = arith.constant 3 : i16
      %false = arith.constant false
      %rank = gpu.cluster_block_id x
      %cluster = gpu.cluster_id x
      %tile = memref.get_global @tile : !tile
      %bar = nvgpu.mbarrier.create -> !bar
      nvgpu.mbarrier.init %bar[%c0], %c1 : !bar
      nvvm.fence.mbarrier.init
      nvgpu.mbarrier.arrive.expect_tx %bar[%c0], %bytes : !bar
      nvvm.cluster.arrive
      nvvm.cluster.wait
      %first = arith.cmpi eq, %rank, %c0 : index
      %row = arith.muli %cluster, %c8 : index
      scf.if %first {
        nvgpu.tma.async.load %map[%c0, %row], %bar[%c0] to %tile multicast_mask = %both : !map, !bar -> !tile
      }
      nvgpu.mbarrier.try_wait.parity %bar[%c0], %false, %ticks : !bar
      %column = arith.addi %rank, %c1 : index
      %x = memref.load %tile[%c1, %column] : !tile
      %r = arith.index_cast %rank : index to i32
      %c = arith.index_cast %cluster : index to i32
      gpu.printf "block %d of cluster %d has %.0f\n", %r, %c, %x : i32, i32, f32
      nvvm.cluster.arrive
      nvvm.cluster.wait
      gpu.return
    }
  }
}
