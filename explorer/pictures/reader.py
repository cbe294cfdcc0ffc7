"""Read an op's operands, types and constants from printed lines, in custom or generic form."""

import functools
import re

from explorer.graph.tree import Op, Tree, op_tree
from explorer.intake.patching import TYPE
from explorer.ir.ids import Id
from explorer.ir.lexer import SUFFIX, code_only, value_names
from explorer.ir.lines import Line, Listing

_ALIAS = re.compile(rf"[!#]{SUFFIX}")
_LONGEST_ALIAS = 5_000
_INTEGER = re.compile(r"(?:[cC]onstant[ (]|\{value = )(-?\d{1,19}(?![.\w])|true|false)")


class Reader:
    def __init__(self, lines: Listing) -> None:
        self.lines = lines
        self._aliases: dict[str, str] = {}
        for line in lines:
            if line.id[0] == "t":
                name, _, meaning = line.text.partition(" = ")
                self._aliases[name] = self.expanded(meaning)[:_LONGEST_ALIAS]

    @functools.cached_property
    def by_id(self) -> dict[str, Line]:
        return {line.id: line for line in self.lines}

    @functools.cached_property
    def tree(self) -> Tree:
        return op_tree(self.lines, ())

    def expanded(self, text: str) -> str:
        """With aliases written out."""
        return _ALIAS.sub(lambda match: self._aliases.get(match[0], match[0]), text)

    def code(self, line: Line) -> str:
        """With aliases written out, and nothing left inside strings."""
        return code_only(self.expanded(line.text))

    def types(self, line: Line, start: str) -> list[str]:
        """The types after a line's last colon that begin as the pattern `start` says."""
        text = self.expanded(line.text)
        code = code_only(text)
        after = max(_outer_colons(code), default=0)
        found = re.compile(rf"(?<![\w.])(?={start}){TYPE}").finditer(code, after)
        return [text[slice(*match.span())] for match in found]

    def attribute(self, line: Line, name: str) -> str:
        """Its value; `true` for a unit attribute, and nothing if it is absent."""
        value = r"\[[^\]]*\]|-?\d+|true|false"
        match = re.search(rf"(?<![\w%@.$-]){name}\b(?:\s*=?\s*({value}))?", self.code(line))
        return (match[1] or "true") if match else ""

    def definition(self, value: str) -> Line | None:
        return self.by_id.get(Id.parse(value).owner)

    def constant(self, value: str) -> int | None:
        line = self.definition(value)
        match = (
            _INTEGER.search(self.code(line).partition(" = ")[2])
            if line and line.is_constant
            else None
        )
        return match and int({"true": "1", "false": "0"}.get(match[1], match[1]))


def _outer_colons(code: str) -> list[int]:
    found, depth = [], 0
    for match in re.finditer(r"->|[(\[{<>}\]):]", code):
        depth += (match[0] in "([{<") - (match[0] in ">}])")
        if match[0] == ":" and depth == 0:
            found.append(match.start())
    return found


def operands(line: Line) -> list[tuple[str, str]]:
    """Each one's id and name, with repeats."""
    pairs = zip(line.values, value_names(line.text), strict=False)
    return [(value, name) for value, name in pairs if Id.parse(value).owner != line.id]


def result_name(line: Line) -> str:
    return next(iter(line.results.values()), "")


def is_generic(line: Line) -> bool:
    return f'"{line.op}"(' in line.text


def is_function(op: Op) -> bool:
    return op.name.endswith(".func")


def function_of(op: Op) -> Op | None:
    """The function that an op is, or is in."""
    while not is_function(op):
        if op.parent is None:
            return None
        op = op.parent
    return op
