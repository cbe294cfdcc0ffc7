"""The command `check`."""

from argparse import Namespace

from explorer.analysis.check.client import check
from explorer.analysis.check.verdict import FOR_POISON, Judgement, StepVerdict, Verdict
from explorer.commands import terminal
from explorer.commands.inputs.log import heading
from explorer.commands.stepping import SEPARATOR, each_case, of_dump, traced
from explorer.ir.trace import Finding, Trace
from explorer.render import unified
from explorer.workers.pool import Progress

_MOST_LISTED = 10
_OTHERWISE_RIGHT = "no difference showed for arguments that are not poison, so opt and run go on"


def do_check(arguments: Namespace) -> int:
    def judge(index: int, case: str, progress: Progress) -> int:
        trace = traced(case, arguments, progress)
        verdict = check(trace, progress=progress)
        if arguments.json:
            fields = _fields(trace, verdict) | of_dump(arguments)
            terminal.write_json(fields | terminal.error_fields(trace.error))
        else:
            head = heading(*arguments.shown) if "shown" in arguments else ""
            terminal.write(None, SEPARATOR * bool(index) + head + _text(trace, verdict))
        is_open = arguments.strict and verdict.verdict is Judgement.UNCHECKED
        if fails := is_open or verdict.verdict is Judgement.WRONG:
            place = trace.root_place(verdict.step) if verdict.step else (None, None)
            terminal.say_findings([Finding("error", verdict.summary, *place)], arguments)
        return max(int(fails), terminal.say_error(trace.error, arguments))

    return each_case(arguments, judge)


def _example(found: Verdict | StepVerdict) -> dict[str, object]:
    example = found.counterexample and found.counterexample.fields()
    marks = {"only_for_poison": found.only_for_poison, "proved": found.is_proved}
    return {"counterexample": example, **marks}


def _fields(trace: Trace, verdict: Verdict) -> dict[str, object]:
    fields = {"engine": trace.engine, "verdict": verdict.verdict, "summary": verdict.summary}
    fields |= {"proved": verdict.is_proved}
    if verdict.verdict is Judgement.WRONG:
        fields |= {"step": verdict.step, "rule": verdict.rule, **_example(verdict)}
    steps = [
        {key: getattr(step, key) for key in ("step", "verdict", "inputs", "reason")}
        | {**_example(step), "suspect": step.is_suspect}
        for step in verdict.steps
    ]
    return {**fields, "steps": steps}


def _text(trace: Trace, verdict: Verdict) -> str:
    if not (verdict.step and (example := verdict.counterexample)):
        doubtful = (step for step in verdict.steps if step.verdict is not Judgement.AGREES)
        rest = [step for step in doubtful if step.step != verdict.step]
        rest = [step for step in rest if step.is_wrong or verdict.verdict is not Judgement.WRONG]
        listed = (f"  step {step.step} {step}\n" for step in rest[:_MOST_LISTED])
        return f"{verdict.verdict}: {verdict.summary}\n{''.join(listed)}"
    step = trace.steps[verdict.step - 1]
    inputs = ", ".join(f"{name} = {value}" for name, value in example.inputs)
    later = [
        str(step.step)
        for step in verdict.steps[verdict.step :]
        if step.is_wrong or (step.only_for_poison and verdict.only_for_poison)
    ]
    wrong = FOR_POISON if verdict.only_for_poison else "wrong"
    lines = [
        f"{wrong}: step {verdict.step}  {step.pass_name}  {step.kind}  {step.rule}",
        step.summary,
        unified(trace.listing(verdict.step - 1), step.edits, 1, False),
        f"counterexample in {example.function}: {inputs or 'any input'}",
        f"  {example.what.rstrip(',')}",
        f"    before the step: {example.before}",
        f"    after the step:  {example.after}",
        *([_OTHERWISE_RIGHT] if verdict.only_for_poison else []),
        *([f"later steps that are wrong too: {', '.join(later)}"] if later else []),
    ]
    return "\n".join(lines) + "\n"
