"""Loads, stores and copies through memrefs."""

import functools
import math
from collections.abc import Sequence

import numpy as np

from explorer.evaluate.machine import Machine
from explorer.evaluate.ops.memrefs import Memref, check_bounds, locate, outside, scalar_of, spread
from explorer.evaluate.ops.table import effect
from explorer.evaluate.ops.vectors import broadcast
from explorer.evaluate.values import (
    Array,
    Value,
    also_tainted,
    chosen,
    lane_taint,
    per_lane,
    signed,
    wrap,
)
from explorer.ir import affine
from explorer.ir.attributes import integers, segments
from explorer.ir.lexer import items
from explorer.ir.tree import Op
from explorer.ir.types import NoSemanticsError, Type, TypeKind

_HUGE = 2**14
"""A check gives up on the lanes whose memref has more elements."""


def _indices(machine: Machine, op: Op, indices: Sequence[Value]) -> Sequence[Value]:
    if "map" not in op.attributes:
        return indices
    results = machine.affine_map(op.attributes["map"], indices)
    return [also_tainted(Value(wrap(result, 64)), lane_taint(*indices)) for result in results]


@effect("memref.load affine.load")
def _load(machine: Machine, op: Op, whole: Value, *indices: Value) -> Value:
    addresses = locate(machine, op.operand_types[0], whole, _indices(machine, op, indices))
    return machine.load(spread(addresses, op.types[0]), scalar_of(op.operand_types[0]))


@effect("memref.store affine.store")
def _store(machine: Machine, op: Op, value: Value, whole: Value, *indices: Value) -> None:
    addresses = locate(machine, op.operand_types[1], whole, _indices(machine, op, indices))
    machine.store(spread(addresses, op.operand_types[0]), scalar_of(op.operand_types[1]), value)


ATOMICS = (
    *("addf", "addi", "andi", "assign", "maximumf", "maxnumf", "maxsi", "maxui", "minimumf"),
    *("minnumf", "minsi", "minui", "mulf", "muli", "ori", "xori"),
)


def atomic_kind(op: Op) -> str:
    return ATOMICS[integers(op, "kind")[0]] if op.name == "memref.atomic_rmw" else ""


@effect("memref.atomic_rmw")
def _atomic(machine: Machine, op: Op, value: Value, whole: Value, *indices: Value) -> Value:
    kind = atomic_kind(op)
    addresses, combiner = locate(machine, op.operand_types[1], whole, indices), f"arith.{kind}"
    return machine.atomically(addresses, op.types[0], None if kind == "assign" else combiner, value)


def _window(
    machine: Machine, op: Op, at: int, shape: tuple[int, ...], values: Sequence[Value]
) -> tuple[Memref, list[Array], Type]:
    """The indices of each element of a vector in the memref `values[0]`, operand `at`."""
    type_ = op.operand_types[at]
    if type_.kind is not TypeKind.MEMREF or type_.element.kind is not TypeKind.SCALAR:
        raise NoSemanticsError(f"{op.name} on {type_.text}")
    whole, indices = values[0], _indices(machine, op, values[1:])
    machine.rely_on("the address", whole, *indices)
    arrays = [per_lane(index.signed, len(shape) + 1) for index in indices]
    if written := op.attributes.get("permutation_map"):
        names, results = affine.parts(written)
        axes = [names.index(result) if result in names else None for result in results]
    else:
        axes = range(len(arrays) - len(shape), len(arrays))
    for axis, steps in zip(axes, np.indices(shape), strict=True):
        if axis is not None and axis >= 0 and arrays:
            arrays[axis] = arrays[axis] + steps
    return Memref.of(whole), [array + np.zeros(shape, "i8") for array in arrays], type_.element


def transfer_mask(op: Op, mask: Value) -> Array:
    """Along the vector's dimensions. The mask has the source's order, and none to broadcast."""
    names, results = affine.parts(op.attributes["permutation_map"])
    own = [name for name in names if name in results]
    where = (mask.bits != 0).reshape(mask.bits.shape[: len(own) + 1])
    turned = where.transpose(0, *(own.index(result) + 1 for result in results if result in own))
    return turned[(slice(None), *(slice(None) if result in own else None for result in results))]


def _vector_addresses(
    machine: Machine, op: Op, at: int, vector: Type, values: Sequence[Value], mask: Value | None
) -> tuple[Array, Type, Array | None]:
    """Addresses, the element type, and which elements take part."""
    memref, indices, element = _window(machine, op, at, vector.shape, values)
    rank = len(vector.shape) + 1
    where = None if mask is None else mask.bits != 0
    machine.need_exactly(*filter(None, [mask]))
    if "transfer" in op.name:
        names, results = affine.parts(op.attributes["permutation_map"])
        where = None if mask is None else transfer_mask(op, mask)
        is_outside = outside(memref, indices, rank)
        for index in indices:  # only the far end is padded; nothing is said of the near one
            machine.abandon(index < 0)
        promises = items(op.attributes["in_bounds"])
        for result, promise in zip(results, promises, strict=True):
            if promise == "false" and result in names:
                inside = ~is_outside[names.index(result)]
                where = inside if where is None else where & inside
        check_bounds(machine, memref, indices, where)
    else:  # these may run past the end of a row, into the next
        starts = [index[(slice(None), *[slice(1)] * len(vector.shape))] for index in indices]
        starts = starts if where is None else np.broadcast_arrays(*starts, where)[:-1]
        check_bounds(machine, memref, starts, where)
    addresses = memref.addresses(indices, element.size, rank) + np.zeros(vector.shape, "i8")
    return addresses, element, where


@effect("vector.load affine.vector_load vector.maskedload vector.transfer_read")
def _vector_load(machine: Machine, op: Op, *values: Value) -> Value:
    mask = rest = None
    if op.name == "vector.maskedload":
        values, (mask, rest) = values[:-2], values[-2:]
    elif op.name == "vector.transfer_read":
        whole, indices, (padding,), masks = segments(op, values)
        values, mask = (*whole, *indices), next(iter(masks), None)
        rest = broadcast(padding, op.types[0].shape)
    addresses, element, where = _vector_addresses(machine, op, 0, op.types[0], values, mask)
    loaded = machine.load(addresses, element, where)
    return loaded if where is None or rest is None else chosen(where, loaded, rest)


@effect("vector.store affine.vector_store vector.maskedstore vector.transfer_write")
def _vector_store(machine: Machine, op: Op, *values: Value) -> None:
    if op.name == "vector.maskedstore":
        (*place, mask, value), at, vector = values, 0, op.operand_types[-1]
    else:
        value, mask, place, at, vector = values[0], None, values[1:], 1, op.operand_types[0]
    if op.name == "vector.transfer_write" and segments(op, values)[-1]:
        place, mask = place[:-1], place[-1]
    addresses, element, where = _vector_addresses(machine, op, at, vector, place, mask)
    machine.store(addresses, element, value, where)


@effect("vector.gather vector.scatter")
def _gather(machine: Machine, op: Op, whole: Value, *values: Value) -> Value | None:
    *indices, steps, mask, other = values
    type_, where = op.operand_types[0], mask.bits != 0
    if type_.kind is not TypeKind.MEMREF:
        raise NoSemanticsError(f"{op.name} on {type_.text}")
    machine.need_exactly(whole, *indices, steps, mask)
    memref, distance = Memref.of(whole), signed(steps.bits, op.operand_types[-3].bits)
    arrays = [per_lane(index.signed, distance.ndim) for index in indices]
    if not arrays:
        raise NoSemanticsError(f"{op.name} on {type_.text}")
    arrays = list(np.broadcast_arrays(*arrays[:-1], arrays[-1] + distance, where))[:-1]
    if len(arrays) == 1:
        check_bounds(machine, memref, arrays, where)
    else:  # lowerings differ on whether an offset may lead into another row
        machine.abandon(where & np.any(outside(memref, arrays, distance.ndim), 0))
    addresses = memref.addresses(arrays, type_.element.size, distance.ndim)
    if op.name == "vector.gather":
        return chosen(where, machine.load(addresses, type_.element, where), other)
    return machine.store(addresses, type_.element, other, where)


def every_element(machine: Machine, whole: Value, type_: Type) -> tuple[Array, Array]:
    """The addresses of all scalars, and which of them each lane's memref has."""
    memref = Memref.of(whole)
    machine.abandon(math.prod(1.0 * size for size in memref.sizes) > np.full(1, _HUGE))
    shape = memref.shape(machine)
    machine.afford(math.prod(shape))
    indices, rank = [index[None] for index in np.indices(shape, sparse=True)], len(shape) + 1
    addresses = memref.addresses(indices, type_.element.size, rank) + np.zeros(shape, "i8")
    is_outside = functools.reduce(np.logical_or, outside(memref, indices, rank), np.zeros(1, bool))
    addresses = spread(addresses, type_.element)
    return addresses, per_lane(~is_outside, addresses.ndim)


@effect("memref.copy")
def copy(machine: Machine, op: Op, source: Value, target: Value) -> None:
    machine.rely_on("the address", source, target)
    pairs = zip(Memref.of(source).sizes, Memref.of(target).sizes, strict=True)
    for own, other in pairs:
        machine.fault(own != other, lambda _: "the two memrefs of a copy differ in size")
    type_ = op.operand_types[-1]
    (origins, where), (places, _) = (every_element(machine, v, type_) for v in (source, target))
    if origins.shape[1:] == places.shape[1:]:
        element = scalar_of(type_)
        machine.store(places, element, machine.load(origins, element, where), where)
