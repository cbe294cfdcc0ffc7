"""The verdicts on a finished trace's steps, as far as its check has got."""

from functools import partial
from typing import Any

from explorer.analysis.check.client import step_verdicts, verdict_of
from explorer.analysis.check.verdict import Judgement, StepVerdict, Verdict
from explorer.errors import ExplorerError
from explorer.ir.trace import Trace
from explorer.workers.context import JobContext, Visitor
from explorer.workers.job import Job
from explorer.workers.pool import Progress

_HEAD_START_SECONDS = 0.4
"""For the first graphs; and a source that is still being typed is never checked."""


class Verdicts:
    def __init__(self, trace: Trace, visitor: Visitor, lint: Job[Any]) -> None:
        """The check waits for lint, as the page stops asking for news once it has the verdict."""
        self.steps: list[StepVerdict] = []
        self._context = JobContext(visitor, is_background=True)
        self.job = Job(self._context, partial(self._check, trace, lint))

    def _check(self, trace: Trace, lint: Job[Any], _: Progress) -> Verdict:
        self._context.cancelled.wait(_HEAD_START_SECONDS)
        lint.outcome(None)
        for verdict in step_verdicts(trace):
            self.steps.append(verdict)
        return verdict_of(trace, self.steps)

    @property
    def verdict(self) -> Verdict | None:
        """On the whole trace, once the check has ended."""
        if isinstance(outcome := self.job.outcome(), ExplorerError):
            summary = f"the check stopped after {len(self.steps)} steps: {outcome}"
            return Verdict(Judgement.UNCHECKED, summary, steps=tuple(self.steps))
        return outcome

    @property
    def is_cut_short(self) -> bool:
        return self.job.is_halted or isinstance(self.job.outcome(), ExplorerError)

    @property
    def first_wrong(self) -> StepVerdict | None:
        return next((step for step in self.steps if step.is_wrong), None)

    def until(self, step: int) -> list[StepVerdict] | None:
        """None if the check has not got that far, and has found no wrong step either."""
        found = self.steps[:step]
        return found if len(found) == step or self.first_wrong in found else None
