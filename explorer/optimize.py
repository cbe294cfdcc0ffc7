"""The result of a pipeline, once its steps have been checked."""

from collections.abc import Iterable

from explorer.analysis.refusal import verdicts_until, vetted
from explorer.engine.client import run_whole, trace_with
from explorer.passes import DEFAULT_PIPELINE
from explorer.toolchain import StrPath, Toolchain, toolchain_of
from explorer.trace import Finding, Trace
from explorer.workers.pool import Progress


def run_passes(
    source: str,
    pipeline: str = DEFAULT_PIPELINE,
    *,
    upstream: bool = False,
    allow_wrong: bool = False,
    mlir_opt: StrPath | None = None,
    rules: Iterable[StrPath] = (),
    progress: Progress | None = None,
) -> str:
    """The result of the real passes, each run whole, as MLIR prints it. With `upstream`, none of
    our own forms is left in it. Raises if a step is wrong; `allow_wrong` leaves the check out."""
    toolchain = toolchain_of(mlir_opt, rules)
    return optimized(source, pipeline, toolchain, upstream, allow_wrong, progress)[0]


def optimized(
    source: str,
    pipeline: str,
    toolchain: Toolchain,
    upstream: bool,
    allow_wrong: bool,
    progress: Progress | None,
) -> tuple[str, list[Finding]]:
    text, warnings = run_whole(source, pipeline, toolchain, upstream, progress)
    if allow_wrong:
        return text, warnings
    return text, warnings + _checked(
        trace_with(source, pipeline, toolchain, progress), -1, progress
    )


def step_text(
    trace: Trace, step: int, upstream: bool, allow_wrong: bool, progress: Progress | None
) -> tuple[str, list[Finding]]:
    """The same for the IR after one step."""
    warnings = [*trace.warnings, *([] if allow_wrong else _checked(trace, step, progress))]
    tools = Toolchain(trace.toolchain.mlir_opt)
    return run_whole(trace.ir(step), "", tools, upstream, progress)[0], warnings


def _checked(trace: Trace, step: int, progress: Progress | None) -> list[Finding]:
    doubts = vetted(trace, step, verdicts_until(trace, step, progress), allow_wrong=False)
    if trace.error and step < 0:
        doubts.append(f"the steps after {len(trace.steps)} are unchecked: {trace.error}")
    return [Finding("warning", doubt) for doubt in doubts]
