"""One element of a value, as the solver sees it, and the table of what ops do to elements."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import z3

from explorer.ir import floats
from explorer.ir.tree import Op
from explorer.ir.types import NoSemanticsError, Type

Term = Any
FALSE: Term = z3.BoolVal(False)
_WIDEST = 512


class Element(NamedTuple):
    value: Term
    """Bits; or a float whose payload is open if it is a NaN; or an affine map's ideal integer."""
    poison: Term = FALSE
    undefined: Term = FALSE
    """SPIR-V's undefined value. A rewrite may put any value for it, but unlike poison it does not
    spread: `undefined & 0` is 0."""


def either(*conditions: Term) -> Term:
    possible = [condition for condition in conditions if condition is not FALSE]
    return z3.Or(possible) if len(possible) > 1 else possible[0] if possible else FALSE


def sort_of(type_: Type) -> Term:
    form = floats.format_of(type_.scalar)
    if not form.has_infinity:
        raise NoSemanticsError(f"the type {type_.scalar}")
    return z3.FPSort(form.exponent, form.fraction + 1)


@dataclass
class World:
    """What the ops of one query share."""

    index_bits: int
    facts: list[Term] = field(default_factory=list)
    choices: list[Term] = field(default_factory=list)
    """Truth values that the rewrite may pick. All other variables are picked against it."""
    _count: int = 0

    def fresh(self, sort: Term) -> Term:
        self._count += 1
        return z3.Const(self._count, sort)

    def flag(self) -> Term:
        return self.fresh(z3.BoolSort())

    def choice(self) -> Term:
        self.choices.append(self.flag())
        return self.choices[-1]

    def width(self, type_: Type) -> int:
        if not (type_.scalar and 0 < type_.bits <= _WIDEST):
            raise NoSemanticsError(f"the type {type_.text}")
        return self.index_bits if type_.scalar == "index" else type_.bits

    def any_bits(self, type_: Type) -> Term:
        return self.fresh(z3.BitVecSort(self.width(type_)))

    def bits(self, value: Term, type_: Type) -> Term:
        if isinstance(value, z3.ArithRef):
            return z3.Int2BV(value, self.index_bits)
        if not isinstance(value, z3.FPRef):
            return value
        nan = self.any_bits(type_)
        self.facts.append(z3.fpIsNaN(real(nan, type_)))
        return z3.If(z3.fpIsNaN(value), nan, z3.fpToIEEEBV(value))


def real(value: Term, type_: Type) -> Term:
    return value if isinstance(value, z3.FPRef) else z3.fpBVToFP(value, sort_of(type_))


def truth(condition: Term) -> Term:
    return z3.If(condition, z3.BitVecVal(1, 1), z3.BitVecVal(0, 1))


def resized(value: Term, bits: int, is_signed: bool) -> Term:
    if (more := bits - value.size()) <= 0:
        return z3.Extract(bits - 1, 0, value) if more else value
    return (z3.SignExt if is_signed else z3.ZeroExt)(more, value)


@dataclass
class Site:
    """One op at work on one element. A meaning notes here when things go wrong."""

    world: World
    op: Op
    operands: Sequence[Element]
    poison: list[Term] = field(default_factory=list)
    undefined: list[Term] = field(default_factory=list)
    traps: list[Term] = field(default_factory=list)

    @property
    def bits(self) -> int:
        return self.world.width(self.op.types[0])

    def spoil(self, where: Term) -> None:
        """With poison, or in SPIR-V with an undefined value."""
        (self.undefined if self.op.name.startswith("spirv.") else self.poison).append(where)


Meaning = Callable[..., Term]
"""Takes the site, and the value of each operand. Gives that of the result, or a tuple of two."""
