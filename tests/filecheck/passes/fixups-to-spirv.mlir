// Our own passes on the way to SPIR-V, each alone.

// RUN: ir-explorer opt %s -p spirv-give-block-sizes | FileCheck %s --check-prefix=BLOCK
// BLOCK: gpu.func @k{{.*}}#spirv.entry_point_abi<workgroup_size = [8, 2, 1]>

// RUN: ir-explorer opt %s -p spirv-prepare-entry-points | FileCheck %s --check-prefix=PREPARE
// PREPARE: spirv.module {{.*}}spirv.target_env = #spirv.target_env<#spirv.vce<v1.4, [Shader], []>
// PREPARE: spirv.func @main() "None" {

// RUN: ir-explorer opt %s -p spirv-declare-requirements | FileCheck %s --check-prefix=DECLARE
// DECLARE: spirv.EntryPoint "GLCompute" @main, @shared

gpu.module @kernels {
  gpu.func @k() kernel attributes {known_block_size = array<i32: 8, 2, 1>} {
    gpu.return
  }
}
spirv.module Logical GLSL450 requires #spirv.vce<v1.4, [Shader], []> {
  spirv.GlobalVariable @shared : !spirv.ptr<f32, Workgroup>
  spirv.func @main() "None" attributes {spirv.entry_point_abi = #spirv.entry_point_abi<workgroup_size = [1, 1, 1]>} {
    %p = spirv.mlir.addressof @shared : !spirv.ptr<f32, Workgroup>
    spirv.Return
  }
  spirv.EntryPoint "GLCompute" @main
}
