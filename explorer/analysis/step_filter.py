"""Pick the steps of a trace by op, rule or function."""

from dataclasses import dataclass

from explorer.analysis.subject import function_at
from explorer.syntax import CONSTANT_OP
from explorer.trace import Listing, Step, Trace, apply_edits


@dataclass(frozen=True)
class Touched:
    ops: tuple[str, ...]
    """Those that a step rewrote, moved, made or removed; not those that only got other operands."""
    functions: tuple[str, ...]


def touched_by(step: Step, before: Listing) -> Touched:
    old = {line.id: line for edit in step.edits for line in before[edit.start :][: edit.removed]}
    new = {line.id: line for edit in step.edits for line in edit.added}
    ops = {line.op for line in before if line.id == step.root} if step.root else set()
    for id_ in old | new:
        then, now = old.get(id_), new.get(id_)
        if not (then and now) or then.op != now.op or then.text.strip() == now.text.strip():
            ops.update(line.op for line in (then, now) if line)
    # Constants come and go with nearly every fold.
    ops = {op for op in ops if op and not CONSTANT_OP(op)} or ops - {""}
    functions = {function_at(before, edit.start - (not edit.removed)) for edit in step.edits}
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
