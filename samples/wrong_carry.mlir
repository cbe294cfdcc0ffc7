// A real miscompile: IAddCarry of x and 0 (SPIR-V, any Vulkan device)
// MLIR's pattern swaps the sum and the carry, and the check marks that step in red.
// This must give (x, 0). Run the input, then MLIR's own result, and compare.
//
// launch: grid=1
// arg @x: ramp 64
// arg @y: zeros 64
// expect: y = x
!buffer = !spirv.ptr<!spirv.struct<(!spirv.rtarray<i32, stride=4> [0]), Block>, StorageBuffer>
!element = !spirv.ptr<i32, StorageBuffer>
!pair = !spirv.struct<(i32, i32)>
spirv.module Logical GLSL450 requires #spirv.vce<v1.3, [Shader], []> {
  spirv.func @wide_add(%n: i32) -> i32 "None" {
    %one = spirv.Constant 1 : i32
    %zero = spirv.ISub %one, %one : i32
    %pair = spirv.IAddCarry %n, %zero : !pair
    %sum = spirv.CompositeExtract %pair[0 : i32] : !pair
    spirv.ReturnValue %sum : i32
  }
  spirv.GlobalVariable @id built_in("LocalInvocationIndex") : !spirv.ptr<i32, Input>
  spirv.GlobalVariable @x bind(0, 0) : !buffer
  spirv.GlobalVariable @y bind(0, 1) : !buffer
  spirv.func @main() "None" {
    %first = spirv.Constant 0 : i32
    %id = spirv.mlir.addressof @id : !spirv.ptr<i32, Input>
    %i = spirv.Load "Input" %id : i32
    %xs = spirv.mlir.addressof @x : !buffer
    %ys = spirv.mlir.addressof @y : !buffer
    %from = spirv.AccessChain %xs[%first, %i] : !buffer, i32, i32 -> !element
    %to = spirv.AccessChain %ys[%first, %i] : !buffer, i32, i32 -> !element
    %in = spirv.Load "StorageBuffer" %from : i32
    %out = spirv.FunctionCall @wide_add(%in) : (i32) -> i32
    spirv.Store "StorageBuffer" %to, %out : i32
    spirv.Return
  }
  spirv.EntryPoint "GLCompute" @main, @id
  spirv.ExecutionMode @main "LocalSize", 64, 1, 1
}
