// Upstream's folds of spirv.Bitcast (SPIR-V, any Vulkan device)
// A cast there and back is no cast, for a scalar and for a vector.
//
// launch: grid=1
// arg @x: random 64
// arg @y: zeros 64
// expect: y = x
!buffer = !spirv.ptr<!spirv.struct<(!spirv.rtarray<i32, stride=4> [0]), Block>, StorageBuffer>
!element = !spirv.ptr<i32, StorageBuffer>
spirv.module Logical GLSL450 requires #spirv.vce<v1.3, [Shader], []> {
  spirv.func @example(%x: i32) -> i32 "None" {
    %float = spirv.Bitcast %x : i32 to f32
    %back = spirv.Bitcast %float : f32 to i32
    %pair = spirv.CompositeConstruct %back, %back : (i32, i32) -> vector<2xi32>
    %floats = spirv.Bitcast %pair : vector<2xi32> to vector<2xf32>
    %again = spirv.Bitcast %floats : vector<2xf32> to vector<2xi32>
    %y = spirv.CompositeExtract %again[0 : i32] : vector<2xi32>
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
