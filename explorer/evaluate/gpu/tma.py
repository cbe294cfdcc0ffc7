"""Bulk copies. The bytes move at once; the order knows who may see them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from explorer.evaluate.findings import Kind
from explorer.evaluate.gpu.blocks import Blocks
from explorer.evaluate.gpu.races import TMA_REDUCTION, TMA_STORE
from explorer.evaluate.memory import word_type
from explorer.evaluate.runner import Tensor
from explorer.evaluate.values import Array
from explorer.hardware.tensor_map import SWIZZLES, swizzled
from explorer.ir import floats
from explorer.ir.types import NoSemanticsError, type_of

PIECE, _TILE_ALIGNMENT = 16, 128
Reduction = Callable[[Array, Array], Array]


@dataclass(frozen=True)
class Transfer:
    """In units of `size` bytes."""

    near: Array
    """Where each lies in the block's shared memory."""
    far: Array
    """Where those that are `inside` lie at the other end."""
    size: int
    inside: Array | slice
    fill: bytes = b"\0"


def _misaligned(threads: Blocks, lane: int, reason: str) -> None:
    threads.report(Kind.ALIGNMENT, lane, f"a misaligned access: {reason}")


def box(
    threads: Blocks, lane: int, tensor: Tensor, start: int, corner: Sequence[int], unit: int = PIECE
) -> Transfer:
    """`corner` is outermost first. The units are as large as they can be, up to `unit`."""
    if tensor.map.interleave != "none":
        raise NoSemanticsError("an interleaved tensor map")
    element, sizes, width = type_of(tensor.element), tensor.map.box, SWIZZLES[tensor.map.swizzle]
    if len(corner) != len(sizes):
        threads.fail(lane, f"{len(corner)} coordinates for a tensor map of rank {len(sizes)}")
    if start % _TILE_ALIGNMENT:
        reason = f"TMA needs shared memory at a multiple of {_TILE_ALIGNMENT} bytes"
        _misaligned(threads, lane, reason)
    if corner[-1] * element.size % PIECE:
        _misaligned(
            threads, lane, f"a TMA box must start at a multiple of {PIECE} bytes in its row"
        )
    edges = (corner[-1], tensor.sizes[-1], sizes[-1])
    common = np.gcd.reduce([unit, start, tensor.address, *(edge * element.size for edge in edges)])
    step = max(int(common) // element.size, 1)
    axes = [np.arange(at, at + size) for at, size in zip(corner, sizes, strict=True)]
    axes[-1] = axes[-1][::step]
    far, inside = np.array(tensor.address), np.array(True)
    for indices, size, stride in zip(axes, tensor.sizes, tensor.strides, strict=True):
        far = far[..., None] + indices * stride
        inside = inside[..., None] & (indices >= 0) & (indices < size)
    size, pitch = step * element.size, max(sizes[-1] * element.size, width)
    near = np.arange(far.size // len(axes[-1]))[:, None] * pitch + np.arange(len(axes[-1])) * size
    is_nan = tensor.map.oob == "nan"
    fill = (floats.to_bits(np.nan, element.scalar) if is_nan else 0).to_bytes(
        element.size, "little"
    )
    which = slice(None) if inside.all() else inside.ravel()
    return Transfer(swizzled(start + near.ravel(), width), far.ravel()[which], size, which, fill)


def run_of_bytes(
    threads: Blocks, lane: int, near: int, far: int, count: int, unit: int
) -> Transfer:
    if (near | far | count) % PIECE:
        _misaligned(threads, lane, f"a bulk copy's addresses and size must be multiples of {PIECE}")
        unit = 1 if unit == PIECE else unit
    if count > 2**18:
        threads.fail(lane, f"an access out of bounds: {count:,} bytes do not fit shared memory")
    steps = np.arange(0, count, unit)
    return Transfer(near + steps, far + steps, unit, slice(None))


def load(
    threads: Blocks,
    lane: int,
    transfer: Transfer,
    mbarrier: int,
    ranks: int | None = None,
    reduction: Reduction | None = None,
) -> None:
    """From far to near. With `ranks`, to the same place in each block that it has a bit for."""
    by, shifts = np.array([lane]), [(0, 0)]
    if ranks is not None:
        own = lane % threads.order.team // threads.block_lanes
        count = threads.order.team // threads.block_lanes
        if ranks >> count:
            threads.fail(lane, f"the multicast mask {ranks:#x} names a block outside the cluster")
        places = int(transfer.near[0]) if len(transfer.near) else mbarrier, mbarrier
        shifts = [
            tuple(threads.in_other_block(place, rank - own) for place in places)
            for rank in range(count)
            if ranks >> rank & 1
        ]
    length = len(transfer.near) * transfer.size
    words = np.frombuffer(transfer.fill * (length // len(transfer.fill)), word_type(transfer.size))
    words = words.copy()
    for shift, barrier_shift in shifts:
        barrier = threads.mbarriers.used(mbarrier + barrier_shift, by)
        with threads.acting(barrier.agent("TMA load")):
            words[transfer.inside] = threads.read_words(transfer.far, by, transfer.size)
            if reduction is None:
                threads.write_words(transfer.near + shift, by, words)
        if reduction:
            agent = barrier.agent(TMA_REDUCTION.name, TMA_REDUCTION.flags)
            threads.combine(
                transfer.near, by, transfer.size, lambda old, at: reduction(old, words[at]), agent
            )
        threads.mbarriers.land(barrier, lane, length)


def store(
    threads: Blocks, lane: int, transfer: Transfer, reduction: Reduction | None = None
) -> None:
    """From near to far."""
    by = np.array([lane])
    with threads.acting(TMA_STORE):
        words = threads.read_words(transfer.near[transfer.inside], by, transfer.size)
        threads.began_store(lane)
        if reduction is None:
            threads.write_words(transfer.far, by, words)
    if reduction:
        threads.combine(
            transfer.far,
            by,
            transfer.size,
            lambda old, at: reduction(old, words[at]),
            TMA_REDUCTION,
        )
