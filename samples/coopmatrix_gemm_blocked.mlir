// Blocked cooperative-matrix GEMM (SPIR-V, NVIDIA GPUs)
// Each of four subgroups keeps 4x4 tiles of 16x16 in registers, so a workgroup computes 128x128.
//
// size n: 1024 cpu=128 sweep=256,512,1024,2048,4096
// launch: grid={n/128}x{n/128}
// arg @a: random {n}x{n}
// arg @b: random {n}x{n}
// arg @c: zeros {n}x{n}
// arg @N: {n}
// expect: c = a @ b
!A = !spirv.coopmatrix<16x16xf16, Subgroup, MatrixA>
!B = !spirv.coopmatrix<16x16xf16, Subgroup, MatrixB>
!C = !spirv.coopmatrix<16x16xf32, Subgroup, MatrixAcc>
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
  spirv.SpecConstant @N spec_id(0) = 1024 : i32
  spirv.func @main() "None" {
    %zero = spirv.Constant 0 : i32
    %T = spirv.Constant 16 : i32
    %R = spirv.Constant 4 : i32
    %W = spirv.Constant 2 : i32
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
    %d1 = spirv.Constant 16 : i32
    %col1 = spirv.IAdd %col, %d1 : i32
    %r1 = spirv.IAdd %row, %d1 : i32
    %row1 = spirv.IMul %r1, %n : i32
    %d2 = spirv.Constant 32 : i32
    %col2 = spirv.IAdd %col, %d2 : i32
    %r2 = spirv.IAdd %row, %d2 : i32
    %row2 = spirv.IMul %r2, %n : i32
    %d3 = spirv.Constant 48 : i32
    %col3 = spirv.IAdd %col, %d3 : i32
    %r3 = spirv.IAdd %row, %d3 : i32
    %row3 = spirv.IMul %r3, %n : i32
    %f0 = spirv.Constant 0.0 : f32
    %init = spirv.CompositeConstruct %f0 : (f32) -> !C
    %sum0_0, %sum0_1, %sum0_2, %sum0_3, %sum1_0, %sum1_1, %sum1_2, %sum1_3, %sum2_0, %sum2_1, %sum2_2, %sum2_3, %sum3_0, %sum3_1, %sum3_2, %sum3_3 = spirv.mlir.loop -> !C, !C, !C, !C, !C, !C, !C, !C, !C, !C, !C, !C, !C, !C, !C, !C {
      spirv.Branch ^header(%zero, %init, %init, %init, %init, %init, %init, %init, %init, %init, %init, %init, %init, %init, %init, %init, %init : i32, !C, !C, !C, !C, !C, !C, !C, !C, !C, !C, !C, !C, !C, !C, !C, !C)
    ^header(%k: i32, %acc0_0: !C, %acc0_1: !C, %acc0_2: !C, %acc0_3: !C, %acc1_0: !C, %acc1_1: !C, %acc1_2: !C, %acc1_3: !C, %acc2_0: !C, %acc2_1: !C, %acc2_2: !C, %acc2_3: !C, %acc3_0: !C, %acc3_1: !C, %acc3_2: !C, %acc3_3: !C):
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
      %ai1 = spirv.IAdd %row1, %k : i32
      %ap1 = spirv.AccessChain %a[%zero, %ai1] : !in, i32, i32 -> !p16
      %a1 = spirv.KHR.CooperativeMatrixLoad %ap1, %n, <RowMajor> : !p16, i32 -> !A
      %bi1 = spirv.IAdd %kn, %col1 : i32
      %bp1 = spirv.AccessChain %b[%zero, %bi1] : !in, i32, i32 -> !p16
      %b1 = spirv.KHR.CooperativeMatrixLoad %bp1, %n, <RowMajor> : !p16, i32 -> !B
      %ai2 = spirv.IAdd %row2, %k : i32
      %ap2 = spirv.AccessChain %a[%zero, %ai2] : !in, i32, i32 -> !p16
      %a2 = spirv.KHR.CooperativeMatrixLoad %ap2, %n, <RowMajor> : !p16, i32 -> !A
      %bi2 = spirv.IAdd %kn, %col2 : i32
      %bp2 = spirv.AccessChain %b[%zero, %bi2] : !in, i32, i32 -> !p16
      %b2 = spirv.KHR.CooperativeMatrixLoad %bp2, %n, <RowMajor> : !p16, i32 -> !B
      %ai3 = spirv.IAdd %row3, %k : i32
      %ap3 = spirv.AccessChain %a[%zero, %ai3] : !in, i32, i32 -> !p16
      %a3 = spirv.KHR.CooperativeMatrixLoad %ap3, %n, <RowMajor> : !p16, i32 -> !A
      %bi3 = spirv.IAdd %kn, %col3 : i32
      %bp3 = spirv.AccessChain %b[%zero, %bi3] : !in, i32, i32 -> !p16
      %b3 = spirv.KHR.CooperativeMatrixLoad %bp3, %n, <RowMajor> : !p16, i32 -> !B
      %new0_0 = spirv.KHR.CooperativeMatrixMulAdd %a0, %b0, %acc0_0 : !A, !B -> !C
      %new0_1 = spirv.KHR.CooperativeMatrixMulAdd %a0, %b1, %acc0_1 : !A, !B -> !C
      %new0_2 = spirv.KHR.CooperativeMatrixMulAdd %a0, %b2, %acc0_2 : !A, !B -> !C
      %new0_3 = spirv.KHR.CooperativeMatrixMulAdd %a0, %b3, %acc0_3 : !A, !B -> !C
      %new1_0 = spirv.KHR.CooperativeMatrixMulAdd %a1, %b0, %acc1_0 : !A, !B -> !C
      %new1_1 = spirv.KHR.CooperativeMatrixMulAdd %a1, %b1, %acc1_1 : !A, !B -> !C
      %new1_2 = spirv.KHR.CooperativeMatrixMulAdd %a1, %b2, %acc1_2 : !A, !B -> !C
      %new1_3 = spirv.KHR.CooperativeMatrixMulAdd %a1, %b3, %acc1_3 : !A, !B -> !C
      %new2_0 = spirv.KHR.CooperativeMatrixMulAdd %a2, %b0, %acc2_0 : !A, !B -> !C
      %new2_1 = spirv.KHR.CooperativeMatrixMulAdd %a2, %b1, %acc2_1 : !A, !B -> !C
      %new2_2 = spirv.KHR.CooperativeMatrixMulAdd %a2, %b2, %acc2_2 : !A, !B -> !C
      %new2_3 = spirv.KHR.CooperativeMatrixMulAdd %a2, %b3, %acc2_3 : !A, !B -> !C
      %new3_0 = spirv.KHR.CooperativeMatrixMulAdd %a3, %b0, %acc3_0 : !A, !B -> !C
      %new3_1 = spirv.KHR.CooperativeMatrixMulAdd %a3, %b1, %acc3_1 : !A, !B -> !C
      %new3_2 = spirv.KHR.CooperativeMatrixMulAdd %a3, %b2, %acc3_2 : !A, !B -> !C
      %new3_3 = spirv.KHR.CooperativeMatrixMulAdd %a3, %b3, %acc3_3 : !A, !B -> !C
      spirv.Branch ^continue
    ^continue:
      %next = spirv.IAdd %k, %T : i32
      spirv.Branch ^header(%next, %new0_0, %new0_1, %new0_2, %new0_3, %new1_0, %new1_1, %new1_2, %new1_3, %new2_0, %new2_1, %new2_2, %new2_3, %new3_0, %new3_1, %new3_2, %new3_3 : i32, !C, !C, !C, !C, !C, !C, !C, !C, !C, !C, !C, !C, !C, !C, !C, !C)
    ^merge:
      spirv.mlir.merge %acc0_0, %acc0_1, %acc0_2, %acc0_3, %acc1_0, %acc1_1, %acc1_2, %acc1_3, %acc2_0, %acc2_1, %acc2_2, %acc2_3, %acc3_0, %acc3_1, %acc3_2, %acc3_3 : !C, !C, !C, !C, !C, !C, !C, !C, !C, !C, !C, !C, !C, !C, !C, !C
    }
    %ci0_0 = spirv.IAdd %row0, %col0 : i32
    %cp0_0 = spirv.AccessChain %c[%zero, %ci0_0] : !out, i32, i32 -> !p32
    spirv.KHR.CooperativeMatrixStore %cp0_0, %sum0_0, %n, <RowMajor> : !p32, !C, i32
    %ci0_1 = spirv.IAdd %row0, %col1 : i32
    %cp0_1 = spirv.AccessChain %c[%zero, %ci0_1] : !out, i32, i32 -> !p32
    spirv.KHR.CooperativeMatrixStore %cp0_1, %sum0_1, %n, <RowMajor> : !p32, !C, i32
    %ci0_2 = spirv.IAdd %row0, %col2 : i32
    %cp0_2 = spirv.AccessChain %c[%zero, %ci0_2] : !out, i32, i32 -> !p32
    spirv.KHR.CooperativeMatrixStore %cp0_2, %sum0_2, %n, <RowMajor> : !p32, !C, i32
    %ci0_3 = spirv.IAdd %row0, %col3 : i32
    %cp0_3 = spirv.AccessChain %c[%zero, %ci0_3] : !out, i32, i32 -> !p32
    spirv.KHR.CooperativeMatrixStore %cp0_3, %sum0_3, %n, <RowMajor> : !p32, !C, i32
    %ci1_0 = spirv.IAdd %row1, %col0 : i32
    %cp1_0 = spirv.AccessChain %c[%zero, %ci1_0] : !out, i32, i32 -> !p32
    spirv.KHR.CooperativeMatrixStore %cp1_0, %sum1_0, %n, <RowMajor> : !p32, !C, i32
    %ci1_1 = spirv.IAdd %row1, %col1 : i32
    %cp1_1 = spirv.AccessChain %c[%zero, %ci1_1] : !out, i32, i32 -> !p32
    spirv.KHR.CooperativeMatrixStore %cp1_1, %sum1_1, %n, <RowMajor> : !p32, !C, i32
    %ci1_2 = spirv.IAdd %row1, %col2 : i32
    %cp1_2 = spirv.AccessChain %c[%zero, %ci1_2] : !out, i32, i32 -> !p32
    spirv.KHR.CooperativeMatrixStore %cp1_2, %sum1_2, %n, <RowMajor> : !p32, !C, i32
    %ci1_3 = spirv.IAdd %row1, %col3 : i32
    %cp1_3 = spirv.AccessChain %c[%zero, %ci1_3] : !out, i32, i32 -> !p32
    spirv.KHR.CooperativeMatrixStore %cp1_3, %sum1_3, %n, <RowMajor> : !p32, !C, i32
    %ci2_0 = spirv.IAdd %row2, %col0 : i32
    %cp2_0 = spirv.AccessChain %c[%zero, %ci2_0] : !out, i32, i32 -> !p32
    spirv.KHR.CooperativeMatrixStore %cp2_0, %sum2_0, %n, <RowMajor> : !p32, !C, i32
    %ci2_1 = spirv.IAdd %row2, %col1 : i32
    %cp2_1 = spirv.AccessChain %c[%zero, %ci2_1] : !out, i32, i32 -> !p32
    spirv.KHR.CooperativeMatrixStore %cp2_1, %sum2_1, %n, <RowMajor> : !p32, !C, i32
    %ci2_2 = spirv.IAdd %row2, %col2 : i32
    %cp2_2 = spirv.AccessChain %c[%zero, %ci2_2] : !out, i32, i32 -> !p32
    spirv.KHR.CooperativeMatrixStore %cp2_2, %sum2_2, %n, <RowMajor> : !p32, !C, i32
    %ci2_3 = spirv.IAdd %row2, %col3 : i32
    %cp2_3 = spirv.AccessChain %c[%zero, %ci2_3] : !out, i32, i32 -> !p32
    spirv.KHR.CooperativeMatrixStore %cp2_3, %sum2_3, %n, <RowMajor> : !p32, !C, i32
    %ci3_0 = spirv.IAdd %row3, %col0 : i32
    %cp3_0 = spirv.AccessChain %c[%zero, %ci3_0] : !out, i32, i32 -> !p32
    spirv.KHR.CooperativeMatrixStore %cp3_0, %sum3_0, %n, <RowMajor> : !p32, !C, i32
    %ci3_1 = spirv.IAdd %row3, %col1 : i32
    %cp3_1 = spirv.AccessChain %c[%zero, %ci3_1] : !out, i32, i32 -> !p32
    spirv.KHR.CooperativeMatrixStore %cp3_1, %sum3_1, %n, <RowMajor> : !p32, !C, i32
    %ci3_2 = spirv.IAdd %row3, %col2 : i32
    %cp3_2 = spirv.AccessChain %c[%zero, %ci3_2] : !out, i32, i32 -> !p32
    spirv.KHR.CooperativeMatrixStore %cp3_2, %sum3_2, %n, <RowMajor> : !p32, !C, i32
    %ci3_3 = spirv.IAdd %row3, %col3 : i32
    %cp3_3 = spirv.AccessChain %c[%zero, %ci3_3] : !out, i32, i32 -> !p32
    spirv.KHR.CooperativeMatrixStore %cp3_3, %sum3_3, %n, <RowMajor> : !p32, !C, i32
    spirv.Return
  }
  spirv.EntryPoint "GLCompute" @main, @wg, @sg, @a, @b, @c
  spirv.ExecutionMode @main "LocalSize", 128, 1, 1
}
