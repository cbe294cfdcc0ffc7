// From vector.contract to a cooperative matrix (SPIR-V, NVIDIA GPUs)
// Follow %d: it becomes gpu.subgroup_mma_compute, then spirv.KHR.CooperativeMatrixMulAdd.
// One subgroup multiplies two 16x16 tiles.
//
// pipeline: vector-to-subgroup-mma,to-spirv
// launch: grid=1
// arg %c: zeros
// expect: c = a @ b
#a = affine_map<(m, n, k) -> (m, k)>
#b = affine_map<(m, n, k) -> (k, n)>
#c = affine_map<(m, n, k) -> (m, n)>
!in = memref<16x16xf16, #spirv.storage_class<StorageBuffer>>
!out = memref<16x16xf32, #spirv.storage_class<StorageBuffer>>
module attributes {gpu.container_module, spirv.target_env = #spirv.target_env<#spirv.vce<v1.6,
    [Shader, Float16, StorageBuffer16BitAccess, VulkanMemoryModel, CooperativeMatrixKHR],
    [SPV_KHR_storage_buffer_storage_class, SPV_KHR_16bit_storage, SPV_KHR_cooperative_matrix, SPV_KHR_vulkan_memory_model]>, #spirv.resource_limits<>>} {
  gpu.module @kernels {
    gpu.func @contract(%a: !in, %b: !in, %c: !out) kernel
        attributes {spirv.entry_point_abi = #spirv.entry_point_abi<workgroup_size = [32, 1, 1]>} {
      %c0 = arith.constant 0 : index
      %pad = arith.constant 0.0 : f16
      %zero = arith.constant dense<0.0> : vector<16x16xf32>
      %va = vector.transfer_read %a[%c0, %c0], %pad {in_bounds = [true, true]} : !in, vector<16x16xf16>
      %vb = vector.transfer_read %b[%c0, %c0], %pad {in_bounds = [true, true]} : !in, vector<16x16xf16>
      %d = vector.contract {indexing_maps = [#a, #b, #c], iterator_types = ["parallel", "parallel", "reduction"], kind = #vector.kind<add>} %va, %vb, %zero : vector<16x16xf16>, vector<16x16xf16> into vector<16x16xf32>
      vector.transfer_write %d, %c[%c0, %c0] {in_bounds = [true, true]} : vector<16x16xf32>, !out
      gpu.return
    }
  }
}
