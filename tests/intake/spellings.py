"""Ops as other releases of LLVM spell them."""

import re

from tests.support import ROOT, function

ARGUMENTS = (
    "%ta: vector<4x1xf32>, %tb: vector<2x1xf32>, %tc: vector<2x2xf32>, %b: vector<2x2xf16>, %md: vector<2xi16>, %h: memref<16x16xf16, 3>, "
    "%i: index, %g: memref<128xf32>, %s: memref<128xf32, 3>, %t: !nvgpu.device.async.token, %v: vector<4xf32>, %v2: vector<2xf32>, %f: f32, %p: i1, %n: i32, "
    "%wa: !nvgpu.warpgroup.descriptor<tensor = memref<128x64xf16, 3>>, %wb: !nvgpu.warpgroup.descriptor<tensor = memref<64x128xf16, 3>>, "
    "%wc: !nvgpu.warpgroup.accumulator<fragmented = vector<128x128xf32>>, %mb: !nvgpu.mbarrier.group<memorySpace = #gpu.address_space<workgroup>>, "
    "%d: !nvgpu.tensormap.descriptor<tensor = memref<32x32xf32, 3>, swizzle = none, l2promo = none, oob = zero, interleave = none>, %tile: memref<32x32xf32, 3>, "
    '%A: !gpu.mma_matrix<16x16xf16, "AOp">, %B: !gpu.mma_matrix<16x16xf16, "BOp">, %C: !gpu.mma_matrix<16x16xf16, "COp">, '
    "%arr: !spirv.ptr<!spirv.array<4xf32>, Function>, %ptr: !spirv.ptr<f16, StorageBuffer>, %cm: !spirv.coopmatrix<16x16xf16, Subgroup, MatrixA>"
)
CASES = [
    re.sub(r"(?m)^ *//.*\n", "", case).strip()
    for file in sorted(ROOT.glob("tests/filecheck/respelling/*er-*.mlir"))
    for case in file.read_text().split("// -----")
]
"""Each a function, after its aliases, or a global."""


def body_of(case):
    return re.sub(r"(?s).*func\.func[^\n]*\n|\n *return\n}", "", case)


def wrapped(body):
    return function(ARGUMENTS, f"{body}\nreturn", "")
