"""What differs between two listings, found by the lines' ids."""

import bisect
import itertools
import re
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

from explorer.ir.ids import Id
from explorer.ir.lines import Line, Listing
from explorer.ir.trace import Edit, added_by, removed_by


@dataclass(frozen=True)
class Change:
    before: Mapping[Id, Line]
    after: Mapping[Id, Line]
    edits: tuple[Edit, ...]
    old: tuple[Line, ...]
    """The lines that the edits take away."""

    @cached_property
    def new(self) -> list[Line]:
        return added_by(self.edits)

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


def compare(before: Mapping[Id, Line], after: Mapping[Id, Line]) -> Change:
    old, new = list(before.values()), list(after.values())
    edits = edits_between(old, new, before, after)
    return Change(before, after, edits, tuple(removed_by(old, edits)))


def edits_between(
    old: Listing, new: Listing, before: Mapping[Id, Line], after: Mapping[Id, Line]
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
        pairs = longest_rising([(i, position[old[i].id]) for i in old_same])
    edits = []
    i = j = start
    for next_i, next_j in [*pairs, (old_end, new_end)]:
        if next_i > i or next_j > j:
            edits.append(Edit(i, next_i - i, tuple(new[j:next_j])))
        i, j = next_i + 1, next_j + 1
    return tuple(edits)


def longest_rising(pairs: list[tuple[int, int]]) -> list[tuple[int, int]]:
    """The most lines that can stay put while the others move."""
    tails: list[int] = []
    previous: list[int] = []
    for index, (_, position) in enumerate(pairs):
        length = bisect.bisect_left(tails, position, key=lambda tail: pairs[tail][1])
        previous.append(tails[length - 1] if length else -1)
        tails[length : length + 1] = [index]
    chain, index = [], tails[-1] if tails else -1
    while index >= 0:
        chain.append(pairs[index])
        index = previous[index]
    return chain[::-1]


def differing_stretch(then: str, now: str) -> tuple[str, str]:
    """The part of a line that changed, on each side. Nothing, if that would cut a bracket open."""
    old, new = (re.findall(r"\s*(?:[%\w#.$-]+|\S)", text) for text in (then, now))
    start = _common_start(old, new)
    end = _common_start(old[start:][::-1], new[start:][::-1])
    was, stands = ("".join(parts[start : len(parts) - end]).strip() for parts in (old, new))
    is_cut = any(re.search(r"^[^(\[<]*[)\]]|[(\[][^)\]]*$", text) for text in (was, stands))
    return ("", "") if is_cut else (was, stands)


def _common_start(old: list[str], new: list[str]) -> int:
    return sum(1 for _ in itertools.takewhile(bool, map(str.__eq__, old, new)))
