"""What a real compiler prints, made afresh by the `iree-compile` in the engine's wheel."""

import subprocess
import sys
from pathlib import Path

MATMUL = """func.func @matmul(%a: tensor<256x256xf16>, %b: tensor<256x256xf16>) -> tensor<256x256xf16> {
  %zero = arith.constant dense<0.0> : tensor<256x256xf16>
  %c = linalg.matmul ins(%a, %b : tensor<256x256xf16>, tensor<256x256xf16>) outs(%zero : tensor<256x256xf16>) -> tensor<256x256xf16>
  return %c : tensor<256x256xf16>
}"""
ELEMENTWISE = """func.func @axpy(%a: tensor<128x64xf32>, %b: tensor<128x64xf32>) -> tensor<128x64xf32> {
  %product = arith.mulf %a, %b : tensor<128x64xf32>
  %sum = arith.addf %product, %a : tensor<128x64xf32>
  return %sum : tensor<128x64xf32>
}"""
REDUCTION = """func.func @rows(%a: tensor<1024x16xf32>) -> tensor<1024xf32> {
  %zero = arith.constant dense<0.0> : tensor<1024xf32>
  %sums = linalg.reduce {arith.addf} ins(%a : tensor<1024x16xf32>) outs(%zero : tensor<1024xf32>) dimensions = [1]
  return %sums : tensor<1024xf32>
}"""
BYTES = """func.func @sum(%a: tensor<7x9xi8>, %b: tensor<7x9xi8>) -> tensor<7x9xi8> {
  %sum = arith.addi %a, %b : tensor<7x9xi8>
  return %sum : tensor<7x9xi8>
}"""
SOFTMAX = """func.func @softmax(%a: tensor<8x128xf32>) -> tensor<8x128xf32> {
  %empty = tensor.empty() : tensor<8x128xf32>
  %r = linalg.softmax dimension(1) ins(%a : tensor<8x128xf32>) outs(%empty : tensor<8x128xf32>) -> tensor<8x128xf32>
  return %r : tensor<8x128xf32>
}"""
A, B, C = (f"__resource_var_0_{number}_" for number in range(3))
KERNELS = {
    "matmul": (MATMUL, 16, ["256x256xf16"] * 3, f"{C} = {A} @ {B}"),
    "elementwise": (ELEMENTWISE, 64, ["128x64"] * 3, f"{C} = {A} * {B} + {A}"),
    "reduction": (REDUCTION, 8, ["1024x16", "1024"], f"{B} = sum({A}, 1)"),
    "reduction by subgroups": (REDUCTION.replace("1024", "64").replace("x16x", "x512x"), 64, ["64x512", "64"], f"{B} = {A}.sum(axis=1)"),
    "bytes": (BYTES, 2, ["7x9xi8"] * 3, f"{C} = {A} + {B}"),
    "softmax by subgroups": (SOFTMAX, 8, ["8x128"] * 2, f"{B} = exp({A}) / exp({A}).sum(1, keepdims=True)"),
}  # fmt: skip


def iree_compile(source, *flags, gpu="ampere"):
    """Returns its log."""
    program = Path(sys.executable).with_name("iree-compile")
    target = "--iree-hal-target-device=vulkan", f"--iree-vulkan-target={gpu}"
    line = [program, "-", *target, *flags, "-o", "/dev/null"]
    return subprocess.run(line, input=source, text=True, capture_output=True, check=True).stderr


def kernel(name, folder, gpu="ampere"):
    """Its `.spirv.mlir`, below launch comments."""
    source, grid, shapes, expectation = KERNELS[name]
    iree_compile(source, f"--iree-hal-dump-executable-files-to={folder}", gpu=gpu)
    (file,) = folder.glob("*.spirv.mlir")
    arguments = (
        f"// arg @{matrix}: random {shape}\n"
        for matrix, shape in zip((A, B, C), shapes, strict=False)
    )
    return (
        f"// launch: grid={grid}\n{''.join(arguments)}// expect: {expectation}\n{file.read_text()}"
    )
