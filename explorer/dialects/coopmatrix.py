"""Cooperative-matrix types, and the four NV ops that upstream has removed."""

import re
from dataclasses import dataclass

from xdsl.ir import Attribute, Dialect, Operation
from xdsl.irdl import IRDLOperation, irdl_op_definition, operand_def, result_def
from xdsl.utils.exceptions import VerifyException

from explorer.dialects.opaque import text

_KHR_TYPE = "any SPIR-V cooperative matrix type of the KHR form"
MATRIX = re.compile(r"!spirv\.(?:NV\.)?coopmatrix<(\d+)x(\d+)x(\w+), (\w+)(?:, (\w+))?>")


@dataclass(frozen=True)
class Matrix:
    rows: int
    columns: int
    element: str
    scope: str
    use: str | None
    """None for an NV matrix."""

    @property
    def is_integer(self) -> bool:
        return "f" not in self.element

    @property
    def bits(self) -> int:
        return int(re.findall(r"\d+", self.element)[0])


def matrix_of(type_: Attribute | None) -> Matrix | None:
    match = MATRIX.fullmatch(text(type_))
    return match and Matrix(int(match[1]), int(match[2]), match[3], match[4], match[5])


def _nv_matrix(type_: Attribute | None, what: str) -> Matrix:
    matrix = matrix_of(type_)
    if matrix is None or matrix.use:
        wanted = "a '!spirv.NV.coopmatrix'"
        if text(type_).startswith("!spirv.NV.coopmatrix<"):
            wanted = "a matrix of scalar integers or floats"
        raise VerifyException(f"{what} must be {wanted}, found '{text(type_)}'")
    return matrix


def _verify_pointer(type_: Attribute) -> None:
    pointer = re.fullmatch(r"!spirv\.ptr<(.*), (\w+)>", text(type_))
    if pointer is None or pointer[1].startswith("!"):
        raise VerifyException(
            f"Pointer must point to a scalar or vector type, unlike '{text(type_)}'"
        )
    if pointer[2] not in ("Workgroup", "StorageBuffer", "PhysicalStorageBuffer"):
        raise VerifyException(
            "Pointer storage class must be Workgroup, StorageBuffer or PhysicalStorageBufferEXT, "
            f"not {pointer[2]}"
        )


@irdl_op_definition
class LoadOp(IRDLOperation):
    name = "spirv.NV.CooperativeMatrixLoad"

    pointer = operand_def()
    stride = operand_def()
    column_major = operand_def()
    matrix = result_def()

    def verify_(self) -> None:
        _verify_pointer(self.pointer.type)
        _nv_matrix(self.matrix.type, "result")


@irdl_op_definition
class StoreOp(IRDLOperation):
    name = "spirv.NV.CooperativeMatrixStore"

    pointer = operand_def()
    matrix = operand_def()
    stride = operand_def()
    column_major = operand_def()

    def verify_(self) -> None:
        _verify_pointer(self.pointer.type)
        _nv_matrix(self.matrix.type, "operand #1")


@irdl_op_definition
class MulAddOp(IRDLOperation):
    name = "spirv.NV.CooperativeMatrixMulAdd"

    a = operand_def()
    b = operand_def()
    c = operand_def()
    matrix = result_def()

    def verify_(self) -> None:
        a, b, c = (
            _nv_matrix(operand.type, f"operand #{i}") for i, operand in enumerate(self.operands)
        )
        if self.matrix.type != self.c.type:
            raise VerifyException("result and third operand must have the same type")
        if (a.rows, a.columns, b.columns) != (c.rows, b.rows, c.columns):
            sizes = (f"{one.rows}x{one.columns}" for one in (a, b, c))
            raise VerifyException(
                "matrix size must match: MxK * KxN + MxN, not {} * {} + {}".format(*sizes)
            )
        if not a.scope == b.scope == c.scope:
            raise VerifyException("matrix scope must match")
        if a.is_integer and b.is_integer and a.bits != b.bits:
            raise VerifyException("matrix A and B integer element types must be the same bit width")
        if not (a.is_integer and b.is_integer) and a.element != b.element:
            raise VerifyException(
                "matrix element type must match: "
                "matrix A and B non-integer element types must match"
            )


@irdl_op_definition
class LengthOp(IRDLOperation):
    name = "spirv.NV.CooperativeMatrixLength"

    length = result_def()

    def verify_(self) -> None:
        _nv_matrix(self.attributes.get("cooperative_matrix_type"), "type attribute")


def verify_khr_op(op: Operation) -> None:
    """To MLIR an NV matrix looks like a KHR one, so it would let this pass."""
    places = {
        "type attribute must be a '!spirv.coopmatrix'": op.attributes.get(
            "cooperative_matrix_type"
        ),
        **{
            f"operand #{i} must be {_KHR_TYPE}": operand.type
            for i, operand in enumerate(op.operands)
        },
        **{f"result #{i} must be {_KHR_TYPE}": result.type for i, result in enumerate(op.results)},
    }
    for demand, type_ in places.items():
        if (matrix := matrix_of(type_)) and not matrix.use:
            raise VerifyException(f"{demand}, not '{text(type_)}'")


NV = Dialect("spirv", [LoadOp, StoreOp, MulAddOp, LengthOp], [])
