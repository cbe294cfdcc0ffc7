// RUN: not ir-explorer lint %s 2>&1 | FileCheck %s --implicit-check-not=error: --implicit-check-not=warning:

// A tile has 8192 bytes.
!tile = memref<32x64xf32, #gpu.address_space<workgroup>>
!map = !nvgpu.tensormap.descriptor<tensor = !tile, swizzle = none, l2promo = none, oob = zero, interleave = none>
!tile_i8 = memref<32x64xi8, #gpu.address_space<workgroup>>
!map_i8 = !nvgpu.tensormap.descriptor<tensor = !tile_i8, swizzle = none, l2promo = none, oob = zero, interleave = none>
!tile_i4 = memref<32x64xi4, #gpu.address_space<workgroup>>
!map_i4 = !nvgpu.tensormap.descriptor<tensor = !tile_i4, swizzle = none, l2promo = none, oob = zero, interleave = none>
!bar = !nvgpu.mbarrier.group<memorySpace = #gpu.address_space<workgroup>>

func.func @just_right(%src: !map, %tile: !tile, %leader: i1) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %bytes = arith.constant 8192 : index
  %bar = nvgpu.mbarrier.create -> !bar
  nvgpu.mbarrier.init %bar[%c0], %c1 : !bar
  scf.if %leader {
    nvgpu.mbarrier.arrive.expect_tx %bar[%c0], %bytes : !bar
    nvgpu.tma.async.load %src[%c0, %c0], %bar[%c0] to %tile : !map, !bar -> !tile
  }
  return
}

func.func @too_many_after_folding(%src: !map, %tile: !tile, %leader: i1) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %elements = arith.constant 2048 : index
  %size = arith.constant 8 : index
  %bytes = arith.muli %elements, %size : index
  %bar = nvgpu.mbarrier.create -> !bar
  nvgpu.mbarrier.init %bar[%c0], %c1 : !bar
  scf.if %leader {
    // CHECK: :[[@LINE+1]]:{{[0-9]+}}: error: expect_tx waits for 16384 bytes, but the copies on its barrier bring 8192,
    nvgpu.mbarrier.arrive.expect_tx %bar[%c0], %bytes : !bar
    nvgpu.tma.async.load %src[%c0, %c0], %bar[%c0] to %tile : !map, !bar -> !tile
  }
  return
}

func.func @too_few(%src: !map, %tile: !tile, %leader: i1) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %bytes = arith.constant 4096 : index
  %bar = nvgpu.mbarrier.create -> !bar
  nvgpu.mbarrier.init %bar[%c0], %c1 : !bar
  scf.if %leader {
    // CHECK: :[[@LINE+1]]:{{[0-9]+}}: warning: expect_tx waits for 4096 bytes, but the copies on its barrier bring 8192,
    nvgpu.mbarrier.arrive.expect_tx %bar[%c0], %bytes : !bar
    nvgpu.tma.async.load %src[%c0, %c0], %bar[%c0] to %tile : !map, !bar -> !tile
  }
  return
}

func.func @two_copies(%src: !map, %tile: !tile, %leader: i1) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %bytes = arith.constant 8192 : index
  %bar = nvgpu.mbarrier.create -> !bar
  nvgpu.mbarrier.init %bar[%c0], %c1 : !bar
  scf.if %leader {
    // CHECK: :[[@LINE+1]]:{{[0-9]+}}: warning: expect_tx waits for 8192 bytes, but the copies on its barrier bring 16384,
    nvgpu.mbarrier.arrive.expect_tx %bar[%c0], %bytes : !bar
    nvgpu.tma.async.load %src[%c0, %c0], %bar[%c0] to %tile : !map, !bar -> !tile
    nvgpu.tma.async.load %src[%c0, %c0], %bar[%c0] to %tile : !map, !bar -> !tile
  }
  return
}

func.func @no_copy(%src: !map, %tile: !tile, %leader: i1) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %bytes = arith.constant 8192 : index
  %bar = nvgpu.mbarrier.create -> !bar
  nvgpu.mbarrier.init %bar[%c0], %c1 : !bar
  scf.if %leader {
    // CHECK: :[[@LINE+1]]:{{[0-9]+}}: error: expect_tx waits for 8192 bytes, but the copies on its barrier bring 0,
    nvgpu.mbarrier.arrive.expect_tx %bar[%c0], %bytes : !bar
  }
  return
}

func.func @two_ifs_with_one_condition(%src: !map, %tile: !tile, %leader: i1) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %bytes = arith.constant 8192 : index
  %bar = nvgpu.mbarrier.create -> !bar
  nvgpu.mbarrier.init %bar[%c0], %c1 : !bar
  scf.if %leader {
    nvgpu.mbarrier.arrive.expect_tx %bar[%c0], %bytes : !bar
  }
  scf.if %leader {
    nvgpu.tma.async.load %src[%c0, %c0], %bar[%c0] to %tile : !map, !bar -> !tile
  }
  return
}

func.func @copies_in_a_loop(%src: !map, %tile: !tile, %leader: i1) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c4 = arith.constant 4 : index
  %bytes = arith.constant 8192 : index
  %bar = nvgpu.mbarrier.create -> !bar
  nvgpu.mbarrier.init %bar[%c0], %c1 : !bar
  scf.if %leader {
    // CHECK: :[[@LINE+1]]:{{[0-9]+}}: warning: expect_tx waits for 8192 bytes, but the copies on its barrier bring 32768,
    nvgpu.mbarrier.arrive.expect_tx %bar[%c0], %bytes : !bar
    scf.for %k = %c0 to %c4 step %c1 {
      nvgpu.tma.async.load %src[%c0, %c0], %bar[%c0] to %tile : !map, !bar -> !tile
    }
  }
  return
}

func.func @an_expect_that_never_runs(%src: !map, %tile: !tile, %leader: i1) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %bytes = arith.constant 8192 : index
  %false = arith.constant false
  %bar = nvgpu.mbarrier.create -> !bar
  nvgpu.mbarrier.init %bar[%c0], %c1 : !bar
  scf.if %leader {
    nvgpu.mbarrier.arrive.expect_tx %bar[%c0], %bytes : !bar
    nvgpu.tma.async.load %src[%c0, %c0], %bar[%c0] to %tile : !map, !bar -> !tile
    nvgpu.mbarrier.arrive.expect_tx %bar[%c0], %bytes, predicate = %false : !bar
  }
  return
}

func.func @a_copy_that_never_runs(%src: !map, %tile: !tile, %leader: i1) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %bytes = arith.constant 8192 : index
  %false = arith.constant false
  %bar = nvgpu.mbarrier.create -> !bar
  nvgpu.mbarrier.init %bar[%c0], %c1 : !bar
  scf.if %leader {
    // CHECK: :[[@LINE+1]]:{{[0-9]+}}: error: expect_tx waits for 8192 bytes, but the copies on its barrier bring 0,
    nvgpu.mbarrier.arrive.expect_tx %bar[%c0], %bytes : !bar
    nvgpu.tma.async.load %src[%c0, %c0], %bar[%c0] to %tile, predicate = %false : !map, !bar -> !tile
  }
  return
}

func.func @more_than_all_copies_together(%src: !map, %tile: !tile, %leader: i1, %other: i1) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %bytes = arith.constant 10000000 : index
  %bar = nvgpu.mbarrier.create -> !bar
  nvgpu.mbarrier.init %bar[%c0], %c1 : !bar
  scf.if %leader {
    // CHECK: :[[@LINE+1]]:{{[0-9]+}}: error: expect_tx waits for 10000000 bytes, but the copies on its barrier bring 8192,
    nvgpu.mbarrier.arrive.expect_tx %bar[%c0], %bytes : !bar
  }
  scf.if %other {
    nvgpu.tma.async.load %src[%c0, %c0], %bar[%c0] to %tile : !map, !bar -> !tile
  }
  return
}

func.func @elements_of_one_byte(%src: !map_i8, %tile: !tile_i8, %leader: i1) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %bytes = arith.constant 8192 : index
  %bar = nvgpu.mbarrier.create -> !bar
  nvgpu.mbarrier.init %bar[%c0], %c1 : !bar
  scf.if %leader {
    // CHECK: :[[@LINE+1]]:{{[0-9]+}}: error: expect_tx waits for 8192 bytes, but the copies on its barrier bring 2048,
    nvgpu.mbarrier.arrive.expect_tx %bar[%c0], %bytes : !bar
    nvgpu.tma.async.load %src[%c0, %c0], %bar[%c0] to %tile : !map_i8, !bar -> !tile_i8
  }
  return
}

// Nothing is provable in the rest.

func.func @elements_below_a_byte(%src: !map_i4, %tile: !tile_i4, %leader: i1) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %bytes = arith.constant 8192 : index
  %bar = nvgpu.mbarrier.create -> !bar
  nvgpu.mbarrier.init %bar[%c0], %c1 : !bar
  scf.if %leader {
    nvgpu.mbarrier.arrive.expect_tx %bar[%c0], %bytes : !bar
    nvgpu.tma.async.load %src[%c0, %c0], %bar[%c0] to %tile : !map_i4, !bar -> !tile_i4
  }
  return
}

func.func @unknown_trip_count(%src: !map, %tile: !tile, %leader: i1, %n: index) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %bytes = arith.constant 8192 : index
  %bar = nvgpu.mbarrier.create -> !bar
  nvgpu.mbarrier.init %bar[%c0], %c1 : !bar
  scf.if %leader {
    nvgpu.mbarrier.arrive.expect_tx %bar[%c0], %bytes : !bar
    scf.for %k = %c0 to %n step %c1 {
      nvgpu.tma.async.load %src[%c0, %c0], %bar[%c0] to %tile : !map, !bar -> !tile
    }
  }
  return
}

func.func @unknown_bytes(%src: !map, %tile: !tile, %leader: i1, %n: index) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %bar = nvgpu.mbarrier.create -> !bar
  nvgpu.mbarrier.init %bar[%c0], %c1 : !bar
  scf.if %leader {
    nvgpu.mbarrier.arrive.expect_tx %bar[%c0], %n : !bar
    nvgpu.tma.async.load %src[%c0, %c0], %bar[%c0] to %tile : !map, !bar -> !tile
  }
  return
}

func.func @other_code_has_the_barrier(%src: !map, %tile: !tile, %leader: i1) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %bytes = arith.constant 8192 : index
  %bar = nvgpu.mbarrier.create -> !bar
  nvgpu.mbarrier.init %bar[%c0], %c1 : !bar
  scf.if %leader {
    nvgpu.mbarrier.arrive.expect_tx %bar[%c0], %bytes : !bar
    "test.copy"(%bar) : (!bar) -> ()
  }
  return
}

func.func @unknown_slot(%src: !map, %tile: !tile, %leader: i1, %n: index) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %bytes = arith.constant 8192 : index
  %bar = nvgpu.mbarrier.create -> !bar
  nvgpu.mbarrier.init %bar[%c0], %c1 : !bar
  scf.if %leader {
    nvgpu.mbarrier.arrive.expect_tx %bar[%c0], %bytes : !bar
    nvgpu.tma.async.load %src[%c0, %c0], %bar[%n] to %tile : !map, !bar -> !tile
  }
  return
}
