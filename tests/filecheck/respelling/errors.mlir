// An error points at what the user wrote, though the text before it has changed.
// RUN: not ir-explorer opt %s 2>&1 | FileCheck %s

func.func @undefined(%m: memref<16x16xf16, 3>, %i: index, %b: !nvgpu.mbarrier.group<memorySpace = #gpu.address_space<workgroup>>) {
  %0 = nvgpu.ldmatrix %m[%i, %i] numTiles = 4
    transpose = true {note} : memref<16x16xf16, 3> -> vector<4x2xf16>
  // CHECK: :[[@LINE+1]]:27: error: use of undeclared SSA value
  nvgpu.mbarrier.init %b, %nothing : !nvgpu.mbarrier.barrier<memorySpace = #gpu.address_space<workgroup>>
  return
}
