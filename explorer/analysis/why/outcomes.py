"""Ask the engine whether an op folds in a text. A text that kills MLIR is one more outcome."""

import contextlib
import functools
from collections.abc import Generator, Sequence
from typing import TYPE_CHECKING

from explorer.analysis.history import EventKind, history_of, values_of
from explorer.analysis.selection import selection_at
from explorer.engine.builds import open_build
from explorer.engine.client import POOL, run_whole, trace_with
from explorer.engine.what_if import (
    INVALID,
    STAYS,
    Footprint,
    Outcome,
    OutcomeKind,
    Remains,
    WhatIf,
    outcome_of,
)
from explorer.errors import EngineError, InputError
from explorer.ir.ids import line_id
from explorer.ir.lines import Line, by_id
from explorer.ir.read.printout import sizes_in
from explorer.ir.toolchain import Toolchain
from explorer.ir.trace import StepKind, Trace, added_by
from explorer.workers.pool import WorkerLostError
from explorer.workers.tasks import worker_module

if TYPE_CHECKING:
    from explorer.engine.builtin import probes as builtin
    from explorer.engine.external import probes as external
else:
    builtin = worker_module("explorer.engine.builtin.probes")
    external = worker_module("explorer.engine.external.probes")


def outcomes(batch: Sequence[WhatIf], plain: WhatIf, toolchain: Toolchain) -> Generator[Outcome]:
    """One for each what-if, in order. `plain` is the text and the pipeline as they are."""
    if toolchain.rules:
        yield from (_by_steps(what_if, plain, toolchain) for what_if in batch)
        return
    if toolchain.mlir_opt:
        build = open_build(toolchain.mlir_opt)
        with contextlib.closing(POOL.stream(external.outcomes, build, batch, plain)) as stream:
            for what_if, outcome in zip(batch, stream, strict=True):
                yield outcome or _by_steps(what_if, what_if, toolchain)
        return
    done = 0
    while done < len(batch):
        stream = POOL.stream(builtin.outcomes, batch[done:])
        try:
            with contextlib.closing(stream):
                for outcome in stream:
                    done += 1
                    yield outcome
        except WorkerLostError as lost:
            done += 1
            yield Outcome(OutcomeKind.FATAL, f"MLIR {lost.how}")


def _by_steps(what_if: WhatIf, plain: WhatIf, toolchain: Toolchain) -> Outcome:
    """Where no witness can be planted: a user's rules, for one, verify all that they make.
    Steps are slow, so only a result in which such ops differ is traced."""
    try:
        if what_if != plain and _sizes(what_if, toolchain) == _plain_sizes(plain, toolchain):
            return STAYS
        if what_if.may_guess:
            return Outcome(OutcomeKind.FOLDS)
        trace = trace_with(what_if.source, what_if.pipeline, toolchain)
        if trace.error:
            raise trace.error
        return outcome_in(trace, what_if)
    except InputError as error:
        return Outcome(OutcomeKind.INVALID, error.message)
    except EngineError as error:
        return Outcome(OutcomeKind.FATAL, error.message.removesuffix("."))


def _sizes(what_if: WhatIf, toolchain: Toolchain) -> object:
    return sizes_in(run_whole(what_if.source, what_if.pipeline, toolchain)[0], what_if.site.op)


_plain_sizes = functools.lru_cache(1)(_sizes)


def outcome_in(trace: Trace, what_if: WhatIf) -> Outcome:
    """What the steps of a what_if say of its op."""
    if (line := what_if.site.find(trace.listing(trace.start))) is None:
        return INVALID
    listings = list(trace.listings())
    for number, step in enumerate(trace.steps[trace.start :], trace.start + 1):
        now = by_id(listings[number]).get(line.id)
        if not (now and Footprint.of(line).stays_as(Footprint.of(now))):
            is_asked_for = what_if.may_merge and step.kind in (StepKind.PASS, StepKind.CHANGE)
            is_dead = step.kind is StepKind.DCE and bool(line.results)
            is_root = step.root == line.id and step.kind is not StepKind.CHANGE
            is_own = (is_root or is_asked_for) and not is_dead
            return outcome_of(what_if, _remains(trace, number, line) if is_own else None)
    return STAYS


def _remains(trace: Trace, number: int, line: Line) -> Remains | None:
    step, after = trace.steps[number - 1], by_id(trace.listing(number))
    if now := after.get(line.id):
        return Remains(step.pass_name, now.literal or now.statement, not now.is_constant)
    if not line.results:
        has_regions = line_id(line.id, 1) in by_id(trace.listing(number - 1))
        return Remains(step.pass_name, has_body=has_regions and bool(added_by(step.edits)))
    values = values_of(trace, selection_at(trace, trace.start, line.id))
    events = (event for value in values for event in history_of(trace, value).events)
    words = ", ".join(
        after[event.id].literal or event.replacement
        for event in events
        if (event.step, event.what) == (number, EventKind.REPLACED)
    )
    return Remains(step.pass_name, words) if words else None
