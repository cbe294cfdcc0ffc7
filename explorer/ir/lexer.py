"""The lexical side of MLIR's text, for all that reads IR without parsing it."""

import re
from collections.abc import Callable

STRING = r'"(?<!\\")(?:[^"\\\n]++|\\.)*+"'
"""An escaped quote starts none, or each in an unclosed string would scan the rest of its line."""
COMMENT = r"//[^\n]*"
SUFFIX = r"(?:\d++|[A-Za-z_$.-][\w$.-]*+)"
VALUE = rf"%{SUFFIX}(?:#\d+)?"
RESULT_LIST = re.compile(rf"%{SUFFIX}(?:\s*:\s*\d+)?(?:\s*,\s*%{SUFFIX}(?:\s*:\s*\d+)?)*+\s*=\s*")
"""All that stands before the name of an op with results."""

CONSTANT_OP = re.compile(r"[\w.]*\.(?:[cC]onstant|poison)|llvm\.mlir\.(?:undef|zero)").fullmatch
"""Ops that the driver hoists and merges."""

_NOT_CODE = re.compile(f"{STRING}|{COMMENT}")
_VALUE_IN_CODE = re.compile(f"{STRING}|({VALUE})")
_BRACKET = re.compile(rf"{STRING}|->|[<>]=|[(\[{{<>}}\])]")


def code_only(text: str) -> str:
    """The text with comments and the insides of strings blanked, every position kept."""

    def blank(match: re.Match[str]) -> str:
        size = len(match[0])
        return f'"{" " * (size - 2)}"' if match[0][0] == '"' else " " * size

    return _NOT_CODE.sub(blank, text)


def value_names(line: str) -> list[str]:
    return list(filter(None, _VALUE_IN_CODE.findall(line)))


def whole_name(name: str) -> str:
    """A pattern for this value and no longer one: `%x`, but not `%x1` or `%x#0`."""
    return re.escape(name) + (r"(?![\d#])" if name[1:].isdigit() else r"(?![\w$.#]|-(?!>))")


def replace_values(line: str, replacement: Callable[[str], str]) -> str:
    return _VALUE_IN_CODE.sub(lambda match: replacement(match[1]) if match[1] else match[0], line)


def closing_bracket(text: str, opening: int) -> int:
    """The position just after the bracket that closes the one at `opening`, or the text's end."""
    depth = 0
    for match in _BRACKET.finditer(text, opening):
        if len(match[0]) == 1:
            depth += 1 if match[0] in "([{<" else -1
            if depth == 0:
                return match.end()
    return len(text)


def split_outside_brackets(text: str, separator: str) -> list[str]:
    parts, depth, start = [], 0, 0
    for match in re.finditer(f"{_BRACKET.pattern}|{re.escape(separator)}", text):
        if match[0] == separator and depth == 0:
            parts.append(text[start : match.start()])
            start = match.end()
        elif match[0] != separator and len(match[0]) == 1:
            depth += 1 if match[0] in "([{<" else -1
    return [*parts, text[start:]]


def position_of(text: str, offset: int) -> tuple[int, int]:
    """Line and column, from 1."""
    return text.count("\n", 0, offset) + 1, offset - text.rfind("\n", 0, offset)


def blanked(text: str) -> str:
    return "\n".join(" " * len(line) for line in text.split("\n"))
