"""What a step did to a kernel, read from the listings alone."""

import difflib
from collections import Counter
from collections.abc import Sequence

from explorer.compile.lowerings import lowers
from explorer.hardware.model import Role
from explorer.hardware.ops import is_gpu_op, row_of
from explorer.ir.lines import FUNCTIONS, Line, Listing
from explorer.ir.trace import Origin, Step, added_by, apply_edits, removed_by
from explorer.passes import INTERPRETER

_ACCESSES = ("load", "store", "transfer_", "atomic", "copy", "gather", "scatter")
_DECLARATIONS = (*FUNCTIONS, "builtin.module", "gpu.module", "memref.global")
_TO_SPIRV = "convert-gpu-to-spirv"
_MOST_MATCHED = 2_000


def is_cooperative(name: str) -> bool:
    """A barrier, a copy or a tensor-core op."""
    return row_of(name).role is not Role.OP


def _is_access(line: Line) -> bool:
    return any(word in line.op.lower() for word in _ACCESSES)


def _is_ordered(line: Line) -> bool:
    return _is_access(line) or is_cooperative(line.op) or bool(line.op and line.opens_region)


def is_reordered(before: Listing, after: Listing) -> bool:
    """Whether accesses, loops and cooperative ops of a function now come in another order."""
    if not any(is_cooperative(line.op) for line in before):
        return False
    then, now = (list(filter(_is_ordered, lines)) for lines in (before, after))
    kept = {line.id for line in then} & {line.id for line in now}
    old_ids, new_ids = ([line.id for line in side if line.id in kept] for side in (then, now))
    old_ops, new_ops = ([line.op for line in side] for side in (then, now))
    return old_ids != new_ids or (old_ops != new_ops and sorted(old_ops) == sorted(new_ops))


def may_bring_a_race(before: Listing, after: Listing) -> bool:
    """Whether a function loses a cooperative op, or has its accesses in another order."""
    then, now = (Counter(line.op for line in side) for side in (before, after))
    return any(map(is_cooperative, then - now)) or is_reordered(before, after)


def accesses(lines: Listing, span: range) -> set[int]:
    """The numbers of their lines. Compiling turns those of `linalg` into others."""
    return {at + 1 for at in span if _is_access(lines[at]) and "linalg." not in lines[at].op}


def changed_lines(before: Listing, after: Listing) -> tuple[set[int], set[int]]:
    """The numbers of the lines whose ops a run must reach, on each side."""
    then, now = ([line.text.strip() for line in lines] for lines in (before, after))
    old, new = set(range(len(then))), set(range(len(now)))
    matcher = difflib.SequenceMatcher(None, then, now, autojunk=len(then) > _MOST_MATCHED)
    for at, other, size in matcher.get_matching_blocks():
        old.difference_update(range(at, at + size))
        new.difference_update(range(other, other + size))
    return op_lines(before, old), op_lines(after, new)


def op_lines(lines: Listing, places: set[int] | range) -> set[int]:
    ops = (at for at in places if lines[at].op and not lines[at].is_constant)
    return {at + 1 for at in ops if lines[at].op not in _DECLARATIONS}


def may_run_whole(before: Listing, after: Listing, changed: Sequence[str]) -> bool:
    is_for_a_gpu = (is_gpu_op(line.op) or line.op == "spirv.module" for line in (*before, *after))
    return bool(changed) and any(is_for_a_gpu)


def lowerings(first: Listing, steps: Sequence[Step]) -> dict[int, int]:
    """Where each stretch of a kernel's lowering begins and ends, as counts of steps done.

    One to NVVM goes on up to a user's rule. One to SPIR-V ends with the passes that finish the
    module, as single steps on SPIR-V can be judged."""
    if not any(line.op.startswith(("gpu.", "nvgpu.")) for line in first):
        return {}
    found, lines, start = {}, list(first), 0
    for at, step in enumerate(steps):
        if step.pass_index != steps[start].pass_index or step.pass_name == INTERPRETER:
            start = at
        if is_to_spirv(step) and at == start:
            later = range(at, len(steps))
            others = (n for n in later if not steps[n].pass_name.startswith((_TO_SPIRV, "spirv-")))
            found[start] = next(others, len(steps))
        elif _gains_low_ops(step, lines) and not any(line.op == "gpu.launch" for line in lines):
            rules = (n for n in range(at, len(steps)) if steps[n].origin is Origin.USER)
            return found | {start: next(rules, len(steps))}
        apply_edits(lines, step.edits)
    return found


def _gains_low_ops(step: Step, before: Listing) -> bool:
    """Ops of NVVM that were there already may be moved or copied."""
    if not lowers(step, before):
        return False
    old = {line.op for line in removed_by(before, step.edits)}
    new = (line for line in added_by(step.edits) if line.op not in old)
    return any(line.op.startswith(("llvm.", "nvvm.")) or "!llvm." in line.text for line in new)


def is_to_spirv(step: Step) -> bool:
    return step.pass_name == _TO_SPIRV
