"""What Vulkan lets a driver do to SPIR-V's floats, beyond IEEE 754.

From the tables in "Precision and Operation of SPIR-V Instructions". Each row gives the error that
is allowed, from the operands, the result, and the result's unit in the last place.
"""

import functools
from collections.abc import Callable

import numpy as np

from explorer.evaluate.control import Handler
from explorer.evaluate.machine import Machine
from explorer.evaluate.values import Array, Value, numbers
from explorer.ir import floats
from explorer.ir.tree import Op

Error = Callable[..., Array]
_SUMS = ("spirv.FAdd", "spirv.FSub")


def _absolute(of_f32: float, of_f16: float, op: Op) -> float:
    return of_f16 if op.types[0].bits == 16 else of_f32


def _logarithm(op: Op, _: Array, ulp: Array, x: Array) -> Array:
    return np.where((x >= 0.5) & (x <= 2), _absolute(2**-21, 2**-7, op), 3 * ulp)


def _wave(op: Op, _: Array, __: Array, x: Array) -> Array:
    return np.where(abs(x) <= np.pi, _absolute(2**-11, 2**-7, op), np.inf)


def _unrounded(op: Op, result: Array, ulp: Array, a: Array, b: Array) -> Array:
    """A product may go into a sum as it is. That of two f64 is not known exactly here."""
    is_finite, lost = np.isfinite(a) & np.isfinite(b), abs(a * b - result)
    lost = np.where(np.isfinite(result), ulp if op.types[0].bits == 64 else lost, np.inf)
    return np.where(is_finite, lost, 0)


_ERRORS: dict[str, Error] = {
    "spirv.FDiv": lambda _, __, ulp, *___: 2.5 * ulp,
    "spirv.GL.Sqrt": lambda _, __, ulp, ___: 6 * ulp,  # 1 / InverseSqrt
    **dict.fromkeys(
        ("spirv.GL.Exp", "spirv.GL.Exp2"), lambda _, __, ulp, x: (3 + 2 * abs(x)) * ulp
    ),
    **dict.fromkeys(("spirv.GL.Log", "spirv.GL.Log2"), _logarithm),
    **dict.fromkeys(("spirv.GL.Sin", "spirv.GL.Cos"), _wave),
    **dict.fromkeys(
        ("spirv.GL.Atan", "spirv.GL.Asin", "spirv.GL.Acos"),
        lambda op, _, ulp, __: _absolute(4096, 5, op) * ulp,
    ),
}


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
    error = _ERRORS.get(op.name)
    if op.name == "spirv.FMul" and op.parent and _may_contract(op):
        error = _unrounded if op.results[0] in _summands(op.parent) else None
    return functools.partial(_loosely, handler, error) if error else handler
