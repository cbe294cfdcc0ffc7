"""What is remembered of the accesses to one buffer, for each *granule*: a run of bytes as long as
the shortest access so far."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from explorer.evaluate.gpu.order import TIME_SHIFT
from explorer.evaluate.values import Array

MOST_REMEMBERED = 2**22
"""Past this many accesses in a log, it keeps one for each granule."""
_NONE = np.zeros(0, "i8")


def spread(indices: Array, count: int) -> Array:
    """The parts of each, where it has `count` of them."""
    return indices if count == 1 else (indices[:, None] * count + np.arange(count)).ravel()


@dataclass(slots=True)
class Entry:
    """One op's accesses. Most are never looked at again, so their stamps are made on demand."""

    indices: Array
    size: int
    stamps: Callable[[], Array]
    time: int
    """0 if a barrier alone does not order them."""
    lanes: Array | None = None
    """If they are the threads' own loads."""


@dataclass(slots=True)
class _Sorted:
    granules: Array
    stamps: Array
    """0 where it has been taken."""
    taken: int = 0


def _sorted(granules: Array, stamps: Array) -> _Sorted:
    """With only the last access of each lane and channel to a granule. They come in order."""
    granules, stamps = granules[stamps != 0], stamps[stamps != 0]
    who = stamps & (1 << TIME_SHIFT) - 1
    order = np.lexsort((who, granules))
    granules, who = granules[order], who[order]
    is_last = np.ones(len(order), bool)
    is_last[:-1] = (granules[1:] != granules[:-1]) | (who[1:] != who[:-1])
    return _Sorted(granules[is_last], stamps[order[is_last]])


class Log:
    """Accesses that a later one may conflict with. They are sorted only when one asks, into runs
    that double in length."""

    def __init__(self, shadow: "Shadow") -> None:
        self._shadow, self._count, self._settled = shadow, 0, 0
        self._entries: list[Entry] = []
        self._runs: list[_Sorted] = []
        self._folded: Array | None = None

    def __bool__(self) -> bool:
        return bool(self._entries or self._runs) or self._folded is not None

    def add(self, entry: Entry) -> None:
        self._entries.append(entry)
        self._count += len(entry.indices) + 64
        if self._count > MOST_REMEMBERED:
            self.fold()

    def forget(self, settled: int) -> None:
        if settled > self._settled:
            self._settled = settled
            self._entries = [entry for entry in self._entries if not 0 < entry.time <= settled]
            self._count *= bool(self._entries or self._runs)

    def drop_own(self, indices: Array, size: int, lanes: Array) -> None:
        """Each lane now writes the place that it has just read, and so that read is ordered."""
        while self._entries and (last := self._entries[-1]).lanes is not None and last.size == size:
            if not (np.array_equal(last.indices, indices) and np.array_equal(last.lanes, lanes)):
                break
            self._count -= len(self._entries.pop().indices)

    def _unpacked(self, entry: Entry) -> tuple[Array, Array]:
        count, stamps = entry.size // self._shadow.granule, entry.stamps()
        each = count * len(entry.indices) // len(stamps)
        return spread(entry.indices, count), stamps.repeat(each) if each > 1 else stamps

    def fold(self) -> None:
        if not (self._entries or self._runs):
            return
        if self._folded is None:
            self._folded = self._shadow.zeros()
        for run in self._runs:
            self._folded[run.granules[run.stamps != 0]] = run.stamps[run.stamps != 0]
        for granules, stamps in map(self._unpacked, self._entries):
            self._folded[granules] = stamps
        self._entries, self._runs, self._count = [], [], 0

    def refine(self, count: int) -> None:
        for run in self._runs:
            granules = spread(run.granules, count)
            order = np.argsort(granules, kind="stable")
            run.granules, run.stamps = granules[order], run.stamps.repeat(count)[order]
        if self._folded is not None:
            self._folded = self._folded.repeat(count)

    def _sort(self) -> None:
        parts, self._entries = list(map(self._unpacked, self._entries)), []
        length = sum(len(granules) for granules, _ in parts)
        while self._runs and len(self._runs[-1].stamps) <= 2 * length:
            run = self._runs.pop()
            parts.insert(0, (run.granules, run.stamps))
            length += len(run.stamps)
        self._runs.append(_sorted(*map(np.concatenate, zip(*parts, strict=True))))
        self._count = sum(len(run.stamps) for run in self._runs)

    def at(self, granules: Array, takes: bool = False) -> tuple[Array, Array]:
        """Each access to one of these: the position of its granule among them, and its stamp."""
        if self._entries:
            self._sort()
        positions, stamps = [_NONE], [_NONE]
        for run in self._runs:
            starts = np.searchsorted(run.granules, granules)
            counts = np.searchsorted(run.granules, granules, "right") - starts
            if (total := int(counts.sum())) > MOST_REMEMBERED:
                counts = np.minimum(counts, max(MOST_REMEMBERED // len(counts), 1))
            if total:
                positions.append(which := np.arange(len(counts)).repeat(counts))
                found = np.arange(len(which)) + (starts + counts - counts.cumsum())[which]
                stamps.append(run.stamps[found])
                if takes:
                    run.stamps[found], run.taken = 0, run.taken + total
        for run in (run for run in self._runs if 2 * run.taken >= len(run.stamps)):
            kept = run.stamps != 0
            run.granules, run.stamps, run.taken = run.granules[kept], run.stamps[kept], 0
        self._runs = [run for run in self._runs if len(run.stamps)]
        if self._folded is not None:
            positions.append(np.arange(len(granules)))
            stamps.append(self._folded[granules])
            if takes:
                self._folded[granules] = 0
        return np.concatenate(positions), np.concatenate(stamps)


class Shadow:
    def __init__(self, length: int, granule: int) -> None:
        self._length, self.granule = length, granule
        self.writes: Array | None = None
        """The stamp of the last weak write. 1 where there were only strong ones."""
        self.weak, self.strong = Log(self), Log(self)
        """Since then: reads and writes of the same value; and strong accesses."""

    def zeros(self) -> Array:
        return np.zeros(-(-self._length // self.granule), "i8")

    def fit(self, size: int) -> int:
        """Returns how many granules an access of that size covers."""
        if size < self.granule:
            count, self.granule = self.granule // size, size
            self.writes = None if self.writes is None else self.writes.repeat(count)
            self.weak.refine(count)
            self.strong.refine(count)
        return size // self.granule
