"""A step that gives ops new liberties. A run shows only one of the results that they then have."""

import functools
from collections.abc import Sequence

import numpy as np

from explorer.analysis.check.compare import differences
from explorer.analysis.check.confirming import ConfirmingExecution
from explorer.analysis.check.execution import Execution
from explorer.analysis.check.experiment import Experiment, inputs_for
from explorer.analysis.check.verdict import Judgement, StepVerdict, unchecked
from explorer.analysis.check.version import Version
from explorer.errors import in_words
from explorer.evaluate.control import Handler
from explorer.evaluate.ops.fast_math import fast_math, usable_flags
from explorer.evaluate.values import Value, numbers
from explorer.ir.lines import FUNCTIONS
from explorer.ir.tree import Op
from explorer.ir.types import NoSemanticsError

_CONTRACTION = "the loss of no_contraction"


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


def _liberties(op: Op) -> frozenset[str]:
    if not (op.types and op.types[0].is_float):
        return frozenset()
    promised, relaxed = fast_math(op), {"relaxed_precision"} & op.attributes.keys()
    return usable_flags(op, promised) | promised & {"nsz"} | relaxed


def _gained(before: Version, after: Version) -> dict[Op, frozenset[str]]:
    """Op by op, if they are the same ops. Else an op may take a flag from any."""
    then, now = ([(op.name, op.operands) for op in side.ops] for side in (before, after))
    if then != now:
        had = {flag for op in before.ops for flag in fast_math(op) | _liberties(op)}
        return {op: gained for op in after.ops if (gained := _liberties(op) - had)}
    found = {}
    for old, new in zip(before.ops, after.ops, strict=True):
        is_freed = "no_contraction" in old.attributes.keys() - new.attributes.keys()
        if gained := _liberties(new) - _liberties(old) | ({_CONTRACTION} if is_freed else set()):
            found[new] = gained
    return found


def _listed(liberties: dict[Op, frozenset[str]]) -> str:
    return in_words(sorted(set[str]().union(*liberties.values())), "and")


def added_flags(step: int, name: str, before: Version, after: Version) -> StepVerdict | None:
    """Wrong, if a caller can see the ops take the liberties that they gain."""
    if before.op.name not in FUNCTIONS or not (liberties := _gained(before, after)):
        return None

    def freely(execution: Execution) -> Sequence[Value]:
        assert isinstance(execution, _Free)
        execution.liberties = liberties
        return after.call(execution)

    def names(key: str) -> str:
        is_argument = key[0] == "v" and key[1:].isdigit()
        return before.name(before.op.body.names[int(key[1:])]) if is_argument else key

    types = before.result_types
    outputs = [(f"result {i}" if types[1:] else "the result", t) for i, t in enumerate(types)]
    experiment, sides = Experiment(inputs_for(before.ops, ()), machine=_Free), (before.call, freely)
    try:
        then, now = map(experiment.execution, sides)
    except NoSemanticsError:
        return unchecked(
            step, f"the step adds {_listed(liberties)}, and {name} cannot be evaluated"
        )
    if not (found := differences(then, now, outputs)):
        return None
    example = experiment.counterexample(name, sides, outputs, found[0].lanes, names)
    reason = f"the step allows that with {_listed(liberties)}"
    return StepVerdict(step, Judgement.WRONG, experiment.count(then, now), reason, example)
