"""One visitor's hold on a trace, which grows in the background while the page shows its first
steps; and what that visitor has asked about it and made of it."""

import pickle
import time
import uuid
import weakref
from collections.abc import Callable, Hashable, Mapping
from functools import cached_property, partial
from typing import Any, TypeVar

from explorer import limits
from explorer.analysis.check.verdict import StepVerdict
from explorer.analysis.instructions import Code, code_of
from explorer.analysis.selection import Selection
from explorer.analysis.why.answer import Answer, Probe
from explorer.analysis.why.client import why_in
from explorer.analysis.why.probing import PROBING_SECONDS
from explorer.errors import ExplorerError, illegal_ops
from explorer.ir.ids import Id
from explorer.ir.toolchain import Toolchain
from explorer.ir.trace import Finding, Trace
from explorer.server.runs import Run, runnable_part
from explorer.server.shared_trace import SharedTrace, hold, hold_again, release
from explorer.server.verdicts import Verdicts
from explorer.server.visitors import current_tab
from explorer.workers.cache import ANSWERS, Cache, digest
from explorer.workers.context import BusyError, CancelledError, HaltedError, JobContext
from explorer.workers.job import Job
from explorer.workers.pool import Progress

_KEPT_RESULTS = _KEPT_ANSWERS = 24
_KEPT_RUNS = 3
"""Outputs can be large."""
_RETRY_SECONDS, _ANSWER_SECONDS, _LOOK_SECONDS = 1.0, 0.03, 0.1

T = TypeVar("T")


class OpenTrace:
    def __init__(
        self,
        source: str,
        pipeline: str,
        toolchain: Toolchain | None = None,
        is_background: bool = False,
    ) -> None:
        self.id = uuid.uuid4().hex
        self.source, self.pipeline = source, pipeline
        self.toolchain = toolchain or Toolchain()
        self.applied: Probe | None = None
        """The probe that the source came from."""
        self.jump: tuple[int, int] | None = None
        """How many jumps the page has asked the stepper for, and the step of the last."""
        self._forget()
        self._tab, self._made = current_tab(), time.monotonic()
        self._contexts: weakref.WeakSet[JobContext] = weakref.WeakSet()
        self.shared = hold(source, pipeline, self.toolchain, JobContext(self._tab, is_background))
        self.was_known = self.is_finished
        """Whether it was traced before, and so its first graphs were most likely drawn."""
        self._tab.traces.add(self)

    def _forget(self) -> None:
        self.results: Cache[Any] = Cache(limits.KEPT_BYTES, _result_size)
        """What was made of this trace, so that going back to a step shows it."""
        self._jobs: dict[tuple[Hashable, ...], Job[Any]] = {}
        self._latest: dict[Hashable, tuple[Hashable, Any]] = {}
        """Of each kind. A view needs several at once, and a large one would push out the rest."""
        self.verdicts: Verdicts | None = None
        self._answers: Cache[Job[Answer]] = Cache(_KEPT_ANSWERS)
        self._codes: Cache[Job[Mapping[Id, Code]]] = Cache(_KEPT_RUNS)
        self._latest_answer: Job[Answer] | None = None

    def context(self, is_background: bool = False) -> JobContext:
        """For work in another thread, which is to end when this is closed."""
        self._contexts.add(context := JobContext(self._tab, is_background))
        return context

    def close(self) -> None:
        """The trace itself goes on only if another visitor wants it."""
        try:
            self._tab.traces.remove(self)
        except KeyError:  # closed before
            return
        for context in list(self._contexts):
            context.cancel()
        self._jobs = {}
        self._tab.move_on()
        release(self.shared)

    def drop(self) -> None:
        """Also free its memory, as the visitor has left."""
        self.close()
        (context := JobContext(self._tab)).cancel()
        (empty := SharedTrace(b"", "", "", self.toolchain, context)).parsed.wait()
        self.shared = empty
        self._forget()

    @property
    def is_stale(self) -> bool:
        """Whether it should be opened again: the visitor is back, or asks a busy server again."""
        if isinstance(self.refusal, BusyError):
            return time.monotonic() - self._made > _RETRY_SECONDS
        return isinstance(self.refusal, CancelledError)

    @property
    def refusal(self) -> ExplorerError | None:
        """Why there is not even a step 0."""
        return self.shared.refusal

    @property
    def is_ptx(self) -> bool:
        """Known once it is parsed. PTX has no trace."""
        return self.shared.is_ptx

    def wait(self, seconds: float | None = None) -> bool:
        return self.shared.finished.wait(seconds)

    @property
    def is_finished(self) -> bool:
        return self.shared.finished.is_set()

    def trace(self) -> Trace:
        """As far as it has got."""
        return self.shared.trace()

    @property
    def marks(self) -> tuple[Finding, ...]:
        """What the editor shows. Lint's come after the trace, and before the check's verdict."""
        has_trace = self.shared.parsed.is_set() and not self.is_ptx
        error = self.refusal or (self.trace().error if has_trace else None)
        own = (Finding("error", error.message, error.line, error.column),) if error else ()
        others = (op for op in illegal_ops(error) if op.line and error and op.line != error.line)
        notes = (Finding("error", op.message, *self.trace().place(op.line)) for op in others)
        return (*own, *notes, *self.shared.findings)

    def go_to(self, step: int) -> None:
        self.jump = (self.jump[0] + 1 if self.jump else 1), step

    def check(self) -> Verdicts:
        """Starts it, the first time. The trace must be finished."""
        self.verdicts = self.verdicts or self.shared.check(self._tab)
        return self.verdicts

    @property
    def first_wrong(self) -> StepVerdict | None:
        return self.verdicts.first_wrong if self.verdicts else None

    def verdicts_until(self, step: int) -> list[StepVerdict] | None:
        return self.verdicts.until(step) if self.verdicts else None

    def why(self, selection: Selection) -> Answer | ExplorerError | None:
        """None while it is being worked out. Only the latest question is worth waiting for."""
        job = self._answers.get(selection.id)
        if job is None or (job.is_halted and job is not self._latest_answer):
            if self._latest_answer:
                self._latest_answer.stop()
            context, trace = self.context(is_background=True), self.trace()
            question = "why", self.shared.key, len(trace.steps), selection
            work = partial(context.run, why_in, trace, selection)
            job = Job(context, lambda _: ANSWERS.get(question, work, PROBING_SECONDS))
            self._latest_answer = self._answers.put(selection.id, job)
        return job.outcome(_ANSWER_SECONDS)

    def code(self, kernel: str) -> Mapping[Id, Code] | None:
        """What the last step's ops compile to. None while that is being worked out."""
        if (job := self._codes.get(kernel)) is None:
            trace = self.trace()
            job = self._codes.put(kernel, Job(self.context(), lambda _: code_of(trace, kernel)))
        return {} if isinstance(outcome := job.outcome(_ANSWER_SECONDS), ExplorerError) else outcome

    def await_end(self, progress: Progress, may_refuse: bool = False) -> None:
        """For a job. Raises if there is no trace, unless that is an answer too."""
        while not self.wait(_LOOK_SECONDS):
            progress("waiting for the last step")
        if self.refusal and (isinstance(self.refusal, HaltedError) or not may_refuse):
            raise self.refusal

    def obtain(
        self, key: tuple[Hashable, ...], work: Callable[[Progress], T], is_only: bool = False
    ) -> T | ExplorerError | Job[T]:
        """What `work` gives, which is kept; or its job, while that goes on. With `is_only`, work
        whose key begins alike is no longer wanted."""
        for other, job in list(self._jobs.items()):
            if is_only and other[0] == key[0] and other != key:
                job.stop()
                del self._jobs[other]
            elif job.done() and not job.is_halted:
                outcome = self.results.put(other, self._jobs.pop(other).outcome())
                self._latest[other[0]] = other, outcome
        latest_key, latest = self._latest.get(key[0], (None, None))
        if (found := latest if latest_key == key else self.results.get(key)) is not None:
            return found
        if (job := self._jobs.get(key)) is None:
            job = self._jobs[key] = Job(self.context(), work)
            job.outcome(_ANSWER_SECONDS)
        return job if (outcome := job.outcome()) is None else outcome

    def try_again(self) -> None:
        """Forget the work that was stopped or turned away."""
        self._jobs = {key: job for key, job in self._jobs.items() if not job.is_halted}

    @cached_property
    def _subject(self) -> bytes:
        return digest(runnable_part(self.source), self.shared.tools_key)

    def runs(self) -> list[Run]:
        """The visitor's runs of this code and pipeline, the latest first."""
        return [run for run in self._tab.runs if run.subject == self._subject]

    def other_run(self) -> Run | None:
        """One of other code that is still going."""
        going = (run for run in self._tab.runs if not (run.job.done() or run.job.is_halted))
        return next((run for run in going if run.subject != self._subject), None)

    def has_results(self) -> bool:
        """Of any code."""
        return any(run.job.done() and not run.job.exception() for run in self._tab.runs)

    def start_run(self, settings: Any, request: object, work: Callable[[Progress], object]) -> None:
        """A visitor has one place in the queue, and keeps it if the same is asked again. The run
        holds the trace itself, so no edit ends it."""
        for run in self.runs():
            is_going = not (run.job.done() or run.job.is_halted)
            if is_going and (run.settings, run.request) == (settings, request):
                return
        for run in self._tab.runs:
            run.job.stop()
        most = limits.SHARED_OUTPUT_BYTES if self._tab.is_one_of_many else limits.RUN_BYTES
        shared = hold_again(self.shared)
        run = Run(self._subject, settings, request, Job(JobContext(self._tab, False, most), work))
        run.job.add_done_callback(lambda _: release(shared))
        self._tab.runs = [run, *self._tab.runs][:_KEPT_RUNS]


def _result_size(result: object) -> int:
    """The latest is kept however large it is, and only so many however small."""
    try:
        size = len(pickle.dumps(result))
    except (pickle.PicklingError, TypeError, AttributeError):
        size = 0
    return min(max(size, limits.KEPT_BYTES // _KEPT_RESULTS), limits.KEPT_BYTES)
