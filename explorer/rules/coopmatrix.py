"""The pass `coopmatrix-fold`, for NV and KHR matrices alike."""

from typing import ClassVar

from xdsl.ir import Operation

from explorer.dialects.coopmatrix import LengthOp, MulAddOp, matrix_of
from explorer.dialects.opaque import constant_text, name_of, opaque, text
from explorer.ir.trace import StepKind
from explorer.rules import splats
from explorer.rules.rule import Changes, Rule

_NOT_A_MATRIX = {"scalar": "the op does not work on a cooperative matrix"}


class SplatArithmetic(Rule):
    name = "splat-arithmetic"
    equation = "splat(a) op splat(b) -> splat(a op b)"
    ops = tuple(f"spirv.{mnemonic}" for mnemonic in splats.OPERATIONS)
    reasons: ClassVar = _NOT_A_MATRIX | {
        "variable": "an operand is not a constant",
        "undefined": "the result is undefined or a NaN, or the element is not f16, f32 or f64",
    }

    def apply(self, op: Operation, changes: Changes) -> str | None:
        if (matrix := matrix_of(op.results[0].type)) is None:
            return "scalar"
        numbers = [n for n in map(splats.number, op.operands) if n is not None]
        if len(numbers) < len(op.operands):
            return "variable"
        if (result := splats.compute(name_of(op).removeprefix("spirv."), numbers, matrix)) is None:
            return "undefined"
        return splats.replace_by_splat(op, result, changes)


class _Identity(Rule):
    """`m op identity -> m`."""

    identities: ClassVar[dict[str, float]]
    commutes: ClassVar[bool] = False

    def apply(self, op: Operation, changes: Changes) -> str | None:
        if matrix_of(op.results[0].type) is None:
            return "scalar"
        left, right = op.operands
        for kept, other in [(left, right), (right, left)][: 1 + self.commutes]:
            if (
                splats.is_number(other, self.identities[name_of(op)])
                and kept.type == op.results[0].type
            ):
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
    identities: ClassVar = dict.fromkeys(
        ("spirv.IMul", "spirv.FMul", "spirv.MatrixTimesScalar"), 1.0
    )
    ops, commutes = tuple(identities), True
    reasons: ClassVar = _NOT_A_MATRIX | {"other": "no operand is 1"}


class TimesZero(Rule):
    name = "times-zero"
    equation = "m * 0 -> 0"
    ops = ("spirv.IMul", "spirv.FMul", "spirv.MatrixTimesScalar")
    reasons: ClassVar = _NOT_A_MATRIX | {
        "float": "for floats, m * 0.0 may be NaN or -0.0",
        "other": "no operand is 0",
    }

    def apply(self, op: Operation, changes: Changes) -> str | None:
        if (matrix := matrix_of(op.results[0].type)) is None:
            return "scalar"
        if not matrix.is_integer:
            return "float"
        if not any(splats.is_number(operand, 0) for operand in op.operands):
            return "other"
        return splats.replace_by_splat(op, 0, changes)


class SubtractSelf(Rule):
    name = "subtract-self"
    equation = "m - m -> 0"
    ops = ("spirv.ISub", "spirv.FSub")
    reasons: ClassVar = _NOT_A_MATRIX | {
        "float": "for floats, m - m is NaN where m is infinite",
        "other": "the operands are different values",
    }

    def apply(self, op: Operation, changes: Changes) -> str | None:
        if (matrix := matrix_of(op.results[0].type)) is None:
            return "scalar"
        if not matrix.is_integer:
            return "float"
        if op.operands[0] is not op.operands[1]:
            return "other"
        return splats.replace_by_splat(op, 0, changes)


class SplatElement(Rule):
    name = "splat-element"
    equation = "splat(x)[i] -> x"
    ops = ("spirv.CompositeExtract",)
    reasons: ClassVar = _NOT_A_MATRIX | {"other": "the matrix is not a splat"}

    def apply(self, op: Operation, changes: Changes) -> str | None:
        if (matrix := matrix_of(op.operands[0].type)) is None:
            return "scalar"
        if (fill := splats.fill_of(op.operands[0])) is not None:
            return changes.replace(op, fill)
        if (written := constant_text(op.operands[0])) is None:
            return "other"
        value = f"{written.removeprefix('dense<').removesuffix('>')} : {matrix.element}"
        return changes.replace(op, opaque("spirv.Constant", [], [matrix.element], value=value))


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
        if not all((matrix := matrix_of(one.type)) and matrix.is_integer for one in op.operands):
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
