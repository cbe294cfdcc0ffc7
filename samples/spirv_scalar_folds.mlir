// Scalar folds (SPIR-V, any Vulkan device)
// Constant arithmetic, an addition of zero and a choice that is already made.
// @bias is a push constant, and @OFFSET a specialization constant.
//
// launch: grid=64
// arg @src: ramp 64x64
// arg @dst: zeros 64x64
// arg @bias: 7
// arg @OFFSET: 100
// expect: dst = src * 20 + bias + OFFSET
!buf = !spirv.ptr<!spirv.struct<(!spirv.rtarray<i32, stride=4> [0]), Block>, StorageBuffer>
!pc = !spirv.ptr<!spirv.struct<(i32 [0]), Block>, PushConstant>
!ptr = !spirv.ptr<i32, StorageBuffer>
spirv.module Logical GLSL450 requires #spirv.vce<v1.3, [Shader], []> {
  spirv.GlobalVariable @gid built_in("GlobalInvocationId") : !spirv.ptr<vector<3xi32>, Input>
  spirv.GlobalVariable @src bind(0, 0) : !buf
  spirv.GlobalVariable @dst bind(0, 1) : !buf
  spirv.GlobalVariable @bias : !pc
  spirv.SpecConstant @OFFSET spec_id(0) = 0 : i32
  spirv.func @main() "None" {
    %c0 = spirv.Constant 0 : i32
    %c2 = spirv.Constant 2 : i32
    %c3 = spirv.Constant 3 : i32
    %c4 = spirv.Constant 4 : i32
    %five = spirv.IAdd %c2, %c3 : i32
    %scale = spirv.IMul %five, %c4 : i32
    %gidp = spirv.mlir.addressof @gid : !spirv.ptr<vector<3xi32>, Input>
    %gid = spirv.Load "Input" %gidp : vector<3xi32>
    %i = spirv.CompositeExtract %gid[0 : i32] : vector<3xi32>
    %pc = spirv.mlir.addressof @bias : !pc
    %biasp = spirv.AccessChain %pc[%c0] : !pc, i32 -> !spirv.ptr<i32, PushConstant>
    %bias = spirv.Load "PushConstant" %biasp : i32
    %bias0 = spirv.IAdd %bias, %c0 : i32
    %off = spirv.mlir.referenceof @OFFSET : i32
    %in = spirv.mlir.addressof @src : !buf
    %out = spirv.mlir.addressof @dst : !buf
    %src = spirv.AccessChain %in[%c0, %i] : !buf, i32, i32 -> !ptr
    %dst = spirv.AccessChain %out[%c0, %i] : !buf, i32, i32 -> !ptr
    %x = spirv.Load "StorageBuffer" %src : i32
    %y = spirv.IMul %x, %scale : i32
    %z = spirv.IAdd %y, %bias0 : i32
    %sum = spirv.IAdd %z, %off : i32
    %wanted = spirv.ULessThan %c2, %c3 : i32
    %r = spirv.Select %wanted, %sum, %x : i1, i32
    spirv.Store "StorageBuffer" %dst, %r : i32
    spirv.Return
  }
  spirv.EntryPoint "GLCompute" @main, @gid
  spirv.ExecutionMode @main "LocalSize", 64, 1, 1
}
