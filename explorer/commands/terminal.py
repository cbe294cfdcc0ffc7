"""Output, messages and progress in a terminal."""

import contextlib
import json
import os
import sys
import threading
import time
from argparse import Namespace
from collections.abc import Callable, Iterable, Iterator
from typing import TextIO

from explorer.commands.files import write_whole
from explorer.errors import ExplorerError, UsageError, WrongStepError, illegal_ops
from explorer.ir.trace import Finding

JSON_FORMAT = 1

_QUIET_SECONDS = 2.0
_status_line = threading.Event()


def write(file: str | None, content: str | bytes) -> None:
    data = content.encode() if isinstance(content, str) else content
    if file is not None and file != "-":
        write_whole(file, data)
        return
    if isinstance(content, bytes) and sys.stdout.isatty():
        raise UsageError("this output is binary; name a file for it with -o")
    _clear_status()
    try:
        sys.stdout.buffer.write(data)
        sys.stdout.flush()
    except BrokenPipeError:  # `head` has seen enough, but the status and the files are still due
        _discard(sys.stdout)
    except OSError as error:
        _discard(sys.stdout)
        raise UsageError(f"cannot write to standard output: {error.strerror}") from None


def _discard(stream: TextIO) -> None:
    """What it holds and all that follows, or Python would fail on it again as it exits."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())


def _to_stderr(text: str) -> None:
    try:
        sys.stderr.write(text)
        sys.stderr.flush()
    except OSError:  # there is nowhere left to say so
        _discard(sys.stderr)


def write_json(fields: dict[str, object]) -> None:
    write(None, json.dumps({"format": JSON_FORMAT, **fields}, allow_nan=False) + "\n")


def file_name(arguments: Namespace) -> str:
    file = getattr(arguments, "file", None)
    label = getattr(arguments, "label", None)
    return label or ("<stdin>" if file == "-" else file or "ir-explorer")


def _has_lines(arguments: Namespace) -> bool:
    """Not so if the source is put together from a log."""
    return getattr(arguments, "has_lines", True)


def error_fields(error: ExplorerError | None) -> dict[str, object]:
    if error is None:
        return {}
    printed = {"stdout": error.printed} if error.printed else {}
    ops = [{"op": op.op, "line": op.line or None} for op in illegal_ops(error)]
    place = {"line": error.line, "column": error.column}
    return {"error": error.message, **place, **printed, **({"illegal": ops} if ops else {})}


def say_error(error: ExplorerError | None, arguments: Namespace) -> int:
    """Returns the exit status for it."""
    if error is None:
        return 0
    if isinstance(error, WrongStepError):
        error.advised("-p {}", "--step {}", "--allow-wrong")
    file = "ir-explorer" if isinstance(error, UsageError) else file_name(arguments)
    say(error.located(file) if _has_lines(arguments) else f"{file}: error: {error}")
    for op in illegal_ops(error):
        place = f":{op.line}" if op.line and _has_lines(arguments) else ""
        say(f"{file}{place}: note: {op.message}")
    return error.exit_status


def report(error: ExplorerError, arguments: Namespace) -> int:
    """For an error that takes the place of the output, and so goes into JSON too."""
    status = say_error(error, arguments)
    if getattr(arguments, "json", False) and not isinstance(error, UsageError):
        write_json(error_fields(error))
    return status


def say_findings(findings: Iterable[Finding], arguments: Namespace) -> None:
    for finding in findings:
        place = (
            f":{finding.line}:{finding.column or 1}"
            if finding.line and _has_lines(arguments)
            else ""
        )
        say(f"{file_name(arguments)}{place}: {finding.severity}: {finding.message}")


def say(message: str) -> None:
    _clear_status()
    _to_stderr(f"{message}\n")


def _clear_status() -> None:
    if _status_line.is_set():
        _status_line.clear()
        _to_stderr("\r\x1b[K")


@contextlib.contextmanager
def progress() -> Iterator[Callable[[str], None]]:
    """Says what is going on once work has lasted a while: in place, or a line now and then."""
    status, start, finished = ["starting"], time.monotonic(), threading.Event()
    in_place = sys.stderr.isatty()

    def show() -> None:
        pause = _QUIET_SECONDS if in_place else 3 * _QUIET_SECONDS
        while not finished.wait(pause):
            words = f"ir-explorer: {status[0]} ({time.monotonic() - start:.0f} s)"
            if in_place:
                _status_line.set()
                _to_stderr(f"\r\x1b[K{words}")
                pause = 0.2
            else:
                _to_stderr(f"{words}\n")

    thread = threading.Thread(target=show, daemon=True)
    thread.start()
    try:
        yield lambda words: status.__setitem__(0, words)
    finally:
        finished.set()
        thread.join()
        _clear_status()
