"""The rules of `nvgpu-fold` for TMA."""

from typing import ClassVar

from xdsl.ir import Operation, SSAValue

from explorer.dialects.nvgpu import CreateDescriptorOp
from explorer.dialects.opaque import Text, literal, name_of, text
from explorer.hardware.tensor_map import DYNAMIC
from explorer.ir.trace import StepKind
from explorer.rules.rule import Changes, Rule
from explorer.rules.terms import make_op

_COPIES = ("nvgpu.tma.async.load", "nvgpu.tma.async.store", "nvgpu.tma.prefetch.descriptor")
_PREDICATE_REASONS = {
    "none": "the op has no predicate",
    "unknown": "the predicate is not a constant",
}


class StaticBox(Rule):
    name = "static-box"
    equation = "box[constant n] -> box[n]"
    ops = (CreateDescriptorOp.name,)
    reasons: ClassVar = {"dynamic": "no size is a constant operand of 0 or more"}
    kind = StepKind.PATTERN

    def apply(self, op: Operation, changes: Changes) -> str | None:
        assert isinstance(op, CreateDescriptorOp)
        box = list(map(_static, op.box))
        if box == op.box:
            return "dynamic"
        values = [size for size in box if isinstance(size, SSAValue)]
        sizes = [size if isinstance(size, int) else DYNAMIC for size in box]
        folded = CreateDescriptorOp(op.tensor, values, sizes, op.descriptor.type)
        folded.attributes |= op.attributes
        return changes.replace(op, folded)


def _static(size: int | SSAValue) -> int | SSAValue:
    written = "" if isinstance(size, int) else literal(size)
    return int(written) if written.isdigit() else size


def _predicate(op: Operation) -> str:
    """`true`, `false`, or a reason. On all these ops, the predicate is the only i1, and last."""
    if text(op.operands[-1].type) != "i1":
        return "none"
    return value if (value := literal(op.operands[-1])) in ("true", "false") else "unknown"


class TruePredicate(Rule):
    name = "true-predicate"
    equation = "op, predicate = true -> op"
    ops = (*_COPIES, "nvgpu.mbarrier.init", "nvgpu.mbarrier.arrive.expect_tx")
    reasons: ClassVar = _PREDICATE_REASONS | {"false": "the predicate is false"}
    kind = StepKind.PATTERN

    def apply(self, op: Operation, changes: Changes) -> str | None:
        if (predicate := _predicate(op)) != "true":
            return predicate
        plain = make_op(name_of(op), op.operands[:-1])
        plain.attributes |= op.attributes
        if segments := text(op.attributes.get("operandSegmentSizes")):
            plain.attributes["operandSegmentSizes"] = Text(segments.removesuffix("1>") + "0>")
        return changes.replace(op, plain)


class FalsePredicate(Rule):
    name = "false-predicate"
    equation = "op, predicate = false -> nothing"
    ops = _COPIES
    reasons: ClassVar = _PREDICATE_REASONS | {"true": "the op runs"}
    kind = StepKind.DCE

    def apply(self, op: Operation, changes: Changes) -> str | None:
        predicate = _predicate(op)
        return changes.erase(op) if predicate == "false" else predicate


class UnusedDescriptor(Rule):
    name = "unused-descriptor"
    equation = "a descriptor that nothing uses -> nothing"
    ops = (CreateDescriptorOp.name,)
    reasons: ClassVar = {"used": "the descriptor is used"}
    kind = StepKind.DCE

    def apply(self, op: Operation, changes: Changes) -> str | None:
        return "used" if op.results[0].first_use else changes.erase(op)


RULES = (UnusedDescriptor(), StaticBox(), TruePredicate(), FalsePredicate())
