"""A trace that grows in the background while the page shows its first steps."""

import contextlib
import threading
import uuid
from typing import Any

from explorer.engine.client import TraceBuilder
from explorer.errors import ExplorerError
from explorer.trace import Trace

_KEPT_RESULTS = 24


class TraceJob:
    def __init__(self, source: str, pipeline: str) -> None:
        self.id = uuid.uuid4().hex
        self.source, self.pipeline = source, pipeline
        self.refusal: ExplorerError | None = None
        """Why there is not even a step 0."""
        self.results: dict[tuple[object, ...], Any] = {}
        self._builder: TraceBuilder | None = None
        self._parsed, self._finished = threading.Event(), threading.Event()
        self._stepped = threading.Event()
        self._cancelled = False
        threading.Thread(target=self._work, daemon=True).start()

    def _work(self) -> None:
        try:
            self._builder = TraceBuilder(self.source, self.pipeline)
            with contextlib.closing(self._builder.grow()) as growth:
                for _ in growth:
                    self._parsed.set()
                    if self._builder.steps:
                        self._stepped.set()
                    if self._cancelled:
                        break
        except ExplorerError as error:
            self.refusal = error
        finally:
            self._finished.set()
            self._stepped.set()
            self._parsed.set()

    def cancel(self) -> None:
        self._cancelled = True

    def wait_for_parse(self, seconds: float | None = None) -> bool:
        return self._parsed.wait(seconds)

    def wait_for_a_step(self, seconds: float) -> None:
        self._stepped.wait(seconds)

    @property
    def is_finished(self) -> bool:
        return self._finished.is_set()

    def trace(self) -> Trace:
        """As far as it has got."""
        assert self._builder is not None
        return self._builder.trace()

    @property
    def error(self) -> ExplorerError | None:
        return self.refusal or (self.trace().error if self._parsed.is_set() else None)

    def remember(self, key: tuple[object, ...], result: object) -> None:
        """Keep what was compiled or run for this trace, so that going back to a step shows it."""
        self.results.pop(key, None)
        self.results[key] = result
        for old in list(self.results)[:-_KEPT_RESULTS]:
            del self.results[old]
