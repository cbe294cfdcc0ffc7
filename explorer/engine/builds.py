"""Other builds of MLIR: find each `mlir-opt`, and learn its passes from its own help."""

import functools
import os
import re
import shutil
import subprocess
from collections.abc import Iterable
from dataclasses import dataclass, field, replace

from explorer import limits
from explorer.errors import ExplorerError, UsageError
from explorer.ir.toolchain import BUILT_IN
from explorer.passes import CATALOGUE, Catalogue, Option, PassInfo

_PROGRAM = re.compile(r"mlir-opt(?:-(\d+))?")
_ENTRY = re.compile(r"( {6}| {8})--?([\w-]+)(?:[= ]<([\w-]+)>)? +- +(.*)")
_CHOICE = re.compile(r" +=([\w-]+) +- ")
# Nothing in a build says what a pass touches, so its name and its help must tell.
_UNSAFE_PASS = re.compile(
    r"snapshot|interpreter|preload|composite-fixed|dynamic-pipeline|reduction-tree|opt-reduction"
    r"|to-(binary|cubin|hsaco)|serializ|lower-to-(nvvm|xevm|rocdl)|sparsifier|sparse-compiler"
    r"|runner|\bjit\b|\bdump\b|link-executables|substitute-executables|preprocess-executables"
    r"|(im|ex)port-parameters"
)
_WRITES = re.compile(r"\b(files?|disk|director(y|ies))\b", re.I)
_PATH_OPTION = re.compile(r"file(?:name)?s?\b|paths?\b|\bdir\b|director|folder|plugin")
_REACHES_OUT = "it can read or write files, or run other passes or programs"
_NUMBER_KINDS = ("int", "uint", "long", "ulong", "number")
_NUMBERS = r"-?\d+(?:\.\d+)?(?:,-?\d+(?:\.\d+)?)*"
_HARMLESS_TEXT = re.compile(
    r"(?:dis|en)able-patterns|chip(?:set)?|triple|features|abi|target|data-layout(?:-str)?"
    r"|client[-_]api|caps|exts|device_type|vendor|ver|profiles?|extensions|specification_version"
    r"|(?:allowed|filter)-dialects|dialect-filter|analysis-heuristic|no-analysis-func-filter"
    r"|(?:function-boundary|unknown)-type-conversion|(?:source|extra)-types|target-type"
    r"|exclude|ops|mapping-policy|layout-kind|loop-type|precision|strictness|label"
)
"""Upstream's options whose text only names something in the IR, or the target."""
_ANY_TEXT = "it takes free text, which could name a file or a program"
_WORDS = r"[\w:<>(), +?-]*(?:\w\.\w[\w:<>(), +?-]*)*"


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
    return CATALOGUE if program is None else open_build(program).catalogue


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


def read_passes(manual: str) -> dict[str, PassInfo]:
    """The passes in the text of `--help`, with `fold` and our own."""
    section = re.search(r"^ +Passes:\n(.*?)(?=^  --|\Z)", manual, re.MULTILINE | re.DOTALL)
    found: list[tuple[str, str, list[Option]]] = []
    for line in section[1].split("\n") if section else ():
        if (entry := _ENTRY.match(line)) and len(entry[1]) == 6:
            found.append((entry[2], entry[4], []))
        elif entry and found:
            found[-1][2].append(_option(entry[2], entry[3], entry[4]))
        elif (choice := _CHOICE.match(line)) and found and found[-1][2]:
            last = found[-1][2].pop()
            found[-1][2].append(replace(last, choices=(*last.choices, choice[1]), refusal=""))
    passes = {name: _pass(name, words, options) for name, words, options in found}
    if "canonicalize" in passes:
        shared = {option.name for option in CATALOGUE["fold"].options}
        options = tuple(
            option for option in passes["canonicalize"].options if option.name in shared
        )
        passes["fold"] = replace(CATALOGUE["fold"], options=options)
        passes |= {
            name: info for name, info in CATALOGUE.items() if info.rules and name not in passes
        }
    return dict(sorted(passes.items(), key=lambda item: (item[0] not in CATALOGUE, item[0])))


def _option(name: str, kind: str | None, words: str) -> Option:
    if kind is None:
        return Option(name, words, "", ("true", "false"))
    if kind in _NUMBER_KINDS:
        return Option(name, words, "", (), _NUMBERS)
    return Option(name, words, "", (), _WORDS, "" if _HARMLESS_TEXT.fullmatch(name) else _ANY_TEXT)


def _pass(name: str, words: str, options: list[Option]) -> PassInfo:
    ours = CATALOGUE.get(name, PassInfo(name, words))
    known = {option.name: option for option in ours.options}
    # Our rows know the defaults, and which values of a refused option are safe.
    merged = [
        known[option.name]
        if option.name in known and set(option.choices) <= set(known[option.name].choices)
        else option
        for option in options
    ]
    has_path = any(option.refusal and _PATH_OPTION.search(option.name) for option in merged)
    reaches_out = has_path or _UNSAFE_PASS.search(name) or _WRITES.search(words)
    return replace(ours, options=tuple(merged), refusal=_REACHES_OUT if reaches_out else "")
