"""Ask the engine whether an op folds in a text. A text that kills MLIR is one more outcome."""

import contextlib
import functools
from collections.abc import Generator, Sequence
from typing import TYPE_CHECKING

from explorer.analysis.history import history_of, values_of
from explorer.analysis.selection import selection_at
from explorer.engine.builds import open_build
from explorer.engine.client import POOL, run_whole, trace_with
from explorer.engine.probe import Outcome, Trial
from explorer.engine.sites import line_at, size_of, sizes_in
from explorer.errors import EngineError, InputError
from explorer.ir.toolchain import Toolchain
from explorer.ir.trace import StepKind, Trace
from explorer.workers.pool import WorkerLostError
from explorer.workers.tasks import worker_module

if TYPE_CHECKING:
    from explorer.engine.builtin import probes as builtin
    from explorer.engine.external import probes as external
else:
    builtin = worker_module("explorer.engine.builtin.probes")
    external = worker_module("explorer.engine.external.probes")


def outcomes(batch: Sequence[Trial], plain: Trial, toolchain: Toolchain) -> Generator[Outcome]:
    """One for each trial, in order. `plain` is the text and the pipeline as they are."""
    if toolchain.rules:
        yield from (_by_steps(trial, plain, toolchain) for trial in batch)
        return
    if toolchain.mlir_opt:
        build = open_build(toolchain.mlir_opt)
        with contextlib.closing(POOL.stream(external.trials, build, batch, plain)) as stream:
            for trial, outcome in zip(batch, stream, strict=True):
                yield outcome or _by_steps(trial, trial, toolchain)
        return
    done = 0
    while done < len(batch):
        stream = POOL.stream(builtin.trials, batch[done:])
        try:
            with contextlib.closing(stream):
                for outcome in stream:
                    done += 1
                    yield outcome
        except WorkerLostError as lost:
            done += 1
            yield Outcome("fatal", f"MLIR {lost.how}")


def _by_steps(trial: Trial, plain: Trial, toolchain: Toolchain) -> Outcome:
    """Where no witness can be planted: a user's rules, for one, verify all that they make.
    Steps are slow, so only a result in which such ops differ is traced."""
    try:
        if trial != plain and _sizes(trial, toolchain) == _plain_sizes(plain, toolchain):
            return Outcome("stays")
        if trial.may_guess:
            return Outcome("folds")
        trace = trace_with(trial.source, trial.pipeline, toolchain)
        if trace.error:
            raise trace.error
        return outcome_in(trace, trial)
    except InputError as error:
        return Outcome("invalid", error.message)
    except EngineError as error:
        return Outcome("fatal", error.message.removesuffix("."))


def _sizes(trial: Trial, toolchain: Toolchain) -> object:
    return sizes_in(run_whole(trial.source, trial.pipeline, toolchain)[0], trial.site.op)


_plain_sizes = functools.lru_cache(1)(_sizes)


def outcome_in(trace: Trace, trial: Trial) -> Outcome:
    """What the steps of a trial say of its op."""
    start = trace.start
    if (line := line_at(trace.listing(start), trial.site)) is None:
        return Outcome("invalid")
    selection, listings = selection_at(trace, start, line.id), list(trace.listings())
    for number, step in enumerate(trace.steps[start:], start + 1):
        after = {one.id: one for one in listings[number]}
        now = after.get(line.id)
        if now and now.op == line.op and size_of(now) >= size_of(line):
            continue
        is_asked_for = trial.may_merge and step.kind is StepKind.PASS
        is_dead = step.kind is StepKind.DCE and bool(line.results)
        if is_dead or not (step.root == line.id or is_asked_for):
            return trial.if_only_gone
        if now:
            return Outcome("folds" if now.literal else "rewritten", now.literal or now.statement)
        if not line.results:
            is_inlined = f"{line.id}.1" in {one.id for one in listings[number - 1]} and any(
                edit.added for edit in step.edits
            )
            return (
                Outcome("rewritten", "the ops in it") if is_inlined else Outcome("goes", "nothing")
            )
        events = (
            event for v in values_of(trace, selection) for event in history_of(trace, v).events
        )
        replacements = [
            event for event in events if (event.step, event.what) == (number, "replaced")
        ]
        if replacements:
            words = ", ".join(
                after[replacement.id].literal or replacement.replacement
                for replacement in replacements
            )
            return Outcome("merges" if step.pass_name == "cse" else "folds", words)
        return trial.if_only_gone
    return Outcome("stays")
