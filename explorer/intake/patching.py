"""Rewrite pieces of MLIR text without touching strings or comments, and without moving a line."""

import bisect
import difflib
import itertools
import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

from explorer.errors import InputError
from explorer.ir.lexer import COMMENT, STRING, SUFFIX, VALUE, code_only, position_of


def nested(opening: str, closing: str, plain: str, depth: int = 8) -> str:
    """A pattern for what stands between two brackets: `plain` text, and more such brackets."""
    inner = f"|{opening}{nested(opening, closing, plain, depth - 1)}{closing}" if depth else ""
    return f"(?:{plain}{inner})*+"


_PARAMETERS = f"<{nested('<', '>', '->|[^<>]')}>"
TYPE = rf"(?:[!\w.$]++(?:{_PARAMETERS})?+|{_PARAMETERS})"
ENTRIES = nested(r"\{", r"\}", "[^{}]++")
"""The inside of a dictionary of attributes."""
ITEMS = r"[^\[\]]*+"
"""The inside of a flat list."""
RESULTS = rf"(?P<results>(?:{VALUE}(?::\d+)?\s*=\s*)?)"
START = r"(?<![\w.$%@^#!-])"
"""Where a keyword or an op's name can begin."""

_DEFINITION = re.compile(rf"({VALUE})\s*+(?=(=)|:\s*{TYPE}(?=\s*[,){{]))")
_DEFINES = re.compile(rf"=[^\n]{{0,500}}|:\s*{TYPE}")
_WORD = re.compile(r"\w+|\s+|.")


def in_op(stops: str) -> str:
    """A pattern for one character that is not in `stops`, and starts no op's name. An op that is
    cut short thus fails at the next one, and does not search all the rest of the text."""
    return rf"(?:(?!{START}[a-z]\w*+\.\w)[^{stops}])"


class Hit:
    """A match in code. Its groups have the text that was written, less comments."""

    def __init__(self, source: "Source", match: re.Match[str]) -> None:
        self.source, self.match = source, match

    def __getitem__(self, group: int | str) -> str:
        start, end = self.match.span(group)
        written = self.source.text[start:end] if start >= 0 else ""
        return re.sub(f"({STRING})|{COMMENT}", lambda match: match[1] or "", written)

    def error(self, message: str) -> InputError:
        return InputError(message, *position_of(self.source.text, self.match.start()))

    def definition(self, value: str) -> str:
        """What follows a value's name where it was last defined: `= op ...` or `: type`."""
        places = self.source.definitions.get(value, [])
        before = bisect.bisect(places, self.match.start())
        found = _DEFINES.match(self.source.code, places[before - 1]) if before else None
        return found[0].strip() if found else ""


class Source:
    def __init__(self, text: str) -> None:
        self.text = text
        self.helpers: list[str] = []
        """The values that patches added."""

    @cached_property
    def code(self) -> str:
        return code_only(self.text)

    @cached_property
    def _aliases(self) -> dict[str, str]:
        return dict(re.findall(rf"(!{SUFFIX})\s*=\s*({TYPE})", self.code))

    @cached_property
    def _values(self) -> set[str]:
        return set(re.findall(f"%{SUFFIX}", self.code))

    @cached_property
    def definitions(self) -> dict[str, list[int]]:
        """For each value, where an `=` or a `:` follows its name and defines it."""
        found: dict[str, list[int]] = {}
        for match in _DEFINITION.finditer(self.code):
            before = self.code[max(match.start() - 80, 0) : match.start()]
            if match[2] or before.rstrip().endswith(("(", ",")):
                found.setdefault(match[1], []).append(match.end())
        return found

    @cached_property
    def headers(self) -> dict[int, str]:
        """For each closing brace, the code between its opening one and the brace before that."""
        found, opened, last = {}, [], 0
        for brace in re.finditer("[{}]", self.code):
            if brace[0] == "{":
                opened.append(self.code[last : brace.start()])
            elif opened:
                found[brace.start()] = opened.pop()
            last = brace.end()
        return found

    def resolve(self, type_: str) -> str:
        """A type, with an alias at its top written out."""
        for _ in range(32):
            type_ = self._aliases.get(type_.strip(), type_.strip())
        return type_

    def fresh(self, stem: str) -> str:
        number = len(self.helpers)
        while f"%{stem}{number}" in self._values:
            number += 1_000
        self._values.add(f"%{stem}{number}")
        self.helpers.append(f"%{stem}{number}")
        return self.helpers[-1]

    def patch(self, pattern: str, replacement: Callable[[Hit], str | None]) -> list[int]:
        """Replace each match, unless the replacement is None. Returns the lines that changed."""
        parts, lines, done, line = [], [], 0, 1
        for match in re.finditer(pattern, self.code):
            new = replacement(Hit(self, match))
            if new is None or new == self.text[match.start() : match.end()]:
                continue
            line += self.text.count("\n", done, match.start())
            breaks = match[0].count("\n")
            if new.count("\n") != breaks:
                new = new.replace("\n", " ") + "\n" * breaks
            parts += [self.text[done : match.start()], new]
            lines.append(line)
            line, done = line + breaks, match.end()
        if lines:
            self.text = "".join(parts) + self.text[done:]
            for cached in ("code", "_aliases", "_values", "definitions", "headers"):
                self.__dict__.pop(cached, None)
        return lines


@dataclass(frozen=True)
class Respelling:
    what: str
    hint: str
    """Text that the source must have for the pattern to be worth a search."""
    pattern: str
    replacement: Callable[[Hit], str | None]


def renamed(old: str, new: str) -> Respelling:
    return Respelling(f"{old} is {new}", old, rf"{START}{re.escape(old)}(?![\w.])", lambda _: new)


def joined(*entries: str) -> str:
    """The inside of a list or a dictionary. An empty entry is left out."""
    return ", ".join(filter(None, map(str.strip, entries)))


def original_column(written: str, patched: str, column: int) -> int:
    """The column of `written` that corresponds to one of the same line after patches."""
    if written[:column] == patched[:column] or len(written) > 2_000:
        return min(column, len(written) + 1)
    old, new = _WORD.findall(written), _WORD.findall(patched)
    old_at, new_at = ([0, *itertools.accumulate(map(len, words))] for words in (old, new))
    best = len(written) - len(written.lstrip())
    for i, j, count in difflib.SequenceMatcher(None, old, new, False).get_matching_blocks():
        size = old_at[i + count] - old_at[i]
        if size > 2 and new_at[j] < column:
            best = old_at[i] + min(column - 1 - new_at[j], size)
    return best + 1
