// Upstream's folds of spirv.IMul (SPIR-V, any Vulkan device)
// x * 1 is x. Constants multiply, as scalars and lane by lane, and keep their low 32 bits.
//
// launch: grid=1
// arg @x: random 64
// arg @y: zeros 64
// expect: y = x ^ (65537 * 65537) ^ (2147483647 * 4)
!buffer = !spirv.ptr<!spirv.struct<(!spirv.rtarray<i32, stride=4> [0]), Block>, StorageBuffer>
!element = !spirv.ptr<i32, StorageBuffer>
spirv.module Logical GLSL450 requires #spirv.vce<v1.3, [Shader], []> {
  spirv.func @example(%x: i32) -> i32 "None" {
    %neutral = spirv.Constant 1 : i32
    %same = spirv.IMul %x, %neutral : i32
    %a = spirv.Constant 65537 : i32
    %b = spirv.Constant 65537 : i32
    %wrapped = spirv.IMul %a, %b : i32
    %u = spirv.Constant dense<[3, 2147483647]> : vector<2xi32>
    %v = spirv.Constant dense<[5, 4]> : vector<2xi32>
    %lanes = spirv.IMul %u, %v : vector<2xi32>
    %lane = spirv.CompositeExtract %lanes[1 : i32] : vector<2xi32>
    %mixed = spirv.BitwiseXor %same, %wrapped : i32
    %y = spirv.BitwiseXor %mixed, %lane : i32
    spirv.ReturnValue %y : i32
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
    %out = spirv.FunctionCall @example(%in) : (i32) -> i32
    spirv.Store "StorageBuffer" %to, %out : i32
    spirv.Return
  }
  spirv.EntryPoint "GLCompute" @main, @id
  spirv.ExecutionMode @main "LocalSize", 64, 1, 1
}
