"""Two runs of one launch: are they the same, and if not, is the step to blame?"""

import itertools
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from explorer.analysis.check.kernels.runs import Data, How, Outcome
from explorer.analysis.check.kernels.subjects import Subject
from explorer.evaluate.findings import Hazard, Kind
from explorer.evaluate.runner import OutOfTimeError
from explorer.evaluate.values import Array
from explorer.kernels.launch import Launch
from explorer.run import expect
from explorer.run.pairing import text_differs

_ROUNDING = 0.05
"""No change in the order or the width of sums explains more."""
_ROUNDED = "it may only be rounded in another way"
_STRICT, _EDGES = How(is_strict=True), How(Data.EDGES)
_USUAL = ("f16", "bf16", "f32", "f64")


@dataclass(frozen=True)
class Difference:
    what: str
    before: str
    after: str
    excuse: str = ""
    """Why the step may be right all the same."""


def _differing(
    then: Outcome, now: Outcome, tolerance: float | None
) -> Iterator[tuple[str, Array, Array]]:
    """Each array, its errors, and which of them count. None is the usual for its type."""
    for name, was in then.arrays.items():
        element, got = then.elements[name], now.arrays[name].reshape(was.shape)
        own = _ROUNDING if tolerance is None and element not in _USUAL else tolerance
        errors, wrong = expect.differences(was, got, element, own)
        if wrong.any():
            yield name, errors, wrong


def are_equal(then: Outcome, now: Outcome, tolerance: float | None = 0) -> bool:
    return not (any(_differing(then, now, tolerance)) or text_differs(then.printed, now.printed))


def misbehaviour(now: Outcome, speculated: frozenset[int] = frozenset()) -> Difference | None:
    """Of a run that was free of faults before the step."""

    def may_be_harmless(hazard: Hazard) -> bool:
        if hazard.kind is Kind.RACE:
            return bool(speculated & {hazard.line, hazard.other_line})
        return hazard.kind is Kind.UNINITIALIZED and "mbarrier" not in hazard.key[1]

    hazards = sorted(now.hazards, key=lambda own: (may_be_harmless(own), not own.fails))
    if hazards and not (may_be_harmless(hazards[0]) and now.fault):
        excuse = "the value may go unused" * may_be_harmless(hazards[0])
        return Difference("the run", "free of hazards", f"faulty: {hazards[0].message}", excuse)
    return Difference("the run", "free of faults", f"stopped by {now.fault}") if now.fault else None


def difference(
    old: Subject, new: Subject, launch: Launch, may_round: bool, speculated: frozenset[int]
) -> Difference | None:
    """For a launch that is free of faults before the step. `may_round` is for a step to tensor
    cores or to another target, where equal results on whole numbers are enough."""
    then, now = old.run(launch), new.run(launch)
    found = misbehaviour(now, speculated)
    if found and not found.excuse:
        return found
    is_unlike = text_differs(then.printed, now.printed)
    if is_unlike or (old.is_host and then.printed != now.printed):
        is_fixed = is_unlike and old.is_host and not then.depends_on_order
        excuse = "" if is_fixed else "the order of lines and their last digits may vary"
        return Difference("the printed text", *_first_lines(then.printed, now.printed), excuse)
    if are_equal(then, now):
        pairs = itertools.zip_longest(then.requests, now.requests, fillvalue="nothing")
        others = (pair for pair in pairs if new.is_lowered and pair[0] != pair[1])
        asked = (Difference("a request", *pair, "the outputs are the same") for pair in others)
        return found or next(asked, None)
    if are_equal(then, now, _ROUNDING):
        whole = old.run(launch, How(Data.WHOLE)), new.run(launch, How(Data.WHOLE))
        if are_equal(*whole, None) or not whole[0].is_clean:
            is_close = are_equal(then, now, None) or are_equal(*whole)
            rounding = _first(then, now, 0, _ROUNDED)
            return found if may_round and is_close else rounding
        if are_equal(then, now, max(launch.tolerance or 0, _ROUNDING * may_round) or None):
            return _first(then, now, 0, "it is within the tolerance")
        return _first(then, now, None, _excuse(then, now, old.run(launch, _STRICT), None))
    strict = old.run(launch, _STRICT)
    return _first(then, now, _ROUNDING, _excuse(then, now, strict, _ROUNDING))


def difference_at_edges(old: Subject, new: Subject, launch: Launch) -> Difference | None:
    """For a launch on which the two are equal. Data may steer the kernel into a fault or a long
    loop, and then say nothing."""
    try:
        if not (then := old.run(launch, _EDGES)).is_clean:
            return None
    except OutOfTimeError:
        return None
    now = new.run(launch, _EDGES)
    if (found := misbehaviour(now)) is None and any(_differing(then, now, 0)):
        tolerance = _ROUNDING if any(_differing(then, now, _ROUNDING)) else 0
        strict = old.run(launch, replace(_EDGES, is_strict=True))
        excuse = _excuse(then, now, strict, tolerance) if tolerance else _ROUNDED
        found = _first(then, now, tolerance, excuse)
    return found and replace(found, what=f"with edge values among the data, {found.what}")


def _first_lines(then: str, now: str) -> tuple[str, str]:
    pairs = itertools.zip_longest(then.splitlines(), now.splitlines(), fillvalue="")
    was, got = next((pair for pair in pairs if pair[0] != pair[1]), (then, now))
    return repr(was[:100]), repr(got[:100])


def _first(then: Outcome, now: Outcome, tolerance: float | None, excuse: str) -> Difference:
    name, _, wrong = next(_differing(then, now, tolerance))
    at, was = tuple(np.argwhere(wrong)[0].tolist()), then.arrays[name]
    what = f"{name}[{', '.join(map(str, at))}] at the end"
    return Difference(what, str(was[at]), str(now.arrays[name].reshape(was.shape)[at]), excuse)


def _excuse(then: Outcome, now: Outcome, strict: Outcome, tolerance: float | None) -> str:
    if then.depends_on_order:
        return "the results of its atomics depend on the order of threads"
    if strict.doubt:
        return strict.doubt
    for name, errors, wrong in _differing(then, now, tolerance):
        slack = strict.slack.get(name)
        if slack is not None and len(slack) == then.arrays[name].nbytes:
            allowed = slack[:: then.arrays[name].itemsize].reshape(errors.shape)
        else:  # a Vulkan buffer has another name and layout
            others = (own for key, own in strict.slack.items() if key not in then.arrays)
            allowed = (
                max((own.max() for own in others), default=0) if slack is None else slack.max()
            )
        if (wrong & ~((errors <= 2 * allowed) | np.isinf(allowed))).any():
            return ""
    return "the IR does not fix that value exactly"
