"""Which of a kernel's launches are run, by what the runs before the step show."""

import math
from collections.abc import Iterator, Sequence

from explorer.analysis.check.kernels.evidence import Evidence
from explorer.analysis.check.kernels.subjects import Subject
from explorer.evaluate.runner import OutOfTimeError
from explorer.hardware.model import WARP
from explorer.kernels.launch import Launch

_CROWDED_TRIALS = 2


def chosen_launches(old: Subject, evidence: Evidence) -> Iterator[Launch]:
    """Those that are free of faults before the step; if none is, those with hazards alone."""
    clean, hazardous = [], []
    try:
        for choices in old.trials():
            if launch := _best(old, choices, evidence):
                (clean if old.run(launch).is_clean else hazardous).append(launch)
                yield from [launch] * old.run(launch).is_clean
                if evidence.may_race and launch in clean[:_CROWDED_TRIALS]:
                    yield from _crowded(old, launch, choices, evidence)
            if evidence.is_lowering and clean and evidence.is_whole:
                return
        for launch in clean[:1]:
            if evidence.may_race or evidence.is_unexercised:
                yield from _first_clean(old, old.longer(launch), evidence)
            if not evidence.is_whole and old.larger(launch) != launch:
                yield from _first_clean(old, [old.larger(launch)], evidence)
    except OutOfTimeError:
        old.is_too_slow = not clean
        raise
    if not clean and (old.is_host or not evidence.is_lowering):
        yield from hazardous


def _best(old: Subject, choices: Sequence[Launch], evidence: Evidence) -> Launch | None:
    """A few threads do not stand for a block in which more would race."""
    hazardous = None
    for launch in choices:
        if hazardous and math.prod(launch.block or ()) < WARP:
            break
        evidence.keep_time()
        outcome = old.run(launch)
        if outcome.is_clean:
            return launch
        problem = outcome.fault or outcome.hazards[0].message
        if launch is choices[0]:
            evidence.obstacle = f"{old.name} is at fault before the step: {problem}"
        hazardous = hazardous or (None if outcome.fault else launch)
    return hazardous


def _crowded(
    old: Subject, launch: Launch, choices: Sequence[Launch], evidence: Evidence
) -> Iterator[Launch]:
    """The most threads, and then more blocks, on which the kernel is still free of faults."""

    def threads(own: Launch) -> int:
        return math.prod(own.block or ())

    fuller = sorted((own for own in choices if threads(own) > threads(launch)), key=threads)
    yield from _first_clean(old, fuller[::-1], evidence)
    yield from _first_clean(old, old.on_more_blocks(launch), evidence)


def _first_clean(old: Subject, choices: Sequence[Launch], evidence: Evidence) -> Iterator[Launch]:
    for launch in choices:
        evidence.keep_time()
        if old.run(launch).is_clean:
            yield launch
            return
