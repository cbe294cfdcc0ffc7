"""What a rule is, and what it may do."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import ClassVar

from xdsl.ir import Operation, SSAValue
from xdsl.rewriter import InsertPoint, Rewriter

from explorer.dialects.opaque import Text, name_of
from explorer.ir.trace import StepKind

Operand = SSAValue | Operation


@dataclass
class Changes:
    """The only way for a rule to change the IR. A rule that declines must not have used it."""

    origins: dict[Operation, Operation] = field(default_factory=dict)
    retyped: dict[SSAValue, str] = field(default_factory=dict)
    touched: set[Operation] = field(default_factory=set)
    """The ops that are new, or have other operands or attributes."""
    is_used: bool = False

    def insert(self, new: Operation, before: Operation) -> Operation:
        """New ops among its operands are inserted first."""
        self._insert_makers(new.operands, before)
        Rewriter.insert_op(new, InsertPoint.before(before))
        self.origins[new] = before
        self.touched.add(new)
        return new

    def _insert_makers(self, values: Sequence[SSAValue], before: Operation) -> None:
        self.is_used = True
        for value in values:
            if isinstance(value.owner, Operation) and value.owner.parent is None:
                self.insert(value.owner, before)

    def replace(self, op: Operation, new: Operand | Sequence[Operand]) -> None:
        """By an op, which may be new, or by a value for each result."""
        if isinstance(new, Operation):
            values = (new if new.parent else self.insert(new, op)).results
        else:
            values = list(map(SSAValue.get, [new] if isinstance(new, SSAValue) else new))
            self._insert_makers(values, op)
        if len(values) != len(op.results):
            raise ValueError(f"{name_of(op)} has {len(op.results)} results, not {len(values)}")
        for old, value in zip(op.results, values, strict=True):
            self.touched.update(use.operation for use in old.uses)
            old.replace_all_uses_with(value)
        self.erase(op)

    def move(self, op: Operation, before: Operation) -> None:
        op.detach()
        self.insert(op, before)

    def set_operands(self, op: Operation, operands: Sequence[Operand]) -> None:
        self.touched.add(op)
        op.operands = list(map(SSAValue.get, operands))
        self._insert_makers(op.operands, op)

    def set_attribute(self, op: Operation, name: str, value: str | None) -> None:
        """`value` is as the generic form has it. None removes the attribute."""
        self.is_used = True
        self.touched.add(op)
        if value is None:
            op.attributes.pop(name, None)
        else:
            op.attributes[name] = Text(str(value))

    def erase(self, op: Operation) -> None:
        """The constants that only this op used die with it."""
        self.is_used = True
        makers = dict.fromkeys(value.owner for value in op.operands)
        Rewriter.erase_op(op)
        for maker in makers:
            if isinstance(maker, Operation) and _is_dead_constant(maker):
                self.erase(maker)


def _is_dead_constant(op: Operation) -> bool:
    name = name_of(op)
    is_pure = name.lower().endswith(".constant") or name == "spirv.CompositeConstruct"
    return is_pure and op.parent is not None and not any(value.first_use for value in op.results)


class Rule:
    """A rule must keep every value that the program computes, and leave IR that verifies."""

    name: ClassVar[str]
    equation: ClassVar[str]
    ops: ClassVar[tuple[str, ...]]
    reasons: ClassVar[dict[str, str]]
    """Each way that it can decline."""
    kind: ClassVar[StepKind] = StepKind.FOLD

    def apply(self, op: Operation, changes: Changes) -> str | None:
        """Rewrite `op` and return None, or return a key of `reasons`."""
        raise NotImplementedError


class RefusalError(Exception):
    """The pass cannot do its job, because of this op."""

    def __init__(self, op: Operation, reason: str) -> None:
        super().__init__(reason)
        self.op = op
