"""The solver's meaning of integer ops. Tests hold each row to the evaluator's."""

import functools
import operator
from collections.abc import Callable

import z3

from explorer.analysis.proof.terms import Meaning, Site, Term, either, resized, truth
from explorer.ir.attributes import flags, integer, is_set, word

Function = Callable[..., Term]
_OVERFLOW_TRAPS = z3.Bool("a remainder's overflow is undefined")
"""MLIR does not say, so a proof must hold either way."""


def _plain(function: Function) -> Meaning:
    return lambda _, *values: function(*values)


def _promises(site: Site) -> list[bool]:
    """For each promise not to wrap, whether it is of signed numbers."""
    return [flag == "nsw" for flag in sorted(flags(site.op, "overflowFlags"))]


def _wrapping(function: Function) -> Meaning:
    def meaning(site: Site, a: Term, b: Term) -> Term:
        result, wide = function(a, b), 2 * a.size() if function is operator.mul else a.size() + 1
        for is_signed in _promises(site):
            exact = function(resized(a, wide, is_signed), resized(b, wide, is_signed))
            site.poison.append(exact != resized(result, wide, is_signed))
        return result

    return meaning


def _cast(is_signed: bool) -> Meaning:
    def meaning(site: Site, a: Term) -> Term:
        result = resized(a, site.bits, is_signed)
        site.poison += [resized(result, a.size(), signed) != a for signed in _promises(site)]
        if is_set(site.op, "nonNeg"):
            site.poison.append(a < 0)
        return result

    return meaning


def _division(function: Function, is_signed: bool, may_overflow: bool = False) -> Meaning:
    def meaning(site: Site, a: Term, b: Term) -> Term:
        site.traps += [site.operands[1].poison, b == 0]
        if is_signed:
            is_lowest = either(site.operands[0].poison, a == 1 << a.size() - 1)
            site.traps.append(z3.And(is_lowest, b == -1, _OVERFLOW_TRAPS if may_overflow else True))
        if is_set(site.op, "isExact"):
            site.poison.append((z3.SRem if is_signed else z3.URem)(a, b) != 0)
        return function(a, b)

    return meaning


def _rounded(step: int) -> Function:
    """A signed quotient, up or down."""

    def function(a: Term, b: Term) -> Term:
        is_negative = z3.Xor(a < 0, b < 0)
        moves = z3.And(z3.SRem(a, b) != 0, is_negative if step < 0 else z3.Not(is_negative))
        return z3.If(moves, a / b + step, a / b)

    return function


def _shift(function: Function) -> Meaning:
    def meaning(site: Site, a: Term, b: Term) -> Term:
        bits = a.size()
        site.spoil(z3.UGE(resized(b, max(b.size(), 16), False), bits))
        result = function(a, by := resized(b, bits, False))
        for is_signed in _promises(site):
            site.poison.append((operator.rshift if is_signed else z3.LShR)(result, by) != a)
        if is_set(site.op, "isExact"):
            site.poison.append(result << by != a)
        return result

    return meaning


def _picking(is_first: Function) -> Function:
    return lambda a, b: z3.If(is_first(a, b), a, b)


def _clamp(is_less: Function) -> Meaning:
    def meaning(site: Site, x: Term, low: Term, high: Term) -> Term:
        site.spoil(is_less(high, low))
        return z3.If(is_less(x, low), low, z3.If(is_less(high, x), high, x))

    return meaning


def _each_bit(a: Term) -> list[Term]:
    """From the lowest."""
    return [z3.Extract(at, at, a) for at in range(a.size())]


def _zeros_before(bits: list[Term]) -> Term:
    count = z3.BitVecVal(len(bits), len(bits))
    for at in reversed(range(len(bits))):
        count = z3.If(bits[at] == 1, at, count)
    return count


def _ones(site: Site, a: Term) -> Term:
    return functools.reduce(operator.add, (resized(bit, site.bits, False) for bit in _each_bit(a)))


def _extended(function: Function, is_signed: bool = False) -> Meaning:
    def meaning(site: Site, a: Term, b: Term) -> tuple[Term, Term]:
        bits = a.size()
        exact = function(resized(a, 2 * bits, is_signed), resized(b, 2 * bits, is_signed))
        high = z3.Extract(2 * bits - 1, bits, exact)
        if function is not operator.mul:
            high = resized(z3.Extract(0, 0, high), bits if len(site.op.types) == 1 else 1, False)
        return function(a, b), high

    return meaning


def _comparison(relation: Function) -> Meaning:
    return lambda _, a, b: truth(relation(a, b))


_ORDERS = {"lt": "LessThan", "le": "LessThanEqual", "gt": "GreaterThan", "ge": "GreaterThanEqual"}
# In the order of arith.cmpi's predicates.
_COMPARISONS = {
    **{name: _comparison(getattr(operator, name)) for name in ("eq", "ne")},
    **{f"s{name}": _comparison(getattr(operator, name)) for name in _ORDERS},
    **{f"u{name}": _comparison(getattr(z3, f"U{name.upper()}")) for name in _ORDERS},
}
_PREDICATES = list(_COMPARISONS.values())

ROWS: dict[str, Meaning] = {
    "arith.addi index.add spirv.IAdd": _wrapping(operator.add),
    "arith.subi index.sub spirv.ISub": _wrapping(operator.sub),
    "arith.muli index.mul spirv.IMul": _wrapping(operator.mul),
    "spirv.SNegate": _plain(operator.neg),
    "arith.andi index.and spirv.BitwiseAnd spirv.LogicalAnd": _plain(operator.and_),
    "arith.ori index.or spirv.BitwiseOr spirv.LogicalOr": _plain(operator.or_),
    "arith.xori index.xor spirv.BitwiseXor": _plain(operator.xor),
    "spirv.Not spirv.LogicalNot": _plain(operator.invert),
    "arith.maxsi index.maxs spirv.GL.SMax spirv.CL.s_max": _plain(_picking(operator.gt)),
    "arith.minsi index.mins spirv.GL.SMin spirv.CL.s_min": _plain(_picking(operator.lt)),
    "arith.maxui index.maxu spirv.GL.UMax spirv.CL.u_max": _plain(_picking(z3.UGT)),
    "arith.minui index.minu spirv.GL.UMin spirv.CL.u_min": _plain(_picking(z3.ULT)),
    "math.absi spirv.GL.SAbs spirv.CL.s_abs": _plain(lambda a: z3.If(a < 0, -a, a)),
    "spirv.GL.SSign": _plain(lambda a: z3.If(a > 0, 1, a >> a.size() - 1)),
    "spirv.GL.SClamp": _clamp(operator.lt),
    "spirv.GL.UClamp": _clamp(z3.ULT),
    "arith.extsi arith.index_cast index.casts spirv.SConvert": _cast(True),
    "arith.extui arith.trunci arith.index_castui index.castu spirv.UConvert": _cast(False),
    "arith.divui index.divu spirv.UDiv": _division(z3.UDiv, False),
    "arith.remui index.remu spirv.UMod": _division(z3.URem, False),
    "arith.ceildivui index.ceildivu": _division(
        lambda a, b: z3.If(z3.URem(a, b) == 0, z3.UDiv(a, b), z3.UDiv(a, b) + 1), False
    ),
    "arith.divsi index.divs spirv.SDiv": _division(operator.truediv, True),
    "arith.floordivsi index.floordivs": _division(_rounded(-1), True),
    "arith.ceildivsi index.ceildivs": _division(_rounded(1), True),
    "arith.remsi index.rems": _division(z3.SRem, True, True),
    "spirv.SRem": _division(z3.SRem, True),
    "spirv.SMod": _division(operator.mod, True),
    "arith.shli index.shl spirv.ShiftLeftLogical": _shift(operator.lshift),
    "arith.shrui index.shru spirv.ShiftRightLogical": _shift(z3.LShR),
    "arith.shrsi index.shrs spirv.ShiftRightArithmetic": _shift(operator.rshift),
    "math.ctpop spirv.BitCount": _ones,
    "math.ctlz": _plain(lambda a: _zeros_before(_each_bit(a)[::-1])),
    "math.cttz": _plain(lambda a: _zeros_before(_each_bit(a))),
    "spirv.BitReverse": _plain(lambda a: functools.reduce(z3.Concat, _each_bit(a))),
    "spirv.IEqual spirv.LogicalEqual": _COMPARISONS["eq"],
    "spirv.INotEqual spirv.LogicalNotEqual": _COMPARISONS["ne"],
    "arith.cmpi": lambda site, a, b: _PREDICATES[integer(site.op, "predicate")](site, a, b),
    "index.cmp": lambda site, a, b: _COMPARISONS[word(site.op, "pred")](site, a, b),
    **{
        f"spirv.{sign.upper()}{order}": _COMPARISONS[sign + name]
        for sign in "su"
        for name, order in _ORDERS.items()
    },
    "arith.addui_extended spirv.IAddCarry": _extended(operator.add),
    "spirv.ISubBorrow": _extended(operator.sub),
    "arith.mului_extended spirv.UMulExtended": _extended(operator.mul),
    "arith.mulsi_extended spirv.SMulExtended": _extended(operator.mul, True),
}
