"""`check`, as its callers see it: which step changes what the program computes?"""

import contextlib
from collections.abc import Generator, Iterable
from typing import TYPE_CHECKING

from explorer.analysis.check.batches import batch_ends
from explorer.analysis.check.known_faults import known_faults
from explorer.analysis.check.verdict import AS_TEXT, Judgement, StepVerdict, Verdict, unchecked
from explorer.engine.client import POOL
from explorer.errors import EngineError
from explorer.ir.lines import is_text
from explorer.ir.trace import Trace
from explorer.kernels.launch_comments import launch_comments
from explorer.workers.pool import Progress
from explorer.workers.tasks import worker_module

if TYPE_CHECKING:
    from explorer.analysis.check import tasks
else:
    tasks = worker_module("explorer.analysis.check.tasks")


def check(trace: Trace, *, progress: Progress | None = None) -> Verdict:
    """Prove each step, or else try it on inputs, and name the first that changes a result."""
    found = []
    for verdict in step_verdicts(trace):
        found.append(verdict)
        if progress:
            progress(f"checking step {verdict.step} of {len(trace.steps)}")
    return verdict_of(trace, found)


def step_verdicts(trace: Trace) -> Generator[StepVerdict]:
    """In order, as they come. Closing this generator ends the work."""
    known = known_faults(trace)
    with contextlib.closing(evaluated_verdicts(trace)) as verdicts:
        for verdict in verdicts:
            yield verdict if verdict.is_wrong else known.get(verdict.step, verdict)


def evaluated_verdicts(trace: Trace) -> Generator[StepVerdict]:
    done, comments = 0, launch_comments(trace.source)
    while done < len(trace.steps):
        try:
            with contextlib.closing(
                POOL.stream(tasks.verdicts, trace.input, trace.steps, done, comments)
            ) as verdicts:
                for verdict in verdicts:
                    done += 1
                    yield verdict
        except EngineError as error:
            first, done = done + 1, batch_ends(trace.steps)[done]
            yield from (unchecked(number, error.message) for number in range(first, done + 1))


def verdict_of(trace: Trace, steps: Iterable[StepVerdict]) -> Verdict:
    steps = tuple(steps)
    if wrong := next((step for step in steps if step.is_wrong), None):
        rule = trace.steps[wrong.step - 1].rule
        remark = f" ({wrong.reason})" if wrong.reason else ""
        how = f"{wrong.counterexample}{remark}" if wrong.counterexample else wrong.reason
        summary = f"step {wrong.step} ({rule}) changes a result: {how}"
        return Verdict(Judgement.WRONG, summary, wrong.step, rule, wrong.counterexample, steps)
    if spread := next((step for step in steps if step.only_for_poison), None):
        rule, example = trace.steps[spread.step - 1].rule, spread.counterexample
        summary = f"step {spread.step} ({rule}) is right unless an argument is poison: {example}"
        return Verdict(
            Judgement.WRONG, summary, spread.step, rule, example, steps, only_for_poison=True
        )
    open_steps = [step for step in steps if step.verdict is Judgement.UNCHECKED]
    if steps and trace.steps[steps[-1].step - 1].invalid:
        open_steps.append(steps[-1])
    if open_steps:
        first = open_steps[0]
        others = f", as are {len(open_steps) - 1} more of {len(steps)}" if open_steps[1:] else ""
        summary = f"step {first.step} is unchecked{others}: {first.reason}"
        return Verdict(
            Judgement.UNCHECKED, summary, first.step, trace.steps[first.step - 1].rule, None, steps
        )
    if trace.error:
        summary = f"the trace stops after step {len(steps)}: {trace.error.message}"
        return Verdict(Judgement.UNCHECKED, summary, steps=steps)
    if is_text(trace.input):
        return Verdict(Judgement.UNCHECKED, AS_TEXT, steps=steps)
    if all(line.op in ("", "builtin.module") for line in trace.input):
        return Verdict(Judgement.UNCHECKED, "the input has no ops", steps=steps)
    agreeing = [step for step in steps if step.verdict is Judgement.AGREES]
    if not agreeing:
        if name := POOL.call(tasks.unknown_op, trace.listing()):
            return Verdict(
                Judgement.UNCHECKED,
                f"no step changes the IR, and there are no semantics for {name}",
            )
        return Verdict(
            Judgement.AGREES, "no step changes the IR, so there is nothing to compare", steps=steps
        )
    summary = _agreement(agreeing, len(steps) - len(agreeing))
    is_proved = all(step.is_proved for step in agreeing)
    return Verdict(Judgement.AGREES, summary, steps=steps, is_proved=is_proved)


def _agreement(steps: list[StepVerdict], skipped: int) -> str:
    others = [step for step in steps if not step.is_proved]
    counts = sorted({step.inputs for step in others} - {0})
    span = " to ".join(dict.fromkeys(map(str, counts[:1] + counts[-1:])))
    ways = {
        "proved": len(steps) - len(others),
        f"tried on {span} input{'s' * (counts != [1])}" if counts else "": len(others),
    }
    told = [
        f"{count} " * (count < len(steps)) + way for way, count in ways.items() if count and way
    ]
    how = f", {' and '.join(told)}" if told else ""
    how += (
        f"{'; for the rest,' if told else ':'} {others[0].reason}" if "" in ways and others else ""
    )
    selection = f"each of {len(steps)} steps" if len(steps) > 1 else "the one step"
    return f"{selection} agrees{how}" + (f"; {skipped} skipped" if skipped else "")
