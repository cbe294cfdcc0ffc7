"""Compile a step of a trace. No GPU is needed."""

import re
from collections.abc import Iterable
from dataclasses import replace
from typing import Any

from explorer.analysis.refusal import verdicts_until, vetted
from explorer.analysis.verdict import StepVerdict
from explorer.bundle import Bundle
from explorer.compile.stages import ARCHES, NO_KERNEL, TENSOR_MAPS, Compiled, Options
from explorer.engine import client as engine
from explorer.errors import EngineError, InputError, UsageError, WrongStepError
from explorer.kernel import Kernel
from explorer.launch import Launch
from explorer.launch_comments import read_launch
from explorer.trace import Listing, Trace, text_of
from explorer.workers.pool import Pool, Progress, WorkerLostError

_DEVICE_OPS = ("gpu.", "nvgpu.", "nvvm.", "spirv.module")
_MAIN = re.compile(r"@main\(\).*\{$")
_LOCATION = re.compile(r'"-":(\d+):')

POOL = Pool("MLIR", 2, slow_seconds=5.0)
"""Apart from the engine's, as each of its workers takes seconds to load a second MLIR."""


def compile_step(
    trace: Trace,
    step: int = -1,
    *,
    launch: Launch | None = None,
    arch: str | None = None,
    tensor_maps: str = "pointer",
    sass: bool = False,
    origins: bool = False,
    device: str | None = None,
    allow_wrong: bool = False,
    verdicts: Iterable[StepVerdict] | None = None,
    progress: Progress | None = None,
) -> Compiled:
    """Compile one kernel of a step. By default the launch is that of the source's comments, and
    the architecture is the oldest that has the kernel's ops. For a CUDA kernel, `sass` adds that
    stage if the extra is installed, and `origins` traces instructions to the step's lines.

    A step with a host `@main` and no launch gives a bundle of the whole program. With `device` as
    `cpu` no code is made; with `auto`, a kernel that does not compile is left to the CPU.

    It raises if this step, an earlier one or the lowering is wrong, unless `allow_wrong`.
    `verdicts` are the check's, for a caller that has them already."""
    if arch not in (None, *ARCHES):
        raise UsageError(f"the architecture can be {' or '.join(ARCHES)}, not '{arch}'")
    if tensor_maps not in TENSOR_MAPS:
        raise UsageError(f"tensor maps go by pointer or by value, not '{tensor_maps}'")
    launch = launch or read_launch(trace.source)
    lines = trace.listing(step)
    _refuse_unverified(trace, step)
    verdicts = list(verdicts_until(trace, step, progress) if verdicts is None else verdicts)
    doubts = vetted(trace, step, verdicts, allow_wrong)
    is_wrong = any(one.verdict == "wrong" and one.step <= trace.number(step) for one in verdicts)
    is_program = launch == Launch() and has_main(lines)
    options = Options(arch, tensor_maps == "value", sass, origins, device, is_program, allow_wrong)
    compiled = _on_step(POOL, "compile_kernel", trace, step, launch, options, progress=progress)
    faults = (*doubts * is_wrong, *compiled.faults)
    bundle = replace(_relocated(compiled.bundle, lines), faults=faults)
    return replace(
        compiled, bundle=bundle, warnings=(*doubts, *compiled.faults, *compiled.warnings)
    )


def has_main(lines: Listing) -> bool:
    return any(line.op == "func.func" and _MAIN.search(line.text) for line in lines)


def _relocated(bundle: Bundle, lines: Listing) -> Bundle:
    """From the lines of the step to those of the source."""

    def relocated(ir: str) -> str:
        origins = [0, *(line.origin for line in lines)]
        return _LOCATION.sub(
            lambda at: f'"-":{origins[int(at[1]) * (int(at[1]) < len(origins))]}:', ir
        )

    program = bundle.program and replace(bundle.program, ir=relocated(bundle.program.ir))
    return replace(bundle, ir=relocated(bundle.ir), program=program)


def step_kernels(trace: Trace, step: int = -1) -> tuple[Kernel, ...]:
    return _on_step(engine.POOL, "kernels", trace, step)


def _refuse_unverified(trace: Trace, step: int) -> None:
    number = trace.number(step)
    if number and (complaint := trace.steps[number - 1].invalid):
        raise InputError(f"step {number} does not verify, so it cannot be compiled: {complaint}")


def _on_step(
    pool: Pool,
    task: str,
    trace: Trace,
    step: int,
    *arguments: object,
    progress: Progress | None = None,
) -> Any:
    _refuse_unverified(trace, step)
    lines = trace.listing(step)
    if not (any(line.op.startswith(_DEVICE_OPS) for line in lines) or has_main(lines)):
        raise InputError(NO_KERNEL)  # known without waking a worker
    try:
        task = f"explorer.compile.tasks:{task}"
        return pool.shared_call(task, text_of(lines), *arguments, progress=progress)
    except WorkerLostError as lost:
        raise EngineError(lost.message) from None
    except InputError as error:
        origin = lines[error.line - 1].origin if error.line and error.line <= len(lines) else 0
        if isinstance(error, WrongStepError):
            raise WrongStepError(error.problem, *trace.place(origin)).for_library() from None
        raise InputError(error.message, *trace.place(origin)) from None
