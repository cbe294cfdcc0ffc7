"""A tensor is a vector here. An open size has fixed room, and what lies past the size is ABSENT.

So each lane has its own sizes, and an element-wise op carries them along as it does any taint.
A lane whose tensor needs more room is abandoned.
"""

import functools
from collections.abc import Callable, Sequence

import numpy as np

from explorer.evaluate.control import Handler, Lowering
from explorer.evaluate.machine import Machine
from explorer.evaluate.ops.table import adder
from explorer.evaluate.values import ABSENT, Array, Value, chosen, flat, per_lane, rearranged
from explorer.ir.tree import Op
from explorer.ir.types import NoSemanticsError, Type, TypeKind

TENSOR_OPS: dict[str, Handler] = {}
TENSOR_LOWERINGS: dict[str, Callable[[Lowering, Op], None]] = {}
tensor_op = adder(TENSOR_OPS)
Sizes = Sequence[Array | int]


def known(type_: Type) -> Type:
    if type_.kind is not TypeKind.VECTOR:
        raise NoSemanticsError(type_.text)
    return type_


def is_absent(value: Value) -> Array:
    absent = np.zeros((), bool) if value.taint is None else value.taint & ABSENT != 0
    return np.broadcast_arrays(absent, value.bits)[0]


def sizes_of(value: Value, type_: Type) -> list[Array]:
    if not known(type_).open_axes:
        return [np.array([size]) for size in type_.shape]
    is_here, axes = ~is_absent(value), range(1, value.bits.ndim)
    return [is_here.any(tuple(other for other in axes if other != axis)).sum(1) for axis in axes]


def places(shape: Sequence[int]) -> list[Array]:
    """The index of each element along each axis, for all lanes."""
    return [index[None] for index in np.indices(tuple(shape), sparse=True)]


def lanewise(number: Array | int, rank: int) -> Array:
    return per_lane(np.atleast_1d(number), rank + 1)


def inside(indices: Sequence[Array], sizes: Sizes, rank: int) -> Array:
    each = (
        (at >= 0) & (at < lanewise(size, rank)) for at, size in zip(indices, sizes, strict=True)
    )
    return functools.reduce(np.logical_and, each, np.ones((1,) * (rank + 1), bool))


def sized(machine: Machine, value: Value, type_: Type, sizes: Sizes) -> Value:
    """Of that type, from a value that broadcasts to its room."""
    shape = known(type_).shape
    machine.afford(int(np.prod(shape)))
    whole = rearranged(
        lambda a: np.broadcast_to(per_lane(a, len(shape) + 1), (len(a), *shape)), value
    )
    for axis, size in enumerate(map(np.atleast_1d, sizes)):
        if axis in type_.open_axes:
            machine.undefined(size < 0, "a size is negative")
            # With no elements, nothing would show the other sizes.
            machine.abandon((size > shape[axis]) | (size == 0) & (len(shape) > 1))
        else:
            machine.undefined(size != shape[axis], "the tensor has other sizes than its type")
    if not type_.open_axes:
        return whole
    nothing = Value(np.zeros((1, *shape), value.bits.dtype), np.array(ABSENT))
    return choose(inside(places(shape), sizes, len(shape)), whole, nothing)


def choose(where: Array, first: Value, other: Value) -> Value:
    result = chosen(where, first, other)
    return Value(
        result.bits,
        result.taint if result.taint is None or result.taint.any() else None,
        result.slack,
    )


def _positions(shape: Sequence[int], indices: Sequence[Array], rank: int) -> Array:
    position = np.zeros((1,) * (rank + 1), "i8")
    for size, index in zip(shape, indices, strict=True):
        position = position * size + np.clip(index, 0, size - 1)
    return position


def taken(whole: Value, indices: Sequence[Array], shape: Sequence[int]) -> Value:
    """The elements at those indices, which broadcast to `shape` in each lane."""
    if 0 in whole.bits.shape:
        raise NoSemanticsError("a tensor of no elements")
    at = _positions(whole.bits.shape[1:], indices, len(shape)) + np.zeros((1, *shape), "i8")
    return rearranged(lambda a: a[per_lane(np.arange(len(a)), at.ndim), at], flat(whole))


def put(whole: Value, indices: Sequence[Array], new: Value, where: Array) -> Value:
    """With the elements of `new` at those indices, `where` they take part."""
    at = _positions(whole.bits.shape[1:], indices, new.bits.ndim - 1)
    lanes = max(map(len, (at, where, new.bits, whole.bits)))
    at, where = (np.broadcast_to(own, (lanes, *new.bits.shape[1:])) for own in (at, where))
    target = np.nonzero(where)[0], at[where]

    def write(old: Array, part: Array) -> Array:
        result = np.broadcast_to(old, (lanes, *old.shape[1:])).copy()
        result.reshape(lanes, -1)[target] = np.broadcast_to(part, where.shape)[where]
        return result

    return rearranged(write, whole, new)


def without_room(value: Value) -> Value:
    """Absent elements become one fixed word, so that a digest tells sizes apart."""
    return choose(~is_absent(value), value, Value(np.full(value.bits[:1].shape, 0xA5, "u8")))


def same_sizes(handler: Handler, machine: Machine, op: Op, *values: Value) -> Value:
    """For an element-wise op on tensors of open sizes."""
    first, *others = (v for v, t in zip(values, op.operand_types, strict=True) if t.open_axes)
    for other in others:
        machine.abandon(is_absent(first) != is_absent(other))
    return handler(machine, op, *values)
