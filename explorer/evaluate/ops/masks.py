"""`vector.mask`, and the other vector ops that take or skip elements one after another."""

import functools
from typing import Any

import numpy as np

from explorer.evaluate.control import LOWERINGS, Lowering
from explorer.evaluate.machine import Machine
from explorer.evaluate.ops.memrefs import Memref, check_bounds
from explorer.evaluate.ops.table import effect, pure
from explorer.evaluate.ops.vectors import REDUCTIONS, reduced
from explorer.evaluate.values import Value, chosen, per_lane, rearranged
from explorer.ir.attributes import integer, integers, is_set, word
from explorer.ir.tree import Op
from explorer.ir.types import NoSemanticsError


def _masked(inner: Op, machine: Machine, _: Op, *values: Value) -> Any:
    """The operands of the inner op, then the mask, and perhaps a value to pass through."""
    own, (mask, *rest) = values[: len(inner.operands)], values[len(inner.operands) :]
    machine.need_exactly(mask)
    if inner.name in REDUCTIONS and not rest:
        return machine.handlers[inner.name](machine, inner, *own, mask=mask)
    if not inner.name.startswith("vector.transfer_") or integers(inner, "operandSegmentSizes")[-1]:
        raise NoSemanticsError(f"{inner.name} in vector.mask")
    with_mask = inner.on(inner.operands, inner.results)
    sizes = ", ".join(map(str, (*integers(inner, "operandSegmentSizes")[:-1], 1)))
    with_mask.attributes = {**inner.attributes, "operandSegmentSizes": f"array<i32: {sizes}>"}
    result = machine.handlers[inner.name](machine, with_mask, *own, mask)
    if rest and mask.bits.shape[1:] != result.bits.shape[1:]:
        raise NoSemanticsError("a passthru with a permutation")
    return chosen(mask.bits != 0, result, rest[0]) if rest else result


def _passing(machine: Machine, _: Op, *values: Value) -> Any:
    """With no op in it, a mask only picks between what it yields and its passthru."""
    value, mask, other = values
    machine.need_exactly(mask)
    return chosen(mask.bits != 0, value, other)


def _mask(code: Lowering, op: Op) -> None:
    *inner, end = op.body.ops
    if inner:
        operands, handler = (*inner[0].operands, *op.operands), functools.partial(_masked, inner[0])
    elif len(op.operands) > 1:
        operands, handler = (*end.operands, *op.operands), _passing
    else:
        operands, handler = end.operands, lambda _, __, *values: values
    code.run.steps.append((handler, op.on(operands, op.results)))


LOWERINGS["vector.mask"] = _mask


@effect("vector.expandload vector.compressstore")
def _packed(machine: Machine, op: Op, whole: Value, *values: Value) -> Value | None:
    """The elements that are on lie one after another in memory."""
    *starts, mask, other = values
    element = op.operand_types[0].element
    if mask.bits.ndim != 2 or not starts:
        raise NoSemanticsError(f"{op.name} on {op.operand_types[-1].text}")
    machine.rely_on("the address", whole, *starts)
    machine.need_exactly(mask)
    memref, where = Memref.of(whole), mask.bits != 0
    indices = [per_lane(start.signed, 2) for start in starts]
    indices[-1] = indices[-1] + where.cumsum(1) - 1
    check_bounds(machine, memref, np.broadcast_arrays(*indices), where)
    addresses = memref.addresses(indices, element.size, 2)
    if op.name == "vector.expandload":
        return chosen(where, machine.load(addresses, element, where), other)
    return machine.store(addresses, element, other, where)


@pure("vector.scan")
def _scan(machine: Machine, op: Op, whole: Value, first: Value) -> list[Value]:
    """Only an exclusive scan starts from the initial value."""
    axis, kind = integer(op, "reduction_dim") + 1, word(op, "kind")
    rows = rearranged(lambda a: np.moveaxis(a, axis, -1), whole)
    start, count = None if is_set(op, "inclusive") else first, rows.bits.shape[-1]
    totals = [
        reduced(machine, op, kind, rearranged(lambda a, n=n: a[..., :n], rows), start)
        for n in range(start is None, count + (start is None))
    ]
    return [rearranged(lambda *each: np.stack(each, axis), *totals), totals[-1]]
