"""Which steps are judged as one."""

from collections.abc import Sequence

from explorer.ir.trace import Origin, Step, StepKind, added_by
from explorer.passes import GREEDY_PASSES


def is_part(step: Step) -> bool:
    """Whether the IR round it is in the midst of a pass, where MLIR makes no promise."""
    is_upstream = step.origin is Origin.MLIR and step.pass_index >= 0
    return is_upstream and step.pass_name not in GREEDY_PASSES


def batch_ends(steps: Sequence[Step]) -> list[int]:
    """For each step, the number of the last that goes with it, which verifies if any does.

    Once IR is lowered to `llvm`, it is long, and much of it needs whole runs. So from there on the
    rewrites of `canonicalize` go together too."""
    lowered = next((at for at, step in enumerate(steps) if _makes_llvm(step)), len(steps))
    ends = list(range(1, len(steps) + 1))
    for at in reversed(range(len(steps) - 1)):
        step, end = steps[at], ends[at + 1]
        is_batched = is_part(step) or (at > lowered and step.origin is Origin.MLIR)
        if (
            is_batched
            and steps[at + 1].pass_index == step.pass_index
            and not steps[end - 1].invalid
        ):
            ends[at] = end
    return ends


def _makes_llvm(step: Step) -> bool:
    is_lowering = step.kind is StepKind.LOWERING
    return is_lowering and any(line.op.startswith("llvm.") for line in added_by(step.edits))
