"""Where a kernel's values may flow, whatever path it takes."""

from collections import defaultdict
from collections.abc import Iterable, Sequence

from explorer.evaluate.ptx.table import SINK
from explorer.ir.tree import Op


def reached(steps: Sequence[Op], start: Iterable[str], is_forward: bool) -> set[str]:
    """The values that these steps make of those at the start, or that those are made of."""
    onward: dict[str, list[Sequence[str]]] = defaultdict(list)
    for step in steps:
        near, far = (step.operands, step.results) if is_forward else (step.results, step.operands)
        for name in near:
            onward[name].append(far)
    found, due = {SINK}, list(start)
    while due:
        if (name := due.pop()) not in found:
            found.add(name)
            due += [other for names in onward[name] for other in names]
    return found - {SINK}
