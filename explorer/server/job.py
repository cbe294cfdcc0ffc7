"""One visitor's hold on a trace, which grows in the background while the page shows its first
steps; and what that visitor has made of it."""

import pickle
import time
import uuid
import weakref
from typing import Any

from explorer import limits
from explorer.errors import ExplorerError
from explorer.ir.toolchain import Toolchain
from explorer.ir.trace import Finding, Trace
from explorer.server import tracing
from explorer.server.checking import Checking
from explorer.server.visitors import current_tab
from explorer.workers.claims import BusyError, CancelledError, Claim

_KEPT_RESULTS = 24
_RETRY_SECONDS = 1.0


class TraceJob:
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
        self.results: dict[tuple[object, ...], Any] = {}
        self.runs: dict[tuple[object, ...], Any] = {}
        self._sizes: dict[tuple[object, ...], int] = {}
        self._tab, self._made = current_tab(), time.monotonic()
        self._claims: weakref.WeakSet[Claim] = weakref.WeakSet()
        claim = Claim(self._tab, is_background)
        self._tracing = tracing.hold(source, pipeline, self.toolchain, claim)
        self.was_known = self.is_finished
        """Whether it was traced before, and so its first graphs were most likely drawn."""
        self._tab.jobs.add(self)

    def claim(self, is_background: bool = False, most_bytes: int = limits.ANSWER_BYTES) -> Claim:
        """For work in another thread, which is to end when this job does."""
        self._claims.add(claim := Claim(self._tab, is_background, most_bytes))
        return claim

    def cancel(self) -> None:
        """The trace itself goes on only if another visitor wants it."""
        try:
            self._tab.jobs.remove(self)
        except KeyError:  # cancelled before
            return
        for claim in list(self._claims):
            claim.cancel()
        self._tab.move_on()
        tracing.release(self._tracing)

    def drop(self) -> None:
        """Also free its memory, as the visitor has left."""
        self.cancel()
        empty = tracing.Tracing(b"", "", "", self.toolchain, Claim(self._tab))
        empty.refusal = CancelledError()
        empty.end()
        self._tracing, self.results, self.runs, self._sizes = empty, {}, {}, {}

    @property
    def is_stale(self) -> bool:
        """Whether a new job should take its place: the visitor is back, or asks a busy server
        again."""
        if isinstance(self.refusal, BusyError):
            return time.monotonic() - self._made > _RETRY_SECONDS
        return isinstance(self.refusal, CancelledError)

    @property
    def refusal(self) -> ExplorerError | None:
        """Why there is not even a step 0."""
        return self._tracing.refusal

    @property
    def content(self) -> bytes:
        """The same for all jobs whose traces are, and so a key for what is made of the trace."""
        return self._tracing.key

    @property
    def traced_at(self) -> float:
        return self._tracing.started

    def wait_for_parse(self, seconds: float | None = None) -> bool:
        return self._tracing.parsed.wait(seconds)

    def wait(self, seconds: float | None = None) -> bool:
        return self._tracing.finished.wait(seconds)

    def wait_for_a_step(self, seconds: float) -> None:
        self._tracing.stepped.wait(seconds)

    @property
    def is_finished(self) -> bool:
        return self._tracing.finished.is_set()

    def trace(self) -> Trace:
        """As far as it has got."""
        return self._tracing.trace()

    def check(self) -> Checking:
        return self._tracing.check(self._tab)

    @property
    def marks(self) -> tuple[Finding, ...]:
        """What the editor shows. Lint's come after the trace, and before the check's verdict."""
        error = self.refusal or (self.trace().error if self._tracing.parsed.is_set() else None)
        own = (Finding("error", error.message, error.line, error.column),) if error else ()
        return (*own, *self._tracing.findings)

    def remember(self, key: tuple[object, ...], result: object) -> None:
        """Keep what was made of this trace, so that going back to a step shows it."""
        if self.results.pop(key, None) is not result:
            self._sizes[key] = _size(result)
        self.results[key] = result
        for old in list(self.results)[:-1]:
            if len(self.results) > _KEPT_RESULTS or sum(self._sizes.values()) > limits.KEPT_BYTES:
                self.results.pop(old, None)
                self._sizes.pop(old, None)


def _size(result: object) -> int:
    try:
        return len(pickle.dumps(result))
    except (pickle.PicklingError, TypeError, AttributeError):  # then only its number is bounded
        return 0
