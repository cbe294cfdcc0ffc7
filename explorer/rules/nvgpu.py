"""The pass `nvgpu-fold`: the rules for TMA, and algebra on the `gpu` dialect's matrices."""

from typing import ClassVar

from xdsl.ir import Operation

from explorer.dialects.opaque import text
from explorer.rules import splats, tma
from explorer.rules.rule import Changes, Rule
from explorer.rules.terms import maker_of

_RETYPES = {"type": "the result has another type than the matrix"}


class _Identity(Rule):
    """`m op identity -> m`, with the operands in either order."""

    ops = ("gpu.subgroup_mma_elementwise",)
    identities: ClassVar[dict[str, float]]

    def apply(self, op: Operation, changes: Changes) -> str | None:
        kind = text(op.attributes.get("opType")).removesuffix(">").rpartition(" ")[2]
        if kind not in self.identities or len(op.operands) != 2:
            return "kind"
        left, right = op.operands
        for kept, other in ((left, right), (right, left)):
            splat = maker_of(other, "gpu.subgroup_mma_constant_matrix")
            if splat and splats.is_number(splat.operands[0], self.identities[kind]):
                return changes.replace(op, kept) if kept.type == op.results[0].type else "type"
        return "other"


class MatrixTimesOne(_Identity):
    name = "matrix-times-one"
    equation = "m * 1 -> m"
    identities: ClassVar = {"mulf": 1.0, "muli": 1}
    reasons: ClassVar = _RETYPES | {
        "kind": "the op is not a product of two matrices",
        "other": "no operand is a constant matrix of 1",
    }


class MatrixPlusZero(_Identity):
    name = "matrix-plus-zero"
    equation = "m + 0 -> m"
    identities: ClassVar = {"addf": -0.0, "addi": 0}
    reasons: ClassVar = _RETYPES | {
        "kind": "the op is not a sum of two matrices",
        "other": "no operand is 0; for floats it must be -0.0, as -0.0 + 0.0 is 0.0",
    }


RULES = (*tma.RULES, MatrixTimesOne(), MatrixPlusZero())
