"""A listing in which some groups are new and the rest old. A cast joins the two where they meet.

Taking a group costs what it changes, however long the listing is.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

from explorer.engine.cutting.alignment import Alignment
from explorer.engine.cutting.clashes import Clashes
from explorer.engine.cutting.pairing import Pairs
from explorer.ir.ids import ArgumentId, Id
from explorer.ir.lexer import replace_values, value_names
from explorer.ir.lines import CAST, Line
from explorer.ir.trace import Edit


class _Value(NamedTuple):
    is_new: bool
    id: Id


class _Cast(NamedTuple):
    source: _Value
    type: str


Mint = Callable[[str], tuple[Id, str]]
"""Gives a cast an id, and a name like the wish, that nothing else has."""


class Hybrid:
    def __init__(self, alignment: Alignment, pairs: Pairs, may_cast: bool, mint: Mint) -> None:
        self._alignment, self._pairs, self._may_cast, self._mint = alignment, pairs, may_cast, mint
        self._slots, self._sides = alignment.slots, (alignment.old, alignment.new)
        self._taken: set[Id] = set()
        self._shown: list[tuple[Line, ...]] = [(s.old,) if s.old else () for s in self._slots]
        self._sizes = list(map(len, self._shown))
        self._cursor = 0, 0
        self._depths = [0] * (len(self._slots) + 1)
        self._measure(0, len(self._slots))
        self._settled: set[Id] = set()
        """Lines that stay, and are now written as in the new listing."""
        self._watchers: dict[Id, set[int]] = defaultdict(set)
        """For a group, or a line that stays, the slots that use its values."""
        for at, slot in enumerate(self._slots):
            for value in slot.old.values if slot.old else ():
                self._watchers[self._home(_Value(False, value))].add(at)
        self._clashes = Clashes(alignment, lambda name: mint(name)[1])
        self._casts: dict[_Cast, tuple[Id, str]] = {}
        self._cast_users: dict[_Cast, set[int]] = defaultdict(set)
        self._casts_of: dict[int, set[_Cast]] = {}
        self._casts_after: dict[int, dict[_Cast, None]] = defaultdict(dict)

    def take(self, groups: Iterable[Id]) -> tuple[Edit, ...]:
        groups = list(groups)
        self._taken.update(groups)
        own = sorted(at for group in groups for at in self._alignment.groups[group])
        stale = {*own, *self._reindented(own)}
        stale.update(*(self._watchers.pop(group, ()) for group in groups))
        for at in [at for at in stale if self._slots[at].new and self._is_written_anew(at)]:
            for rival in self._clashes.give_way(at):
                line = self._slots[rival].old
                assert line is not None
                stale |= {rival, *self._watchers.get(self._slots[rival].group or line.id, ())}
        made: dict[int, Line | None] = {}
        hosts: set[int] = set()
        for at in sorted(stale):
            made[at], casts = self._rendered(at)
            hosts.update(self._recast(at, casts))
        changes = {}
        for at in sorted(stale | hosts):
            line = made[at] if at in made else self._rendered(at)[0]
            changes[at] = (line, *self._cast_lines(at)) if line else ()
        return self._edits(changes)

    def _is_new(self, at: int) -> bool:
        return self._slots[at].group in self._taken

    def _is_written_anew(self, at: int) -> bool:
        line = self._slots[at].new
        return self._is_new(at) or (line is not None and line.id in self._settled)

    def _name(self, value: _Value) -> str:
        side = self._sides[value.is_new]
        name = side.name(value.id)
        if value.is_new or not self._clashes.renamed:
            return name
        stem, mark, index = name.partition("#")
        return self._clashes.renamed.get((side.home(value.id), stem), stem) + mark + index

    def _slot_of(self, value: _Value) -> int:
        places = self._alignment.new_slot if value.is_new else self._alignment.old_slot
        return places[self._sides[value.is_new].home(value.id)]

    def _home(self, value: _Value) -> Id:
        slot = self._slots[self._slot_of(value)]
        return slot.group or self._sides[value.is_new].home(value.id)

    def _resolved(self, value: _Value, user: Id) -> _Value:
        at = self._slot_of(value)
        if not self._slots[at].group:
            return _Value(self._home(value) in self._settled, value.id)
        if self._is_new(at) == value.is_new:
            return value
        if value.is_new:
            return _Value(False, self._pairs.original(value.id, user))
        return self._resolved(_Value(True, self._pairs.forward[value.id]), user)

    def _rendered(self, at: int) -> tuple[Line | None, set[_Cast]]:
        slot, is_new = self._slots[at], self._is_new(at)
        if (line := slot.new if is_new else slot.old) is None:
            return None, set()
        is_settled = not slot.group and line.id in self._settled
        written = slot.new if is_settled and slot.new else line
        side, casts, values = self._sides[is_new], set(), []
        names = value_names(written.text)
        for index, value in enumerate(line.values):
            if side.home(value) == line.id:
                values.append(value)
                if not (is_new or is_settled):
                    names[index] = self._clashes.renamed.get((line.id, names[index]), names[index])
                continue
            wanted = _Value(is_new, value)
            found = self._resolved(wanted, slot.group)
            self._watchers[self._home(found)].add(at)
            id_, name = found.id, self._name(found)
            if self._may_cast and found != wanted and self._type(found) != self._type(wanted):
                casts.add(cast := _Cast(found, self._type(wanted)))
                if cast not in self._casts:
                    stem = name.replace("#", "_")
                    self._casts[cast] = self._mint(f"{stem}_cast")
                id_, name = self._casts[cast]
            values.append(id_)
            names[index] = name
        spelled = iter(names)
        text = replace_values(written.text, lambda _: next(spelled))
        own = self._sides[is_new or is_settled]
        if shift := 2 * (self._depths[at] - own.depths[own.index[line.id]]):
            text = " " * (written.indent + shift) + text.lstrip(" ")
        return written._replace(text=text, values=tuple(values)), casts

    def _type(self, value: _Value) -> str:
        return self._sides[value.is_new].types.get(value.id, "")

    def _host(self, value: _Value) -> int:
        """The slot after which a value can first be used."""
        side = self._sides[value.is_new]
        if isinstance(value.id, ArgumentId):
            index = side.index[side.home(value.id)]
            while not (side.lines[index].is_label or side.lines[index].opens_region):
                index += 1
        else:
            index = side.span(value.id.owner)[-1]
        places = self._alignment.new_slot if value.is_new else self._alignment.old_slot
        return places[side.lines[index].id]

    def _recast(self, at: int, casts: set[_Cast]) -> Iterator[int]:
        """Note which casts a slot uses now. Yields the hosts of those that come or go."""
        earlier = self._casts_of.pop(at, set())
        if casts:
            self._casts_of[at] = casts
        yield from (self._host(cast.source) for cast in earlier & casts)  # it may be renamed
        for cast in sorted(earlier ^ casts):
            users, host = self._cast_users[cast], self._host(cast.source)
            users ^= {at}
            if users:
                self._casts_after[host][cast] = None
            else:
                del self._casts_after[host][cast]
            yield host

    def _cast_lines(self, at: int) -> Iterator[Line]:
        for cast in self._casts_after.get(at, ()):
            (id_, name), source = self._casts[cast], cast.source
            side = self._sides[source.is_new]
            words = f"{self._name(source)} : {self._type(source)} to {cast.type}"
            text = f"{'  ' * self._depths[at + 1]}{name} = {CAST} {words}"
            yield Line(id_, text, CAST, (id_, source.id), side.by_id[side.home(source.id)].origin)

    def _measure(self, start: int, stop: int) -> None:
        """How many regions lie round each slot."""
        depths = self._depths
        for at in range(start, stop):
            slot, is_new = self._slots[at], self._is_new(at)
            side, line, depth = self._sides[is_new], slot.new if is_new else slot.old, depths[at]
            if line and (own := side.own_lines.get(line.owner)):
                index = side.index[line.id]
                depth += (index == own[0]) - (index == own[-1])
            depths[at + 1] = depth

    def _reindented(self, own: list[int]) -> Iterator[int]:
        """The slots that the coming or going of a region moves, and the users of their values."""
        old, new = self._sides
        edges = [
            at
            for at, slot in zip(own, map(self._slots.__getitem__, own), strict=True)
            if (slot.old and not slot.new and slot.old.owner in old.own_lines)
            or (slot.new and not slot.old and slot.new.owner in new.own_lines)
        ]
        if not edges:
            return
        start, stop = edges[0], edges[-1] + 1
        earlier = self._depths[start:stop]
        self._measure(start, stop)
        for at, depth in enumerate(earlier, start):
            if depth != self._depths[at]:
                yield at
                # Its old name may clash in its new scope.
                if (slot := self._slots[at]).new and not slot.group:
                    self._settled.add(slot.new.id)
                    yield from self._watchers.get(slot.new.id, ())

    def _edits(self, changes: dict[int, tuple[Line, ...]]) -> tuple[Edit, ...]:
        edits: list[Edit] = []
        (done, position), sizes = self._cursor, self._sizes
        first = None
        changes = {at: lines for at, lines in changes.items() if lines != self._shown[at]}
        for at, lines in changes.items():
            position += sum(sizes[done:at]) - sum(sizes[at:done])
            done, first, earlier = at, first or (at, position), self._shown[at]
            same = int(earlier[:1] == lines[:1])
            edit = Edit(position + same, len(earlier) - same, lines[same:])
            if edits and edits[-1].start + edits[-1].removed == edit.start:
                last = edits.pop()
                edit = Edit(last.start, last.removed + edit.removed, last.added + edit.added)
            edits.append(edit)
        for at, lines in changes.items():
            self._shown[at], sizes[at] = lines, len(lines)
        self._cursor = first or self._cursor
        return tuple(edits)
