"""Reading a command's inputs, and writing its outputs so that nothing is lost."""

import contextlib
import errno
import os
import re
import secrets
import shutil
import stat
import sys
from argparse import Namespace
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

from explorer.errors import InputError, UsageError

_STREAM = re.compile(r"/dev/std(out|err)|/(dev|proc/self)/fd/\d+")
"""Links to a file that the shell has opened, perhaps to add to it."""


def read_bytes(file: str, most: Callable[[bytes], int]) -> bytes:
    """Reads one byte past the limit that `most` gives for the file's first bytes, and no more."""
    try:
        with (
            contextlib.nullcontext(sys.stdin.buffer) if file == "-" else open(file, "rb") as stream
        ):
            head = stream.read(4)
            return head + stream.read(most(head))
    except OSError as error:
        raise InputError(f"cannot read {file}: {error.strerror}") from None


def write_whole(file: str, data: bytes) -> None:
    """If it fails, the file is as it was. A link is followed, and a file keeps its mode. A
    device or a pipe is written to as it is."""
    try:
        if _STREAM.fullmatch(file) or (os.path.exists(file) and not os.path.isfile(file)):
            with contextlib.suppress(BrokenPipeError), open(file, "ab") as stream:
                stream.write(data)
        else:
            _replace(Path(os.path.realpath(file)), data)
    except OSError as error:
        raise UsageError(f"cannot write {file}: {error.strerror}") from None


def _replace(target: Path, data: bytes) -> None:
    if target.exists() and not os.access(target, os.W_OK):
        raise PermissionError(errno.EACCES, os.strerror(errno.EACCES))
    draft = target.with_name(f".ir-explorer-{secrets.token_hex(6)}")
    try:
        with draft.open("xb") as stream:
            if target.exists():
                shutil.copymode(target, draft)
            stream.write(data)
            stream.flush()
            os.fsync(stream.fileno())
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)


def protect_inputs(arguments: Namespace, saved: Iterable[str] = ()) -> None:
    """Raises if an output is one of the inputs, or another output, under any name."""
    inputs = {key: name for name in _inputs(arguments) if (key := _identity(name))}
    outputs = [getattr(arguments, "output", None), getattr(arguments, "csv", None), *saved]
    places = set()
    for output in (name for name in outputs if name not in (None, "-")):
        if name := inputs.get(_identity(str(output)) or ()):
            read = {output: "an input", "-": "standard input"}.get(name, f"the input {name}")
            raise UsageError(f"{output} is {read}, and would be lost; write to another file")
        if (place := os.path.realpath(str(output))) in places:
            raise UsageError(f"two outputs would go to {output}; give each a file of its own")
        places.add(place)


def _inputs(arguments: Namespace) -> Iterator[str]:
    flags = vars(arguments)
    yield from filter(None, [flags.get("file"), flags.get("against"), *flags.get("rules", ())])
    yield from (shutil.which(program) or program for program in flags.get("mlir_opt", ()))
    data = (setting.partition("=")[2] for setting in flags.get("arg", ()))
    yield from filter(is_npy, data)


def is_npy(name: str) -> bool:
    return name.lower().endswith(".npy")


def _identity(file: str) -> tuple[int, ...] | None:
    """Of a regular file, as only that can be lost."""
    try:
        status = os.fstat(sys.stdin.fileno()) if file == "-" else os.stat(file)
    except OSError:
        return None
    return (status.st_dev, status.st_ino) if stat.S_ISREG(status.st_mode) else None
