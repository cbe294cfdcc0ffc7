"""Conflicting accesses with no order between them, whatever order the threads took."""

from __future__ import annotations

import functools
from collections import Counter
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from explorer.evaluate.findings import Kind
from explorer.evaluate.gpu.order import (
    COLLECTIVE,
    FENCED,
    STRONG,
    TIME_SHIFT,
    WRITE,
    Clocks,
    Timeline,
    Track,
    joined,
    lanes_of,
)
from explorer.evaluate.gpu.shadow import Entry, Shadow, spread
from explorer.evaluate.memory import Buffer, Part
from explorer.evaluate.values import Array
from explorer.ir.tree import Op

if TYPE_CHECKING:
    from explorer.evaluate.gpu.blocks import Blocks

_NOTHING: Clocks = {}
_MOST_NAMED = 8
"""Of the earlier ops that one access conflicts with."""


@dataclass(frozen=True)
class Agent:
    """What makes an access for a thread."""

    name: str = ""
    flags: int = 0
    tracks: tuple[Track, Track] | None = None
    """Of its reads and of its writes, if it is asynchronous."""
    channel: int = 0
    """In place of tracks, that of the mbarrier that it signals."""
    is_async_proxy: bool = False
    takes_padding: bool = False
    """It reads more than it uses."""

    @property
    def is_asynchronous(self) -> bool:
        return bool(self.tracks or self.channel)


THREAD, ATOMIC, MATRIX = Agent(), Agent("atomic", STRONG), Agent("matrix", COLLECTIVE)
CP_ASYNC = Agent("cp.async", 0, (Track.COPY, Track.COPY))
TMA_STORE = Agent("TMA store", 0, (Track.BULK_READ, Track.BULK_WRITE), is_async_proxy=True)
TMA_REDUCTION = Agent("TMA reduction", STRONG, TMA_STORE.tracks, is_async_proxy=True)
WGMMA = Agent("wgmma", 0, (Track.WGMMA, Track.WGMMA), is_async_proxy=True)


@dataclass(frozen=True, slots=True)
class Event:
    op: Op
    agent: Agent
    is_write: bool

    def __str__(self) -> str:
        if self.agent.is_asynchronous:
            return self.agent.name
        return " ".join(filter(None, [self.agent.name, "write" if self.is_write else "read"]))


class Races:
    """Of one launch."""

    def __init__(self) -> None:
        self.timeline = Timeline()
        self._events: list[Event] = []
        self.bytes_read: Counter[int] = Counter()
        """By the threads' own loads, for each line."""
        self._shadows: dict[Buffer, Shadow] = {}
        self._released: dict[int, Clocks] = {}

    def tick(self, op: Op, agent: Agent = THREAD, is_write: bool = False) -> int:
        self._events.append(Event(op, agent, is_write))
        self.timeline.now += 1
        return self.timeline.now

    def event(self, stamp: int) -> Event:
        return self._events[(stamp >> TIME_SHIFT) - 1]

    def writer(self, buffer: Buffer, offset: int) -> Op | None:
        """The op that last wrote a byte."""
        shadow = self._shadows.get(buffer)
        if shadow is None or shadow.writes is None:
            return None
        granule = np.array([offset // shadow.granule])
        stamps = np.append(shadow.strong.at(granule)[1], shadow.writes[granule])
        last = int(stamps[stamps & WRITE != 0].max(initial=0))
        return self.event(last).op if last else None

    def last_write(self, buffer: Buffer, offset: int, size: int) -> int:
        """The stamp of the last weak write to any of these bytes, or 0."""
        if (shadow := self._shadows.get(buffer)) is None or shadow.writes is None:
            return 0
        first, last = (at // shadow.granule for at in (offset, offset + size - 1))
        return int(shadow.writes[first : last + 1].max())

    def next_blocks(self) -> None:
        """One access to each place stands for all that the blocks before have made."""
        self._shadows = {key: kept for key, kept in self._shadows.items() if not key.is_freed}
        for shadow in self._shadows.values():
            shadow.weak.fold()
            shadow.strong.fold()

    def release_at(self, addresses: Array, clocks: Clocks) -> None:
        both: dict[int, tuple[Clocks, Clocks]] = {}
        for address in set(addresses.tolist()):
            before = self._released.get(address, _NOTHING)
            if id(before) not in both:
                both[id(before)] = before, joined(before, clocks)
            self._released[address] = both[id(before)][1]

    def released_at(self, addresses: Array) -> Clocks:
        found = (self._released.get(address, {}) for address in set(addresses.tolist()))
        return functools.reduce(joined, {id(clocks): clocks for clocks in found}.values(), {})

    def watch(
        self, threads: Blocks, part: Part, lanes: Array, words: Array | None, remembers: bool = True
    ) -> None:
        """Before a read, or before a write of `words`. `lanes` has one for each, or one for all."""
        if (shadow := self._shadows.get(part.buffer)) is None:
            shadow = self._shadows[part.buffer] = Shadow(len(part.buffer.data), part.size)
        access = _Access(self, threads, shadow, part, lanes, words is not None)
        if words is None:
            self.bytes_read[threads.op.line] += (
                len(part.indices) * part.size * (not threads.agent.is_asynchronous)
            )
            access.read()
            if remembers:
                access.remember()
        elif access.flags & STRONG:
            access.write_strongly()
        else:
            access.write(words)


class _Access:
    def __init__(
        self, races: Races, threads: Blocks, shadow: Shadow, part: Part, by: Array, is_write: bool
    ) -> None:
        self.races, self.threads, self.shadow, self.part = races, threads, shadow, part
        self.order, agent = threads.order, threads.agent
        self.time, self.agent = races.tick(threads.op, agent, is_write), agent
        self.is_shared, self.count = part.buffer.space == "shared", shadow.fit(part.size)
        self.flags, self.by = agent.flags | WRITE * is_write, by
        own = Track.SHARED if self.is_shared else Track.GLOBAL
        track = agent.tracks[is_write] if agent.tracks else own
        self.how = self.time, self.flags, track, agent.channel
        self.is_first: Array | None = None
        """Of a write: where there was none before."""
        if self.is_shared:
            shadow.weak.forget(self.order.settled * is_write)
            shadow.strong.forget(self.order.settled)

    @functools.cached_property
    def granules(self) -> Array:
        return spread(self.part.indices, self.count)

    @functools.cached_property
    def lanes(self) -> Array:
        count = len(self.granules) // len(self.by)
        return self.by.repeat(count) if count > 1 else self.by

    def _unseen(self, lanes: Array, stamps: Array) -> Array:
        return self.order.unseen(lanes, stamps, self.flags, self.is_shared)

    def remember(self) -> None:
        log = self.shadow.strong if self.flags & STRONG else self.shadow.weak
        stamps = functools.partial(self.order.stamps, self.by, *self.how)
        time = 0 if self.agent.is_asynchronous else self.time
        lanes = self.by if self.agent is THREAD else None
        log.add(Entry(self.part.indices, self.part.size, stamps, time, lanes))

    def read(self) -> None:
        if self.shadow.writes is not None:
            self._after_writes(self.shadow.writes[self.granules])
        elif self.is_shared:
            self._uninitialized(0)
        if self.shadow.strong and not self.flags & STRONG:
            chosen = self.order.representatives(self.lanes, self.granules)
            positions, stamps = self.shadow.strong.at(self.granules[chosen])
            self._against(chosen[positions], stamps * (stamps & WRITE != 0))

    def _after_writes(self, last: Array) -> None:
        if self.is_shared and not self.flags & WRITE and not last.all():
            self._uninitialized(int(last.argmin()))
        unseen = self._unseen(self.lanes, last)
        if len(unseen) and self.shadow.weak and not self.flags & WRITE:
            unseen = self._without_equal_writes(unseen)
        self._conflicts(unseen, last[unseen])
        self._after_fence(last, unseen)

    def _without_equal_writes(self, unseen: Array) -> Array:
        """Where several threads stored one value, it is enough to come after any of them."""
        granules = np.unique(self.granules[unseen])
        positions, stamps = self.shadow.weak.at(granules)
        if not (stamps & WRITE).any():
            return unseen
        writers = lanes_of(stamps)
        is_own = (stamps & (WRITE | COLLECTIVE) == WRITE) & ~self.order.is_foreign(writers, stamps)
        is_own &= self.order.tracks(stamps) <= Track.GLOBAL
        keys = self.granules[unseen] * self.threads.lanes + self.lanes[unseen]
        unseen = unseen[
            ~np.isin(keys, (granules[positions] * self.threads.lanes + writers)[is_own])
        ]
        warps = (
            self.granules[unseen] * self.threads.lanes + self.lanes[unseen] // self.threads.subgroup
        )
        unseen = unseen[np.sort(self.order.representatives(self.lanes[unseen], warps))]
        positions, stamps = self.shadow.weak.at(self.granules[unseen])
        positions, stamps = positions[stamps & WRITE != 0], stamps[stamps & WRITE != 0]
        is_seen = np.ones(len(stamps), bool)
        is_seen[self._unseen(self.lanes[unseen[positions]], stamps)] = False
        return np.delete(unseen, positions[is_seen])

    def _after_fence(self, last: Array, unseen: Array) -> None:
        if not self.agent.is_async_proxy:
            return
        is_generic = (self.order.tracks(last) <= Track.COPY) & (last > 1)
        is_generic[unseen] = False
        if not self.is_shared:
            is_generic &= ~self.order.is_foreign(self.lanes, last)
        if len(at := np.flatnonzero(is_generic)):
            at = at[self._unseen(self.lanes[at], last[at] + FENCED * self.order.team)]
            self._conflicts(at, last[at], Kind.FENCE)

    def _writes(self) -> Array:
        if self.shadow.writes is None:
            self.shadow.writes = self.shadow.zeros()
        return self.shadow.writes

    def write_strongly(self) -> None:
        last = self._writes()[self.granules]
        self._after_writes(last)
        if self.shadow.weak:
            chosen = self.order.representatives(self.lanes, self.granules)
            positions, stamps = self.shadow.weak.at(self.granules[chosen])
            self._against(chosen[positions], stamps)
        self._writes()[self.granules[last == 0]] = 1
        self.remember()

    def write(self, words: Array) -> None:
        writes, granules = self._writes(), self.granules
        last, stamps = writes[granules], self.order.stamps(self.lanes, *self.how)
        unseen, is_new = self._unseen(self.lanes, last), np.ones(len(granules), bool)
        self._after_fence(last, unseen)
        if len(unseen):
            elements = unseen // self.count
            is_equal = self.part.words[self.part.indices[elements]] == words[elements]
            self._conflicts(unseen[~is_equal], last[unseen[~is_equal]])
            is_new[unseen[is_equal]] = False
        writes[granules] = stamps
        is_last = writes[granules] == stamps
        self.is_first = last == 0
        if self.agent is THREAD and is_last.all():
            self.shadow.weak.drop_own(self.part.indices, self.part.size, self.by)
        for log in filter(None, (self.shadow.weak, self.shadow.strong)):
            chosen = np.flatnonzero(is_new & is_last)
            positions, earlier = log.at(granules[chosen], takes=True)
            self._against(chosen[positions], earlier)
        self._keep_equal(~is_new, last)
        if not is_last.all():
            self._at_once(words, stamps, np.flatnonzero(~is_last))
            self._keep_equal(~is_last, stamps)

    def _keep_equal(self, where: Array, stamps: Array) -> None:
        if where.any():
            kept = stamps[where]
            time = self.time * bool((self.order.tracks(kept) <= Track.GLOBAL).all())
            self.shadow.weak.add(Entry(self.granules[where], self.shadow.granule, kept.copy, time))

    def _at_once(self, words: Array, stamps: Array, overwritten: Array) -> None:
        """Several lanes of this op write one place."""
        order = np.argsort(self.granules, kind="stable")
        places = np.searchsorted(self.granules[order], self.granules[overwritten], "right") - 1
        differ = words[overwritten // self.count] != words[order[places] // self.count]
        self._conflicts(order[places[differ]], stamps[overwritten[differ]])

    def _against(self, positions: Array, stamps: Array) -> None:
        if len(positions):
            unseen = self._unseen(self.lanes[positions], stamps)
            self._conflicts(positions[unseen], stamps[unseen])

    def _place(self, position: int) -> str:
        return self.part.buffer.place(int(self.granules[position]) * self.shadow.granule)

    def _uninitialized(self, position: int) -> None:
        if self.agent.takes_padding:
            return
        reason = f"uninitialized shared memory: {self._place(position)} is read before any write"
        self.threads.report(Kind.UNINITIALIZED, int(self.lanes[position]), reason)

    def _conflicts(self, positions: Array, stamps: Array, kind: Kind = Kind.RACE) -> None:
        if len(positions):
            firsts = np.unique(stamps >> TIME_SHIFT, return_index=True)[1]
            by_op = {self.races.event(int(stamps[at])).op.line: at for at in firsts[:256].tolist()}
            for at in list(by_op.values())[:_MOST_NAMED]:
                self._conflict(int(positions[at]), stamps[at : at + 1], kind)

    def _conflict(self, position: int, stamps: Array, kind: Kind) -> None:
        order, threads, lane = self.order, self.threads, int(self.lanes[position])
        first, second = self.races.event(int(stamps[0])), self.races.event(self.time << TIME_SHIFT)
        other, track = int(lanes_of(stamps)[0]), int(order.tracks(stamps)[0])
        is_foreign = bool(order.is_foreign(np.array([lane]), stamps)[0])
        is_early = self.is_shared and self.is_first is not None and self.is_first[position]
        if is_early:
            threads.world.retract_uninitialized(first.op.line)
        if kind is Kind.FENCE:
            missing = "no fence.proxy.async stands between them"
        elif is_foreign:
            missing = "they are in different blocks, which nothing orders"
        elif first.agent.is_asynchronous and not threads.has_waited(stamps, track, other):
            kind, missing = Kind.WAIT, _missing_wait(first, other == lane)
        elif second.agent.is_asynchronous and is_early:
            kind, missing = Kind.WAIT, _missing_wait(second, False)
        elif first.op is second.op and stamps[0] >> TIME_SHIFT == self.time:
            missing = "they store different values at once"
        else:
            missing = threads.missing_barrier(lane, other, self.is_shared)
        who = "the subgroup of " * (first.agent is MATRIX) + threads.who_made(stamps)
        earlier = f"the {first} by {who} on {threads.line_words(first.op)}"
        both = f"this {second} and {earlier} both touch {self._place(position)}"
        reason = f"{_TITLES[kind]}: {both}; {missing}"
        threads.report(kind, lane, reason, first.op)


_TITLES = {Kind.RACE: "a race", Kind.FENCE: "a missing proxy fence", Kind.WAIT: "a missing wait"}


def _missing_wait(copy: Event, is_own: bool) -> str:
    if copy.agent.channel:
        return f"no wait on the mbarrier of the {copy} stands between them"
    then = "" if is_own or copy.agent is WGMMA else ", with a barrier after it,"
    return f"no wait for the group of the {copy}{then} stands between them"
