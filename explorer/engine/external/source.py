"""Have another build read the source, in its own spelling and with its own dialects."""

import re
from dataclasses import dataclass, field

from explorer.engine.builds import Build
from explorer.engine.builtin import mlir
from explorer.engine.builtin.fragment import is_fragment, wrapped
from explorer.engine.builtin.parse import Parsed
from explorer.engine.external import program
from explorer.errors import InputError
from explorer.intake.text import without_locations
from explorer.intake.unwrap import without_transform_scripts
from explorer.ir.lexer import blanked, closing_bracket, code_only, split_outside_brackets
from explorer.ir.read.printout import Printout
from explorer.ir.trace import Finding

_PLACE = re.compile(r'<stdin>"?:(\d+):(\d+)')


@dataclass
class ForeignParsed(Parsed):
    """`top` is a `Printout`."""

    build: Build = field(kw_only=True)

    def place_in(self, location: str) -> mlir.Place:
        """In `text`, for a location as the program printed it."""
        found = _PLACE.search(location)
        return self.position_at(int(found[1]), int(found[2])) if found else (None, None)

    def printed(self, *flags: str) -> str:
        output = program.run(self.build, self.text, flags, "parsing")
        if output.failed:
            where, what = output.diagnostic()
            message = f"{self.build} cannot read this: {what}"
            raise InputError(message, *self.as_written(self.place_in(where)))
        return output.text

    def expansions(self, probe: str) -> list[str]:
        text = f"{self.text}\n{probe}"
        output = program.run(self.build, text, ["--mlir-print-local-scope"], "parsing")
        listed = re.search(r'"explorer\.aliases"\(\) \{all = \[(.*)\]\} : ', output.text)
        return split_outside_brackets(listed[1], ", ") if listed else []


def _without_reproducer(text: str) -> str:
    """Some releases run the pipeline that a file's `external_resources` hold."""
    pattern = re.compile(r"(?:,\s*)?\bexternal_resources\s*:\s*\{")
    while "external_resources" in text and (found := pattern.search(code := code_only(text))):
        end = closing_bracket(code, found.end() - 1)
        if not found[0].startswith(",") and (comma := re.compile(r"\s*,").match(code, end)):
            end = comma.end()
        text = text[: found.start()] + blanked(text[found.start() : end]) + text[end:]
    return text


def harmless(source: str) -> tuple[str, list[int]]:
    """With nothing left that names a file or a pass; and the lines of the scripts that went."""
    return without_transform_scripts(_without_reproducer(without_locations(source)))


def parse(build: Build, source: str) -> ForeignParsed:
    written, scripts = harmless(source)
    parsed = ForeignParsed(written, written, build=build)
    try:
        printed = parsed.printed(*program.WITH_LOCATIONS)
    except InputError:
        if not is_fragment(written):
            raise
        parsed = ForeignParsed(wrapped(written), written, build=build)
        printed = parsed.printed(*program.WITH_LOCATIONS)
    parsed.top = Printout(printed)
    notice = "this transform script is set aside; choose passes instead"
    parsed.warnings = [Finding("warning", notice, line, 1) for line in scripts]
    return parsed
