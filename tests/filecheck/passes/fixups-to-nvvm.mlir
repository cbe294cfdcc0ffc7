// Our own passes on the way to PTX, each alone.

// RUN: ir-explorer opt %s -p gpu-adopt-kernels | FileCheck %s --check-prefix=ADOPT
// ADOPT: gpu.func @written_in_llvm(%{{.*}}: !llvm.ptr) kernel

// RUN: ir-explorer opt %s -p gpu-expand-ops | FileCheck %s --check-prefix=EXPAND
// EXPAND: arith.constant 32 : index
// EXPAND-NOT: gpu.subgroup_size

// RUN: ir-explorer opt %s -p gpu-unroll-vectors | FileCheck %s --check-prefix=TRANSFER
// TRANSFER-COUNT-2: vector.store
// TRANSFER-NOT: vector.transfer_write

// RUN: ir-explorer opt %s -p gpu-lower-matrix-loops | FileCheck %s --check-prefix=LOOP
// LOOP: cf.br ^bb1({{.*}}!gpu.mma_matrix

// RUN: ir-explorer opt %s -p nvgpu-lower-tensor-map-args | FileCheck %s --check-prefix=MAP
// MAP: gpu.func @k(%{{.*}}: memref<2x4xf32>, %{{.*}}: !llvm.ptr, %{{.*}}: memref<16x16xf32>) kernel
// MAP: %[[ADDRESS:.*]] = builtin.unrealized_conversion_cast {{.*}} to !llvm.ptr
// MAP: gpu.launch_func {{.*}}, %[[ADDRESS]] : !llvm.ptr, %

// RUN: ir-explorer opt %s -p nvgpu-restore-boxes | FileCheck %s --check-prefix=BOX
// BOX: nvgpu.tma.create.descriptor %{{.*}} box[%c8, %c32]

// RUN: ir-explorer opt %s -p llvm-export-globals | FileCheck %s --check-prefix=GLOBAL
// GLOBAL: llvm.mlir.global external @dynamic() {addr_space = 3 : i32, alignment = 1024 : i64}
// GLOBAL: llvm.mlir.global internal @static()

// RUN: ir-explorer trace %s -p to-nvvm | FileCheck %s --check-prefix=STEPS
// STEPS: gpu.subgroup_size: a warp has 32 lanes{{.*}}(not in upstream MLIR)
// STEPS: To reproduce: ir-explorer opt {{.*}} -p to-nvvm

!map = !nvgpu.tensormap.descriptor<tensor = memref<8x32xf32, 3>, swizzle = none, l2promo = none, oob = zero, interleave = none>
!sum = !gpu.mma_matrix<16x16xf32, "COp">
module attributes {gpu.container_module} {
  gpu.module @kernels {
    llvm.mlir.global internal @dynamic() {addr_space = 3 : i32} : !llvm.array<0 x i8>
    llvm.mlir.global internal @static() {addr_space = 3 : i32} : !llvm.array<4 x i8>
    llvm.func @written_in_llvm(%p: !llvm.ptr) attributes {nvvm.kernel} {
      llvm.return
    }
    gpu.func @k(%out: memref<2x4xf32>, %map: !map, %sums: memref<16x16xf32>) kernel {
      %c0 = arith.constant 0 : index
      %c1 = arith.constant 1 : index
      %lanes = gpu.subgroup_size : index
      %ones = arith.constant dense<1.0> : vector<2x4xf32>
      vector.transfer_write %ones, %out[%c0, %c0] {in_bounds = [true, true]} : vector<2x4xf32>, memref<2x4xf32>
      nvgpu.tma.prefetch.descriptor %map : !map
      %first = gpu.subgroup_mma_load_matrix %sums[%c0, %c0] {leadDimension = 16 : index} : memref<16x16xf32> -> !sum
      %last = scf.for %i = %c0 to %lanes step %c1 iter_args(%sum = %first) -> !sum {
        %twice = gpu.subgroup_mma_elementwise addf %sum, %sum : (!sum, !sum) -> !sum
        scf.yield %twice : !sum
      }
      gpu.subgroup_mma_store_matrix %last, %sums[%c0, %c0] {leadDimension = 16 : index} : !sum, memref<16x16xf32>
      gpu.return
    }
  }
  func.func @host(%out: memref<2x4xf32>, %tensor: memref<*xf32>, %sums: memref<16x16xf32>) {
    %c1 = arith.constant 1 : index
    %map = nvgpu.tma.create.descriptor %tensor box[8, 32] : memref<*xf32> -> !map
    gpu.launch_func @kernels::@k blocks in (%c1, %c1, %c1) threads in (%c1, %c1, %c1) args(%out : memref<2x4xf32>, %map : !map, %sums : memref<16x16xf32>)
    return
  }
}
