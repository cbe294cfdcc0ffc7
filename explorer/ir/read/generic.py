"""MLIR's generic form as a tree. It is exact: each op has all its attributes and types."""

import functools
import re

from explorer.ir.lexer import closing_bracket, fields, items
from explorer.ir.tree import Argument, Block, Op
from explorer.ir.types import Type, function_types, type_of

_OP = re.compile(r'(?:(%[^ :]+)(?::(\d+))? = )?"([^"]+)"\(([^)]*)\)(?:\[([^\]]*)\])?(.*)')


@functools.lru_cache(8192)
def _signature(text: str) -> tuple[dict[str, str], tuple[Type, ...], tuple[Type, ...]]:
    attributes = {}
    while not (text := text.lstrip()).startswith(":"):
        end = closing_bracket(text, 0)
        attributes |= fields(text[:end].removeprefix("<"))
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
        for text in items(line):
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
