"""Attributes, read from their text."""

import functools
import re
from collections.abc import Sequence
from typing import NamedTuple, TypeVar

from explorer.ir.lexer import fields, items, words
from explorer.ir.tree import Op

T = TypeVar("T")


@functools.lru_cache(4096)
def _integers(text: str) -> tuple[int, ...]:
    text = re.sub(r"^array<\w+| : \w+(?:<[^>]*>)?", "", text)
    return tuple(map(int, re.findall(r"-?\d+", text)))


def integers(op: Op, key: str) -> tuple[int, ...]:
    return _integers(op.attributes.get(key, ""))


def integer(op: Op, key: str, default: int = 0) -> int:
    return next(iter(integers(op, key)), default)


def workgroup_size(function: Op) -> tuple[int, ...]:
    """As its spirv.entry_point_abi states it, or empty."""
    abi = fields(function.attributes.get("spirv.entry_point_abi", ""))
    return _integers(abi.get("workgroup_size", ""))


def integer_lists(op: Op, key: str) -> list[tuple[int, ...]]:
    return list(map(_integers, items(op.attributes[key])))


@functools.lru_cache(1024)
def _flags(text: str) -> frozenset[str]:
    return frozenset(words(text.partition("<")[2])) - {"none"}


def flags(op: Op, key: str) -> frozenset[str]:
    """The words of an enum or of a set of bits."""
    return _flags(op.attributes.get(key, ""))


def word(op: Op, key: str) -> str:
    """The case of an enum: `add` in `#vector.kind<add>`, `x` in `#gpu<dim x>`."""
    return [*words(op.attributes.get(key, "")), ""][-2:][0]


def is_set(op: Op, key: str) -> bool:
    return op.attributes.get(key, "false") != "false"


def string(text: str) -> str:
    """MLIR escapes a byte as two hex digits."""
    raw = re.sub(
        rb"\\(\\|[0-9A-F]{2})",
        lambda match: b"\\" if match[1] == b"\\" else bytes.fromhex(match[1].decode()),
        text[1:-1].encode(),
    )
    return raw.decode(errors="replace")


def segments(op: Op, values: Sequence[T]) -> list[Sequence[T]]:
    """The operands, by the groups that the op declares."""
    sizes = integers(op, "operandSegmentSizes")
    return [values[sum(sizes[:index]) : sum(sizes[: index + 1])] for index in range(len(sizes))]


class Vce(NamedTuple):
    """A `#spirv.vce`: what a module needs, or what a target offers."""

    version: str
    capabilities: list[str]
    extensions: list[str]

    def __str__(self) -> str:
        capabilities, extensions = (", ".join(dict.fromkeys(names)) for names in self[1:])
        return f"#spirv.vce<v{self.version}, [{capabilities}], [{extensions}]>"


def vce_in(text: str) -> Vce | None:
    match = re.search(r"#spirv\.vce<v([\d.]+), \[(.*?)\], \[(.*?)\]>", text)
    return match and Vce(match[1], words(match[2]), words(match[3]))
