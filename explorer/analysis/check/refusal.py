"""No result of a wrong step is handed over, unless it is asked for."""

import contextlib
from collections.abc import Iterable
from dataclasses import replace

from explorer.analysis.check.client import evaluated_verdicts, verdict_of
from explorer.analysis.check.verdict import StepVerdict
from explorer.errors import WrongStepError
from explorer.ir.pipeline import Pipeline, format_pipeline, parse_pipeline, switched
from explorer.ir.trace import StepKind, Trace
from explorer.passes import GREEDY_PASSES
from explorer.workers.pool import Progress


def verdicts_until(trace: Trace, step: int, progress: Progress | None = None) -> list[StepVerdict]:
    """Of the steps up to `step`, or up to the first that is wrong."""
    found, number = [], trace.number(step)
    until = replace(trace, steps=trace.steps[:number])
    with contextlib.closing(evaluated_verdicts(until)) as verdicts:
        for verdict in verdicts:
            found.append(verdict)
            if verdict.is_wrong:
                break
            if progress:
                progress(f"checking step {verdict.step} of {number}")
    return found


def vetted(
    trace: Trace, step: int, verdicts: Iterable[StepVerdict], allow_wrong: bool
) -> list[str]:
    """Warnings to go with the IR after `step`. Raises if that step or an earlier one is wrong."""
    number, warnings = trace.number(step), dict[str, str]()
    for verdict in (verdict for verdict in verdicts if verdict.step <= number):
        # The caller refuses a lowering that is known to be wrong, which has no counterexample.
        if verdict.is_wrong and verdict.counterexample:
            if not allow_wrong:
                raise refusal(trace, verdict)
            return [verdict_of(trace, [verdict]).summary]
        if verdict.only_for_poison:
            warnings.setdefault("poison", verdict_of(trace, [verdict]).summary)
        elif verdict.is_suspect:
            rule = trace.steps[verdict.step - 1].rule
            doubt = f"step {verdict.step} ({rule}) is unchecked: {verdict.reason}"
            warnings.setdefault("suspect", doubt)
    return list(warnings.values())


def refusal(trace: Trace, wrong: StepVerdict) -> WrongStepError:
    error = WrongStepError(verdict_of(trace, [wrong]).summary, *trace.root_place(wrong.step))
    passes = without_rule(trace, wrong.step)
    error.pipeline = None if passes is None else format_pipeline(passes)
    error.last_right = last_right(trace, wrong.step)
    return error.for_library()


def last_right(trace: Trace, wrong: int) -> int:
    return next((n for n in range(wrong - 1, 0, -1) if not trace.steps[n - 1].invalid), 0)


def obstacle_to_switching(trace: Trace, number: int) -> str:
    """Why the rewrite of a step cannot be switched off, or nothing if it can."""
    step = trace.steps[number - 1]
    its_pass = (
        parse_pipeline(trace.pipeline, None)[step.pass_index] if step.pass_index >= 0 else None
    )
    if its_pass and its_pass.has_rules and step.kind is not StepKind.PASS:
        return ""
    if its_pass and its_pass.needs_built_in and not its_pass.has_rules:
        return "This pass has no rules to switch off."
    if step.kind is StepKind.LOWERING:
        return "A conversion's patterns cannot be switched off."
    if its_pass is None or step.kind is not StepKind.PATTERN:
        return "MLIR can switch off patterns only, and this step is not one."
    if its_pass.name not in GREEDY_PASSES:
        return f"{its_pass.name} has no option that switches a pattern off."
    is_deaf = step.rule in its_pass.switched_off
    if is_deaf or not step.is_named or not its_pass.can_name(step.rule):
        return "This pattern has no name by which MLIR could switch it off."
    return ""


def without_rule(trace: Trace, number: int) -> Pipeline | None:
    """The trace's passes with the rewrite of a step switched off, if that can be done."""
    if obstacle_to_switching(trace, number):
        return None
    step = trace.steps[number - 1]
    return switched(parse_pipeline(trace.pipeline, None), step.pass_name, step.rule, on=False)
