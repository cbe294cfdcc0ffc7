"""What a compiler wrote, as a source or as a log."""

import contextlib
import os
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

from explorer import limits
from explorer.engine import recorded
from explorer.engine.binaries import as_text, is_binary
from explorer.engine.client import trace_with
from explorer.errors import InputError, UsageError
from explorer.intake.logs import folders
from explorer.intake.logs.log import HINT, Log, holds_log
from explorer.intake.logs.steps import log_in
from explorer.intake.text import clean, decode
from explorer.ir.pipeline import format_pipeline
from explorer.ir.toolchain import StrPath, toolchain_of
from explorer.ir.trace import Finding, Trace
from explorer.workers.pool import Progress


def opened(data: bytes, mlir_opt: str | None = None, most: int = limits.LOG_BYTES) -> str | Log:
    """`most` is the limit for a log."""
    if data.startswith(folders.ZIP_MAGIC):
        return Log(folders.from_zip(data, most), most)
    if is_binary(data) or HINT not in data:
        return as_text(data, mlir_opt)
    if holds_log(data):
        return Log(data, most)
    text = decode(data)
    with contextlib.suppress(InputError):
        return log_in(clean(text)) or text  # as quoted in a mail
    return text


def read_bytes(file: StrPath | bytes) -> bytes:
    """A folder's dumps are joined. Reads one byte past the limit for a log, and no more."""
    if isinstance(file, bytes):
        return file
    if os.path.isdir(file):
        return folders.from_folder(Path(file), limits.LOG_BYTES)
    try:
        with open(file, "rb") as stream:
            return stream.read(limits.LOG_BYTES + 1)
    except OSError as error:
        raise InputError(f"cannot read {file}: {error.strerror}") from None


def read_source(file: StrPath | bytes, *, mlir_opt: StrPath | None = None) -> str:
    """The text of a file of MLIR, of bytecode or of SPIR-V."""
    return as_text(read_bytes(file), toolchain_of(mlir_opt, ()).mlir_opt)


def open_log(file: StrPath | bytes) -> Log:
    """Index a log, or a `-tree-dir` folder. No dump is parsed."""
    data = read_bytes(file)
    found = opened(data) if data.startswith(folders.ZIP_MAGIC) or HINT in data else None
    return found if isinstance(found, Log) else Log(data)


def trace_dump(
    log: Log,
    number: int,
    pipeline: str | None = None,
    *,
    replay: bool = False,
    mlir_opt: StrPath | None = None,
    rules: Iterable[StrPath] = (),
    progress: Progress | None = None,
) -> Trace:
    """What led to a dump, as one step, and then the pipeline. With `replay`, the steps of the
    dump's own pass, or of the pipeline, on what that pass was given."""
    if not isinstance(log, Log):
        raise UsageError("trace_dump takes what open_log gives")
    tools, notes = toolchain_of(mlir_opt, rules), []
    source = log.pass_input(number) if replay else log.change(number)
    if replay and pipeline is None:
        passes, notes = recorded.own_pass(log, number, tools.mlir_opt)
        pipeline = format_pipeline(passes)
    trace = trace_with(source, pipeline or "", tools, progress)
    return replace(trace, warnings=(*(Finding("warning", n) for n in notes), *trace.warnings))
