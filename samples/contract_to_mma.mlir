// From vector.contract to mma.sync (nvgpu, sm_80)
// Follow %d: it becomes nvgpu.mma.sync, then nvvm.mma.sync, then one PTX instruction.
// One warp stages two tiles in shared memory and multiplies them.
//
// pipeline: vector-to-mma-sync,to-nvvm
// launch: grid=1 block=32
// arg %c: zeros
// expect: c = a @ b.T
#a = affine_map<(m, n, k) -> (m, k)>
#b = affine_map<(m, n, k) -> (n, k)>
#c = affine_map<(m, n, k) -> (m, n)>
!sa = memref<16x16xf16, #gpu.address_space<workgroup>>
!sb = memref<8x16xf16, #gpu.address_space<workgroup>>
gpu.module @kernels {
  memref.global "private" @sa : !sa {alignment = 16 : i64}
  memref.global "private" @sb : !sb {alignment = 16 : i64}
  gpu.func @contract(%a: memref<16x16xf16>, %b: memref<8x16xf16>, %c: memref<16x8xf32>) kernel {
    %c0 = arith.constant 0 : index
    %c2 = arith.constant 2 : index
    %c4 = arith.constant 4 : index
    %c8 = arith.constant 8 : index
    %sa = memref.get_global @sa : !sa
    %sb = memref.get_global @sb : !sb
    %lane = gpu.thread_id x
    %arow = arith.divui %lane, %c2 : index
    %half = arith.remui %lane, %c2 : index
    %acol = arith.muli %half, %c8 : index
    %apart = vector.load %a[%arow, %acol] : memref<16x16xf16>, vector<8xf16>
    vector.store %apart, %sa[%arow, %acol] : !sa, vector<8xf16>
    %brow = arith.divui %lane, %c4 : index
    %quarter = arith.remui %lane, %c4 : index
    %bcol = arith.muli %quarter, %c4 : index
    %bpart = vector.load %b[%brow, %bcol] : memref<8x16xf16>, vector<4xf16>
    vector.store %bpart, %sb[%brow, %bcol] : !sb, vector<4xf16>
    gpu.barrier
    %pad = arith.constant 0.0 : f16
    %zero = arith.constant dense<0.0> : vector<16x8xf32>
    %va = vector.transfer_read %sa[%c0, %c0], %pad {in_bounds = [true, true]} : !sa, vector<16x16xf16>
    %vb = vector.transfer_read %sb[%c0, %c0], %pad {in_bounds = [true, true]} : !sb, vector<8x16xf16>
    %d = vector.contract {indexing_maps = [#a, #b, #c], iterator_types = ["parallel", "parallel", "reduction"], kind = #vector.kind<add>} %va, %vb, %zero : vector<16x16xf16>, vector<8x16xf16> into vector<16x8xf32>
    vector.transfer_write %d, %c[%c0, %c0] {in_bounds = [true, true]} : vector<16x8xf32>, memref<16x8xf32>
    gpu.return
  }
}
