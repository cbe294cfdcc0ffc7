"""What MLIR says of its passes and their options, and which of those are safe to run."""

import functools
import re
import subprocess
import sys
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace

from explorer import limits
from explorer.engine import libraries, print_manual
from explorer.errors import EngineError
from explorer.passes import CATALOGUE, INTERPRETER, OTHER_BUILD, Option, PassInfo, Wheel

_ENTRY = re.compile(r"( +)--?([\w-]+)(?:[= ]<([\w-]+)>)? +- ?(.*)")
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
    r"|entry-point|debug-payload-root-tag|module|cubin-(?:chip|triple|features|format)"
)
"""Upstream's options whose text only names something in the IR, or the target."""
_ANY_TEXT = "it takes free text, which could name a file or a program"
_WORDS = r"[\w:<>(), +?-]*(?:\w\.\w[\w:<>(), +?-]*)*"


class _BuiltInPasses(Mapping[str, PassInfo]):
    """`CATALOGUE`, with a wheel asked for its words when they are first needed."""

    def __getitem__(self, name: str) -> PassInfo:
        info = CATALOGUE[name]
        return info if info.explanation else _described(info.wheel)[name]

    def __contains__(self, name: object) -> bool:
        return name in CATALOGUE

    def __iter__(self) -> Iterator[str]:
        return iter(CATALOGUE)

    def __len__(self) -> int:
        return len(CATALOGUE)


BUILT_IN_PASSES = _BuiltInPasses()


@functools.cache
def _described(wheel: Wheel) -> dict[str, PassInfo]:
    own = {name: info for name, info in CATALOGUE.items() if info.wheel is wheel}
    if (library := libraries.path_of(wheel)) is None:
        absent = libraries.NO_NVIDIA_WHEEL
        return {
            name: replace(info, explanation=absent, refusal=absent) for name, info in own.items()
        }
    asked = [name for name, info in own.items() if not info.explanation]
    arguments = library, ",".join(libraries.UNREGISTERED[wheel]), *asked
    done = subprocess.run(
        [sys.executable, "-I", "-S", print_manual.__file__, *arguments],
        stdin=subprocess.DEVNULL,
        capture_output=True,
        encoding="utf-8",
        errors="replace",
        timeout=limits.TASK_SECONDS * limits.PATIENCE,
        check=False,
    )
    entries = _entries(done.stdout, "Passes")
    if missing := [name for name in asked if name not in entries]:
        raise EngineError(f"MLIR does not describe {missing[0]}: {done.stderr[-300:]}")
    lines = (line.partition(print_manual.DEFAULTS) for line in done.stdout.split("\n"))
    printed = [text for before, mark, text in lines if mark and not before]
    return {
        name: replace(
            own[name], explanation=entries[name][0], options=_with_defaults(entries[name][1], text)
        )
        for name, text in zip(asked, printed, strict=True)
    }


def _with_defaults(options: list[Option], printed: str) -> tuple[Option, ...]:
    """`printed` is the pass as MLIR prints it in a pipeline."""
    defaults = dict(re.findall(r"([\w-]+)=\{?([^ {}]*)", printed))
    return tuple(
        replace(option, default=value)
        if option.accepts(value := defaults.get(option.name, ""))
        else option
        for option in options
    )


def _entries(manual: str, title: str) -> dict[str, tuple[str, list[Option]]]:
    """The words and the options of each entry in a section of `--help`."""
    heading = re.search(rf"^( *){title}:\n", manual, re.MULTILINE)
    found: dict[str, tuple[str, list[Option]]] = {}
    options: list[Option] = []
    for line in manual[heading.end() :].split("\n") if heading else ():
        entry, choice = _ENTRY.match(line), _CHOICE.match(line)
        depth = len(entry[1]) - len(heading[1]) if entry and heading else 0
        if (entry and depth <= 0) or line.strip() == "Pass Pipelines:":
            break
        if entry and depth == 2:
            found[entry[2]] = entry[4].strip() or entry[2], (options := [])
        elif entry:
            options.append(_option(entry[2], entry[3], entry[4]))
        elif choice and options:
            last = options.pop()
            options.append(replace(last, choices=(*last.choices, choice[1]), refusal=""))
    return found


def read_passes(manual: str) -> dict[str, PassInfo]:
    """The passes in the text of `--help`, with `fold` and our own."""
    passes = {name: _pass(name, *entry) for name, entry in _entries(manual, "Passes").items()}
    passes |= {
        name: PassInfo(name, words, tuple(options), is_pipeline=True, topic="Pipelines")
        for name, (words, options) in _entries(manual, "Pass Pipelines").items()
    }
    if "canonicalize" in passes:
        shared = {option.name for option in CATALOGUE["fold"].options}
        options = tuple(
            option for option in passes["canonicalize"].options if option.name in shared
        )
        passes["fold"] = replace(CATALOGUE["fold"], options=options)
        passes |= {
            name: info
            for name, info in CATALOGUE.items()
            if (info.rules or info.script or info.fixup) and name not in passes
        }
    return dict(sorted(passes.items(), key=lambda item: (item[0] not in CATALOGUE, item[0])))


def reaches_out(op: str, attributes: Iterable[str]) -> str:
    """Why a transform op may not run, by the same signs as for a pass."""
    is_unsafe = _UNSAFE_PASS.search(op.replace("_", "-")) or _WRITES.search(op.replace("_", " "))
    return _REACHES_OUT if is_unsafe or any(map(_PATH_OPTION.search, attributes)) else ""


def _option(name: str, kind: str | None, words: str) -> Option:
    if kind is None:
        return Option(name, words, "", ("true", "false"))
    if kind in _NUMBER_KINDS:
        return Option(name, words, "", (), _NUMBERS)
    return Option(name, words, "", (), _WORDS, "" if _HARMLESS_TEXT.fullmatch(name) else _ANY_TEXT)


def _pass(name: str, words: str, options: list[Option]) -> PassInfo:
    ours = CATALOGUE.get(name, PassInfo(name, words, topic=OTHER_BUILD))
    known = {option.name: option for option in ours.options}
    # Our rows know the defaults, and which values of a refused option are safe.
    merged = [
        known[option.name]
        if option.name in known and set(option.choices) <= set(known[option.name].choices)
        else option
        for option in options
    ]
    has_path = any(option.refusal and _PATH_OPTION.search(option.name) for option in merged)
    is_unsafe = has_path or _UNSAFE_PASS.search(name) or _WRITES.search(words)
    refusal = _REACHES_OUT if is_unsafe and name != INTERPRETER else ""  # its script is vetted
    return replace(
        ours, explanation=ours.explanation or words, options=tuple(merged), refusal=refusal
    )
