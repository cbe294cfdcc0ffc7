// Cooperative-matrix GEMM, 8x8x8 (SPIR-V, lavapipe)
// Most of the indexing folds, as %R and %W are 1, and the result runs with no GPU.
// Each subgroup of 8 computes one tile of C = A * B, in the only shape that lavapipe lists.
//
// size n: 64 sweep=32,64,128,256
// launch: grid={n/8}x{n/8}
// arg @a: random {n}x{n}
// arg @b: random {n}x{n}
// arg @c: zeros {n}x{n}
// arg @N: {n}
// expect: c = a @ b
!A = !spirv.coopmatrix<8x8xf16, Subgroup, MatrixA>
!B = !spirv.coopmatrix<8x8xf16, Subgroup, MatrixB>
!C = !spirv.coopmatrix<8x8xf32, Subgroup, MatrixAcc>
!in = !spirv.ptr<!spirv.struct<(!spirv.rtarray<f16, stride=2> [0]), Block>, StorageBuffer>
!out = !spirv.ptr<!spirv.struct<(!spirv.rtarray<f32, stride=4> [0]), Block>, StorageBuffer>
!p16 = !spirv.ptr<f16, StorageBuffer>
!p32 = !spirv.ptr<f32, StorageBuffer>
spirv.module Logical Vulkan requires #spirv.vce<v1.6,
    [Shader, Float16, StorageBuffer16BitAccess, VulkanMemoryModel, GroupNonUniform, CooperativeMatrixKHR],
    [SPV_KHR_cooperative_matrix, SPV_KHR_vulkan_memory_model]> {
  spirv.GlobalVariable @wg built_in("WorkgroupId") : !spirv.ptr<vector<3xi32>, Input>
  spirv.GlobalVariable @sg built_in("SubgroupId") : !spirv.ptr<i32, Input>
  spirv.GlobalVariable @a bind(0, 0) : !in
  spirv.GlobalVariable @b bind(0, 1) : !in
  spirv.GlobalVariable @c bind(0, 2) : !out
  spirv.SpecConstant @N spec_id(0) = 64 : i32
  spirv.func @main() "None" {
    %zero = spirv.Constant 0 : i32
    %T = spirv.Constant 8 : i32
    %R = spirv.Constant 1 : i32
    %W = spirv.Constant 1 : i32
    %TR = spirv.IMul %T, %R : i32
    %n = spirv.mlir.referenceof @N : i32
    %a = spirv.mlir.addressof @a : !in
    %b = spirv.mlir.addressof @b : !in
    %c = spirv.mlir.addressof @c : !out
    %wgp = spirv.mlir.addressof @wg : !spirv.ptr<vector<3xi32>, Input>
    %wg = spirv.Load "Input" %wgp : vector<3xi32>
    %sgp = spirv.mlir.addressof @sg : !spirv.ptr<i32, Input>
    %sg = spirv.Load "Input" %sgp : i32
    %col.g = spirv.CompositeExtract %wg[0 : i32] : vector<3xi32>
    %col.w = spirv.IMul %col.g, %W : i32
    %col.s = spirv.UMod %sg, %W : i32
    %col.t = spirv.IAdd %col.w, %col.s : i32
    %col = spirv.IMul %col.t, %TR : i32
    %row.g = spirv.CompositeExtract %wg[1 : i32] : vector<3xi32>
    %row.w = spirv.IMul %row.g, %W : i32
    %row.s = spirv.UDiv %sg, %W : i32
    %row.t = spirv.IAdd %row.w, %row.s : i32
    %row = spirv.IMul %row.t, %TR : i32
    %d0 = spirv.Constant 0 : i32
    %col0 = spirv.IAdd %col, %d0 : i32
    %r0 = spirv.IAdd %row, %d0 : i32
    %row0 = spirv.IMul %r0, %n : i32
    %f0 = spirv.Constant 0.0 : f32
    %init = spirv.CompositeConstruct %f0 : (f32) -> !C
    %sum0_0 = spirv.mlir.loop -> !C {
      spirv.Branch ^header(%zero, %init : i32, !C)
    ^header(%k: i32, %acc0_0: !C):
      %more = spirv.ULessThan %k, %n : i32
      spirv.BranchConditional %more, ^body, ^merge
    ^body:
      %kn = spirv.IMul %k, %n : i32
      %ai0 = spirv.IAdd %row0, %k : i32
      %ap0 = spirv.AccessChain %a[%zero, %ai0] : !in, i32, i32 -> !p16
      %a0 = spirv.KHR.CooperativeMatrixLoad %ap0, %n, <RowMajor> : !p16, i32 -> !A
      %bi0 = spirv.IAdd %kn, %col0 : i32
      %bp0 = spirv.AccessChain %b[%zero, %bi0] : !in, i32, i32 -> !p16
      %b0 = spirv.KHR.CooperativeMatrixLoad %bp0, %n, <RowMajor> : !p16, i32 -> !B
      %new0_0 = spirv.KHR.CooperativeMatrixMulAdd %a0, %b0, %acc0_0 : !A, !B -> !C
      spirv.Branch ^continue
    ^continue:
      %next = spirv.IAdd %k, %T : i32
      spirv.Branch ^header(%next, %new0_0 : i32, !C)
    ^merge:
      spirv.mlir.merge %acc0_0 : !C
    }
    %ci0_0 = spirv.IAdd %row0, %col0 : i32
    %cp0_0 = spirv.AccessChain %c[%zero, %ci0_0] : !out, i32, i32 -> !p32
    spirv.KHR.CooperativeMatrixStore %cp0_0, %sum0_0, %n, <RowMajor> : !p32, !C, i32
    spirv.Return
  }
  spirv.EntryPoint "GLCompute" @main, @wg, @sg, @a, @b, @c
  spirv.ExecutionMode @main "LocalSize", 8, 1, 1
}
