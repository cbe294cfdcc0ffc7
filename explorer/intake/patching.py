"""Rewrite pieces of MLIR text without touching strings or comments, and without moving a line."""

import difflib
import re
from collections.abc import Callable
from functools import cached_property

from explorer.syntax import COMMENT, STRING, SUFFIX, VALUE, closing_bracket, code_only


def _nested(depth: int) -> str:
    inner = f"|{_nested(depth - 1)}" if depth else ""
    return rf"<(?:->|[^<>]{inner})*+>"


TYPE = rf"(?:[!\w.$]++(?:{_nested(8)})?+|{_nested(8)})"
RESULTS = rf"(?P<results>(?:{VALUE}(?::\d+)?\s*=\s*)?)"
START = r"(?<![\w.$%@^#!-])"
"""Where a keyword or an op's name can begin."""


class Hit:
    """A match in code. Its groups have the text that was written, less comments."""

    def __init__(self, source: "Source", match: re.Match[str]) -> None:
        self.source, self.match = source, match

    def __getitem__(self, group: int | str) -> str:
        start, end = self.match.span(group)
        written = self.source.text[start:end] if start >= 0 else ""
        return re.sub(f"({STRING})|{COMMENT}", lambda match: match[1] or "", written)

    def definition(self, value: str) -> str:
        """What follows a value's name where it was last defined: `= op ...` or `: type`."""
        code, end = self.source.code, self.match.start()
        defines = re.compile(rf"\s*(?:=[^\n]*|:\s*{TYPE}(?=\s*[,){{]))")
        while (end := code.rfind(value, 0, end)) >= 0:
            after = end + len(value)
            is_declared = code[max(end - 80, 0) : end].rstrip().endswith(("(", ","))
            if (match := defines.match(code, after)) and (is_declared or "=" in match[0][:9]):
                return match[0].strip()
        return ""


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

    def resolve(self, type_: str) -> str:
        """A type, with an alias at its top written out."""
        for _ in range(32):
            type_ = self._aliases.get(type_.strip(), type_.strip())
        return type_

    def fresh(self, stem: str) -> str:
        number = len(self.helpers)
        while f"%{stem}{number}" in self.code:
            number += 1_000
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
            self.replace(0, done, "".join(parts))
        return lines

    def replace(self, start: int, end: int, new: str) -> None:
        self.text = self.text[:start] + new + self.text[end:]
        for cached in ("code", "_aliases"):
            self.__dict__.pop(cached, None)


def inside(text: str) -> str:
    """What stands between a type's outer angle brackets."""
    start = text.index("<")
    return text[start + 1 : closing_bracket(text, start) - 1]


def original_column(written: str, patched: str, column: int) -> int:
    """The column of `written` that corresponds to one of the same line after patches."""
    if written == patched or len(written) > 2_000:
        return min(column, len(written) + 1)
    best = len(written) - len(written.lstrip())
    for old, new, size in difflib.SequenceMatcher(
        None, written, patched, False
    ).get_matching_blocks():
        if size > 2 and new < column:
            best = old + min(column - 1 - new, size)
    return best + 1
