"""Affine maps for the solver: the evaluator's own expressions, on integers that never overflow."""

import functools
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import z3

from explorer.analysis.proof.terms import Meaning, Site, Term, either
from explorer.ir import affine


def _operator(function: Callable[[Term, Term], Term], is_division: bool = False) -> tuple:
    def forward(self: "_Integer", other: "_Integer | int") -> "_Integer":
        right = other.term if isinstance(other, _Integer) else z3.IntVal(int(other))
        if is_division:
            self.site.traps.append(right <= 0)
        return _Integer(function(self.term, right), self.site)

    def backward(self: "_Integer", other: int) -> "_Integer":
        return forward(_Integer(z3.IntVal(int(other)), self.site), self)

    return forward, backward


@dataclass
class _Integer:
    term: Term
    site: Site

    __add__, __radd__ = _operator(lambda a, b: a + b)
    __sub__, __rsub__ = _operator(lambda a, b: a - b)
    __mul__, __rmul__ = _operator(lambda a, b: a * b)
    __floordiv__, __rfloordiv__ = _operator(lambda a, b: a / b, True)
    __mod__, __rmod__ = _operator(lambda a, b: a % b, True)

    def __neg__(self) -> "_Integer":
        return _Integer(-self.term, self.site)


def ideal(value: Term) -> Term:
    if isinstance(value, z3.BitVecNumRef):
        return z3.IntVal(value.as_signed_long())
    return value if isinstance(value, z3.ArithRef) else z3.BV2Int(value, True)


def _map(pick: Callable[[Term, Term], Term]) -> Meaning:
    def meaning(site: Site, *_: Term) -> Term:
        text = site.op.attributes["map"]
        operands = [np.array([_Integer(ideal(own.value), site)]) for own in site.operands]
        results = (result[0] for result in affine.apply(text, operands))
        terms = [own.term if isinstance(own, _Integer) else z3.IntVal(int(own)) for own in results]
        if affine.divides_by_a_value(text):
            site.traps.append(either(*(own.poison for own in site.operands)))
        return functools.reduce(pick, terms)

    return meaning


ROWS: dict[str, Meaning] = {
    "affine.apply affine.max": _map(lambda a, b: z3.If(a > b, a, b)),
    "affine.min": _map(lambda a, b: z3.If(a < b, a, b)),
}
