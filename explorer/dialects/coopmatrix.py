"""Cooperative-matrix types, and the four NV ops that upstream has removed."""

from xdsl.ir import Attribute, Dialect, Operation
from xdsl.irdl import IRDLOperation, irdl_op_definition, operand_def, result_def
from xdsl.utils.exceptions import VerifyException

from explorer.dialects.opaque import text
from explorer.ir.types import Type, TypeKind, format_sizes, written_type

KHR_MATRIX, NV_MATRIX = "!spirv.coopmatrix", "!spirv.NV.coopmatrix"


def matrix_of(attribute: Attribute | None) -> Type | None:
    """An NV or KHR matrix of scalars."""
    type_ = written_type(text(attribute))
    return type_ if type_.name in (KHR_MATRIX, NV_MATRIX) and type_.scalar else None


def _nv_matrix(attribute: Attribute | None, what: str) -> Type:
    type_ = written_type(text(attribute))
    if type_.name != NV_MATRIX:
        raise VerifyException(f"{what} must be a '{NV_MATRIX}', found '{type_.text}'")
    if not type_.scalar:
        wanted = "a matrix of scalar integers or floats"
        raise VerifyException(f"{what} must be {wanted}, found '{type_.text}'")
    return type_


def _verify_pointer(attribute: Attribute) -> None:
    pointer = written_type(text(attribute))
    if pointer.kind is not TypeKind.POINTER or pointer.element.name.startswith("!"):
        message = f"Pointer must point to a scalar or vector type, unlike '{pointer.text}'"
        raise VerifyException(message)
    if pointer.space not in ("Workgroup", "StorageBuffer", "PhysicalStorageBuffer"):
        allowed = "Workgroup, StorageBuffer or PhysicalStorageBufferEXT"
        raise VerifyException(f"Pointer storage class must be {allowed}, not {pointer.space}")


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
        a, b, c = (_nv_matrix(value.type, f"operand #{i}") for i, value in enumerate(self.operands))
        if self.matrix.type != self.c.type:
            raise VerifyException("result and third operand must have the same type")
        if (*a.shape, b.shape[1]) != (c.shape[0], b.shape[0], c.shape[1]):
            sizes = "{} * {} + {}".format(*(format_sizes(matrix.shape) for matrix in (a, b, c)))
            raise VerifyException(f"matrix size must match: MxK * KxN + MxN, not {sizes}")
        if len({matrix.parameters[1] for matrix in (a, b, c)}) > 1:
            raise VerifyException("matrix scope must match")
        if (a.is_float or b.is_float) and a.scalar != b.scalar:
            raise VerifyException(
                "matrix element type must match: "
                "matrix A and B non-integer element types must match"
            )
        if a.bits != b.bits:
            raise VerifyException("matrix A and B integer element types must be the same bit width")


@irdl_op_definition
class LengthOp(IRDLOperation):
    name = "spirv.NV.CooperativeMatrixLength"

    length = result_def()

    def verify_(self) -> None:
        _nv_matrix(self.attributes.get("cooperative_matrix_type"), "type attribute")


def verify_khr_op(op: Operation) -> None:
    """To MLIR an NV matrix looks like a KHR one, so it would let this pass."""
    khr = "any SPIR-V cooperative matrix type of the KHR form"
    held = op.attributes.get("cooperative_matrix_type")
    places = [(f"type attribute must be a '{KHR_MATRIX}'", held)]
    for role, types in (("operand", op.operand_types), ("result", op.result_types)):
        places += [(f"{role} #{i} must be {khr}", type_) for i, type_ in enumerate(types)]
    for demand, type_ in places:
        if (matrix := matrix_of(type_)) and matrix.name == NV_MATRIX:
            raise VerifyException(f"{demand}, not '{matrix.text}'")


NV = Dialect("spirv", [LoadOp, StoreOp, MulAddOp, LengthOp], [])
