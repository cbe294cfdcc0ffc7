"""MLIR bytecode and SPIR-V binaries as text. A worker does the reading."""

import glob
import os
import re
from typing import TYPE_CHECKING

from explorer import limits
from explorer.engine.builds import Build, find_builds, open_build
from explorer.engine.client import POOL
from explorer.errors import EngineError, ExplorerError, InputError, UsageError
from explorer.intake import spirv
from explorer.intake.text import check_size, decode
from explorer.workers.tasks import worker_module

if TYPE_CHECKING:
    from explorer.engine.builtin import binaries as tasks
else:
    tasks = worker_module("explorer.engine.builtin.binaries")

BYTECODE_MAGIC = b"ML\xefR"

HOW_TO_GET = "`apt install mlir-22-tools`, or `conda install -c conda-forge mlir`"

_TRANSLATOR = re.compile(r"mlir-translate(?:-(\d+))?")
_PRODUCER = re.compile(rb"MLIR(\d+)\.\d+\.\d+(git)?")


def is_binary(data: bytes) -> bool:
    return data.startswith(BYTECODE_MAGIC) or spirv.holds_spirv(data)


def as_text(data: bytes, mlir_opt: str | None = None) -> str:
    """A file's text, whether it holds that, bytecode or SPIR-V."""
    check_size(len(data))
    try:
        if data.startswith(BYTECODE_MAGIC):
            text = _of_bytecode(data, mlir_opt)
        elif spirv.holds_spirv(data):
            if not (program := find_translator(mlir_opt)):
                need = "a .spv file needs MLIR's deserializer, which is in `mlir-translate` alone"
                raise UsageError(f"{need}; put that on PATH with {HOW_TO_GET}")
            text = POOL.call(tasks.of_spirv, data, program)
        else:
            return decode(data)
    except EngineError as error:  # MLIR's readers trust their input
        if error.fault is None:
            raise
        raise InputError(f"this file is damaged, or not for this MLIR: {error}") from None
    if len(text.encode()) > limits.SOURCE_BYTES:
        most = f"{limits.SOURCE_BYTES / 1e6:g} MB"
        raise InputError(f"as text this is larger than the limit of {most}")
    return text


def find_translator(mlir_opt: str | None = None) -> str | None:
    """That of the chosen build, or else the newest. One with no number counts as that."""
    folders = [os.path.dirname(os.path.realpath(mlir_opt))] if mlir_opt else []
    folders += filter(os.path.isabs, os.get_exec_path())
    ranks = {
        path: (not (mlir_opt and folder == folders[0]), -int(name[1] or 10**6))
        for folder in folders
        for path in glob.glob(os.path.join(glob.escape(folder), "mlir-translate*"))
        if (name := _TRANSLATOR.fullmatch(os.path.basename(path))) and os.access(path, os.X_OK)
    }
    return min(ranks, key=ranks.__getitem__, default=None)


def _of_bytecode(data: bytes, mlir_opt: str | None) -> str:
    """Each release lays out an op's properties anew, so the one that wrote it reads it best."""
    producer = _PRODUCER.match(data, len(BYTECODE_MAGIC) + 1)
    builds: list[Build] = [open_build(mlir_opt)] if mlir_opt else []
    if not builds and producer and not producer[2]:
        release = f"LLVM {producer[1].decode()}."
        builds = [build for build in find_builds() if build.version.startswith(release)]
    if builds and b"mlir_reproducer" not in data:  # some releases would run its pipeline
        try:
            return POOL.call(tasks.printed_by, builds[0], data)
        except ExplorerError:  # its words may quote a file that a location names
            pass
    try:
        return POOL.call(tasks.of_bytecode, data)
    except InputError as error:
        by = f" of {producer[0].decode().replace('MLIR', 'MLIR ')}" if producer else ""
        way = "Name the opt tool that wrote it with --mlir-opt, or have that print it as text"
        raise InputError(f"the engine cannot read this bytecode{by}: {error}. {way}") from None
