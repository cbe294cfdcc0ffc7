"""The tensor dialect, and transfers between tensors and vectors."""

import functools
import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from explorer.evaluate.machine import Machine
from explorer.evaluate.ops.accesses import transfer_mask
from explorer.evaluate.ops.composites import poison
from explorer.evaluate.ops.memrefs import mixed
from explorer.evaluate.ops.table import HANDLERS
from explorer.evaluate.ops.vectors import broadcast
from explorer.evaluate.tensors.sizes import (
    Sizes,
    choose,
    inside,
    known,
    lanewise,
    places,
    put,
    sized,
    sizes_of,
    taken,
    tensor_op,
)
from explorer.evaluate.values import (
    UNKNOWN,
    Array,
    Value,
    also_tainted,
    rearranged,
    shaped,
    tainted,
    uniform,
    wrap,
)
from explorer.ir import affine
from explorer.ir.attributes import integer, integer_lists, integers, segments
from explorer.ir.lexer import items
from explorer.ir.tree import Op
from explorer.ir.types import Type


def stated_sizes(machine: Machine, type_: Type, dynamic: Sequence[Value]) -> list[Any]:
    machine.rely_on("a size", *dynamic)
    stated = [-1 if axis in type_.open_axes else n for axis, n in enumerate(known(type_).shape)]
    return mixed(stated, dynamic, -1)


@tensor_op("tensor.empty ub.poison")
def _empty(machine: Machine, op: Op, *dynamic: Value) -> Value:
    """What it holds may become anything."""
    type_ = op.types[0]
    if op.name == "ub.poison":
        machine.abandon(np.array([bool(type_.open_axes)]))
        return poison(machine, op)
    return sized(machine, poison(machine, op), type_, stated_sizes(machine, type_, dynamic))


@tensor_op("tensor.splat")
def _splat(machine: Machine, op: Op, value: Value, *dynamic: Value) -> Value:
    return sized(machine, value, op.types[0], stated_sizes(machine, op.types[0], dynamic))


@tensor_op("tensor.from_elements")
def _from_elements(_: Machine, op: Op, *parts: Value) -> Value:
    shape = known(op.types[0]).shape
    return (
        shaped(rearranged(lambda *each: np.stack(each, 1), *parts), shape)
        if parts
        else _none(shape)
    )


def _none(shape: tuple[int, ...]) -> Value:
    return Value(np.zeros((1, *shape), "u8"))


@tensor_op("tensor.rank")
def _rank(_: Machine, op: Op, __: Value) -> Value:
    return uniform(len(known(op.operand_types[0]).shape))


@tensor_op("tensor.dim")
def _dim(machine: Machine, op: Op, whole: Value, axis: Value) -> Value:
    sizes = sizes_of(whole, op.operand_types[0])
    machine.rely_on("the dimension", axis)
    machine.undefined(axis.bits >= len(sizes), "the tensor has no such dimension")
    found = sum((size * (axis.bits == at) for at, size in enumerate(sizes)), np.zeros(1, "i8"))
    is_unknown = np.zeros(1, bool)
    if op.operand_types[0].open_axes and whole.taint is not None:
        is_unknown = (whole.taint & UNKNOWN).reshape(len(whole.taint), -1).min(1) > 0
    return also_tainted(Value(wrap(found, 64)), tainted(None, is_unknown, UNKNOWN))


def _element(machine: Machine, whole: Value, type_: Type, indices: Sequence[Value]) -> list[Array]:
    machine.rely_on("an index", *indices)
    arrays = [index.signed for index in indices]
    machine.undefined(~inside(arrays, sizes_of(whole, type_), 0), "an index is out of bounds")
    return arrays


@tensor_op("tensor.extract")
def _extract(machine: Machine, op: Op, whole: Value, *indices: Value) -> Value:
    return taken(whole, _element(machine, whole, op.operand_types[0], indices), ())


@tensor_op("tensor.insert")
def _insert(machine: Machine, op: Op, new: Value, whole: Value, *indices: Value) -> Value:
    return put(whole, _element(machine, whole, op.types[0], indices), new, np.ones(1, bool))


@tensor_op("tensor.cast")
def _cast(machine: Machine, op: Op, whole: Value) -> Value:
    shape, sizes = known(op.types[0]).shape, sizes_of(whole, op.operand_types[0])
    machine.afford(math.prod(shape))
    return sized(machine, taken(whole, places(shape), shape), op.types[0], sizes)


@tensor_op("tensor.bitcast")
def _bitcast(machine: Machine, op: Op, whole: Value) -> Value:
    return HANDLERS["arith.bitcast"](machine, op, whole)


def _slice(
    machine: Machine, op: Op, groups: Sequence[Sequence[Value]], limits: Sizes, part: Type
) -> tuple[list[Array], list[Any]]:
    """The indices in the whole tensor of the elements of a `part`, and the part's sizes."""
    machine.rely_on("the slice", *(value for group in groups for value in group))
    keys = ("static_offsets", "static_sizes", "static_strides")
    offsets, sizes, steps = (mixed(integers(op, k), g) for k, g in zip(keys, groups, strict=True))
    rank, static = len(known(part).shape), integers(op, "static_sizes")
    indices, kept, own = [], [], places(part.shape)
    for axis, (start, size, step, limit) in enumerate(
        zip(offsets, sizes, steps, limits, strict=True)
    ):
        last = start + (size - 1.0) * step
        is_outside = (start < 0) | (last < 0) | (start >= limit) | (last >= limit)
        machine.undefined((size < 0) | (size > 0) & is_outside, "the slice is out of bounds")
        machine.abandon((size == 0) & ((start < 0) | (start > limit)))
        is_wanted = len(kept) < rank and part.shape[len(kept)] == 1
        if static[axis] == 1 and not is_wanted and len(static) - axis > rank - len(kept):
            indices.append(lanewise(start, rank))
        else:
            indices.append(lanewise(start, rank) + own[len(kept)] * lanewise(step, rank))
            kept.append(size)
    return indices, kept


@tensor_op("tensor.extract_slice")
def _extract_slice(machine: Machine, op: Op, *values: Value) -> Value:
    limits, part = sizes_of(values[0], op.operand_types[0]), op.types[0]
    indices, sizes = _slice(machine, op, segments(op, values)[1:], limits, part)
    return sized(machine, taken(values[0], indices, part.shape), part, sizes)


def slice_places(machine: Machine, op: Op, values: Sequence[Value]) -> tuple[list[Array], Array]:
    """Of an op that inserts a slice: where each element goes, and which take part."""
    (part, whole), (new, old) = op.operand_types[:2], values[:2]
    indices, sizes = _slice(machine, op, segments(op, values)[2:], sizes_of(old, whole), part)
    for own, stated in zip(sizes_of(new, part), sizes, strict=True):
        machine.undefined(own != stated, "the slice has other sizes than the tensor")
    for step in mixed(integers(op, "static_strides"), segments(op, values)[-1]):
        machine.abandon(np.atleast_1d(step == 0))
    return indices, inside(places(part.shape), sizes, len(part.shape))


@tensor_op("tensor.insert_slice")
def _insert_slice(machine: Machine, op: Op, *values: Value) -> Value:
    indices, where = slice_places(machine, op, values)
    return put(values[1], indices, values[0], where)


def _reshaped(machine: Machine, op: Op, whole: Value, sizes: Sizes) -> Value:
    old, shape = sizes_of(whole, op.operand_types[0]), known(op.types[0]).shape
    differs = np.atleast_1d(math.prod(old) != math.prod(sizes))
    machine.undefined(differs, "the sizes do not multiply to the old ones")
    position, indices = np.zeros((1,) * (len(shape) + 1), "i8"), []
    for index, size in zip(places(shape), sizes, strict=True):
        position = position * lanewise(size, len(shape)) + index
    for size in reversed(old):
        position, index = np.divmod(position, np.maximum(lanewise(size, len(shape)), 1))
        indices.insert(0, index)
    return sized(machine, taken(whole, indices, shape), op.types[0], sizes)


@tensor_op("tensor.collapse_shape")
def _collapse(machine: Machine, op: Op, whole: Value) -> Value:
    old, groups = sizes_of(whole, op.operand_types[0]), integer_lists(op, "reassociation")
    return _reshaped(machine, op, whole, [math.prod(old[at] for at in group) for group in groups])


@tensor_op("tensor.expand_shape")
def _expand(machine: Machine, op: Op, whole: Value, *dynamic: Value) -> Value:
    machine.rely_on("a size", *dynamic)
    sizes, groups = (
        mixed(integers(op, "static_output_shape"), dynamic),
        integer_lists(op, "reassociation"),
    )
    for old, group in zip(sizes_of(whole, op.operand_types[0]), groups, strict=True):
        differs = old != math.prod(sizes[at] for at in group)
        machine.undefined(differs, "the sizes do not multiply to the old one")
    return _reshaped(machine, op, whole, sizes)


@tensor_op("tensor.reshape")
def _reshape(machine: Machine, op: Op, whole: Value, sizes: Value) -> Value:
    machine.rely_on("a size", sizes)
    return _reshaped(machine, op, whole, list(sizes.bits.astype("i8").T))


@tensor_op("tensor.concat")
def _concat(machine: Machine, op: Op, *parts: Value) -> Value:
    axis, shape = integer(op, "dim"), known(op.types[0]).shape
    sizes, result = sizes_of(parts[0], op.operand_types[0]), None
    sizes[axis] = np.zeros(1, "i8")
    for part, type_ in zip(parts, op.operand_types, strict=True):
        own, indices = sizes_of(part, type_), places(shape)
        for other in set(range(len(shape))) - {axis}:
            machine.undefined(own[other] != sizes[other], "the tensors differ in size")
        indices[axis] = indices[axis] - lanewise(sizes[axis], len(shape))
        moved, sizes[axis] = taken(part, indices, shape), sizes[axis] + own[axis]
        result = moved if result is None else choose(indices[axis] >= 0, moved, result)
    assert result is not None
    return sized(machine, result, op.types[0], sizes)


def _transferred(
    machine: Machine,
    op: Op,
    sizes: Sizes,
    starts: Sequence[Value],
    masks: Sequence[Value],
    vector: Type,
) -> tuple[list[Array], Array]:
    """The indices of the vector's elements, and which take part."""
    machine.rely_on("an index", *starts)
    machine.need_exactly(*masks)
    names, results = affine.parts(op.attributes["permutation_map"])
    rank, indices = len(vector.shape), [lanewise(at.signed, len(vector.shape)) for at in starts]
    where = transfer_mask(op, masks[0]) if masks else np.ones((1,) * (rank + 1), bool)
    promises = items(op.attributes["in_bounds"])
    for result, steps, promise in zip(results, places(vector.shape), promises, strict=True):
        if result in names:
            axis = names.index(result)
            indices[axis] = indices[axis] + steps
            where = where & ((indices[axis] < lanewise(sizes[axis], rank)) | (promise == "true"))
    machine.undefined(where & ~inside(indices, sizes, rank), "an index is out of bounds")
    return indices, where


def _on_tensors(handler: Any, at: int, machine: Machine, op: Op, *values: Value) -> Any:
    is_tensor = op.operand_types[at].name == "tensor"
    return (handler if is_tensor else HANDLERS[op.name])(machine, op, *values)


def _read(machine: Machine, op: Op, *values: Value) -> Value:
    (whole,), starts, (padding,), masks = segments(op, values)
    sizes, vector = sizes_of(whole, op.operand_types[0]), op.types[0]
    indices, where = _transferred(machine, op, sizes, starts, masks, vector)
    return choose(where, taken(whole, indices, vector.shape), broadcast(padding, vector.shape))


def _write(machine: Machine, op: Op, *values: Value) -> Value:
    (new,), (whole,), starts, masks = segments(op, values)
    sizes = sizes_of(whole, op.operand_types[1])
    indices, where = _transferred(machine, op, sizes, starts, masks, op.operand_types[0])
    return put(whole, indices, new, where)


tensor_op("vector.transfer_read")(functools.partial(_on_tensors, _read, 0))
tensor_op("vector.transfer_write")(functools.partial(_on_tensors, _write, 1))
