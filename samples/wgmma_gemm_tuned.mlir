// TMA and wgmma GEMM, tuned (nvgpu, sm_90a)
// One thread fills a ring of four stages by TMA, and two warpgroups multiply 64 rows each.
// A block stays on its multiprocessor and computes one 128x256 tile of C = A * B after another.
// The sizes of a stage fold. The formula for %n refuses a part of a tile.
//
// size n: 2048 cpu=256 sweep=256,512,1024,2048,4096
// launch: grid=132 block=128x3 shared=196608
// arg %A: random {n}x{n}
// arg %B: random {n}x{n}
// arg %C: zeros {n}x{n}
// arg %n: {n/256*256}
// expect: C = A @ B
!a = memref<128x64xf16, #gpu.address_space<workgroup>>
!b = memref<64x256xf16, #gpu.address_space<workgroup>>
!square = memref<64x64xf16, #gpu.address_space<workgroup>>
!smem = memref<?xi8, #gpu.address_space<workgroup>>
!mapA = !nvgpu.tensormap.descriptor<tensor = !a, swizzle = swizzle_128b, l2promo = none, oob = zero, interleave = none>
!mapB = !nvgpu.tensormap.descriptor<tensor = !square, swizzle = swizzle_128b, l2promo = none, oob = zero, interleave = none>
!bar = !nvgpu.mbarrier.group<memorySpace = #gpu.address_space<workgroup>, num_barriers = 4>
!acc = !nvgpu.warpgroup.accumulator<fragmented = vector<64x256xf32>>
!out = memref<64x256xf32, strided<[?, 1], offset: ?>>
gpu.module @kernels {
  gpu.func @gemm(%A: !mapA, %B: !mapB, %C: memref<?x?xf32>, %n: index) kernel {
    %c0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    %c2 = arith.constant 2 : index
    %c4 = arith.constant 4 : index
    %c8 = arith.constant 8 : index
    %c32 = arith.constant 32 : index
    %c64 = arith.constant 64 : index
    %c128 = arith.constant 128 : index
    %c256 = arith.constant 256 : index
    %ticks = arith.constant 10000000 : index
    // A stage holds six squares of 64x64: two of A, then four of B.
    %square.bytes = arith.constant 8192 : index
    %a.bytes = arith.muli %square.bytes, %c2 : index
    %b.bytes = arith.muli %square.bytes, %c4 : index
    %stage.bytes = arith.addi %a.bytes, %b.bytes : index
    // Warpgroups lie along y, since warpgroup.mma.store takes its rows from the thread's x.
    %tid = gpu.thread_id x
    %warpgroup = gpu.thread_id y
    %block = gpu.block_id x
    %blocks = gpu.grid_dim x
    %steps = arith.divui %n, %c64 : index
    %down = arith.divui %n, %c128 : index
    %across = arith.divui %n, %c256 : index
    %tiles = arith.muli %down, %across : index
    %band.tiles = arith.muli %across, %c8 : index
    %leader = arith.cmpi eq, %tid, %c0 : index
    %third = arith.cmpi eq, %warpgroup, %c2 : index
    %producer = arith.andi %leader, %third : i1
    %consumer = arith.cmpi ult, %warpgroup, %c2 : index
    %smem = gpu.dynamic_shared_memory : !smem
    // A stage is full when its bytes have come, and empty when all eight warps have read it.
    %full = nvgpu.mbarrier.create -> !bar
    %empty = nvgpu.mbarrier.create -> !bar
    scf.if %producer {
      scf.for %s = %c0 to %c4 step %c1 {
        nvgpu.mbarrier.init %full[%s], %c1 : !bar
        nvgpu.mbarrier.init %empty[%s], %c8 : !bar
      }
      nvvm.fence.proxy {kind = #nvvm.proxy_kind<async.shared>, space = #nvvm.shared_space<cta>}
    }
    gpu.barrier
    // Both roles walk the same tiles, each at its own pace. %first counts the stages used so far.
    %used = scf.for %tile = %block to %tiles step %blocks iter_args(%first = %c0) -> index {
      // Tiles go down a band of eight rows, then across: blocks that run together share data in L2.
      %band = arith.divui %tile, %band.tiles : index
      %within = arith.remui %tile, %band.tiles : index
      %top = arith.muli %band, %c8 : index
      %left = arith.subi %down, %top : index
      %height = arith.minui %left, %c8 : index
      %below = arith.remui %within, %height : index
      %y = arith.addi %top, %below : index
      %x = arith.divui %within, %height : index
      %row = arith.muli %y, %c128 : index
      %col = arith.muli %x, %c256 : index
      %end = arith.addi %first, %steps : index
      scf.if %producer {
        scf.for %j = %c0 to %steps step %c1 {
          %i = arith.addi %first, %j : index
          %s = arith.remui %i, %c4 : index
          %lap = arith.divui %i, %c4 : index
          %odd = arith.andi %lap, %c1 : index
          // Wait for the lap before. A new barrier lets the first lap through at once.
          %parity = arith.cmpi eq, %odd, %c0 : index
          nvgpu.mbarrier.try_wait.parity %empty[%s], %parity, %ticks : !bar
          nvgpu.mbarrier.arrive.expect_tx %full[%s], %stage.bytes : !bar
          %k = arith.muli %j, %c64 : index
          %oa = arith.muli %s, %stage.bytes : index
          %ob = arith.addi %oa, %a.bytes : index
          %ta = memref.view %smem[%oa][] : !smem to !a
          nvgpu.tma.async.load %A[%k, %row], %full[%s] to %ta : !mapA, !bar -> !a
          // A swizzled row has at most 128 bytes, so B takes four copies.
          scf.for %q = %c0 to %c4 step %c1 {
            %q.bytes = arith.muli %q, %square.bytes : index
            %q.cols = arith.muli %q, %c64 : index
            %oq = arith.addi %ob, %q.bytes : index
            %from = arith.addi %col, %q.cols : index
            %tq = memref.view %smem[%oq][] : !smem to !square
            nvgpu.tma.async.load %B[%from, %k], %full[%s] to %tq : !mapB, !bar -> !square
          }
        }
      }
      scf.if %consumer {
        %lane = arith.remui %tid, %c32 : index
        %signals = arith.cmpi eq, %lane, %c0 : index
        %half = arith.muli %warpgroup, %square.bytes : index
        %zero = nvgpu.warpgroup.mma.init.accumulator -> !acc
        %sum = scf.for %i = %first to %end step %c1 iter_args(%acc = %zero) -> !acc {
          %s = arith.remui %i, %c4 : index
          %lap = arith.divui %i, %c4 : index
          %odd = arith.andi %lap, %c1 : index
          %parity = arith.cmpi eq, %odd, %c1 : index
          nvgpu.mbarrier.try_wait.parity %full[%s], %parity, %ticks : !bar
          %stage = arith.muli %s, %stage.bytes : index
          %oa = arith.addi %stage, %half : index
          %ob = arith.addi %stage, %a.bytes : index
          %ta = memref.view %smem[%oa][] : !smem to !square
          %tb = memref.view %smem[%ob][] : !smem to !b
          %da = nvgpu.warpgroup.generate.descriptor %ta, %A : !square, !mapA -> <tensor = !square>
          %db = nvgpu.warpgroup.generate.descriptor %tb, %B : !b, !mapB -> <tensor = !b>
          // This product stays in flight. The one before is done, so its stage is free.
          %d = nvgpu.warpgroup.mma %da, %db, %acc {waitGroup = 1 : i64, transposeB} : <tensor = !square>, <tensor = !b>, !acc -> !acc
          %later = arith.cmpi ne, %i, %first : index
          %frees = arith.andi %signals, %later : i1
          scf.if %frees {
            %before = arith.subi %i, %c1 : index
            %read = arith.remui %before, %c4 : index
            %token = nvgpu.mbarrier.arrive %empty[%read] : !bar -> !nvgpu.mbarrier.token
          }
          scf.yield %d : !acc
        }
        nvvm.wgmma.wait.group.sync.aligned 0
        scf.if %signals {
          %last = arith.subi %end, %c1 : index
          %read = arith.remui %last, %c4 : index
          %token = nvgpu.mbarrier.arrive %empty[%read] : !bar -> !nvgpu.mbarrier.token
        }
        // Told that every row is aligned, LLVM stores each pair of floats as one.
        %width = arith.muli %across, %c256 : index
        %half.rows = arith.muli %warpgroup, %c64 : index
        %own.row = arith.addi %row, %half.rows : index
        %above = arith.muli %own.row, %width : index
        %corner = arith.addi %above, %col : index
        %part = memref.reinterpret_cast %C to offset: [%corner], sizes: [64, 256], strides: [%width, 1] : memref<?x?xf32> to !out
        %out = memref.assume_alignment %part, 8 : !out
        nvgpu.warpgroup.mma.store %sum, %out : !acc to !out
      }
      scf.yield %end : index
    }
    gpu.return
  }
}
