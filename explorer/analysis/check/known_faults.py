"""Lowered code has no semantics here, but some ops are known to be lowered wrongly."""

import contextlib

from explorer.analysis.check.verdict import Judgement, StepVerdict
from explorer.compile.client import ops_lowered_wrongly
from explorer.errors import EngineError, InputError
from explorer.ir.trace import Trace, added_by, apply_edits, removed_by
from explorer.kernels.launch import Launch
from explorer.kernels.launch_comments import read_launch


def launch_of(trace: Trace) -> Launch:
    """A faulty comment is no reason to withhold IR, or a verdict."""
    try:
        return read_launch(trace.source)
    except InputError:
        return Launch()


def known_faults(trace: Trace) -> dict[int, StepVerdict]:
    """For each step that lowers such an op. These verdicts have no counterexample."""
    problems, found = {}, {}
    with contextlib.suppress(InputError, EngineError):
        for line, error in ops_lowered_wrongly(trace, len(trace.steps), launch_of(trace)):
            problems.setdefault((line.id, line.op), error.problem)
    lines = list(trace.input)
    for number, step in enumerate(trace.steps if problems else (), 1):
        added = {(line.id, line.op) for line in added_by(step.edits)}
        for line in removed_by(lines, step.edits):
            if (op := (line.id, line.op)) in problems and op not in added:
                found.setdefault(number, StepVerdict(number, Judgement.WRONG, reason=problems[op]))
        apply_edits(lines, step.edits)
    return found
