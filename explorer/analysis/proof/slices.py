"""What is to be proved: some pure ops before and after a rewrite, with their names taken out."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from enum import Enum, auto
from typing import NamedTuple

from explorer.analysis.proof.kinds import COMMUTATIVE
from explorer.ir.tree import Op
from explorer.ir.types import NoSemanticsError, Type

_MOST_NODES, _DEEPEST = 400, 120

Ref = tuple[int, int]
"""The number of a node, and which of its results."""


class Side(Enum):
    BEFORE = auto()
    AFTER = auto()
    KEPT = auto()
    """Of an op that both sides use, and that the rewrite has no say in."""


@dataclass(frozen=True)
class Node:
    """An op; or, with no name, a *leaf*: any value of its type, or poison."""

    name: str
    signature: str
    operands: tuple[Ref, ...]
    op: Op = field(compare=False)


@dataclass(frozen=True)
class Slice:
    """The claim: unless an op of `before` is undefined, none of `after` is, and in each pair the
    second value refines the first. Equal ops on equal operands are one node."""

    nodes: tuple[Node, ...]
    before: frozenset[int]
    after: frozenset[int]
    kept: frozenset[int]
    pairs: tuple[tuple[Ref, Ref], ...]

    def type(self, ref: Ref) -> Type:
        return self.nodes[ref[0]].op.types[ref[1]]

    @property
    def types(self) -> set[Type]:
        return {type_ for node in self.nodes for type_ in node.op.types}

    def is_free(self, number: int) -> bool:
        """Where such an op has several right results, the rewrite may pick one."""
        return number in self.before and number not in self.after and number not in self.kept

    def leaves_of(self, side: Side) -> set[int]:
        ops = self.before if side is Side.BEFORE else self.after
        reached = {*ops, *(pair[side is Side.AFTER][0] for pair in self.pairs)}
        for number in reversed(range(len(self.nodes))):
            if number in reached:
                reached.update(operand for operand, _ in self.nodes[number].operands)
        return {number for number in reached if not self.nodes[number].name}


class Definition(NamedTuple):
    """How a value is made. Of `op`, only the name, the attributes and the types count."""

    op: Op
    operands: Sequence[str]
    result: int
    side: Side


Definitions = Callable[[str, Side], Definition | None]
"""For a value as one side sees it. None makes it a leaf."""


class Built(NamedTuple):
    slice: Slice
    leaves: Mapping[int, str]
    """The value that each leaf stands for."""


class _Builder:
    def __init__(self, definitions: Definitions) -> None:
        self._definitions = definitions
        self.numbers: dict[Node, int] = {}
        self.sides: dict[Side, set[int]] = {side: set() for side in Side}
        self.leaves: dict[str, int] = {}
        self._refs: dict[tuple[str, Side], Ref] = {}

    def ref(self, value: str, type_: Type, side: Side, depth: int = 0) -> Ref:
        if (value, side) not in self._refs:
            if depth > _DEEPEST or len(self.numbers) > _MOST_NODES:
                raise NoSemanticsError("so large a slice")
            self._refs[value, side] = self._made(value, type_, side, depth)
        return self._refs[value, side]

    def _made(self, value: str, type_: Type, side: Side, depth: int) -> Ref:
        if (found := self._definitions(value, side)) is None:
            if value not in self.leaves:
                op = Op("", (), (), (), None, [], types=(type_,))
                self.leaves[value] = self._number("", f"{len(self.leaves)} {type_.text}", [], op)
            return self.leaves[value], 0
        op = found.op
        pairs = zip(found.operands, op.operand_types, strict=True)
        operands = [self.ref(name, own, found.side, depth + 1) for name, own in pairs]
        if op.name in COMMUTATIVE and op.operand_types[0].text == op.operand_types[1].text:
            operands.sort()
        self.sides[found.side].add(number := self._number(op.name, op.signature, operands, op))
        return number, found.result

    def _number(self, name: str, signature: str, operands: list[Ref], op: Op) -> int:
        node = Node(name, signature, tuple(operands), op)
        return self.numbers.setdefault(node, len(self.numbers))


def build(
    definitions: Definitions,
    pairs: Sequence[tuple[str, str, Type]],
    running: Sequence[tuple[str, Type, Side]] = (),
) -> Built:
    """`running` are values that count only as their ops may be undefined."""
    builder = _Builder(definitions)
    refs = tuple(
        (builder.ref(old, type_, Side.BEFORE), builder.ref(new, type_, Side.AFTER))
        for old, new, type_ in pairs
    )
    for value in running:
        builder.ref(*value)
    before, after, kept = (frozenset(builder.sides[side]) for side in Side)
    leaves = {number: value for value, number in builder.leaves.items()}
    return Built(Slice(tuple(builder.numbers), before, after, kept, refs), leaves)
