"""Find the kernels of the gpu dialect, and read what each asks of a launch."""

import math
from collections.abc import Iterator
from typing import Any

from explorer.engine.builtin import mlir
from explorer.engine.builtin.mlir import Op, ir
from explorer.engine.builtin.parse import Parsed
from explorer.engine.builtin.remedies import is_kernel
from explorer.errors import InputError, in_words
from explorer.hardware.ops import DIALECTS, arches_of, most_demanding, row_of
from explorer.hardware.tensor_map import read_descriptor
from explorer.intake.disguise import restored
from explorer.ir.types import NATIVE, TypeKind, written_type
from explorer.kernels.kernel import DEFAULT_SHARED_BYTES, Dim3, Kernel, Parameter
from explorer.kernels.pointers import open_pointer

_SCALARS = (*NATIVE, "index", "i1")
_GLOBAL = ("", "1", "#gpu.address_space<global>")
_KEPT_ATTRIBUTES = {
    "gpu.known_block_size": "known_block_size",
    "nvvm.maxntid": "known_block_size",
    "nvvm.reqntid": "known_block_size",
    "nvvm.cluster_dim": "known_cluster_size",
}
"""Of an llvm.func, with their names on a gpu.func."""
_EMPTY_GLOBALS = {
    "memref.global": ("type", "memref<0x"),
    "llvm.mlir.global": ("global_type", "!llvm.array<0 x"),
}
"""Such a global is dynamic shared memory."""
_SIZE_SEGMENTS = {"grid": 1, "block": 4, "cluster": 7}
"""Where the three sizes of each begin, among the segments of a gpu.launch_func's operands."""
_POINTERS = ("!llvm.ptr", "!llvm.ptr<1>")


def run(parsed: Parsed, pipeline: str, op: Op = None) -> None:
    try:
        mlir.manager(pipeline).run(parsed.top if op is None else op)
    except ir.MLIRError as error:
        raise mlir.input_error(error, parsed.place) from None


def symbol(op: Op) -> str:
    return op.attributes["sym_name"].value


def gpu_kernels(parsed: Parsed) -> list[Op]:
    """The `gpu.func` kernels, after outlining each `gpu.launch`."""
    if mlir.find(parsed.top, "gpu.launch"):
        run(parsed, "gpu-launch-sink-index-computations,gpu-kernel-outlining")
    _adopt_llvm_kernels(parsed.top)
    if not mlir.find(parsed.top, "gpu.module"):
        _adopt_device_functions(parsed.top)
    return [op for op in mlir.find(parsed.top, "gpu.func") if is_kernel(op)]


def _new_module(body: Any) -> Any:
    """The block of a new gpu.module at the end of `body`."""
    module = ir.Operation.parse("gpu.module @explorer_kernels {}").operation
    body.append(module)
    return module.regions[0].blocks[0]


def _adopt_llvm_kernels(top: Op) -> None:
    """Each becomes a gpu.func, in a gpu.module with all of LLVM's that lies beside it."""
    for function in mlir.find(top, "llvm.func"):
        is_marked = is_kernel(function) or "nvvm.kernel" in function.attributes
        if not (is_marked and function.regions[0].blocks):
            continue
        if function.parent.name != "gpu.module":
            body = function.parent.regions[0].blocks[0]
            beside = [op for op in body.operations if op.operation.name.startswith("llvm.")]
            inside = _new_module(body)
            for op in beside:
                inside.append(op)
        _copy_as_kernel(function, function.parent.regions[0].blocks[0])
        function.erase()


def _adopt_device_functions(top: Op) -> None:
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
    inside = _new_module(top.regions[0].blocks[0])
    for op in [*mlir.nested(top, ("memref.global",)), *functions]:
        if op.name == "memref.global" or symbol(op) in called:
            inside.append(mlir.clone(op))
        elif op in kernels:
            _copy_as_kernel(op, inside)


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


def argument_names(parsed: Parsed, function: Op) -> list[str]:
    """An outlined kernel's arguments are named after the values that are passed to them."""
    arguments = list(function.regions[0].blocks[0].arguments)
    count = len(function.attributes["function_type"].value.inputs)
    launch = next(_launches(parsed.top, function), None)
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
        op.attributes["operandSegmentSizes"][7] for op in _launches(parsed.top, function)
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


def known_sizes(function: Op, what: str) -> Dim3 | None:
    for key in (f"known_{what}_size", f"gpu.known_{what}_size"):
        if key in function.attributes:
            x, y, z = function.attributes[key]
            return x, y, z
    return None


def _launches(top: Op, function: Op) -> Iterator[Op]:
    if function.name == "gpu.func":
        path = [symbol(function.parent), symbol(function)]
        launches = mlir.find(top, "gpu.launch_func")
        yield from (op for op in launches if op.attributes["kernel"].value == path)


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
    sizes = {_sizes(launch, first) for launch in _launches(top, function)}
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
    for launch in _launches(top, function):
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


def lower_vector_transfers(module: Op) -> None:
    """NVIDIA's MLIR crashes on these ops. IREE's has the patterns, but no pass for them."""
    if any(op.name.startswith("vector.transfer_") for op in mlir.walk(module)):
        mlir.apply_patterns(
            module,
            "transfer_permutation_patterns",
            "transfer_to_scf max_transfer_rank = 1 full_unroll = true",
        )
        mlir.apply_patterns(module, "materialize_masks", "lower_transfer max_transfer_rank = 1")


def drop_other_kernels(module: Op, name: str) -> None:
    for function in mlir.find(module, "gpu.func"):
        if is_kernel(function) and symbol(function) != name:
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
