"""A step that only adds fast-math flags. Slack hides that, as it is on the side after the step."""

import functools
from collections.abc import Sequence

import numpy as np

from explorer.analysis.check.compare import differences
from explorer.analysis.check.confirming import ConfirmingExecution
from explorer.analysis.check.execution import Execution
from explorer.analysis.check.experiment import Experiment, inputs_for
from explorer.analysis.check.verdict import Judgement, StepVerdict
from explorer.analysis.check.version import Version
from explorer.errors import in_words
from explorer.evaluate.control import Handler
from explorer.evaluate.ops.reals import fast_math
from explorer.evaluate.values import Value, numbers
from explorer.ir.lines import FUNCTIONS
from explorer.ir.tree import Op
from explorer.ir.types import function_types

_MAKE_POISON = {"", "nnan", "ninf"}


def _with_liberty(
    handler: Handler, gained: frozenset[str], machine: "_Free", op: Op, *values: Value
) -> Value:
    """The other zero, or the next float."""
    result, type_ = handler(machine, op, *values), op.types[0]
    exact, bits = numbers(result, type_), result.bits
    if "nsz" in gained:
        bits = np.where(exact == 0, bits ^ 1 << type_.bits - 1, bits)
    if gained - {"nsz"}:
        bits = np.where(np.isfinite(exact) & (exact != 0), bits ^ 1, bits)
    return Value(bits, result.taint, result.slack)


class _Free(ConfirmingExecution):
    liberties: dict[Op, frozenset[str]] = {}  # noqa: RUF012

    def handler(self, op: Op) -> Handler:
        handler = super().handler(op)
        gained = self.liberties.get(op)
        return functools.partial(_with_liberty, handler, gained) if gained else handler


def added_flags(step: int, name: str, before: Version, after: Version) -> StepVerdict | None:
    """Wrong, if a caller can see the ops take the liberties that they gain."""
    if before.op.name not in FUNCTIONS or len(before.ops) != len(after.ops):
        return None
    pairs = list(zip(before.ops, after.ops, strict=True))
    if any((old.name, old.operands) != (new.name, new.operands) for old, new in pairs):
        return None
    liberties = {
        old: gained
        for old, new in pairs
        if old.signature != new.signature and old.types and old.types[0].is_float
        if (gained := fast_math(new) - fast_math(old) - _MAKE_POISON)
    }
    if not liberties:
        return None

    def freely(execution: Execution) -> Sequence[Value]:
        assert isinstance(execution, _Free)
        execution.liberties = liberties
        return before.call(execution)

    def names(key: str) -> str:
        is_argument = key[0] == "v" and key[1:].isdigit()
        return before.name(before.op.body.names[int(key[1:])]) if is_argument else key

    types = function_types(before.op.attributes["function_type"])[1]
    outputs = [(f"result {i}" if types[1:] else "the result", t) for i, t in enumerate(types)]
    experiment, sides = Experiment(inputs_for(before.ops, ()), machine=_Free), (before.call, freely)
    then, now = map(experiment.execution, sides)
    if not (found := differences(then, now, outputs)):
        return None
    example = experiment.counterexample(name, sides, outputs, found[0].lanes, names)
    reason = (
        f"the step allows that with {in_words(sorted(set().union(*liberties.values())), 'and')}"
    )
    return StepVerdict(step, Judgement.WRONG, experiment.count(then, now), reason, example)
