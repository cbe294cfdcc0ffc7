"""The ops of barriers, mbarriers and fences."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

import numpy as np

from explorer.evaluate.gpu.mbarriers import Mbarrier
from explorer.evaluate.gpu.meetings import CLUSTER, Rules, team_gate
from explorer.evaluate.gpu.order import MEMORIES, Track
from explorer.evaluate.gpu.table import each_lane, gate, kernel_op
from explorer.evaluate.values import Array, Value, uniform, wrap
from explorer.hardware.barriers import GROUP, group_size
from explorer.ir.attributes import flags, word
from explorer.ir.tree import Op
from explorer.ir.types import NoSemanticsError

if TYPE_CHECKING:
    from explorer.evaluate.gpu.threads import Threads

RELEASES = {"Release", "AcquireRelease", "SequentiallyConsistent"}
_STORAGE = {"WorkgroupMemory": Track.SHARED, "UniformMemory": Track.GLOBAL}
_SPACES = {"workgroup": Track.SHARED, "global": Track.GLOBAL}


def _memories(op: Op) -> tuple[Track, ...]:
    """A barrier that names storage classes or address spaces orders only those."""
    if not op.name.startswith("spirv."):
        spaces = op.attributes.get("address_spaces")
        return tuple(track for name, track in _SPACES.items() if spaces is None or name in spaces)
    if word(op, "memory_scope") == "Invocation":
        return ()
    named = flags(op, "memory_semantics")
    is_ordering = named & {"Acquire", *RELEASES}
    return tuple(track for name, track in _STORAGE.items() if is_ordering and name in named)


def block_barrier(threads: Threads, op: Op, *values: Value) -> Array:
    is_near = word(op, "execution_scope") == "Subgroup"
    # After a fence of its own, a thread's accesses go with any barrier of the block.
    if is_near or (word(op, "memory_scope") == "Subgroup" and not threads.has_fenced.any()):
        size = threads.subgroup if is_near else threads.block_lanes
        is_open = team_gate(threads, size, needs_all=False)
        threads.order.flush(threads.mask & is_open, _memories(op))
        threads.order.converge(threads.mask & is_open, threads.running)
        return is_open
    if op.results and op.name == "nvvm.barrier":
        raise NoSemanticsError(f"{op.name} with a reduction")
    number, count, *_ = *(values if op.name == "nvvm.barrier" else ()), uniform(0), uniform(0)
    rules = Rules(_memories(op), is_uniform=not op.name.startswith("nvvm."))
    return threads.barriers.meet(number.bits, count.bits, rules)


@kernel_op("nvvm.barrier.arrive")
def _arrive_at_barrier(threads: Threads, _: Op, *values: Value) -> None:
    number, count = (uniform(0), *values)[-2:]
    threads.barriers.meet(number.bits, count.bits, Rules(), waits=False)


@gate("nvvm.bar.warp.sync")
def _warp_barrier(threads: Threads, _: Op, members: Value) -> Array:
    return threads.barriers.warp(members.bits)


@kernel_op("nvvm.cluster.arrive nvvm.cluster.arrive.relaxed")
def _cluster_arrive(threads: Threads, op: Op) -> None:
    rules = Rules(() if op.name.endswith("relaxed") else MEMORIES, is_aligned=False)
    threads.barriers.arrive(CLUSTER, 0, rules, waits=True)


@gate("nvvm.cluster.wait")
def _cluster_wait(threads: Threads, _: Op) -> Array:
    return threads.barriers.wait(CLUSTER, Rules(is_aligned=False))


@kernel_op("spirv.MemoryBarrier nvvm.memory.barrier nvvm.fence.mbarrier.init nvvm.fence.sc.cluster")
def _fence(threads: Threads, op: Op) -> None:
    threads.fence(_memories(op))


@kernel_op("nvvm.fence.proxy")
def _proxy_fence(threads: Threads, op: Op) -> None:
    kind = op.attributes["kind"]
    if "async" in kind:
        threads.fence_proxy(next((space for space in ("shared", "global") if space in kind), ""))


@kernel_op(
    "gpu.barrier nvvm.barrier0 nvvm.barrier spirv.ControlBarrier nvvm.bar.warp.sync "
    "nvvm.cluster.wait nvgpu.mbarrier.try_wait.parity nvvm.setmaxregister "
    "nvvm.wgmma.fence.aligned nvgpu.tma.prefetch.descriptor nvgpu.tma.fence.descriptor"
)
def _nothing_more(*_: object) -> None:
    """Their gates did the work, or they change nothing that is modelled."""


def barrier_addresses(threads: Threads, op: Op, group: Value, index: Value) -> Array:
    count = next(group_size(type_) for type_ in op.operand_types if type_.name == GROUP)
    reason = "an access out of bounds: mbarrier {} of a group of " + str(count)
    each = each_lane(threads, index)
    threads.fault(index.bits >= count, lambda lane: reason.format(each[lane]))
    return each_lane(threads, group) + 8 * each


def _used(threads: Threads, op: Op, group: Value, index: Value) -> Iterator[tuple[Mbarrier, Array]]:
    for address, lanes in threads.mbarriers.each(barrier_addresses(threads, op, group, index)):
        yield threads.mbarriers.used(address, lanes), lanes


@kernel_op("nvgpu.mbarrier.create")
def _create(threads: Threads, op: Op) -> Value:
    return Value(wrap(threads.shared(op, "an mbarrier", 8 * group_size(op.types[0])), 64))


@kernel_op("nvgpu.mbarrier.init")
def _init(threads: Threads, op: Op, group: Value, count: Value, index: Value) -> None:
    for address, lanes in threads.mbarriers.each(barrier_addresses(threads, op, group, index)):
        threads.mbarriers.init(address, lanes, int(each_lane(threads, count)[lanes[0]]))


@kernel_op("nvgpu.mbarrier.arrive nvgpu.mbarrier.arrive.nocomplete")
def _arrive(
    threads: Threads, op: Op, group: Value, index: Value, count: Value | None = None
) -> Value:
    """The token is the phase that the thread arrived in."""
    tokens = np.zeros(threads.lanes, "u8")
    for barrier, lanes in _used(threads, op, group, index):
        tokens[lanes] = barrier.phase
        arrivals = int(each_lane(threads, count)[lanes].sum()) if count else len(lanes)
        threads.mbarriers.arrive(barrier, lanes, arrivals)
    return Value(tokens)


@kernel_op("nvgpu.mbarrier.arrive.expect_tx")
def _expect(threads: Threads, op: Op, group: Value, size: Value, index: Value) -> None:
    for barrier, lanes in _used(threads, op, group, index):
        barrier.expected += int(each_lane(threads, size)[lanes].sum())
        threads.mbarriers.arrive(barrier, lanes, len(lanes))


def _passing(threads: Threads, op: Op, group: Value, index: Value, parity: Value) -> Array:
    addresses = threads.waits_on[op] = barrier_addresses(threads, op, group, index)
    return threads.mbarriers.passing(addresses, each_lane(threads, parity))


@gate("nvgpu.mbarrier.try_wait.parity")
def _wait(threads: Threads, op: Op, group: Value, parity: Value, _: Value, index: Value) -> Array:
    return _passing(threads, op, group, index, parity)


@gate("nvgpu.mbarrier.test.wait")
def _before_test(threads: Threads, op: Op, group: Value, token: Value, index: Value) -> Array:
    """A test that would fail is put off while any other thread can go on."""
    return _passing(threads, op, group, index, token) | threads.take_force()


@kernel_op("nvgpu.mbarrier.test.wait")
def _test(threads: Threads, op: Op, group: Value, token: Value, index: Value) -> Value:
    return Value(wrap(_passing(threads, op, group, index, token), 1))
