"""Other builds of MLIR: find each `mlir-opt`, and learn its passes from its own help."""

import functools
import os
import re
import shutil
import subprocess
from collections.abc import Iterable
from dataclasses import dataclass, field

from explorer import limits
from explorer.engine.manual import BUILT_IN_PASSES, read_passes
from explorer.errors import ExplorerError, UsageError
from explorer.ir.toolchain import BUILT_IN
from explorer.passes import Catalogue

_PROGRAM = re.compile(r"mlir-opt(?:-(\d+))?")


@dataclass(frozen=True)
class Build:
    program: str
    """The whole path."""
    version: str
    catalogue: Catalogue = field(compare=False)
    flags: frozenset[str]
    modified: int
    """With this, a rebuilt program is another build."""

    @property
    def name(self) -> str:
        return os.path.basename(self.program)

    def __str__(self) -> str:
        return f"{self.name} ({self.version})"


def open_build(program: str) -> Build:
    path = shutil.which(program) or shutil.which(os.path.join(".", program))
    if path is None:
        if os.path.isdir(program):
            raise UsageError(f"--mlir-opt: {program} is a folder; name the program in it")
        if os.path.exists(program):
            raise UsageError(f"--mlir-opt: {program} is not executable")
        raise UsageError(f"--mlir-opt: there is no program '{program}'")
    return _read(os.path.abspath(path), os.stat(path).st_mtime_ns)


def find_builds(given: Iterable[str] = ()) -> list[Build]:
    """Those given, then each other working `mlir-opt` and `mlir-opt-NN` on PATH."""
    builds = [open_build(program) for program in given if program != BUILT_IN]
    for folder in filter(os.path.isabs, os.get_exec_path()):
        names = os.listdir(folder) if os.path.isdir(folder) and os.access(folder, os.R_OK) else []
        for name in sorted(filter(_PROGRAM.fullmatch, names)):
            try:
                builds.append(open_build(os.path.join(folder, name)))
            except ExplorerError:
                continue
    unique: dict[str, Build] = {}
    for build in builds:
        unique.setdefault(os.path.realpath(build.program), build)
    return list(unique.values())


def catalogue_of(program: str | None) -> Catalogue:
    return BUILT_IN_PASSES if program is None else open_build(program).catalogue


def _ask(program: str, flag: str) -> str:
    try:
        return subprocess.run(
            [program, flag],
            stdin=subprocess.DEVNULL,
            capture_output=True,
            encoding="utf-8",
            errors="replace",
            timeout=limits.TASK_SECONDS,
            check=False,
        ).stdout
    except OSError as error:
        raise UsageError(f"--mlir-opt: cannot run {program}: {error.strerror}") from None
    except subprocess.TimeoutExpired:
        raise UsageError(f"--mlir-opt: {program} gave no answer to {flag} in time") from None


@functools.cache
def _read(program: str, modified: int) -> Build:
    manual = _ask(program, "--help")
    passes = read_passes(manual)
    if not passes:
        raise UsageError(f"--mlir-opt: {program} is no mlir-opt, as its --help lists no passes")
    version = re.search(r"LLVM version (\S+)", _ask(program, "--version"))
    flags = frozenset(re.findall(r"^  --([\w-]+)", manual, re.MULTILINE))
    release = f"LLVM {version[1]}" if version else "unknown version"
    return Build(program, release, passes, flags, modified)
