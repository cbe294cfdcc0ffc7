"""Why runs that show no difference may be no evidence."""

from collections import Counter
from collections.abc import Hashable

from explorer.analysis.check.execution import Execution
from explorer.analysis.check.version import Version
from explorer.evaluate.control import BRANCHES, Run
from explorer.evaluate.values import Array
from explorer.ir.attributes import integer
from explorer.ir.lexer import is_constant_op

_NATURAL_ALIGNMENT = 8
_UNCOUNTED = "scf.while", *BRANCHES


def _unreached(execution: Execution) -> Counter[tuple[Hashable, ...]]:
    """The code that other inputs might reach. What lies behind a constant condition, none does."""
    todo = [run for run in execution.visited if run.selector in execution.varying]
    found: set[Run] = set()
    while todo:
        new = {edge.target for edge in todo.pop().edges} - execution.visited - found
        found |= new
        todo += new
    return Counter(
        tuple((op.name, op.signature) for op in run.ops if not is_constant_op(op.name))
        for run in found
        if run.ops
    )


def gap_in_runs(name: str, before: Execution, after: Execution, hidden: Array) -> str | None:
    """In the `hidden` lanes, the two differ in a value of which nothing is known."""
    both = before.alive & after.alive
    if 4 * hidden.sum() > 3 * both.sum():
        return f"{name} depends on what the specification leaves open"
    if (both & (after.synchronized < before.synchronized)).any():
        return f"{name} has fewer atomic or volatile accesses, which only another thread could tell"
    is_unbounded = any(op.name in _UNCOUNTED for run in after.visited for op in run.ops)
    if is_unbounded and (before.alive & after.timed_out).any() and not before.timed_out.any():
        return f"{name} always ended before, and now may not"
    then, now = _unreached(before), _unreached(after)
    if then - now and now - then:
        return f"no input that was tried reaches a part of {name} that changes"
    return None


def gap_in_promises(before: Version, after: Version) -> str | None:
    """Addresses have no alignment here."""
    known = max(_NATURAL_ALIGNMENT, *(integer(op, "alignment") for op in before.ops))
    for op in after.ops:
        if "alloc" not in op.name and op.operands and integer(op, "alignment") > known:
            return f"{op.name} promises an alignment that nothing did before"
    return None
