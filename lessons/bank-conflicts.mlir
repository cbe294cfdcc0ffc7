// launch: grid=1 block=32x32
// arg %mask: 0
// expect: out = a.T
!tile = memref<32x32xf32, #gpu.address_space<workgroup>>
gpu.module @kernels {
  gpu.func @transpose(%a: memref<32x32xf32>, %out: memref<32x32xf32>, %mask: index) workgroup(%tile: !tile) kernel {
    %c1 = arith.constant 1 : index
    %c32 = arith.constant 32 : index
    %last = arith.subi %c32, %c1 : index
    %bits = arith.andi %mask, %last : index
    %x = gpu.thread_id x
    %y = gpu.thread_id y
    %v = memref.load %a[%y, %x] : memref<32x32xf32>
    %y_bits = arith.andi %y, %bits : index
    %to = arith.xori %x, %y_bits : index
    memref.store %v, %tile[%y, %to] : !tile
    gpu.barrier
    %x_bits = arith.andi %x, %bits : index
    %from = arith.xori %y, %x_bits : index
    %w = memref.load %tile[%x, %from] : !tile
    memref.store %w, %out[%y, %x] : memref<32x32xf32>
    gpu.return
  }
}
