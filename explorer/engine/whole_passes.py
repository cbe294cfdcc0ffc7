"""Steps as links and lessons of format 1 count them: any of MLIR's passes but `canonicalize` and
`fold` is one step."""

import itertools
from dataclasses import replace

from explorer.engine.listing import summary
from explorer.ir.change import compare
from explorer.ir.lines import by_id
from explorer.ir.trace import Origin, Step, Trace, apply_edits
from explorer.passes import GREEDY_PASSES


def _is_part_of_one(step: Step) -> bool:
    is_mlirs = step.origin is Origin.MLIR and step.pass_index >= 0
    return is_mlirs and step.pass_name not in GREEDY_PASSES


def step_numbers(trace: Trace) -> list[int]:
    """For each step of that count, from 0, its number in `trace`."""
    pairs = enumerate(itertools.pairwise((*trace.steps, None)), 1)
    return [0] + [
        number
        for number, (step, following) in pairs
        if not (step and following and _is_part_of_one(step))
        or following.pass_index != step.pass_index
    ]


def with_whole_passes(trace: Trace) -> Trace:
    lines, steps = list(trace.input), []
    for start, end in itertools.pairwise(step_numbers(trace)):
        last = trace.steps[end - 1]
        before = by_id(lines) if _is_part_of_one(last) else None
        for step in trace.steps[start:end]:
            apply_edits(lines, step.edits)
        if before is not None:
            whole = summary.of_pass(compare(before, by_id(lines)), last.pass_name)
            last = replace(
                whole, pass_name=last.pass_name, pass_index=last.pass_index, invalid=last.invalid
            )
        steps.append(last)
    passes = (
        replace(run, steps=sum(step.pass_index == index for step in steps))
        for index, run in enumerate(trace.passes)
    )
    return replace(trace, steps=tuple(steps), passes=tuple(passes))
