"""Find the kernels of the gpu dialect, and read what each asks of a launch."""

import math
from collections.abc import Iterator
from typing import Any

from explorer.engine.builtin import mlir, wheels
from explorer.engine.builtin.mlir import Op, ir
from explorer.engine.builtin.parse import Parsed
from explorer.engine.builtin.remedies import is_kernel
from explorer.engine.fixups.kernels import is_llvm_kernel, known_sizes, symbol
from explorer.engine.fixups.nvvm import launches_of
from explorer.errors import InputError, in_words
from explorer.hardware.ops import arches_of, most_demanding
from explorer.hardware.tensor_map import read_descriptor
from explorer.intake.disguise import restored
from explorer.ir.pipeline import Pipeline, passes_of
from explorer.ir.types import NATIVE, TypeKind, written_type
from explorer.kernels.kernel import DEFAULT_SHARED_BYTES, Dim3, Kernel, Parameter
from explorer.kernels.pointers import open_pointer
from explorer.passes import FINDING_KERNELS

_SCALARS = (*NATIVE, "index", "i1")
_GLOBAL = ("", "1", "#gpu.address_space<global>")
_EMPTY_GLOBALS = {
    "memref.global": ("type", "memref<0x"),
    "llvm.mlir.global": ("global_type", "!llvm.array<0 x"),
}
"""Such a global is dynamic shared memory."""
_SIZE_SEGMENTS = {"grid": 1, "block": 4, "cluster": 7}
"""Where the three sizes of each begin, among the segments of a gpu.launch_func's operands."""
_POINTERS = ("!llvm.ptr", "!llvm.ptr<1>")


def run(parsed: Parsed, passes: Pipeline, op: Op = None) -> None:
    try:
        wheels.run(parsed.top if op is None else op, *passes, place=parsed.place)
    except ir.MLIRError as error:
        raise mlir.input_error(error, parsed.place) from None


def gpu_kernels(parsed: Parsed) -> list[Op]:
    """The `gpu.func` kernels, after outlining each `gpu.launch`."""
    run(parsed, passes_of(FINDING_KERNELS))
    return [op for op in mlir.find(parsed.top, "gpu.func") if is_kernel(op)]


def argument_names(parsed: Parsed, function: Op) -> list[str]:
    """An outlined kernel's arguments are named after the values that are passed to them."""
    arguments = list(function.regions[0].blocks[0].arguments)
    count = len(function.attributes["function_type"].value.inputs)
    launch = next(iter(launches_of(parsed.top, function)), None)
    passed = list(launch.operands)[-count:] if launch is not None and count else []
    names: list[str] = []
    for index, argument in enumerate(arguments[:count]):
        groups = parsed.argument_name(parsed.position(argument.location))
        if not groups and passed:
            place = parsed.position(passed[index].location)
            groups = parsed.argument_name(place) or parsed.result_names(place)
        name = groups[0][0][1:] if len(groups) == 1 else ""
        names.append(name if name and name not in names else f"arg{index}")
    return names


def cuda_kernel(parsed: Parsed, function: Op) -> Kernel:
    types = function.attributes["function_type"].value.inputs
    names = argument_names(parsed, function)
    own = [op.name for op in mlir.walk(function)]
    reachable = [op.name for op in mlir.walk(function.parent)] if "func.call" in own else own
    uses_shared = "gpu.dynamic_shared_memory" in own or any(
        str(op.attributes[key]).startswith(empty)
        for name, (key, empty) in _EMPTY_GLOBALS.items()
        for op in mlir.find(function.parent, name)
    )
    shared = next(_launch_shared_bytes(parsed.top, function), DEFAULT_SHARED_BYTES)
    in_clusters = any(
        op.attributes["operandSegmentSizes"][7] for op in launches_of(parsed.top, function)
    )
    grid, block, cluster = (
        known_sizes(function, what) or _launched_sizes(parsed.top, function, first)
        for what, first in _SIZE_SEGMENTS.items()
    )
    guess = 128 if any("warpgroup" in name or "wgmma" in name for name in own) else 32
    return Kernel(
        symbol(function),
        "cuda",
        tuple(_parameter(name, type_) for name, type_ in zip(names, types, strict=False)),
        block or (guess, 1, 1),
        grid or cluster or (1, 1, 1),
        shared if uses_shared else 0,
        most_demanding(reachable) or ("gpu.func" if in_clusters or cluster else ""),
        cluster=cluster,
    )


def _constant(value: Any) -> int | None:
    is_constant = getattr(value.owner, "name", "") == "arith.constant"
    return value.owner.attributes["value"].value if is_constant else None


def _sizes(launch: Op, first: int) -> Dim3 | None:
    """If the launch has them, as constants."""
    segments = list(launch.attributes["operandSegmentSizes"])
    if not segments[first]:
        return None
    x, y, z = map(_constant, list(launch.operands)[sum(segments[:first]) :][:3])
    return (x, y, z) if x and y and z and min(x, y, z) > 0 else None


def _launched_sizes(top: Op, function: Op, first: int) -> Dim3 | None:
    """If all its launches agree."""
    sizes = {_sizes(launch, first) for launch in launches_of(top, function)}
    return sizes.pop() if len(sizes) == 1 else None


def largest_block(top: Op, kernel: str) -> Dim3 | None:
    """Of the launches of `module::kernel`. A size that is not a constant may be any."""
    blocks = []
    for launch in mlir.find(top, "gpu.launch_func"):
        if "::".join(launch.attributes["kernel"].value) == kernel:
            blocks.append(_sizes(launch, _SIZE_SEGMENTS["block"]) or (1024, 1, 1))
    most = max(map(math.prod, blocks), default=0)
    return (most, 1, 1) if len(set(blocks)) > 1 else next(iter(blocks), None)


def _launch_shared_bytes(top: Op, function: Op) -> Iterator[int]:
    for launch in launches_of(top, function):
        # The segments end: dynamic shared memory, kernel operands, async object.
        *before, has_shared, _, _ = launch.attributes["operandSegmentSizes"]
        if has_shared and (size := _constant(launch.operands[sum(before)])) is not None:
            yield size


def _parameter(name: str, type_: Any) -> Parameter:
    text = restored(str(type_))
    if text in _SCALARS:
        return Parameter(name, "scalar", text)
    if text in _POINTERS:
        return open_pointer(name)
    if (descriptor := read_descriptor(written_type(text))) and descriptor[1] in _SCALARS:
        tensor_map, element = descriptor
        shape = (None,) * len(tensor_map.box)
        return Parameter(name, "tensor_map", element, shape, tensor_map=tensor_map)
    # Only global memory, laid out by rows; open strides are filled in as rows too.
    memref = written_type(text)
    if memref.kind is TypeKind.MEMREF and memref.is_ranked and memref.space in _GLOBAL:
        *outer, inner, offset = (None, *(memref.strides or (None, None)))
        is_open = inner in (None, 1) and offset in (None, 0) and set(outer) <= {None}
        if memref.element.text in _SCALARS and (not memref.layout or (memref.strides and is_open)):
            return Parameter(name, "buffer", memref.element.text, memref.sizes)
    return Parameter(name, "unsupported", text)


def function_in(module: Op, name: str) -> Op:
    """Or None."""
    ops = (op.operation for op in module.regions[0].blocks[0].operations)
    return next((op for op in ops if op.name.endswith(".func") and symbol(op) == name), None)


def module_of(parsed: Parsed, module: str, kernel: str) -> Op:
    """The gpu.module with a kernel that may be lowered already."""
    for _ in range(2):
        for op in mlir.find(parsed.top, "gpu.module"):
            if symbol(op) == module and function_in(op, kernel):
                return op
        gpu_kernels(parsed)
    raise InputError(f"the kernel @{kernel} is no longer in a gpu.module at this step")


def drop_other_kernels(module: Op, name: str) -> None:
    kernels = [*filter(is_kernel, mlir.find(module, "gpu.func"))]
    for function in (*kernels, *filter(is_llvm_kernel, mlir.find(module, "llvm.func"))):
        if symbol(function) != name:
            function.erase()


def chosen_arch(parsed: Parsed, module: mlir.Op, kernel: Kernel, asked: str | None) -> str:
    """By default the oldest that has the kernel's ops. Raises if it lacks one of them."""
    arch = asked or arches_of(kernel.needs_sm_90)[0]
    ops = mlir.walk(module) if kernel.needs_sm_90 else []
    for op in (op for op in ops if op.name != "gpu.func" or op.name == kernel.needs_sm_90):
        if arch not in arches_of(op.name):
            what = "a cluster" if op.name == "gpu.func" else op.name
            message = f"{what} needs {in_words(arches_of(op.name), 'or')}; {arch} does not have it"
            raise InputError(message, *parsed.place(op.location))
    return arch
