"""Infer what each NV matrix is for. A KHR type says so: A, B or the accumulator of a MulAdd."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from xdsl.ir import Operation, SSAValue

from explorer.dialects.coopmatrix import LoadOp, MulAddOp, StoreOp
from explorer.dialects.opaque import name_of, text
from explorer.ir.lexer import split_outside_brackets
from explorer.rules.rule import RefusalError

NV_MATRIX = re.compile(r"!spirv\.NV\.coopmatrix<(\w+, \w+)>")

Slot = SSAValue | tuple[str, str, int]
"""A value; or a symbol's input or result, by its number."""


def signature(function: Operation) -> list[list[str]]:
    """The types of a function's inputs, and of its results."""
    sides = split_outside_brackets(text(function.attributes["function_type"]), " -> ")
    lists = (side[1:-1] if side.startswith("(") else side for side in sides)
    return [split_outside_brackets(side, ", ") if side else [] for side in lists]


def symbol(op: Operation, key: str = "sym_name") -> str:
    return text(op.attributes.get(key)).lstrip("@").strip('"')


@dataclass
class Uses:
    """Slots that must have one type are joined into a class, and each class has one use."""

    _leaders: dict[Slot, Slot] = field(default_factory=dict)
    _uses: dict[Slot, str] = field(default_factory=dict)

    def _leader(self, slot: Slot) -> Slot:
        while (leader := self._leaders.get(slot, slot)) != slot:
            slot = leader
        return slot

    def of(self, slot: Slot) -> str:
        return self._uses.get(self._leader(slot), "MatrixAcc")

    def converted(self, type_: str, slot: Slot) -> str:
        return NV_MATRIX.sub(rf"!spirv.coopmatrix<\1, {self.of(slot)}>", type_)

    @classmethod
    def infer(cls, root: Operation) -> "Uses":
        uses = cls()
        for op in root.walk():
            for a, b in _ties(op):
                if all(isinstance(one, tuple) or _is_nv(one) for one in (a, b)):
                    uses._leaders[uses._leader(a)] = uses._leader(b)
        for op in root.walk():
            if isinstance(op, MulAddOp):
                for value, use in zip(
                    op.operands, ("MatrixA", "MatrixB", "MatrixAcc"), strict=True
                ):
                    if (earlier := uses._uses.setdefault(uses._leader(value), use)) != use:
                        raise RefusalError(
                            op,
                            f"one matrix serves as {earlier} and as {use}, and a KHR matrix has a "
                            "single use; load it once for each",
                        )
        return uses


def _is_nv(value: SSAValue) -> bool:
    return bool(NV_MATRIX.search(text(value.type)))


def _from_the_end(a: Sequence[Slot], b: Sequence[Slot]) -> Iterator[tuple[Slot, Slot]]:
    """Bounds and conditions come before the values that an op passes on."""
    return zip(reversed(a), reversed(b), strict=False)


def _ties(op: Operation) -> Iterator[tuple[Slot, Slot]]:
    name, parent = name_of(op), op.parent_op()
    operands, results = list(op.operands), list(op.results)
    arguments = [list(region.blocks[0].args) for region in op.regions if region.blocks]
    for value in [*results, *(one for block in arguments for one in block)]:
        if len(NV_MATRIX.findall(text(value.type))) > 1:
            raise RefusalError(op, "a struct holds several matrices, whose uses may differ")
    if isinstance(op, MulAddOp):
        yield op.c, op.matrix
    elif name.endswith(".func"):
        yield from (
            ((symbol(op), "in", i), one) for block in arguments for i, one in enumerate(block)
        )
    elif "callee" in op.attributes:
        yield from (((symbol(op, "callee"), "in", i), one) for i, one in enumerate(operands))
        yield from (((symbol(op, "callee"), "out", i), one) for i, one in enumerate(results))
    elif name == "spirv.mlir.addressof":
        yield (symbol(op, "variable"), "out", 0), results[0]
    elif name in ("func.return", "spirv.ReturnValue"):
        while parent and not name_of(parent).endswith(".func"):
            parent = parent.parent_op()
        yield from (((symbol(parent or op), "out", i), one) for i, one in enumerate(operands))
    elif op.successors:
        yield from _from_the_end(operands, [one for block in op.successors for one in block.args])
    elif name in ("scf.yield", "scf.condition", "spirv.mlir.merge") and parent:
        loops_back = name == "scf.yield" and name_of(parent) == "scf.while"
        yield from _from_the_end(operands, list(parent.operands if loops_back else parent.results))
    elif name in ("scf.for", "scf.while"):
        yield from _from_the_end(operands, arguments[0])
        yield from _from_the_end(results, arguments[-1])
    elif not isinstance(op, LoadOp | StoreOp) and not op.regions:
        # Element-wise ops, conversions, variables: one use throughout.
        matrices = [one for one in (*operands, *results) if _is_nv(one)]
        yield from ((matrices[0], one) for one in matrices[1:])
