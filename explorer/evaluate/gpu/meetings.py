"""Where threads wait for each other: barriers of a warp, a block or a cluster, and mbarriers."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

import numpy as np

from explorer.evaluate.findings import Kind
from explorer.evaluate.gpu.order import MEMORIES, Clocks, Track, joined
from explorer.evaluate.gpu.races import Agent
from explorer.evaluate.values import Array
from explorer.hardware.barriers import MOST_ARRIVALS, Phases
from explorer.ir.tree import Op

if TYPE_CHECKING:
    from explorer.evaluate.gpu.blocks import Blocks

_BARRIERS = 16
CLUSTER = -1
"""In place of a barrier's number."""


def team_gate(threads: Blocks, size: int, needs_all: bool = True) -> Array:
    """Opens for each `size` threads of a block once all that still run have come."""
    if threads.mask.all():
        return threads.mask
    teams = threads.block * threads.block_lanes + threads.thread // size
    is_open = np.bincount(teams, threads.running & ~threads.mask)[teams] == 0
    present = np.bincount(teams, threads.mask)[teams]
    is_open |= (is_forced := threads.take_force())
    if needs_all and (is_short := threads.mask & is_open & (present < size)).any():
        lane = int(is_short.argmax())
        reason = f"it needs all of {size} threads, and only {int(present[lane])} run it"
        reason += ", so a GPU would hang" * is_forced
        threads.report(Kind.BARRIER, lane, f"a divergent warp-wide op: {reason}")
    return is_open


def lane_bits(mask: Array) -> Array:
    """For each lane, a bit for each lane of its warp that is in `mask`."""
    return np.packbits(mask, bitorder="little").view("u4").repeat(32).astype("u8")


def member_gate(threads: Blocks, members: Array) -> Array:
    """Opens once all running lanes that `members` has a bit for have come."""
    if threads.mask.all():
        return threads.mask
    is_open = members & lane_bits(threads.running & ~threads.mask) == 0
    return is_open | forced(threads, members, threads.mask)


def forced(threads: Blocks, members: Array, here: Array) -> bool:
    if is_forced := threads.take_force():
        missing, lane = members & lane_bits(threads.running & ~here), int(threads.mask.argmax())
        reason = f"the lanes {int(missing[lane]):#010x} of its mask never come, so a GPU would hang"
        threads.report(Kind.BARRIER, lane, f"a divergent warp-wide op: {reason}")
    return is_forced


@dataclass
class _Meeting:
    count: int
    lanes: list[Array] = field(default_factory=list)
    ops: list[Op] = field(default_factory=list)
    clocks: Clocks = field(default_factory=dict)


@dataclass(frozen=True)
class Rules:
    """How an op takes part in a barrier."""

    memories: Sequence[int] = MEMORIES
    """The tracks whose accesses it orders."""
    is_uniform: bool = False
    """Whether the whole block must come to this very op. In PTX, whole warps may have ended."""
    is_aligned: bool = True
    """Whether each warp must come to it as one."""


class Barriers:
    """As on a GPU, two ops with one number are one barrier, and a thread that has ended is not
    waited for."""

    def __init__(self, threads: Blocks) -> None:
        self._threads = threads
        self._open: dict[tuple[int, int], _Meeting] = {}
        self._is_waiting = np.zeros((2, threads.lanes), bool)
        """Whether it has arrived and not yet left, at its block's barriers and at its cluster's."""
        self._is_released = self._is_waiting.copy()
        self._in_warp = self._is_waiting.copy()
        """The same two, at its warp's barrier."""
        self._news: list[tuple[Array, Clocks]] = []
        """What the lanes of a cluster learn once they wait."""

    def meet(self, numbers: Array, counts: Array, rules: Rules, waits: bool = True) -> Array:
        """A gate. Each warp names its barrier, and how many threads take part, or 0 for all."""
        threads, everyone = self._threads, self._threads.mask
        keys, leaving = threads.each(counts << 32 | numbers), np.zeros(threads.lanes, bool)
        own = keys[everyone]
        for key in own[:1].tolist() if (own == own[0]).all() else np.unique(own).tolist():
            threads.mask, (count, number) = everyone & (keys == key), divmod(key, 2**32)
            if number >= _BARRIERS or count % threads.subgroup:
                reason = f"barriers 0 to {_BARRIERS - 1} count whole warps"
                lane = int(threads.mask.argmax())
                threads.fail(lane, f"barrier {number} of {count} threads does not exist: {reason}")
            if waits:
                leaving |= self._sync(number, count, rules)
            else:
                self.arrive(number, count, rules, waits=False)
        threads.mask = everyone
        return leaving

    def _sync(self, number: int, count: int, rules: Rules) -> Array:
        threads = self._threads
        is_whole = count in (0, threads.block_lanes) and threads.order.team == threads.block_lanes
        is_quiet = not (self._open or self._is_waiting.any())
        if is_whole and is_quiet and np.array_equal(threads.mask, threads.alive):
            threads.order.flush(slice(None), rules.memories)
            threads.order.synchronize_teams()
            return threads.mask
        self.arrive(number, count, rules, waits=True)
        return self.wait(number, rules)

    def warp(self, members: Array) -> Array:
        """The gate of `bar.warp.sync`. The lanes in `members` may each come to another."""
        threads, (is_waiting, is_released) = self._threads, self._in_warp
        if threads.mask.all() and not is_released.any():
            is_waiting[:] = False
            threads.converge()
            return threads.mask
        is_waiting |= threads.mask & ~is_released
        is_due = members & lane_bits(threads.running & ~is_waiting) == 0
        is_due = threads.mask & is_waiting & (is_due | forced(threads, members, is_waiting))
        named = np.bitwise_or.reduce((members * is_due).reshape(-1, 32), 1).astype("u4")
        met = is_due | is_waiting & np.unpackbits(named.view("u1"), bitorder="little").view(bool)
        threads.order.flush(met)
        threads.order.converge(met, threads.running)
        leaving = threads.mask & (is_released | met)
        is_released[:], is_waiting[:] = (is_released | met) & ~leaving, is_waiting & ~met
        return leaving

    def _size(self, number: int) -> int:
        return self._threads.order.team if number == CLUSTER else self._threads.block_lanes

    def arrive(self, number: int, count: int, rules: Rules, waits: bool) -> None:
        threads, size = self._threads, self._size(number)
        is_waiting = self._is_waiting[int(number == CLUSTER)]
        lanes = np.flatnonzero(threads.mask & ~is_waiting)
        is_waiting[lanes] = waits
        threads.order.flush(lanes, rules.memories)
        for members in np.split(lanes, np.flatnonzero(np.diff(lanes // size)) + 1)[: len(lanes)]:
            team = int(members[0]) // size
            meeting = self._open.setdefault((team, number), _Meeting(count))
            meeting.lanes.append(members)
            meeting.ops.append(threads.op)
            meeting.clocks = joined(meeting.clocks, threads.order.release(members))
            self._settle(team, number, rules)

    def wait(self, number: int, rules: Rules) -> Array:
        threads, which = self._threads, int(number == CLUSTER)
        is_forced = threads.take_force()
        for team in np.unique(np.flatnonzero(threads.mask) // self._size(number)).tolist():
            if (team, number) in self._open:
                self._settle(team, number, rules, is_forced)
        leaving = threads.mask & (self._is_released[which] | is_forced)
        self._is_released[which, leaving] = self._is_waiting[which, leaving] = False
        for lanes, clocks in self._news if which else ():
            threads.order.acquire(lanes[leaving[lanes]], clocks)
        self._news = [news for news in self._news if self._is_released[1, news[0]].any()]
        return leaving

    def _settle(self, team: int, number: int, rules: Rules, is_forced: bool = False) -> None:
        threads, meeting, size = self._threads, self._open[team, number], self._size(number)
        span, warp = slice(team * size, (team + 1) * size), threads.subgroup
        came = np.zeros(size, bool)
        came[np.concatenate(meeting.lanes) - span.start] = True
        is_due = (threads.running[span] & ~came).reshape(-1, warp).any(1)
        has_come, count = came.reshape(-1, warp).any(1), meeting.count
        is_full = (has_come & ~is_due).sum() * warp >= count if count else not is_due.any()
        is_forced &= not is_full
        if not (is_full or is_forced):
            return
        del self._open[team, number]
        absent = threads.alive[span] & ~came
        if not is_forced and (meeting.count or not rules.is_uniform):
            absent &= has_come.repeat(warp) & rules.is_aligned
        self._judge(meeting, absent, span.start, rules, is_forced)
        ended = span.start + np.flatnonzero(~threads.running[span])
        clocks, which = meeting.clocks, int(number == CLUSTER)
        if len(ended) and not meeting.count:
            threads.order.flush(ended)
            clocks = joined(clocks, threads.order.release(ended))
        lanes = span.start + np.flatnonzero(came & self._is_waiting[which, span])
        self._is_released[which, lanes] = True
        if which:
            self._news.append((lanes, clocks))
        else:
            threads.order.acquire(lanes, clocks)

    def _judge(
        self, meeting: _Meeting, absent: Array, first: int, rules: Rules, is_forced: bool
    ) -> None:
        threads, lane = self._threads, int(meeting.lanes[-1][0])
        if absent.any() or is_forced:
            came = sum(map(len, meeting.lanes))
            wanted = meeting.count or came + int(absent.sum())
            reason = f"a divergent barrier: only {came} of {wanted} threads reach it"
            if absent.any():
                fate = "does not, so a GPU would hang" if is_forced else "never does"
                missing = absent & threads.running[first : first + len(absent)]
                other = int((missing if missing.any() else absent).argmax())
                reason += f"; {threads.who(first + other)} {fate}"
            threads.report(Kind.BARRIER, lane, reason)
        unit = len(absent) if rules.is_uniform else threads.subgroup
        for lanes, op in zip(meeting.lanes, meeting.ops, strict=True) if rules.is_aligned else ():
            is_split = np.isin(lanes // unit, meeting.lanes[-1] // unit)
            if op is not meeting.ops[-1] and is_split.any():
                other = f"{threads.who(int(lanes[is_split][0]))} comes to another"
                reason = f"a divergent barrier: {other}, on {threads.line_words(op)}"
                threads.report(Kind.BARRIER, lane, reason, op)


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
    """When its last phase ended."""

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
        if order.is_settled(int(inits[0])):
            return barrier
        for stamp in inits[[0, -1]] if len(inits) > 1 else inits:
            if len(unseen := order.unseen(lanes, np.full(len(lanes), stamp))):
                self._unordered(barrier, self._threads.op, int(lanes[unseen[0]]), int(stamp))
        return barrier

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

    def report_unused(self) -> None:
        """When the blocks end."""
        for barrier in self.all.values():
            if barrier.inits is None and barrier.first_use:
                self._threads.op, lane = barrier.first_use
                reason = "an uninitialized mbarrier: no thread runs its mbarrier.init"
                self._threads.report(Kind.UNINITIALIZED, lane, reason)

    def arrive(self, barrier: Mbarrier, lanes: Array, count: int, releases: bool = True) -> None:
        if releases:
            self._threads.order.flush(lanes)
        barrier.gathered = joined(barrier.gathered, self._threads.order.release(lanes))
        barrier.pending -= count
        self.settle(barrier, int(lanes[0]))

    def settle(self, barrier: Mbarrier, lane: int) -> None:
        threads = self._threads
        while barrier.count and barrier.is_complete:
            if barrier.landed > barrier.expected:
                reason = (
                    f"expect_tx is too low: it is {barrier.expected} bytes and {barrier.landed} "
                    "come, so on a GPU the wait can end before the data is there"
                )
                threads.report(Kind.WAIT, lane, reason)
            barrier.advance()
            barrier.completed, threads.failed_tests = threads.races.timeline.now, 0
            landed = threads.order.only(lane, barrier.channel, barrier.completed)
            barrier.gathered = barrier.seen = joined(barrier.gathered, landed)

    def passing(self, addresses: Array, parities: Array) -> Array:
        """The lanes whose phase, known by its parity, is over."""
        passing = np.zeros(self._threads.lanes, bool)
        for address, lanes in self.each(addresses):
            barrier = self.used(address, lanes)
            if barrier.count:
                lanes = lanes[parities[lanes] % 2 != barrier.phase % 2]
                passing[lanes] = True
                self._threads.order.acquire(lanes, barrier.seen)
        return passing

    def why_closed(self, address: int) -> str:
        barrier = self.all[address]
        if not barrier.count:
            return "no thread initializes the mbarrier"
        return f"phase {barrier.phase} of the mbarrier never completes, as {barrier.lacks()}"
