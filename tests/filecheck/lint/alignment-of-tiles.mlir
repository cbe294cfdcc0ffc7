// RUN: not ir-explorer lint %s 2>&1 | FileCheck %s --implicit-check-not=error: --implicit-check-not=warning:

!pool = memref<?xi8, #gpu.address_space<workgroup>>
!tile = memref<8x32xf32, #gpu.address_space<workgroup>>
!plain = !nvgpu.tensormap.descriptor<tensor = !tile, swizzle = none, l2promo = none, oob = zero, interleave = none>
!swizzled = !nvgpu.tensormap.descriptor<tensor = !tile, swizzle = swizzle_128b, l2promo = none, oob = zero, interleave = none>
!bar = !nvgpu.mbarrier.group<memorySpace = #gpu.address_space<workgroup>>

func.func @copies(%plain: !plain, %swizzled: !swizzled, %given: !tile, %bar: !bar, %n: index) {
  %c0 = arith.constant 0 : index
  %c3 = arith.constant 3 : index
  %c4 = arith.constant 4 : index
  %c64 = arith.constant 64 : index
  %c384 = arith.constant 384 : index
  %c1024 = arith.constant 1024 : index
  gpu.launch blocks(%x, %y, %z) in (%a = %c3, %b = %c3, %c = %c3) threads(%u, %v, %w) in (%d = %c4, %e = %c4, %f = %c4) {
    %pool = gpu.dynamic_shared_memory : !pool
    %stage = arith.muli %n, %c1024 : index
    %late = arith.addi %stage, %c384 : index
    %on_period = memref.view %pool[%stage][] : !pool to !tile
    %off_period = memref.view %pool[%late][] : !pool to !tile
    %off_line = memref.view %pool[%c64][] : !pool to !tile

    // CHECK: :[[@LINE+1]]:5: error: the tile starts 64 bytes past a multiple of 128; TMA
    nvgpu.tma.async.load %swizzled[%c0, %c0], %bar[%c0] to %off_line : !swizzled, !bar -> !tile
    // CHECK: :[[@LINE+1]]:5: error: in its row of the tensor, the box starts 12 bytes past a multiple of 16
    nvgpu.tma.async.store %given to %plain[%c3, %c0] : !tile -> !plain
    nvgpu.tma.async.store %given to %plain[%c4, %c3] : !tile -> !plain

    nvgpu.tma.async.load %swizzled[%n, %n], %bar[%c0] to %on_period : !swizzled, !bar -> !tile
    nvgpu.tma.async.load %swizzled[%n, %n], %bar[%c0] to %given : !swizzled, !bar -> !tile
    nvgpu.tma.async.load %plain[%n, %n], %bar[%c0] to %off_period : !plain, !bar -> !tile
    // CHECK: :[[@LINE+1]]:5: warning: the tile starts 384 bytes past a multiple of 1024, and swizzle_128b repeats every 1024. The swizzle follows the address
    nvgpu.tma.async.load %swizzled[%n, %n], %bar[%c0] to %off_period : !swizzled, !bar -> !tile
    // CHECK: :[[@LINE+1]]:5: warning: the tile starts 384 bytes
    nvgpu.tma.async.store %off_period to %swizzled[%n, %n] : !tile -> !swizzled
    gpu.terminator
  }
  return
}
