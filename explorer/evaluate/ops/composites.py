"""Constants, selection, casts of bits, and SPIR-V's composites."""

import math

import numpy as np

from explorer.evaluate.machine import Machine
from explorer.evaluate.ops.table import effect, pure
from explorer.evaluate.values import (
    POISON,
    UNKNOWN,
    Value,
    also_tainted,
    chosen,
    flat,
    numbers,
    rearranged,
    shaped,
    tainted,
    uniform,
    wrap,
)
from explorer.ir.attributes import integers, string
from explorer.ir.constants import constant
from explorer.ir.tree import Op
from explorer.ir.types import NoSemanticsError, Type, TypeKind

_MOST_ELEMENTS = 2**24


def filled(machine: Machine, words: np.ndarray, type_: Type) -> Value:
    """The same in every lane, from one word or from all."""
    shape = machine.shape(type_)
    if math.prod(shape) > _MOST_ELEMENTS:
        raise NoSemanticsError(f"a value as large as {type_.text}")
    if len(words) == 1:
        return Value(np.broadcast_to(words[0:1].reshape((1,) * (len(shape) + 1)), (1, *shape)))
    if len(words) != math.prod(shape):
        raise NoSemanticsError(f"a constant {type_.text} whose elements differ")
    return Value(words.reshape(1, *shape))


@pure("arith.constant index.constant index.bool.constant spirv.Constant llvm.mlir.constant")
def _constant(machine: Machine, op: Op) -> Value:
    words = constant(op.attributes["value"], type_ := op.types[0])
    return Value(words) if type_.kind is TypeKind.SCALAR else filled(machine, words, type_)


@pure("ub.poison spirv.Undef llvm.mlir.undef llvm.mlir.poison")
def poison(machine: Machine, op: Op) -> Value:
    zero = filled(machine, uniform(0, op.types[0].bits).bits, op.types[0])
    return also_tainted(zero, np.array([POISON]))


@pure("index.sizeof")
def _sizeof(_: Machine, __: Op) -> Value:
    return uniform(64)


@pure("arith.select spirv.Select")
def _select(_: Machine, __: Op, condition: Value, first: Value, other: Value) -> Value:
    return also_tainted(chosen(condition.bits != 0, first, other), condition.taint)


@effect("cf.assert")
def _assert(machine: Machine, op: Op, condition: Value) -> None:
    machine.rely_on("the condition", condition)
    message = string(op.attributes["msg"])
    machine.fault(condition.bits == 0, lambda _: f"an assertion fails: {message}")


@effect("spirv.Unreachable ub.unreachable")
def _unreachable(machine: Machine, _: Op) -> None:
    machine.fault(np.ones(1, bool), lambda _: "this is reached")


@pure("arith.bitcast spirv.Bitcast vector.bitcast")
def _bitcast(machine: Machine, op: Op, value: Value) -> Value:
    source, result = op.operand_types[0], op.types[0]
    if source.is_reference:
        return value
    if machine.is_strict and source.is_float and source.scalar != result.scalar:
        # Arithmetic may give any NaN.
        loose = np.isnan(numbers(value, source)) | (value.slack is not None and value.slack > 0)
        value = Value(value.bits, tainted(value.taint, loose, UNKNOWN))
    if source.bits == result.bits:
        return shaped(value, machine.shape(result))
    lanes, taint = len(value.bits), None
    places = np.arange(source.bits).astype(value.bits.dtype)
    single = (value.bits[..., None] >> places & 1).reshape(lanes, -1, result.bits)
    single = single.astype("u8" if result.bits <= 64 else object)
    joined = (single << np.arange(result.bits).astype(single.dtype)).sum(-1)
    if value.taint is not None:
        each = np.broadcast_to(value.taint[..., None], (*value.bits.shape, source.bits))
        taint = np.bitwise_or.reduce(each.reshape(single.shape), axis=-1)
    return shaped(Value(wrap(joined, result.bits), taint), result.shape)


def _part(machine: Machine, type_: Type, path: tuple[int, ...]) -> slice:
    """Where a member lies among a composite's leaves."""
    start = 0
    for index in path:
        if type_.kind is TypeKind.STRUCT:
            start += sum(len(member.leaves) for member in type_.members[:index])
            type_ = type_.members[index]
        else:
            if type_.kind is TypeKind.MATRIX:
                is_outside = np.array([index >= machine.shape(type_)[0]])
                machine.fault(is_outside, lambda _: "the index is past this lane's elements")
                index %= machine.shape(type_)[0]
            type_ = type_.element
            start += index * len(type_.leaves)
    return slice(start, start + math.prod(machine.shape(type_)))


def _as_member(value: Value, type_: Type) -> Value:
    """A composite has room for all of a matrix, and a lane's own elements come first."""
    row = flat(value)
    if missing := len(type_.leaves) - row.bits.shape[1]:
        return rearranged(lambda a: np.pad(a, ((0, 0), (0, missing))), row)
    return row


@pure("spirv.CompositeExtract")
def _extract(machine: Machine, op: Op, whole: Value) -> Value:
    part = _part(machine, op.operand_types[0], integers(op, "indices"))
    return shaped(rearranged(lambda a: a[:, part], whole), machine.shape(op.types[0]))


@pure("spirv.CompositeInsert")
def _insert(machine: Machine, op: Op, new: Value, whole: Value) -> Value:
    part = _part(machine, op.types[0], integers(op, "indices"))
    return rearranged(
        lambda a, b: np.concatenate([b[:, : part.start], a, b[:, part.stop :]], 1), flat(new), whole
    )


@pure("spirv.CompositeConstruct gpu.subgroup_mma_constant_matrix vector.from_elements")
def _construct(machine: Machine, op: Op, *parts: Value) -> Value:
    shape = machine.shape(op.types[0])
    if op.types[0].kind is TypeKind.MATRIX:
        return rearranged(lambda a: np.broadcast_to(a[:, None], (len(a), *shape)), parts[0])
    members = map(_as_member, parts, op.operand_types)
    return shaped(rearranged(lambda *each: np.concatenate(each, 1), *members), shape)


@pure("spirv.VectorShuffle vector.shuffle")
def _shuffle(_: Machine, op: Op, first: Value, other: Value) -> Value:
    picks = np.array(integers(op, "components") or integers(op, "mask"))
    first, other = (flat(v) if v.bits.ndim == 1 else v for v in (first, other))
    result = rearranged(lambda a, b: np.concatenate([a, b], 1)[:, picks], first, other)
    return also_tainted(result, tainted(None, picks[None] < 0, POISON))


@pure("spirv.Any spirv.All")
def _any(_: Machine, op: Op, value: Value) -> Value:
    result = value.bits.max(1) if op.name == "spirv.Any" else value.bits.min(1)
    return Value(result, None if value.taint is None else np.bitwise_or.reduce(value.taint, 1))


@pure("spirv.mlir.referenceof")
def _reference(machine: Machine, op: Op) -> Value:
    definition = op.find(op.attributes["spec_const"])
    if definition is None or definition.name != "spirv.SpecConstant":
        raise NoSemanticsError("spirv.SpecConstantComposite")
    return machine.specialized(definition, op.types[0])
