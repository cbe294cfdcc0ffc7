"""Mbarriers: their phases, and the order that they give."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

import numpy as np

from explorer.evaluate.findings import Kind
from explorer.evaluate.gpu.order import Clocks, Track, joined
from explorer.evaluate.gpu.races import Agent
from explorer.evaluate.values import Array
from explorer.hardware.barriers import MOST_ARRIVALS, Phases
from explorer.ir.tree import Op

if TYPE_CHECKING:
    from explorer.evaluate.gpu.blocks import Blocks


@dataclass
class Mbarrier(Phases):
    channel: int = 0
    inits: Array | None = None
    """The stamps of its last mbarrier.init, by each lane that ran that."""
    first_use: tuple[Op, int] | None = None
    """With its lane, if that came before any init."""
    gathered: Clocks = field(default_factory=dict)
    seen: Clocks = field(default_factory=dict)
    """What a thread that passes has seen."""
    completed: int = 0
    awaited: int = 0
    """When its last phase ended, and the same for the last that a thread has waited for."""
    last_copy: tuple[int, Op, int] | None = None
    """With its time and its lane."""

    def agent(self, name: str, flags: int = 0, is_async_proxy: bool = True) -> Agent:
        return Agent(name, flags, channel=self.channel, is_async_proxy=is_async_proxy)


class Mbarriers:
    """By their addresses."""

    def __init__(self, threads: Blocks) -> None:
        self._threads = threads
        self.all: dict[int, Mbarrier] = {}
        self._misused: dict[int, int] = {}
        """For the line of an init, that of the one use that is reported."""

    def each(self, addresses: Array) -> Iterator[tuple[int, Array]]:
        """Each address that the running lanes have, with those lanes."""
        lanes = np.flatnonzero(self._threads.mask)
        own = addresses[lanes]
        if len(own) and (own == own[0]).all():
            yield int(own[0]), lanes
        elif len(own):
            order = np.argsort(own, kind="stable")
            for at in np.split(order, np.flatnonzero(np.diff(own[order])) + 1):
                yield int(own[at[0]]), lanes[at]

    def _found(self, address: int, lane: int) -> Mbarrier:
        if address not in self.all:
            self._threads.check_mbarrier(address, lane)
            self.all[address] = Mbarrier(0, 0, channel=self._threads.order.new_channel(lane))
        return self.all[address]

    def init(self, address: int, lanes: Array, count: int) -> None:
        threads, lane = self._threads, int(lanes[0])
        if not 0 < count <= MOST_ARRIVALS:
            threads.fail(lane, f"an mbarrier counts 1 to {MOST_ARRIVALS} arrivals, not {count}")
        barrier = self._found(address, lane)
        if barrier.inits is not None:
            barrier = self.all[address] = Mbarrier(0, 0, channel=barrier.channel)
        barrier.count, barrier.pending = count, barrier.pending + count
        barrier.inits = threads.order.stamps(lanes, threads.tick(), 0, Track.SHARED)
        if barrier.first_use:  # it goes on as if the init had come first
            self._unordered(barrier, *barrier.first_use)
            self.settle(barrier, lane)

    def used(self, address: int, lanes: Array) -> Mbarrier:
        barrier = self._found(address, int(lanes[0]))
        if barrier.inits is None:
            barrier.first_use = barrier.first_use or (self._threads.op, int(lanes[0]))
            return barrier
        order, inits = self._threads.order, barrier.inits
        self._check_intact(address, int(inits[0]), int(lanes[0]))
        if order.is_settled(int(inits[0])):
            return barrier
        for stamp in inits[[0, -1]] if len(inits) > 1 else inits:
            if len(unseen := order.unseen(lanes, np.full(len(lanes), stamp))):
                self._unordered(barrier, self._threads.op, int(lanes[unseen[0]]), int(stamp))
        return barrier

    def _check_intact(self, address: int, init: int, lane: int) -> None:
        threads = self._threads
        if (stamp := threads.races.last_write(*threads.world.memory.find(address), 8)) > init:
            store = threads.races.event(stamp).op
            who = f"{threads.who_made(np.array([stamp]))} on {threads.line_words(store)}"
            reason = f"an overwritten mbarrier: {who} has written to it since its mbarrier.init"
            threads.report(Kind.UNINITIALIZED, lane, reason, store)

    def _unordered(self, barrier: Mbarrier, op: Op, lane: int, stamp: int = 0) -> None:
        assert barrier.inits is not None
        threads, stamp = self._threads, stamp or int(barrier.inits[0])
        init = threads.races.event(stamp).op
        if self._misused.setdefault(init.line, op.line) != op.line:
            return
        reason = (
            "an uninitialized mbarrier: no barrier stands between this use and its mbarrier.init "
            f"by {threads.who_made(np.array([stamp]))} on {threads.line_words(init)}"
        )
        current, threads.op = threads.op, op
        threads.report(Kind.UNINITIALIZED, lane, reason, init)
        threads.op = current

    def report_unfinished(self) -> None:
        """When the blocks end."""
        for barrier in self.all.values():
            if barrier.inits is None and barrier.first_use:
                self._threads.op, lane = barrier.first_use
                reason = "an uninitialized mbarrier: no thread runs its mbarrier.init"
                self._threads.report(Kind.UNINITIALIZED, lane, reason)
            elif barrier.last_copy and barrier.last_copy[0] > barrier.awaited:
                _, self._threads.op, lane = barrier.last_copy
                reason = "the block ends with no wait on its mbarrier that covers this copy"
                if (extra := barrier.landed - barrier.expected) > 0:
                    reason += f"; no expect_tx announces {extra} of the bytes that come"
                self._threads.report(Kind.WAIT, lane, f"a missing wait: {reason}")

    def land(self, barrier: Mbarrier, lane: int, count: int) -> None:
        """After the current op has copied so many bytes."""
        barrier.landed += count
        barrier.last_copy = self._threads.races.timeline.now, self._threads.op, lane
        self.settle(barrier, lane)

    def arrive(self, barrier: Mbarrier, lanes: Array, count: int, releases: bool = True) -> None:
        if releases:
            self._threads.order.flush(lanes)
        barrier.gathered = joined(barrier.gathered, self._threads.order.release(lanes))
        if barrier.count and count > barrier.pending:
            reason = f"{count} come at once to an mbarrier whose phase lacks {barrier.pending}"
            reason = f"too many arrivals: {reason} of its {barrier.count}, so it may end early"
            self._threads.report(Kind.BARRIER, int(lanes[0]), reason)
        barrier.pending -= count
        self.settle(barrier, int(lanes[0]))

    def settle(self, barrier: Mbarrier, lane: int) -> None:
        threads = self._threads
        while barrier.inits is not None and barrier.is_complete:
            if barrier.landed > barrier.expected:
                reason = (
                    f"expect_tx is too low: it is {barrier.expected} bytes and {barrier.landed} "
                    "come, so on a GPU the wait can end before the data is there"
                )
                threads.report(Kind.WAIT, lane, reason)
            barrier.advance()
            barrier.pending += not barrier.count  # all have dropped out, so no other phase ends
            barrier.completed, threads.failed_tests = threads.races.timeline.now, 0
            landed = threads.order.only(lane, barrier.channel, barrier.completed)
            barrier.gathered = barrier.seen = joined(barrier.gathered, landed)

    def passing(self, addresses: Array, parities: Array) -> Array:
        """The lanes whose phase, known by its parity, is over."""
        passing = np.zeros(self._threads.lanes, bool)
        for address, lanes in self.each(addresses):
            barrier = self.used(address, lanes)
            if barrier.inits is not None:
                lanes = lanes[parities[lanes] % 2 != barrier.phase % 2]
                passing[lanes] = True
                barrier.awaited = barrier.completed if len(lanes) else barrier.awaited
                self._threads.order.acquire(lanes, barrier.seen)
        return passing

    def why_closed(self, address: int) -> str:
        barrier = self.all[address]
        if barrier.inits is None:
            return "no thread initializes the mbarrier"
        return f"phase {barrier.phase} of the mbarrier never completes, as {barrier.lacks()}"
