"""How MLIR's values are held in the `llvm` dialect: in casts, and as arguments.

A ranked memref is a descriptor: the allocated and the aligned pointer, the offset, the sizes and
the strides. An unranked one is its rank, and a pointer to that descriptor. As an argument, either
is passed field by field; or, by the bare convention, a memref of a known shape as one pointer.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from explorer.evaluate.host.layouts import is_pointer, layout_of
from explorer.evaluate.host.llvm import address_of, loaded
from explorer.evaluate.ops.memrefs import Memref
from explorer.evaluate.values import Array, Value, uniform
from explorer.hardware.tensor_map import is_descriptor
from explorer.ir.tree import Op
from explorer.ir.types import NoSemanticsError, Type, TypeKind

if TYPE_CHECKING:
    from explorer.evaluate.host.lowered import LoweredHost

_MOST_RANK = 32


def unranked(host: LoweredHost, rank: Value, pointer: Value) -> Value:
    """The memref whose descriptor lies there."""
    if (count := int(rank.bits[0])) > _MOST_RANK:
        host.fail(0, f"a memref has a rank of {count}")
    fields = loaded(host, address_of(pointer), layout_of(f"array<{3 + 2 * count} x i64>"))
    return Value(fields.bits[:, 1:])


def _fields(host: LoweredHost, value: Value, type_: Type) -> Array:
    descriptor = np.append(value.bits[0, :1], value.bits[0])
    if type_.is_ranked:
        return descriptor
    address = host.world.memory.add("a memref's descriptor", "host", descriptor)
    return np.array([len(descriptor) // 2 - 1, address], "u8")


def _memref(host: LoweredHost, fields: Array, type_: Type) -> Value:
    if len(fields) == 1:
        return Memref.laid_out(int(fields[0]), type_.shape, type_).value()
    if type_.is_ranked:
        return Value(fields[None, 1:])
    return unranked(host, Value(fields[:1]), Value(fields[1:]))


def _count(type_: Type) -> int:
    return 3 + 2 * len(type_.shape) if type_.is_ranked else 2


def converted(host: LoweredHost, value: Value, source: Type, target: Type) -> Value:
    """From one of MLIR's types to its form in `llvm`, or back."""
    texts = {source.text, target.text}
    if len(texts) == 1 or texts in ({"index", "i64"}, {"!gpu.async.token", "!llvm.ptr"}):
        return value
    if is_descriptor(source) and is_pointer(target):
        return uniform(host.address_of_map(int(value.bits[0])))
    if is_pointer(source) and is_descriptor(target):
        return uniform(host.map_at(address_of(value)))
    for memref, struct in ((source, target), (target, source)):
        is_pair = memref.kind is TypeKind.MEMREF and struct.name == "!llvm.struct"
        if is_pair and [leaf.bits for leaf, _ in layout_of(struct.text).leaves] == [64] * _count(
            memref
        ):
            if memref is source:
                return Value(_fields(host, value, memref)[None])
            return _memref(host, value.bits[0], memref)
    raise NoSemanticsError(f"{source.text} as {target.text}")


def cast(host: LoweredHost, op: Op, *values: Value) -> Value:
    if len(op.results) != 1:
        raise NoSemanticsError("a cast to several values")
    return raised(host, values, op.operand_types, op.types)[0]


def _shares(high: Sequence[Type], low: Sequence[Type]) -> list[slice]:
    """For each of the `high` types, those of the `low` that stand for it."""
    shares, at = [], 0
    for type_ in high:
        is_spread = type_.kind is TypeKind.MEMREF and len(low) > len(high)
        shares.append(slice(at, at := at + (_count(type_) if is_spread else 1)))
    if at != len(low):
        raise NoSemanticsError(f"{len(low)} values in the place of {len(high)}")
    return shares


def _is_in_fields(high: Type, low: Sequence[Type]) -> bool:
    if high.kind is not TypeKind.MEMREF or not (len(low) > 1 or is_pointer(low[0])):
        return False
    is_open = not high.is_ranked or -1 in high.shape or high.layout
    if any(own.bits != 64 for own in low) or (len(low) == 1 and is_open):
        raise NoSemanticsError(f"{high.text} as {', '.join(own.text for own in low)}")
    return True


def raised(
    host: LoweredHost, values: Sequence[Value], low: Sequence[Type], high: Sequence[Type]
) -> list[Value]:
    """Arguments of the `low` types, as they were before the lowering."""
    return [
        _memref(host, np.concatenate([value.bits for value in values[share]]), type_)
        if _is_in_fields(type_, low[share])
        else converted(host, values[share][0], low[share][0], type_)
        for type_, share in zip(high, _shares(high, low), strict=True)
    ]


def lowered(
    host: LoweredHost, values: Sequence[Value], high: Sequence[Type], low: Sequence[Type]
) -> list[Value]:
    found = []
    for value, type_, share in zip(values, high, _shares(high, low), strict=True):
        if _is_in_fields(type_, low[share]):
            found += map(Value, _fields(host, value, type_)[: len(low[share]), None])
        else:
            found.append(converted(host, value, type_, low[share][0]))
    return found
