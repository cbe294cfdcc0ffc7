"""The check of a finished trace, in the background."""

import threading

from explorer.analysis.check.client import step_verdicts, verdict_of
from explorer.analysis.check.verdict import StepVerdict, Verdict
from explorer.errors import ExplorerError
from explorer.ir.trace import Trace
from explorer.workers.claims import Claim, Visitor

_HEAD_START_SECONDS = 0.4
"""For the first graphs; and a source that is still being typed is never checked."""


class Checking:
    def __init__(self, trace: Trace, visitor: Visitor, linted: threading.Event) -> None:
        """It waits for lint, as the page stops asking for news once it has the verdict."""
        self.steps: list[StepVerdict] = []
        self.verdict: Verdict | None = None
        self._claim = Claim(visitor, is_background=True)
        threading.Thread(target=self._work, args=(trace, linted), daemon=True).start()

    def _work(self, trace: Trace, linted: threading.Event) -> None:
        self._claim.cancelled.wait(_HEAD_START_SECONDS)
        linted.wait()
        try:
            self.verdict = self._claim.run(self._verdict, trace)
        except ExplorerError as error:
            self._claim.cancel()
            summary = f"the check stopped after {len(self.steps)} steps: {error}"
            self.verdict = Verdict("unchecked", summary, steps=tuple(self.steps))

    def _verdict(self, trace: Trace) -> Verdict:
        for one in step_verdicts(trace):
            self.steps.append(one)
        return verdict_of(trace, self.steps)

    def verdicts_until(self, step: int) -> list[StepVerdict] | None:
        """None if the check has not got that far, and has found no wrong step either."""
        found = self.steps[:step]
        return found if len(found) == step or self.first_wrong in found else None

    def cancel(self) -> None:
        if self.verdict is None:
            self._claim.cancel()

    @property
    def is_halted(self) -> bool:
        return self._claim.cancelled.is_set()

    @property
    def first_wrong(self) -> StepVerdict | None:
        return next((one for one in self.steps if one.verdict == "wrong"), None)
