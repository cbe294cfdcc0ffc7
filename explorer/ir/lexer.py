"""MLIR's text as tokens, and as terms, which keep a word and its brackets together."""

import re
from collections.abc import Callable, Iterator
from typing import NamedTuple

STRING = r'"(?<!\\")(?:[^"\\\n]++|\\.)*+"'
"""An escaped quote starts none, or each in an unclosed string would scan the rest of its line."""
COMMENT = r"//[^\n]*"
SUFFIX = r"(?:\d++|[A-Za-z_$.-][\w$.-]*+)"
VALUE = rf"%{SUFFIX}(?:#\d+)?"
RESULT_LIST = re.compile(rf"%{SUFFIX}(?:\s*:\s*\d+)?(?:\s*,\s*%{SUFFIX}(?:\s*:\s*\d+)?)*+\s*=\s*")
"""All that stands before the name of an op with results."""

is_constant_op = re.compile(
    r"[\w.]*\.(?:[cC]onstant|poison)|llvm\.mlir\.(?:undef|zero|addressof)"
).fullmatch
"""Ops that the driver hoists and merges."""

_NOT_CODE = re.compile(f"{STRING}|{COMMENT}")
_VALUE = re.compile(f"({VALUE})")
_VALUE_IN_CODE = re.compile(f"{STRING}|({VALUE})")
_BRACKET = re.compile(rf"{STRING}|->|[<>]=|[(\[{{<>}}\])]")
_TOKEN = re.compile(rf"{STRING}|[%^@!#]?(?:-(?=\d))?[\w$.#]+(?:-[\w$.]+|(?<=\de)\+\d+)*|->|\S")
_GROUP = re.compile(rf"(%{SUFFIX})(?:\s*:\s*(\d+))?")
_SYMBOL = re.compile(rf"@({STRING}|{SUFFIX})")
_LABEL = re.compile(rf"{STRING}|(\^{SUFFIX})")
_ALIAS = re.compile(rf"[!#]{SUFFIX}")
_NUMBER = re.compile(r"(?<![\w%#.])-?(?:0x[\dA-F]+|\d+(?:\.\d*(?:[eE][+-]?\d+)?)?)(?![\w.])")

Span = tuple[int, int]
Groups = tuple[tuple[str, int], ...]
"""The results of an op as written: `%a, %b:2` is `(("%a", 1), ("%b", 2))`."""


class Token(NamedTuple):
    text: str
    start: int
    end: int


def tokens(text: str, start: int = 0, end: int | None = None) -> list[Token]:
    found = _TOKEN.finditer(text, start, len(text) if end is None else end)
    return [Token(match[0], *match.span()) for match in found]


def terms(text: str, start: int = 0, end: int | None = None) -> Iterator[Token]:
    """Tokens, but `memref<4xf32>` and `(%a, %b)` are one each. A brace that opens a region is."""
    end = len(text) if end is None else end
    while match := _TOKEN.search(text, start, end):
        start = match.end()
        if match[0] in "([{<":
            closed = closing_bracket(text, match.start())
            start = closed if closed <= end and text[closed - 1] in ")]}>" else start
        elif text.startswith("<", start) and (match[0][-1].isalnum() or match[0][-1] == "_"):
            start = min(closing_bracket(text, start), end)
        yield Token(text[match.start() : start], match.start(), start)


def items(text: str) -> list[str]:
    """What commas part in the first brackets: `["4xf32", "3"]` of `memref<4xf32, 3>`."""
    opening = next((match for match in _BRACKET.finditer(text) if match[0] in "([{<"), None)
    inside = text[opening.end() : closing_bracket(text, opening.start()) - 1] if opening else ""
    return [item.strip() for item in split_outside_brackets(inside, ",")] if inside.strip() else []


def fields(text: str) -> dict[str, str]:
    """Those items as `key = value`. One with no `=` has an empty value."""
    pairs = (item.partition("=") for item in items(text))
    return {key.strip(): value.strip() for key, _, value in pairs}


def words(text: str) -> list[str]:
    return re.findall(r"\w+", text)


def numbers(text: str) -> list[str]:
    """The literals in it. A digit of a name or a type is none."""
    return _NUMBER.findall(text)


def symbols(text: str) -> list[str]:
    """Each `@name`, without the `@` but with any quotes."""
    return _SYMBOL.findall(text)


def labels(text: str) -> list[str]:
    return list(filter(None, _LABEL.findall(text)))


def replace_labels(text: str, replacement: Callable[[str], str]) -> str:
    return _LABEL.sub(lambda match: replacement(match[1]) if match[1] else match[0], text)


def replace_aliases(text: str, replacement: Callable[[str], str]) -> str:
    return _ALIAS.sub(lambda match: replacement(match[0]), text)


def replace_terms(text: str, name: str, replacement: Callable[[str], str]) -> str:
    """Each `name<...>`, at any depth."""
    parts, done = [], 0
    while (start := text.find(f"{name}<", done)) >= 0:
        end = closing_bracket(text, start)
        parts += [text[done:start], replacement(text[start:end])]
        done = end
    return "".join(parts) + text[done:]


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


def find_value(code: str, name: str, span: Span | None = None) -> list[Span]:
    return [match.span() for match in re.compile(whole_name(name)).finditer(code, *span or ())]


def split_at_values(line: str) -> list[str]:
    """The names of values are at the odd places."""
    return _VALUE.split(line)


def is_value_name(text: str) -> bool:
    return bool(_VALUE.fullmatch(text))


def split_results(statement: str) -> tuple[Groups, str]:
    """An op's results, and its text from its name on."""
    head = RESULT_LIST.match(statement := statement.lstrip())
    return (groups_in(head[0]), statement[head.end() :]) if head else ((), statement)


def statement_start(code: str, name: int) -> int:
    """Where the op whose name is at an offset begins, with its results."""
    lists = RESULT_LIST.finditer(code, max(name - 2_000, 0), name)
    return next((match.start() for match in lists if match.end() == name), name)


def declares(code: str) -> bool:
    """Whether a line begins a block's label, or the definition of an alias."""
    return bool(re.match(rf"\s*(?:\^|[!#]{SUFFIX}\s*=)", code))


def groups_in(results: str) -> Groups:
    return tuple((name, int(count or 1)) for name, count in _GROUP.findall(results))


def each_result(groups: Groups) -> list[str]:
    """As uses spell them: `%r:2` has `%r#0` and `%r#1`."""
    return [f"{name}#{i}" if count > 1 else name for name, count in groups for i in range(count)]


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
