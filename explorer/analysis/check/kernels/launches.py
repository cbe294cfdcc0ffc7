"""The launches on which a kernel is tried: that of the comments, and small ones for the rest."""

import contextlib
import math
from collections.abc import Iterator, Sequence
from dataclasses import replace

from explorer.errors import InputError
from explorer.ir.attributes import integer, word
from explorer.ir.tree import Op
from explorer.ir.types import format_sizes, type_of
from explorer.kernels.kernel import Dim3, Kernel
from explorer.kernels.launch import Argument, Launch
from explorer.kernels.sizes import Size
from explorer.run.reference import MOST_ELEMENTS

_FEW_BLOCKS = 2
_ROWS = (64, 32, 128, 256, 512, 1024, 16, 8, 4, 2)
_SQUARES = ((16, 16), (32, 32), (8, 8), (32, 4), (4, 4), (2, 2))
_FACTOR = 1.5
"""For the first float that the launch leaves open. The usual 1 would hide a product."""
DISTINCT = tuple(range(8, 72, 8))
"""Equal integers would hide a swap, and most addresses must be multiples."""
_INTEGERS = ((1,), (64,), range(2, 10), DISTINCT, (256,), (0,))
_MOST_GROWTH = 4


def blocks_for(function: Op) -> list[Dim3]:
    """The likeliest first. Two warps show races that one does not."""
    ops = list((function.parent or function).walk())
    axes = {word(op, "dimension") for op in ops if op.name in ("gpu.thread_id", "gpu.global_id")}
    most = _bounds(ops, ("gpu.thread_id", "gpu.block_dim"))
    blocks = (tuple(map(min, block, most)) for block in _usual_blocks(ops, axes))
    return [(x, y, z) for x, y, z in dict.fromkeys(blocks)]


def _usual_blocks(ops: list[Op], axes: set[str]) -> list[Dim3]:
    if axes - {"x"}:
        depth = 2 if "z" in axes else 1
        return [(x // depth, y, depth) for x, y in _SQUARES]
    least = 128 if any("warpgroup" in op.name or "wgmma" in op.name for op in ops) else 1
    return [(size, 1, 1) for size in _ROWS if size >= least]


def _bounds(ops: list[Op], names: tuple[str, ...]) -> list[int]:
    """The most along each axis, where such ops promise an `upper_bound`."""
    stated = [op for op in ops if op.name in names and "upper_bound" in op.attributes]
    return [
        min(
            (integer(op, "upper_bound") for op in stated if word(op, "dimension") == axis),
            default=max(_ROWS),
        )
        for axis in "xyz"
    ]


def grid_for(program: Op) -> Dim3:
    """A few blocks along each axis that the ops ask about."""
    ops, names = list(program.walk()), ("gpu.block_id", "gpu.grid_dim", "gpu.global_id")
    axes = {word(op, "dimension") for op in ops if op.name in names}
    pairs = zip("xyz", _bounds(ops, names[:2]), strict=True)
    x, y, z = (min(most, _FEW_BLOCKS) if axis in axes else 1 for axis, most in pairs)
    return x, y, z


def variants(whole: Launch, written: Launch, kernel: Kernel, is_open: bool) -> Iterator[Launch]:
    """`whole` is `written` with the defaults. Integers that it leaves open get several values, if
    the kernel `is_open` to any."""
    stated = {argument.name for argument in written.arguments}
    free = {own.name: own for own in kernel.parameters if not own.shape and own.name not in stated}
    for values in _INTEGERS[: None if is_open else 1]:
        arguments, floats = [], 0
        for at, argument in enumerate(whole.arguments):
            if (parameter := free.get(argument.name)) and parameter.kind != "spec":
                type_ = type_of(parameter.element)
                number = values[at % len(values)] % 2**type_.bits
                value = _FACTOR + floats / 4 if type_.is_float else number
                floats += type_.is_float
                argument = replace(argument, value=value)
            arguments.append(argument)
        yield replace(whole, arguments=tuple(arguments))


def on_few_blocks(launch: Launch) -> Launch:
    sizes = zip(launch.grid or (1, 1, 1), launch.cluster or (1, 1, 1), strict=True)
    x, y, z = (min(size, max(_FEW_BLOCKS, cluster)) for size, cluster in sizes)
    return replace(launch, grid=(x, y, z))


def enlarged(whole: Launch, launch: Launch, sizes: Sequence[Size]) -> list[Launch]:
    """`launch` on one block, with sizes nearer to a GPU's, the largest first. `whole` is the
    launch that it was made of, which has the sizes for the CPU."""
    found = []
    for growth in (_MOST_GROWTH, 2):
        values = {own.name: min(own.value, own.cpu * growth) for own in sizes if own.cpu}
        with contextlib.suppress(InputError):  # a formula may not divide
            resized = whole.resized(values).arguments
            arguments = tuple(
                own if old == new else replace(own, shape=new.shape, value=new.value)
                for own, old, new in zip(launch.arguments, whole.arguments, resized, strict=True)
            )
            is_small = sum(math.prod(own.shape) for own in arguments) <= MOST_ELEMENTS
            if is_small and arguments != launch.arguments:
                found.append(replace(launch, arguments=arguments, grid=launch.cluster or (1, 1, 1)))
    return found


def stirred(launch: Launch, names: set[str], ramps: bool = True) -> Launch:
    """Equal elements would hide where each goes, and two ramps which is which."""

    def stir(argument: Argument) -> Argument:
        is_flat = argument.shape and argument.fill in ("zeros", "value", "file", "ramp" * ramps)
        return replace(argument, fill="random") if is_flat and argument.name in names else argument

    return replace(launch, arguments=tuple(map(stir, launch.arguments)))


def listed(launch: Launch) -> tuple[tuple[str, str], ...]:
    """As the inputs of a counterexample."""
    sizes = {"grid": launch.grid, "block": launch.block}
    found = {name: format_sizes(own) for name, own in sizes.items() if own}
    for argument in launch.arguments:
        fill = argument.value if argument.fill == "value" else argument.fill
        fill = "the thread's number" if fill == "ramp" and not argument.shape else fill
        found[argument.name] = f"{fill} {'x'.join(map(str, argument.shape))}".rstrip()
    return tuple(found.items())
