"""Floating-point ops of arith, math and SPIR-V, and conversions.

They compute in float64 and round once, which is exact for + - * / and sqrt. Where a specification
allows a range of results, a strict machine records that as slack, and carries it through each op.
"""

import functools
import itertools
import math
import operator
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from explorer.evaluate.control import Handler
from explorer.evaluate.machine import Machine
from explorer.evaluate.ops.fast_math import allowance, fast_math
from explorer.evaluate.ops.table import pure
from explorer.evaluate.ptx import rounding
from explorer.evaluate.values import (
    POISON,
    UNKNOWN,
    Array,
    Value,
    numbers,
    per_lane,
    rearranged,
    taint_of,
    tainted,
    wrap,
)
from explorer.ir import floats
from explorer.ir.attributes import integer, is_set, word
from explorer.ir.tree import Op

Function = Callable[..., Any]

_EITHER_SIGN = 5e-324
"""The slack of a zero whose sign is open."""
_LIBRARY_ULPS, _APPROXIMATE_ULPS = 8, 4096
_GROWING = np.exp, np.exp2, np.expm1, np.power, np.sinh, np.cosh
_SPIRV_ROUNDINGS = {"RTN": 1, "RTP": 2, "RTZ": 3}
"""As arith numbers them."""


def _corners(arrays: Sequence[Array], slacks: Sequence[Array | None]) -> list[tuple[Array, ...]]:
    """The ends of each operand's range, and zero if the range holds it."""
    if all(slack is None for slack in slacks):
        return []
    ends = [
        [x]
        if s is None
        else [np.where(s > 0, end, x) for end in (x - s, x + s, np.where(abs(x) < s, 0, x))]
        for x, s in zip(arrays, slacks, strict=True)
    ]
    return list(itertools.product(*ends))


def _broken_promises(promised: frozenset[str], arrays: Sequence[Array]) -> Array:
    tests = [test for flag, test in (("nnan", np.isnan), ("ninf", np.isinf)) if flag in promised]
    found = (test(array) for test in tests for array in arrays if array.dtype.kind == "f")
    return functools.reduce(operator.or_, found, np.zeros((), bool))


def _of_either_sign(zeros: Array, slack: Array | None) -> Array:
    return np.maximum(zeros * _EITHER_SIGN, 0 if slack is None else slack)


def _operands(op: Op, values: Sequence[Value]) -> list[Array]:
    return [numbers(value, type_) for value, type_ in zip(values, op.operand_types, strict=True)]


def _rounding(op: Op) -> int:
    return integer(op, "roundingmode") or _SPIRV_ROUNDINGS.get(word(op, "fp_rounding_mode"), 0)


def real(
    function: Function,
    ulps: int = 0,
    undefined: Function | None = None,
    either_sign: Function | None = None,
) -> Handler:
    """`undefined` and `either_sign` say for which operands the result, or its sign, is open."""

    def handler(machine: Machine, op: Op, *values: Value) -> Value:
        arrays, name = _operands(op, values), op.types[0].scalar
        exact = function(*arrays)
        bits = floats.encode(exact, name, mode := _rounding(op) if op.attributes else 0)
        taint = taint_of(*values)
        if not machine.is_strict:
            return Value(bits, taint)
        result, promised = floats.decode(bits, name), fast_math(op)
        taint = tainted(taint, _broken_promises(promised, arrays), POISON)
        # What overflows in this order of ops might not in another.
        is_reordered = "reassoc" in promised
        broken = _broken_promises(promised, [result]) & ~_broken_promises(promised, arrays)
        taint = tainted(taint, broken, UNKNOWN if is_reordered else POISON)
        if function is np.copysign:  # arithmetic may give a NaN of either sign
            taint = tainted(taint, np.isnan(arrays[1]), UNKNOWN)
        if undefined:
            taint = tainted(taint, undefined(*arrays), POISON)
        slacks = [value.slack for value in values]
        if "nsz" in promised:
            slacks = [_of_either_sign(x == 0, s) for x, s in zip(arrays, slacks, strict=True)]
        slack = _slack(function, arrays, slacks, result, name, mode)
        errors = (
            _inaccuracy(function, ulps, promised, exact, result, name),
            allowance(op, promised, arrays, result),
        )
        for own in (own for own in errors if own is not None):
            slack = own if slack is None else slack + own
        is_open = either_sign(*arrays) if either_sign else "nsz" in promised
        if np.any(is_open):
            slack = _of_either_sign(is_open & (result == 0), slack)
        return Value(bits, taint, slack)

    return handler


def _inaccuracy(
    function: Function, ulps: int, promised: frozenset[str], exact: Array, result: Array, name: str
) -> Array | None:
    """Of a library's function. An exponential magnifies the rounding of its exponent."""
    if not ulps:
        return None
    form, count = floats.format_of(name), np.asarray(ulps, "f8")
    if "afn" in promised:
        count = np.asarray(min(_APPROXIMATE_ULPS, 2 ** (form.fraction // 2 + 1)))
    if function in _GROWING:
        count = count + 2 * abs(np.nan_to_num(np.log(abs(exact)), posinf=0, neginf=0))
    overflowed = np.where(abs(exact) / 2 < form.largest, np.inf, 0)  # it might just have fitted
    # MLIR defines these as exp(x) - 1 and log(1 + x), so a lowering may round beside 1.
    size = np.maximum(abs(result), 1) if function in (np.expm1, np.log1p) else result
    return np.where(np.isfinite(result), count * floats.spacing(size, name), overflowed)


def _slack(
    function: Function,
    arrays: Sequence[Array],
    slacks: Sequence[Array | None],
    result: Array,
    name: str,
    mode: int,
) -> Array | None:
    """What that of the operands leads to."""
    if not (corners := _corners(arrays, slacks)):
        return None
    slack = np.zeros(result.shape)
    for corner in corners:
        moved = floats.decode(floats.encode(function(*corner), name, mode), name)
        is_same = (moved == result) | (np.isnan(moved) & np.isnan(result))
        distance = np.nan_to_num(abs(moved - result), nan=np.inf, posinf=np.inf)
        flipped = is_same & (result == 0) & (np.signbit(moved) != np.signbit(result))
        slack = np.maximum(slack, np.where(is_same, flipped * _EITHER_SIGN, distance))
    for own in slacks:
        slack = slack if own is None else np.where(np.isinf(own), np.inf, slack)
    return slack


def _discrete(function: Function, undefined: Function | None = None) -> Handler:
    """From floats to an integer. Slack that could change it makes it unknown."""

    def handler(machine: Machine, op: Op, *values: Value) -> Value:
        arrays, bits, taint = _operands(op, values), op.types[0].bits, taint_of(*values)
        result = wrap(function(op, *arrays), bits)
        if machine.is_strict:
            taint = tainted(taint, _broken_promises(fast_math(op), arrays), POISON)
            if undefined:
                taint = tainted(taint, undefined(op, *arrays), POISON)
            # The sign of a zero tips no comparison.
            each = [
                v.slack if v.slack is None else np.where(v.slack > _EITHER_SIGN, v.slack, 0)
                for v in values
            ]
            slacks = [slack for slack in each if slack is not None]
            for corner in _corners(arrays, each):
                taint = tainted(taint, wrap(function(op, *corner), bits) != result, UNKNOWN)
            if slacks:
                slack = functools.reduce(operator.add, slacks)
                gap = abs(arrays[0] - arrays[1]) if len(arrays) > 1 else np.inf
                taint = tainted(taint, (slack > 0) & (gap <= slack), UNKNOWN)
        return Value(result, taint)

    return handler


def _maximum(a: Array, b: Array) -> Array:
    return np.where(a == b, np.where(np.signbit(a), b, a), np.maximum(a, b))


def _minimum(a: Array, b: Array) -> Array:
    return -_maximum(-a, -b)


def _opposite_zeros(a: Array, b: Array) -> Array:
    return (a == 0) & (b == 0) & (np.signbit(a) != np.signbit(b))


def _any_nan(*arrays: Array) -> Array:
    return functools.reduce(operator.or_, map(np.isnan, arrays))


def _number(pick: Function) -> Function:
    """The other operand if one is a NaN."""
    return lambda a, b: np.where(np.isnan(a), b, np.where(np.isnan(b), a, pick(a, b)))


def _round(x: Array) -> Array:
    whole = np.trunc(x)
    return np.where(abs(x - whole) >= 0.5, whole + np.sign(x), whole)


def _fused(machine: Machine, op: Op, *values: Value) -> Value:
    fma = rounding.operation("fma", op.types[0].scalar, "rn")

    def function(*arrays: Array) -> Array:
        whole = np.broadcast_arrays(*arrays)
        return fma(*map(np.ravel, whole)).reshape(whole[0].shape)

    return real(function)(machine, op, *values)


def _whole_power(x: Array, n: Array) -> Array:
    return np.copysign(abs(x) ** n.astype("f8"), np.where(n % 2 == 1, x, 1))


def _fpowi(machine: Machine, op: Op, x: Value, n: Value) -> Value:
    """The order of its products is open. Only a few of them, well in range, give a known result."""
    result = real(_whole_power, _LIBRARY_ULPS)(machine, op, x, n)
    assert isinstance(result, Value)
    if not machine.is_strict:
        return result
    base, count = (abs(array.astype("f8")) for array in _operands(op, (x, n)))
    product, most = base**count, floats.format_of(op.types[0].scalar).largest / 8
    is_open = (count > _LIBRARY_ULPS) | (product > most) | (product < 1 / most)
    return Value(result.bits, tainted(result.taint, is_open, UNKNOWN), result.slack)


def _atan2(machine: Machine, op: Op, y: Value, x: Value) -> Value:
    """MLIR gives the origin no angle. C has 0 or pi for it, and the fold has NaN."""
    result = real(np.arctan2, _LIBRARY_ULPS)(machine, op, y, x)
    assert isinstance(result, Value)
    a, b = _operands(op, (y, x))
    is_open = (a == 0) & (b == 0) & machine.is_strict
    return Value(result.bits, tainted(result.taint, is_open, UNKNOWN), result.slack)


def _each(function: Callable[[float], float]) -> Function:
    return np.vectorize(function, otypes=[float])


_ROWS: dict[str, Handler] = {
    "arith.addf spirv.FAdd": real(operator.add),
    "arith.subf spirv.FSub": real(operator.sub),
    "arith.mulf spirv.FMul": real(operator.mul),
    "arith.divf spirv.FDiv": real(operator.truediv),
    "arith.remf": real(np.fmod),
    "spirv.FRem": real(np.fmod, undefined=lambda _, b: b == 0),
    "spirv.FMod": real(np.mod, 1, lambda _, b: b == 0),
    "arith.negf spirv.FNegate": real(operator.neg),
    "arith.extf arith.truncf arith.convertf spirv.FConvert": real(lambda a: a),
    "arith.maximumf": real(_maximum),
    "arith.minimumf": real(_minimum),
    "arith.maxnumf spirv.CL.fmax": real(_number(_maximum), either_sign=_opposite_zeros),
    "arith.minnumf spirv.CL.fmin": real(_number(_minimum), either_sign=_opposite_zeros),
    "spirv.GL.FMax": real(_number(_maximum), 0, _any_nan, _opposite_zeros),
    "spirv.GL.FMin": real(_number(_minimum), 0, _any_nan, _opposite_zeros),
    "math.clampf spirv.GL.FClamp": real(
        lambda x, low, high: _minimum(_maximum(x, low), high),
        undefined=lambda x, low, high: (low > high) | _any_nan(x, low, high),
        either_sign=lambda x, *_: x == 0,
    ),
    "math.absf spirv.GL.FAbs spirv.CL.fabs": real(abs),
    "math.copysign": real(np.copysign),
    "spirv.GL.FSign": real(np.sign, undefined=_any_nan, either_sign=lambda x: x == 0),
    "math.ceil spirv.GL.Ceil spirv.CL.ceil": real(np.ceil),
    "math.floor spirv.GL.Floor spirv.CL.floor": real(np.floor),
    "math.trunc spirv.GL.Trunc": real(np.trunc),
    "math.round spirv.CL.round": real(_round),
    "spirv.GL.Round": real(np.rint, undefined=lambda x: abs(x - np.trunc(x)) == 0.5),
    "math.roundeven spirv.GL.RoundEven spirv.CL.rint": real(np.rint),
    "spirv.GL.Fract": real(lambda x: x - np.floor(x), 1),
    "math.sqrt spirv.GL.Sqrt spirv.CL.sqrt": real(np.sqrt),
    "math.fma vector.fma spirv.GL.Fma spirv.CL.fma": _fused,
    "spirv.GL.FMix spirv.CL.mix": real(lambda x, y, a: x * (1 - a) + y * a, _LIBRARY_ULPS),
    "math.fpowi": _fpowi,
    "nvgpu.rcp": real(lambda x: 1 / x, 2),
}
_LIBRARY: dict[str, Function] = {
    **{name: getattr(np, name) for name in ("sin", "cos", "tan", "sinh", "cosh", "tanh")},
    **{f"a{name}": getattr(np, f"arc{name}") for name in ("sin", "cos", "tan", "tan2")},
    **{f"a{name}": getattr(np, f"arc{name}") for name in ("sinh", "cosh", "tanh")},
    **{name: getattr(np, name) for name in ("exp", "exp2", "expm1", "cbrt")},
    **{name: getattr(np, name) for name in ("log", "log2", "log10", "log1p")},
    **dict.fromkeys(("pow", "powf"), np.power),
    "erf": _each(math.erf),
    "erfc": _each(math.erfc),
    "rsqrt": lambda x: 1 / np.sqrt(x),
}
for _name, _function in _LIBRARY.items():
    _in_glsl = "InverseSqrt" if _name == "rsqrt" else _name.capitalize()
    _ROWS[f"math.{_name} spirv.CL.{_name} spirv.GL.{_in_glsl}"] = real(_function, _LIBRARY_ULPS)
_ROWS["math.atan2"] = _atan2
_ROWS["spirv.GL.Step"] = real(lambda edge, x: np.where(x < edge, 0.0, 1.0))
_ROWS["spirv.GL.Pow"] = real(np.power, _LIBRARY_ULPS, lambda x, y: (x < 0) | (x == 0) & (y <= 0))

_RELATIONS: dict[str, Function] = {
    "Equal": operator.eq,
    "GreaterThan": operator.gt,
    "GreaterThanEqual": operator.ge,
    "LessThan": operator.lt,
    "LessThanEqual": operator.le,
    "NotEqual": lambda a, b: (a < b) | (a > b),
}


def _comparison(relation: Function, holds_for_nan: bool) -> Handler:
    return _discrete(lambda _, a, b: np.where(_any_nan(a, b), holds_for_nan, relation(a, b)))


_NEVER, _ALWAYS = (lambda *_: False), (lambda *_: True)
# In the order of arith.cmpf's predicates.
_PREDICATES = [
    *(_comparison(relation, False) for relation in (_NEVER, *_RELATIONS.values(), _ALWAYS)),
    *(_comparison(relation, True) for relation in (*_RELATIONS.values(), _NEVER, _ALWAYS)),
]
for _name, _function in _RELATIONS.items():
    _ROWS[f"spirv.FOrd{_name}"] = _comparison(_function, False)
    _ROWS[f"spirv.FUnord{_name}"] = _comparison(_function, True)


def _to_integer(is_signed: bool) -> Handler:
    def is_outside(op: Op, x: Array) -> Array:
        span = 2.0 ** op.types[0].bits
        low = -span / 2 * is_signed
        return ~((np.trunc(x) >= low) & (np.trunc(x) < low + span))

    def convert(op: Op, x: Array) -> Array:
        whole = np.where(is_outside(op, x), 0, np.trunc(x))
        if op.types[0].bits > 64:
            return np.asarray(np.frompyfunc(int, 1, 1)(whole))
        return whole.astype("i8" if is_signed else "u8")

    return _discrete(convert, is_outside)


def _from_integer(is_signed: bool) -> Handler:
    def handler(_: Machine, op: Op, value: Value) -> Value:
        source, name = op.operand_types[0], op.types[0].scalar
        x, taint = numbers(value, source, is_signed), value.taint
        if is_set(op, "nonNeg"):
            taint = tainted(taint, numbers(value, source) < 0, POISON)
        if source.bits > 53 and name != "f64" and x.size and abs(x.astype("f8")).max() >= 2**53:
            x = np.asarray(np.frompyfunc(_to_odd, 1, 1)(x.astype(object)))
        return Value(floats.encode(x.astype("f8"), name), taint)

    return handler


def _to_odd(number: int) -> int:
    """To 53 bits, with the last one set if any were lost, so that rounding again is right."""
    size = abs(number)
    lost = max(size.bit_length() - 53, 0)
    size = (size >> lost | (size % (1 << lost) != 0)) << lost
    return size if number > 0 else -size


def _is_normal(op: Op, x: Array) -> Array:
    least = 2.0 ** (1 - floats.format_of(op.operand_types[0].scalar).bias)
    return np.isfinite(x) & (abs(x) >= least)


_ROWS |= {
    "arith.cmpf": lambda machine, op, *xs: _PREDICATES[integer(op, "predicate")](machine, op, *xs),
    "spirv.Ordered": _comparison(_ALWAYS, False),
    "spirv.Unordered": _comparison(_NEVER, True),
    "math.isnan spirv.IsNan": _discrete(lambda _, x: np.isnan(x)),
    "math.isinf spirv.IsInf": _discrete(lambda _, x: np.isinf(x)),
    "math.isfinite spirv.IsFinite": _discrete(lambda _, x: np.isfinite(x)),
    "math.isnormal": _discrete(_is_normal),
    "arith.fptosi spirv.ConvertFToS": _to_integer(True),
    "arith.fptoui spirv.ConvertFToU": _to_integer(False),
    "arith.sitofp spirv.ConvertSToF": _from_integer(True),
    "arith.uitofp spirv.ConvertUToF": _from_integer(False),
}
for _names, _handler in _ROWS.items():
    pure(_names)(_handler)


@pure("spirv.VectorTimesScalar spirv.MatrixTimesScalar")
def _times_scalar(machine: Machine, op: Op, many: Value, scalar: Value) -> Value:
    element, factor = op.operand_types[1], rearranged(lambda a: per_lane(a, many.bits.ndim), scalar)
    return machine.binary("arith.mulf" if element.is_float else "arith.muli", op, many, factor)
