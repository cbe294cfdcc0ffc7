// Upstream's folds of spirv.LogicalAnd (SPIR-V, any Vulkan device)
// p && true is p, for a scalar and for a vector.
//
// launch: grid=1
// arg @x: random 64
// arg @y: zeros 64
// expect: y = maximum(x, 0)
!buffer = !spirv.ptr<!spirv.struct<(!spirv.rtarray<i32, stride=4> [0]), Block>, StorageBuffer>
!element = !spirv.ptr<i32, StorageBuffer>
spirv.module Logical GLSL450 requires #spirv.vce<v1.3, [Shader], []> {
  spirv.func @example(%x: i32) -> i32 "None" {
    %zero = spirv.Constant 0 : i32
    %positive = spirv.SGreaterThan %x, %zero : i32
    %yes = spirv.Constant true
    %scalar = spirv.LogicalAnd %positive, %yes : i1
    %pair = spirv.CompositeConstruct %positive, %positive : (i1, i1) -> vector<2xi1>
    %all = spirv.Constant dense<true> : vector<2xi1>
    %lanes = spirv.LogicalAnd %pair, %all : vector<2xi1>
    %lane = spirv.CompositeExtract %lanes[1 : i32] : vector<2xi1>
    %kept = spirv.Select %scalar, %x, %zero : i1, i32
    %y = spirv.Select %lane, %kept, %zero : i1, i32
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
