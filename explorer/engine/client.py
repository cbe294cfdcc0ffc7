"""The engine as its callers see it. MLIR runs in workers, never in the calling process."""

import contextlib
import os
from collections.abc import Generator, Iterable
from dataclasses import replace

from explorer.errors import EngineError, ExplorerError
from explorer.intake.text import clean
from explorer.passes import DEFAULT_PIPELINE, Pipeline, parse_pipeline
from explorer.toolchain import StrPath, Toolchain, toolchain_of
from explorer.trace import Finding, PassRun, Step, Trace
from explorer.workers.pool import Pool, Progress, WorkerLostError

POOL = Pool("MLIR", max(min(os.cpu_count() or 1, 4), 3), preload=("explorer.engine.tasks",))


def run_passes(
    source: str,
    pipeline: str = DEFAULT_PIPELINE,
    *,
    upstream: bool = False,
    mlir_opt: StrPath | None = None,
    rules: Iterable[StrPath] = (),
    progress: Progress | None = None,
) -> str:
    """The result of the real passes, each run whole, as MLIR prints it. With `upstream`, none of
    our own forms is left in it."""
    toolchain = toolchain_of(mlir_opt, rules)
    return run_passes_with_warnings(source, pipeline, upstream, progress, toolchain)[0]


def run_passes_with_warnings(
    source: str,
    pipeline: str,
    upstream: bool,
    progress: Progress | None,
    toolchain: Toolchain | None = None,
) -> tuple[str, list[Finding]]:
    arguments = clean(source), parse_pipeline(pipeline), upstream
    try:
        return POOL.call("explorer.engine.tasks:optimize", *arguments, progress=progress)
    except WorkerLostError as lost:
        if lost.activity.label not in ("running canonicalize", "running fold"):
            raise EngineError(lost.message) from None
        # Only single steps can tell which op is to blame.
        error = trace_passes(source, pipeline, progress=progress).error
        raise error or EngineError(lost.message) from None


def trace_passes(
    source: str,
    pipeline: str = DEFAULT_PIPELINE,
    *,
    mlir_opt: StrPath | None = None,
    rules: Iterable[StrPath] = (),
    progress: Progress | None = None,
) -> Trace:
    """Every step of a pipeline. A failure after parsing ends the trace, and is its `error`."""
    builder = TraceBuilder(source, pipeline, progress, toolchain_of(mlir_opt, rules))
    for _ in builder.grow():
        pass
    return builder.trace()


class TraceBuilder:
    """A trace in the making. Another thread may read it while `grow` runs."""

    def __init__(
        self,
        source: str,
        pipeline: str,
        progress: Progress | None = None,
        toolchain: Toolchain | None = None,
    ) -> None:
        self._toolchain = toolchain or Toolchain()
        self._source, self._progress = source, progress
        self._pipeline: Pipeline = parse_pipeline(pipeline)
        self._text = clean(source)
        self.start: Trace | None = None
        self.steps: list[Step] = []
        self.passes: list[PassRun] = []
        self._error: ExplorerError | None = None

    def trace(self) -> Trace:
        assert self.start is not None
        passes, steps = tuple(self.passes), tuple(self.steps)
        return replace(
            self.start,
            source=self._source,
            steps=steps,
            passes=passes,
            error=self._error,
            toolchain=self._toolchain,
        )

    def grow(self) -> Generator[None]:
        """Yields after each addition. Raises if the source does not parse."""
        try:
            try:
                yield from self._receive(None)
            except WorkerLostError as lost:
                if lost.activity.subject != "":
                    raise
                # It was visiting many ops at once. Go there again, and on one op at a time.
                yield from self._receive(len(self.steps))
        except ExplorerError as error:
            if isinstance(error, WorkerLostError):
                error = self._blame(error)
            if self.start is None:
                raise error from None
            self._error = error

    def _receive(self, careful_from: int | None) -> Generator[None]:
        steps = passes = 0
        items = POOL.stream(
            "explorer.engine.tasks:trace",
            self._text,
            self._pipeline,
            careful_from,
            progress=self._report,
        )
        with contextlib.closing(items):
            for item in items:
                if isinstance(item, Step):
                    self.steps[steps : steps + 1] = [item]
                    steps += 1
                elif isinstance(item, PassRun):
                    self.passes[passes : passes + 1] = [item]
                    passes += 1
                else:
                    self.start = item
                yield

    def _report(self, doing: str) -> None:
        if self._progress:
            self._progress(f"{doing}, {len(self.steps)} steps so far")

    def _blame(self, lost: WorkerLostError) -> EngineError:
        subject = lost.activity.subject
        lines = self.trace().listing() if self.start and subject else []
        line = next((line for line in lines if line.id == subject), None)
        if line is None:
            return EngineError(lost.message)
        message = (
            f"MLIR {lost.how} on {line.op} while {lost.activity.label}: "
            f"`{line.text.strip()[:200]}`. This is a fault in MLIR"
        )
        return EngineError(message, *self.trace().place(line.origin))
