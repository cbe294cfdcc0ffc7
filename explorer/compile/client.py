"""Compile a step of a trace. No GPU is needed."""

import contextlib
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from typing import TYPE_CHECKING

from explorer.compile import sass as assembler
from explorer.compile.lowerings import described_step, finished_step, unlowered_steps
from explorer.compile.stages import NO_KERNEL, Compiled, Options, Stage
from explorer.engine import client as engine
from explorer.errors import EngineError, InputError, WrongStepError
from explorer.hardware.ops import row_of
from explorer.ir.lines import Line, Listing, text_of
from explorer.ir.locations import with_lines
from explorer.ir.trace import Trace
from explorer.kernels.bundle import Bundle, Program
from explorer.kernels.kernel import Kernel
from explorer.kernels.launch import Launch
from explorer.workers.pool import Pool, Progress, WorkerLostError
from explorer.workers.tasks import worker_module

if TYPE_CHECKING:
    from explorer.compile import tasks
else:
    tasks = worker_module("explorer.compile.tasks")

_OTHER_TARGETS = ("rocdl.", "xevm.")
"""The faults that are known are those on the way to NVVM."""
_DEVICE_OPS = ("gpu.", "nvgpu.", "nvvm.", "spirv.module")

POOL = Pool("MLIR", 2, slow_seconds=5.0)
"""Apart from the engine's, as its tasks take long."""


def compile_kernel(
    trace: Trace, step: int, launch: Launch, options: Options, progress: Progress | None
) -> Compiled:
    """With no check of the steps before it."""
    refuse_unverified(trace, step)
    step = finished_step(trace, step)
    described = described_step(trace, step)
    text, lines, lowered, skipped = _kernel_text(trace, described), trace.listing(described), "", 0
    if described != trace.number(step):  # its lines are counted on from those of the other
        skipped, own = len(lines), trace.listing(step)
        lowered, lines = "\n" * skipped + text_of(own), lines + own
    faults = lowered_wrongly(trace, step, launch, described)
    if faults and not options.allow_wrong:
        raise faults[0]
    with _placed_in_source(trace, lines):
        compiled = _compiled(text, lowered, launch, options, progress)
    stages = (
        replace(stage, origins=tuple(max(at - skipped, 0) for at in stage.origins))
        for stage in compiled.stages
    )
    return replace(
        compiled,
        stages=tuple(stages),
        bundle=_relocated(compiled.bundle, lines),
        faults=(*(fault.problem for fault in faults), *compiled.faults),
    )


def lowered_wrongly(
    trace: Trace, step: int, launch: Launch, linted: int | None = None
) -> list[WrongStepError]:
    """The ops that MLIR lowers wrongly, and that a pass has lowered by `step`. The caller may see
    to those of the step `linted`."""
    return [error for _, error in ops_lowered_wrongly(trace, step, launch, linted)]


def ops_lowered_wrongly(
    trace: Trace, step: int, launch: Launch, linted: int | None = None
) -> Iterator[tuple[Line, WrongStepError]]:
    seen, left = set(), None
    for number, lines in unlowered_steps(trace, step):
        suspects = {line.op for line in lines if row_of(line.op).miscompiled} - seen
        seen |= suspects
        if not suspects or number == linted:
            continue
        left = left or {(line.id, line.op) for line in trace.listing(step)}
        if any(op.startswith(_OTHER_TARGETS) for _, op in left):
            break
        with _placed_in_source(trace, lines):
            findings = engine.POOL.shared_call(tasks.wrong_lowerings, text_of(lines), launch.block)
        for finding in findings:
            line = lines[(finding.line or 1) - 1]
            if line.op in suspects and (line.id, line.op) not in left:
                yield line, WrongStepError(finding.message, *trace.place(line.origin)).for_library()


def _compiled(
    text: str, lowered: str, launch: Launch, options: Options, progress: Progress | None
) -> Compiled:
    """A lowering that crashes or hangs still leaves the IR to the CPU."""
    try:
        return POOL.shared_call(
            tasks.compile_kernel, text, launch, options, lowered, progress=progress
        )
    except WorkerLostError as lost:
        if options.why_no_code or not options.may_lack_code:
            raise
        reason = f"it does not compile: {lost.message}"
    compiled = _compiled(text, lowered, launch, replace(options, why_no_code=reason), progress)
    return replace(compiled, warnings=(*compiled.warnings, reason))


def compile_ptx(bundle: Bundle, sass: bool, progress: Progress | None = None) -> Compiled:
    """The stages of a file of PTX: itself, and its SASS if that is wanted and can be had."""
    ptx = Stage("ptx", "PTX", ".ptx", bundle.code.decode())
    if not (sass and assembler.is_installed()):
        return Compiled((ptx,), bundle)
    try:
        made = POOL.shared_call(
            assembler.assemble, str(ptx.content), bundle.arch, progress=progress
        )
    except EngineError as error:
        return Compiled((ptx,), bundle, (error.message,))
    bundle = replace(bundle, sass_digest=made.digest, resources=made.resources)
    return Compiled((ptx, Stage("sass", "SASS", ".sass", made.text)), bundle)


@contextlib.contextmanager
def getting_ready(source: str) -> Iterator[None]:
    """While the caller traces a CUDA kernel, a worker loads the MLIR that will lower it."""
    with ThreadPoolExecutor(1) as meanwhile:
        if "gpu." in source and "spirv." not in source:
            meanwhile.submit(POOL.call, tasks.load_lowering)  # compiling reports any failure
        yield


def has_main(lines: Listing) -> bool:
    return any(
        line.op == "func.func" and "@main()" in line.text and line.opens_region for line in lines
    )


def _relocated(bundle: Bundle, lines: Listing) -> Bundle:
    """From the lines of the step to those of the source."""

    def moved(at: int) -> int:
        return lines[at - 1].origin if 0 < at <= len(lines) else 0

    if program := bundle.program:
        kernels = tuple((symbol, _relocated(part, lines)) for symbol, part in program.kernels)
        program = Program(with_lines(program.ir, moved), kernels)
    ir, origins = with_lines(bundle.ir, moved), tuple(map(moved, bundle.lines))
    return replace(bundle, ir=ir, program=program, lines=origins)


def step_kernels(trace: Trace, step: int = -1) -> tuple[Kernel, ...]:
    refuse_unverified(trace, step)
    text = _kernel_text(trace, described := described_step(trace, step))
    with _placed_in_source(trace, trace.listing(described)):
        return engine.POOL.shared_call(tasks.kernels, text)


def refuse_unverified(trace: Trace, step: int) -> None:
    number = trace.number(step)
    if number and (diagnostic := trace.steps[number - 1].invalid):
        raise InputError(f"step {number} does not verify, so it cannot be compiled: {diagnostic}")


def _is_for_a_device(line: Line) -> bool:
    return line.op.startswith(_DEVICE_OPS) or (line.op == "llvm.func" and ".kernel" in line.text)


def _kernel_text(trace: Trace, step: int) -> str:
    refuse_unverified(trace, step)
    lines = trace.listing(step)
    if not (any(map(_is_for_a_device, lines)) or has_main(lines)):
        raise InputError(NO_KERNEL)  # known without waking a worker
    return text_of(lines)


@contextlib.contextmanager
def _placed_in_source(trace: Trace, lines: Listing) -> Iterator[None]:
    try:
        yield
    except WorkerLostError as lost:
        raise EngineError(lost.message) from None
    except InputError as error:
        origin = lines[error.line - 1].origin if error.line and error.line <= len(lines) else 0
        if isinstance(error, WrongStepError):
            raise WrongStepError(error.problem, *trace.place(origin)).for_library() from None
        raise InputError(error.message, *trace.place(origin)) from None
