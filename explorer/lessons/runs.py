"""Facts of a step's run on the CPU. A line of the source is named by some of its words."""

import functools

from explorer.analysis.results import compile_step
from explorer.ir.trace import Trace
from explorer.kernels.bundle import Bundle
from explorer.lessons.matching import mentions
from explorer.run import counts
from explorer.run.client import run_bundle
from explorer.run.result import Result


@functools.lru_cache(4)
def _result(bundle: Bundle) -> Result:
    return run_bundle(bundle, "cpu")


def _run(trace: Trace, step: int) -> tuple[Bundle, Result]:
    bundle = compile_step(trace, step, device="cpu", allow_wrong=True, verdicts=()).bundle
    return bundle, _result(bundle)


def _line(words: str, trace: Trace) -> int | None:
    lines = enumerate(counts.source_lines(trace.source))
    return next((at for at, text in lines if mentions(text.partition("//")[0], words)), None)


def each_request(space: str, unit: str, subject: str, trace: Trace, step: int) -> str | None:
    words, _, claimed = subject.rpartition(":")
    if (line := _line(words, trace)) is None:
        return f"the source has no `{words}`"
    bundle, result = _run(trace, step)
    if not result.counters:
        return f"there are no counters, as {counts.why_none(bundle, result)}"
    found = counts.total([each for each in result.counters if each.line == line])
    requests, count = (getattr(found, f"{space}_{name}") for name in ("requests", unit))
    if not requests:
        return f"line {line} makes no request to {space} memory"
    is_same = count == requests * int(claimed)
    return None if is_same else f"a request of line {line} takes {count / requests:g} {unit}"


def hazard(subject: str, trace: Trace, step: int) -> str | None:
    kind, _, places = subject.partition(":")
    lines = {_line(words, trace) for words in places.split(" and ") if words}
    if None in lines:
        return f"the source lacks a line of `{places.strip()}`"
    found = [
        (each.kind, {each.line, each.other_line} - {None}) for each in _run(trace, step)[1].warnings
    ]
    if any(kind == own and lines <= at for own, at in found) or (kind == "none" and not found):
        return None
    said = (f"{own} on line {' and '.join(sorted(map(str, at)))}" for own, at in found)
    return f"the run finds {'; '.join(said) or 'none'}"


def matches(name: str, trace: Trace, step: int) -> str | None:
    checks = {output.name: output.check for output in _run(trace, step)[1].outputs}
    if not (check := checks.get(name.removeprefix("%"))):
        return f"{name} has no `// expect:` comment"
    return None if check.matches else str(check)
