"""Prove a step from its edits, at a cost that does not grow with its function.

*Anchors* are the lines that are not pure ops. If they stay in their order, a step can only have
changed their operands, or where undefined behaviour happens. So it is right if each value that a
line which stays uses is refined by the value now in its place, and if no op traps that did not.
"""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from explorer.analysis.proof.kinds import is_pure, may_trap
from explorer.analysis.proof.obligations import Obligations, Witness
from explorer.analysis.proof.reading import nameless
from explorer.ir.change import edits_between
from explorer.ir.ids import NO_ID, AliasId, Id
from explorer.ir.lexer import value_names
from explorer.ir.lines import Line, Listing, by_id
from explorer.ir.read.listed import Tree
from explorer.ir.trace import Edit, added_by, apply_edits, removed_by
from explorer.ir.types import NoSemanticsError

Placed = list[tuple[Line, int]]
"""Lines, each with a number for the stretch between two anchors that it is in."""


class Attempt(NamedTuple):
    is_proved: bool = False
    witnesses: Sequence[Witness] = ()
    """Inputs on which the step may be wrong."""


def _is_anchor(line: Line) -> bool:
    return not (is_pure(line) or isinstance(line.id, AliasId))


def _anchors(lines: Listing) -> list[tuple[Id, str]]:
    return [(line.id, nameless(line)) for line in filter(_is_anchor, lines)]


def _is_resolved(line: Line) -> bool:
    return all(line.values) and len(line.values) == len(value_names(line.text))


def _may_trap(line: Line) -> bool:
    return is_pure(line) and may_trap(line.op, line.text)


def _placed(lines: Listing, stretch: int) -> Iterator[tuple[Line, int]]:
    for line in lines:
        stretch += _is_anchor(line)
        yield line, stretch


def _sides(lines: Listing, edits: Sequence[Edit]) -> tuple[Placed, Placed] | None:
    """What the edits take away, and what they add. None if they change or move an anchor."""
    if _anchors(removed_by(lines, edits)) != _anchors(added := added_by(edits)):
        return None
    if not all(map(_is_resolved, (*removed_by(lines, edits), *added))):
        return None
    old, new, stretch, end = [], [], 0, edits[0].start if edits else 0
    has_traps = any(map(_may_trap, added))
    for edit in edits:
        removed = lines[edit.start : edit.start + edit.removed]
        if sum(map(_is_anchor, removed)) != sum(map(_is_anchor, edit.added)):
            return _sides(lines, [_joined(lines, edits)])
        stretch += has_traps and any(map(_is_anchor, lines[end : edit.start]))
        old += _placed(removed, stretch)
        new += _placed(edit.added, stretch)
        stretch, end = stretch + sum(map(_is_anchor, removed)), edit.start + edit.removed
    return old, new


def _joined(lines: Listing, edits: Sequence[Edit]) -> Edit:
    start, end = edits[0].start, edits[-1].start + edits[-1].removed
    part = list(lines[start:end])
    apply_edits(part, [edit._replace(start=edit.start - start) for edit in edits])
    return Edit(start, end - start, tuple(part))


class StepProver:
    """Follows a listing through steps. It needs a session of MLIR."""

    def __init__(self, lines: Listing) -> None:
        self.lines = list(lines)
        self._tree = Tree(self.lines)
        self._expanded = self._expand(self.lines)
        self._pure: dict[Id, Line] = {}
        self._mentions = Counter[Id]()
        self._positions: dict[str, int] = {}
        self._note((), self._expanded)

    def _expand(self, lines: Listing) -> list[Line]:
        if not self._tree.aliases:
            return list(lines)
        return [line._replace(text=self._tree.expanded(line.text)) for line in lines]

    def _note(self, removed: Listing, added: Listing) -> None:
        for line in removed:
            self._pure.pop(line.id, None)
            self._mentions.subtract(value.owner for value in line.values)
        for line in added:
            self._mentions.update(value.owner for value in line.values)
            if is_pure(line):
                self._pure[line.id] = line
            elif line.is_function:
                self._positions |= {value: at for at, value in enumerate(line.values)}

    def _expanded_edits(self, edits: Sequence[Edit]) -> Sequence[Edit]:
        """A line that names an alias changes with it."""
        touched = (*removed_by(self.lines, edits), *added_by(edits))
        apply_edits(self.lines, edits)
        if not any(isinstance(line.id, AliasId) for line in touched):
            return [edit._replace(added=tuple(self._expand(edit.added))) for edit in edits]
        self._tree = Tree(self.lines)
        old, new = self._expanded, self._expand(self.lines)
        return edits_between(old, new, by_id(old), by_id(new))

    def advance(self, edits: Sequence[Edit], root: Id = NO_ID, is_wanted: bool = True) -> Attempt:
        """The IR must verify before and after a step whose proof `is_wanted`."""
        is_wanted &= not self._tree.has_cut_aliases
        edits = self._expanded_edits(edits)
        is_wanted &= not self._tree.has_cut_aliases
        sides = _sides(self._expanded, edits) if is_wanted else None
        self._note(removed_by(self._expanded, edits), added_by(edits))
        apply_edits(self._expanded, edits)
        if sides is None:
            return Attempt()
        old, new = ({line.id: line for line, _ in side if is_pure(line)} for side in sides)
        obligations = Obligations(old, new, self._pure, self._positions)
        try:
            is_proved = self._holds(obligations, *sides, root)
        except NoSemanticsError:
            is_proved = False
        return Attempt(is_proved, () if is_proved else obligations.witnesses)

    def _holds(self, obligations: Obligations, old: Placed, new: Placed, root: Id) -> bool:
        """In the old order, so that what a proof assumes of an operand is proved already."""
        now = {line.id: (line, stretch) for line, stretch in new}
        edited = Counter(value.owner for line, _ in new for value in line.values)
        stays = set()
        for line, stretch in old:
            if not is_pure(line) or line.id not in now:
                continue
            if obligations.is_refined(line, now[line.id][0], line.id == root):
                stays.add((line.id, stretch))
            elif self._mentions[line.id] > edited[line.id]:
                return False
        gone = (line.id for line, _ in old if is_pure(line) and line.id not in now)
        if any(self._mentions[value] for value in gone):
            return False
        anchors = (line for line, _ in old if _is_anchor(line))
        if not all(obligations.has_refined_values(line, now[line.id][0]) for line in anchors):
            return False
        return all(
            obligations.is_safe(line, [own for own, at in old if at == stretch and _may_trap(own)])
            for line, stretch in new
            if _may_trap(line) and (line.id, stretch) not in stays
        )
