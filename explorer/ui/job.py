"""A trace that grows in the background while the page shows its first steps."""

import contextlib
import functools
import threading
import uuid
from typing import Any

from explorer.analysis.client import lint
from explorer.engine.client import TraceBuilder
from explorer.errors import ExplorerError
from explorer.run.client import find_devices
from explorer.toolchain import Toolchain
from explorer.trace import Finding, Trace

_KEPT_RESULTS = 24


@functools.cache
def devices(api: str) -> tuple[bool, str]:
    """Whether there is one; and their names, or what is missing."""
    try:
        return True, "; ".join(map(str, find_devices(api)))
    except ExplorerError as error:
        return False, error.message


class TraceJob:
    def __init__(self, source: str, pipeline: str, toolchain: Toolchain | None = None) -> None:
        self.id = uuid.uuid4().hex
        self.source, self.pipeline = source, pipeline
        self.toolchain = toolchain or Toolchain()
        self.refusal: ExplorerError | None = None
        """Why there is not even a step 0."""
        self.results: dict[tuple[object, ...], Any] = {}
        self._builder: TraceBuilder | None = None
        self._parsed, self._finished = threading.Event(), threading.Event()
        self._stepped = threading.Event()
        self._cancelled = False
        self._findings: tuple[Finding, ...] = ()
        threading.Thread(target=self._work, daemon=True).start()

    def _work(self) -> None:
        try:
            self._builder = TraceBuilder(self.source, self.pipeline, toolchain=self.toolchain)
            with contextlib.closing(self._builder.grow()) as growth:
                for _ in growth:
                    self._parsed.set()
                    if self._builder.steps:
                        self._stepped.set()
                    if self._cancelled:
                        return
            self._findings = self._lint()
        except ExplorerError as error:
            self.refusal = error
        finally:
            self._finished.set()
            self._stepped.set()
            self._parsed.set()

    def _lint(self) -> tuple[Finding, ...]:
        has_matrices = "CooperativeMatrix" in self.source or "subgroup_mma" in self.source
        if (has_matrices or "nvgpu" in self.source) and not self.toolchain.mlir_opt:
            # A source that crashes MLIR, or has a bad launch comment, is reported elsewhere.
            with contextlib.suppress(ExplorerError):
                return lint(self.source, "auto" if has_matrices and devices("vulkan")[0] else None)
        return self.trace().warnings

    def cancel(self) -> None:
        self._cancelled = True

    def wait_for_parse(self, seconds: float | None = None) -> bool:
        return self._parsed.wait(seconds)

    def wait(self, seconds: float | None = None) -> bool:
        return self._finished.wait(seconds)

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
    def marks(self) -> tuple[Finding, ...]:
        """What the editor shows."""
        error = self.refusal or (self.trace().error if self._parsed.is_set() else None)
        own = (Finding("error", error.message, error.line, error.column),) if error else ()
        return (*own, *self._findings)

    def remember(self, key: tuple[object, ...], result: object) -> None:
        """Keep what was compiled or run for this trace, so that going back to a step shows it."""
        self.results.pop(key, None)
        self.results[key] = result
        for old in list(self.results)[:-_KEPT_RESULTS]:
            del self.results[old]
