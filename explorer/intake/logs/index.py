"""Where each dump of a log is, and what its header says. This touches few of a log's bytes."""

import functools
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

from explorer.errors import InputError
from explorer.intake.logs.printed import Printed, line_end, op_at

_SIGN = b"IR Dump"

_HEADER = re.compile(
    rb"(?:// )?(?:-----//|\*\*\*) IR Dump(?: (After|Before))?(.{0,4000}?) (?://-----|\*\*\*)"
)
_BEFORE_SIGN = len("// -----// ")
_SCOPE = re.compile(r" \('([\w.]+)' operation(?:: @(.*))?\)$")
# `Class (name)` up to LLVM 22, and `Class: name{options}` after it.
_TITLE = re.compile(r"(?P<class>.*?)(?: \((?P<name>[\w-]*+)\)|: (?P<pass>[\w-]++.*))?")
_PROLOGUE = re.compile(rb"(?:[ \t]*+(?:[#!].*+|//.*+)?\n)*+")
_ALIAS = re.compile(rb"^[#!]", re.M)
_LOCATIONS = re.compile(rb"(?:\n#[\w$.-]++ = .*+)*+")
_RESOURCES = re.compile(rb"\n{1,3}\{-#")


class Title(NamedTuple):
    pass_name: str
    pipeline: str
    """The pass with its options, where the log gives them. Empty if it has no name for a flag."""
    has_options: bool
    failed: bool
    scope: tuple[str, str] | None
    """With `-module-scope`: the op that the pass ran on, and its symbol."""


@dataclass(frozen=True, slots=True)
class Dump:
    number: int
    """From 1."""
    when: str
    """`before` or `after` its pass."""
    line: int
    title: Title
    header: int
    start: int
    """Of its aliases."""
    printed: Printed
    end: int
    """After the locations and the blobs that follow the op."""
    is_whole: bool | None
    """Whether its op is the outermost. None where the log's end hides that."""

    @property
    def pass_name(self) -> str:
        return self.title.pass_name

    @property
    def failed(self) -> bool:
        return self.title.failed

    @property
    def op(self) -> str:
        """The one that the pass ran on, as `func.func @main`."""
        op, symbol = self.title.scope or self.printed.key
        return f"{op} @{symbol}" if symbol else op

    def __str__(self) -> str:
        return f"{self.when} {self.pass_name}{', which failed,' * self.failed} on {self.op or '?'}"


def headers(data: bytes) -> Iterator[re.Match[bytes]]:
    at = 0
    while (sign := data.find(_SIGN, at)) >= 0:
        start = data.rfind(b"\n", max(sign - _BEFORE_SIGN - 1, 0), sign) + 1
        if (start or sign <= _BEFORE_SIGN) and (header := _HEADER.match(data, start)):
            yield header
        at = line_end(data, sign, len(data))


def indexed(data: bytes, most: int) -> list[Dump]:
    dumps: list[Dump] = []
    found, line, counted = headers(data), 1, 0
    header = next(found, None)
    while header:
        line, counted = line + data.count(b"\n", counted, header.start()), header.start()
        if len(dumps) == most:
            message = f"a log may have {most:,} dumps here; print fewer, as with -after-change"
            raise InputError(message, line, 1)
        following = next(found, None)
        limit = following.start() if following else len(data)
        dumps.append(_dump(data, header, limit, len(dumps) + 1, line))
        header = following
    return dumps


def _dump(data: bytes, header: re.Match[bytes], limit: int, number: int, line: int) -> Dump:
    start = min(line_end(data, header.end(), limit) + 1, limit)
    printed = op_at(data, _end_of(_PROLOGUE, data, start, limit), limit)
    end = _end_of(_LOCATIONS, data, printed.end, limit)
    if _RESOURCES.match(data, end, limit):
        closer = data.find(b"\n#-}", end, limit)
        end = limit if closer < 0 else closer + len("\n#-}")
    title = _title(header[2].decode(errors="replace"))
    # MLIR gives aliases, and one more empty line, only to an op that has no parent.
    has_aliases = end > printed.end or _ALIAS.search(data, start, printed.start)
    is_whole = bool(title.scope or has_aliases) or data.startswith(b"\n\n\n", end)
    is_known = is_whole or limit < len(data)
    when = "before" if header[1] == b"Before" else "after"
    places = header.start(), start, printed, end
    return Dump(number, when, line, title, *places, is_whole if is_known else None)


def _end_of(pattern: re.Pattern[bytes], data: bytes, start: int, limit: int) -> int:
    match = pattern.match(data, start, limit)
    return match.end() if match else start


@functools.lru_cache(4096)
def _title(text: str) -> Title:
    scope = _SCOPE.search(text)
    text, failures = re.subn(r" Failed\b", "", text[: scope.start()] if scope else text, count=1)
    parts = match.groupdict("") if (match := _TITLE.fullmatch(text.strip())) else {}
    pipeline = parts.get("name") or parts.get("pass", "")
    name = pipeline.partition("{")[0] or parts.get("class") or "print-ir"
    place = scope and (scope[1], scope[2] or "")
    return Title(name[:200], pipeline, bool(parts.get("pass")), bool(failures), place)
