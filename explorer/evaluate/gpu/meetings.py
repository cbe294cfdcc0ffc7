"""Where threads wait for each other: the barriers of a warp, a block or a cluster."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

import numpy as np

from explorer.evaluate.findings import Kind
from explorer.evaluate.gpu.order import MEMORIES, Clocks, joined
from explorer.evaluate.values import Array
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
        self.cluster_arrivals, self.cluster_waits = np.zeros((2, threads.lanes), "i8")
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
        unit = count if count == threads.subgroup else size  # each warp fills such a one alone
        if number == CLUSTER:
            self.cluster_arrivals[lanes] += 1
        for members in np.split(lanes, np.flatnonzero(np.diff(lanes // unit)) + 1)[: len(lanes)]:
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
        if is_forced and (is_alone := threads.mask & ~self._is_waiting[which]).any():
            reason = "a divergent barrier: it waits with no arrival before, so a GPU would hang"
            threads.report(Kind.BARRIER, int(is_alone.argmax()), reason)
        leaving = threads.mask & (self._is_released[which] | is_forced)
        self.cluster_waits += leaving * which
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
        elif 0 < meeting.count < (came := sum(map(len, meeting.lanes))):
            reason = f"{came} threads come to a barrier that counts {meeting.count}"
            threads.report(
                Kind.BARRIER, lane, f"too many arrivals: {reason}, so any may pass first"
            )
        unit = len(absent) if rules.is_uniform else threads.subgroup
        for lanes, op in zip(meeting.lanes, meeting.ops, strict=True) if rules.is_aligned else ():
            is_split = np.isin(lanes // unit, meeting.lanes[-1] // unit)
            if op is not meeting.ops[-1] and is_split.any():
                other = f"{threads.who(int(lanes[is_split][0]))} comes to another"
                reason = f"a divergent barrier: {other}, on {threads.line_words(op)}"
                threads.report(Kind.BARRIER, lane, reason, op)
