"""Have another build read the source, in its own spelling and with its own dialects."""

from dataclasses import dataclass, field

from explorer.engine.builds import Build
from explorer.engine.builtin.fragment import wrapped
from explorer.engine.builtin.parse import Parsed, set_aside
from explorer.engine.external import program
from explorer.errors import InputError, LackingDialectError
from explorer.intake.fragment import in_its_parent, is_fragment, lacking_dialect
from explorer.intake.scripts import without_transform_scripts
from explorer.intake.text import without_locations
from explorer.intake.unwrap import without_reproducer
from explorer.ir.lexer import items
from explorer.ir.locations import place_of
from explorer.ir.read.printout import Printout
from explorer.ir.read.source import Place


@dataclass
class ForeignParsed(Parsed):
    """`top` is a `Printout`."""

    build: Build = field(kw_only=True)

    def place_in(self, location: str) -> Place:
        """In `text`, for a location as the program printed it."""
        return self.position_at(*place_of(location))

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
        return items(output.text.partition('"explorer.aliases"() {all = ')[2])


def harmless(source: str) -> tuple[str, list[int]]:
    """With nothing left that names a file or a pass; and the lines of the scripts that went."""
    return without_transform_scripts(without_reproducer(without_locations(source)))


def parse(build: Build, source: str) -> ForeignParsed:
    written, scripts = harmless(source)
    parsed = ForeignParsed(written, written, build=build)
    try:
        printed = parsed.printed(*program.WITH_LOCATIONS)
    except InputError as error:
        if words := lacking_dialect(written, error.message):
            raise LackingDialectError(words, error.line, error.column) from None
        housed = in_its_parent(written)
        if not (housed or is_fragment(written)):
            raise
        parsed = ForeignParsed(housed or wrapped(written), written, build=build)
        printed = parsed.printed(*program.WITH_LOCATIONS)
    parsed.top = Printout(printed)
    parsed.warnings = set_aside(scripts)
    return parsed
