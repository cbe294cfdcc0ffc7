"""The IR at each dump. A nested op's dump takes that op's place in the last dump round it.

Nothing is copied until a state is asked for. Each op has a `Slot`, which lists its versions."""

import bisect
import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property

from explorer.intake.logs.index import Dump
from explorer.intake.logs.printed import MODULE, Printed, ops_in, reindented

_WORD = re.compile(rb"(?<![%\w])[@a-zA-Z][\w$.-]*+")
_WORDS_FROM = 20_000
_MOST_RIVALS = 32
_ANY = "*"


@dataclass(eq=False)
class Version:
    data: bytes = field(repr=False)
    printed: Printed
    dump: Dump
    slot: "Slot"

    @cached_property
    def slots(self) -> list["Slot"]:
        """Of the ops in it."""
        slots = []
        for op in ops_in(self.data, self.printed):
            slots.append(slot := Slot(self))
            slot.versions.append(Version(self.data, op, self.dump, slot))
        return slots

    def descendants(self) -> Iterator["Slot"]:
        for slot in self.slots:
            yield slot
            yield from slot.versions[0].descendants()

    @cached_property
    def words(self) -> frozenset[bytes]:
        start, end = self.printed.start, self.printed.end
        return frozenset(_WORD.findall(self.data, start, min(end, start + _WORDS_FROM)))

    def text(self, number: int, swap: "Callable[[Slot], bytes | None] | None" = None) -> bytes:
        """With the ops in it as they were at a dump, and no indent of its own. `swap` may give
        another text for each, and an empty one leaves it out."""
        parts, done = [], self.printed.start
        for slot in self.slots if swap or "slots" in vars(self) else ():
            place = slot.versions[0].printed
            if (inner := swap(slot) if swap else None) is None:
                inner = slot.at(number).text(number)
            inner = b"builtin." * inner.startswith(b"module ") + inner  # other dialects need it
            parts += [self.data[done : place.start], inner and reindented(inner, 0, place.indent)]
            done = place.end + (not inner)
        text = b"".join([*parts, self.data[done : self.printed.end]])
        return reindented(text, self.printed.indent, 0)

    def parts(self, number: int) -> Iterator["Version"]:
        """Itself, and each later dump that `text` puts in it."""
        yield self
        for slot in vars(self).get("slots", ()):
            yield from (
                part for part in slot.at(number).parts(number) if part.dump is not self.dump
            )


@dataclass(eq=False)
class Slot:
    parent: Version | None
    versions: list[Version] = field(default_factory=list)
    absorbed: int | None = None
    """For one with no parent: the dump that had it inside another op."""

    def at(self, number: int) -> Version:
        """Before its first dump, that one."""
        count = bisect.bisect(self.versions, number, key=lambda version: version.dump.number)
        return self.versions[max(count - 1, 0)]

    def ancestors(self) -> Iterator[Version]:
        parent = self.parent
        while parent:
            yield parent
            parent = parent.slot.parent

    @property
    def is_live(self) -> bool:
        chain = list(self.ancestors())
        top = chain[-1].slot if chain else self
        return top.absorbed is None and all(each is each.slot.versions[-1] for each in chain)


class Stretch:
    """The dumps from one of the outermost op up to the next."""

    def __init__(self, data: bytes, dumps: Sequence[Dump], marks_wholes: bool) -> None:
        self._data, self._dumps, self._marks_wholes = data, dumps, marks_wholes
        self._placed: list[Version] = []
        self._slots: dict[tuple[str, str], list[Slot]] = {}
        self._unlisted: list[Version] = []
        self.root = Slot(None)
        self.orphans: list[Slot] = []
        """Ops that no dump round them has."""
        self.guessed: set[int] = set()
        """The dumps whose op has namesakes, and was told from them by its words."""

    def version(self, number: int) -> Version:
        index = number - self._dumps[0].number
        while len(self._placed) <= index:
            self._placed.append(self._place(self._dumps[len(self._placed)]))
        return self._placed[index]

    def tops(self, number: int) -> list[Version]:
        """All that is known of the IR at a dump. An orphan is there from the start, since its
        first dump does not say that a pass made it."""
        self.version(number)
        if self.root.versions and self.root.versions[0].dump.number <= number:
            known = [slot for slot in self.orphans if slot.versions[0].dump.number <= number]
            known.insert(0, self.root)
        else:
            self.version(self._dumps[-1].number)
            known = self.orphans
        return [slot.at(number) for slot in known if (slot.absorbed or number + 1) > number]

    def _place(self, dump: Dump) -> Version:
        version = Version(self._data, dump.printed, dump, self.root)
        slot = self.root if dump.is_whole else self._slot_of(version)
        if slot is None:
            self.orphans.append(slot := Slot(None))
            self._slots.setdefault(dump.printed.key, []).append(slot)
        version.slot = slot
        slot.versions.append(version)
        self._unlisted.append(version)
        for inner in version.descendants() if self.orphans and not slot.parent else ():
            for orphan in self._slots.get(inner.versions[0].printed.key, ())[:_MOST_RIVALS]:
                if orphan.parent is None and orphan is not slot:
                    orphan.absorbed = orphan.absorbed or dump.number
        return version

    def _namesakes(self, key: tuple[str, str]) -> list[Slot]:
        while self._unlisted:
            holder = self._unlisted.pop(0)
            for slot in holder.descendants() if holder is holder.slot.versions[-1] else ():
                op, symbol = slot.versions[0].printed.key
                self._slots.setdefault((op, symbol), []).append(slot)
                self._slots.setdefault((_ANY, symbol), []).append(slot)
        slots = self._slots.get(key, [])
        slots[:_MOST_RIVALS] = [slot for slot in slots[:_MOST_RIVALS] if slot.is_live]
        while slots and not slots[0].is_live:
            slots[:] = [slot for slot in slots if slot.is_live]
        return [slot for slot in slots[:_MOST_RIVALS] if slot.is_live]

    def _holder_of(self, named: list[Printed], key: tuple[str, str]) -> Slot | None:
        """Each of IREE's executables has a variant and a module of one name, but its own functions.
        Those keep their names as they are lowered. Its variables may have another's names."""
        votes = Counter[Slot]()
        for op in sorted(named, key=lambda op: op.body == op.end)[:_MOST_RIVALS]:
            outers = (o for twin in self._namesakes((_ANY, op.symbol)) for o in twin.ancestors())
            holders = {outer.slot for outer in outers if outer.printed.key == key} - {self.root}
            if len(holders) == 1:
                votes[holders.pop()] += _MOST_RIVALS if op.body < op.end else 1
        (first, most), (_, next_most), *_ = *votes.most_common(2), (None, 0), (None, 0)
        return first if most > next_most else None

    def _slot_of(self, new: Version) -> Slot | None:
        printed, is_known = new.printed, self._marks_wholes and new.dump.is_whole is not None
        may_be_root = not printed.op or (printed.op == MODULE and not is_known)
        root = self.root.versions[-1:]
        if root and root[0].printed.key == printed.key != (MODULE, ""):
            may_be_root = True
        named = [slot.versions[0].printed for slot in new.descendants()]
        named = [op for op in named if op.symbol and not op.holds_symbols]
        if not may_be_root and (holder := self._holder_of(named, printed.key)):
            return holder
        rivals = self._namesakes(printed.key) + [self.root] * may_be_root
        if named:
            rivals = [slot for slot in rivals if slot.parent or _may_hold(slot, named, self.root)]
        if len(rivals) < 2:
            return rivals[0] if rivals else None
        self.guessed.add(new.dump.number)
        best = max(rivals, key=lambda slot: _likeness(slot, new))
        if len(listed := self._slots.get(printed.key, [])) > _MOST_RIVALS and best in rivals[1:]:
            listed.append(listed.pop(0))  # ops are taken roughly in order
        return best


def _may_hold(slot: Slot, named: list[Printed], root: Slot) -> bool:
    if slot is root:
        return True
    keys = {inner.versions[0].printed.key for inner in slot.versions[-1].descendants()}
    return not keys or any(op.key in keys for op in named)


def _weight(words: frozenset[bytes]) -> int:
    """Passes change ops, and mostly keep the symbols that they name."""
    return sum(10 if word.startswith(b"@") else 1 for word in words)


def _likeness(slot: Slot, new: Version) -> tuple[float, int]:
    """A pass takes each op once, and a dump after it follows the one before it."""
    if not slot.versions:
        return 0.0, 0
    old = slot.versions[-1]
    score = _weight(old.words & new.words) / max(_weight(old.words | new.words), 1)
    if old.printed is old.dump.printed and old.dump.pass_name == new.dump.pass_name:
        score += {("before", "after"): 1, ("after", "before"): 0}.get(
            (old.dump.when, new.dump.when), -0.2 * bool(slot.parent)
        )
    return score, -old.dump.number
