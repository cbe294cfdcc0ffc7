"""A value in every lane. Whatever its type, it is an array of unsigned words, lanes first."""

import functools
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from explorer.ir import floats
from explorer.ir.types import Type

Array = np.ndarray
POISON, UNKNOWN = np.uint8(1), np.uint8(2)
"""Poison may become anything. Of an unknown value, we cannot say which the specification allows."""
ABSENT = np.uint8(4)
"""An element past the open size of a tensor."""
_MASKS = [np.array((1 << bits) - 1, "u8") for bits in range(64)]
"""NumPy would convert a Python integer anew for each op."""


@dataclass(slots=True, eq=False)
class Value:
    bits: np.ndarray
    """uint64, or Python integers for a type wider than that. A first size of 1 serves all lanes."""
    taint: np.ndarray | None = None
    slack: np.ndarray | None = None
    """How far from this a float may rightly be. Both of these broadcast to `bits`."""

    @property
    def signed(self) -> np.ndarray:
        """Of an index, or of a memref's fields."""
        return self.bits.view("i8")


def wrap(numbers: np.ndarray, bits: int) -> np.ndarray:
    """Any integers or truth values, modulo 2^bits."""
    if bits > 64:
        return numbers.astype(object) & (1 << bits) - 1
    if numbers.dtype.hasobject:
        return (numbers & (1 << bits) - 1).astype("u8")
    numbers = numbers.astype("u8", copy=False)
    return numbers if bits == 64 else numbers & _MASKS[bits]


def signed(words: np.ndarray, bits: int) -> np.ndarray:
    if bits == 64:
        return words.view("i8")
    half = 1 << bits >> 1
    extended = (words ^ half) - half
    return extended if bits > 64 else extended.view("i8")


def uniform(number: int, bits: int = 64) -> Value:
    return Value(np.array([number % (1 << bits)], "u8" if bits <= 64 else object))


def numbers(value: Value, type_: Type, is_signed: bool = True) -> np.ndarray:
    if type_.is_float:
        return floats.decode(value.bits, type_.scalar)
    return signed(value.bits, type_.bits) if is_signed else value.bits


def words(values: np.ndarray, type_: Type) -> np.ndarray:
    return floats.encode(values, type_.scalar) if type_.is_float else wrap(values, type_.bits)


def taint_of(*values: Value) -> np.ndarray | None:
    found = None
    for value in values:
        if value.taint is not None:
            found = value.taint if found is None else found | value.taint
    return found


def tainted(taint: np.ndarray | None, where: np.ndarray, kind: np.uint8) -> np.ndarray | None:
    if not where.any():
        return taint
    return where * kind if taint is None else taint | where * kind


def lane_taint(*values: Value) -> np.ndarray | None:
    """For each lane, that of any element."""
    taints = (value.taint for value in values if value.taint is not None)
    found = [np.bitwise_or.reduce(taint.reshape(len(taint), -1), axis=1) for taint in taints]
    return functools.reduce(np.bitwise_or, found) if found else None


def per_lane(array: np.ndarray, rank: int) -> np.ndarray:
    """With sizes of 1 added, to broadcast against an array of `rank` dimensions."""
    return array.reshape(array.shape + (1,) * (rank - array.ndim))


def also_tainted(value: Value, taint: np.ndarray | None) -> Value:
    if taint is None:
        return value
    taint = per_lane(taint, value.bits.ndim)
    taint = taint if value.taint is None else taint | value.taint
    return Value(np.broadcast_arrays(value.bits, taint)[0], taint, value.slack)


def rearranged(move: Callable[..., np.ndarray], *values: Value) -> Value:
    """For an op that only moves elements. `move` gets arrays with equal numbers of lanes."""
    lanes = max(len(value.bits) for value in values)

    def moved(parts: Sequence[np.ndarray | None], dtype: str) -> np.ndarray | None:
        if all(part is None for part in parts):
            return None
        whole = (
            _spread(np.zeros((), dtype) if part is None else part, (lanes, *value.bits.shape[1:]))
            for part, value in zip(parts, values, strict=True)
        )
        return move(*whole)

    bits = moved([value.bits for value in values], "u8")
    assert bits is not None
    taints, slacks = [value.taint for value in values], [value.slack for value in values]
    return Value(bits, moved(taints, "u1"), moved(slacks, "f8"))


def _spread(array: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    return array if array.shape == shape else np.broadcast_to(array, shape)


def chosen(condition: np.ndarray, first: Value, other: Value) -> Value:
    condition = per_lane(condition, first.bits.ndim)
    return rearranged(lambda a, b: np.where(condition, a, b), first, other)


def in_lanes(value: Value, lanes: np.ndarray) -> Value:
    return value if len(value.bits) == 1 else rearranged(lambda array: array[lanes], value)


def shaped(value: Value, shape: tuple[int, ...]) -> Value:
    return rearranged(lambda array: array.reshape(len(array), *shape), value)


def flat(value: Value) -> Value:
    return shaped(value, (value.bits[0].size if value.bits.ndim > 1 else 1,))
