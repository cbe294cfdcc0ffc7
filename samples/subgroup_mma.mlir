// From gpu.subgroup_mma to cooperative matrices (SPIR-V, NVIDIA GPUs)
// One 16x16x16 product in the gpu dialect, folded and then translated to SPIR-V.
//
// pipeline: canonicalize,convert-gpu-to-spirv,spirv-lower-abi-attrs,canonicalize
// launch: grid=1
// arg %c: zeros
// expect: c = a @ b
!in = memref<16x16xf16, #spirv.storage_class<StorageBuffer>>
!out = memref<16x16xf32, #spirv.storage_class<StorageBuffer>>
module attributes {gpu.container_module, spirv.target_env = #spirv.target_env<#spirv.vce<v1.6,
    [Shader, Float16, StorageBuffer16BitAccess, VulkanMemoryModel, CooperativeMatrixKHR],
    [SPV_KHR_storage_buffer_storage_class, SPV_KHR_16bit_storage, SPV_KHR_cooperative_matrix, SPV_KHR_vulkan_memory_model]>, #spirv.resource_limits<>>} {
  gpu.module @kernels {
    gpu.func @main(%a: !in, %b: !in, %c: !out) kernel
        attributes {spirv.entry_point_abi = #spirv.entry_point_abi<workgroup_size = [32, 1, 1]>} {
      %tile = arith.constant 0 : index
      %size = arith.constant 16 : index
      %i = arith.muli %tile, %size : index
      %zero = arith.constant 0.0 : f32
      %A = gpu.subgroup_mma_load_matrix %a[%i, %i] {leadDimension = 16 : index} : !in -> !gpu.mma_matrix<16x16xf16, "AOp">
      %B = gpu.subgroup_mma_load_matrix %b[%i, %i] {leadDimension = 16 : index} : !in -> !gpu.mma_matrix<16x16xf16, "BOp">
      %C = gpu.subgroup_mma_constant_matrix %zero : !gpu.mma_matrix<16x16xf32, "COp">
      %D = gpu.subgroup_mma_compute %A, %B, %C : !gpu.mma_matrix<16x16xf16, "AOp">, !gpu.mma_matrix<16x16xf16, "BOp"> -> !gpu.mma_matrix<16x16xf32, "COp">
      gpu.subgroup_mma_store_matrix %D, %c[%i, %i] {leadDimension = 16 : index} : !gpu.mma_matrix<16x16xf32, "COp">, !out
      gpu.return
    }
  }
}
