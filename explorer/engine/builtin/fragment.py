"""Put a function round loose ops, as in documentation. Undefined values become its arguments."""

import re
from typing import Any

from explorer.engine.builtin import mlir
from explorer.engine.builtin.mlir import ir
from explorer.intake.patching import START, TYPE
from explorer.ir.lexer import SUFFIX, code_only, value_names

_UNKNOWN = "!explorer.unknown"
_ALIASES = re.compile(rf"(?:\s*[!#]{SUFFIX}\s*=\s*#?{TYPE})*\s*")
_RESULT = rf"%{SUFFIX}(?::\d+)?"
_RESULTS = re.compile(rf"((?:{_RESULT}\s*,\s*)*{_RESULT})\s*=\s*$")
_RETURN = re.compile(rf"{START}(?:func\.|spirv\.)?[rR]eturn(?:Value)?\b[^:]*+(?::(.*))?")
_MOST_ARGUMENTS = 200


def is_fragment(text: str) -> bool:
    code = code_only(text)
    holders = r"(?:func\.func|gpu\.func|spirv\.func|(?:\w+\.)?module)\b"
    return (
        "%" in code
        and not re.search(f'{START}{holders}|"builtin\\.module"', code)
        and '"func.func"' not in text
    )


def wrapped(text: str) -> str:
    """The parser itself tells each argument's type, by complaining about a wrong one. Results that
    nothing uses are returned, or they would be dead."""
    code = code_only(text)
    aliases = _ALIASES.match(code)
    start = aliases.end() if aliases else 0
    arguments: dict[str, str] = {}
    ending = _RETURN.search(code.rstrip().rpartition("\n")[2])
    is_spirv = bool(ending and ending[0].startswith("spirv."))

    def function(results: str, last_op: str) -> str:
        listed = ", ".join(f"{name}: {type_}" for name, type_ in arguments.items())
        head = f"{'spirv' if is_spirv else 'func'}.func @fragment({listed}) -> ({results})"
        control = ' "None"' if is_spirv else ""
        return f"{text[:start]}{head}{control} {{ {text[start:]}\n{last_op} }}"

    while len(arguments) <= _MOST_ARGUMENTS:
        candidate = function((ending[1] or "") if ending else "", "" if ending else "func.return")
        try:
            module = ir.Module.parse(candidate)
        except ir.MLIRError as error:
            if _learn(error, candidate.split("\n"), arguments):
                continue
            return candidate
        if ending:
            return candidate
        unused = _unused_results(
            mlir.find(module.operation, "func.func")[0], code_only(candidate).split("\n")
        )
        types = ", ".join(unused.values())
        return (
            function(types, f"func.return {', '.join(unused)} : {types}") if unused else candidate
        )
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


def _unused_results(function: mlir.Op, lines: list[str]) -> dict[str, str]:
    unused = {}
    for op in mlir.walk(function)[1:]:
        if op.parent != function or not len(op.results):
            continue
        at = op.location
        before = "".join(
            [
                *lines[max(at.start_line - 2, 0) : at.start_line - 1],
                lines[at.start_line - 1][: at.start_col - 1],
            ]
        )
        head = _RESULTS.search(before[-2_000:])
        groups = re.findall(rf"(%{SUFFIX})(?::(\d+))?", head[1] if head else "")
        names = [
            f"{name}#{i}" if count else name
            for name, count in groups
            for i in range(int(count or 1))
        ]
        for name, result in zip(names, op.results, strict=False):
            if not any(True for _ in result.uses):
                unused[name] = str(result.type)
    return unused
