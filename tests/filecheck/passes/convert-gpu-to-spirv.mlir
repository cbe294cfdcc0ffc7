// RUN: ir-explorer opt %s -p convert-gpu-to-spirv > %t
// RUN: FileCheck %s --input-file %t
// RUN: ir-explorer opt %t -p spirv-lower-abi-attrs | FileCheck %s --check-prefix=ABI

// CHECK: spirv.module
// CHECK: spirv.func @fill(%arg0: !spirv.ptr<
// CHECK: spirv.Store "StorageBuffer"
// ABI: spirv.GlobalVariable @fill_arg_0 bind(0, 0)
// ABI: spirv.func @fill()
// ABI: spirv.EntryPoint "GLCompute" @fill
!buffer = memref<32xf32, #spirv.storage_class<StorageBuffer>>
module attributes {gpu.container_module, spirv.target_env = #spirv.target_env<
    #spirv.vce<v1.3, [Shader], [SPV_KHR_storage_buffer_storage_class]>, #spirv.resource_limits<>>} {
  gpu.module @kernels {
    gpu.func @fill(%m: !buffer) kernel
        attributes {spirv.entry_point_abi = #spirv.entry_point_abi<workgroup_size = [32, 1, 1]>} {
      %i = gpu.thread_id x
      %two = arith.constant 2.0 : f32
      memref.store %two, %m[%i] : !buffer
      gpu.return
    }
  }
}
