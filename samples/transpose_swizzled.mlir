// Transpose, swizzled (nvgpu, sm_80)
// With one xor, a column lies in all 32 banks, and its load takes 1 wavefront.
// Row r keeps its column c in place c xor r. Without that, as in `transpose`, the load takes 32.
//
// size n: 1024 cpu=64 sweep=256,1024,4096
// launch: grid={n/32}x{n/32} block=32x32
// arg %a: random {n}x{n}
// arg %out: zeros {n}x{n}
// expect: out = a.T
!tile = memref<32x32xf32, #gpu.address_space<workgroup>>
gpu.module @kernels {
  gpu.func @transpose(%a: memref<?x?xf32>, %out: memref<?x?xf32>) workgroup(%tile: !tile) kernel {
    %c32 = arith.constant 32 : index
    %x = gpu.thread_id x
    %y = gpu.thread_id y
    %bx = gpu.block_id x
    %by = gpu.block_id y
    %top = arith.muli %by, %c32 : index
    %left = arith.muli %bx, %c32 : index
    %row = arith.addi %top, %y : index
    %column = arith.addi %left, %x : index
    %swizzled = arith.xori %x, %y : index
    %v = memref.load %a[%row, %column] : memref<?x?xf32>
    memref.store %v, %tile[%y, %swizzled] : !tile
    gpu.barrier
    %w = memref.load %tile[%x, %swizzled] : !tile
    %out_top = arith.muli %bx, %c32 : index
    %out_left = arith.muli %by, %c32 : index
    %out_row = arith.addi %out_top, %y : index
    %out_column = arith.addi %out_left, %x : index
    memref.store %w, %out[%out_row, %out_column] : memref<?x?xf32>
    gpu.return
  }
}
