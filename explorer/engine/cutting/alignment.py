"""Merge two listings into one row of slots, and say which op's change each slot belongs to.

An op that a rewrite makes has the location of the op that it stands for. So the changed lines fall
into groups, one for each old op. Any set of groups, taken as new, gives a listing.
"""

import bisect
import itertools
from collections import defaultdict
from collections.abc import Callable, Hashable
from dataclasses import dataclass
from functools import cached_property

from explorer.engine.cutting.side import Side
from explorer.ir.change import longest_rising
from explorer.ir.equivalence import skeleton
from explorer.ir.ids import NO_ID, ArgumentId, Id, LaterLineId
from explorer.ir.lines import ADDRESSING, Line

_TERMINATORS = "yield", "condition", "return", "terminator", "scf.reduce", "in_parallel"


@dataclass(slots=True, eq=False)
class Slot:
    old: Line | None
    new: Line | None
    group: Id = NO_ID
    """The id of the op or label that changes. None for a line that only follows its operands."""


class Alignment:
    def __init__(self, old: Side, new: Side, source_of: Callable[[Id], Id]) -> None:
        """`source_of` gives the tag that a new op or argument has its location from."""
        self.old, self.new, self._source_of = old, new, source_of
        self._paired = self._same_lines()
        self._alike = {id_ for id_ in self._paired if is_alike(old.by_id[id_], new.by_id[id_])}
        self.replaced: dict[Id, Id] = {}
        """For an old value, what the ops that stay use in its place."""
        self._changed = self._paired - self._alike
        self._read_replacements()
        self._changed_ops = {id_.owner for id_ in self._changed}
        self._sources: dict[Id, Id] = {}
        for id_ in filter(self.stays, self._alike):
            for value in old.by_id[id_].values:
                if not self.stays(old.home(value)):
                    self.replaced.setdefault(value, value)
        self._owners = {line.id: self._owner(line) for line in new.lines if not self.stays(line.id)}
        for above, line in itertools.pairwise(new.lines):
            if (
                line.is_label and line.id not in old.by_id
            ):  # it is of the op that ends a block there
                self._owners[line.id] = self._owners.get(above.id, line.id)
        for id_, owner in self._owners.items():  # a cast of an operand serves all its users
            line = new.by_id[id_]
            if line.is_cast and id_ not in old.by_id and owner in old.by_id:
                homes = {self._owners.get(new.home(value)) for value in line.operands}
                self._owners[id_] = owner if owner in homes else id_
        if any(line.op == "llvm.extractvalue" for line in new.lines if line.id in self._owners):
            self._hand_over_addresses()
        anchors = self._anchors()
        self._disown_strays(anchors)
        self.slots = self._merged(anchors)
        ends = self._terminators()
        for slot in self.slots:
            slot.group = ends.get(slot.group, slot.group)
        self.old_slot = {slot.old.id: at for at, slot in enumerate(self.slots) if slot.old}
        self.new_slot = {slot.new.id: at for at, slot in enumerate(self.slots) if slot.new}
        self.groups: dict[Id, list[int]] = defaultdict(list)
        for at, slot in enumerate(self.slots):
            if slot.group:
                self.groups[slot.group].append(at)

    def stays(self, line: Id) -> bool:
        return line in self._paired and line.owner not in self._changed_ops

    def is_paired(self, line: Id) -> bool:
        return line in self._paired

    def old_group(self, value: Id) -> Id:
        """Of the line that defines an old value."""
        return self.slots[self.old_slot[self.old.home(value)]].group

    def new_group(self, value: Id) -> Id:
        return self.slots[self.new_slot[self.new.home(value)]].group

    def old_lines(self, group: Id) -> list[Line]:
        return [line for at in self.groups[group] if (line := self.slots[at].old)]

    def new_lines(self, group: Id) -> list[Line]:
        return [line for at in self.groups[group] if (line := self.slots[at].new)]

    def is_incidental(self, group: Id) -> bool:
        """Casts, and constants that are new, or are only listed elsewhere in their region."""
        then, now = self.old_lines(group), self.new_lines(group)
        if then and then[0].is_constant and then == now:
            return self.old.parent(group) == self.new.parent(group)
        return all(line.is_cast or (line.is_constant and not then) for line in (*then, *now))

    @cached_property
    def functions(self) -> list[Id]:
        """For each slot, the old function that it is in or after."""
        heads = (slot.old.id if slot.old and slot.old.is_function else NO_ID for slot in self.slots)
        return list(itertools.accumulate(heads, lambda last, head: head or last))

    def keeps_function(self, line: Id) -> bool:
        """A new constant may have the id of an equal one that went from another function."""
        return self.functions[self.old_slot[line]] == self.functions[self.new_slot[line]]

    def source(self, id_: Id) -> Id:
        """The old op or argument that a new one comes from."""
        if id_ in self._sources:
            return self._sources[id_]
        while id_ and self.old.home(id_) not in self.old.by_id:
            id_ = self._source_of(id_)
        return id_

    def _same_lines(self) -> set[Id]:
        """Those of both listings that keep their place."""
        old, new, found = self.old, self.new, []
        able: set[Id] = set()
        for index, now in enumerate(new.lines):
            if (then := old.by_id.get(now.id)) is None:
                continue
            if isinstance(now.id, LaterLineId):
                is_able = now.owner in able
            else:
                count = len(old.own_lines.get(now.id, ()))
                is_same_op = count == len(new.own_lines.get(now.id, ())) and (
                    count > 0 or then.op == now.op
                )
                parent = old.parent(now.id)
                is_able = is_same_op and (parent == new.parents[index] or parent not in able)
            if is_able:
                able.add(now.id)
                found.append((index, old.index[now.id]))
        kept = {new.lines[index].id for index, _ in longest_rising(found)}
        torn = {id_.owner for id_ in able - kept}
        return {id_ for id_ in kept if id_.owner not in torn}

    def _read_replacements(self) -> None:
        """A line that only has other values in the place of ones that went is no change itself."""
        old, alike = self.old, self._alike
        votes: dict[Id, dict[Id, list[Id]]] = defaultdict(lambda: defaultdict(list))
        for id_ in alike:
            pairs = list(zip(old.by_id[id_].values, self.new.by_id[id_].values, strict=True))
            if any(was != now and old.home(was) in alike for was, now in pairs):
                self._changed.add(id_)
                continue
            for was, now in pairs:
                if old.home(was) not in alike:
                    votes[was][now].append(id_)
        for was, choices in votes.items():
            if len(choices) == 1:
                self.replaced[was] = next(iter(choices))
            else:
                self._changed.update(*choices.values())
        self._read_twins()

    def _read_twins(self) -> None:
        """Where an op gives way to its twin, so do those behind it, whose users all go."""
        old, new = self.old.by_id, self.new.by_id
        merged = [(was, now) for was, now in self.replaced.items() if was in old and was not in new]
        if not any(now in self._alike and old[was].op == old[now].op for was, now in merged):
            return
        numbers: dict[Hashable, int] = {}
        number_of: dict[Id, int] = {}
        for line in (line for line in old.values() if line.op and line.id in line.values):
            key = skeleton(line.text), *(number_of.get(value, value) for value in line.operands)
            number_of[line.id] = numbers.setdefault(key, len(numbers))
        for was, now in merged:
            if number_of.get(was, -1) != number_of.get(now) or old[was].opens_region:
                continue
            for own, twin in zip(old[was].operands, old[now].operands, strict=True):
                twin = self.replaced.get(twin, twin)
                if own in old and twin in self._alike and not (own in new or own in self.replaced):
                    self.replaced[own] = twin
                    merged.append((own, twin))

    def _owner(self, line: Line) -> Id:
        """A line that no old op answers for is a group of its own."""
        if line.owner in self.old.by_id:
            return line.owner
        source = self.source(line.owner)
        home = self.old.home(source).owner if source else NO_ID
        if not home or self.stays(home):
            return line.owner
        parent = self.new.by_id.get(self.new.parent(line.owner))
        symbol = self.new.by_id[line.owner].symbol if parent and parent.is_module else ""
        is_shared = symbol not in ("", self.old.by_id[home].symbol)  # a global, or a declaration
        return line.owner if is_shared and not self.new.by_id[line.owner].is_module else home

    def _anchors(self) -> dict[int, int]:
        """For some new lines, the old line at which each stands."""
        old, new = self.old, self.new
        fixed = {new.index[id_]: old.index[id_] for id_ in self._paired}
        last = {
            owner: new.index[id_]
            for id_, owner in self._owners.items()
            if owner in old.by_id and owner not in old.own_lines and owner not in self._paired
        }
        marks = sorted(fixed)

        def fits(index: int, place: int) -> bool:
            at = bisect.bisect(marks, index)
            is_after = at == 0 or fixed[marks[at - 1]] < place
            return is_after and (at == len(marks) or place < fixed[marks[at]])

        free = sorted((index, old.index[owner]) for owner, index in last.items())
        return fixed | dict(longest_rising([pair for pair in free if fits(*pair)]))

    def _terminators(self) -> dict[Id, Id]:
        """Each that changes with the op round it, and that op."""
        old = self.old
        return {
            line.id: parent
            for line, parent in zip(old.lines, old.parents, strict=True)
            if line.op.endswith(_TERMINATORS) and not (self.stays(line.id) or self.stays(parent))
            if parent and not old.by_id[parent].is_function
        }

    def _hand_over_addresses(self) -> None:
        """An access takes the pointer out of a memref at the memref's location, not its own."""
        old, new = self.old, self.new
        users: dict[Id, set[Id]] = defaultdict(set)
        for line in reversed(new.lines):
            if line.op in ADDRESSING and line.id not in old.by_id and len(users[line.id]) == 1:
                is_pointer = not new.types.get(line.id, "").startswith("!llvm.struct")
                if is_pointer and old.types.get(self.source(line.id), "").startswith("memref<"):
                    self._owners[line.id] = next(iter(users[line.id])) or self._owners[line.id]
            for value in line.operands:
                users[value].add(self._owners.get(line.id, NO_ID))

    def _disown_strays(self, anchors: dict[int, int]) -> None:
        """What packs an argument for its new users stands far above them, at the first's location.
        It belongs to the argument."""
        old, new, marks = self.old, self.new, sorted(anchors)
        for id_, owner in self._owners.items():
            if id_.owner in old.by_id or owner not in old.by_id or owner in old.own_lines:
                continue
            at = bisect.bisect_left(marks, new.index[id_])
            near = [anchors[index] for index in marks[max(at - 1, 0) : at + 1]]
            is_inner = id_.owner in new.own_lines or self._owners.get(new.parent(id_)) == owner
            if old.index[owner] in near or is_inner or old.by_id[owner].is_constant:
                continue
            self._owners[id_] = id_.owner
            for value in new.uses(new.by_id[id_]):
                if isinstance(value, ArgumentId) or value in self._sources:
                    self._owners[id_] = self._owners.get(new.home(value), id_.owner)
                    self._sources[id_] = self.source(value)
                    break

    def _merged(self, anchors: dict[int, int]) -> list[Slot]:
        old = self.old
        marks = [*sorted(anchors), len(self.new.lines)]
        anchors[marks[-1]] = len(old.lines)
        slots: list[Slot] = []
        done = passed = 0  # old lines, and anchors
        for index, line in enumerate(self.new.lines):
            limit, owner = anchors[marks[passed]], self._owners.get(line.id, NO_ID)
            is_paired = line.id in self._paired
            places = old.own_lines.get(owner) or [old.index.get(owner, -1)]
            place = next((place for place in places if place >= done - 1), -1)
            if index == marks[passed]:
                place, passed = limit, passed + 1
            if place <= limit:
                end = place + (old.lines[place].id not in self._paired) if place >= 0 else 0
                slots += [Slot(gone, None, gone.owner) for gone in old.lines[done:end]]
                done = max(done, end)
            slots.append(Slot(old.lines[done] if is_paired else None, line, owner))
            done += is_paired
        return slots + [Slot(gone, None, gone.owner) for gone in old.lines[done:]]


def is_alike(then: Line, now: Line) -> bool:
    """But for its values. Where an op stands decides whether its dialect is printed."""
    if then.text == now.text or then.op != now.op:
        return then.op == now.op
    dialect = then.op.partition(".")[0] + "."
    was, stands = (skeleton(line.text).replace(dialect, "", 1) for line in (then, now))
    return was == stands
