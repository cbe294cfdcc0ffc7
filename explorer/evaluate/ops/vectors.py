"""The vector dialect's ops on values."""

import math
from collections.abc import Sequence

import numpy as np

from explorer.evaluate.machine import Machine
from explorer.evaluate.ops.table import pure
from explorer.evaluate.values import (
    POISON,
    Value,
    also_tainted,
    chosen,
    flat,
    lane_taint,
    numbers,
    per_lane,
    rearranged,
    shaped,
    signed,
    tainted,
    uniform,
    wrap,
)
from explorer.hardware.tensor_map import DYNAMIC
from explorer.ir import affine, floats
from explorer.ir.attributes import integers, word
from explorer.ir.lexer import items
from explorer.ir.tree import Op
from explorer.ir.types import NoSemanticsError, Type


def broadcast(value: Value, shape: tuple[int, ...]) -> Value:
    padded = shaped(value, (1,) * (len(shape) + 1 - value.bits.ndim) + value.bits.shape[1:])
    return rearranged(lambda a: np.broadcast_to(a, (len(a), *shape)), padded)


@pure("vector.broadcast vector.splat tensor.splat")
def _broadcast(_: Machine, op: Op, value: Value, *__: Value) -> Value:
    return broadcast(value, op.types[0].shape)


@pure("vector.shape_cast")
def _shape_cast(_: Machine, op: Op, value: Value) -> Value:
    return shaped(value, op.types[0].shape)


@pure("vector.transpose")
def _transpose(_: Machine, op: Op, value: Value) -> Value:
    order = [0, *(axis + 1 for axis in integers(op, "permutation"))]
    return rearranged(lambda a: a.transpose(order), value)


def _position(
    op: Op, sizes: tuple[int, ...], dynamic: Sequence[Value]
) -> tuple[np.ndarray, np.ndarray | None, int]:
    """The position as one number, its taint, and how many dimensions it covers."""
    types = op.operand_types[len(op.operands) - len(dynamic) :]
    rest = (signed(value.bits, type_.bits) for value, type_ in zip(dynamic, types, strict=True))
    static = integers(op, "static_position") or (DYNAMIC,) * len(dynamic)
    position, taint = np.zeros(1, "i8"), lane_taint(*dynamic)
    for size, written in zip(sizes, static, strict=False):
        index = next(rest) if written == DYNAMIC else np.array([written])
        taint = tainted(taint, (index < 0) | (index >= size), POISON)
        position = position * size + index % size
    return position, taint, len(static)


@pure("vector.extract spirv.VectorExtractDynamic")
def _extract(_: Machine, op: Op, whole: Value, *dynamic: Value) -> Value:
    sizes = op.operand_types[0].shape
    position, taint, depth = _position(op, sizes, dynamic)
    rows = shaped(whole, (math.prod(sizes[:depth]), *sizes[depth:]))
    part = rearranged(lambda a: a[np.arange(len(a)), position], rows)
    return also_tainted(shaped(part, op.types[0].shape), taint)


@pure("vector.insert spirv.VectorInsertDynamic")
def _insert(_: Machine, op: Op, new: Value, whole: Value, *dynamic: Value) -> Value:
    if op.name.startswith("spirv"):
        new, whole = whole, new
    sizes = op.types[0].shape
    position, taint, depth = _position(op, sizes, dynamic)
    count = math.prod(sizes[:depth])
    is_here = position[:, None] == np.arange(count)
    rows = chosen(is_here, shaped(new, (1, *sizes[depth:])), shaped(whole, (count, *sizes[depth:])))
    return also_tainted(shaped(rows, sizes), taint)


@pure("vector.to_elements")
def _to_elements(_: Machine, op: Op, whole: Value) -> list[Value]:
    row = shaped(whole, (len(op.results),))
    return [rearranged(lambda a, i=i: a[:, i], row) for i in range(len(op.results))]


def _window(op: Op, sizes: Sequence[int]) -> tuple[slice, ...]:
    if set(integers(op, "strides")) - {1}:
        raise NoSemanticsError(f"{op.name} with strides")
    pairs = zip(integers(op, "offsets"), sizes, strict=False)
    return slice(None), *(slice(start, start + size) for start, size in pairs)


@pure("vector.extract_strided_slice")
def _extract_slice(_: Machine, op: Op, whole: Value) -> Value:
    return rearranged(lambda a: a[_window(op, op.types[0].shape)], whole)


@pure("vector.insert_strided_slice")
def _insert_slice(_: Machine, op: Op, new: Value, whole: Value) -> Value:
    sizes = (1,) * (whole.bits.ndim - new.bits.ndim) + new.bits.shape[1:]

    def insert(part: np.ndarray, into: np.ndarray) -> np.ndarray:
        result = into.copy()
        result[_window(op, sizes)] = part
        return result

    return rearranged(insert, shaped(new, sizes), whole)


@pure("vector.interleave")
def _interleave(_: Machine, op: Op, even: Value, odd: Value) -> Value:
    return shaped(rearranged(lambda *both: np.stack(both, -1), even, odd), op.types[0].shape)


@pure("vector.deinterleave")
def _deinterleave(_: Machine, __: Op, whole: Value) -> list[Value]:
    return [rearranged(lambda a, i=i: a[..., i::2], whole) for i in (0, 1)]


@pure("vector.step")
def _step(_: Machine, op: Op) -> Value:
    return Value(np.arange(op.types[0].shape[0], dtype="u8")[None])


@pure("vector.create_mask vector.constant_mask")
def _mask(_: Machine, op: Op, *dynamic: Value) -> Value:
    shape = op.types[0].shape or (1,)
    if "[" in op.types[0].text:
        raise NoSemanticsError(f"{op.name} of a scalable vector")
    static = np.array(integers(op, "mask_dim_sizes"))[:, None]
    limits = [limit.signed for limit in dynamic] or static
    inside = np.ones((1, *shape), bool)
    for limit, index in zip(limits, np.indices(shape), strict=True):
        inside = inside & (index < per_lane(limit, inside.ndim))
    return also_tainted(shaped(Value(wrap(inside, 1)), op.types[0].shape), lane_taint(*dynamic))


def combiner(kind: str, type_: Type) -> str:
    """The arith op for a kind of reduction."""
    if kind in ("add", "mul", "and", "or", "xor"):
        return f"arith.{kind}{'f' if type_.is_float else 'i'}"
    return f"arith.{kind}"


def reduced(
    machine: Machine, op: Op, kind: str, rows: Value, first: Value | None, mask: Value | None = None
) -> Value:
    """Along the last dimension, of the elements that `mask` has on. A sum of floats may be taken
    in any order."""
    type_, count = op.types[0], rows.bits.shape[-1]
    parts = [rearranged(lambda a, i=i: a[..., i], rows) for i in range(count)]
    if mask is not None and first is None:
        first = neutral(kind, type_)
    total, *rest = parts if first is None else [first, *parts]
    is_open = type_.is_float and machine.is_strict and kind in ("add", "mul")
    sizes = np.zeros(())
    for at, part in enumerate(rest):
        earlier, total = total, machine.binary(combiner(kind, type_), op, total, part)
        if mask is not None:
            total = chosen(mask.bits[..., at] != 0, total, earlier)
        if is_open:
            sides = numbers(earlier, type_), numbers(part, type_)
            a, b = (abs(np.nan_to_num(side, posinf=0, neginf=0)) for side in sides)
            sizes = np.maximum(sizes, a) + b if kind == "add" else np.maximum(sizes, a * b)
    if is_open:
        is_safe = sizes < floats.format_of(type_.scalar).largest
        if kind == "mul":
            is_safe = is_safe & _is_in_range(type_, rows, first)
        own = np.where(is_safe, (count + 1) * floats.spacing(sizes, type_.scalar), np.inf)
        return Value(total.bits, total.taint, own if total.slack is None else own + total.slack)
    return total


def _is_in_range(type_: Type, rows: Value, first: Value | None) -> np.ndarray:
    """Whether no product of some of these overflows or underflows."""

    def exponents(value: Value) -> np.ndarray:
        return abs(np.nan_to_num(np.log2(abs(numbers(value, type_))), posinf=0, neginf=0))

    total = exponents(rows).sum(-1) + (0 if first is None else exponents(first))
    return total < floats.format_of(type_.scalar).bias - 1


def _terms(machine: Machine, op: Op, a: Value, b: Value) -> Value:
    """Products that go into a sum, and so may be fused with it and not overflow."""
    product = machine.binary(combiner("mul", type_ := op.types[0]), op, a, b)
    if not (type_.is_float and machine.is_strict):
        return product
    x, y, z = (np.isfinite(numbers(value, type_)) for value in (a, b, product))
    if not (overflows := x & y & ~z).any():
        return product
    slack = np.where(overflows, np.inf, 0 if product.slack is None else product.slack)
    return Value(product.bits, product.taint, slack)


def reordered(old: Value, new: Value, type_: Type) -> Value:
    """The laps of a reduction may be taken in any order."""
    if not type_.is_float:
        return new
    size = abs(numbers(old, type_)) + abs(numbers(new, type_))
    is_safe = size < floats.format_of(type_.scalar).largest / 2
    own = np.where(is_safe, 2 * floats.spacing(np.where(is_safe, size, 0), type_.scalar), np.inf)
    return Value(new.bits, new.taint, own if new.slack is None else own + new.slack)


def neutral(kind: str, type_: Type) -> Value:
    if type_.is_float:
        sign = -1 if kind.startswith("max") else 1
        number = {"add": -0.0, "mul": 1}.get(kind, np.nan if "num" in kind else sign * np.inf)
        return Value(floats.encode(np.array([number], "f8"), type_.scalar))
    half = 1 << type_.bits >> 1
    others = {"mul": 1, "and": -1, "minui": -1, "minsi": half - 1, "maxsi": half}
    return uniform(others.get(kind, 0), type_.bits)


REDUCTIONS = ("vector.reduction", "vector.multi_reduction", "vector.contract")
"""Their handlers take the `mask` of a `vector.mask`."""


@pure("vector.reduction")
def _reduction(
    machine: Machine, op: Op, whole: Value, first: Value | None = None, mask: Value | None = None
) -> Value:
    rows = shaped(whole, (whole.bits[0].size,))
    return reduced(machine, op, word(op, "kind"), rows, first, mask and flat(mask))


@pure("spirv.Dot")
def _dot(machine: Machine, op: Op, a: Value, b: Value) -> Value:
    return reduced(machine, op, "add", _terms(machine, op, a, b), None)


@pure("vector.multi_reduction")
def _multi_reduction(
    machine: Machine, op: Op, whole: Value, first: Value, mask: Value | None = None
) -> Value:
    axes = [axis + 1 for axis in integers(op, "reduction_dims")]

    def rows(value: Value) -> Value:
        moved = rearranged(lambda a: np.moveaxis(a, axes, range(-len(axes), 0)), value)
        return shaped(moved, (*op.types[0].shape, -1))

    return reduced(machine, op, word(op, "kind"), rows(whole), first, mask and rows(mask))


@pure("vector.outerproduct")
def _outer(machine: Machine, op: Op, a: Value, b: Value, first: Value | None = None) -> Value:
    column = rearranged(lambda x: per_lane(x, b.bits.ndim + 1), a)
    row = rearranged(lambda x: x[:, None], b)
    if first is None:
        return machine.binary(combiner("mul", op.types[0]), op, column, row)
    terms = rearranged(lambda x: x[..., None], _terms(machine, op, column, row))
    return reduced(machine, op, word(op, "kind") or "add", terms, first)


@pure("vector.contract")
def _contract(
    machine: Machine, op: Op, a: Value, b: Value, first: Value, mask: Value | None = None
) -> Value:
    maps = items(op.attributes["indexing_maps"])
    axes, result = [affine.parts(written)[1] for written in maps], op.types[0]
    order = [*axes[2], *(name for name in affine.parts(maps[0])[0] if name not in axes[2])]
    factors = []
    for value, type_, own in zip((a, b), op.operand_types, axes, strict=False):
        if type_.scalar != result.scalar:
            widening = op.on(())
            widening.operand_types = (type_,)
            name = "arith.extf" if result.is_float else "arith.extsi"
            value = machine.handlers[name](machine, widening, value)
        turn = [0, *(own.index(name) + 1 for name in order if name in own)]
        sizes = tuple(type_.shape[own.index(name)] if name in own else 1 for name in order)
        factors.append(shaped(rearranged(lambda x, turn=turn: x.transpose(turn), value), sizes))
    rows = shaped(_terms(machine, op, *factors), (*result.shape, -1))
    if mask:
        turn = [0, *(affine.parts(maps[0])[0].index(name) + 1 for name in order)]
        mask = shaped(Value(mask.bits.transpose(turn)), (*result.shape, -1))
    return reduced(machine, op, word(op, "kind") or "add", rows, first, mask)


@pure("spirv.Transpose")
def _transpose_matrix(_: Machine, op: Op, columns: Value) -> Value:
    grid = shaped(columns, (op.operand_types[0].shape[0], -1))
    return shaped(rearranged(lambda a: a.swapaxes(1, 2), grid), (-1,))


@pure("spirv.MatrixTimesVector spirv.VectorTimesMatrix spirv.MatrixTimesMatrix")
def _matrix_product(machine: Machine, op: Op, left: Value, right: Value) -> Value:
    """A matrix is a list of columns. A vector is a row on the left, and a column on the right."""
    depth, part = op.operand_types[0].shape[0], op.on(())
    part.types = (op.types[0].leaves[0][0],)
    rows = rearranged(lambda a: a.swapaxes(2, 3), shaped(left, (1, depth, -1)))
    products = _terms(machine, part, rows, shaped(right, (-1, 1, depth)))
    return shaped(reduced(machine, part, "add", products, None), (-1,))
