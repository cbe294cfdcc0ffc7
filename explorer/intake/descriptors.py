"""Where the user's own text spells the type of a TMA descriptor, in full or by an alias."""

import bisect
import re
from collections.abc import Hashable, Iterator

from explorer.intake.patching import TYPE, Source
from explorer.ir.lexer import STRING, SUFFIX, Span, closing_bracket

_FIELD = rf"\s*\w+\s*=\s*(?:{TYPE}|!{SUFFIX})\s*"
_MENTION = re.compile(rf"<(?:{_FIELD},){{4}}{_FIELD}>|!{SUFFIX}")
_DEFINITION = re.compile(rf"(!{SUFFIX})\s*=\s*(?:!{SUFFIX}\s*)?")
_SIGNATURE = re.compile(r"\bfunction_type\s*=\s*\(")
_NAME = re.compile(rf"sym_name\s*=\s*({STRING})")
_LONGEST_SIGNATURE = 20_000


class Spellings:
    """A span is that of a descriptor's parameters, where the source writes them out."""

    def __init__(self, source: Source) -> None:
        self._source, code, done = source, source.code, 0
        self._breaks = [match.start() for match in re.finditer("\n", code)]
        self.aliases: dict[str, list[Span]] = {}
        self.mentions: list[tuple[int, Span]] = []
        """Where an op names a descriptor's type, and where that type is written out."""
        for match in _DEFINITION.finditer(code):
            if match[1] in self.aliases or match.start() < done:  # as in `@g : !t = dense<0>`
                continue
            self.mentions += self._within(done, match.start())
            opening = re.compile(r"\w*\s*<").match(code, match.end())
            done = closing_bracket(code, opening.end() - 1) if opening else match.end()
            spans = (span for _, span in self._within(match.end(1), done))
            self.aliases[match[1]] = list(dict.fromkeys(spans))
        self.mentions += self._within(done, len(code))
        self.spans = sorted({span for _, span in self.mentions}.union(*self.aliases.values()))

    def _within(self, start: int, end: int) -> Iterator[tuple[int, Span]]:
        for match in _MENTION.finditer(self._source.code, start, end):
            is_spelled = match[0][0] == "<" and "swizzle" in match[0]
            for span in [match.span()] if is_spelled else self.aliases.get(match[0], []):
                yield match.start(), span

    def line_at(self, offset: int) -> int:
        return bisect.bisect(self._breaks, offset) + 1

    def signatures(self) -> Iterator[tuple[str, int]]:
        """Each function in generic form, and the first of the mentions from its type on."""
        for match in _SIGNATURE.finditer(self._source.code):
            start = match.end()
            if name := _NAME.search(self._source.text, start, start + _LONGEST_SIGNATURE):
                yield name[1].strip('"'), bisect.bisect(self.mentions, (match.start(),))

    def meaning(self, spelling: str) -> Hashable:
        """Equal for all spellings of one type."""
        fields = dict(re.findall(rf"(\w+)\s*=\s*(!{SUFFIX}|{TYPE})", spelling))
        tile = re.sub(r"\s", "", self._source.resolve(fields.pop("tensor", "")))
        return re.findall(r"^memref<((?:[\d?]+x)*)", tile), sorted(fields.items())

    def word(self, span: Span, setting: str) -> tuple[int, str, int] | None:
        """A setting's line, its value, and how often that text comes before it on the line."""
        text = self._source.text
        if not (match := re.compile(rf"\b{setting}\s*=\s*(\w+)").search(self._source.code, *span)):
            return None
        start = match.start(1)
        earlier = text.count(match[1], text.rfind("\n", 0, start) + 1, start)
        return self.line_at(start), match[1], earlier
