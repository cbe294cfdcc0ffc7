"""FILE as a source: text, bytecode, SPIR-V, a crash reproducer, or a dump of a log."""

import shlex
from argparse import Namespace
from collections.abc import Iterator

from explorer import limits
from explorer.commands import files, terminal
from explorer.commands.flags import Default
from explorer.engine import inputs, recorded
from explorer.engine.binaries import is_binary
from explorer.errors import InputError, UsageError
from explorer.intake.logs.log import Log
from explorer.intake.ptx import holds_ptx
from explorer.intake.unwrap import reproducer_pipeline
from explorer.ir.pipeline import format_pipeline
from explorer.ir.toolchain import BUILT_IN
from explorer.ir.trace import Finding

_DUMP_BY_DUMP = ("trace", "check")
_NEED_PLAIN_IR = ("why", "lint")


def read_file(file: str) -> bytes:
    if file != "-":
        return inputs.read_bytes(file)
    return files.read_bytes(file, lambda _: limits.LOG_BYTES)


def build_of(arguments: Namespace) -> str | None:
    return next((name for name in getattr(arguments, "mlir_opt", ()) if name != BUILT_IN), None)


def read_source(arguments: Namespace) -> str:
    return next(read_sources(arguments))


def read_sources(arguments: Namespace) -> Iterator[str]:
    for source in sources_in(read_file(arguments.file), arguments):
        if holds_ptx(source):
            raise InputError("this is PTX, and has no steps; `run`, `compile` and the page take it")
        yield source


def sources_in(data: bytes, arguments: Namespace) -> Iterator[str]:
    """One, or for `trace` and `check` each dump of a long log. Where the file names passes, they
    take the place of the default ones in `arguments`."""
    found = inputs.opened(data, build_of(arguments))
    if arguments.replay and arguments.dump is None:
        raise UsageError("--replay needs --dump N")
    if not isinstance(found, Log):
        if arguments.dump is not None:
            raise UsageError(f"--dump: {terminal.file_name(arguments)} is no log")
        if is_binary(data):
            arguments.label = f"{terminal.file_name(arguments)} (as text)"
            arguments.made_by = []
        if (written := reproducer_pipeline(found)) is not None and _has_default(arguments):
            _use_passes(arguments, *recorded.recorded(written, build_of(arguments)))
        yield found
    elif arguments.dump is not None:
        yield _dump(found, arguments.dump, arguments)
    elif found.is_short:
        yield found.whole_text
    elif arguments.command in _DUMP_BY_DUMP:
        for dump in found.dumps:
            if found.is_notable(dump.number):
                yield _dump(found, dump.number, arguments)
    elif getattr(arguments, "step", None) is not None or arguments.command in ("export", "history"):
        count = len(found.dumps)
        raise UsageError(f"choose one of this log's {count} dumps with --dump N; `log` lists them")
    else:
        arguments.label, arguments.made_by = f"{terminal.file_name(arguments)} (last state)", []
        arguments.has_lines = False
        yield found.state(-1)


def _has_default(arguments: Namespace) -> bool:
    return isinstance(getattr(arguments, "pipeline", None), Default)


def _use_passes(arguments: Namespace, passes: recorded.Pipeline, notes: list[str]) -> None:
    arguments.pipeline = format_pipeline(passes)
    terminal.say_findings([Finding("warning", note) for note in notes], arguments)


def _dump(log: Log, number: int, arguments: Namespace) -> str:
    arguments.label, dump = None, log.dump(number)
    arguments.label = f"{terminal.file_name(arguments)} (dump {dump.number})"
    arguments.made_by = ["--dump", str(dump.number), *["--replay"] * arguments.replay]
    arguments.shown, arguments.has_lines = (log, dump), arguments.command in _NEED_PLAIN_IR
    if arguments.replay:
        source = log.pass_input(number)
        if _has_default(arguments):
            _use_passes(arguments, *recorded.own_pass(log, number, build_of(arguments)))
        elif arguments.command == "compare" and not arguments.pipeline:
            arguments.pipeline = [format_pipeline(recorded.own_pass(log, number, None)[0])]
        return source
    if _has_default(arguments):
        arguments.pipeline = ""
    return log.source(number) if arguments.command in _NEED_PLAIN_IR else log.change(number)


def reproducing(arguments: Namespace) -> tuple[str, str]:
    """What must come before a command that reads the source, and the file that it then names."""
    if (flags := getattr(arguments, "made_by", None)) is None:
        return "", arguments.file
    file = f"./{name}" if (name := arguments.file).startswith("-") and name != "-" else name
    builds = ["--mlir-opt", build] if (build := build_of(arguments)) else []
    return f"{shlex.join(['ir-explorer', 'opt', file, *flags, *builds, '-p', ''])} | ", "-"
