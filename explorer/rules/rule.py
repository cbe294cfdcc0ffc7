"""What a rule is, and what it may do."""

from dataclasses import dataclass, field
from typing import ClassVar

from xdsl.ir import Operation, SSAValue
from xdsl.rewriter import InsertPoint, Rewriter

from explorer.dialects.opaque import name_of
from explorer.trace import Kind


@dataclass
class Changes:
    """The only way for a rule to change the IR. A rule that declines must not have used it."""

    origins: dict[Operation, Operation] = field(default_factory=dict)
    retyped: dict[SSAValue, str] = field(default_factory=dict)

    def insert(self, new: Operation, before: Operation) -> Operation:
        Rewriter.insert_op(new, InsertPoint.before(before))
        self.origins[new] = before
        return new

    def replace(self, op: Operation, new: Operation | SSAValue) -> None:
        """By a value, or by an op that is not inserted yet."""
        values = [new] if isinstance(new, SSAValue) else self.insert(new, op).results
        for old, value in zip(op.results, values, strict=True):
            old.replace_all_uses_with(value)
        self.erase(op)

    def erase(self, op: Operation) -> None:
        """The constants that only this op used die with it."""
        makers = dict.fromkeys(value.owner for value in op.operands)
        Rewriter.erase_op(op)
        for maker in makers:
            if isinstance(maker, Operation) and _is_dead_constant(maker):
                self.erase(maker)


def _is_dead_constant(op: Operation) -> bool:
    name = name_of(op)
    is_pure = name.lower().endswith(".constant") or name == "spirv.CompositeConstruct"
    return is_pure and op.parent is not None and all(one.first_use is None for one in op.results)


class Rule:
    """A rule must keep every value that the program computes, and leave IR that verifies."""

    name: ClassVar[str]
    equation: ClassVar[str]
    ops: ClassVar[tuple[str, ...]]
    reasons: ClassVar[dict[str, str]]
    """Each way that it can decline."""
    kind: ClassVar[Kind] = "fold"

    def apply(self, op: Operation, changes: Changes) -> str | None:
        """Rewrite `op` and return None, or return a key of `reasons`."""
        raise NotImplementedError


class RefusalError(Exception):
    """The pass cannot do its job, because of this op."""

    def __init__(self, op: Operation, reason: str) -> None:
        super().__init__(reason)
        self.op = op
