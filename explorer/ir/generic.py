"""IR as the evaluator reads it: MLIR's generic form, as its printer writes it, an op a line."""

import functools
import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace

from explorer.ir.lexer import STRING, closing_bracket, split_outside_brackets
from explorer.ir.types import Type, type_of

_OP = re.compile(r'(?:(%[^ :]+)(?::(\d+))? = )?"([^"]+)"\(([^)]*)\)(?:\[([^\]]*)\])?(.*)')
_PLACE = re.compile(r'":(\d+):(\d+)')
_SYMBOL = re.compile(rf"@({STRING}|[\w$.-]+)")
FUNCTIONS = ("func.func", "gpu.func", "spirv.func", "llvm.func")


@dataclass(slots=True, eq=False)
class Argument:
    name: str
    type: Type
    location: str


@dataclass(slots=True, eq=False)
class Block:
    label: str
    arguments: list[Argument] = field(default_factory=list)
    ops: list["Op"] = field(default_factory=list)

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(argument.name for argument in self.arguments)


@dataclass(slots=True, eq=False)
class Op:
    name: str
    operands: tuple[str, ...]
    results: tuple[str, ...]
    successors: tuple[str, ...]
    parent: "Op | None"
    regions: list[list[Block]]
    signature: str = ""
    """All that the op says but its name, its values and its regions."""
    attributes: dict[str, str] = field(default_factory=dict)
    operand_types: tuple[Type, ...] = ()
    types: tuple[Type, ...] = ()
    location: str = ""

    @property
    def line(self) -> int:
        return place_of(self.location)[0]

    @property
    def symbol(self) -> str:
        return self.attributes.get("sym_name", "")[1:-1]

    @property
    def body(self) -> Block:
        return self.regions[0][0]

    @property
    def parameters(self) -> tuple[str, ...]:
        """A function's arguments, without the memory that a kernel is given by attribution."""
        if self.name != "gpu.func":
            return self.body.names
        return self.body.names[: len(function_types(self.attributes["function_type"])[0])]

    def on(self, operands: tuple[str, ...], results: tuple[str, ...] = ()) -> "Op":
        """A part of this op's work, which is blamed on the same line."""
        return replace(self, operands=operands, results=results)

    def walk(self) -> Iterator["Op"]:
        yield self
        for region in self.regions:
            for block in region:
                for op in block.ops:
                    if op.regions:
                        yield from op.walk()
                    else:
                        yield op

    def ancestors(self) -> Iterator["Op"]:
        op = self.parent
        while op:
            yield op
            op = op.parent

    def find(self, reference: str) -> "Op | None":
        """The op that `@a` or `@a::@b` names, seen from here."""
        path = [name.strip('"') for name in _SYMBOL.findall(reference)]
        for scope in self.ancestors():
            found = scope
            for name in path:
                members = found.body.ops if found and found.regions and found.regions[0] else ()
                found = next((op for op in members if op.symbol == name), None)
            if found:
                return found
        return None


def place_of(location: str) -> tuple[int, int]:
    match = _PLACE.search(location)
    return (int(match[1]), int(match[2])) if match else (0, 0)


def _split(text: str) -> list[str]:
    return split_outside_brackets(text, ", ") if text else []


def function_types(text: str) -> tuple[tuple[Type, ...], tuple[Type, ...]]:
    end = closing_bracket(text, 0)
    results = text[end:].removeprefix(" -> ")
    results = results[1:-1] if results.startswith("(") else results
    return tuple(map(type_of, _split(text[1 : end - 1]))), tuple(map(type_of, _split(results)))


@functools.lru_cache(8192)
def _signature(text: str) -> tuple[dict[str, str], tuple[Type, ...], tuple[Type, ...]]:
    attributes = {}
    while not (text := text.lstrip()).startswith(":"):
        end = closing_bracket(text, 0)
        margin = 2 if text[0] == "<" else 1
        for entry in _split(text[margin : end - margin]):
            key, _, value = entry.partition(" = ")
            attributes[key] = value
        text = text[end:]
    return attributes, *function_types(text[2:])


def _finish(op: Op, rest: str) -> None:
    signature, _, op.location = rest.rpartition(" loc(")
    op.signature += signature
    op.attributes, op.operand_types, op.types = _signature(op.signature)


def _block(line: str) -> Block:
    label = re.split(r"[(:]", line, maxsplit=1)[0]
    block = Block(label)
    if line[len(label)] == "(":
        for text in _split(line[len(label) + 1 : closing_bracket(line, len(label)) - 1]):
            declared, _, location = text.rpartition(" loc(")
            name, _, type_ = declared.partition(": ")
            block.arguments.append(Argument(name, type_of(type_), location))
    return block


def read_program(text: str) -> Op:
    """`text` is one op, printed in generic form with locations and no aliases."""
    top = parent = Op("", (), (), (), None, [[]])
    for line in text.split("\n"):
        line = line.lstrip(" ")
        if match := _OP.match(line):
            result, count, name, operands, successors, rest = match.groups()
            if count:
                results = tuple(f"{result}#{index}" for index in range(int(count)))
            else:
                results = (result,) if result else ()
            used = tuple(operands.split(", ")) if operands else ()
            targets = tuple(successors.split(", ")) if successors else ()
            op = Op(name, used, results, targets, None if parent is top else parent, [])
            region = parent.regions[-1]
            if not region:
                region.append(Block("^bb0"))
            region[-1].ops.append(op)
            if rest.endswith(" ({"):
                op.signature, op.regions, parent = rest[:-3], [[]], op
            else:
                _finish(op, rest)
        elif line.startswith("^"):
            parent.regions[-1].append(_block(line))
        elif line == "}, {":
            parent.regions.append([])
        elif line.startswith("})"):
            _finish(parent, line[2:])
            parent = parent.parent or top
    return top.body.ops[0]
