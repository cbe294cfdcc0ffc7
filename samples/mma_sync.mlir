// mma.sync (nvgpu, sm_80)
// The sizes fold into one another, and a pattern joins the two additions of 4.
// One warp computes a 16x8 tile: cp.async into shared memory, ldmatrix, then mma.sync.m16n8k16.
//
// launch: grid=1 block=32
// arg %c: zeros
// expect: c = a @ b.T
!sa = memref<16x16xf16, #gpu.address_space<workgroup>>
!sb = memref<8x16xf16, #gpu.address_space<workgroup>>
gpu.module @kernels {
  memref.global "private" @sa : !sa {alignment = 16 : i64}
  memref.global "private" @sb : !sb {alignment = 16 : i64}
  gpu.func @mma_sync(%a: memref<16x16xf16>, %b: memref<8x16xf16>, %c: memref<16x8xf32>) kernel {
    %c2 = arith.constant 2 : index
    %c4 = arith.constant 4 : index
    %c8 = arith.muli %c2, %c4 : index
    %c16 = arith.addi %c8, %c8 : index
    %scalar = arith.constant 0.0 : f32
    %zero = vector.broadcast %scalar : f32 to vector<2x2xf32>
    %lane = gpu.thread_id x
    %sa = memref.get_global @sa : !sa
    %sb = memref.get_global @sb : !sb
    %ar = arith.remui %lane, %c16 : index
    %ah = arith.divui %lane, %c16 : index
    %ac = arith.muli %ah, %c8 : index
    %br = arith.remui %lane, %c8 : index
    %bh = arith.divui %ar, %c8 : index
    %bc = arith.muli %bh, %c8 : index
    %t0 = nvgpu.device_async_copy %a[%ar, %ac], %sa[%ar, %ac], 8 : memref<16x16xf16> to !sa
    %t1 = nvgpu.device_async_copy %b[%br, %bc], %sb[%br, %bc], 8 : memref<8x16xf16> to !sb
    %g = nvgpu.device_async_create_group %t0, %t1
    nvgpu.device_async_wait %g
    gpu.barrier
    %fa = nvgpu.ldmatrix %sa[%ar, %ac] {numTiles = 4 : i32, transpose = false} : !sa -> vector<4x2xf16>
    %fb = nvgpu.ldmatrix %sb[%br, %bc] {numTiles = 2 : i32, transpose = false} : !sb -> vector<2x2xf16>
    %d = nvgpu.mma.sync(%fa, %fb, %zero) {mmaShape = [16, 8, 16]} : (vector<4x2xf16>, vector<2x2xf16>, vector<2x2xf32>) -> vector<2x2xf32>
    %r0 = arith.divui %lane, %c4 : index
    %half = arith.addi %r0, %c4 : index
    %r1 = arith.addi %half, %c4 : index
    %q = arith.remui %lane, %c4 : index
    %col = arith.muli %q, %c2 : index
    %d0 = vector.extract %d[0] : vector<2xf32> from vector<2x2xf32>
    %d1 = vector.extract %d[1] : vector<2xf32> from vector<2x2xf32>
    vector.store %d0, %c[%r0, %col] : memref<16x8xf32>, vector<2xf32>
    vector.store %d1, %c[%r1, %col] : memref<16x8xf32>, vector<2xf32>
    gpu.return
  }
}
