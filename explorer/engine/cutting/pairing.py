"""Which new value stands for which old one. Where that is in doubt there is no pair, and the ops
concerned then change in an order that needs none, or together."""

from collections import defaultdict

from explorer.engine.cutting.alignment import Alignment
from explorer.ir.ids import NO_ID, ArgumentId, Id

_LONGEST_CHAIN = 16


class Pairs:
    def __init__(self, alignment: Alignment, may_cast: bool) -> None:
        self._alignment, self._may_cast = alignment, may_cast
        old, new = alignment.old, alignment.new
        self.old_users: dict[Id, set[Id]] = defaultdict(set)
        """For each old value that changes, the other groups that use it."""
        self.new_users: dict[Id, set[Id]] = defaultdict(set)
        for group in alignment.groups:
            for side, lines, users, group_of in (
                (old, alignment.old_lines(group), self.old_users, alignment.old_group),
                (new, alignment.new_lines(group), self.new_users, alignment.new_group),
            ):
                for value in (value for line in lines for value in side.uses(line)):
                    if group_of(value) not in (NO_ID, group):
                        users[value].add(group)
        self.images: dict[Id, Id] = {}
        """For an old value, the new one that lowered ops use for it."""
        self._infer()
        self.forward = self.images | alignment.replaced
        """For an old value, the new one that old ops are to use."""
        self._originals: dict[Id, set[Id]] = defaultdict(set)
        for was, now in (*self.images.items(), *alignment.replaced.items()):
            if alignment.old_group(was) == alignment.new_group(now):
                self._originals[now].add(was)

    def original(self, value: Id, user: Id) -> Id:
        """The old value that a group's new ops can use while `value` is not made yet."""
        if not (originals := self._originals.get(value)):
            return NO_ID
        alignment, groups = self._alignment, {user}
        for _ in range(_LONGEST_CHAIN):  # an op that lowers to nothing hands its operand on
            lines = (line for group in groups for line in alignment.old_lines(group))
            used = {each for line in lines for each in alignment.old.uses(line)}
            if found := used & originals:
                return found.pop() if len(found) == 1 else NO_ID
            groups = {group for group in map(alignment.old_group, used) if self._vanishes(group)}
        return NO_ID

    def _vanishes(self, group: Id) -> bool:
        return bool(group) and all(line.is_cast for line in self._alignment.new_lines(group))

    def _readers(self, value: Id) -> set[Id]:
        """The groups that use an old value, and have new ops to use its image."""
        return {group for group in self.old_users.get(value, ()) if not self._vanishes(group)}

    def _infer(self) -> None:
        alignment = self._alignment
        escaping: dict[Id, list[Id]] = defaultdict(list)
        for value in self.new_users:
            escaping[alignment.new_group(value)].append(value)
        wanted: dict[Id, list[Id]] = defaultdict(list)
        for value in (*self.old_users, *alignment.replaced):
            if value not in wanted[group := alignment.old_group(value)]:
                wanted[group].append(value)
        for group, values in wanted.items():
            found = {value: self._image(value, values, escaping[group]) for value in values}
            for value, image in found.items():
                rivals = (other for other in values if other != value and found[other] == image)
                users = self._readers(value)
                if image and all(users.isdisjoint(self._readers(other)) for other in rivals):
                    self.images[value] = image

    def _image(self, value: Id, siblings: list[Id], escaping: list[Id]) -> Id:
        alignment = self._alignment
        old, new = alignment.old, alignment.new
        is_argument = isinstance(value, ArgumentId)
        then, now = old.by_id[old.home(value)], new.by_id.get(new.home(value))
        is_same_op = now and (then.op, len(then.results)) == (now.op, len(now.results))
        if not is_argument and is_same_op and alignment.keeps_function(then.id):
            found = [value]
        else:
            found = [each for each in escaping if is_argument and self._source(each) == value]
        if not found and self._may_cast:
            found = [each for each in escaping if not self._is_anothers(each, value)]
        if not found and self._may_cast and old.types.get(value, "").endswith("token"):
            return self._placeholder(alignment.old_group(value))
        if len(found) > 1 or (len(siblings) > 1 and found and found[0] != value):
            users = self._readers(value)
            found = [each for each in found if users <= self.new_users[each]]
        if len(found) > 1:
            found = [each for each in found if not new.by_id[new.home(each)].is_constant]
        if len(found) != 1:
            return NO_ID
        fits = self._may_cast or old.types.get(value) == new.types.get(found[0])
        return found[0] if fits else NO_ID

    def _placeholder(self, group: Id) -> Id:
        """A token that no lowered op reads is given a constant."""
        lines = self._alignment.new_lines(group)
        used = {value for line in lines for value in line.operands}
        return next((line.id for line in lines if line.is_constant and line.id not in used), NO_ID)

    def _source(self, value: Id) -> Id:
        return self._alignment.source(value.owner)

    def _is_anothers(self, image: Id, value: Id) -> bool:
        """A loop's result may be what was an argument of its body, but no argument is another."""
        source = self._source(image)
        return isinstance(source, ArgumentId) and isinstance(value, ArgumentId) and source != value
