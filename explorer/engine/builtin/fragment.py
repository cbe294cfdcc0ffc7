"""Put a function round loose ops, as in documentation. Undefined values become its arguments."""

import re
from collections.abc import Iterator
from typing import Any

from explorer.engine.builtin import mlir
from explorer.engine.builtin.mlir import ir
from explorer.intake.fragment import Fragment
from explorer.ir.lexer import each_result, value_names
from explorer.ir.read.source import SourceText

_UNKNOWN = "!explorer.unknown"
_MOST_ARGUMENTS = 200


def wrapped(text: str) -> str:
    """The parser itself tells each argument's type, by complaining about a wrong one. Results that
    nothing uses are returned, or they would be dead."""
    fragment, arguments = Fragment(text), {}
    while len(arguments) <= _MOST_ARGUMENTS:
        candidate = fragment.function(arguments, {})
        try:
            module = ir.Module.parse(candidate)
        except ir.MLIRError as error:
            if _learn(error, candidate.split("\n"), arguments):
                continue
            return candidate
        if fragment.has_return:
            return candidate
        function = mlir.find(module.operation, "func.func")[0]
        return fragment.function(arguments, dict(_unused(function, SourceText(candidate))))
    return text


def _learn(error: Any, lines: list[str], arguments: dict[str, str]) -> bool:
    known = dict(arguments)
    for diagnostic in error.error_diagnostics:
        mismatch = re.match(
            rf"use of value '(.*?)' expects .*: '(.*)' vs '{_UNKNOWN}'", diagnostic.message
        )
        if mismatch:
            arguments[mismatch[1]] = mismatch[2]
        elif "undeclared SSA value" in diagnostic.message:
            at = diagnostic.location
            rest = lines[at.start_line - 1].encode()[at.start_col - 1 :].decode(errors="ignore")
            arguments.setdefault(value_names(rest)[0], _UNKNOWN)
    return arguments != known


def _unused(function: mlir.Op, source: SourceText) -> Iterator[tuple[str, str]]:
    for op in (op for op in mlir.walk(function) if op.parent == function and len(op.results)):
        place = source.position_at(op.location.start_line, op.location.start_col)
        for name, result in zip(each_result(source.result_names(place)), op.results, strict=False):
            if not mlir.is_used(result):
                yield name, str(result.type)
