"""Run a script on another build. A `transform.print` after each transform op gives the steps."""

import re
from collections.abc import Iterator

from explorer.engine.builds import Build
from explorer.engine.external import program
from explorer.engine.external.program import Output
from explorer.engine.transform.script import Script, refuse_missing, unreadable, vetted
from explorer.errors import InputError
from explorer.intake.text import without_locations
from explorer.ir.pipeline import Pass, for_mlir_opt

_PRELOAD = "transform-preload-library"
_PRINTED = re.compile(r"^\[\[\[ IR printer: row (\d+) .*\n", re.M)


def read(build: Build, payload: str, pass_: Pass) -> Script:
    refuse_missing(pass_, "transform.named_sequence" in payload)
    if _PRELOAD not in build.catalogue:
        raise InputError(f"{build} cannot be given a script apart from the IR; LLVM 18 can")
    flags = "--mlir-print-op-generic", *program.WITH_LOCATIONS
    output = program.run(build, without_locations(pass_.script), flags, "reading the script")
    if output.failed:
        where, what = output.diagnostic()
        raise unreadable(pass_, str(build), what, where)
    return vetted(output.text, build.catalogue, is_built_in=False)


def run(build: Build, payload: str, pass_: Pass, text: str, piped: bool = False) -> Output:
    passes = Pass(_PRELOAD, (("transform-library-paths", program.BESIDE),)), pass_
    flags = [*for_mlir_opt(passes), "--mlir-timing", *program.WITH_LOCATIONS]
    return program.run(build, payload, flags, f"running {pass_.name}", piped=piped, beside=text)


def states(build: Build, payload: str, pass_: Pass, script: Script) -> Iterator[tuple[int, str]]:
    """Each row that the run reaches, with the IR there."""
    if pass_.option("debug-payload-root-tag"):  # only that part of the IR would be printed
        return
    marked = script.text(lambda row: f'transform.print {{name = "row {row}"}}')
    parts = _PRINTED.split(run(build, payload, pass_, marked, piped=True).text)
    for row, printed in zip(parts[1::2], parts[2::2], strict=True):
        lines = printed.split("\n")
        end = next((at for at, line in enumerate(lines) if line.startswith("}")), None)
        if end is not None:
            yield int(row), "\n".join(lines[: end + 1])
