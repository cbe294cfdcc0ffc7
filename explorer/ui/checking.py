"""The check of a finished trace, in the background."""

import contextlib
import threading

from explorer.analysis.check import step_verdicts, verdict_of
from explorer.analysis.verdict import StepVerdict, Verdict
from explorer.errors import ExplorerError
from explorer.trace import Trace

_HEAD_START_SECONDS = 0.4
"""For the first graphs; and a source that is still being typed is never checked."""


class Checking:
    def __init__(self, trace: Trace, cancelled: threading.Event) -> None:
        self.steps: list[StepVerdict] = []
        self.verdict: Verdict | None = None
        self._trace, self._cancelled = trace, cancelled
        threading.Thread(target=self._work, daemon=True).start()

    def _work(self) -> None:
        if self._cancelled.wait(_HEAD_START_SECONDS):
            return
        try:
            with contextlib.closing(step_verdicts(self._trace)) as verdicts:
                for one in verdicts:
                    if self._cancelled.is_set():
                        return
                    self.steps.append(one)
            self.verdict = verdict_of(self._trace, self.steps)
        except ExplorerError as error:
            summary = f"the check stopped after {len(self.steps)} steps: {error}"
            self.verdict = Verdict("unchecked", summary, steps=tuple(self.steps))

    @property
    def first_wrong(self) -> StepVerdict | None:
        return next((one for one in self.steps if one.verdict == "wrong"), None)
