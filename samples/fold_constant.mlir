// Upstream's folds of spirv.Constant (SPIR-V, any Vulkan device)
// Equal constants merge: 4294967295 has the bits of -1. A constant that nothing uses goes.
//
// launch: grid=1
// arg @x: random 64
// arg @y: zeros 64
// expect: y = (x - 1) * -1 + 6
!buffer = !spirv.ptr<!spirv.struct<(!spirv.rtarray<i32, stride=4> [0]), Block>, StorageBuffer>
!element = !spirv.ptr<i32, StorageBuffer>
spirv.module Logical GLSL450 requires #spirv.vce<v1.3, [Shader], []> {
  spirv.func @example(%x: i32) -> i32 "None" {
    %minus_one = spirv.Constant -1 : i32
    %all_bits = spirv.Constant 4294967295 : i32
    %unused = spirv.Constant 9 : i32
    %threes = spirv.Constant dense<3> : vector<2xi32>
    %both_three = spirv.Constant dense<[3, 3]> : vector<2xi32>
    %less = spirv.IAdd %x, %minus_one : i32
    %negated = spirv.IMul %less, %all_bits : i32
    %pair = spirv.CompositeConstruct %negated, %x : (i32, i32) -> vector<2xi32>
    %once = spirv.IAdd %pair, %threes : vector<2xi32>
    %twice = spirv.IAdd %once, %both_three : vector<2xi32>
    %y = spirv.CompositeExtract %twice[0 : i32] : vector<2xi32>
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
