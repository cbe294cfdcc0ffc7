"""Matrices whose elements are all one constant, and arithmetic on such elements."""

import math
import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from xdsl.ir import Operation, SSAValue

from explorer.dialects.coopmatrix import Matrix, matrix_of
from explorer.dialects.opaque import constant_text, name_of, opaque, text
from explorer.rules.rule import Changes

_FLOATS = {"f16": np.float16, "f32": np.float32, "f64": np.float64}


def fill_of(value: SSAValue) -> SSAValue | None:
    """The scalar that a CompositeConstruct spreads over a matrix."""
    op = value.owner
    if isinstance(op, Operation) and name_of(op) == "spirv.CompositeConstruct":
        return op.operands[0] if matrix_of(value.type) else None
    return None


def number(value: SSAValue) -> float | None:
    """A constant scalar, or the element of a constant matrix. Integers are unsigned here."""
    matrix = matrix_of(value.type)
    element = matrix.element if matrix else text(value.type)
    if (written := constant_text(fill_of(value) or value)) is None:
        return None
    written = written.removeprefix("dense<").removesuffix(">")
    if "f" not in element:
        return int(written) % 2 ** int(element.lstrip("sui")) if element != "i1" else None
    if not written.startswith("0x"):
        return float(_FLOATS.get(element, np.float64)(written))
    if element not in _FLOATS:
        return math.nan  # unknown, and no rule fires on a NaN
    width = np.dtype(_FLOATS[element]).itemsize
    return float(np.array(int(written, 16), f"u{width}").view(_FLOATS[element]))


def is_number(value: SSAValue, wanted: float) -> bool:
    """0.0 and -0.0 are different numbers."""
    found = number(value)
    return found is not None and (found, math.copysign(1, found)) == (
        wanted,
        math.copysign(1, wanted),
    )


def _signed(value: float, bits: int) -> int:
    return (int(value) + 2 ** (bits - 1)) % 2**bits - 2 ** (bits - 1)


def _signed_quotient(a: int, b: int, bits: int) -> int | None:
    a, b = _signed(a, bits), _signed(b, bits)
    if b == 0 or (a, b) == (-(2 ** (bits - 1)), -1):
        return None
    return abs(a) // abs(b) * (1 if (a < 0) == (b < 0) else -1)


OPERATIONS: dict[str, Callable[..., Any]] = {
    **dict.fromkeys(("IAdd", "FAdd"), operator.add),
    **dict.fromkeys(("ISub", "FSub"), operator.sub),
    **dict.fromkeys(("IMul", "FMul", "MatrixTimesScalar"), operator.mul),
    **dict.fromkeys(("SNegate", "FNegate"), operator.neg),
    "FDiv": lambda a, b: a / b if b else None,
    "UDiv": lambda a, b: a // b if b else None,
    "SDiv": _signed_quotient,
}


def compute(mnemonic: str, operands: list[float], matrix: Matrix) -> float | None:
    """None where SPIR-V leaves the result undefined, or where it would be a NaN."""
    if matrix.is_integer:
        return OPERATIONS[mnemonic](*operands, *([matrix.bits] if mnemonic == "SDiv" else []))
    if matrix.element not in _FLOATS:
        return None
    with np.errstate(all="ignore"):
        result = OPERATIONS[mnemonic](*map(_FLOATS[matrix.element], operands))
    return None if result is None or np.isnan(result) else float(result)


def literal(value: float, matrix: Matrix) -> str:
    if matrix.is_integer:
        is_unsigned = matrix.element.startswith("u")
        return str(int(value) % 2**matrix.bits if is_unsigned else _signed(value, matrix.bits))
    bits = np.array(value, _FLOATS[matrix.element]).view(f"u{matrix.bits // 8}")
    return f"0x{int(bits):X}"


def replace_by_splat(op: Operation, value: float, changes: Changes) -> None:
    """An NV matrix has no constants, so it is built from a scalar."""
    type_, matrix = text(op.results[0].type), matrix_of(op.results[0].type)
    assert matrix is not None
    written = literal(value, matrix)
    if matrix.use:
        splat = opaque("spirv.Constant", [], [type_], value=f"dense<{written}> : {type_}")
    else:
        scalar = opaque(
            "spirv.Constant", [], [matrix.element], value=f"{written} : {matrix.element}"
        )
        splat = opaque(
            "spirv.CompositeConstruct", list(changes.insert(scalar, op).results), [type_]
        )
    changes.replace(op, splat)
