"""One trace, its lint and its check, shared by all who look at the same source and pipeline."""

import contextlib
import threading
import time
from dataclasses import replace

from explorer import limits
from explorer.analysis.lint import lint
from explorer.engine.client import POOL, TraceBuilder
from explorer.errors import EngineError, ExplorerError, InputError
from explorer.intake.ptx import holds_ptx
from explorer.ir.toolchain import Toolchain
from explorer.ir.trace import Finding, Trace
from explorer.kernels.kernel import Kernel
from explorer.kernels.ptx_files import ptx_bundle, ptx_kernels
from explorer.server.tools import devices, file_version
from explorer.server.verdicts import Verdicts
from explorer.workers.cache import digest, shared_cache
from explorer.workers.context import JobContext, Visitor
from explorer.workers.job import Job, attempt
from explorer.workers.pool import Progress

_BYTES_IN_MEMORY = 6
"""For each byte that a worker sent of a trace."""


class SharedTrace:
    """Its job traces, and then lints. PTX has no trace: its job finds the kernels."""

    def __init__(
        self, key: bytes, source: str, pipeline: str, toolchain: Toolchain, context: JobContext
    ) -> None:
        self.key = key
        """The same for all traces that are, and so a key for what is made of this one."""
        self.tools_key = _tools_key(pipeline, toolchain)
        """Of all that made it but the source."""
        self.context, self.holders = context, 0
        self._source, self._pipeline, self._toolchain = source, pipeline, toolchain
        self.refusal: ExplorerError | None = None
        self.findings: tuple[Finding, ...] = ()
        self.is_ptx = False
        self.ptx_kernels: tuple[Kernel, ...] = ()
        self.started = time.time()
        self.parsed, self.stepped, self.finished = (threading.Event() for _ in range(3))
        self._builder: TraceBuilder | None = None
        self._whole: Trace | None = None
        self._verdicts: Verdicts | None = None
        self._is_lasting = False
        self._lock = threading.Lock()
        self.job = Job(context, self._work)
        self.job.add_done_callback(lambda _: self._end())

    def _work(self, _: Progress) -> None:
        if holds_ptx(self._source):
            self.context.run(self._read_ptx)
            return
        self.context.run(self._grow)
        self.context.is_background = True
        self.findings = self.context.run(self._lint)

    def _end(self) -> None:
        if self._whole is None:
            self.refusal = self.job.outcome()
        for event in (self.finished, self.stepped, self.parsed):
            event.set()

    def _read_ptx(self) -> None:
        self.is_ptx = True
        self.ptx_kernels = POOL.shared_call(ptx_kernels, self._source)
        if isinstance(
            error := attempt(POOL.shared_call, ptx_bundle, self._source, None), InputError
        ):
            self.findings = (Finding("error", error.message, error.line, error.column),)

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
                lacks = [replace(lack, severity="warning") for lack in here if lack not in found]
                return (*found, *lacks)
            except ExplorerError as error:
                # A source that crashes MLIR, or has a bad launch comment, is reported elsewhere.
                self._is_lasting &= not isinstance(error, EngineError)
        return self.findings

    def trace(self) -> Trace:
        assert self._builder is not None
        return self._whole or self._builder.trace()

    def check(self, visitor: Visitor) -> Verdicts:
        """Starts it, unless it is done or under way. The trace must be finished."""
        with self._lock:
            if self._verdicts is None or self._verdicts.is_cut_short:
                self._verdicts = Verdicts(self.trace(), visitor, self.job)
            return self._verdicts

    def put_away(self) -> bool:
        """Ends all work on it. Returns whether it is whole, and would be the same another time."""
        is_whole = self.job.done() and not self.job.exception() and self._is_lasting
        self.job.stop()
        if self._verdicts:
            self._verdicts.job.stop()
        return is_whole

    def size(self) -> int:
        return len(self._source) + self.context.received * _BYTES_IN_MEMORY


_held: dict[bytes, SharedTrace] = {}
_released = shared_cache(limits.CACHED_TRACE_BYTES, SharedTrace.size)
_lock = threading.Lock()


def _tools_key(pipeline: str, toolchain: Toolchain) -> bytes:
    files = filter(None, (toolchain.mlir_opt, *toolchain.rules))
    return digest(pipeline, toolchain, list(map(file_version, files)))


def hold(source: str, pipeline: str, toolchain: Toolchain, context: JobContext) -> SharedTrace:
    """`context` is used if the work has still to be done. Each call needs a `release`."""
    key = digest(source, _tools_key(pipeline, toolchain))
    with _lock:
        shared = _held.get(key) or _released.pop(key)
        if shared is None or shared.job.is_halted:
            shared = SharedTrace(key, source, pipeline, toolchain, context)
        elif not shared.finished.is_set():
            shared.context.is_background &= context.is_background
        shared.holders += 1
        _held[key] = shared
        return shared


def hold_again(shared: SharedTrace) -> SharedTrace:
    """Of one that is held. It needs a `release` of its own."""
    with _lock:
        shared.holders += 1
    return shared


def release(shared: SharedTrace) -> None:
    with _lock:
        shared.holders -= 1
        if shared.holders:
            return
        is_lasting = shared.put_away()
        if _held.get(shared.key) is shared:
            del _held[shared.key]
            if is_lasting:
                _released.put(shared.key, shared)
