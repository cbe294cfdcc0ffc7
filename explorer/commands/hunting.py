"""The command `hunt`."""

import contextlib
import itertools
import math
import os
import re
import time
from argparse import Namespace
from collections import Counter
from pathlib import Path

from explorer.commands import terminal
from explorer.commands.inputs.reading import read_source
from explorer.commands.stepping import toolchain
from explorer.errors import InputError, UsageError, in_words
from explorer.hunt.client import Hunt, originals_in
from explorer.hunt.generate.signatures import DIALECTS
from explorer.hunt.plan import Cases, Finding, Kind, Outcome, Target

_DEFAULT_SECONDS = 60
_INTERRUPTED = 130
_LONGEST_NAME = 100
_WORDS = {
    Kind.WRONG: "wrong",
    Kind.CRASH: "crash",
    Kind.HANG: "hang",
    Kind.ERROR: "error",
    Kind.POISON: "wrong only for poison",
}


def do_hunt(arguments: Namespace) -> int:
    kinds, status, start = Counter[Kind](), 0, time.monotonic()
    seconds = arguments.seconds or (math.inf if arguments.cases else _DEFAULT_SECONDS)
    with terminal.progress() as progress:
        cases = _cases(arguments)
        hunt = Hunt(cases, Target(arguments.pipeline, toolchain(arguments)))
        for warning in hunt.warnings:
            terminal.say(f"ir-explorer: warning: {warning}")
        folder = _folder(arguments.folder)
        try:
            with contextlib.closing(hunt.findings(seconds, arguments.cases)) as findings:
                for finding in findings:
                    if finding:
                        _show(finding, _saved(finding, folder), arguments)
                        kinds[finding.fault.kind] += 1
                    progress(f"{hunt.outcomes.total():,} functions, {kinds.total()} found")
        except KeyboardInterrupt:
            status = _INTERRUPTED
    _sum_up(hunt, kinds, time.monotonic() - start, arguments)
    if not (status or kinds or hunt.outcomes.keys() - {Outcome.REFUSED}):
        raise InputError("no function got through the passes, so nothing was checked")
    return status or int(any(kind is not Kind.POISON for kind in kinds))


def _cases(arguments: Namespace) -> Cases:
    dialects = [name for given in arguments.dialect for name in given.split(",")]
    if unknown := [name for name in dialects if name not in DIALECTS]:
        raise UsageError(
            f"--dialect: hunt writes {in_words(DIALECTS)}, and not '{unknown[0]}'; "
            "give it a FILE of such ops to mutate"
        )
    chosen = tuple(name for name in DIALECTS if name in dialects) or DIALECTS
    if arguments.file is None:
        return Cases(arguments.seed, chosen)
    arguments.dump, arguments.replay = None, False
    return Cases(arguments.seed, chosen, originals_in(read_source(arguments)))


def _folder(name: str) -> Path:
    try:
        os.makedirs(name, exist_ok=True)
    except OSError as error:
        raise UsageError(f"cannot make the folder {name}: {error.strerror}") from None
    if not os.access(name, os.W_OK):
        raise UsageError(f"cannot write to the folder {name}")
    return Path(name)


def _saved(finding: Finding, folder: Path) -> Path:
    """Under a name that no other file has."""
    fault, data = finding.fault, finding.test.encode()
    rule = re.sub(r"\(anonymous namespace\)|\w*::", "", fault.rule)
    stem = "-".join(re.findall(r"\w[\w.]*", f"{fault.kind} {rule} {fault.detail}"))[:_LONGEST_NAME]
    for number in itertools.count(1):
        path = folder / f"{stem}{f'-{number}' * (number > 1)}.mlir"
        try:
            with path.open("xb") as stream:
                stream.write(data)
            return path
        except FileExistsError:
            with contextlib.suppress(OSError):
                if path.is_file() and path.read_bytes() == data:
                    return path
        except OSError as error:
            raise UsageError(f"cannot write {path}: {error.strerror}") from None
    raise AssertionError


def _show(finding: Finding, path: Path, arguments: Namespace) -> None:
    fault, example = finding.fault, finding.counterexample
    if arguments.json:
        fields = {"kind": fault.kind, "rule": fault.rule, "summary": finding.summary}
        more = {"counterexample": example and example.fields(), "case": finding.case}
        terminal.write_json({**fields, **more, "file": str(path)})
        return
    title = " ".join(filter(None, [f"{_WORDS[fault.kind]}: {fault.rule}", fault.detail]))
    terminal.write(None, f"{title}\n  {finding.summary}\n  {path}\n")


def _sum_up(hunt: Hunt, kinds: Counter[Kind], seconds: float, arguments: Namespace) -> None:
    outcomes = hunt.outcomes.copy()
    if arguments.json:
        fields = {"engine": hunt.engine, "seed": arguments.seed, "seconds": round(seconds, 1)}
        counts = {"cases": {outcome: outcomes[outcome] for outcome in Outcome}}
        terminal.write_json({**fields, **counts, "found": {kind: kinds[kind] for kind in Kind}})
        return
    found = [f"{kinds[kind]} {words}" for kind, words in _WORDS.items() if kinds[kind]]
    tried = (f"{outcomes[outcome]:,} {outcome}" for outcome in Outcome if outcomes[outcome])
    terminal.write(
        None,
        f"found {', '.join(found) or 'nothing'} in {outcomes.total():,} functions and "
        f"{seconds:.0f} s ({', '.join(tried) or 'none was done'})\n",
    )
