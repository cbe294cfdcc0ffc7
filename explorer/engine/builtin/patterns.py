"""Ask MLIR which pattern made a step, and which it tried on an op. Only a tool can log actions, so
the step or the pass is run again."""

import itertools
import re
import subprocess
import tempfile
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from explorer.engine.builds import Build
from explorer.engine.builtin import mlir
from explorer.engine.external import program
from explorer.ir.ids import NO_ID, Id
from explorer.ir.lexer import split_results, tokens
from explorer.ir.lines import Line, Listing
from explorer.ir.locations import first_tag, with_tags

_PROFILED = re.compile(r'"desc": "`apply-pattern pattern: (.*)"\}\}')
_LOGGED = re.compile(r'`apply-pattern pattern: (.*?) \((?!anonymous namespace)(?=([%"a-z_].*))')
_MOST_SUSPECTS = 300
_LOG_FILTER = "--log-mlir-actions-filter=suspect:1:1"
_SUSPECT = '"suspect":1:1'
"""The location of the ops that this filter lets through."""
NO_VERIFIER = "mlir-very-unsafe-disable-verifier-on-parsing"
UNVERIFIED = f"--{NO_VERIFIER}", "--verify-each=false", "--mlir-print-assume-verified"


@dataclass(frozen=True)
class Applied:
    pattern: str
    """Empty for a pattern that has no name in C++ either."""
    root: Id


def applied_pattern(tagged: str, pipeline: str, suspects: Iterable[Id]) -> Applied | None:
    """The pattern that `pipeline`, which may apply just one, applies to this tagged IR.

    The profile names every pattern that was tried, and the last one worked. The log also says on
    which op, but is slow, so it is kept to `suspects`.
    """
    logged_tags = set(itertools.islice(dict.fromkeys(suspects), _MOST_SUSPECTS))
    text = _suspecting(tagged, logged_tags)
    with tempfile.TemporaryDirectory() as folder:
        profile = Path(folder, "profile")
        done = _logging(text, pipeline, "--mlir-print-debuginfo", f"--profile-actions-to={profile}")
        tried = profiled(profile.read_text()) if done.returncode == 0 else []
    if not tried:
        return None
    last = done.stdout.rpartition("Action `apply-pattern pattern: ")[2]  # name (op loc(...))
    located = last.rpartition(f"({_SUSPECT})")[0].rpartition("loc(")[2]
    return Applied(tried[-1], first_tag(located) if last.startswith(tried[-1]) else NO_ID)


def _logging(text: str, pipeline: str, *flags: str) -> subprocess.CompletedProcess[str]:
    flags += f"--pass-pipeline=builtin.module({pipeline})", "--allow-unregistered-dialect"
    flags += *UNVERIFIED, "--log-actions-to=-", _LOG_FILTER
    return mlir.iree_opt(f"{mlir.OPT_PRELUDE}\n{text}", *flags)


def _suspecting(tagged: str, suspects: set[Id]) -> str:
    return with_tags(tagged, lambda tag: f'"{tag}"' + f"({_SUSPECT})" * (tag in suspects))


def tried_patterns(tagged: str, pipeline: str, tag: Id, op: str) -> tuple[str, ...] | None:
    """The patterns that `pipeline` tries on one op of this tagged IR, or None if the tool fails."""
    done = _logging(_suspecting(tagged, {tag}), pipeline)
    return _patterns_in_log(done.stdout, op) if done.returncode == 0 else None


def tried_by_build(build: Build, lines: Listing, op: Line, pipeline: str) -> tuple[str, ...] | None:
    """The same for another `mlir-opt`, and a listing that it printed."""
    end = [line for line in lines if line.owner == op.id][-1]
    text = "".join(f"{line.text}{f' loc({_SUSPECT})' * (line is end)}\n" for line in lines)
    flags = f"--pass-pipeline=builtin.module({pipeline})", "--log-actions-to"
    done = program.run(build, text, [*flags, _LOG_FILTER], "logging patterns")
    return None if done.failed else _patterns_in_log(done.log, op.op)


def profiled(profile: str) -> list[str]:
    """Each pattern that was tried, in order."""
    return [name.strip() for name in _PROFILED.findall(profile)]


def logged(log: str) -> list[tuple[str, str]]:
    """The same from a log, with the name of the op. Some ops print without their dialect."""
    found = ((name.strip(), tokens(split_results(op)[1])) for name, op in _LOGGED.findall(log))
    return [(name, op[0].text.strip('"')) for name, op in found if op]


def _patterns_in_log(log: str, op: str) -> tuple[str, ...]:
    """Ops that were made from the suspect have its location too."""
    tried = (name for name, root in logged(log) if f".{op}".endswith(f".{root}"))
    return tuple(dict.fromkeys(name or "unnamed patterns" for name in tried))
