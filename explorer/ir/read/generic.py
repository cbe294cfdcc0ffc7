"""MLIR's generic form as a tree. It is exact: each op has all its attributes and types."""

import functools
import re
from collections.abc import Callable

from explorer.ir.attributes import integers
from explorer.ir.lexer import closing_bracket, fields
from explorer.ir.tree import Argument, Block, Op
from explorer.ir.types import Type, TypeKind, function_types, type_of

_OP = re.compile(r'(?:(%[^ :]+)(?::(\d+))? = )?"([^"]+)"\(([^)]*)\)(?:\[([^\]]*)\])?((?s:.*))')
_BREAK = re.compile(r'\n *+(?=(?:%\S+ = )?"[^"\n]+"\(|\^bb|\}\)|\}, \{\n)')
"""The type or attribute of an unknown dialect is printed as it was written, line breaks and all."""
_BETWEEN_ARGUMENTS = re.compile(r"(?<=\)), (?=%\w+: )")

ReadType = Callable[[str], Type]
Types = tuple[Type, ...]


@functools.lru_cache(8192)
def _signature(text: str, read: ReadType) -> tuple[dict[str, str], Types, Types]:
    attributes = {}
    while (text := text.lstrip()) and not text.startswith(":"):
        end = closing_bracket(text, 0)
        attributes |= fields(text[:end].removeprefix("<"))
        text = text[end:]
    return attributes, *function_types(text[2:], read)


def _finish(op: Op, rest: str, read: ReadType) -> None:
    signature, _, op.location = rest.rpartition(" loc(")
    op.signature += signature
    op.attributes, op.operand_types, op.types = _signature(op.signature, read)


def _block(line: str, read: ReadType) -> Block:
    label = re.split(r"[(:]", line, maxsplit=1)[0]
    block = Block(label)
    if line[len(label)] == "(":
        for text in _BETWEEN_ARGUMENTS.split(line[len(label) + 1 : line.rindex("):")]):
            declared, _, location = text.rpartition(" loc(")
            name, _, type_ = declared.partition(": ")
            block.arguments.append(Argument(name, read(type_), location))
    return block


def read_program(text: str, read: ReadType = type_of) -> Op:
    """`text` is one op, printed in generic form with locations and no aliases."""
    top = parent = Op("", (), (), (), None, [[]])
    for line in _BREAK.split(text.strip()):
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
                _finish(op, rest, read)
        elif line.startswith("^"):
            parent.regions[-1].append(_block(line, read))
        elif line == "}, {":
            parent.regions.append([])
        elif line.startswith("})"):
            _finish(parent, line[2:], read)
            parent = parent.parent or top
    return top.body.ops[0]


class Definitions(dict[str, Op]):
    """The op that gives each value, by the value's name. A block's argument has none."""

    def __init__(self, top: Op) -> None:
        self.ops = list(top.walk())
        super().__init__({result: op for op in self.ops for result in op.results})

    def integer(self, value: str) -> int | None:
        """If the value is an integer constant."""
        op = self.get(value)
        if op is None or op.name not in ("arith.constant", "index.constant"):
            return None
        if op.types[0].kind is not TypeKind.SCALAR or op.types[0].is_float:
            return None
        return next(iter(integers(op, "value")), int(op.attributes["value"] == "true"))
