"""One op's operands and attributes as MLIR holds them, whatever its custom form prints."""

from typing import Any

from explorer.engine.builtin import mlir
from explorer.engine.builtin.parse import Parsed, parse
from explorer.intake.disguise import restored
from explorer.ir.lexer import each_result
from explorer.workers.child import announce

Facts = tuple[list[str], dict[str, str], list[int]]
"""Each operand with its type; the attributes; and any sizes of groups of operands."""

_SEGMENTS = "operandSegmentSizes"
_LONGEST = 200


def facts(text: str, line: int, name: str) -> Facts | None:
    announce("parsing")
    with mlir.session():
        parsed = parse(text)
        ops = (op for op in mlir.find(parsed.top, name) if parsed.place(op.location)[0] == line)
        if (op := next(ops, None)) is None:
            return None
        attributes = mlir.attributes_of(op)
        segments = list(attributes.pop(_SEGMENTS, ()))
        operands = [_short(f"{_name(parsed, value)} : {value.type}") for value in op.operands]
        own = {key: _short(str(each)) for key, each in attributes.items() if "explorer" not in key}
        return operands, own, segments


def _short(text: str) -> str:
    text = restored(text) if len(text) < 50 * _LONGEST else text
    return text if len(text) <= _LONGEST else f"{text[:_LONGEST]}..."


def _name(parsed: Parsed, value: Any) -> str:
    if isinstance(value.owner, mlir.ir.Block):
        names, index = each_result(parsed.argument_name(parsed.position(value.location))), 0
    else:
        names = each_result(parsed.result_names(parsed.position(value.owner.location)))
        index = mlir.ir.OpResult(value).result_number
    return names[index] if index < len(names) else "%_"
