"""IR without its names, so that two listings can be compared."""

import re
from collections.abc import Hashable

from explorer.ir.lexer import CONSTANT_OP, STRING, SUFFIX, replace_values
from explorer.ir.trace import Listing

_BLOCK = re.compile(rf"{STRING}|\^{SUFFIX}")


def skeleton(text: str) -> str:
    """A line without the names of its values."""
    return replace_values(text.strip(), lambda _: "%")


def shape_of(lines: Listing) -> Hashable:
    """Equal for listings that differ only in names, and in the order of their constants."""
    constants = {
        line.id: (line.indent, skeleton(line.text)) for line in lines if CONSTANT_OP(line.op)
    }
    numbers: dict[str, int] = {}

    def meaning(value: str) -> Hashable:
        tag, _, result = value.partition("#")
        return constants.get(tag) or (numbers.setdefault(tag, len(numbers)), result)

    def block(match: re.Match[str]) -> str:
        return f"^{meaning(match[0])}" if match[0][0] == "^" else match[0]

    ops = [
        (_BLOCK.sub(block, skeleton(line.text)), *map(meaning, line.values))
        for line in lines
        if line.id not in constants
    ]
    return tuple(ops), tuple(sorted(constants.values()))
