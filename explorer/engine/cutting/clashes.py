"""Keep old and new values of one name apart, while a listing has both."""

from collections import defaultdict
from collections.abc import Callable, Iterator

from explorer.engine.cutting.alignment import Alignment
from explorer.engine.cutting.side import Side
from explorer.ir.ids import Id
from explorer.ir.lexer import value_names
from explorer.ir.lines import Line


class Clashes:
    """An old value gives way, as it is to go or to be renamed in any case."""

    def __init__(self, alignment: Alignment, unused: Callable[[str], str]) -> None:
        self._alignment, self._unused = alignment, unused
        self.renamed: dict[tuple[Id, str], str] = {}
        """By the old line that defines the name."""
        self._contested: dict[tuple[Id, str], list[int]] = defaultdict(list)
        lasting = {
            (alignment.functions[at], slot.group or slot.new.id, name)
            for at, slot in enumerate(alignment.slots)
            if slot.new and slot.new != slot.old
            for name in _defined(alignment.new, slot.new)
        }
        for at, slot in enumerate(alignment.slots):
            if slot.old and slot.new != slot.old:
                for name in _defined(alignment.old, slot.old):
                    function = alignment.functions[at]
                    if (function, slot.group or slot.old.id, name) not in lasting:
                        self._contested[function, name].append(at)

    def give_way(self, at: int) -> Iterator[int]:
        """To the new line of a slot. Yields the slots whose old values are renamed."""
        alignment = self._alignment
        line = alignment.slots[at].new
        for name in _defined(alignment.new, line) if line and self._contested else ():
            for rival in self._contested.pop((alignment.functions[at], name), ()):
                then, now = alignment.slots[rival].old, alignment.slots[rival].new
                assert then is not None
                later = (
                    dict(zip(value_names(then.text), value_names(now.text), strict=False))
                    if now and not alignment.slots[rival].group
                    else {}
                )
                self.renamed[then.id, name] = later.get(name) or self._unused(name)
                yield rival


def _defined(side: Side, line: Line) -> list[str]:
    names = zip(line.values, value_names(line.text), strict=False)
    return [name for value, name in names if side.home(value) == line.id]
