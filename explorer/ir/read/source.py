"""What MLIR's parser forgets of a source: the names of its values, blocks and aliases."""

import itertools
import re
from dataclasses import dataclass
from functools import cached_property

from explorer.ir.lexer import SUFFIX, Groups, closing_bracket, code_only, groups_in

Place = tuple[int | None, int | None]
"""Line and column, from 1."""

_RESULT = rf"%{SUFFIX}(?:\s*:\s*\d+(?=\s*[,=]))?"
_RESULTS = re.compile(rf"{_RESULT}(?:\s*,\s*{_RESULT})*+(?P<defines>\s*=\s*)?")
_NAME = re.compile(rf"%{SUFFIX}")
_LABEL = re.compile(rf"(\^{SUFFIX})\s*")
_COLON = re.compile(r"\s*:\s*")
_ALIAS = re.compile(rf"([!#]{SUFFIX})\s*=(?!=)")
_RESOURCES = re.compile(r"\{-#.*?(?:#-\}|\Z)", re.DOTALL)


@dataclass
class SourceText:
    text: str
    """What MLIR reads."""

    @cached_property
    def code(self) -> str:
        return code_only(self.text)

    @cached_property
    def lines(self) -> list[str]:
        return self.text.split("\n")

    @cached_property
    def _line_starts(self) -> list[int]:
        return [0, *itertools.accumulate(len(line) + 1 for line in self.lines)]

    def position_at(self, number: int, column: int) -> Place:
        """MLIR counts columns in bytes; people count characters."""
        if not 0 < number <= len(self.lines):
            return None, None
        line = self.lines[number - 1]
        if not line.isascii():
            column = len(line.encode()[: column - 1].decode(errors="ignore")) + 1
        return number, column

    def _offset(self, place: Place) -> int:
        line, column = place
        return self._line_starts[line - 1] + column - 1 if line and column else -1

    @cached_property
    def _result_lists(self) -> dict[int, re.Match[str]]:
        return {match.end(): match for match in _RESULTS.finditer(self.code) if match["defines"]}

    @cached_property
    def _labels(self) -> dict[int, str]:
        labels = {}
        for match in _LABEL.finditer(self.code):
            end = match.end()
            if self.code.startswith("(", end):
                end = closing_bracket(self.code, end)
            if colon := _COLON.match(self.code, end):
                labels[colon.end()] = match[1]
        return labels

    def result_names(self, place: Place) -> Groups:
        match = self._result_lists.get(self._offset(place))
        return groups_in(match[0]) if match else ()

    def argument_name(self, place: Place) -> Groups:
        match = _NAME.match(self.code, max(self._offset(place), 0))
        return ((match[0], 1),) if match else ()

    def label_before(self, place: Place) -> str | None:
        """The label of the block that this op is the first of."""
        if not self._labels:
            return None
        offset = self._offset(place)
        results = self._result_lists.get(offset)
        return self._labels.get(results.start() if results else offset)

    def resources(self) -> list[str]:
        """The blobs of `dense_resource` constants, which MLIR prints only for a whole file."""
        spans = (match.span() for match in _RESOURCES.finditer(self.code))
        return [line for start, end in spans for line in self.text[start:end].split("\n")]

    def alias_names(self) -> list[str]:
        return [name for name in dict.fromkeys(_ALIAS.findall(self.code)) if "." not in name]
