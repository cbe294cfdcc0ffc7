"""Memrefs and their views. A memref's value is its base address, offset, sizes and strides."""

import functools
import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from explorer.evaluate.machine import Machine
from explorer.evaluate.ops.table import effect, pure
from explorer.evaluate.values import (
    Array,
    Value,
    also_tainted,
    lane_taint,
    per_lane,
    rearranged,
    uniform,
)
from explorer.hardware.tensor_map import DYNAMIC
from explorer.ir import affine
from explorer.ir.attributes import integer_lists, integers, segments
from explorer.ir.tree import Op
from explorer.ir.types import NoSemanticsError, Type, TypeKind


@dataclass(frozen=True)
class Memref:
    base: Any
    offset: Any
    sizes: Sequence[Any]
    strides: Sequence[Any]

    @classmethod
    def of(cls, value: Value) -> "Memref":
        base, offset, *rest = value.signed.T
        return cls(base, offset, rest[: len(rest) // 2], rest[len(rest) // 2 :])

    @classmethod
    def dense(cls, base: Any, sizes: Sequence[Any]) -> "Memref":
        return cls(base, 0, sizes, [math.prod(sizes[axis + 1 :]) for axis in range(len(sizes))])

    @classmethod
    def laid_out(cls, base: Any, sizes: Sequence[Any], type_: Type, gap: Any = 0) -> "Memref":
        """As the type says. Where it leaves that open: by rows, with a `gap` if it has a layout."""
        gap, (*strides, offset) = gap * bool(type_.layout), static_layout(type_)
        pairs = zip(strides, cls.dense(base, sizes).strides, strict=True)
        strides = [own * (1 + gap) if stated is None else stated for stated, own in pairs]
        return cls(base, gap if offset is None else offset, sizes, strides)

    def value(self, *sources: Value) -> Value:
        fields = map(np.atleast_1d, (self.base, self.offset, *self.sizes, *self.strides))
        bits = np.stack(np.broadcast_arrays(*fields), 1).astype("u8")
        return also_tainted(Value(bits), lane_taint(*sources))

    def addresses(self, indices: Sequence[Array], size: int, rank: int = 1) -> Array:
        """The indices have `rank` dimensions, lanes first."""
        position = per_lane(self.offset, rank)
        for index, stride in zip(indices, self.strides, strict=True):
            position = position + index * per_lane(stride, rank)
        return per_lane(self.base, rank) + position * size

    def shape(self, machine: Machine) -> tuple[int, ...]:
        """The largest among the running lanes."""
        running = machine.mask & machine.alive
        return tuple(int(np.max(size * running, initial=0)) for size in self.sizes)


def static_layout(type_: Type) -> list[int | None]:
    """The strides and then the offset, with None for those that the type leaves open."""
    if not type_.layout:
        inner = [type_.shape[axis + 1 :] for axis in range(len(type_.shape))]
        return [*(None if -1 in sizes else math.prod(sizes) for sizes in inner), 0]
    if type_.strides is None:
        raise NoSemanticsError(f"the layout {type_.layout}")
    return list(type_.strides)


def at_lane(array: Array, lane: int) -> Any:
    return array[lane if len(array) > 1 else 0]


def outside(memref: Memref, indices: Sequence[Array], rank: int) -> list[Array]:
    pairs = zip(indices, memref.sizes, strict=True)
    return [(index < 0) | (index >= per_lane(size, rank)) for index, size in pairs]


def check_bounds(
    machine: Machine, memref: Memref, indices: Sequence[Array], where: Array | None = None
) -> None:
    if not indices:
        return
    is_outside = functools.reduce(np.logical_or, outside(memref, indices, indices[0].ndim))
    is_outside = is_outside if where is None else is_outside & where
    if is_outside.any():

        def reason(lane: int) -> str:
            first = int(np.argmax(at_lane(is_outside, lane)))
            whole = (np.broadcast_to(index, is_outside.shape) for index in indices)
            index = ", ".join(str(np.ravel(at_lane(array, lane))[first]) for array in whole)
            sizes = "x".join(str(at_lane(size, lane)) for size in memref.sizes)
            return f"an access out of bounds: [{index}] in a memref of {sizes}"

        machine.fault(is_outside, reason)


def locate(machine: Machine, type_: Type, whole: Value, indices: Sequence[Value]) -> Array:
    """The address of one element, which must be inside the memref."""
    machine.rely_on("the address", whole, *indices)
    memref, arrays = Memref.of(whole), [index.signed for index in indices]
    check_bounds(machine, memref, arrays)
    return memref.addresses(arrays, type_.element.size)


def spread(addresses: Array, type_: Type) -> Array:
    """The address of each scalar of a vector that starts at each address."""
    if not type_.shape:
        return addresses
    steps = np.arange(math.prod(type_.shape)).reshape(type_.shape) * type_.element.size
    return per_lane(addresses, addresses.ndim + steps.ndim) + steps


def scalar_of(type_: Type) -> Type:
    """What a memref is made of."""
    element = type_.element
    if element.kind not in (TypeKind.SCALAR, TypeKind.VECTOR):
        raise NoSemanticsError(type_.text)
    return element.element


def mixed(static: Sequence[int], dynamic: Sequence[Value], hole: int = DYNAMIC) -> list[Any]:
    rest = iter(dynamic)
    return [next(rest).signed if entry == hole else entry for entry in static]


@effect("memref.alloc memref.alloca")
def allocate(machine: Machine, op: Op, *dynamic: Value) -> Value:
    type_ = op.types[0]
    machine.rely_on("a size", *dynamic)
    sizes = [np.atleast_1d(size) for size in mixed(type_.shape, dynamic, -1)]
    for size in sizes:
        machine.fault((size < 0) | (size > 2**32), lambda _: "a size is negative or huge")
    memref = Memref.laid_out(0, sizes, type_)
    pairs = zip(sizes, memref.strides, strict=True)
    count = sum(((size - 1.0) * stride for size, stride in pairs), np.ones(1) + memref.offset)
    size = np.clip(count * type_.element.size, 0, 2**62).astype("i8")
    return replace(memref, base=machine.allocate(size, type_)).value()


@effect("memref.dealloc")
def _dealloc(machine: Machine, _: Op, whole: Value) -> None:
    machine.free(Memref.of(whole).base)


@effect("memref.get_global")
def _global(machine: Machine, op: Op) -> Value:
    definition = op.find(op.attributes["name"])
    if definition is None:
        raise NoSemanticsError(f"the undefined global {op.attributes['name']}")
    return Memref.dense(machine.variable(definition, op.types[0]), op.types[0].shape).value()


@pure("memref.cast memref.memory_space_cast memref.assume_alignment")
def _cast(machine: Machine, op: Op, whole: Value) -> Value:
    memref, type_ = Memref.of(whole), op.types[0]
    if "*" in type_.text:
        return whole
    if len(memref.sizes) != len(type_.shape):
        machine.abandon(np.ones(1, bool))  # a check cannot know what rank its input should have
        machine.fault(np.ones(1, bool), lambda _: "the memref has another rank")
        return Memref.dense(memref.base, type_.shape).value()
    for size, wanted in zip(memref.sizes, type_.shape, strict=True):
        machine.fault((size != wanted) & (wanted >= 0), lambda _: "the memref has other sizes")
    if machine.is_strict and op.name == "memref.cast":
        layout = *memref.strides, memref.offset
        counts = [*(size > 1 for size in memref.sizes), True]  # a lone element has no stride
        for actual, wanted, count in zip(layout, static_layout(type_), counts, strict=True):
            differs = (actual != wanted) & (wanted is not None) & count
            machine.undefined(differs, "the memref has another layout")
    return whole


@pure("memref.dim")
def _dim(machine: Machine, _: Op, whole: Value, axis: Value) -> Value:
    rank = whole.bits.shape[1] // 2 - 1
    machine.undefined(axis.bits >= rank, "the memref has no such dimension")
    column = np.minimum(2 + axis.bits, whole.bits.shape[1] - 1).astype("i8")
    return also_tainted(rearranged(lambda a: a[np.arange(len(a)), column], whole), axis.taint)


@pure("memref.rank")
def _rank(_: Machine, __: Op, whole: Value) -> Value:
    return uniform(whole.bits.shape[1] // 2 - 1)


def _ranges(op: Op, values: Sequence[Value]) -> list[list[Any]]:
    keys = ("static_offsets", "static_sizes", "static_strides")
    groups = zip(keys, segments(op, values)[1:], strict=True)
    return [mixed(integers(op, key), group) for key, group in groups]


@pure("memref.subview")
def _subview(machine: Machine, op: Op, *values: Value) -> Value:
    source, (offsets, sizes, steps) = Memref.of(values[0]), _ranges(op, values)
    for start, size, step, limit in zip(offsets, sizes, steps, source.sizes, strict=True):
        last = start + (size - 1.0) * step
        is_outside = (start < 0) | (last < 0) | (start >= limit) | (last >= limit)
        is_bad = np.atleast_1d((size < 0) | (size > 0) & is_outside)
        machine.undefined(is_bad, "the subview reaches outside its memref")
    offset = source.offset + sum(a * b for a, b in zip(offsets, source.strides, strict=True))
    strides = [a * b for a, b in zip(steps, source.strides, strict=True)]
    # Of several dimensions of size 1, the result's strides tell which are dropped.
    static, kept = integers(op, "static_sizes"), []
    wanted = list(zip(op.types[0].shape, static_layout(op.types[0]), strict=False))
    for axis, size in enumerate(static):
        fits = wanted and wanted[0][0] == 1 and wanted[0][1] in (None, np.ravel(strides[axis])[0])
        may_drop = size == 1 and len(static) - axis > len(wanted)
        is_last_one = wanted and wanted[0][0] == 1 and static[axis + 1 : axis + 2] != (1,)
        if not may_drop or fits or is_last_one:
            kept.append(axis)
            wanted.pop(0)
    view = Memref(source.base, offset, [sizes[i] for i in kept], [strides[i] for i in kept])
    return view.value(*values)


@pure("memref.reinterpret_cast")
def _reinterpret(_: Machine, op: Op, *values: Value) -> Value:
    (offset,), sizes, strides = _ranges(op, values)
    return Memref(Memref.of(values[0]).base, offset, sizes, strides).value(*values)


@pure("memref.view")
def _view(machine: Machine, op: Op, whole: Value, shift: Value, *dynamic: Value) -> Value:
    machine.undefined(shift.bits >= 2**32, "the view starts outside its memref")
    sizes = mixed(op.types[0].shape, dynamic, -1)
    return Memref.dense(Memref.of(whole).base + shift.signed, sizes).value(whole, shift, *dynamic)


@pure("memref.transpose")
def _transpose(_: Machine, op: Op, whole: Value) -> Value:
    source, order = Memref.of(whole), op.attributes["permutation"]
    sizes, strides = affine.apply(order, source.sizes), affine.apply(order, source.strides)
    return replace(source, sizes=sizes, strides=strides).value(whole)


@pure("memref.collapse_shape")
def _collapse(_: Machine, op: Op, whole: Value) -> Value:
    source, sizes, strides = Memref.of(whole), [], []
    for group in integer_lists(op, "reassociation"):
        sizes.append(math.prod(source.sizes[axis] for axis in group))
        stride = source.strides[group[0]]
        for axis in group[1:]:
            stride = np.where(source.sizes[axis] == 1, stride, source.strides[axis])
        strides.append(stride)
    return replace(source, sizes=sizes, strides=strides).value(whole)


@pure("memref.expand_shape")
def _expand(machine: Machine, op: Op, whole: Value, *dynamic: Value) -> Value:
    source, sizes = Memref.of(whole), mixed(integers(op, "static_output_shape"), dynamic)
    strides: list[Any] = [1] * len(sizes)
    for old, group in enumerate(integer_lists(op, "reassociation")):
        stride, count = source.strides[old], math.prod(sizes[axis] for axis in group)
        machine.undefined(source.sizes[old] != count, "the sizes do not multiply to the old one")
        for axis in reversed(group):
            strides[axis], stride = stride, stride * sizes[axis]
    return replace(source, sizes=sizes, strides=strides).value(whole, *dynamic)


@pure("memref.extract_strided_metadata")
def _metadata(_: Machine, __: Op, whole: Value) -> list[Value]:
    fields = [rearranged(lambda a, i=i: a[:, i], whole) for i in range(1, whole.bits.shape[1])]
    return [Memref.dense(Memref.of(whole).base, ()).value(whole), *fields]
