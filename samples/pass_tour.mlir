// A tour of the passes (gpu to SPIR-V, any Vulkan device)
// Nine passes each find work: a dead function, a call, a loop, a subview, a gpu.launch and more.
// Each thread updates one row of y = 2 * x + y.
//
// pipeline: symbol-dce,inline{default-pipeline=""},lower-affine,loop-invariant-code-motion,fold,fold-memref-alias-ops,cse,gpu-launch-sink-index-computations,gpu-kernel-outlining
// launch: grid=2
// arg %x: ramp
// arg %y: random
// expect: y = 2 * x + y
!matrix = memref<64x16xf32, #spirv.storage_class<StorageBuffer>>
!row = memref<16xf32, strided<[1], offset: ?>, #spirv.storage_class<StorageBuffer>>
module attributes {spirv.target_env = #spirv.target_env<
    #spirv.vce<v1.3, [Shader], [SPV_KHR_storage_buffer_storage_class]>, #spirv.resource_limits<>>} {
  func.func private @unused(f32) -> f32
  func.func private @axpy(%a: f32, %x: f32, %y: f32) -> f32 {
    %product = arith.mulf %a, %x : f32
    %sum = arith.addf %product, %y : f32
    return %sum : f32
  }
  func.func @scale(%x: !matrix, %y: !matrix) {
    %c1 = arith.constant 1 : index
    %c2 = arith.constant 2 : index
    %c32 = arith.constant 32 : index
    gpu.launch blocks(%bx, %by, %bz) in (%gx = %c2, %gy = %c1, %gz = %c1)
               threads(%tx, %ty, %tz) in (%sx = %c32, %sy = %c1, %sz = %c1) {
      %first = arith.muli %bx, %c32 : index
      %i = arith.addi %first, %tx : index
      %same_i = arith.addi %first, %tx : index
      %row = memref.subview %x[%i, 0] [1, 16] [1, 1] : !matrix to !row
      %one = arith.constant 1.0 : f32
      affine.for %j = 0 to 16 {
        %two = arith.addf %one, %one : f32
        %xj = memref.load %row[%j] : !row
        %yj = memref.load %y[%same_i, %j] : !matrix
        %new = func.call @axpy(%two, %xj, %yj) : (f32, f32, f32) -> f32
        memref.store %new, %y[%same_i, %j] : !matrix
      }
      gpu.terminator
    }
    return
  }
}
