"""The engine as its callers see it. MLIR runs in workers, never in the calling process."""

import contextlib
import os
import re
from collections.abc import Generator, Iterable, Iterator
from dataclasses import replace
from typing import TYPE_CHECKING

from explorer import limits
from explorer.engine.builds import open_build
from explorer.engine.planning import left_out, planned, skipped_kernels, unless_run, with_script
from explorer.errors import EngineError, ExplorerError, InputError
from explorer.intake.logs.steps import is_log
from explorer.intake.text import check_size, clean
from explorer.ir.lines import Line
from explorer.ir.toolchain import StrPath, Toolchain, toolchain_of
from explorer.ir.trace import Finding, PassRun, Step, StillFires, TextOnlyError, Trace
from explorer.passes import DEFAULT_PIPELINE, USER_ACTIVITY
from explorer.workers.context import current_context
from explorer.workers.pool import Pool, Progress, WorkerLostError
from explorer.workers.tasks import worker_module

if TYPE_CHECKING:
    from explorer.engine.builtin import tasks as builtin
    from explorer.engine.external import tasks as external
else:
    builtin = worker_module("explorer.engine.builtin.tasks")
    external = worker_module("explorer.engine.external.tasks")

_LARGE_CHARACTERS = 100_000

POOL = Pool("MLIR", max(min(os.cpu_count() or 1, 8), 4), preload=("explorer.engine.builtin.tasks",))


def blame(loss: str, op: Line, label: str) -> str:
    return f"{loss} on {op.op} while {label}: `{op.text.strip()[:200]}`. This is a fault in MLIR"


def cleaned(source: str) -> str:
    """On a server, a large text is cleaned by a worker, as that holds the GIL for a second."""
    if len(source) > limits.SOURCE_BYTES and "IR Dump" in source:
        raise InputError("this log is too large to trace whole; explorer.open_log takes it")
    if len(source) > _LARGE_CHARACTERS and current_context():
        check_size(len(source))
        return POOL.call(clean, source)
    return clean(source)


def run_whole(
    source: str,
    pipeline: str,
    toolchain: Toolchain | None = None,
    upstream: bool = False,
    progress: Progress | None = None,
) -> tuple[str, list[Finding]]:
    """What MLIR prints after the real passes, right or wrong; and warnings."""
    tools = toolchain or Toolchain()
    passes = with_script(planned(pipeline, tools), text := cleaned(source))
    arguments = text, passes, upstream, tools.rules
    try:
        if tools.mlir_opt:
            build = open_build(tools.mlir_opt)
            text, warnings = POOL.call(external.optimize, build, *arguments, progress=progress)
        else:
            text, warnings = POOL.call(builtin.optimize, *arguments, progress=progress)
    except EngineError as lost:
        label = lost.activity.label if isinstance(lost, WorkerLostError) else ""
        if not (tools.mlir_opt or label in ("running canonicalize", "running fold", USER_ACTIVITY)):
            raise EngineError(lost.message, lost.line, lost.column) from None
        # Only single steps can tell which op is to blame.
        error = trace_with(source, pipeline, tools, progress).error
        raise error or EngineError(lost.message) from None
    return text, [
        *left_out(pipeline, tools),
        *skipped_kernels(passes, text),
        *unless_run(warnings, passes),
    ]


def trace_passes(
    source: str,
    pipeline: str = DEFAULT_PIPELINE,
    *,
    mlir_opt: StrPath | None = None,
    rules: Iterable[StrPath] = (),
    progress: Progress | None = None,
) -> Trace:
    """Every step of a pipeline. A failure after parsing ends the trace, and is its `error`."""
    return trace_with(source, pipeline, toolchain_of(mlir_opt, rules), progress)


def trace_with(
    source: str,
    pipeline: str,
    toolchain: Toolchain,
    progress: Progress | None = None,
    last_step: int = -1,
) -> Trace:
    """With a `last_step`, the trace goes no further."""
    builder = TraceBuilder(source, pipeline, progress, toolchain)
    with contextlib.closing(builder.grow()) as growth:
        for _ in growth:
            if len(builder.steps) == last_step:
                break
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
        self.pipeline = planned(pipeline, self._toolchain)
        self._left_out = left_out(pipeline, self._toolchain)
        self._text, self._is_default = cleaned(source), pipeline == DEFAULT_PIPELINE
        self._left_out += skipped_kernels(self.pipeline, self._text)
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
            warnings=(
                *self._left_out,
                *unless_run(self.start.warnings, self.pipeline),
                *self._still_firing(steps),
            ),
            toolchain=self._toolchain,
        )

    def _still_firing(self, steps: tuple[Step, ...]) -> Iterator[Finding]:
        """MLIR says nothing when a name in `disable-patterns` matches no pattern."""
        for index, pass_ in enumerate(self.pipeline):
            for name in () if pass_.is_ours else pass_.switched_off:
                fired = {step.rule: step.kind for step in steps if step.pass_index == index}
                like = re.compile(rf"(?:.*::)?{re.escape(name)}(?:<.*)?")
                for rule in filter(like.fullmatch, fired):
                    if fired[rule] != "pattern":
                        why = "MLIR can switch off only patterns, and this is not one"
                    elif rule != name and rule not in pass_.switched_off:
                        why = f"MLIR needs the whole name, not '{name}'"
                    else:
                        why = "this build of MLIR does not accept its name"
                    yield StillFires("warning", f"{rule} still fires: {why}")

    def grow(self) -> Generator[None]:
        """Yields after each addition. Raises if the source does not parse."""
        try:
            try:
                yield from self._receive(None)
            except WorkerLostError as lost:
                if lost.activity.location != "":
                    raise
                # It was visiting many ops at once. Go there again, and on one op at a time.
                yield from self._receive(len(self.steps))
        except TextOnlyError as error:
            self.start, self.steps[:] = replace(error.trace, steps=()), error.trace.steps
            if self.pipeline and not (self._is_default and is_log(self._text)):
                self._error = InputError(f"no pass can run: {error}", error.line, error.column)
            yield
        except ExplorerError as error:
            if isinstance(error, WorkerLostError):
                error = self._error or self._blame(error)
            if self.start is None:
                raise error from None
            self._error = error

    def _receive(self, careful_from: int | None) -> Generator[None]:
        steps = passes = 0
        arguments = (
            self._text,
            with_script(self.pipeline, self._text),
            careful_from,
            self._toolchain.rules,
        )
        if mlir_opt := self._toolchain.mlir_opt:
            build = open_build(mlir_opt)
            items = POOL.stream(external.trace, build, *arguments, progress=self._report)
        else:
            items = POOL.stream(builtin.trace, *arguments, progress=self._report)
        with contextlib.closing(items):
            for item in items:
                if isinstance(item, Step):
                    self.steps[steps : steps + 1] = [item]
                    steps += 1
                elif isinstance(item, PassRun):
                    self.passes[passes : passes + 1] = [item]
                    passes += 1
                elif isinstance(item, ExplorerError):
                    self._error = item
                else:
                    self.start = item
                yield

    def _report(self, status: str) -> None:
        if self._progress:
            self._progress(f"{status}, {len(self.steps)} steps so far")

    def _blame(self, lost: WorkerLostError) -> EngineError:
        location = lost.activity.location
        if lost.activity.label == USER_ACTIVITY:
            return EngineError(
                f"{location}: the rule {lost.how}" if location else f"your file of rules {lost.how}"
            ).caused_by(lost.fault)
        lines = self.trace().listing() if self.start and location else []
        line = next((line for line in lines if line.id == location), None)
        if line is None:
            return EngineError(lost.message).caused_by(lost.fault)
        message = blame(f"MLIR {lost.how}", line, lost.activity.label)
        return EngineError(message, *self.trace().place(line.origin)).caused_by(lost.fault, line.id)
