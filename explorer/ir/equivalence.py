"""The one test of "same IR": names do not count, nor the order of a block's constants."""

from collections import Counter
from collections.abc import Hashable

from explorer.ir.ids import Id, result_index
from explorer.ir.lexer import replace_labels, replace_values
from explorer.ir.lines import Listing


def skeleton(text: str) -> str:
    """A line without the names of its values."""
    return replace_values(text.strip(), lambda _: "%")


def shape_of(lines: Listing) -> Hashable:
    """Equal for the same IR."""
    constants = {line.id: skeleton(line.text) for line in lines if line.is_constant}
    numbers: dict[str, int] = {}

    def number(name: str) -> int:
        return numbers.setdefault(name, len(numbers))

    def meaning(value: Id) -> Hashable:
        return constants.get(value) or (number(value.owner), result_index(value))

    ops, homes = [], Counter[Hashable]()
    openers: dict[int, int] = {}  # for each indent, the last line there that begins a block
    for line in lines:
        if line.id in constants:
            outer = (at for indent, at in openers.items() if indent < line.indent)
            homes[max(outer, default=-1), constants[line.id]] += 1
            continue
        if line.text.endswith(("{", ":")):
            openers[line.indent] = len(ops)
        text = skeleton(line.text)
        text = replace_labels(text, lambda name: f"^{number(name)}") if "^" in text else text
        ops.append((text, *map(meaning, line.values)))
    return tuple(ops), frozenset(homes.items())
