"""Infer what each NV matrix is for. A KHR type says so: A, B or the accumulator of a MulAdd."""

import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from xdsl.ir import Operation, SSAValue

from explorer.dialects.coopmatrix import KHR_MATRIX, NV_MATRIX, LoadOp, MulAddOp, StoreOp
from explorer.dialects.opaque import name_of, text
from explorer.ir.lexer import items, replace_terms
from explorer.rules.rule import RefusalError

Slot = SSAValue | tuple[str, str, int]
"""A value; or a symbol's input or result, by its number."""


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

    def converted(self, type_: str, slot: Slot) -> str:
        use = self._uses.get(self._leader(slot), "MatrixAcc")
        return replace_terms(
            type_, NV_MATRIX, lambda matrix: f"{KHR_MATRIX}<{', '.join([*items(matrix), use])}>"
        )

    @classmethod
    def infer(cls, root: Operation) -> "Uses":
        uses = cls()
        for op in root.walk():
            for a, b in _ties(op):
                if all(isinstance(slot, tuple) or holds_nv(slot) for slot in (a, b)):
                    uses._leaders[uses._leader(a)] = uses._leader(b)
        for op in root.walk():
            if isinstance(op, MulAddOp):
                for value, use in ((op.a, "MatrixA"), (op.b, "MatrixB"), (op.c, "MatrixAcc")):
                    if (earlier := uses._uses.setdefault(uses._leader(value), use)) != use:
                        raise RefusalError(
                            op,
                            f"one matrix serves as {earlier} and as {use}, and a KHR matrix has a "
                            "single use; load it once for each",
                        )
        return uses


def holds_nv(value: SSAValue) -> bool:
    return NV_MATRIX in text(value.type)


def _numbered(name: str, side: str, values: Sequence[SSAValue]) -> Iterator[tuple[Slot, Slot]]:
    return (((name, side, index), value) for index, value in enumerate(values))


def _from_the_end(a: Sequence[Slot], b: Sequence[Slot]) -> Iterator[tuple[Slot, Slot]]:
    """Bounds and conditions come before the values that an op passes on."""
    return zip(reversed(a), reversed(b), strict=False)


def _ties(op: Operation) -> Iterator[tuple[Slot, Slot]]:
    name, parent = name_of(op), op.parent_op()
    operands, results = list(op.operands), list(op.results)
    arguments = [list(region.blocks[0].args) for region in op.regions if region.blocks]
    for value in [*results, *itertools.chain(*arguments)]:
        if text(value.type).count(NV_MATRIX) > 1:
            raise RefusalError(op, "a struct holds several matrices, whose uses may differ")
    if isinstance(op, MulAddOp):
        yield op.c, op.matrix
    elif name.endswith(".func"):
        yield from _numbered(symbol(op), "in", arguments[0] if arguments else ())
    elif "callee" in op.attributes:
        yield from _numbered(symbol(op, "callee"), "in", operands)
        yield from _numbered(symbol(op, "callee"), "out", results)
    elif name == "spirv.mlir.addressof":
        yield (symbol(op, "variable"), "out", 0), results[0]
    elif name in ("func.return", "spirv.ReturnValue"):
        while parent and not name_of(parent).endswith(".func"):
            parent = parent.parent_op()
        yield from _numbered(symbol(parent or op), "out", operands)
    elif op.successors:
        yield from _from_the_end(operands, [arg for block in op.successors for arg in block.args])
    elif name in ("scf.yield", "scf.condition", "spirv.mlir.merge") and parent:
        loops_back = name == "scf.yield" and name_of(parent) == "scf.while"
        yield from _from_the_end(operands, list(parent.operands if loops_back else parent.results))
    elif name in ("scf.for", "scf.while"):
        yield from _from_the_end(operands, arguments[0])
        yield from _from_the_end(results, arguments[-1])
    elif not isinstance(op, LoadOp | StoreOp) and not op.regions:
        # Element-wise ops, conversions, variables: one use throughout.
        matrices = list(filter(holds_nv, (*operands, *results)))
        yield from ((matrices[0], other) for other in matrices[1:])
