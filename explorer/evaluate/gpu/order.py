"""Which writes to shared memory each thread is sure to see: vector clocks.

A *channel* counts the work of one writer: a thread's stores, its groups of cp.async copies, or the
phases of an mbarrier. Every byte remembers the channel and the count that it was written under.
"""

from dataclasses import dataclass

import numpy as np

from explorer.evaluate.memory import Buffer, Part
from explorer.evaluate.values import Array

_MOST_BARRIERS = 256


@dataclass(frozen=True)
class Early:
    reader: int
    writer: int
    channel: int
    line: int


class Order:
    def __init__(self, lanes: int, subgroup: int) -> None:
        self.lanes, self._subgroup = lanes, subgroup
        self.known = np.zeros((lanes, 2 * lanes + _MOST_BARRIERS), "i4")
        self.known[np.arange(lanes), np.arange(lanes)] = 1
        self.committed = np.zeros(lanes, "i4")
        self._channels: dict[int, int] = {}
        self._marks: dict[Buffer, Array] = {}

    def channel(self, barrier: int) -> int:
        number = self._channels.setdefault(barrier, len(self._channels))
        if 2 * self.lanes + number >= self.known.shape[1]:
            self.known = np.pad(self.known, ((0, 0), (0, _MOST_BARRIERS)))
        return 2 * self.lanes + number

    def release(self, lanes: Array) -> Array:
        """What these lanes have seen between them. Their later stores are not part of it."""
        seen = self.known[lanes].max(0)
        self.known[lanes, lanes] += 1
        return seen

    def acquire(self, lanes: Array, seen: Array) -> None:
        self.known[lanes, : len(seen)] = np.maximum(self.known[lanes, : len(seen)], seen)

    def wrote(
        self, part: Part, lanes: Array, line: int, under: tuple[Array | int, Array | int] | None
    ) -> None:
        """`under` is the channel and the count of a copy; None for a store."""
        marks = self._marks.setdefault(part.buffer, np.zeros((0, 4), "i4"))
        if not len(marks):
            marks = self._marks[part.buffer] = np.zeros((len(part.buffer.data), 4), "i4")
        channel, count = under or (lanes, self.known[lanes, lanes])
        rows = np.stack(np.broadcast_arrays(channel, count, lanes, line, part.indices)[:4], 1)
        starts = part.indices * part.size
        marks[starts] = rows
        # Where several lanes store to one place at once, each has surely seen its own store.
        rows[np.isin(starts, starts[marks[starts, 2] != lanes]) & (under is None), 1] = 0
        for byte in range(part.size):
            marks[starts + byte] = rows

    def early(self, part: Part, lanes: Array) -> Early | None:
        """The first element that its reader may not have been able to see yet."""
        if part.buffer not in self._marks:
            return None
        channel, count, writer, line = self._marks[part.buffer][part.indices * part.size].T
        is_unseen = self.known[lanes, channel] < count
        if is_unseen.any():  # a warp's lanes are taken to move as one
            is_near = (lanes // self._subgroup == writer // self._subgroup) & (
                channel < 2 * self.lanes
            )
            is_unseen &= ~(is_near & (self.known[writer, channel] >= count))
        if not is_unseen.any():
            return None
        at = int(is_unseen.argmax())
        return Early(int(lanes[at % len(lanes)]), int(writer[at]), int(channel[at]), int(line[at]))
