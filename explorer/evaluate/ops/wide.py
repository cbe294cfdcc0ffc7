"""f80 and f128, which float64 cannot hold. They are only made, widened and passed on."""

import functools
from fractions import Fraction

import numpy as np

from explorer.evaluate.control import Handler
from explorer.evaluate.machine import Machine
from explorer.evaluate.ops.composites import filled
from explorer.evaluate.values import Value, numbers
from explorer.ir.constants import written_numbers
from explorer.ir.tree import Op
from explorer.ir.types import NoSemanticsError, Type

_PRECISION = {"f80": 64, "f128": 113}
"""f80 stores its leading bit, and f128 does not."""
_BIAS, _EXPONENT_BITS = 16383, 15


def _word(size: Fraction, is_negative: bool, type_: Type) -> int:
    """Rounded to the nearest, ties to even."""
    precision, stored = _PRECISION[type_.scalar], type_.bits - 1 - _EXPONENT_BITS
    if not size:
        return is_negative << type_.bits - 1
    exponent = size.numerator.bit_length() - size.denominator.bit_length()
    exponent -= size < Fraction(2) ** exponent
    significand = round(size * Fraction(2) ** (precision - 1 - exponent))
    carry = significand >> precision
    if not 0 < (biased := exponent + carry + _BIAS) <= 2 * _BIAS:
        raise NoSemanticsError(f"so extreme a number of the type {type_.scalar}")
    return is_negative << type_.bits - 1 | biased << stored | (significand >> carry) % 2**stored


def _constant(machine: Machine, op: Op) -> Value:
    type_, texts = op.types[0], written_numbers(op.attributes["value"])
    if not texts or any("x" in text for text in texts):
        raise NoSemanticsError(f"the type {type_.scalar}")
    words = [_word(abs(Fraction(text)), text[0] == "-", type_) for text in texts]
    return filled(machine, np.array(words, object), type_)


def _widened(source: Type, result: Type, word: int) -> int:
    if source.scalar == "f80":
        biased, is_negative = word >> 64 & 2**_EXPONENT_BITS - 1, bool(word >> 79)
        size = word % 2**64 * Fraction(2) ** (biased - _BIAS - 63)
        return _word(size, is_negative, result)
    number = numbers(Value(np.array([word], "u8")), source)[0]
    if not np.isfinite(number):
        raise NoSemanticsError(f"the type {result.scalar}")
    return _word(abs(Fraction(number)), bool(np.signbit(number)), result)


def _extend(_: Machine, op: Op, value: Value) -> Value:
    each = np.frompyfunc(functools.partial(_widened, op.operand_types[0], op.types[0]), 1, 1)
    return Value(np.asarray(each(value.bits.astype(object))), value.taint)


def wide_handler(op: Op) -> Handler | None:
    is_wide = op.types and op.types[0].scalar in _PRECISION
    return {"arith.constant": _constant, "arith.extf": _extend}.get(op.name) if is_wide else None
