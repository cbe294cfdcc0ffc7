"""The questions that are being asked about one trace. They are answered in the background."""

from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial

import streamlit as st

from explorer.analysis.check.verdict import StepVerdict
from explorer.analysis.subject import Subject
from explorer.analysis.why.answer import Answer, Probe
from explorer.analysis.why.client import why_in
from explorer.analysis.why.probing import PROBING_SECONDS
from explorer.errors import ExplorerError
from explorer.server.checking import Checking
from explorer.server.job import TraceJob
from explorer.workers.cache import ANSWERS
from explorer.workers.claims import Claim, HaltedError

_KEY = "inquiry"
_KEPT_ANSWERS = 24


@dataclass(frozen=True)
class Applied:
    """The probe that this trace's source came from."""

    probe: Probe
    undo: Callable[[], None]


class Inquiry:
    def __init__(self, job: TraceJob) -> None:
        self.job = job
        self.applied: Applied | None = None
        self.checking: Checking | None = None
        self.allows_wrong = False
        self.jump: tuple[int, int] | None = None
        """How many jumps the page has asked the stepper for, and the step of the last."""
        self._answers: dict[str, tuple[Claim, Future[Answer]]] = {}

    def check(self) -> Checking:
        """Starts it, the first time. The trace must be finished."""
        self.checking = self.checking or self.job.check()
        return self.checking

    def verdicts_until(self, step: int) -> list[StepVerdict] | None:
        return self.checking.verdicts_until(step) if self.checking else None

    def go_to(self, step: int) -> None:
        self.jump = (self.jump[0] + 1 if self.jump else 1), step

    def why(self, subject: Subject) -> Answer | ExplorerError | None:
        """None while it is being worked out. Only the latest question is worth waiting for."""
        if subject.id not in self._answers:
            for claim, _ in self._answers.values():
                claim.cancel()
            done = [item for item in self._answers.items() if _is_answered(item[1][1])]
            self._answers = dict(done[-_KEPT_ANSWERS:]) | {subject.id: self._ask(subject)}
        try:
            return self._answers[subject.id][1].result(0.03)
        except TimeoutError:
            return None
        except ExplorerError as error:
            return error

    def _ask(self, subject: Subject) -> tuple[Claim, Future[Answer]]:
        claim, asker = self.job.claim(is_background=True), ThreadPoolExecutor(1)
        work = partial(claim.run, why_in, self.job.trace(), subject)
        question = "why", self.job.content, len(self.job.trace().steps), subject
        answer = asker.submit(claim.run, ANSWERS.get, question, work, PROBING_SECONDS)
        asker.shutdown(wait=False)
        return claim, answer


def _is_answered(answer: Future[Answer]) -> bool:
    return answer.done() and not isinstance(answer.exception(), HaltedError)


def inquiry_into(job: TraceJob) -> Inquiry:
    inquiry: Inquiry | None = st.session_state.get(_KEY)
    if inquiry is None or inquiry.job is not job:
        inquiry = st.session_state[_KEY] = Inquiry(job)
    return inquiry
