"""What Vulkan lets a driver do to floats by default, and how a shader forbids it.

From "Precision and Operation of SPIR-V Instructions" and "Evaluation of Expressions".
"""

import functools
from dataclasses import replace
from enum import Flag, auto

import numpy as np

from explorer.evaluate.control import Handler
from explorer.evaluate.machine import Machine
from explorer.evaluate.ops.table import PURE
from explorer.evaluate.values import UNKNOWN, Value, numbers, tainted
from explorer.ir import floats
from explorer.ir.attributes import vce_in, word
from explorer.ir.tree import Op
from explorer.ir.types import Type

_MOVES = ("Composite", "VectorShuffle", "Dynamic", "Bitcast", "Select", "Transpose", "Constant")
_RELAXED_RANGE, _RELAXED_ERROR = 2.0**14, 2.0**-10


class Liberty(Flag):
    REARRANGING = auto()
    IGNORING_SPECIALS = auto()
    """The sign of a zero, infinities and NaNs."""
    FLUSHING = auto()


_FORBIDDEN_BY = {
    "ContractionOff": Liberty.REARRANGING,
    "SignedZeroInfNanPreserve": Liberty.IGNORING_SPECIALS,
    "DenormPreserve": Liberty.FLUSHING,
}


@functools.lru_cache(8)
def _of_module(module: Op) -> Liberty:
    """OpenCL allows none. A mode of any entry point is taken to hold for all, at every width."""
    vce = vce_in(module.attributes.get("vce_triple", ""))
    if word(module, "memory_model") == "OpenCL" or (vce and "Kernel" in vce.capabilities):
        return Liberty(0)
    found = ~Liberty(0)
    for op in module.body.ops:
        if op.name == "spirv.ExecutionMode":
            found &= ~_FORBIDDEN_BY.get(word(op, "execution_mode"), Liberty(0))
    return found


def liberties_of(op: Op) -> Liberty:
    is_arithmetic = op.name.startswith("spirv.") and op.name in PURE and op.operands
    if not is_arithmetic or op.name.startswith("spirv.CL.") or any(m in op.name for m in _MOVES):
        return Liberty(0)
    if not any(type_.is_float for type_ in (*op.operand_types, *op.types)):
        return Liberty(0)
    module = next((own for own in op.ancestors() if own.name == "spirv.module"), None)
    found = _of_module(module) if module else ~Liberty(0)
    if "fp_fast_math_mode" in op.attributes:
        return found & Liberty.FLUSHING
    is_pinned = {"no_contraction", "fp_rounding_mode"} & op.attributes.keys()
    return found & ~Liberty.REARRANGING if is_pinned else found


def _blurred(value: Value, type_: Type, op: Op, liberties: Liberty) -> Value:
    if not type_.is_float:
        return value
    size, taint = abs(numbers(value, type_)), value.taint
    least = 2.0 ** (1 - floats.format_of(type_.scalar).bias)
    # Twice its size, so that zero lies inside the range.
    slack = np.where((size < least) & (Liberty.FLUSHING in liberties), 2 * size, 0)
    if "relaxed_precision" in op.attributes:
        error = np.maximum(size * _RELAXED_ERROR, 1 / _RELAXED_RANGE)
        slack = np.where(size < _RELAXED_RANGE, error, np.inf)
    if Liberty.IGNORING_SPECIALS in liberties:
        taint = tainted(taint, ~np.isfinite(size), UNKNOWN)
    return Value(value.bits, taint, slack if value.slack is None else slack + value.slack)


def _freely(
    handler: Handler, liberties: Liberty, machine: Machine, op: Op, *values: Value
) -> Value:
    flags = ["reassoc", "arcp"] * (Liberty.REARRANGING in liberties)
    flags += ["nsz"] * (Liberty.IGNORING_SPECIALS in liberties)
    flagged = replace(op, attributes={**op.attributes, "fastmath": f"<{','.join(flags)}>"})
    pairs = zip(values, op.operand_types, strict=True)
    operands = [_blurred(value, type_, op, liberties) for value, type_ in pairs]
    return _blurred(handler(machine, flagged, *operands), op.types[0], op, liberties)


@functools.lru_cache(8)
def _in_expressions(function: Op) -> set[Op]:
    """It takes two ops to rearrange."""
    free = [op for op in function.walk() if Liberty.REARRANGING in liberties_of(op)]
    made, used = (
        {name for op in free for name in getattr(op, key)} for key in ("results", "operands")
    )
    return {op for op in free if made & {*op.operands} or used & {*op.results}}


def with_vulkans_defaults(handler: Handler, op: Op, may_rearrange: bool) -> Handler:
    may_rearrange = may_rearrange and op in _in_expressions(op.function or op)
    liberties = liberties_of(op) if may_rearrange else liberties_of(op) & ~Liberty.REARRANGING
    return functools.partial(_freely, handler, liberties) if liberties else handler
