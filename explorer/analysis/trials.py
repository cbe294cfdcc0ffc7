"""Ask the engine whether an op folds in a text. A text that kills MLIR is one more outcome."""

import contextlib
import re
from collections.abc import Generator, Iterator, Sequence

from explorer.analysis.fate import ending_of
from explorer.analysis.history import history_of, values_of
from explorer.analysis.subject import first_step, results_of, subject_at
from explorer.engine.client import POOL, run_passes, trace_passes
from explorer.engine.equations import literal, operands
from explorer.errors import EngineError, InputError
from explorer.probe import Outcome, Site, Trial
from explorer.syntax import RESULT_LIST, split_outside_brackets
from explorer.toolchain import Toolchain
from explorer.trace import Line, Listing, Trace
from explorer.workers.pool import WorkerLostError


def outcomes(batch: Sequence[Trial], toolchain: Toolchain) -> Generator[Outcome]:
    """One for each trial, in order."""
    if toolchain.mlir_opt:
        yield from _on_another_engine(batch, toolchain)
        return
    done = 0
    while done < len(batch):
        stream = POOL.stream("explorer.engine.probes:trials", batch[done:], toolchain.rules)
        try:
            with contextlib.closing(stream):
                for outcome in stream:
                    done += 1
                    yield outcome
        except WorkerLostError as lost:
            done += 1
            yield Outcome("fatal", f"MLIR {lost.how}")


def _on_another_engine(batch: Sequence[Trial], toolchain: Toolchain) -> Iterator[Outcome]:
    """Steps cost a process each there, so only a result that has lost such an op is traced."""
    tools = {"mlir_opt": toolchain.mlir_opt, "rules": toolchain.rules}
    for trial in batch:
        try:
            result = run_passes(trial.source, trial.pipeline, **tools)
            if not _may_have_folded(trial, result):
                yield Outcome("stays")
                continue
            trace = trace_passes(trial.source, trial.pipeline, **tools)
            if trace.error:
                raise trace.error
            yield outcome_in(trace, trial)
        except InputError as error:
            yield Outcome("invalid", error.message)
        except EngineError as error:
            yield Outcome("fatal", error.message)


def _may_have_folded(trial: Trial, result: str) -> bool:
    def sizes(text: str) -> list[int]:
        lines = re.findall(rf"{re.escape(trial.site.op)}(?![\w.])(.*)", text)
        return sorted(line.count("%") for line in lines)

    return sizes(result) != sizes(trial.source) or not sizes(result)


def line_at(lines: Listing, site: Site) -> Line | None:
    found = [line for line in lines if (line.origin, line.op) == (site.line, site.op)]
    return found[site.nth] if site.nth < len(found) else None


def outcome_in(trace: Trace, trial: Trial) -> Outcome:
    """What the steps of a trial say of its op."""
    start = first_step(trace)
    if (line := line_at(trace.listing(start), trial.site)) is None:
        return Outcome("invalid")
    subject = subject_at(trace, start, line.id)
    ending = ending_of(trace, subject)
    step = trace.steps[ending.step - 1] if ending.step else None
    if step is None or (ending.fate == "stays" and _size(ending.line) >= _size(line)):
        is_other_op = step is not None and ending.line.op != line.op
        return Outcome("rewritten", _words(ending.line)) if is_other_op else Outcome("stays")
    if ending.fate == "stays":
        return Outcome("rewritten", _words(ending.line))
    is_pass_asked_for = ending.fate == "replaced" and step.kind == "pass" and trial.may_merge
    if not results_of(line):
        return Outcome("goes", "nothing") if step.root == line.id else Outcome("stays")
    if ending.fate not in ("folded", "rewritten") and not is_pass_asked_for:
        return Outcome("stays")
    after = {line.id: line for line in trace.listing(ending.step or 0)}
    words = []
    for value in values_of(trace, subject):
        events = [one for one in history_of(trace, value).events if one.step == ending.step]
        if events and events[0].what != "removed":
            name = events[0].words.partition(" replaced by ")[2].partition(",")[0]
            home = after[events[0].id]
            words.append(literal(home) or name or _words(home))
    return Outcome("merges" if step.pass_name == "cse" else "folds", ", ".join(words))


def _size(line: Line) -> int:
    return len(operands(line)) + len(results_of(line))


def _words(line: Line) -> str:
    text = line.text.strip()
    results = RESULT_LIST.match(text)
    return split_outside_brackets(text[results.end() if results else 0 :], " : ")[0]
