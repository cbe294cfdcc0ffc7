"""Decide a slice by the cheapest means: its structure, the evaluator, and only then the solver."""

import functools
from collections.abc import Callable

import numpy as np

from explorer.analysis.proof import kinds
from explorer.analysis.proof.outcome import PROVED, UNDECIDED, Outcome
from explorer.analysis.proof.slices import Node, Slice
from explorer.evaluate.machine import Machine
from explorer.evaluate.ops import HANDLERS
from explorer.evaluate.values import Value, numbers
from explorer.ir.types import NoSemanticsError, Type, TypeKind

_MOST_ELEMENTS = 2**16
_ROUNDED = kinds.named(arith="addf subf mulf divf remf extf truncf maximumf minimumf")
"""Where these give a NaN, it may be any."""


class Exact(Machine):
    """One lane, which gives up at anything that is not a plain value."""

    handlers = HANDLERS
    is_strict = True

    def __init__(self) -> None:
        super().__init__(1)

    def abandon(self, where: np.ndarray) -> None:
        if where.any():
            raise NoSemanticsError("what is undefined")

    def undefined(self, where: np.ndarray, reason: str) -> None:
        self.abandon(where)

    def fault(self, where: np.ndarray, reason: Callable[[int], str]) -> None:
        self.abandon(where)


def is_evident(claim: Slice) -> bool:
    """Both sides are the same ops on the same operands."""
    new = (claim.nodes[number] for number in claim.after - claim.before)
    return all(old == new for old, new in claim.pairs) and not any(
        kinds.may_trap(node.name, node.signature) for node in new
    )


@functools.lru_cache(4096)
def decide(claim: Slice) -> Outcome:
    if any(claim.type(old).text != claim.type(new).text for old, new in claim.pairs):
        return UNDECIDED
    if is_evident(claim) or _holds_of_constants(claim):
        return PROVED
    from explorer.analysis.proof import solver  # loads z3

    return solver.decide(claim)


def _is_closed(claim: Slice) -> bool:
    """Whether it has one input, and means the same on every target."""
    return all(
        node.name and not node.name.startswith("index.") and kinds.is_understood(node.op)
        for node in claim.nodes
    ) and all(
        type_.kind is not TypeKind.OPAQUE
        and not (type_.is_reference or kinds.has_open_size(type_) or "matrix" in type_.text)
        and np.prod(type_.shape) <= _MOST_ELEMENTS
        for type_ in claim.types
    )


def _is_open(node: Node, value: Value, type_: Type) -> bool:
    """Whether the op might as well give other bits."""
    if value.slack is not None and value.slack.any():
        return True
    is_computed = type_.is_float and node.operands and node.name not in kinds.MOVES
    with np.errstate(all="ignore"):
        return bool(is_computed and np.isnan(numbers(value, type_)).any())


def _holds_of_constants(claim: Slice) -> bool:
    if not _is_closed(claim):
        return False
    machine, values = Exact(), list[list[Value]]()
    for number, node in enumerate(claim.nodes):
        machine.op = node.op
        try:
            with np.errstate(all="ignore"):
                operands = (values[at][index] for at, index in node.operands)
                made = machine.handler(node.op)(machine, node.op, *operands)
        except NoSemanticsError:
            return False
        values.append([made] if isinstance(made, Value) else list(made))
        for value, type_ in zip(values[-1], node.op.types, strict=True):
            is_loose = not claim.is_free(number) and _is_open(node, value, type_)
            if is_loose or (value.taint is not None and value.taint.any()):
                return False
    for (old, result), (new, other) in claim.pairs:
        then, now, type_ = values[old][result], values[new][other], claim.type((old, result))
        is_same = then.bits == now.bits
        if claim.nodes[old].name in _ROUNDED:
            with np.errstate(all="ignore"):
                is_same = is_same | np.isnan(numbers(then, type_)) & np.isnan(numbers(now, type_))
        if not is_same.all():
            return False
    return True
