// RUN: not ir-explorer lint %s 2>&1 | FileCheck %s --implicit-check-not=error: --implicit-check-not=warning:

// launch: block=64
!padded = memref<16x20xf16, #gpu.address_space<workgroup>>
!dense = memref<16x16xf16, #gpu.address_space<workgroup>>
!rows = vector<1x2xf16>
gpu.module @m {
  gpu.func @k(%a: memref<64x18xf16>, %n: index) workgroup(%padded: !padded, %dense: !dense) kernel {
    %c0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    %c4 = arith.constant 4 : index
    %c8 = arith.constant 8 : index
    %t = gpu.thread_id x
    %row = arith.remui %t, %c8 : index
    %even = arith.shli %row, %c1 : index
    // CHECK: :[[@LINE+1]]:10: error: the row of lane 1 starts 8 bytes past a multiple of 16; ldmatrix
    %0 = nvgpu.ldmatrix %padded[%row, %c0] {numTiles = 1 : i32, transpose = false} : !padded -> !rows
    %1 = nvgpu.ldmatrix %padded[%even, %c0] {numTiles = 1 : i32, transpose = false} : !padded -> !rows
    %2 = nvgpu.ldmatrix %padded[%n, %c0] {numTiles = 1 : i32, transpose = false} : !padded -> !rows

    // Lanes 8 to 15 give rows only to a second tile.
    %column = affine.apply affine_map<(t) -> ((t floordiv 8) mod 2 * 4)>(%t)
    %3 = nvgpu.ldmatrix %dense[%row, %column] {numTiles = 1 : i32, transpose = false} : !dense -> !rows
    // CHECK: :[[@LINE+1]]:10: error: the row of lane 8 starts 8 bytes past
    %4 = nvgpu.ldmatrix %dense[%row, %column] {numTiles = 2 : i32, transpose = false} : !dense -> vector<2x2xf16>

    // CHECK: :[[@LINE+1]]:10: error: the source starts 4 bytes past a multiple of 16; a copy of 16 bytes
    %5 = nvgpu.device_async_copy %a[%c1, %c0], %dense[%row, %c0], 8 : memref<64x18xf16> to !dense
    %6 = nvgpu.device_async_copy %a[%c1, %c0], %dense[%row, %c0], 2 : memref<64x18xf16> to !dense
    scf.for %i = %c4 to %n step %c8 {
      // CHECK: :[[@LINE+1]]:12: error: the target starts 8 bytes past a multiple of 16
      %7 = nvgpu.device_async_copy %a[%c4, %c0], %dense[%row, %i], 8 : memref<64x18xf16> to !dense
    }
    // Thread 0's row is in place.
    %is_first = arith.cmpi eq, %t, %c0 : index
    scf.if %is_first {
      %8 = nvgpu.device_async_copy %a[%t, %c0], %dense[%c0, %c0], 8 : memref<64x18xf16> to !dense
    }
    gpu.return
  }
}
