"""The solver's meaning of floating-point ops. Tests hold each row to the evaluator's.

Of an op that has several right results, a row gives those that a rewrite may pick.
"""

import operator
from collections.abc import Callable, Sequence

import z3

from explorer.analysis.proof.terms import Meaning, Site, Term, real, sort_of, truth
from explorer.evaluate.ops.fast_math import fast_math
from explorer.ir.attributes import integer, is_set

Function = Callable[..., Term]
# In the order of arith's rounding modes.
_MODES = z3.RNE, z3.RTN, z3.RTP, z3.RTZ, z3.RNA


def _mode(site: Site) -> Term:
    return _MODES[integer(site.op, "roundingmode")]()


def _hold_to_promises(site: Site, numbers: Sequence[Term]) -> None:
    for flag, test in (("nnan", z3.fpIsNaN), ("ninf", z3.fpIsInf)):
        if flag in fast_math(site.op):
            site.poison += map(test, numbers)


def _operands(site: Site, values: Sequence[Term]) -> list[Term]:
    numbers = [real(*pair) for pair in zip(values, site.op.operand_types, strict=True)]
    _hold_to_promises(site, numbers)
    return numbers


def _of_either_sign(site: Site, result: Term, where: Term) -> Term:
    return z3.If(z3.And(where, site.world.choice()), z3.fpNeg(result), result)


def _real(function: Function) -> Meaning:
    def meaning(site: Site, *values: Term) -> Term:
        result = function(site, *_operands(site, values))
        _hold_to_promises(site, [result])
        is_open = "nsz" in fast_math(site.op)
        return _of_either_sign(site, result, z3.fpIsZero(result)) if is_open else result

    return meaning


def _rounded(function: Function) -> Meaning:
    return _real(lambda site, *numbers: function(_mode(site), *numbers))


def _whole(mode: Function) -> Meaning:
    return _real(lambda _, x: z3.fpRoundToIntegral(mode(), x))


def _of_the_sign(on_bits: Function, on_floats: Function) -> Meaning:
    """It keeps a NaN's payload, and `abs` clears the sign even of one that arithmetic left open."""

    def meaning(site: Site, x: Term) -> Term:
        if on_floats is z3.fpAbs:
            x = site.world.bits(x, site.op.types[0])
        if isinstance(x, z3.FPRef) or "nsz" in fast_math(site.op):
            return _real(lambda _, number: on_floats(number))(site, x)
        _operands(site, [x])
        return on_bits(x, 1 << x.size() - 1)

    return meaning


def _extreme(is_largest: bool, skips_nan: bool) -> Meaning:
    def function(site: Site, a: Term, b: Term) -> Term:
        low, high = (b, a) if is_largest else (a, b)
        is_ordered = z3.Or(z3.fpLT(low, high), z3.And(z3.fpEQ(a, b), z3.fpIsNegative(low)))
        result = z3.If(is_ordered, a, b)
        if not skips_nan:
            return z3.If(z3.fpIsNaN(a), a, z3.If(z3.fpIsNaN(b), b, result))
        result = _of_either_sign(site, result, z3.And(z3.fpEQ(a, b), z3.Not(a == b)))
        return z3.If(z3.fpIsNaN(a), b, z3.If(z3.fpIsNaN(b), a, result))

    return _real(function)


def _test(function: Function) -> Meaning:
    return lambda site, *values: truth(function(*_operands(site, values)))


def _comparison(relation: Function, holds_for_nan: bool) -> Meaning:
    return _test(
        lambda a, b: z3.If(z3.Or(z3.fpIsNaN(a), z3.fpIsNaN(b)), holds_for_nan, relation(a, b))
    )


def _to_integer(is_signed: bool) -> Meaning:
    def meaning(site: Site, value: Term) -> Term:
        (x,), bits = _operands(site, [value]), site.bits
        whole = z3.fpRoundToIntegral(z3.RTZ(), x)
        # A power of two is exact, or else beyond all finite floats of the type.
        end = z3.fpRealToFP(z3.RNE(), z3.RealVal(1 << bits - is_signed), x.sort())
        start = z3.fpNeg(end) if is_signed else z3.fpPlusZero(x.sort())
        is_inside = z3.And(z3.fpGEQ(whole, start), z3.fpLT(whole, end), z3.Not(z3.fpIsInf(x)))
        site.poison.append(z3.Not(is_inside))
        return (z3.fpToSBV if is_signed else z3.fpToUBV)(z3.RTZ(), x, z3.BitVecSort(bits))

    return meaning


def _from_integer(convert: Function) -> Meaning:
    def meaning(site: Site, x: Term) -> Term:
        if is_set(site.op, "nonNeg"):
            site.poison.append(x < 0)
        return convert(z3.RNE(), x, sort_of(site.op.types[0]))

    return meaning


_RELATIONS: dict[str, Function] = {
    "Equal": z3.fpEQ,
    "GreaterThan": z3.fpGT,
    "GreaterThanEqual": z3.fpGEQ,
    "LessThan": z3.fpLT,
    "LessThanEqual": z3.fpLEQ,
    "NotEqual": z3.fpNEQ,
}
_NEVER, _ALWAYS = (lambda *_: False), (lambda *_: True)
# In the order of arith.cmpf's predicates.
_PREDICATES = [
    *(_comparison(relation, False) for relation in (_NEVER, *_RELATIONS.values(), _ALWAYS)),
    *(_comparison(relation, True) for relation in (*_RELATIONS.values(), _NEVER, _ALWAYS)),
]

ROWS: dict[str, Meaning] = {
    "arith.addf spirv.FAdd": _rounded(z3.fpAdd),
    "arith.subf spirv.FSub": _rounded(z3.fpSub),
    "arith.mulf spirv.FMul": _rounded(z3.fpMul),
    "arith.divf spirv.FDiv": _rounded(z3.fpDiv),
    "math.sqrt": _rounded(z3.fpSqrt),
    "arith.negf spirv.FNegate": _of_the_sign(operator.xor, z3.fpNeg),
    "math.absf spirv.GL.FAbs spirv.CL.fabs": _of_the_sign(lambda x, sign: x & sign - 1, z3.fpAbs),
    "arith.extf arith.truncf arith.convertf spirv.FConvert": _real(
        lambda site, x: z3.fpFPToFP(_mode(site), x, sort_of(site.op.types[0]))
    ),
    "arith.maximumf": _extreme(True, False),
    "arith.minimumf": _extreme(False, False),
    "arith.maxnumf": _extreme(True, True),
    "arith.minnumf": _extreme(False, True),
    "math.ceil spirv.GL.Ceil spirv.CL.ceil": _whole(z3.RTP),
    "math.floor spirv.GL.Floor spirv.CL.floor": _whole(z3.RTN),
    "math.trunc spirv.GL.Trunc": _whole(z3.RTZ),
    "math.round spirv.CL.round": _whole(z3.RNA),
    "math.roundeven spirv.GL.RoundEven spirv.CL.rint": _whole(z3.RNE),
    "arith.cmpf": lambda site, a, b: _PREDICATES[integer(site.op, "predicate")](site, a, b),
    **{f"spirv.FOrd{name}": _comparison(own, False) for name, own in _RELATIONS.items()},
    **{f"spirv.FUnord{name}": _comparison(own, True) for name, own in _RELATIONS.items()},
    "spirv.Ordered": _comparison(_ALWAYS, False),
    "spirv.Unordered": _comparison(_NEVER, True),
    "math.isnan spirv.IsNan": _test(z3.fpIsNaN),
    "math.isinf spirv.IsInf": _test(z3.fpIsInf),
    "math.isfinite spirv.IsFinite": _test(lambda x: z3.Not(z3.Or(z3.fpIsNaN(x), z3.fpIsInf(x)))),
    "math.isnormal": _test(z3.fpIsNormal),
    "arith.fptosi": _to_integer(True),
    "arith.fptoui": _to_integer(False),
    "arith.sitofp spirv.ConvertSToF": _from_integer(z3.fpSignedToFP),
    "arith.uitofp spirv.ConvertUToF": _from_integer(z3.fpUnsignedToFP),
}
