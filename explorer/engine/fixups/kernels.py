"""Make a gpu.func of each kernel that is written as another kind of function."""

from typing import Any

from explorer.engine.builtin import mlir
from explorer.engine.builtin.mlir import Op, ir
from explorer.engine.builtin.remedies import is_kernel
from explorer.engine.fixups import Fix, Fixes, Placer
from explorer.hardware.ops import DIALECTS, row_of
from explorer.kernels.kernel import Dim3

_KEPT_ATTRIBUTES = {
    "gpu.known_block_size": "known_block_size",
    "nvvm.maxntid": "known_block_size",
    "nvvm.reqntid": "known_block_size",
    "nvvm.cluster_dim": "known_cluster_size",
}
"""Of an llvm.func, with their names on a gpu.func."""


def symbol(op: Op) -> str:
    return op.attributes["sym_name"].value


def known_sizes(function: Op, what: str) -> Dim3 | None:
    for key in (f"known_{what}_size", f"gpu.known_{what}_size"):
        if key in function.attributes:
            x, y, z = function.attributes[key]
            return x, y, z
    return None


def adopt_kernels(top: Op, _: Placer) -> Fixes:
    yield from _adopt_llvm_kernels(top)
    if not mlir.find(top, "gpu.module"):
        yield from _adopt_device_functions(top)


def is_llvm_kernel(function: Op) -> bool:
    is_marked = is_kernel(function) or "nvvm.kernel" in function.attributes
    return is_marked and bool(function.regions[0].blocks)


def _new_module(body: Any, location: Any) -> Any:
    """The block of a new gpu.module at the end of `body`."""
    module = ir.Operation.parse("gpu.module @explorer_kernels {}").operation
    module.location = location
    body.append(module)
    return module.regions[0].blocks[0]


def _adopt_llvm_kernels(top: Op) -> Fixes:
    """Each becomes a gpu.func, in a gpu.module with all of LLVM's that lies beside it."""
    for function in filter(is_llvm_kernel, mlir.find(top, "llvm.func")):
        if function.parent.name != "gpu.module":
            body = function.parent.regions[0].blocks[0]
            beside = [op for op in body.operations if op.operation.name.startswith("llvm.")]
            inside = _new_module(body, function.location)
            for op in beside:
                inside.append(op)
        _copy_as_kernel(function, function.parent.regions[0].blocks[0])
        location = function.location
        function.erase()
        yield Fix("llvm-kernel", "llvm.func -> gpu.func, as it is a kernel"), location


def _adopt_device_functions(top: Op) -> Fixes:
    """Examples often put device code in a plain function. One with no results can be a kernel."""

    def is_device_code(function: Op) -> bool:
        names = [op.name for op in mlir.walk(function)]
        returns = function.attributes["function_type"].value.results
        uses_gpu = any(name.startswith(DIALECTS) for name in names)
        return uses_gpu and not returns and not any(row_of(name).on_host for name in names)

    functions = mlir.nested(top, ("func.func",))
    kernels = [function for function in functions if is_device_code(function)]
    if not kernels:
        return
    called = {op.attributes["callee"].value for op in mlir.find(top, "func.call")}
    inside = _new_module(top.regions[0].blocks[0], kernels[0].location)
    for op in [*mlir.nested(top, ("memref.global",)), *functions]:
        if op.name == "memref.global" or symbol(op) in called:
            inside.append(mlir.clone(op))
        elif op in kernels:
            _copy_as_kernel(op, inside)
    equation = "a function that holds device code is copied as a kernel"
    yield Fix("device-function", equation), kernels[0].location


def _copy_as_kernel(function: Op, block: Any) -> None:
    copy = mlir.clone(function)
    own = mlir.attributes_of(copy)
    inputs = [argument.type for argument in copy.regions[0].blocks[0].arguments]
    attributes = {
        "sym_name": own["sym_name"],
        "function_type": ir.TypeAttr.get(ir.FunctionType.get(inputs, [])),
        "gpu.kernel": ir.UnitAttr.get(),
    }
    for key in (key for key in _KEPT_ATTRIBUTES if key in own and copy.name == "llvm.func"):
        attributes[_KEPT_ATTRIBUTES[key]] = ir.DenseI32ArrayAttr.get([*own[key], 1, 1][:3])
    kernel = ir.Operation.create(
        "gpu.func", attributes=attributes, regions=1, loc=copy.location, ip=ir.InsertionPoint(block)
    )
    for end in mlir.find(copy, "func.return") + mlir.find(copy, "llvm.return"):
        ir.Operation.create("gpu.return", loc=end.location, ip=ir.InsertionPoint(end))
        end.erase()
    for body in list(copy.regions[0].blocks):
        body.append_to(kernel.regions[0])
