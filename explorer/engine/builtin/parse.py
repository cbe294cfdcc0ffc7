"""Parse a source with the built-in MLIR."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

from explorer.engine.builtin import mlir
from explorer.engine.builtin.fragment import wrapped
from explorer.engine.builtin.mlir import Op, ir
from explorer.errors import InputError, LackingDialectError
from explorer.hardware.tensor_map import BOX
from explorer.intake.disguise import DISGUISED_NV_OP, disguise, restored
from explorer.intake.fragment import in_its_parent, is_fragment, lacking_dialect
from explorer.intake.patching import Source, original_column
from explorer.intake.respell import respell
from explorer.intake.scripts import without_transform_scripts
from explorer.intake.text import without_locations
from explorer.intake.unwrap import other_language
from explorer.ir.aliases import Aliases
from explorer.ir.read.source import Place, SourceText
from explorer.ir.trace import Finding, ScriptSetAside
from explorer.passes import INTERPRETER


@dataclass
class Parsed(SourceText):
    written: str
    """It has the lines of `text`, but not always its columns."""
    top: Op = None
    respelled: dict[str, list[int]] = field(default_factory=dict)
    helpers: list[str] = field(default_factory=list)
    is_disguised: bool = False
    warnings: list[Finding] = field(default_factory=list)

    @cached_property
    def _written_lines(self) -> list[str]:
        return self.written.split("\n")

    def place(self, location: Any) -> Place:
        """Where the user wrote it."""
        return self.as_written(self.position(location))

    def as_written(self, position: Place) -> Place:
        line, column = position
        if not (line and column) or self.text is self.written:
            return position
        if line > len(self._written_lines):
            return len(self._written_lines), 1
        return line, original_column(self._written_lines[line - 1], self.lines[line - 1], column)

    def position(self, location: Any) -> Place:
        if not location.is_a_file():
            return None, None
        return self.position_at(location.start_line, location.start_col)

    def aliases(self) -> Aliases:
        names = self.alias_names()
        probe = f'"explorer.aliases"() {{all = [{", ".join(names)}]}} : () -> ()'
        expansions = self.expansions(probe) if names else []
        return Aliases(dict(zip(names, expansions, strict=False)), self.code.split("\n"))

    def expansions(self, probe: str) -> list[str]:
        """What the aliases in the op `probe` stand for."""
        try:
            module = ir.Module.parse(f"{self.text}\n{probe}")
        except ir.MLIRError:  # `#x = ...` inside an unknown dialect's attribute is no alias
            return []
        return [restored(str(each)) for each in mlir.walk(module.operation)[-1].attributes["all"]]


def set_aside(scripts: list[int]) -> list[Finding]:
    notice = f"this transform script is set aside; the pass {INTERPRETER} runs it"
    return [ScriptSetAside("warning", notice, line, 1) for line in scripts]


def prepared(source: str) -> Parsed:
    """The text that MLIR is to read."""
    written, scripts = without_transform_scripts(without_locations(source))
    patched = Source(written)
    respelled = respell(patched)
    is_disguised = disguise(patched)
    parsed = Parsed(patched.text, written, None, respelled, patched.helpers, is_disguised)
    parsed.warnings = set_aside(scripts)
    return parsed


def parse(source: str) -> Parsed:
    parsed = prepared(source)
    try:
        _read(parsed)
    except InputError as error:
        if words := lacking_dialect(parsed.text, error.message):
            raise LackingDialectError(words, error.line, error.column) from None
        if language := other_language(parsed.written):
            message = f"this seems to be {language}, not MLIR; paste IR from before that stage"
            raise InputError(message, 1, 1) from None
        housed = in_its_parent(parsed.text)
        if not (housed or is_fragment(parsed.text)):
            raise
        parsed = replace(parsed, text=housed or wrapped(parsed.text))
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
