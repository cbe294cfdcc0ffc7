"""What a pipeline gives, as text or compiled, once its steps have been checked."""

from collections.abc import Iterable
from dataclasses import replace

from explorer.analysis.check.known_faults import launch_of
from explorer.analysis.check.refusal import verdicts_until, vetted
from explorer.analysis.check.verdict import StepVerdict
from explorer.compile.client import compile_kernel, has_main, lowered_wrongly, refuse_unverified
from explorer.compile.lowerings import described_step
from explorer.compile.stages import TENSOR_MAPS, Compiled, Options
from explorer.engine.client import run_whole, trace_with
from explorer.errors import InputError, UsageError, in_words
from explorer.hardware.arches import ARCHES
from explorer.ir.pipeline import parse_pipeline
from explorer.ir.toolchain import StrPath, Toolchain, toolchain_of
from explorer.ir.trace import Finding, ScriptSetAside, Trace
from explorer.kernels.launch import Launch
from explorer.kernels.launch_comments import read_launch
from explorer.passes import DEFAULT_PIPELINE, INTERPRETER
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


def compile_step(
    trace: Trace,
    step: int = -1,
    *,
    launch: Launch | None = None,
    arch: str | None = None,
    tensor_maps: str = "pointer",
    sass: bool = False,
    origins: bool = False,
    lines: bool = True,
    device: str | None = None,
    allow_wrong: bool = False,
    verdicts: Iterable[StepVerdict] | None = None,
    progress: Progress | None = None,
) -> Compiled:
    """Compile one kernel of a step. By default the launch is that of the source's comments, and
    the architecture is the oldest that has the kernel's ops. For a CUDA kernel, `sass` adds that
    stage if the extra is installed, and `origins` traces instructions to the step's lines.
    Without `lines`, the bundle's PTX is not traced to the source, which saves a second compile.

    A step with a host `@main` and no launch gives a bundle of the whole program. With `device` as
    `cpu` or `auto`, a kernel that does not compile is left as IR; `cpu` makes no SPIR-V.

    It raises if this step, an earlier one or the lowering is wrong, unless `allow_wrong`.
    `verdicts` are the check's, for a caller that has them already."""
    if arch not in (None, *ARCHES):
        raise UsageError(f"the architecture can be {in_words(ARCHES, 'or')}, not '{arch}'")
    if tensor_maps not in TENSOR_MAPS:
        raise UsageError(f"tensor maps go by pointer or by value, not '{tensor_maps}'")
    launch = launch or read_launch(trace.source)
    refuse_unverified(trace, step)
    unfinished = _unfinished_script(trace, step)
    verdicts = list(verdicts_until(trace, step, progress) if verdicts is None else verdicts)
    doubts = vetted(trace, step, verdicts, allow_wrong)
    is_wrong = any(verdict.is_wrong and verdict.step <= trace.number(step) for verdict in verdicts)
    is_program = launch == Launch() and has_main(trace.listing(described_step(trace, step)))
    options = Options(
        arch, tensor_maps == "value", sass, origins, device, is_program, allow_wrong, lines
    )
    compiled = compile_kernel(trace, step, launch, options, progress)
    faults = (*doubts * is_wrong, *compiled.faults)
    bundle = replace(compiled.bundle, faults=faults)
    return replace(
        compiled,
        bundle=bundle,
        warnings=(*unfinished, *doubts, *compiled.faults, *compiled.warnings),
    )


def _unfinished_script(trace: Trace, step: int) -> list[str]:
    """A warning for a step that is chosen from before the script's end. Raises if none is after."""
    names = [pass_.name for pass_ in parse_pipeline(trace.pipeline, None)]
    if INTERPRETER not in names:
        lines = [each.line for each in trace.warnings if isinstance(each, ScriptSetAside)]
        lines += [line.origin for line in trace.listing(step) if line.op.startswith("transform.")]
        if lines:
            raise InputError(
                "the transform script has not run, so this kernel is not the one that it asks "
                f"for; compile a step after the pass {INTERPRETER}, or take the script out",
                *trace.place(lines[0] or 0),
            )
        return []
    index, later = names.index(INTERPRETER), trace.steps[trace.number(step) :]
    if index >= len(trace.passes) and trace.error and not later:
        raise trace.error
    is_done = index < len(trace.passes) and all(each.pass_index > index for each in later)
    return [] if is_done else ["this step comes before the transform script has ended"]


def _checked(trace: Trace, step: int, progress: Progress | None) -> list[Finding]:
    doubts = vetted(trace, step, verdicts_until(trace, step, progress), allow_wrong=False)
    if faults := lowered_wrongly(trace, step, launch_of(trace)):
        raise faults[0]
    if trace.error and step < 0:
        doubts.append(f"the steps after {len(trace.steps)} are unchecked: {trace.error}")
    return [Finding("warning", doubt) for doubt in doubts]
