// TMA and wgmma GEMM (nvgpu, sm_90a)
// The offsets within a stage fold. TMA fills a ring of three 32 KiB stages while wgmma multiplies.
// One warpgroup computes a 128x128 tile of C = A * B. %n must be a multiple of 128, at least 256.
//
// size n: 1024 cpu=256 sweep=256,512,1024,2048,4096
// launch: grid={n/128}x{n/128} block=128 shared=98304
// arg %A: random {n}x{n}
// arg %B: random {n}x{n}
// arg %C: zeros {n}x{n}
// arg %n: {n}
// expect: C = A @ B
!a = memref<128x64xf16, #gpu.address_space<workgroup>>
!b = memref<64x128xf16, #gpu.address_space<workgroup>>
!bhalf = memref<64x64xf16, #gpu.address_space<workgroup>>
!smem = memref<?xi8, #gpu.address_space<workgroup>>
!mapA = !nvgpu.tensormap.descriptor<tensor = !a, swizzle = swizzle_128b, l2promo = none, oob = zero, interleave = none>
!mapB = !nvgpu.tensormap.descriptor<tensor = !bhalf, swizzle = swizzle_128b, l2promo = none, oob = zero, interleave = none>
!bar = !nvgpu.mbarrier.group<memorySpace = #gpu.address_space<workgroup>, num_barriers = 3>
!acc = !nvgpu.warpgroup.accumulator<fragmented = vector<128x128xf32>>
!out = memref<128x128xf32, strided<[?, 1], offset: ?>>
gpu.module @kernels {
  // Public and zero-sized: becomes `.extern .shared .align 1024`, as the 128B swizzle needs.
  memref.global @dynamic_smem : memref<0xi8, #gpu.address_space<workgroup>> {alignment = 1024 : i64}
  gpu.func @gemm(%A: !mapA, %B: !mapB, %C: memref<?x?xf32>, %n: index) kernel {
    %c0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    %c2 = arith.constant 2 : index
    %c3 = arith.constant 3 : index
    %c64 = arith.constant 64 : index
    %c128 = arith.constant 128 : index
    %c8k = arith.muli %c64, %c128 : index
    %c16k = arith.muli %c8k, %c2 : index
    %c24k = arith.addi %c16k, %c8k : index
    %c32k = arith.addi %c24k, %c8k : index
    %ticks = arith.constant 10000000 : index
    %tid = gpu.thread_id x
    %bx = gpu.block_id x
    %by = gpu.block_id y
    %col = arith.muli %bx, %c128 : index
    %col1 = arith.addi %col, %c64 : index
    %row = arith.muli %by, %c128 : index
    %steps = arith.divui %n, %c64 : index
    %leader = arith.cmpi eq, %tid, %c0 : index
    %base = memref.get_global @dynamic_smem : memref<0xi8, #gpu.address_space<workgroup>>
    %smem = memref.reinterpret_cast %base to offset: [0], sizes: [98304], strides: [1] : memref<0xi8, #gpu.address_space<workgroup>> to memref<98304xi8, #gpu.address_space<workgroup>>
    %dyn = memref.cast %smem : memref<98304xi8, #gpu.address_space<workgroup>> to !smem
    %bar = nvgpu.mbarrier.create -> !bar
    scf.if %leader {
      scf.for %s = %c0 to %c3 step %c1 {
        nvgpu.mbarrier.init %bar[%s], %c1 : !bar
      }
      nvvm.fence.proxy {kind = #nvvm.proxy_kind<async.shared>, space = #nvvm.shared_space<cta>}
    }
    gpu.barrier
    %zero = nvgpu.warpgroup.mma.init.accumulator -> !acc
    // Iteration i loads tile i and multiplies tile i - 2.
    %iters = arith.addi %steps, %c2 : index
    %sum = scf.for %i = %c0 to %iters step %c1 iter_args(%acc = %zero) -> !acc {
      %more = arith.cmpi ult, %i, %steps : index
      %load = arith.andi %more, %leader : i1
      scf.if %load {
        %s = arith.remui %i, %c3 : index
        %k = arith.muli %i, %c64 : index
        %oa = arith.muli %s, %c32k : index
        %ob0 = arith.addi %oa, %c16k : index
        %ob1 = arith.addi %oa, %c24k : index
        %ta = memref.view %dyn[%oa][] : !smem to !a
        %tb0 = memref.view %dyn[%ob0][] : !smem to !bhalf
        %tb1 = memref.view %dyn[%ob1][] : !smem to !bhalf
        nvgpu.mbarrier.arrive.expect_tx %bar[%s], %c32k : !bar
        nvgpu.tma.async.load %A[%k, %row], %bar[%s] to %ta : !mapA, !bar -> !a
        nvgpu.tma.async.load %B[%col, %k], %bar[%s] to %tb0 : !mapB, !bar -> !bhalf
        nvgpu.tma.async.load %B[%col1, %k], %bar[%s] to %tb1 : !mapB, !bar -> !bhalf
      }
      %primed = arith.cmpi uge, %i, %c2 : index
      %next = scf.if %primed -> !acc {
        %j = arith.subi %i, %c2 : index
        %s = arith.remui %j, %c3 : index
        %lap = arith.divui %j, %c3 : index
        %odd = arith.andi %lap, %c1 : index
        %parity = arith.cmpi eq, %odd, %c1 : index
        nvgpu.mbarrier.try_wait.parity %bar[%s], %parity, %ticks : !bar
        %oa = arith.muli %s, %c32k : index
        %ob = arith.addi %oa, %c16k : index
        %ta = memref.view %dyn[%oa][] : !smem to !a
        %tb = memref.view %dyn[%ob][] : !smem to !b
        %da = nvgpu.warpgroup.generate.descriptor %ta, %A : !a, !mapA -> <tensor = !a>
        %db = nvgpu.warpgroup.generate.descriptor %tb, %B : !b, !mapB -> <tensor = !b>
        %d = nvgpu.warpgroup.mma %da, %db, %acc {waitGroup = 0 : i64, transposeB} : <tensor = !a>, <tensor = !b>, !acc -> !acc
        scf.yield %d : !acc
      } else {
        scf.yield %acc : !acc
      }
      gpu.barrier
      scf.yield %next : !acc
    }
    %out = memref.subview %C[%row, %col] [128, 128] [1, 1] : memref<?x?xf32> to !out
    nvgpu.warpgroup.mma.store %sum, %out : !acc to !out
    gpu.return
  }
}
