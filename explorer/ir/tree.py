"""The one tree of ops. `read/generic.py` and `read/listed.py` build it."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import Generic, Self, TypeVar

from explorer.ir.lexer import symbols
from explorer.ir.lines import Line
from explorer.ir.locations import place_of
from explorer.ir.types import Type, function_types

AnyOp = TypeVar("AnyOp", bound="Op")


@dataclass(slots=True, eq=False)
class Argument:
    name: str
    type: Type
    location: str


@dataclass(slots=True, eq=False)
class Block(Generic[AnyOp]):
    label: str
    arguments: list[Argument] = field(default_factory=list)
    ops: list[AnyOp] = field(default_factory=list)
    line: Line | None = None
    """That of its label, in a listing."""

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(argument.name for argument in self.arguments)


@dataclass(slots=True, eq=False)
class Op:
    name: str
    operands: tuple[str, ...]
    results: tuple[str, ...]
    successors: tuple[str, ...]
    parent: Self | None
    regions: list[list[Block[Self]]]
    signature: str = ""
    """All that the op says but its name, its values and its regions."""
    attributes: Mapping[str, str] = field(default_factory=dict)
    operand_types: tuple[Type, ...] = ()
    types: tuple[Type, ...] = ()
    location: str = ""
    written_as: str = ""
    """For messages: its own name, if it was read as another op that means the same."""

    @property
    def line(self) -> int:
        return place_of(self.location)[0]

    @property
    def symbol(self) -> str:
        return self.attributes.get("sym_name", "")[1:-1]

    @property
    def body(self) -> Block[Self]:
        return self.regions[0][0]

    @property
    def block(self) -> Block[Self]:
        """The one that it is in."""
        assert self.parent is not None
        blocks = [block for region in self.parent.regions for block in region]
        return blocks[0] if len(blocks) == 1 else next(b for b in blocks if self in b.ops)

    @property
    def is_function(self) -> bool:
        return self.name.endswith(".func")

    @property
    def is_module(self) -> bool:
        return self.name.endswith(".module")

    @property
    def function(self) -> Self | None:
        """The one that it is, or is in."""
        return next((op for op in (self, *self.ancestors()) if op.is_function), None)

    @property
    def parameters(self) -> tuple[str, ...]:
        """A function's arguments, without the memory that a kernel is given by attribution."""
        if self.name != "gpu.func":
            return self.body.names
        return self.body.names[: len(function_types(self.attributes["function_type"])[0])]

    def on(self, operands: tuple[str, ...], results: tuple[str, ...] = ()) -> Self:
        """A part of this op's work, which is blamed on the same line."""
        return replace(self, operands=operands, results=results)

    def children(self) -> list[Self]:
        return [op for region in self.regions for block in region for op in block.ops]

    def inner_arguments(self) -> list[Argument]:
        return [each for region in self.regions for block in region for each in block.arguments]

    def walk(self) -> Iterator[Self]:
        yield self
        for region in self.regions:
            for block in region:
                for op in block.ops:
                    if op.regions:
                        yield from op.walk()
                    else:
                        yield op

    def ancestors(self) -> Iterator[Self]:
        op = self.parent
        while op:
            yield op
            op = op.parent

    def find(self, reference: str) -> Self | None:
        """The op that `@a` or `@a::@b` names, seen from here."""
        path = [name.strip('"') for name in symbols(reference)]
        for scope in self.ancestors():
            found = scope
            for name in path:
                members = found.body.ops if found and found.regions and found.regions[0] else ()
                found = next((op for op in members if op.symbol == name), None)
            if found:
                return found
        return None
