"""What a step did to a kernel, read from the listings alone."""

import difflib
import itertools
from collections import Counter
from collections.abc import Sequence

from explorer.analysis.proof.reading import nameless
from explorer.compile.lowerings import lowers
from explorer.evaluate.host.streams import QUEUED
from explorer.hardware.model import Role, Team
from explorer.hardware.ops import is_gpu_op, row_of
from explorer.ir.ids import Id
from explorer.ir.lines import FUNCTIONS, Line, Listing
from explorer.ir.trace import Origin, Step, added_by, apply_edits, removed_by
from explorer.passes import INTERPRETER

_ACCESSES = ("load", "store", "transfer_", "atomic", "copy", "gather", "scatter")
_READS = ("load", "transfer_read", "gather")
_FENCES = ("nvvm.bar.warp.sync", "nvvm.memory.barrier")
_DECLARATIONS = (
    *FUNCTIONS,
    "builtin.module",
    "gpu.module",
    "memref.global",
    "spirv.module",
    "spirv.EntryPoint",
)
_TO_SPIRV = "convert-gpu-to-spirv"
_MOST_MATCHED = 2_000


def is_cooperative(name: str) -> bool:
    """A barrier, a fence, a copy, a tensor-core op, or any other that threads take together."""
    row = row_of(name)
    return row.role is not Role.OP or row.team is not Team.THREAD or name in _FENCES


def _is_access(line: Line) -> bool:
    return any(word in line.op.lower() for word in _ACCESSES)


def _is_atomic(line: Line) -> bool:
    return "atomic" in line.op.lower()


def _is_read(line: Line) -> bool:
    is_copy = row_of(line.op).role is Role.TMA
    return not is_copy and any(word in line.op.lower() for word in _READS)


def is_for_a_gpu(lines: Listing) -> bool:
    return any(is_gpu_op(line.op) or line.op.startswith("spirv.") for line in lines)


def _is_ordered(line: Line) -> bool:
    return _is_access(line) or is_cooperative(line.op) or bool(line.op and line.opens_region)


def is_reordered(before: Listing, after: Listing) -> bool:
    """Whether accesses, loops and cooperative ops of a function now come in another order."""
    has_atomics = any(map(_is_atomic, before)) and is_for_a_gpu(before)
    if not (has_atomics or any(is_cooperative(line.op) for line in before)):
        return False
    then, now = (list(filter(_is_ordered, lines)) for lines in (before, after))
    kept = {line.id for line in then} & {line.id for line in now}
    old_ids, new_ids = ([line.id for line in side if line.id in kept] for side in (then, now))
    old_ops, new_ops = ([line.op for line in side] for side in (then, now))
    return old_ids != new_ids or (old_ops != new_ops and sorted(old_ops) == sorted(new_ops))


def may_write_more(before: Listing, after: Listing) -> bool:
    """Whether device code gets a write that one thread cannot see: it may store what is there
    already, under a wider guard or mask than before, or in place of an atomic."""

    def writes(lines: Listing) -> Counter[tuple[int, bool, bool]]:
        own = (line for line in lines if _is_access(line) and not _is_read(line))
        return Counter((line.indent, _is_atomic(line), "masked" in line.op) for line in own)

    def reads(lines: Listing) -> int:
        return sum(map(_is_read, lines))

    is_more = writes(after) - writes(before) or (reads(after) > reads(before) and writes(after))
    return bool(is_more) and is_for_a_gpu(before)


def may_wait_less(before: Listing, after: Listing) -> bool:
    """Whether a host with asynchronous work has its tokens, or its accesses, in another order."""

    def steps(lines: Listing) -> list[tuple[str, Sequence[Id]]]:
        queued = {line.id for line in lines if line.op in QUEUED}
        own = (line for line in lines if line.op in QUEUED or _is_access(line) or "call" in line.op)
        return [
            (line.op, [value for value in line.operands if value.owner in queued]) for line in own
        ]

    is_async = any(line.op in QUEUED and "async" in line.text for line in (*before, *after))
    return is_async and steps(before) != steps(after)


def speculated(before: Listing, after: Listing) -> frozenset[int]:
    """The lines of the loads that more threads may now make, with no barrier passed on the way.
    Such a load may race as long as its value goes unused."""

    def placed(lines: Listing) -> dict[Id, tuple[int, int, int]]:
        passed = itertools.accumulate(is_cooperative(line.op) for line in lines)
        rows = enumerate(zip(lines, passed, strict=True), 1)
        return {
            line.id: (at, line.indent, n)
            for at, (line, n) in rows
            if _is_read(line) and not is_cooperative(line.op)
        }

    then, now = placed(before), placed(after)
    gone = [own for key, own in then.items() if key not in now]

    def is_early(olds: Sequence[tuple[int, int, int]], indent: int, passed: int) -> bool:
        return all(old[1] > indent and old[2] == passed for old in olds)

    return frozenset(
        at
        for key, (at, *place) in now.items()
        if is_early([then[key]] if key in then else gone, *place)
    )


def may_bring_a_race(before: Listing, after: Listing) -> bool:
    """Whether a function loses a cooperative op, has another barrier or wait, or has its accesses
    in another order."""

    def counted(lines: Listing) -> Counter[str]:
        own = (line for line in lines if is_cooperative(line.op))
        return Counter(
            nameless(line) if row_of(line.op).role is Role.BARRIER else line.op for line in own
        )

    return bool(counted(before) - counted(after)) or is_reordered(before, after)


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


def host_globals(lines: Listing) -> list[str]:
    """Those that stand beside the outermost functions, and so in no gpu.module."""
    outermost = min((line.indent for line in lines if line.op in FUNCTIONS), default=0)
    own = (line for line in lines if line.op.endswith(".global") and line.indent <= outermost)
    return [line.text for line in own]


def may_run_whole(before: Listing, after: Listing, changed: Sequence[str]) -> bool:
    is_gpus = (is_gpu_op(line.op) or line.op == "spirv.module" for line in (*before, *after))
    return bool(changed) and any(is_gpus)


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
