"""The IR that a bundle carries for the evaluator: a kernel's module, or a whole host program."""

from explorer.compile import gpu_kernels
from explorer.engine.builtin import mlir, upstream
from explorer.engine.builtin.generic import generic_text
from explorer.engine.builtin.mlir import Op, ir
from explorer.engine.builtin.parse import Parsed
from explorer.engine.fixups.kernels import symbol
from explorer.ir.pipeline import Pass

_KEPT = "explorer.matmul"


def evaluable(parsed: Parsed, op: Op) -> str:
    """Linalg becomes loops, but for a plain matmul, which NumPy does as a whole."""
    op = mlir.clone(op)
    if any(inner.name.startswith("linalg.") for inner in mlir.walk(op)):
        for matmul in mlir.find(op, "linalg.matmul"):
            _keep(matmul)
        gpu_kernels.run(parsed, (Pass("convert-linalg-to-loops"),), op)
    return generic_text(op).replace(f'"{_KEPT}"', '"linalg.matmul"')


def _keep(matmul: Op) -> None:
    elements = [str(getattr(operand.type, "element_type", "")) for operand in matmul.operands]
    is_plain = mlir.printed(matmul, use_local_scope=True).startswith("linalg.matmul ins(")
    is_native = elements[2] in ("f16", "f32", "f64") or all(
        element[:1] == "i" for element in elements
    )
    if is_plain and is_native:
        place = {"loc": matmul.location, "ip": ir.InsertionPoint(matmul)}
        ir.Operation.create(_KEPT, operands=list(matmul.operands), **place)
        matmul.erase()


def host_program(parsed: Parsed) -> str | None:
    """With each launch outlined. None if `@main` turns out to be device code."""
    upstream.convert_own_forms(parsed)
    kernels = gpu_kernels.gpu_kernels(parsed)
    is_adopted = any(symbol(kernel) == "main" for kernel in kernels)
    if is_adopted and not mlir.find(parsed.top, "gpu.launch_func"):
        return None
    return evaluable(parsed, parsed.top)
