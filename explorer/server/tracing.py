"""One trace, its lint and its check, shared by all who look at the same source and pipeline."""

import contextlib
import os
import threading
import time
from collections.abc import Iterable
from dataclasses import replace

from explorer import limits
from explorer.analysis.lint import lint
from explorer.engine.client import TraceBuilder
from explorer.errors import EngineError, ExplorerError
from explorer.ir.toolchain import Toolchain
from explorer.ir.trace import Finding, Trace
from explorer.server.checking import Checking
from explorer.ui.tools import devices
from explorer.workers.cache import Shelf, digest
from explorer.workers.claims import Claim, HaltedError, Visitor

_BYTES_IN_MEMORY = 6
"""For each byte that a worker sent of a trace."""


class Tracing:
    def __init__(
        self, key: bytes, source: str, pipeline: str, toolchain: Toolchain, claim: Claim
    ) -> None:
        self.key, self.claim, self.holders = key, claim, 0
        self._source, self._pipeline, self._toolchain = source, pipeline, toolchain
        self.refusal: ExplorerError | None = None
        self.findings: tuple[Finding, ...] = ()
        self.started = time.time()
        self.parsed, self.stepped, self.finished, self.linted = (
            threading.Event() for _ in range(4)
        )
        self._builder: TraceBuilder | None = None
        self._whole: Trace | None = None
        self._checking: Checking | None = None
        self._is_lasting = False
        self._lock = threading.Lock()

    def work(self) -> None:
        try:
            self.claim.run(self._grow)
            self.claim.is_background = True
            self.findings = self.claim.run(self._lint)
        except ExplorerError as error:
            self._is_lasting = False
            if self._whole is None:
                self.refusal = error
        finally:
            self.end()

    def end(self) -> None:
        for event in (self.linted, self.finished, self.stepped, self.parsed):
            event.set()

    def _grow(self) -> None:
        self._builder = TraceBuilder(self._source, self._pipeline, toolchain=self._toolchain)
        with contextlib.closing(self._builder.grow()) as growth:
            for _ in growth:
                self.parsed.set()
                if self._builder.steps:
                    self.stepped.set()
        self._whole = self._builder.trace()
        self.findings = self._whole.warnings
        # Past that time the rest of a pass is one step, and an idle machine would have shown more.
        is_quick = time.time() - self.started < limits.STEPPING_SECONDS
        self._is_lasting = is_quick and self._whole.error is None
        self.finished.set()
        self.stepped.set()

    def _lint(self) -> tuple[Finding, ...]:
        has_matrices = "CooperativeMatrix" in self._source or "subgroup_mma" in self._source
        if (has_matrices or "nvgpu" in self._source) and not self._toolchain.mlir_opt:
            try:
                found = lint(self._source)
                here = lint(self._source, "auto") if has_matrices and devices("vulkan")[0] else ()
                # What only this machine lacks is no fault of the source.
                lacks = [replace(one, severity="warning") for one in here if one not in found]
                return (*found, *lacks)
            except ExplorerError as error:
                # A source that crashes MLIR, or has a bad launch comment, is reported elsewhere.
                self._is_lasting &= not isinstance(error, EngineError)
        return self.findings

    def trace(self) -> Trace:
        assert self._builder is not None
        return self._whole or self._builder.trace()

    def check(self, visitor: Visitor) -> Checking:
        """Starts it, unless it is done or under way. The trace must be finished."""
        with self._lock:
            if self._checking is None or self._checking.is_halted:
                self._checking = Checking(self.trace(), visitor, self.linted)
            return self._checking

    @property
    def is_halted(self) -> bool:
        return isinstance(self.refusal, HaltedError) or self.claim.halt is not None

    def put_away(self) -> bool:
        """Ends all work on it. Returns whether it is whole, and would be the same another time."""
        is_whole = self.linted.is_set() and self._is_lasting
        if not self.linted.is_set():
            self.claim.cancel()
        if self._checking:
            self._checking.cancel()
        return is_whole

    @property
    def size(self) -> int:
        return len(self._source) + self.claim.received * _BYTES_IN_MEMORY


_held: dict[bytes, Tracing] = {}
_shelf: Shelf[Tracing] = Shelf(limits.CACHED_TRACE_BYTES)
_lock = threading.Lock()


def _versions(files: Iterable[str]) -> list[object]:
    found = (os.stat(file) if os.path.exists(file) else None for file in files)
    return [one and (one.st_mtime_ns, one.st_size) for one in found]


def hold(source: str, pipeline: str, toolchain: Toolchain, claim: Claim) -> Tracing:
    """`claim` is used if the work has still to be done. Each call needs a `release`."""
    files = filter(None, (toolchain.mlir_opt, *toolchain.rules))
    key = digest(source, pipeline, toolchain, _versions(files))
    with _lock:
        tracing = _held.get(key) or _shelf.pop(key)
        if tracing is None or tracing.is_halted:
            tracing = Tracing(key, source, pipeline, toolchain, claim)
            threading.Thread(target=tracing.work, daemon=True).start()
        elif not tracing.finished.is_set():
            tracing.claim.is_background &= claim.is_background
        tracing.holders += 1
        _held[key] = tracing
        return tracing


def release(tracing: Tracing) -> None:
    with _lock:
        tracing.holders -= 1
        if tracing.holders:
            return
        is_lasting = tracing.put_away()
        if _held.get(tracing.key) is tracing:
            del _held[tracing.key]
            if is_lasting:
                _shelf.put(tracing.key, tracing, tracing.size)
