"""The questions that are being asked about one trace. They are answered in the background."""

import threading
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass

import streamlit as st

from explorer.analysis.answer import Answer, Probe
from explorer.analysis.subject import Subject
from explorer.analysis.why import why_in
from explorer.errors import ExplorerError
from explorer.ui.checking import Checking
from explorer.ui.job import TraceJob

_KEY = "inquiry"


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
        self.jump: tuple[int, int] | None = None
        """How many jumps the page has asked the stepper for, and the step of the last."""
        self._cancelled = threading.Event()
        self._answers: dict[str, Future[Answer]] = {}
        self._asker = ThreadPoolExecutor(1)

    def cancel(self) -> None:
        self._cancelled.set()
        self._asker.shutdown(wait=False, cancel_futures=True)

    def check(self) -> Checking:
        """Starts it, the first time. The trace must be finished."""
        self.checking = self.checking or Checking(self.job.trace(), self._cancelled)
        return self.checking

    def go_to(self, step: int) -> None:
        self.jump = (self.jump[0] + 1 if self.jump else 1), step

    def why(self, subject: Subject) -> Answer | ExplorerError | None:
        """None while it is being worked out. Only the latest question is worth waiting for."""
        if subject.id not in self._answers:
            self._answers = {key: one for key, one in self._answers.items() if not one.cancel()}
            trace = self.job.trace()
            self._answers[subject.id] = self._asker.submit(why_in, trace, subject, self._go_on)
        try:
            return self._answers[subject.id].result(0.03)
        except TimeoutError:
            return None
        except ExplorerError as error:
            return error

    def _go_on(self, _: str) -> None:
        if self._cancelled.is_set():
            raise ExplorerError("the source has changed")


def inquiry_into(job: TraceJob) -> Inquiry:
    """Ends the work on any earlier trace."""
    inquiry: Inquiry | None = st.session_state.get(_KEY)
    if inquiry is None or inquiry.job is not job:
        if inquiry:
            inquiry.cancel()
        inquiry = st.session_state[_KEY] = Inquiry(job)
    return inquiry
