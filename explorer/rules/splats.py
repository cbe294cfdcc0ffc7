"""Matrices whose elements are all one constant, and arithmetic on such elements."""

import math
import operator
from collections.abc import Callable
from typing import Any

from xdsl.ir import Operation, SSAValue

from explorer.dialects.coopmatrix import NV_MATRIX, matrix_of
from explorer.ir import floats
from explorer.ir.types import Type
from explorer.rules.terms import constant_of, make_constant, make_op, maker_of, wrapped


def fill_of(value: SSAValue) -> SSAValue | None:
    """The scalar that a CompositeConstruct spreads over a matrix."""
    op = maker_of(value, "spirv.CompositeConstruct")
    return op.operands[0] if op and matrix_of(value.type) else None


def number(value: SSAValue) -> float | None:
    """A constant scalar, or the element of a constant matrix."""
    found = constant_of(fill_of(value) or value)
    return None if isinstance(found, bool) else found


def is_number(value: SSAValue, wanted: float) -> bool:
    """0.0 and -0.0 are different numbers."""
    if (found := number(value)) is None:
        return False
    return found == wanted and math.copysign(1, found) == math.copysign(1, wanted)


def _signed_quotient(a: int, b: int, bits: int) -> int | None:
    if b == 0 or (a, b) == (-(2 ** (bits - 1)), -1):
        return None
    return abs(a) // abs(b) * (1 if (a < 0) == (b < 0) else -1)


OPERATIONS: dict[str, Callable[..., Any]] = {
    **dict.fromkeys(("spirv.IAdd", "spirv.FAdd"), operator.add),
    **dict.fromkeys(("spirv.ISub", "spirv.FSub"), operator.sub),
    **dict.fromkeys(("spirv.IMul", "spirv.FMul", "spirv.MatrixTimesScalar"), operator.mul),
    **dict.fromkeys(("spirv.SNegate", "spirv.FNegate"), operator.neg),
    "spirv.FDiv": lambda a, b: a / b if b else None,
    "spirv.UDiv": lambda a, b: a // b if b else None,
    "spirv.SDiv": _signed_quotient,
}


def compute(op: str, operands: list[float], matrix: Type) -> float | None:
    """None where SPIR-V leaves the result undefined, or where it would be a NaN."""
    if not matrix.is_float:
        integers = [wrapped(int(n), matrix.bits, op == "spirv.UDiv") for n in operands]
        return OPERATIONS[op](*integers, *[matrix.bits] * (op == "spirv.SDiv"))
    result = OPERATIONS[op](*operands) if matrix.scalar in ("f16", "f32", "f64") else None
    if result is None or math.isnan(result):
        return None
    # An f64 has over twice the digits of an f32, so rounding twice is the same as rounding once.
    return floats.from_bits(floats.to_bits(result, matrix.scalar), matrix.scalar)


def splat(value: float, matrix: Type) -> Operation:
    """An NV matrix has no constants, so it is built from a scalar."""
    if matrix.name != NV_MATRIX:
        return make_constant(value, matrix.text, "spirv")
    scalar = make_constant(value, matrix.scalar, "spirv")
    return make_op("spirv.CompositeConstruct", [scalar], matrix.text)
