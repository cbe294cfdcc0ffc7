"""Other builds of MLIR: find each `mlir-opt`, and learn its passes from its own help."""

import functools
import os
import re
import shutil
import subprocess
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace

from explorer import limits
from explorer.engine.manual import BUILT_IN_PASSES, reaches_out, read_passes
from explorer.errors import ExplorerError, UsageError
from explorer.ir.pipeline import Pass, Pipeline, UnknownPassError, checked_pass, parse_pipeline
from explorer.ir.toolchain import BUILT_IN
from explorer.passes import CATALOGUE, Catalogue

HOW_TO_GET = (
    "A whole mlir-opt comes with `sudo apt install mlir-22-tools`, or with "
    "`conda install -c conda-forge mlir`"
)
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


def builds_with(has: Callable[[Build], bool]) -> str:
    """A sentence on how to get what the built-in engine lacks."""
    builds = find_builds()
    if found := [build for build in builds if has(build)]:
        newest = max(found, key=lambda build: [*map(int, re.findall(r"\d+", build.version))])
        return f"{newest} on PATH has it: add --mlir-opt {newest.name}"
    return f"No mlir-opt on PATH has it{' either' * bool(builds)}. {HOW_TO_GET}"


def builds_that_read(text: str) -> str:
    """`text` must name no file."""
    return builds_with(
        lambda build: _run(build.program, "-o", os.devnull, text=text).returncode == 0
    )


def read_pipeline(text: str, program: str | None) -> Pipeline:
    """With every option checked. A wheel is asked for its options only if some are given."""
    try:
        return parse_pipeline(text, catalogue_of(program) if program or "{" in text else CATALOGUE)
    except UnknownPassError as error:
        raise UsageError(_advice(error, program)) from None


def _advice(error: UnknownPassError, program: str | None) -> str:
    name, start = error.name, f"there is no pass '{error.name}'"
    if program:
        return f"{start} in that build; leave out --mlir-opt" if name in CATALOGUE else str(error)
    infos = [build.catalogue[name] for build in find_builds() if name in build.catalogue]
    if any(not info.refusal for info in infos):
        where = builds_with(lambda build: name in build.catalogue)
        return f"{start} in the built-in engine. {where}"
    if why := infos[0].refusal if infos else reaches_out(name, ()) * ("pipeline" not in name):
        return f"{start} here, as {why}"
    return f"{error}{'.' * (not error.message.endswith('?'))} {builds_with(lambda _: False)}"


@functools.lru_cache(64)
def passes_in(build: Build, pipeline: Pass) -> tuple[Pipeline, tuple[str, ...]]:
    """Of one of the build's own pipelines: those that may run, and the names of the others."""
    passes = _dumped(build, str(replace(pipeline, anchors=())), pipeline.name)
    bare = ",".join(str(replace(pass_, options=())) for pass_ in passes)
    kept, refused = [], []
    for pass_, plain in zip(passes, _dumped(build, bare, pipeline.name), strict=True):
        if pass_.name in build.catalogue and build.catalogue[pass_.name].refusal:
            refused.append(pass_.name)
            continue
        options = [option for option in pass_.options if option not in plain.options]
        anchors = (*pipeline.anchors, *pass_.anchors)
        kept.append(checked_pass(pass_.name, options, anchors, build.catalogue))
    return tuple(kept), tuple(refused)


def _dumped(build: Build, text: str, name: str) -> Pipeline:
    """The input has no inner module, so none of the passes runs."""
    if "dump-pass-pipeline" not in build.flags:
        raise UsageError(f"{build} cannot list the passes of {name}; LLVM 16 can")
    flags = "--dump-pass-pipeline", f"--pass-pipeline=builtin.module(builtin.module({text}))"
    done = _run(build.program, *flags)
    try:
        if done.returncode:
            raise UsageError(" ".join(done.stderr.split())[:300])
        passes = parse_pipeline(done.stderr[done.stderr.find("builtin.module(") :], None)
    except UsageError as error:
        raise UsageError(f"{name} cannot be shown pass by pass: {error}") from None
    return tuple(replace(pass_, anchors=pass_.anchors[1:]) for pass_ in passes)


def _ask(program: str, flag: str) -> str:
    return _run(program, flag).stdout


def _run(program: str, *flags: str, text: str = "") -> subprocess.CompletedProcess[str]:
    try:
        return subprocess.run(
            [program, *flags],
            input=text,
            capture_output=True,
            encoding="utf-8",
            errors="replace",
            timeout=limits.TASK_SECONDS,
            check=False,
        )
    except OSError as error:
        raise UsageError(f"--mlir-opt: cannot run {program}: {error.strerror}") from None
    except subprocess.TimeoutExpired:
        raise UsageError(f"--mlir-opt: {program} gave no answer to {flags[0]} in time") from None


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
