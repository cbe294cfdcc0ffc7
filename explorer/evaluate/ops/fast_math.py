"""What fast-math flags let a compiler do to one op's result, from LLVM's LangRef."""

import functools
import operator
from collections.abc import Sequence

import numpy as np

from explorer.evaluate.values import Array
from explorer.ir import floats
from explorer.ir.attributes import flags
from explorer.ir.tree import Op

LOOSE = frozenset({"reassoc", "arcp", "contract", "afn"})
_SPIRV_FLAGS = {
    "NotNaN": "nnan",
    "NotInf": "ninf",
    "NSZ": "nsz",
    "AllowRecip": "arcp",
    "AllowContractFastINTEL": "contract",
    "AllowReassocINTEL": "reassoc",
    "Fast": "fast",
}
_SUMS = ("addf", "subf", "FAdd", "FSub", ".add", ".sub")
_PRODUCTS, _QUOTIENTS, _FUSED = ("mulf", "FMul", "Scalar"), ("divf", "FDiv"), ("fma", "Fma")
_ULPS = 2


def fast_math(op: Op) -> frozenset[str]:
    in_spirv = flags(op, "fp_fast_math_mode")
    found = flags(op, "fastmath") | {_SPIRV_FLAGS.get(flag, "") for flag in in_spirv}
    return LOOSE | {"nnan", "ninf", "nsz"} if "fast" in found else found


@functools.lru_cache(8)
def _contracting_users(function: Op) -> dict[str, set[str]]:
    found: dict[str, set[str]] = {}
    for op in function.walk():
        for name in op.operands if "contract" in fast_math(op) else ():
            found.setdefault(name, set()).add(op.name)
    return found


def _may_fuse(op: Op) -> bool:
    """It takes two ops with the flag, of which the first is no sum."""
    if not (op.results and op.parent):
        return True
    users = _contracting_users(op.function or op.parent).get(op.results[0], set())
    return bool(users - {op.name})


def usable_flags(op: Op, promised: frozenset[str]) -> frozenset[str]:
    """Those of its flags that can change this op's result."""
    usable = promised & LOOSE
    if op.name.endswith(_SUMS):
        return usable & {"reassoc"}
    if not op.name.endswith(_QUOTIENTS):
        usable -= {"arcp", "afn"} if op.name.endswith(_PRODUCTS) else {"arcp"}
    return usable - {"contract"} if "contract" in usable and not _may_fuse(op) else usable


def _is_extreme(array: Array, most: float) -> Array:
    return (abs(array) > most) | (array != 0) & (abs(array) < 1 / most)


def allowance(
    op: Op, promised: frozenset[str], arrays: Sequence[Array], result: Array
) -> Array | None:
    """How far from `result` the op may be. It is infinite where a rearranged op may overflow."""
    if not (usable := usable_flags(op, promised)):
        return None
    name, is_reordered = op.types[0].scalar, "reassoc" in usable
    most, size = floats.format_of(name).largest, abs(result)
    is_plain = functools.reduce(operator.and_, (np.isfinite(x) & (x != 0) for x in arrays))
    is_open = ~np.isfinite(result) & (is_plain | is_reordered)
    if "arcp" in usable:
        is_open = is_open | is_plain & _is_extreme(arrays[1], most / 4)
    if is_reordered and op.name.endswith((*_SUMS, *_FUSED)):
        # In another order, each term meets others than the one that cancels it here.
        size = 2 * (abs(functools.reduce(operator.mul, arrays[:-1])) + abs(arrays[-1]))
        is_open = is_open | ~(size < most / 2)
    if is_reordered and op.name.endswith((*_PRODUCTS, *_QUOTIENTS, *_FUSED)):
        for array in (*arrays[:2], result):
            is_open = is_open | _is_extreme(array, most ** (1 / 3))
    return np.where(
        is_open, np.inf, np.where(np.isfinite(size), _ULPS * floats.spacing(size, name), 0)
    )
