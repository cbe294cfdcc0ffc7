"""The addresses and strides that PTX and Vulkan forbid, and lint for those that the IR settles."""

from __future__ import annotations

import math
from collections.abc import Iterator
from typing import TYPE_CHECKING

from explorer.hardware.model import Context
from explorer.hardware.tensor_map import SWIZZLES, element_bytes, is_descriptor, read_descriptor
from explorer.ir.attributes import integer, is_set, segments, word
from explorer.ir.tree import Op
from explorer.ir.types import Type, TypeKind

if TYPE_CHECKING:
    from explorer.hardware.residues import Residue, Residues

ROW_ALIGNMENT, TMA_ALIGNMENT = 16, 128
"""Of a row of ldmatrix or of a TMA box; and of TMA's tile in shared memory."""


def matrix_alignment(matrix: Type, by_columns: bool) -> int:
    """Of the pointer and the stride of a cooperative matrix: 16 bytes, or a row or a column if
    that is less (VUID-RuntimeSpirv-OpCooperativeMatrixLoadKHR-08986)."""
    line = matrix.shape[0 if by_columns else 1] * matrix.scalar_size
    return ROW_ALIGNMENT if line >= ROW_ALIGNMENT else math.gcd(line, ROW_ALIGNMENT)


def wmma_alignments(held: int, line: int) -> tuple[int, int]:
    """Of the address and of the stride, where a thread's fragment has `held` bytes and a row or a
    column has `line`.

    The PTX ISA wants every line at a multiple of `held`. Its own default strides break that for
    short lines, and CUDA C++ allows any stride that is a multiple of 16 bytes, so those pass.
    """
    return min(held, line), min(held, line, ROW_ALIGNMENT)


def odd_stride(stride: float, alignment: int) -> str:
    return (
        f"the stride is {stride:.15g} bytes; this matrix needs a multiple of {alignment}, so pad it"
    )


def odd_start(what: str, past: int, alignment: int, needer: str) -> str:
    return (
        f"{what} starts {past} bytes past a multiple of {alignment}; {needer} needs it to start "
        "at one"
    )


def _residues(op: Op, context: Context) -> Residues:
    from explorer.hardware.residues import Residues  # the table of ops must not load NumPy

    return Residues(op, context)


def _misplaced(what: str, address: Residue, alignment: int, needer: str) -> Iterator[str]:
    """Only if it is so in every lane, as a condition may keep any from the op."""
    if (past := address.past(alignment)).all():
        yield odd_start(what, past[0], math.gcd(address.modulus, alignment), needer)


def _matrix(matrix: Type, by_columns: bool, start: Residue, stride: int | None) -> Iterator[str]:
    if matrix.kind is TypeKind.MATRIX:
        alignment = matrix_alignment(matrix, by_columns)
        if stride is not None and stride % alignment:
            yield odd_stride(stride, alignment)
        yield from _misplaced("the matrix", start, alignment, "a load or a store")


def cooperative_matrix(op: Op, context: Context) -> Iterator[str]:
    residues, pointee = _residues(op, context), op.operand_types[0].element
    stride, *flag = (residues.of(name).literal for name in op.operands[2 - len(op.results) :])
    matrix = op.types[0] if op.results else op.operand_types[1]
    if flag:  # NV's, which lint takes as the laxer if it is not constant
        constant = context.definitions.get(op.operands[-1])
        stated = constant and constant.name == "spirv.Constant" and constant.attributes["value"]
        by_columns = stated == "true" if stated else matrix.shape[0] < matrix.shape[1]
    else:
        by_columns = word(op, "matrix_layout") == "ColumnMajor"
    if pointee.kind in (TypeKind.SCALAR, TypeKind.VECTOR):
        stride = stride and stride * pointee.size
        yield from _matrix(matrix, by_columns, residues.of(op.operands[0]), stride)


def subgroup_mma(op: Op, context: Context) -> Iterator[str]:
    matrix, memref = (*op.types, *op.operand_types)[:2]
    whole, *indices = op.operands[1 - len(op.results) :]
    start = _residues(op, context).element(whole, memref, indices)
    stride = integer(op, "leadDimension") * max(memref.element.size, matrix.element.size)
    return _matrix(matrix, is_set(op, "transpose"), start, stride)


def ldmatrix(op: Op, context: Context) -> Iterator[str]:
    """The whole warp runs it, so one lane's row is enough."""
    rows = _residues(op, context).element(op.operands[0], op.operand_types[0], op.operands[1:])
    past = rows.past(ROW_ALIGNMENT)[: 8 * integer(op, "numTiles")]
    for lane in past.nonzero()[0][:1].tolist():
        alignment = math.gcd(rows.modulus, ROW_ALIGNMENT)
        yield odd_start(f"the row of lane {lane}", int(past[lane]), alignment, "ldmatrix")


def async_copy(op: Op, context: Context) -> Iterator[str]:
    (target,), to, (source,), at, _ = segments(op, op.operands)
    residues, types = _residues(op, context), op.operand_types
    size = integer(op, "dstElements") * types[0].element.bits // 8
    needer = f"a copy of {size} bytes"
    yield from _misplaced(
        "the source", residues.element(source, types[1 + len(to)], at), size, needer
    )
    yield from _misplaced("the target", residues.element(target, types[0], to), size, needer)


def tma_copy(op: Op, context: Context) -> Iterator[str]:
    residues, place = _residues(op, context), _descriptor_place(op)
    yield from _misplaced("the tile", residues.of(op.operands[0]), TMA_ALIGNMENT, "TMA")
    found = read_descriptor(op.operand_types[place])
    if found and found[0].interleave == "none" and found[0].box:
        column = residues.of(op.operands[place + 1]) * element_bytes(found[1])
        yield from _misplaced("in its row of the tensor, the box", column, ROW_ALIGNMENT, "TMA")


def swizzle_period(op: Op, context: Context) -> Iterator[str]:
    found = read_descriptor(op.operand_types[_descriptor_place(op)])
    if found is None or not (period := 8 * SWIZZLES[found[0].swizzle]):
        return
    start = _residues(op, context).of(op.operands[0])
    if (past := start.past(period)).all() and not start.past(TMA_ALIGNMENT).any():
        known = math.gcd(start.modulus, period)
        yield (
            f"the tile starts {past[0]} bytes past a multiple of {known}, and {found[0].swizzle} "
            f"repeats every {period}. The swizzle follows the address, not the row, so code that "
            "undoes it by row number gets other elements; start the tile at a multiple of "
            f"{period}"
        )


def _descriptor_place(op: Op) -> int:
    """Among the operands. The innermost coordinate comes next."""
    return next(place for place, type_ in enumerate(op.operand_types) if is_descriptor(type_))
