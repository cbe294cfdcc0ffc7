"""What differs between two listings, found by the lines' ids."""

import bisect
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

from explorer.ir.trace import Edit, Line, Listing


@dataclass(frozen=True)
class Change:
    before: Mapping[str, Line]
    after: Mapping[str, Line]
    edits: tuple[Edit, ...]
    old: tuple[Line, ...]
    """The lines that the edits take away."""

    @cached_property
    def new(self) -> list[Line]:
        return [line for edit in self.edits for line in edit.added]

    @cached_property
    def removed(self) -> list[Line]:
        return [line for line in self.old if line.op and line.id not in self.after]

    @cached_property
    def added(self) -> list[Line]:
        return [line for line in self.new if line.op and line.id not in self.before]

    @cached_property
    def kept(self) -> list[tuple[Line, Line]]:
        """Lines that changed or moved: (then, now)."""
        return [(line, self.after[line.id]) for line in self.old if line.id in self.after]


def compare(before: Mapping[str, Line], after: Mapping[str, Line]) -> Change:
    old, new = list(before.values()), list(after.values())
    edits = edits_between(old, new, before, after)
    gone = tuple(line for edit in edits for line in old[edit.start : edit.start + edit.removed])
    return Change(before, after, edits, gone)


def edits_between(
    old: Listing, new: Listing, before: Mapping[str, Line], after: Mapping[str, Line]
) -> tuple[Edit, ...]:
    start, old_end, new_end = 0, len(old), len(new)
    for then, now in zip(old, new, strict=False):
        if then != now:
            break
        start += 1
    for then, now in zip(reversed(old[start:]), reversed(new[start:]), strict=False):
        if then != now:
            break
        old_end -= 1
        new_end -= 1
    old_same = [i for i in range(start, old_end) if after.get(old[i].id) == old[i]]
    new_same = [i for i in range(start, new_end) if before.get(new[i].id) == new[i]]
    pairs = list(zip(old_same, new_same, strict=True))
    if any(old[i].id != new[j].id for i, j in pairs):
        position = {new[j].id: j for j in new_same}
        pairs = _longest_rising([(i, position[old[i].id]) for i in old_same])
    edits = []
    i = j = start
    for next_i, next_j in [*pairs, (old_end, new_end)]:
        if next_i > i or next_j > j:
            edits.append(Edit(i, next_i - i, tuple(new[j:next_j])))
        i, j = next_i + 1, next_j + 1
    return tuple(edits)


def _longest_rising(pairs: list[tuple[int, int]]) -> list[tuple[int, int]]:
    """The most lines that can stay put while the others move."""
    tails: list[int] = []
    previous: list[int] = []
    for index, (_, position) in enumerate(pairs):
        length = bisect.bisect_left(tails, position, key=lambda tail: pairs[tail][1])
        previous.append(tails[length - 1] if length else -1)
        tails[length : length + 1] = [index]
    chain, index = [], tails[-1]
    while index >= 0:
        chain.append(pairs[index])
        index = previous[index]
    return chain[::-1]
