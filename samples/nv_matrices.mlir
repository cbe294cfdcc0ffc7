// NV cooperative matrices, from LLVM 16 (SPIR-V, lavapipe)
// The old spelling is upgraded, matrix algebra folds, and the NV ops become KHR ones.
// %B is read column by column, and the si8 elements make the product a signed one.
//
// pipeline: coopmatrix-fold,canonicalize,coopmatrix-nv-to-khr
// launch: grid=1
// arg @a: random 8x8
// arg @b: random 8x8
// arg @c: zeros 8x8
// expect: c = a @ b.T + 5
!bytes = !spirv.coopmatrix<8x8xsi8, Subgroup>
!sums = !spirv.coopmatrix<8x8xsi32, Subgroup>
!in = !spirv.ptr<!spirv.struct<(!spirv.rtarray<si8, stride=1> [0])>, StorageBuffer>
!out = !spirv.ptr<!spirv.struct<(!spirv.rtarray<si32, stride=4> [0])>, StorageBuffer>
spirv.module Logical Vulkan requires #spirv.vce<v1.5,
    [Shader, Int8, StorageBuffer8BitAccess, VulkanMemoryModel, CooperativeMatrixNV],
    [SPV_NV_cooperative_matrix, SPV_KHR_vulkan_memory_model]> {
  spirv.GlobalVariable @a bind(0, 0) : !in
  spirv.GlobalVariable @b bind(0, 1) : !in
  spirv.GlobalVariable @c bind(0, 2) : !out
  spirv.func @main() "None" {
    %zero = spirv.Constant 0 : i32
    %stride = spirv.Constant 8 : i32
    %by_rows = spirv.Constant false
    %by_columns = spirv.Constant true
    %a = spirv.mlir.addressof @a : !in
    %b = spirv.mlir.addressof @b : !in
    %c = spirv.mlir.addressof @c : !out
    %ap = spirv.AccessChain %a[%zero, %zero] : !in, i32, i32
    %bp = spirv.AccessChain %b[%zero, %zero] : !in, i32, i32
    %cp = spirv.AccessChain %c[%zero, %zero] : !out, i32, i32
    %A = spirv.NV.CooperativeMatrixLoad %ap, %stride, %by_rows : !spirv.ptr<si8, StorageBuffer> as !bytes
    %B = spirv.NV.CooperativeMatrixLoad %bp, %stride, %by_columns : !spirv.ptr<si8, StorageBuffer> as !bytes
    %two = spirv.Constant 2 : si32
    %three = spirv.Constant 3 : si32
    %twos = spirv.CompositeConstruct %two : (si32) -> !sums
    %threes = spirv.CompositeConstruct %three : (si32) -> !sums
    %bias = spirv.IAdd %twos, %threes : !sums
    %product = spirv.NV.CooperativeMatrixMulAdd %A, %B, %bias : !bytes, !bytes -> !sums
    %nothing = spirv.ISub %product, %product : !sums
    %C = spirv.IAdd %product, %nothing : !sums
    spirv.NV.CooperativeMatrixStore %cp, %C, %stride, %by_rows : !spirv.ptr<si32, StorageBuffer>, !sums
    spirv.Return
  }
  spirv.EntryPoint "GLCompute" @main, @a, @b, @c
  spirv.ExecutionMode @main "LocalSize", 8, 1, 1
}
