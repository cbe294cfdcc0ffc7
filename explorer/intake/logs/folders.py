"""The files of `--mlir-print-ir-tree-dir`, in a folder or a zip file, as one log."""

import io
import os
import re
import zipfile
import zlib
from collections.abc import Callable
from pathlib import Path, PurePosixPath

from explorer import limits
from explorer.errors import InputError

ZIP_MAGIC = b"PK\x03\x04"

_COUNTED = re.compile(r"((?:[0-9]{1,9}_)++).*\.mlir")


def from_folder(folder: Path, most: int) -> bytes:
    try:
        files = [Path(top, name) for top, _, names in os.walk(folder) for name in names]
        named = {file.relative_to(folder).as_posix(): file for file in files if file.is_file()}
        sizes = {name: file.stat().st_size for name, file in named.items()}
        return _joined(sizes, lambda name: named[name].read_bytes(), most)
    except OSError as error:
        raise InputError(f"cannot read {error.filename}: {error.strerror}") from None


def from_zip(data: bytes, most: int) -> bytes:
    try:
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            sizes = {member.filename: member.file_size for member in archive.infolist()}
            return _joined(sizes, lambda name: archive.open(name).read(sizes[name]), most)
    except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, OSError, ValueError) as error:
        raise InputError(f"this zip file cannot be read ({error})") from None


def _joined(sizes: dict[str, int], read: Callable[[str], bytes], most: int) -> bytes:
    names = sorted((name for name in sizes if _order(name)), key=_order)
    if not names:
        raise InputError("it has no files of --mlir-print-ir-tree-dir, such as 0_canonicalize.mlir")
    if sum(sizes[name] for name in names) > most or len(names) > most // limits.BYTES_FOR_A_DUMP:
        raise InputError(f"its dumps are more than the limit of {most >> 20} MB allows")
    return b"".join(map(read, names))


def _order(name: str) -> list[tuple[str, int]]:
    """A file's name counts the dumps so far of each op round its own, whose folders it is in."""
    *folders, file = PurePosixPath(name).parts or [""]
    if not (counted := _COUNTED.fullmatch(file)):
        return []
    counts = list(map(int, counted[1].split("_")[:-1]))
    folders = [""] * len(counts) + folders
    return list(zip(folders[-len(counts) :], counts, strict=True))
