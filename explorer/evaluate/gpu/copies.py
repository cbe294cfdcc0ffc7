"""Asynchronous copies: TMA and cp.async. The bytes move at once; `order` knows who may see them."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from explorer.evaluate.gpu.barriers import barrier_addresses, barrier_at
from explorer.evaluate.gpu.table import each_lane, kernel_op
from explorer.evaluate.memory import BUFFER_BITS
from explorer.evaluate.ops.memrefs import Memref, locate
from explorer.evaluate.runner import Tensor
from explorer.evaluate.values import Array, Value, uniform
from explorer.hardware.tensor_map import SWIZZLES, swizzled
from explorer.ir import floats
from explorer.ir.attributes import integer, segments
from explorer.ir.tree import Op
from explorer.ir.types import NoSemanticsError, type_of

if TYPE_CHECKING:
    from explorer.evaluate.gpu.threads import Threads

_TMA_ALIGNMENT = 128


def start_of(threads: Threads, whole: Value, size: int) -> Array:
    memref = Memref.of(whole)
    return np.broadcast_to(memref.base + memref.offset * size, threads.lanes)


def _box(
    threads: Threads, tensor: Tensor, start: int, coordinates: Sequence[Value], lane: int
) -> tuple[Array, Array, Array]:
    """For each element of the box: its place in shared memory and in the tensor, if it has one."""
    if tensor.map.interleave != "none":
        raise NoSemanticsError("an interleaved tensor map")
    if start % _TMA_ALIGNMENT:
        threads.fail(
            lane,
            f"a misaligned access: TMA needs shared memory at a multiple of {_TMA_ALIGNMENT} bytes",
        )
    size, box, width = type_of(tensor.element).size, tensor.map.box, SWIZZLES[tensor.map.swizzle]
    corner = [
        np.int32(each_lane(threads, coordinate)[lane]) for coordinate in reversed(coordinates)
    ]
    if int(corner[-1]) * size % 16:
        threads.fail(
            lane, "a misaligned access: a TMA box must start at a multiple of 16 bytes in its row"
        )
    indices = np.indices(box).reshape(len(box), -1) + np.array(corner)[:, None]
    inside = ((indices >= 0) & (indices < np.array(tensor.sizes)[:, None])).min(0)
    row, column = np.divmod(np.arange(indices.shape[1]), box[-1])
    pitch = max(box[-1] * size, width)
    places = swizzled(start + row * pitch + column * size, width)
    return places, (tensor.address + np.array(tensor.strides) @ indices)[inside], inside


@kernel_op("nvgpu.tma.async.load")
def _load(threads: Threads, op: Op, *values: Value) -> None:
    (target,), (group,), (handle,), coordinates, (index,), multicast, _ = segments(op, values)
    barriers = barrier_addresses(threads, op, group, index)
    starts = start_of(threads, target, op.operand_types[0].element.size)
    for lane in np.flatnonzero(threads.mask).tolist():
        tensor = threads.world.tensors[each_lane(threads, handle)[lane]]
        element, own = type_of(tensor.element), int(threads.block[lane])
        places, origins, inside = _box(threads, tensor, int(starts[lane]), coordinates, lane)
        fill = floats.encode(np.array([np.nan]), element.scalar) if tensor.map.oob == "nan" else 0
        words = np.full(len(places), fill, "u8")
        words[inside] = threads.read(origins, np.array([lane]), element)
        ranks = int(each_lane(threads, multicast[0])[lane]) if multicast else 1 << own
        for block in (rank for rank in range(int(threads.block[-1]) + 1) if ranks >> rank & 1):
            shift = block - own << BUFFER_BITS
            barrier = barrier_at(threads, int(barriers[lane]) + shift, lane)
            with threads.copying(barrier.channel, barrier.phase + 1):
                threads.write(places + shift, np.array([lane]), element, words)
            barrier.landed += len(places) * element.size
            barrier.settle(threads, lane)


@kernel_op("nvgpu.tma.async.store")
def _store(threads: Threads, op: Op, *values: Value) -> None:
    (source,), (handle,), coordinates, _ = segments(op, values)
    starts = start_of(threads, source, op.operand_types[0].element.size)
    for lane in np.flatnonzero(threads.mask).tolist():
        tensor = threads.world.tensors[each_lane(threads, handle)[lane]]
        element, issuer = type_of(tensor.element), np.array([lane])
        places, targets, inside = _box(threads, tensor, int(starts[lane]), coordinates, lane)
        threads.write(targets, issuer, element, threads.read(places[inside], issuer, element))


@kernel_op("nvgpu.device_async_copy")
def _copy(threads: Threads, op: Op, *values: Value) -> Value:
    """Elements past `srcElements` are zeros, and are not read."""
    (target,), to, (source,), at, wanted = segments(op, values)
    target_type, source_type = op.operand_types[0], op.operand_types[1 + len(to)]
    element, count, everyone = target_type.element, integer(op, "dstElements"), threads.mask
    steps = np.arange(count)[None]
    where = steps < wanted[0].signed[:, None] if wanted else steps >= 0
    places = locate(threads, target_type, target, to)
    threads.mask = threads.active(where)
    origins = locate(threads, source_type, source, at)
    reason = f"a misaligned access: cp.async needs multiples of its {count * element.size} bytes"
    threads.fault((origins | places) % (count * element.size) != 0, lambda _: reason)
    threads.mask = everyone
    words = threads.load(origins[:, None] + steps * element.size, element, where)
    lanes = np.flatnonzero(everyone).repeat(count)
    with threads.copying(threads.lanes + lanes, threads.order.committed[lanes] + 1):
        threads.store(places[:, None] + steps * element.size, element, words)
    return uniform(0)


@kernel_op("nvgpu.device_async_create_group nvvm.cp.async.commit.group")
def _commit(threads: Threads, op: Op, *_: Value) -> list[Value]:
    threads.order.committed += threads.mask
    return [uniform(0)] * len(op.results)


@kernel_op("nvgpu.device_async_wait nvvm.cp.async.wait.group")
def _wait(threads: Threads, op: Op, *_: Value) -> None:
    order, lanes = threads.order, np.flatnonzero(threads.mask)
    done = order.committed[lanes] - integer(op, "numGroups") - integer(op, "n")
    own = lanes, threads.lanes + lanes
    order.known[own] = np.maximum(order.known[own], done)
