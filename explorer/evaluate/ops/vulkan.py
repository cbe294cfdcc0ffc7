"""What Vulkan lets a driver do to SPIR-V's floats, beyond IEEE 754.

From the tables in "Precision and Operation of SPIR-V Instructions". Each row gives the error that
is allowed, from the operands, the result, and the result's unit in the last place. Other
ops inherit the error of a formula.
"""

import functools
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from explorer.evaluate.control import Handler
from explorer.evaluate.machine import Machine
from explorer.evaluate.ops.table import HANDLERS
from explorer.evaluate.values import Array, Value, numbers
from explorer.ir import floats
from explorer.ir.tree import Op

Error = Callable[..., Array]
Formula = tuple | str | float
"""An op's name with its operands; `x`, `y` or `z`; or a number."""
_SUMS = ("spirv.FAdd", "spirv.FSub")


def _by_width(of_f32: float, of_f16: float, op: Op) -> float:
    return of_f16 if op.types[0].bits == 16 else of_f32


def _logarithm(op: Op, _: Array, ulp: Array, x: Array) -> Array:
    return np.where((x >= 0.5) & (x <= 2), _by_width(2**-21, 2**-7, op), 3 * ulp)


def _quotient(op: Op, _: Array, ulp: Array, __: Array, y: Array) -> Array:
    most = _by_width(2.0**126, 2.0**14, op)
    is_open = np.isfinite(y) & (y != 0) & ((abs(y) > most) | (abs(y) < 1 / most))
    return np.where(is_open, np.inf, 2.5 * ulp)


def _wave(op: Op, _: Array, __: Array, x: Array) -> Array:
    return np.where(abs(x) <= np.pi, _by_width(2**-11, 2**-7, op), np.inf)


def _unrounded(op: Op, result: Array, ulp: Array, a: Array, b: Array) -> Array:
    """A product may go into a sum as it is. That of two f64 is not known exactly here."""
    is_finite, lost = np.isfinite(a) & np.isfinite(b), abs(a * b - result)
    lost = np.where(np.isfinite(result), ulp if op.types[0].bits == 64 else lost, np.inf)
    return np.where(is_finite, lost, 0)


_ERRORS: dict[str, Error] = {
    "spirv.FDiv": _quotient,
    "spirv.GL.Sqrt": lambda _, __, ulp, ___: 6 * ulp,  # 1 / InverseSqrt
    **dict.fromkeys(
        ("spirv.GL.Exp", "spirv.GL.Exp2"),
        lambda op, _, ulp, x: (_by_width(3, 1, op) + 2 * abs(x)) * ulp,
    ),
    **dict.fromkeys(("spirv.GL.Log", "spirv.GL.Log2"), _logarithm),
    **dict.fromkeys(("spirv.GL.Sin", "spirv.GL.Cos"), _wave),
    **dict.fromkeys(
        ("spirv.GL.Atan", "spirv.GL.Atan2"),
        lambda op, _, ulp, *__: _by_width(4096, 5, op) * ulp,
    ),
}
_ROOT = ("GL.Sqrt", ("FSub", 1, ("FMul", "x", "x")))
_GROWTHS = ("GL.Exp", "x"), ("GL.Exp", ("FNegate", "x"))
_FORMULAS: dict[str, Formula] = {
    "FRem": ("FSub", "x", ("FMul", "y", ("GL.Trunc", ("FDiv", "x", "y")))),
    "FMod": ("FSub", "x", ("FMul", "y", ("GL.Floor", ("FDiv", "x", "y")))),
    "GL.Fma": ("FAdd", ("FMul", "x", "y"), "z"),
    "GL.Pow": ("GL.Exp2", ("FMul", "y", ("GL.Log2", "x"))),
    "GL.Tan": ("FDiv", ("GL.Sin", "x"), ("GL.Cos", "x")),
    "GL.Asin": ("GL.Atan2", "x", _ROOT),
    "GL.Acos": ("GL.Atan2", _ROOT, "x"),
    "GL.Sinh": ("FMul", ("FSub", *_GROWTHS), 0.5),
    "GL.Cosh": ("FMul", ("FAdd", *_GROWTHS), 0.5),
    "GL.Tanh": ("FDiv", ("GL.Sinh", "x"), ("GL.Cosh", "x")),
    "GL.Asinh": ("GL.Log", ("FAdd", "x", ("GL.Sqrt", ("FAdd", ("FMul", "x", "x"), 1)))),
    "GL.Acosh": ("GL.Log", ("FAdd", "x", ("GL.Sqrt", ("FSub", ("FMul", "x", "x"), 1)))),
    "GL.Atanh": ("FMul", ("GL.Log", ("FDiv", ("FAdd", 1, "x"), ("FSub", 1, "x"))), 0.5),
}


def _computed(formula: Formula, machine: Machine, op: Op, *values: Value) -> Value:
    if isinstance(formula, str):
        return values["xyz".index(formula)]
    if not isinstance(formula, tuple):
        number = np.full((1,) * values[0].bits.ndim, formula, "f8")
        return Value(floats.encode(number, op.types[0].scalar))
    name, *parts = formula
    types = op.types * len(parts)
    part = replace(op, name=f"spirv.{name}", operand_types=types, parent=None)
    operands = (_computed(own, machine, op, *values) for own in parts)
    result = to_vulkans_precision(HANDLERS[part.name], part)(machine, part, *operands)
    assert isinstance(result, Value)
    return result


def _inheriting(
    handler: Handler, formula: Formula, machine: Machine, op: Op, *values: Value
) -> Value:
    """Where the formula may give a NaN for a number, any result will do."""
    result, rough = handler(machine, op, *values), _computed(formula, machine, op, *values)
    exact, near = (numbers(own, op.types[0]) for own in (result, rough))
    own = np.where(exact == near, 0, abs(near - exact)) + (
        0 if rough.slack is None else rough.slack
    )
    own = np.where(np.isnan(exact), 0, np.where(np.isnan(own), np.inf, own))
    return Value(result.bits, result.taint, own if result.slack is None else own + result.slack)


@functools.lru_cache(8)
def _summands(scope: Op) -> set[str]:
    sums = (op for op in scope.walk() if op.name in _SUMS and _may_contract(op))
    return {name for op in sums for name in op.operands}


def _may_contract(op: Op) -> bool:
    return "no_contraction" not in op.attributes


def _loosely(handler: Handler, error: Error, machine: Machine, op: Op, *values: Value) -> Value:
    result, type_ = handler(machine, op, *values), op.types[0]
    exact = numbers(result, type_)
    ulp = np.where(np.isfinite(exact), floats.spacing(exact, type_.scalar), 0)
    own = error(op, exact, ulp, *(numbers(value, type_) for value in values))
    own = np.where(np.isnan(own) | np.isnan(exact) & (error is not _unrounded), 0, own)
    return Value(result.bits, result.taint, own if result.slack is None else own + result.slack)


def to_vulkans_precision(handler: Handler, op: Op) -> Handler:
    if formula := _FORMULAS.get(op.name.removeprefix("spirv.")):
        return functools.partial(_inheriting, handler, formula)
    error = _ERRORS.get(op.name)
    if op.name == "spirv.FMul" and op.parent and _may_contract(op):
        error = _unrounded if op.results[0] in _summands(op.parent) else None
    return functools.partial(_loosely, handler, error) if error else handler
