"""Where a trace begins to lower to NVVM and LLVM.

Lowering forgets what a kernel takes and means. So a lowered step is launched, linted and evaluated
as the step before the lowering, and only its code is its own.
"""

from collections.abc import Iterator

from explorer.ir.lines import Listing
from explorer.ir.trace import Origin, Step, Trace, added_by, apply_edits, removed_by
from explorer.passes import INTERPRETER

_LOW = ("llvm.", "nvvm.")
_RESTARTED = ("convert-gpu-to-spirv", "spirv-lower-abi-attrs")
_NO_LOWERINGS = ("canonicalize", "fold", "cse", "inline")


def lowers(step: Step, before: Listing) -> bool:
    if step.pass_index < 0 or step.pass_name in _NO_LOWERINGS or step.origin is Origin.USER:
        return False
    added, removed = added_by(step.edits), removed_by(before, step.edits)
    is_low = any(line.op.startswith(_LOW) or "!llvm." in line.text for line in added)
    return is_low and any(line.op and not line.op.startswith(_LOW) for line in removed)


def unlowered_steps(trace: Trace, step: int) -> Iterator[tuple[int, Listing]]:
    """The step before each pass that has lowered something by `step`, and its listing."""
    lines, start, told = list(trace.input), (0, trace.input), -1
    for number, taken in enumerate(trace.steps[: trace.number(step)]):
        is_first = not number or trace.steps[number - 1].pass_index != taken.pass_index
        if is_first or taken.pass_name == INTERPRETER:
            start = number, tuple(lines)
        if start[0] != told and lowers(taken, lines):
            told = start[0]
            yield start
        apply_edits(lines, taken.edits)


def described_step(trace: Trace, step: int) -> int:
    """The step whose kernels have the parameters of those at `step`. Outlining chooses these, so
    it is none with a gpu.launch."""
    for number, lines in unlowered_steps(trace, step):
        if not any(line.op == "gpu.launch" for line in lines):
            return number
    return finished_step(trace, step)


def finished_step(trace: Trace, step: int) -> int:
    """MLIR cannot take up a conversion to SPIR-V half way. A step in one is compiled as the last;
    or, in a trace that ends there, as the step before the conversion, which Compile then runs."""
    number = trace.number(step)
    if (
        not number
        or (taken := trace.steps[number - 1]).pass_name not in _RESTARTED
        or taken.pass_index < 0
    ):
        return number
    own = [n for n, other in enumerate(trace.steps, 1) if other.pass_index == taken.pass_index]
    return own[-1] if taken.pass_index < len(trace.passes) else own[0] - 1
