"""Work that goes on in a thread of its own, while the page shows how far it has got."""

import threading
import time
from collections.abc import Callable
from concurrent.futures import Future
from typing import ParamSpec, TypeVar

from explorer.errors import ExplorerError
from explorer.workers.child import as_reported
from explorer.workers.context import HaltedError, JobContext
from explorer.workers.pool import Progress

T = TypeVar("T")
P = ParamSpec("P")


def attempt(work: Callable[P, T], *arguments: P.args, **named: P.kwargs) -> T | ExplorerError:
    """The outcome of work that is done in this thread."""
    try:
        return work(*arguments, **named)
    except ExplorerError as error:
        return error


class Job(Future[T]):
    """It starts at once, and fails with nothing but an `ExplorerError`."""

    def __init__(self, context: JobContext, work: Callable[[Progress], T]) -> None:
        super().__init__()
        self.context, self.status, self.started = context, "starting", time.monotonic()
        self.set_running_or_notify_cancel()
        threading.Thread(target=self._perform, args=[work], daemon=True).start()

    def _perform(self, work: Callable[[Progress], T]) -> None:
        try:
            self.set_result(self.context.run(work, self._report))
        except Exception as error:
            self.set_exception(as_reported(error))

    def _report(self, status: str) -> None:
        self.context.check()  # this ends a run over ssh, which no pool watches
        self.status = status

    def outcome(self, seconds: float | None = 0) -> T | ExplorerError | None:
        """Its result or its error; None if it is still at work after `seconds`."""
        try:
            error = self.exception(seconds)
        except TimeoutError:
            return None
        return error if isinstance(error, ExplorerError) else self.result()

    def stop(self) -> None:
        if not self.done():
            self.context.cancel()
            self.status = "stopping"

    @property
    def is_halted(self) -> bool:
        """Whether it was stopped or turned away, so that another try could end otherwise."""
        is_stopped = self.context.halt or self.context.cancelled.is_set()
        return bool(is_stopped) or isinstance(self.outcome(), HaltedError)
