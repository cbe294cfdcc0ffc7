"""Barriers of a block or a cluster, and mbarriers."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from explorer.evaluate.gpu.table import each_lane, gate, kernel_op, together
from explorer.evaluate.values import Array, Value, wrap
from explorer.hardware.barriers import GROUP, MOST_ARRIVALS, Phases, group_size
from explorer.hardware.model import Team
from explorer.hardware.ops import row_of
from explorer.ir.attributes import word
from explorer.ir.tree import Op

if TYPE_CHECKING:
    from explorer.evaluate.gpu.threads import Threads

_CLUSTER = -2


class Meetings:
    """Threads at barriers. As on a GPU, two barrier ops with one number are one barrier, and a
    thread that has ended is not waited for."""

    def __init__(self, lanes: int) -> None:
        self.at = np.full(lanes, -1)
        self.is_released = np.zeros(lanes, bool)

    def arrive(self, threads: Threads, number: int, count: int = 0) -> None:
        self.at[threads.mask & ~self.is_released] = number
        teams = threads.block * (number != _CLUSTER)
        for team in np.unique(teams[threads.mask]):
            members = threads.running & (teams == team)
            here = np.flatnonzero((teams == team) & (self.at == number))
            if len(here) and (len(here) >= count if count else (self.at[members] == number).all()):
                self.at[here], self.is_released[here] = -1, True
                threads.synchronize(here)

    def leave(self, threads: Threads) -> Array:
        leaving = self.is_released & threads.mask
        self.is_released &= ~leaving
        return leaving


def _first(threads: Threads, value: Value) -> int:
    return int(each_lane(threads, value)[threads.mask.argmax()])


def block_barrier(threads: Threads, op: Op, *values: Value) -> Array:
    if word(op, "execution_scope") == "Subgroup":
        return _warp_barrier(threads, op)
    if op.name == "gpu.all_reduce":
        return together(threads.lanes)(threads)
    threads.meetings.arrive(threads, *([_first(threads, value) for value in values[:2]] or [0]))
    return threads.meetings.leave(threads)


@gate("nvvm.bar.warp.sync")
def _warp_barrier(threads: Threads, *_: object) -> Array:
    is_open = together()(threads)
    for lanes in np.arange(threads.lanes).reshape(-1, threads.subgroup):
        if len(here := lanes[(is_open & threads.mask)[lanes]]):
            threads.synchronize(here)
    return is_open


@kernel_op("nvvm.cluster.arrive nvvm.cluster.arrive.relaxed")
def _cluster_arrive(threads: Threads, _: Op) -> None:
    threads.cluster_meetings.arrive(threads, _CLUSTER)


@gate("nvvm.cluster.wait")
def _cluster_wait(threads: Threads, _: Op) -> Array:
    meetings = threads.cluster_meetings
    if (meetings.at[threads.mask] == _CLUSTER).any():  # those that it waits for may have ended
        meetings.arrive(threads, _CLUSTER)
    return meetings.leave(threads)


@kernel_op(
    "gpu.barrier nvvm.barrier0 nvvm.barrier spirv.ControlBarrier nvvm.bar.warp.sync "
    "nvvm.cluster.wait nvgpu.mbarrier.try_wait.parity spirv.MemoryBarrier nvvm.memory.barrier "
    "nvvm.fence.proxy nvvm.fence.mbarrier.init nvvm.fence.sc.cluster nvvm.setmaxregister "
    "nvvm.wgmma.fence.aligned nvvm.wgmma.commit.group.sync.aligned "
    "nvvm.wgmma.wait.group.sync.aligned nvvm.cp.async.bulk.commit.group "
    "nvvm.cp.async.bulk.wait_group nvgpu.tma.prefetch.descriptor nvgpu.tma.fence.descriptor"
)
def _nothing_more(*_: object) -> None:
    """Their gates did the work, or what they wait for is done at once here."""


@dataclass
class Mbarrier(Phases):
    channel: int = 0
    gathered: Array | None = None
    seen: Array | None = None
    """What a thread that passes has seen."""

    def settle(self, threads: Threads, lane: int) -> None:
        while self.is_complete:
            if self.landed > self.expected:
                threads.warn(
                    lane,
                    f"expect_tx is too low: it is {self.expected} bytes and {self.landed} come, so "
                    "on a GPU the wait can end early, and a read after it is an early read",
                )
            self.advance()
            self.gathered = self.seen = self._joined(threads.order.known[0] * 0)
            self.seen[self.channel] = self.phase

    def _joined(self, seen: Array) -> Array:
        if self.gathered is not None:
            seen[: len(self.gathered)] = np.maximum(seen[: len(self.gathered)], self.gathered)
        return seen

    def arrive(self, threads: Threads, lanes: Array, expected: int = 0, count: int = 0) -> None:
        self.gathered = self._joined(threads.order.release(lanes))
        self.expected, self.pending = self.expected + expected, self.pending - (count or len(lanes))
        self.settle(threads, int(lanes[0]))


def barrier_addresses(threads: Threads, op: Op, group: Value, index: Value) -> Array:
    count = next(group_size(type_) for type_ in op.operand_types if type_.name == GROUP)
    reason = "an access out of bounds: mbarrier {} of a group of " + str(count)
    each = each_lane(threads, index)
    threads.fault(threads.mask & (index.bits >= count), lambda lane: reason.format(each[lane]))
    return each_lane(threads, group) + 8 * each


def _by_barrier(
    threads: Threads, op: Op, group: Value, index: Value
) -> Iterator[tuple[int, Array]]:
    addresses = barrier_addresses(threads, op, group, index)
    for address in np.unique(addresses[threads.mask]).tolist():
        yield address, np.flatnonzero(threads.mask & (addresses == address))


def barrier_at(threads: Threads, address: int, lane: int) -> Mbarrier:
    if address not in threads.mbarriers:
        threads.fail(lane, "the mbarrier is used before its mbarrier.init")
    return threads.mbarriers[address]


@kernel_op("nvgpu.mbarrier.create")
def _create(threads: Threads, op: Op) -> Value:
    return Value(wrap(threads.shared(op, "an mbarrier", 8 * group_size(op.types[0])), 64))


@kernel_op("nvgpu.mbarrier.init")
def _init(threads: Threads, op: Op, group: Value, count: Value, index: Value) -> None:
    for address, lanes in _by_barrier(threads, op, group, index):
        wanted = int(each_lane(threads, count)[lanes[0]])
        if not 0 < wanted <= MOST_ARRIVALS:
            threads.fail(
                int(lanes[0]), f"an mbarrier counts 1 to {MOST_ARRIVALS} arrivals, not {wanted}"
            )
        channel = threads.order.channel(address)
        threads.mbarriers[address] = Mbarrier(wanted, wanted, channel=channel)


@kernel_op("nvgpu.mbarrier.arrive nvgpu.mbarrier.arrive.nocomplete")
def _arrive(
    threads: Threads, op: Op, group: Value, index: Value, count: Value | None = None
) -> Value:
    """The token is the phase that the thread arrived in."""
    tokens = np.zeros(threads.lanes, "u8")
    for address, lanes in _by_barrier(threads, op, group, index):
        barrier = barrier_at(threads, address, int(lanes[0]))
        tokens[lanes] = barrier.phase
        arrivals = int(each_lane(threads, count)[lanes].sum()) if count else 0
        barrier.arrive(threads, lanes, count=arrivals)
    return Value(tokens)


@kernel_op("nvgpu.mbarrier.arrive.expect_tx")
def _expect(threads: Threads, op: Op, group: Value, size: Value, index: Value) -> None:
    for address, lanes in _by_barrier(threads, op, group, index):
        expected = int(each_lane(threads, size)[lanes].sum())
        barrier_at(threads, address, int(lanes[0])).arrive(threads, lanes, expected)


def _passing(threads: Threads, op: Op, group: Value, index: Value, parity: Value) -> Array:
    """The lanes whose phase, known by its parity, is over."""
    passing = np.zeros(threads.lanes, bool)
    for address, lanes in _by_barrier(threads, op, group, index):
        if barrier := threads.mbarriers.get(address):
            lanes = lanes[each_lane(threads, parity)[lanes] % 2 != barrier.phase % 2]
            passing[lanes] = True
            if barrier.seen is not None:
                threads.order.acquire(lanes, barrier.seen)
    return passing


@gate("nvgpu.mbarrier.try_wait.parity")
def _wait(threads: Threads, op: Op, group: Value, parity: Value, _: Value, index: Value) -> Array:
    return _passing(threads, op, group, index, parity)


@gate("nvgpu.mbarrier.test.wait")
def _before_test(threads: Threads, op: Op, group: Value, token: Value, index: Value) -> Array:
    """A test that would fail is put off while any other thread can go on."""
    is_forced, threads.forces_tests = threads.forces_tests, False
    return _passing(threads, op, group, index, token) | is_forced


@kernel_op("nvgpu.mbarrier.test.wait")
def _test(threads: Threads, op: Op, group: Value, token: Value, index: Value) -> Value:
    return Value(wrap(_passing(threads, op, group, index, token), 1))


def why_waiting(threads: Threads, op: Op, values: Mapping[str, Value], lane: int) -> str:
    row = row_of(op.name)
    if (operands := row.operands_of(op)).barrier:
        group, slot = values[operands.barrier], values[operands.slot]
        address = int(barrier_addresses(threads, op, group, slot)[lane])
        barrier = threads.mbarriers.get(address)
        if barrier is None:
            return "no thread initializes the mbarrier"
        return f"phase {barrier.phase} of the mbarrier never completes, as {barrier.lacks()}"
    others = "the barrier" if row.team in (Team.BLOCK, Team.CLUSTER) else "its warp"
    return f"other threads of {others} never come here"
