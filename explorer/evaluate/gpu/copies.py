"""The ops of asynchronous copies, TMA and cp.async, and the waits for their groups."""

from __future__ import annotations

import functools
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

import numpy as np

from explorer.evaluate.gpu import tma
from explorer.evaluate.gpu.barriers import barrier_addresses
from explorer.evaluate.gpu.order import Track
from explorer.evaluate.gpu.races import CP_ASYNC
from explorer.evaluate.gpu.table import each_lane, kernel_op
from explorer.evaluate.ops.memrefs import Memref, locate
from explorer.evaluate.values import Array, Value, uniform
from explorer.ir.attributes import integer, is_set, segments
from explorer.ir.tree import Op

if TYPE_CHECKING:
    from explorer.evaluate.gpu.threads import Threads


def start_of(threads: Threads, whole: Value, size: int) -> Array:
    memref = Memref.of(whole)
    return np.broadcast_to(memref.base + memref.offset * size, threads.lanes)


def _boxes(
    threads: Threads, op: Op, tile: Value, handle: Value, coordinates: Sequence[Value]
) -> Iterator[tuple[int, tma.Transfer]]:
    starts = start_of(threads, tile, op.operand_types[0].element.size)
    for lane in np.flatnonzero(threads.mask).tolist():
        tensor = threads.world.tensors[each_lane(threads, handle)[lane]]
        corner = [int(np.int32(each_lane(threads, at)[lane])) for at in reversed(coordinates)]
        yield lane, tma.box(threads, lane, tensor, int(starts[lane]), corner)


@kernel_op("nvgpu.tma.async.load")
def _load(threads: Threads, op: Op, *values: Value) -> None:
    (target,), (group,), (handle,), coordinates, (index,), multicast, _ = segments(op, values)
    barriers = barrier_addresses(threads, op, group, index)
    for lane, transfer in _boxes(threads, op, target, handle, coordinates):
        ranks = int(each_lane(threads, multicast[0])[lane]) if multicast else None
        tma.load(threads, lane, transfer, int(barriers[lane]), ranks)


@kernel_op("nvgpu.tma.async.store")
def _store(threads: Threads, op: Op, *values: Value) -> None:
    (source,), (handle,), coordinates, _ = segments(op, values)
    for lane, transfer in _boxes(threads, op, source, handle, coordinates):
        tma.store(threads, lane, transfer)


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
    size = max(count * element.bits // 8, 1)
    threads.misaligned(
        (origins | places) % size != 0, f"cp.async needs multiples of its {size} bytes"
    )
    threads.mask = everyone
    with threads.acting(CP_ASYNC):
        words = threads.load(origins[:, None] + steps * element.size, element, where)
        threads.store(places[:, None] + steps * element.size, element, words)
    return uniform(0)


_GROUPS = {
    Track.COPY: (
        "nvgpu.device_async_create_group nvvm.cp.async.commit.group",
        "nvgpu.device_async_wait nvvm.cp.async.wait.group",
    ),
    Track.BULK_READ: ("nvvm.cp.async.bulk.commit.group", "nvvm.cp.async.bulk.wait_group"),
    Track.WGMMA: ("nvvm.wgmma.commit.group.sync.aligned", "nvvm.wgmma.wait.group.sync.aligned"),
}
"""The ops that commit a group, and those that wait for groups."""


def _commit(track: Track, threads: Threads, op: Op, *_: Value) -> list[Value]:
    threads.commit(track)
    return [uniform(0)] * len(op.results)


def _wait(track: Track, threads: Threads, op: Op, *_: Value) -> None:
    pending = sum(integer(op, key) for key in ("numGroups", "n", "group"))
    threads.wait_groups(track, pending, only_reads=is_set(op, "read"))


for _track, _names in _GROUPS.items():
    for _handler, _ops in zip((_commit, _wait), _names, strict=True):
        kernel_op(_ops)(functools.partial(_handler, _track))
