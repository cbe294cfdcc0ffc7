// A whole program: host code and two launches (nvgpu, sm_80)
// The sizes fold, the host code is evaluated, and each launch gets its own time.
// @main fills a buffer, squares it on the device, sums it there with one warp, and prints.
//
// CHECK: sum of squares: 85344
// CHECK: [0, 1, 4, 9, 16, 25, 36, 49]
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %warp = arith.constant 32 : index
  %count = arith.muli %warp, %c2 : index
  %host = memref.alloc() : memref<64xi32>
  scf.for %i = %c0 to %count step %c1 {
    %n = arith.index_cast %i : index to i32
    memref.store %n, %host[%i] : memref<64xi32>
  }
  %device = gpu.alloc () : memref<64xi32>
  gpu.memcpy %device, %host : memref<64xi32>, memref<64xi32>
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %c2, %gy = %c1, %gz = %c1)
             threads(%tx, %ty, %tz) in (%sx = %warp, %sy = %c1, %sz = %c1) {
    %first = arith.muli %bx, %warp : index
    %i = arith.addi %first, %tx : index
    %x = memref.load %device[%i] : memref<64xi32>
    %square = arith.muli %x, %x : i32
    memref.store %square, %device[%i] : memref<64xi32>
    gpu.terminator
  }
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1)
             threads(%tx, %ty, %tz) in (%sx = %warp, %sy = %c1, %sz = %c1) {
    %other = arith.addi %tx, %warp : index
    %low = memref.load %device[%tx] : memref<64xi32>
    %high = memref.load %device[%other] : memref<64xi32>
    %pair = arith.addi %low, %high : i32
    %width = arith.constant 32 : i32
    %one = arith.constant 1 : i32
    %none = arith.constant 0 : i32
    %rounds = arith.constant 5 : i32
    %sum = scf.for %round = %none to %rounds step %one iter_args(%part = %pair) -> i32 : i32 {
      %distance = arith.shli %one, %round : i32
      %theirs, %valid = gpu.shuffle xor %part, %distance, %width : i32
      %both = arith.addi %part, %theirs : i32
      scf.yield %both : i32
    }
    %leader = arith.cmpi eq, %tx, %c0 : index
    scf.if %leader {
      gpu.printf "sum of squares: %d\n", %sum : i32
    }
    gpu.terminator
  }
  gpu.memcpy %host, %device : memref<64xi32>, memref<64xi32>
  %start = memref.subview %host[0] [8] [1] : memref<64xi32> to memref<8xi32, strided<[1]>>
  %shown = memref.cast %start : memref<8xi32, strided<[1]>> to memref<*xi32>
  call @printMemrefI32(%shown) : (memref<*xi32>) -> ()
  gpu.dealloc %device : memref<64xi32>
  return
}
func.func private @printMemrefI32(memref<*xi32>)
