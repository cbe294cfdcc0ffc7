"""The pass `coopmatrix-fold`, for NV and KHR matrices alike."""

from typing import ClassVar

from xdsl.ir import Operation

from explorer.dialects.coopmatrix import LengthOp, MulAddOp, matrix_of
from explorer.dialects.opaque import literal, name_of, text
from explorer.ir.trace import StepKind
from explorer.ir.types import Type
from explorer.rules import splats
from explorer.rules.rule import Changes, Rule
from explorer.rules.terms import make_op

_NOT_A_MATRIX = {"scalar": "the op does not work on a cooperative matrix"}
_PRODUCTS = ("spirv.IMul", "spirv.FMul", "spirv.MatrixTimesScalar")


class _MatrixRule(Rule):
    """For ops that take scalars and vectors too. Each has a matrix first, if it has any."""

    def apply(self, op: Operation, changes: Changes) -> str | None:
        matrix = matrix_of(op.operands[0].type)
        return self.fold(op, matrix, changes) if matrix else "scalar"

    def fold(self, op: Operation, matrix: Type, changes: Changes) -> str | None:
        raise NotImplementedError


class SplatArithmetic(_MatrixRule):
    name = "splat-arithmetic"
    equation = "splat(a) op splat(b) -> splat(a op b)"
    ops = tuple(splats.OPERATIONS)
    reasons: ClassVar = _NOT_A_MATRIX | {
        "variable": "an operand is not a constant",
        "undefined": "the result is undefined or a NaN, or the element is not f16, f32 or f64",
    }

    def fold(self, op: Operation, matrix: Type, changes: Changes) -> str | None:
        numbers = [n for n in map(splats.number, op.operands) if n is not None]
        if len(numbers) < len(op.operands):
            return "variable"
        if (result := splats.compute(name_of(op), numbers, matrix)) is None:
            return "undefined"
        return changes.replace(op, splats.splat(result, matrix))


class _Identity(_MatrixRule):
    """`m op identity -> m`."""

    identities: ClassVar[dict[str, float]]
    commutes: ClassVar[bool] = False

    def fold(self, op: Operation, matrix: Type, changes: Changes) -> str | None:
        left, right = op.operands
        for kept, other in [(left, right), (right, left)][: 1 + self.commutes]:
            if kept.type == left.type and splats.is_number(other, self.identities[name_of(op)]):
                return changes.replace(op, kept)
        return "other"


class AddZero(_Identity):
    name = "add-zero"
    equation = "m + 0 -> m"
    identities: ClassVar = {"spirv.IAdd": 0, "spirv.FAdd": -0.0}
    ops, commutes = tuple(identities), True
    reasons: ClassVar = _NOT_A_MATRIX | {
        "other": "no operand is 0; for floats it must be -0.0, as -0.0 + 0.0 is 0.0"
    }


class SubtractZero(_Identity):
    name = "subtract-zero"
    equation = "m - 0 -> m"
    identities: ClassVar = {"spirv.ISub": 0, "spirv.FSub": 0.0}
    ops = tuple(identities)
    reasons: ClassVar = _NOT_A_MATRIX | {"other": "the second operand is not 0, or +0.0 for floats"}


class TimesOne(_Identity):
    name = "times-one"
    equation = "m * 1 -> m"
    identities: ClassVar = dict.fromkeys(_PRODUCTS, 1.0)
    ops, commutes = tuple(identities), True
    reasons: ClassVar = _NOT_A_MATRIX | {"other": "no operand is 1"}


class TimesZero(_MatrixRule):
    name = "times-zero"
    equation = "m * 0 -> 0"
    ops = _PRODUCTS
    reasons: ClassVar = _NOT_A_MATRIX | {
        "float": "for floats, m * 0.0 may be NaN or -0.0",
        "other": "no operand is 0",
    }

    def fold(self, op: Operation, matrix: Type, changes: Changes) -> str | None:
        if matrix.is_float:
            return "float"
        if not any(splats.is_number(operand, 0) for operand in op.operands):
            return "other"
        return changes.replace(op, splats.splat(0, matrix))


class SubtractSelf(_MatrixRule):
    name = "subtract-self"
    equation = "m - m -> 0"
    ops = ("spirv.ISub", "spirv.FSub")
    reasons: ClassVar = _NOT_A_MATRIX | {
        "float": "for floats, m - m is NaN where m is infinite",
        "other": "the operands are different values",
    }

    def fold(self, op: Operation, matrix: Type, changes: Changes) -> str | None:
        if matrix.is_float:
            return "float"
        if op.operands[0] is not op.operands[1]:
            return "other"
        return changes.replace(op, splats.splat(0, matrix))


class SplatElement(_MatrixRule):
    name = "splat-element"
    equation = "splat(x)[i] -> x"
    ops = ("spirv.CompositeExtract",)
    reasons: ClassVar = _NOT_A_MATRIX | {"other": "the matrix is not a splat"}

    def fold(self, op: Operation, matrix: Type, changes: Changes) -> str | None:
        if (fill := splats.fill_of(op.operands[0])) is not None:
            return changes.replace(op, fill)
        if not (written := literal(op.operands[0])):
            return "other"
        value = f"{written} : {matrix.scalar}"
        return changes.replace(op, make_op("spirv.Constant", (), matrix.scalar, value=value))


class ZeroFactor(Rule):
    name = "zero-factor"
    equation = "a * 0 + c -> c"
    ops = (MulAddOp.name, "spirv.KHR.CooperativeMatrixMulAdd")
    reasons: ClassVar = {
        "float": "for floats, a * 0.0 may be NaN, and adding 0.0 changes -0.0",
        "other": "neither factor is 0",
        "saturates": "c and the result differ in sign, so saturation may change c",
    }

    def apply(self, op: Operation, changes: Changes) -> str | None:
        if not all(matrix and not matrix.is_float for matrix in map(matrix_of, op.operand_types)):
            return "float"
        if not any(splats.is_number(factor, 0) for factor in op.operands[:2]):
            return "other"
        flags = text(op.attributes.get("matrix_operands"))
        if "AccSat" in flags and ("CSigned" in flags) != ("ResultSigned" in flags):
            return "saturates"
        return changes.replace(op, op.operands[2])


class UnusedNvOp(Rule):
    """MLIR does not know these ops, so it cannot tell that they are pure."""

    name = "unused-nv-op"
    equation = "a pure NV op that nothing uses -> nothing"
    ops = (MulAddOp.name, LengthOp.name)
    reasons: ClassVar = {"used": "the result is used"}
    kind = StepKind.DCE

    def apply(self, op: Operation, changes: Changes) -> str | None:
        return "used" if op.results[0].first_use else changes.erase(op)


RULES = (
    UnusedNvOp(),
    SplatArithmetic(),
    AddZero(),
    SubtractZero(),
    TimesOne(),
    TimesZero(),
    SubtractSelf(),
    SplatElement(),
    ZeroFactor(),
)
