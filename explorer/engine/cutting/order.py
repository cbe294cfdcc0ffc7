"""Put the groups of a cut in an order in which every listing on the way is well formed, and
computes what the first did. Groups that no order can part become one step."""

import heapq
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping

from explorer.engine.cutting.alignment import Alignment
from explorer.engine.cutting.model import Cut
from explorer.engine.cutting.pairing import Pairs
from explorer.engine.cutting.side import Side
from explorer.ir.ids import NO_ID, Id
from explorer.ir.lexer import labels, symbols
from explorer.ir.lines import Line

_FUSSY = "affine."
"""Its ops verify only while their operands come from affine ops too."""
_PLACES = ("memref<", "!")
"""The types that may be, or point to, memory."""
_IGNORES_KIND = "gpu.launch_func"
"""It names a kernel of any dialect."""


class Order:
    def __init__(self, alignment: Alignment, pairs: Pairs, cut: Cut) -> None:
        is_conversion = cut.patterns is not None
        self._alignment, self._pairs, self._is_conversion = alignment, pairs, is_conversion
        self._needs: dict[Id, set[Id]] = {group: set() for group in alignment.groups}
        """For each group, those that may not come after it."""
        self._unexplained = [group for group in self._needs if group not in cut.rewrites]
        """A pattern keeps the meaning by itself. Other changes may do so only together."""
        self._values()
        self._symbols()
        self._labels()
        self._regions()
        self._strays()
        if not is_conversion:
            self._memory()
            self._restructurings()

    def _before(self, first: Id, second: Id) -> None:
        if first and second and first != second:
            self._needs[second].add(first)

    def _tie(self, first: Id, second: Id) -> None:
        self._before(first, second)
        self._before(second, first)

    def _changed(self, is_new: bool) -> Iterator[tuple[Id, Line]]:
        lines = self._alignment.new_lines if is_new else self._alignment.old_lines
        return ((group, line) for group in self._needs for line in lines(group))

    def _values(self) -> None:
        alignment, pairs = self._alignment, self._pairs
        for value, users in pairs.new_users.items():
            for user in users:
                if not pairs.original(value, user):
                    self._before(alignment.new_group(value), user)
        for value, users in pairs.old_users.items():
            for user in users:
                is_fussy = self._is_conversion and alignment.old.by_id[user].op.startswith(_FUSSY)
                if is_fussy or value not in pairs.forward:
                    self._before(user, alignment.old_group(value))
        for was, now in pairs.forward.items():
            self._before(alignment.new_group(now), alignment.old_group(was))

    def _symbols(self) -> None:
        homes: list[dict[str, set[Id]]] = [defaultdict(set), defaultdict(set)]
        uses: list[tuple[bool, str, Id]] = []
        for is_new, side in ((False, self._alignment.old), (True, self._alignment.new)):
            for group, line in self._changed(is_new):
                if "@" not in line.text:
                    continue
                names, parent = symbols(line.text), side.by_id.get(side.parent(line.id))
                if names and line.op and parent and parent.is_module:
                    name, old = names.pop(0), self._alignment.old
                    # The inliner leaves a function empty before it removes it.
                    if not is_new or line.opens_region or group not in old.own_lines:
                        homes[is_new][name].add(group)
                if line.op != _IGNORES_KIND or not self._is_conversion:
                    uses += [(is_new, name, group) for name in names]
        for is_new, name, user in uses:
            for home in homes[is_new].get(name, ()):
                if is_new or home in homes[True].get(name, ()):
                    self._before(home, user)
                if not is_new or home in homes[False].get(name, ()):
                    self._before(user, home)

    def _labels(self) -> None:
        """A block comes, goes or changes together with the branches to it."""
        for is_new, side in ((False, self._alignment.old), (True, self._alignment.new)):
            lines = [(group, line) for group, line in self._changed(is_new) if "^" in line.text]
            homes = {
                (side.parent(line.id), labels(line.text)[0]): group
                for group, line in lines
                if line.is_label
            }
            for group, line in lines:
                parent = side.parent(line.owner)
                for name in labels(line.text):
                    self._tie(group, homes.get((parent, name), NO_ID))
                above = side.lines[side.index[line.id] - 1]
                if line.is_label and above.owner == parent:  # nothing branches to an entry block
                    self._tie(group, self._group(is_new, parent))

    def _group(self, is_new: bool, line: Id) -> Id:
        alignment = self._alignment
        return alignment.slots[(alignment.new_slot if is_new else alignment.old_slot)[line]].group

    def _regions(self) -> None:
        old, new = self._alignment.old, self._alignment.new
        for is_new, side in ((False, old), (True, new)):
            for group, line in self._changed(is_new):
                if not (outer := self._changing_parent(side, is_new, line)):
                    continue
                parent = side.by_id[outer]
                owner = self._group(is_new, outer)
                if not (self._is_conversion and self._outlives(group, owner)) or (
                    parent.is_function and is_new and self._returns_other_types(group, line)
                ):
                    self._tie(group, owner)
                elif parent.is_function or parent.is_module:
                    self._before(group, owner)  # its old ops would not verify in the new one
                elif not is_new and self._branches(group) and not parent.op.startswith(_FUSSY):
                    self._before(owner, group)  # a loop's body has one block

    def _changing_parent(self, side: Side, is_new: bool, line: Line) -> Id:
        outer = side.parent(line.owner)
        while outer and not self._group(is_new, outer):
            outer = side.parent(outer)
        return outer

    def _outlives(self, group: Id, owner: Id) -> bool:
        """Whether an op in the region of another can change on its own."""
        alignment = self._alignment
        if owner not in alignment.old.own_lines:
            return False
        own = alignment.old.own_lines[owner]
        first, last = (alignment.old_slot[alignment.old.lines[at].id] for at in (own[0], own[-1]))
        slots = alignment.groups[group]
        if alignment.is_paired(owner):
            return True
        return first < slots[0] and slots[-1] < last and bool(alignment.new_lines(owner))

    def _returns_other_types(self, group: Id, now: Line) -> bool:
        old, new = self._alignment.old, self._alignment.new
        if not (now.op.lower().endswith(("return", "returnvalue")) and group in old.by_id):
            return False
        given = [old.types.get(value) for value in old.by_id[group].operands]
        return given != [new.types.get(value) for value in now.operands]

    def _branches(self, group: Id) -> bool:
        return any("^" in line.text for line in self._alignment.new_lines(group))

    def _strays(self) -> None:
        """A new op that nothing needs, and that no old op answers for, goes with its neighbour."""
        alignment = self._alignment
        needed = {first for firsts in self._needs.values() for first in firsts}
        for group, slots in alignment.groups.items():
            if group not in alignment.old.by_id and group not in needed:
                near = (at for at in (slots[0] - 1, slots[-1] + 1) if at < len(alignment.slots))
                self._tie(
                    group, next(filter(None, (alignment.slots[at].group for at in near)), NO_ID)
                )

    def _memory(self) -> None:
        """Accesses that are rewritten may agree on a new layout, so a buffer's go together."""
        alignment, first = self._alignment, dict[Id, Id]()
        for group in self._unexplained:
            then, now = alignment.old_lines(group), alignment.new_lines(group)
            is_moved = [line.text.strip() for line in then] == [line.text.strip() for line in now]
            if (
                is_moved
                or all(line.is_constant for line in now)
                or any(line.is_call for line in then)
            ):
                continue
            for side, lines in ((alignment.old, then), (alignment.new, now)):
                for value in (value for line in lines for value in side.uses(line)):
                    if side.types.get(value, "").startswith(_PLACES):
                        self._tie(first.setdefault(value, group), group)

    def _restructurings(self) -> None:
        """A new store, or a loop or block that comes or goes, may make up for other changes."""
        alignment = self._alignment
        homes = {group: alignment.functions[slots[0]] for group, slots in alignment.groups.items()}
        hubs = {homes[group]: group for group in self._unexplained if self._restructures(group)}
        for group, function in homes.items():
            self._tie(group, hubs.get(function, NO_ID))

    def _restructures(self, group: Id) -> bool:
        alignment = self._alignment
        then, now = alignment.old_lines(group), alignment.new_lines(group)
        first = (*then, *now)[0]
        if first.is_function or first.is_module or (then and first.is_call):
            return False
        if not then and any(line.op and not line.results for line in now):
            return True
        is_structure = first.is_label or any(line.opens_region for line in (*then, *now))
        return is_structure and not alignment.is_paired(group)

    def steps(self, ranks: Mapping[Id, int]) -> list[list[Id]]:
        """`ranks` has MLIR's own order, as far as that is known."""
        found: list[list[Id]] = []
        step_of: dict[Id, int] = {}
        for groups in self._sorted(ranks):
            number = len(found)
            if not self._is_conversion and all(map(self._is_left_dead, groups)):
                firsts = (first for group in groups for first in self._needs[group])
                number = max(
                    (step_of[first] for first in firsts if first in step_of), default=number
                )
            if number == len(found):
                found.append([])
            found[number] += groups
            step_of |= dict.fromkeys(groups, number)
        return found

    def _is_left_dead(self, group: Id) -> bool:
        """Such an op goes with the last of its users."""
        line = self._alignment.old.by_id.get(group)
        values = line.results if line and not self._alignment.new_lines(group) else ()
        return bool(values) and not any(value in self._pairs.forward for value in values)

    def _sorted(self, ranks: Mapping[Id, int]) -> Iterator[list[Id]]:
        alignment = self._alignment
        parts = _components(self._needs)
        part_of = {group: number for number, part in enumerate(parts) for group in part}
        needs = [
            {part_of[first] for group in part for first in self._needs[group]} - {number}
            for number, part in enumerate(parts)
        ]
        followers: list[list[int]] = [[] for _ in parts]
        for number, firsts in enumerate(needs):
            for first in firsts:
                followers[first].append(number)
        keys = self._keys(ranks)
        # Constants, casts and declarations come with the first step that needs them.
        is_helper = [
            bool(followers[number]) and all(map(self._only_serves, part))
            for number, part in enumerate(parts)
        ]
        waiting = list(map(len, needs))
        ready: list[tuple[tuple[int, ...], int]] = []

        def offer(number: int) -> None:
            own = [keys[group] for group in parts[number] if group in alignment.old.by_id]
            key = min(own or [keys[parts[number][0]]])
            heapq.heappush(ready, ((-1,) if is_helper[number] else key, number))

        for number in (number for number, count in enumerate(waiting) if not count):
            offer(number)
        while ready:
            _, number = heapq.heappop(ready)
            if not is_helper[number]:
                taken = [number]
                for each in taken:
                    for first in needs[each]:
                        if is_helper[first]:
                            is_helper[first] = False
                            taken.append(first)
                yield sorted(
                    (group for each in taken for group in parts[each]), key=keys.__getitem__
                )
            for follower in followers[number]:
                waiting[follower] -= 1
                if not waiting[follower]:
                    offer(follower)

    def _only_serves(self, group: Id) -> bool:
        then, now = self._alignment.old_lines(group), self._alignment.new_lines(group)
        is_moved_up = [line.text for line in then] == [line.text for line in now]
        return not then or (is_moved_up and then[0].is_constant)

    def _keys(self, ranks: Mapping[Id, int]) -> dict[Id, tuple[int, ...]]:
        """What is only removed goes last, as a store must outlast the loads that read it."""
        alignment, keys, rank = self._alignment, {}, 0
        giving_way = set(map(alignment.old_group, self._pairs.forward))
        for at, slot in enumerate(alignment.slots):
            if slot.old and slot.group == slot.old.id:
                rank = ranks.get(slot.group, rank)
                is_dropped = slot.group not in giving_way and not alignment.new_lines(slot.group)
                turn = 2 if is_dropped else 0 if slot.old.is_constant else 1
                keys[slot.group] = 1 if self._is_conversion else turn, rank, at
        rest = {group: (1, rank, slots[0]) for group, slots in alignment.groups.items()}
        return rest | keys


def _components(needs: Mapping[Id, set[Id]]) -> list[list[Id]]:
    """The strongly connected ones, by Kosaraju's two searches."""
    needed: dict[Id, list[Id]] = defaultdict(list)
    for group, firsts in needs.items():
        for first in firsts:
            needed[first].append(group)
    seen: set[Id] = set()
    finished = [each for group in needs for each in _post_order(group, needs, seen)]
    seen = set()
    return [part for group in finished[::-1] if (part := _post_order(group, needed, seen))]


def _post_order(start: Id, edges: Mapping[Id, Iterable[Id]], seen: set[Id]) -> list[Id]:
    found, stack = [], [] if start in seen else [(start, iter(edges[start]))]
    seen.add(start)
    while stack:
        if following := next((each for each in stack[-1][1] if each not in seen), None):
            seen.add(following)
            stack.append((following, iter(edges[following])))
        else:
            found.append(stack.pop()[0])
    return found
