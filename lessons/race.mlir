// launch: grid=1 block=16x16
// expect: out = a.T
!tile = memref<16x17xf32, #gpu.address_space<workgroup>>
gpu.module @kernels {
  gpu.func @transpose(%a: memref<16x64xf32>, %out: memref<64x16xf32>) workgroup(%tile: !tile) kernel {
    %c0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    %c16 = arith.constant 16 : index
    %c64 = arith.constant 64 : index
    %laps = arith.divui %c64, %c16 : index
    %x = gpu.thread_id x
    %y = gpu.thread_id y
    scf.for %lap = %c0 to %laps step %c1 {
      %start = arith.muli %lap, %c16 : index
      %column = arith.addi %start, %x : index
      %row = arith.addi %start, %y : index
      %v = memref.load %a[%y, %column] : memref<16x64xf32>
      memref.store %v, %tile[%y, %x] : !tile
      gpu.barrier
      %w = memref.load %tile[%x, %y] : !tile
      memref.store %w, %out[%row, %x] : memref<64x16xf32>
      // end of the lap
    }
    gpu.return
  }
}
