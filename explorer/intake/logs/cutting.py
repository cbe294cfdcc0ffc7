"""Bring dumps that are larger than a source may be down to that size."""

import itertools
import operator
import re

_BLOB = re.compile(rb'dense<"0x[0-9A-Fa-f]{200,}+">')
_CONTEXT, _LONGEST_LINE = 20, 3_000


def without_blobs(text: bytes) -> bytes:
    """As `--mlir-elide-elementsattrs-if-larger` would have printed it."""
    return _BLOB.sub(b"dense_resource<__elided__>", text.partition(b"\n{-#")[0])


def where_they_differ(before: str, after: str, room: int) -> tuple[str, str]:
    """From the first line that differs, and as many lines of each as both have room for."""
    sides = before.split("\n"), after.split("\n")
    same = sum(1 for _ in itertools.takewhile(bool, map(operator.eq, *sides)))
    first = max(same - _CONTEXT, 0) if before != after else 0
    count = min(_fitting(lines[first:], room - 200) for lines in sides if before or lines[0])

    def cut(lines: list[str]) -> str:
        kept = [line[:_LONGEST_LINE] for line in lines[first : first + count]]
        return "\n".join([f"... from line {first + 1} of the dump", *kept, "..."])

    return cut(sides[0]), cut(sides[1])


def _fitting(lines: list[str], room: int) -> int:
    sizes = itertools.accumulate(len(line[:_LONGEST_LINE].encode()) + 1 for line in lines)
    return next((count for count, size in enumerate(sizes) if size > room), room)
