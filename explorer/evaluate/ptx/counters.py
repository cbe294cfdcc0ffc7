"""Count what a launch does, line by line. These are counts, and say nothing of time."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import fields

import numpy as np

from explorer.evaluate.findings import Conflict, Counters
from explorer.evaluate.values import Array
from explorer.hardware.model import WARP

BANKS, WORD, SECTOR = 32, 4, 32
_SUMMED = [field.name for field in fields(Counters) if field.name not in ("line", "conflict")]


def _distinct(keys: Array) -> Array:
    if (keys[1:] > keys[:-1]).all():
        return keys
    keys = np.sort(keys)
    is_first = np.ones(len(keys), bool)
    np.not_equal(keys[1:], keys[:-1], out=is_first[1:])
    return keys[is_first]


def wavefronts(addresses: Array, lanes: Array, size: int) -> Array:
    """For each warp, those of each of its phases. A phase is as many lanes as 128 bytes serve, and
    takes as many wavefronts as the most distinct words that one bank is asked for."""
    unit = max(size, WORD)
    width = BANKS * WORD // unit
    keys = _distinct((lanes // width << 32) + addresses // unit)
    slots = int(lanes[-1]) // WARP * WARP + WARP
    asked = np.bincount((keys >> 32) * width + (keys & width - 1), minlength=slots)
    return asked.reshape(-1, WARP // width, width).max(2)


class Tally:
    def __init__(self, lines: Sequence[Sequence[int]]) -> None:
        """`lines` has those of the instructions of each straight run."""
        self._lines = lines
        self._runs = [[0, 0, 0] for _ in lines]
        self._counts: dict[int, Counter[str]] = defaultdict(Counter)
        self._conflicts: dict[int, Conflict] = {}
        self._mask = self._running = np.zeros(0, bool)
        self._last = 0, 0, 0

    def ran(self, number: int, mask: Array, running: Array) -> None:
        if mask is not self._mask or running is not self._running:
            here, left = (lanes.reshape(-1, WARP).sum(1) for lanes in (mask, running))
            self._mask, self._running = mask, running
            parted = np.count_nonzero((here > 0) & (here < left))
            self._last = int(np.count_nonzero(here)), int(here.sum()), int(parted)
        counts = self._runs[number]
        for index, count in enumerate(self._last):
            counts[index] += count

    def flops(self, line: int, count: int) -> None:
        self._counts[line]["tensor_flops"] += count

    def shared(self, line: int, addresses: Array, lanes: Array, size: int) -> None:
        each, counts = wavefronts(addresses, lanes, size), self._counts[line]
        taken, ideal = each.sum(1), np.count_nonzero(each, 1)
        counts["shared_requests"] += int(np.count_nonzero(taken))
        counts["shared_wavefronts"] += int(taken.sum())
        counts["shared_ideal"] += int(ideal.sum())
        warp, known = int((taken - ideal).argmax()), self._conflicts.get(line)
        if taken[warp] - ideal[warp] > (known.wavefronts - known.ideal if known else 0):
            own = np.full(WARP, -1)
            own[lanes[lanes // WARP == warp] % WARP] = addresses[lanes // WARP == warp]
            worst = int(taken[warp]), int(ideal[warp])
            self._conflicts[line] = Conflict(tuple(own.tolist()), size, *worst)

    def global_(self, line: int, addresses: Array, lanes: Array, size: int) -> None:
        """Sectors are counted for each warp. One lane stands for a bulk copy."""
        keys = _distinct((lanes // WARP << 53) + (addresses & 2**53 - 1))
        sectors, asked = keys // SECTOR, np.bincount(keys >> 53) * size
        counts = self._counts[line]
        counts["global_requests"] += int(np.count_nonzero(asked))
        counts["global_sectors"] += 1 + int(np.count_nonzero(sectors[1:] != sectors[:-1]))
        counts["global_ideal"] += int((-(-asked // SECTOR)).sum())

    def result(self) -> list[Counters]:
        counts = defaultdict(Counter, {line: own.copy() for line, own in self._counts.items()})
        names = "instructions", "thread_instructions", "divergent"
        for lines, sums in zip(self._lines, self._runs, strict=True):
            for line, many in Counter(lines if sums[0] else ()).items():
                counts[line].update({name: many * n for name, n in zip(names, sums, strict=True)})
        return [
            Counters(line, **own, conflict=self._conflicts.get(line))
            for line, own in sorted(counts.items())
        ]


def summed(rows: Iterable[Counters]) -> tuple[Counters, ...]:
    """Of several launches, by line."""
    by_line: dict[int, list[Counters]] = defaultdict(list)
    for row in rows:
        by_line[row.line].append(row)
    found = []
    for line, own in sorted(by_line.items()):
        conflicts = (row.conflict for row in own if row.conflict)
        worst = max(conflicts, key=lambda each: each.wavefronts - each.ideal, default=None)
        sums = {name: sum(getattr(row, name) for row in own) for name in _SUMMED}
        found.append(Counters(line, **sums, conflict=worst))
    return tuple(found)
