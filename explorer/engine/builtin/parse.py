"""Parse a source, and recover what MLIR's parser forgets: names of values, blocks and aliases."""

import itertools
import re
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

from explorer.engine.builtin import mlir
from explorer.engine.builtin.fragment import is_fragment, wrapped
from explorer.engine.builtin.mlir import Op, ir
from explorer.errors import InputError
from explorer.hardware.tensor_map import BOX
from explorer.intake.disguise import DISGUISED_NV_OP, disguise, restored
from explorer.intake.patching import Source, original_column
from explorer.intake.respell import respell
from explorer.intake.text import without_locations
from explorer.intake.unwrap import other_language, without_transform_scripts
from explorer.ir.aliases import Aliases
from explorer.ir.lexer import SUFFIX, Groups, closing_bracket, code_only
from explorer.ir.trace import Finding

_RESULT = rf"%{SUFFIX}(?:\s*:\s*\d+(?=\s*[,=]))?"
_RESULTS = re.compile(rf"{_RESULT}(?:\s*,\s*{_RESULT})*+(?P<defines>\s*=\s*)?")
_GROUP = re.compile(rf"(%{SUFFIX})(?:\s*:\s*(\d+))?")
_LABEL = re.compile(rf"(\^{SUFFIX})\s*")
_COLON = re.compile(r"\s*:\s*")
_ALIAS = re.compile(rf"([!#]{SUFFIX})\s*=(?!=)")
_RESOURCES = re.compile(r"\{-#.*?(?:#-\}|\Z)", re.DOTALL)


@dataclass
class Parsed:
    text: str
    """What MLIR read. It has the lines of `written`, but not always its columns."""
    written: str
    top: Op = None
    respelled: dict[str, list[int]] = field(default_factory=dict)
    helpers: list[str] = field(default_factory=list)
    is_disguised: bool = False
    warnings: list[Finding] = field(default_factory=list)

    @cached_property
    def _code(self) -> str:
        return code_only(self.text)

    @cached_property
    def lines(self) -> list[str]:
        return self.text.split("\n")

    @cached_property
    def _line_starts(self) -> list[int]:
        return [0, *itertools.accumulate(len(line) + 1 for line in self.lines)]

    @cached_property
    def _written_lines(self) -> list[str]:
        return self.written.split("\n")

    def place(self, location: Any) -> mlir.Place:
        """Where the user wrote it."""
        return self.as_written(self.position(location))

    def as_written(self, position: mlir.Place) -> mlir.Place:
        line, column = position
        if not (line and column) or self.text is self.written:
            return position
        if line > len(self._written_lines):
            return len(self._written_lines), 1
        return line, original_column(self._written_lines[line - 1], self.lines[line - 1], column)

    def position(self, location: Any) -> mlir.Place:
        if not location.is_a_file():
            return None, None
        return self.position_at(location.start_line, location.start_col)

    def position_at(self, number: int, column: int) -> mlir.Place:
        """MLIR counts columns in bytes; people count characters."""
        if not 0 < number <= len(self.lines):
            return None, None
        line = self.lines[number - 1]
        if not line.isascii():
            column = len(line.encode()[: column - 1].decode(errors="ignore")) + 1
        return number, column

    def _offset(self, place: mlir.Place) -> int:
        line, column = place
        return self._line_starts[line - 1] + column - 1 if line and column else -1

    @cached_property
    def _result_lists(self) -> dict[int, re.Match[str]]:
        return {match.end(): match for match in _RESULTS.finditer(self._code) if match["defines"]}

    @cached_property
    def _labels(self) -> dict[int, str]:
        labels = {}
        for match in _LABEL.finditer(self._code):
            end = match.end()
            if self._code.startswith("(", end):
                end = closing_bracket(self._code, end)
            if colon := _COLON.match(self._code, end):
                labels[colon.end()] = match[1]
        return labels

    def result_names(self, place: mlir.Place) -> Groups:
        match = self._result_lists.get(self._offset(place))
        groups = _GROUP.findall(match[0] if match else "")
        return tuple((name, int(count or 1)) for name, count in groups)

    def argument_name(self, place: mlir.Place) -> Groups:
        match = _GROUP.match(self._code, max(self._offset(place), 0))
        return ((match[1], 1),) if match else ()

    def label_before(self, place: mlir.Place) -> str | None:
        """The label of the block that this op is the first of."""
        if not self._labels:
            return None
        offset = self._offset(place)
        results = self._result_lists.get(offset)
        return self._labels.get(results.start() if results else offset)

    def resources(self) -> list[str]:
        """The blobs of `dense_resource` constants, which MLIR prints only for a whole file."""
        spans = (match.span() for match in _RESOURCES.finditer(self._code))
        return [line for start, end in spans for line in self.text[start:end].split("\n")]

    def aliases(self) -> Aliases:
        names = [name for name in dict.fromkeys(_ALIAS.findall(self._code)) if "." not in name]
        probe = f'"explorer.aliases"() {{all = [{", ".join(names)}]}} : () -> ()'
        expansions = self.expansions(probe) if names else []
        return Aliases(dict(zip(names, expansions, strict=False)), self._code.split("\n"))

    def expansions(self, probe: str) -> list[str]:
        """What the aliases in the op `probe` stand for."""
        try:
            module = ir.Module.parse(f"{self.text}\n{probe}")
        except ir.MLIRError:  # `#x = ...` inside an unknown dialect's attribute is no alias
            return []
        return [restored(str(one)) for one in mlir.walk(module.operation)[-1].attributes["all"]]


def prepared(source: str) -> Parsed:
    """The text that MLIR is to read."""
    written, scripts = without_transform_scripts(without_locations(source))
    patched = Source(written)
    respelled = respell(patched)
    is_disguised = disguise(patched)
    parsed = Parsed(patched.text, written, None, respelled, patched.helpers, is_disguised)
    notice = "this transform script is set aside; choose passes instead"
    parsed.warnings = [Finding("warning", notice, line, 1) for line in scripts]
    return parsed


def parse(source: str) -> Parsed:
    parsed = prepared(source)
    try:
        _read(parsed)
    except InputError:
        if language := other_language(parsed.written):
            message = f"this seems to be {language}, not MLIR; paste IR from before that stage"
            raise InputError(message, 1, 1) from None
        if not is_fragment(parsed.text):
            raise
        parsed = replace(parsed, text=wrapped(parsed.text))
        _read(parsed)
    _refuse_empty_boxes(parsed)
    if DISGUISED_NV_OP in parsed.text or (parsed.is_disguised and "spirv.KHR.Coop" in parsed.text):
        from explorer.engine.bridge.mirror import Mirror  # loads xDSL

        Mirror(parsed.top).verify(parsed.place)
    return parsed


def _refuse_empty_boxes(parsed: Parsed) -> None:
    """MLIR accepts one, and lowers it to garbage."""
    name = "nvgpu.tma.create.descriptor"
    for op in mlir.find(parsed.top, name) if name in parsed.text else ():
        if len(op.operands) == 1 and BOX not in op.attributes:
            message = "the box is empty; give a size for each dimension, as in box[64, %n]"
            raise InputError(message, *parsed.place(op.location))


def _read(parsed: Parsed) -> None:
    try:
        module = ir.Module.parse(parsed.text)
    except ir.MLIRError as error:
        raise mlir.input_error(error, parsed.place) from None
    parsed.top = mlir.clone(module.operation)
