"""Cooperative matrices, NV and KHR, and gpu.subgroup_mma, of any shape.

Which lane holds which element is the driver's secret. Here the lanes of a subgroup share the
elements out in row order.
"""

import math
from typing import Any

import numpy as np

from explorer.evaluate.machine import Machine
from explorer.evaluate.ops.memrefs import locate
from explorer.evaluate.ops.pointers import address_of
from explorer.evaluate.ops.table import effect, pure
from explorer.evaluate.values import (
    UNKNOWN,
    Array,
    Value,
    also_tainted,
    lane_taint,
    numbers,
    signed,
    tainted,
    uniform,
    words,
)
from explorer.hardware.alignment import matrix_alignment, odd_start, odd_stride
from explorer.hardware.model import TF32_MASK
from explorer.ir import floats
from explorer.ir.attributes import flags, integer, is_set, word
from explorer.ir.tree import Op
from explorer.ir.types import NoSemanticsError, Type, type_of


def gathered(machine: Machine, array: Array, shape: tuple[int, ...], sharers: int) -> Array:
    """One matrix for each group of `sharers` lanes."""
    each = np.broadcast_to(array, (machine.lanes, *array.shape[1:]))
    return each.reshape(machine.lanes // sharers, -1)[:, : math.prod(shape)].reshape(-1, *shape)


def shared_out(matrices: Array, sharers: int) -> Array:
    rows = matrices.reshape(len(matrices), -1)
    if padding := -rows.shape[1] % sharers:
        rows = np.pad(rows, ((0, 0), (0, padding)))
    return rows.reshape(len(rows) * sharers, -1)


def own_elements(machine: Machine, type_: Type, sharers: int) -> tuple[Array, Array, Array | None]:
    """The row and the column of each element of each lane, and which of them exist."""
    (count,), (rows, columns) = machine.shape(type_), type_.shape
    index = (np.arange(machine.lanes) % sharers * count)[:, None] + np.arange(count)
    row, column = np.divmod(index, columns)
    return row, column, None if rows * columns == count * sharers else row < rows


def _is_for_cuda(machine: Machine, op: Op) -> bool:
    """A kernel for Vulkan runs with SPIR-V's ops. Only a check holds the gpu ones to those."""
    return op.name.startswith("gpu.") and not machine.is_strict


def _check_alignment(
    machine: Machine, type_: Type, start: Array, stride: Array, turned: Any
) -> None:
    needed = np.where(turned, matrix_alignment(type_, True), matrix_alignment(type_, False))
    if not ((start | stride) % needed).any():
        return
    start, stride, needed, is_running = np.broadcast_arrays(start, stride, needed, machine.mask)
    if (is_odd := is_running & (stride % needed != 0)).any():
        machine.misaligned(is_odd, odd_stride(stride[is_odd][0], needed[is_odd][0]))
    elif (is_odd := is_running & (start % needed != 0)).any():
        past, alignment = (start % needed)[is_odd][0], needed[is_odd][0]
        machine.misaligned(is_odd, odd_start("the matrix", past, alignment, "a load or a store"))


def _access(
    machine: Machine, type_: Type, stored: Value | None, start: Array, stride: Array, turned: Any
) -> Value | None:
    """A load, unless there is a matrix to be `stored`. Where it is `turned`, it lies by columns."""
    if machine.subgroup > 1:
        for number in (start, stride):
            first = np.repeat(number[:: machine.subgroup], machine.subgroup)[: len(number)]
            machine.undefined(number != first, "the lanes of a subgroup give different addresses")
    _check_alignment(machine, type_, start, stride, turned)
    row, column, where = own_elements(machine, type_, machine.subgroup)
    turned = np.reshape(turned, (-1, 1))
    major, minor = np.where(turned, column, row), np.where(turned, row, column)
    addresses = start[:, None] + major * stride[:, None] + minor * type_.element.size
    if stored is None:
        return machine.load(addresses, type_.element, where)
    return machine.store(addresses, type_.element, stored, where)


@effect("spirv.KHR.CooperativeMatrixLoad spirv.NV.CooperativeMatrixLoad")
@effect("spirv.KHR.CooperativeMatrixStore spirv.NV.CooperativeMatrixStore")
def _spirv_access(machine: Machine, op: Op, pointer: Value, *rest: Value) -> Value | None:
    """The stride counts what the pointer points to, which need not be the matrix's element."""
    type_, stored = (op.types[0], None) if op.results else (op.operand_types[1], rest[0])
    stride, *by_columns = rest if op.results else rest[1:]
    machine.rely_on("the stride", stride, *by_columns)
    steps = signed(stride.bits, op.operand_types[-1 - len(by_columns)].bits)
    machine.undefined(steps < (not op.results), "the stride is negative, or 0 in a store")
    turned = by_columns[0].bits != 0 if by_columns else word(op, "matrix_layout") == "ColumnMajor"
    size = op.operand_types[0].element.size
    return _access(machine, type_, stored, address_of(machine, pointer), steps * size, turned)


@effect("gpu.subgroup_mma_load_matrix gpu.subgroup_mma_store_matrix")
def _gpu_access(machine: Machine, op: Op, *values: Value) -> Value | None:
    """Where the memref's element is not the matrix's, NVVM counts leadDimension in the latter and
    SPIR-V in the former."""
    type_, memref = (*op.types, *op.operand_types)[:2]
    stored, (whole, *indices) = (None, values) if op.results else (values[0], values[1:])
    unit = (type_ if _is_for_cuda(machine, op) else memref).element.size
    stride = np.array([integer(op, "leadDimension") * unit])
    start = locate(machine, memref, whole, indices)
    return _access(machine, type_, stored, start, stride, is_set(op, "transpose"))


@pure("spirv.KHR.CooperativeMatrixLength spirv.NV.CooperativeMatrixLength")
def _length(machine: Machine, op: Op) -> Value:
    return uniform(machine.shape(type_of(op.attributes["cooperative_matrix_type"]))[0])


def is_signed(op: Op, role: str, matrix: Type) -> bool:
    """NV and gpu take signedness from the types; KHR, from its operands alone."""
    if "KHR" in op.name:
        return f"{role}Signed" in flags(op, "matrix_operands")
    return matrix.scalar.startswith("s" if "NV" in op.name else ("s", "i"))


@pure("spirv.KHR.CooperativeMatrixMulAdd spirv.NV.CooperativeMatrixMulAdd gpu.subgroup_mma_compute")
def _multiply_add(machine: Machine, op: Op, *values: Value) -> Value:
    given, type_, sharers = flags(op, "matrix_operands"), op.types[0], machine.subgroup
    is_tf32 = _is_for_cuda(machine, op) and op.operand_types[0].scalar == "f32"

    def matrices(role: str, value: Value, matrix: Type) -> Array:
        if is_tf32 and role != "C":
            value = Value(value.bits & TF32_MASK)
        elements = numbers(value, matrix, is_signed(op, role, matrix))
        found = gathered(machine, elements, matrix.shape, sharers)
        return found if matrix.is_float else found.astype("i8")

    a, b, c = map(matrices, "ABC", values, op.operand_types)
    exact, taint, slack = a @ b + c, lane_taint(*values), None
    if "AccSat" in given:
        low = -(1 << type_.bits >> 1) * is_signed(op, "Result", type_)
        exact = np.clip(exact, low, min(low + (1 << type_.bits), 2**63) - 1)
    if machine.is_strict and type_.is_float:  # neither the order nor the precision is specified
        sizes = abs(a) @ abs(b) + abs(c)
        is_safe = sizes < floats.format_of(type_.scalar).largest
        slack = np.where(is_safe, (b.shape[1] + 1) * floats.spacing(sizes, type_.scalar), np.inf)
        slack = shared_out(slack, sharers)
        slack = slack if values[2].slack is None else slack + values[2].slack
        for factor in values[:2]:
            if factor.slack is not None:
                taint = tainted(taint, factor.slack.max(1) > 0, UNKNOWN)
    return also_tainted(Value(shared_out(words(exact, type_), sharers), None, slack), taint)


_ELEMENTWISE = {
    "maxf": "maximumf",
    "minf": "minimumf",
    "divs": "divsi",
    "divu": "divui",
    "negatef": "negf",
}


@pure("gpu.subgroup_mma_elementwise")
def _elementwise(machine: Machine, op: Op, *values: Value) -> Value:
    kind = word(op, "opType")
    name = "spirv.SNegate" if kind == "negates" else f"arith.{_ELEMENTWISE.get(kind, kind)}"
    if name not in machine.handlers:
        raise NoSemanticsError(f"{op.name} {kind}")
    return machine.handlers[name](machine, op, *values)
