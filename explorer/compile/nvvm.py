"""Run `to-llvm` on a kernel's gpu.module, and see that the result can be launched."""

import itertools
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from explorer.compile.gpu_kernels import function_in
from explorer.engine import handover
from explorer.engine.builtin import mlir, wheels
from explorer.engine.builtin.mlir import Op, ir
from explorer.engine.builtin.parse import Parsed
from explorer.errors import InputError
from explorer.ir.locations import place_of
from explorer.ir.pipeline import passes_of
from explorer.ir.read.source import Place
from explorer.kernels.kernel import Kernel
from explorer.passes import TO_LLVM_DIALECT, TO_NVVM_DIALECT

_CAST = "builtin.unrealized_conversion_cast"
# Without grid_constant, taking the descriptor's address would copy it to local memory.
_BY_VALUE = "{llvm.align = 64 : i64, llvm.byval = !llvm.array<128 x i8>, nvvm.grid_constant}"


@dataclass(frozen=True)
class Lowered:
    kernel: Kernel
    nvvm: str
    llvm_dialect: str
    body: str
    """The ops of `llvm_dialect`, without the gpu.module round them."""
    lines: tuple[int, ...]
    """If asked for: the line that each op of `body` came from, or 0, in the order of the text."""


def lower(
    parsed: Parsed, module: Op, kernel: Kernel, inputs: list[Any], with_lines: bool
) -> Lowered:
    """`inputs` are the types of the kernel's parameters before any lowering."""
    top = ir.Operation.create("builtin.module", regions=1)
    top.regions[0].blocks.append().append(mlir.clone(module))
    first, nvvm = passes_of(TO_NVVM_DIALECT), []

    def keep_nvvm(done: int, here: Op) -> None:
        if done == len(first):
            nvvm.append(_module_in(here).get_asm(use_local_scope=True, assume_verified=True))

    try:
        wheels.run(top, *first, *passes_of(TO_LLVM_DIALECT), place=parsed.place, after=keep_nvvm)
    except ir.MLIRError as error:
        raise mlir.input_error(error, partial(_place, parsed), "cannot lower to NVVM: ") from None
    ops = mlir.walk(module := _module_in(top))[1:]
    _refuse_leftovers(parsed, ops)
    kernel = _with_convention(function_in(module, kernel.name), kernel, inputs)
    lines = tuple(place_of(str(op.location))[0] for op in ops) if with_lines else ()
    shown = mlir.printed(module, use_local_scope=True)
    handover.make_generic(ir, ops)
    children = module.regions[0].blocks[0].operations
    body = "\n".join(mlir.printed(op.operation, use_local_scope=True) for op in children)
    return Lowered(kernel, nvvm[0], shown, handover.with_real_names(body), lines)


def _module_in(top: Op) -> Op:
    return top.regions[0].blocks[0].operations[0].operation


def _place(parsed: Parsed, location: Any) -> Place:
    """A pass may have wrapped the op's location in others."""
    line, column = place_of(str(location))
    return parsed.as_written(parsed.position_at(line, column)) if line else (None, None)


def _refuse_leftovers(parsed: Parsed, ops: list[Op]) -> None:
    if left := [op for op in ops if not op.name.startswith(("llvm.", "nvvm."))]:
        op = min(left, key=lambda op: op.name == _CAST)
        what = op.name
        if what == _CAST:
            what = f"a cast from {op.operands[0].type} to {op.results[0].type}"
        place = _place(parsed, op.location)
        raise InputError(f"MLIR has no lowering to PTX for {what} here", *place)


def _with_convention(function: Op, kernel: Kernel, inputs: list[Any]) -> Kernel:
    """A memref is passed as all its fields, unless a pass was told to use bare pointers."""
    count = len(function.regions[0].blocks[0].arguments)
    widths = [_fields(type_) for type_ in inputs]
    if count == len(inputs) != sum(widths):
        widths = [1] * count
        bare = (replace(p, kind="pointer") if p.kind == "buffer" else p for p in kernel.parameters)
        kernel = replace(kernel, parameters=tuple(bare))
    if count != sum(widths):
        raise InputError(
            f"@{kernel.name} takes {count} values at this step, which no longer match its "
            f"{len(inputs)} parameters; compile a step before the pass that changed them"
        )
    is_map = [str(type_).startswith("!nvgpu.tensormap") for type_ in inputs]
    if kernel.maps_by_value and any(is_map):
        starts = set(itertools.compress(itertools.accumulate([0, *widths]), is_map))
        given = mlir.attributes_of(function).get("arg_attrs", ["{}"] * count)
        marks = (_BY_VALUE if at in starts else str(old) for at, old in enumerate(given))
        function.attributes["arg_attrs"] = ir.Attribute.parse(f"[{', '.join(marks)}]")
    return kernel


def _fields(type_: Any) -> int:
    if isinstance(type_, ir.MemRefType):
        return 3 + 2 * type_.rank
    return 2 if isinstance(type_, ir.UnrankedMemRefType) else 1
