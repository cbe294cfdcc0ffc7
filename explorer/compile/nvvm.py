"""Lower a gpu.module to NVVM and the LLVM dialect, with passes that only NVIDIA's wheel has."""

import itertools
from dataclasses import dataclass
from typing import Any

from explorer.compile import handover
from explorer.engine.builtin import wheels
from explorer.errors import InputError
from explorer.ir.locations import place_of
from explorer.passes import Wheel

_TO_LLVM = (
    "convert-vector-to-scf,convert-scf-to-cf,convert-nvvm-to-llvm,expand-strided-metadata,"
    "lower-affine,convert-gpu-to-nvvm,convert-math-to-llvm,convert-arith-to-llvm,canonicalize,cse,"
    "reconcile-unrealized-casts"
)
_BY_VALUE_MARK = "llvm.align = 64 : i64"
# Without grid_constant, taking the descriptor's address would copy it to local memory.
_BY_VALUE = f"{_BY_VALUE_MARK}, llvm.byval = !llvm.array<128 x i8>, nvvm.grid_constant"


@dataclass(frozen=True)
class Lowered:
    nvvm: str
    llvm_dialect: str
    body: str
    """The ops of `llvm_dialect`, without the gpu.module round them."""
    lines: tuple[int, ...]
    """If asked for: the line that each op of `body` came from, or 0, in the order of the text."""


def bindings() -> tuple[Any, Any]:
    nvidia = wheels.bindings(Wheel.NVIDIA)
    return nvidia.ir, nvidia.passmanager


def lower(module_text: str, maps_by_value: bool, with_lines: bool) -> Lowered:
    """`module_text` carries locations, so that errors can name lines."""
    ir, passmanager = bindings()
    with ir.Context() as context, ir.Location.unknown():
        context.enable_multithreading(False)
        context.allow_unregistered_dialects = True
        try:
            top = ir.Module.parse(module_text)
            module = top.body.operations[0].operation

            def run(pipeline: str) -> None:
                passmanager.PassManager.parse(f"gpu.module({pipeline})").run(module)

            if _carries_a_matrix(ir, module):
                run("convert-scf-to-cf")
            run("convert-nvgpu-to-nvvm")
            _convert_tensor_maps(ir, module, maps_by_value)
            run("reconcile-unrealized-casts,cse")
            nvvm = module.get_asm(use_local_scope=True)
            run(_TO_LLVM)
        except ir.MLIRError as error:
            first = error.error_diagnostics[0] if error.error_diagnostics else None
            message = f"cannot lower to NVVM: {first.message if first else error.message}"
            raise InputError(message, *_place(first.location if first else "")) from None
        _refuse_leftovers(ir, module)
        _export_globals(ir, module)
        for op in _children(module) if maps_by_value else ():
            if "nvvm.kernel" in op.attributes and "arg_attrs" in op.attributes:
                marked = str(op.attributes["arg_attrs"]).replace(_BY_VALUE_MARK, _BY_VALUE)
                op.attributes["arg_attrs"] = ir.Attribute.parse(marked)
        shown = module.get_asm(use_local_scope=True)
        handover.stand_in_for_nvvm(ir, _walk(ir, module, "PRE_ORDER"))
        body = "\n".join(
            op.get_asm(use_local_scope=True, assume_verified=True) for op in _children(module)
        )
        ops = _walk(ir, module, "PRE_ORDER")[1:] if with_lines else ()
        lines = tuple(place_of(str(op.location))[0] for op in ops)
        return Lowered(nvvm, shown, handover.with_nvvm_names(body), lines)


def _walk(ir: Any, module: Any, order: str) -> list[Any]:
    ops: list[Any] = []
    module.walk(lambda op: ops.append(op) or ir.WalkResult.ADVANCE, getattr(ir.WalkOrder, order))
    return ops


def _carries_a_matrix(ir: Any, module: Any) -> bool:
    """`convert-nvgpu-to-nvvm` must convert the types of each scf op, and does not know this one."""
    ops = (op for op in _walk(ir, module, "PRE_ORDER") if op.name.startswith("scf."))
    return any(str(each.type).startswith("!gpu.mma_matrix") for op in ops for each in op.operands)


def _children(module: Any) -> list[Any]:
    return [op.operation for op in module.regions[0].blocks[0].operations]


def _place(location: Any) -> tuple[int | None, int | None]:
    line, column = place_of(str(location))
    return line or None, column or None


def _convert_tensor_maps(ir: Any, module: Any, by_value: bool) -> None:
    """No upstream pass converts a tensor map in the signature of a gpu.func."""
    for function in _children(module):
        if function.name != "gpu.func":
            continue
        signature = function.attributes["function_type"].value
        arguments = list(function.regions[0].blocks[0].arguments)[: len(signature.inputs)]
        is_map = [str(argument.type).startswith("!nvgpu.tensormap") for argument in arguments]
        for argument in itertools.compress(arguments, is_map):
            argument.set_type(ir.Type.parse("!llvm.ptr"))
        if by_value and any(is_map):  # only a mark for now: lowering a gpu.func drops llvm.byval
            marks = ", ".join(f"{{{_BY_VALUE_MARK}}}" if marked else "{}" for marked in is_map)
            function.attributes["arg_attrs"] = ir.Attribute.parse(f"[{marks}]")
        signature = ir.FunctionType.get(
            [argument.type for argument in arguments], signature.results
        )
        function.attributes["function_type"] = ir.TypeAttr.get(signature)


def _refuse_leftovers(ir: Any, module: Any) -> None:
    ops = _walk(ir, module, "POST_ORDER")
    if left := [op for op in ops if not op.name.startswith(("llvm.", "nvvm.", "gpu.module"))]:
        op = min(left, key=lambda op: op.name == "builtin.unrealized_conversion_cast")
        what = op.name
        if what == "builtin.unrealized_conversion_cast":
            what = f"a cast from {op.operands[0].type} to {op.results[0].type}"
        raise InputError(f"MLIR has no lowering to PTX for {what} here", *_place(op.location))


def _export_globals(ir: Any, module: Any) -> None:
    """Left internal, dynamic shared memory becomes a 1-byte static that overlaps the mbarriers;
    and LLVM would take this kernel, launched once, for a variable's only user."""
    for op in _children(module):
        attributes = op.attributes
        if "global_type" in attributes and str(attributes["global_type"]).startswith(
            "!llvm.array<0 x"
        ):
            attributes["linkage"] = ir.Attribute.parse("#llvm.linkage<external>")
            attributes["alignment"] = ir.Attribute.parse("1024 : i64")  # for the 128-byte swizzle
        is_variable = "global_type" in attributes and "constant" not in attributes
        if is_variable and attributes["addr_space"].value in (0, 1):
            attributes["linkage"] = ir.Attribute.parse("#llvm.linkage<external>")
