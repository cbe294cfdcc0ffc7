"""Pick the steps of a trace by op, rule or function."""

import itertools
from dataclasses import dataclass

from explorer.ir.lexer import is_constant_op
from explorer.ir.lines import Listing, function_at
from explorer.ir.trace import Step, Trace, apply_edits


@dataclass(frozen=True)
class Touched:
    ops: tuple[str, ...]
    """Those that a step rewrote, moved, made or removed; not those that only got other operands."""
    functions: tuple[str, ...]


def touched_by(step: Step, before: Listing) -> Touched:
    olds = (before[edit.start : edit.start + edit.removed] for edit in step.edits)
    old = {line.id: line for lines in olds for line in lines}
    new = {line.id: line for edit in step.edits for line in edit.added}
    ops = {old[step.root].op} if step.root in old else set()
    if step.root and not ops:
        ops = {line.op for line in before if line.id == step.root}
    for id_ in old | new:
        then, now = old.get(id_), new.get(id_)
        if not (then and now) or then.op != now.op or then.text.strip() == now.text.strip():
            ops.update(line.op for line in (then, now) if line)
    # Constants come and go with nearly every fold.
    ops = {op for op in ops if op and not is_constant_op(op)} or ops - {""}
    # A step may have thousands of edits, so each looks back only as far as the last.
    places = [max(edit.start - (not edit.removed), 0) for edit in step.edits]
    stretches = (before[start : end + 1] for start, end in itertools.pairwise([0, *places]))
    functions = {function_at(lines, len(lines) - 1) for lines in stretches}
    functions |= {function_at([line], 0) for line in (*old.values(), *new.values())}
    return Touched(tuple(sorted(ops)), tuple(sorted(functions - {""})))


def matching_steps(trace: Trace, op: str = "", rule: str = "", function: str = "") -> list[int]:
    """The numbers of the steps that match all that is given. `op` and `rule` may be any part of a
    name, in any case."""
    lines, found = list(trace.input), []
    for number, step in enumerate(trace.steps, 1):
        touched = touched_by(step, lines)
        apply_edits(lines, step.edits)
        if (
            (not op or any(op.lower() in name.lower() for name in touched.ops))
            and rule.lower() in step.rule.lower()
            and (not function or f"@{function.removeprefix('@')}" in touched.functions)
        ):
            found.append(number)
    return found
