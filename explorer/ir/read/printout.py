"""Read what an `mlir-opt` printed with locations: its ops, and what each `%name` stands for.

No dialect is known here. An op ends at its location, and a name that nothing in scope defines is
an argument of the region that its line opens.
"""

import functools
import re
from collections import ChainMap, defaultdict
from collections.abc import Hashable, Iterator
from dataclasses import dataclass, field

from explorer.ir.equivalence import shape_of
from explorer.ir.ids import NO_ID, Id, OpId, numbered, result_id
from explorer.ir.lexer import STRING, SUFFIX, closing_bracket, groups_in
from explorer.ir.lines import Line

STOP = "stop"
"""The location of the ops that we plant. They are left out of what is read."""

_TOKEN = re.compile(rf"{STRING}|(%{SUFFIX})(?:#(\d+))?| loc(?=\()")
_HEAD = re.compile(rf'( *)(?:((?:%{SUFFIX}(?::\d+)?(?:, )?)+) = )?(?="?([\w.$]*))')

_Scope = ChainMap[str, tuple["Holder", int]]


@dataclass(eq=False)
class Holder:
    """A block argument, or the base of an op."""

    location: str = ""
    """As printed, without `loc`; empty for an argument that is printed without one."""
    tag: Id = NO_ID
    results: int = 1


@dataclass(eq=False)
class TextOp(Holder):
    name: str = ""
    parent: "TextOp | None" = None
    first: int = 0
    """The index of its first line."""
    types: str = ""
    arguments: list[Holder] = field(default_factory=list)

    def ancestors(self) -> Iterator["TextOp"]:
        op = self
        while op := op.parent:
            yield op


_Piece = str | tuple[Holder, int]
"""Text, or a holder with a result's number, `_DEFINED` or `_LOCATED`."""
_DEFINED, _LOCATED = -1, -2


@dataclass
class _Row:
    op: TextOp
    tokens: list[str | tuple[str, int] | list[str]]
    """Text, a name with a result's number, or a list of one location."""
    scope: _Scope
    opens: _Scope | None = None
    head: tuple[_Piece, ...] = ()
    is_label: bool = False


def _tokens(text: str) -> list[str | tuple[str, int] | list[str]]:
    found: list[str | tuple[str, int] | list[str]] = []
    done = 0
    for match in _TOKEN.finditer(text):
        if match.start() < done or match[0][0] == '"':
            continue
        found.append(text[done : match.start()])
        if match[1]:
            found.append((match[1], int(match[2] or 0)))
            done = match.end()
        else:
            done = closing_bracket(text, match.end())
            found.append([text[match.end() : done]])
    return [*found, text[done:]] if done < len(text) else found


def _full_name(name: str, parent: TextOp | None) -> str:
    """The printer leaves out `builtin.`, and the dialect of some ops inside their own."""
    if "." in name:
        return name
    if parent is None or name in ("module", "unrealized_conversion_cast"):
        return f"builtin.{name}"
    return f"{parent.name.partition('.')[0]}.{name}"


class Printout:
    def __init__(self, text: str) -> None:
        self.ops: list[TextOp] = []
        self.stops: list[tuple[str, str]] = []
        """The location and the text of each planted op."""
        self.verifies = not text.lstrip().startswith('"builtin.module"')
        """MLIR falls back on the generic form for IR that does not."""
        rows = self._rows(text.partition("\n{-#")[0].strip("\n").split("\n"))
        self._lines = list(map(self._resolved, rows))
        for op in self.ops:
            _sort_unlocated(op, self._numbers)

    def _rows(self, lines: list[str]) -> list[_Row]:
        rows: list[_Row] = []
        stack: list[tuple[TextOp, int, _Scope, list[_Row]]] = []
        scope: _Scope | None = ChainMap()  # None between an op's regions
        self._numbers: dict[Holder, int] = {}
        for text in lines:
            indent, head = len(text) - len(text.lstrip(" ")), ()
            if scope is not None and text.startswith("^", indent):
                tokens = _tokens(text.partition("  // ")[0])
                for token in tokens:
                    if isinstance(token, tuple):
                        self._argument(stack[-1][0], scope, token[0])
                rows.append(_Row(stack[-1][0], tokens, scope, is_label=True))
                continue
            if scope is not None and indent > (stack[-1][1] if stack else -1):
                if planted := re.search(rf' loc\([^"]*"({STOP}\w*)"', text):
                    self.stops.append((planted[1], text))
                    continue
                op, head, text = self._begin(text, stack[-1][0] if stack else None, scope)
                op.first = len(rows)
                stack.append((op, indent, scope, []))
            op, _, outer, waiting = stack[-1]
            rows.append(row := _Row(op, _tokens(text), outer, head=head))
            waiting.append(row)
            if row.tokens and isinstance(last := row.tokens[-1], list):
                op.location, scope = last[0], stack.pop()[2]
                words = "".join(token for token in waiting[0].tokens if isinstance(token, str))
                op.types = re.split(r" : | -> | to | into ", words)[-1] if op.results else ""
            elif text.endswith("{"):
                scope = outer.new_child()
                for own in waiting:
                    own.opens = scope if own.opens is None else own.opens
            else:
                scope = None
        return rows

    def _begin(
        self, text: str, parent: TextOp | None, scope: _Scope
    ) -> tuple[TextOp, tuple[_Piece, ...], str]:
        head = _HEAD.match(text)
        assert head is not None
        self.ops.append(op := TextOp(results=0, name=_full_name(head[3], parent), parent=parent))
        for name, count in groups_in(head[2] or ""):
            scope[name] = op, op.results
            op.results += count
        pieces = (head[1], (op, _DEFINED), " = ") if op.results else (head[1],)
        return op, pieces, text[head.end() :]

    def _argument(self, op: TextOp, scope: _Scope, name: str) -> None:
        op.arguments.append(argument := Holder())
        self._numbers[argument] = int(re.sub(r"\D", "", name) or 0)
        scope[name] = argument, 0

    def _resolved(self, row: _Row) -> list[_Piece]:
        pieces, last = list(row.head), None
        for index, token in enumerate(row.tokens):
            if isinstance(token, str):
                pieces.append(token)
            elif isinstance(token, tuple):
                scope = row.scope if token[0] in row.scope or row.opens is None else row.opens
                if token[0] not in scope:
                    self._argument(row.op, scope, token[0])
                last, first = scope[token[0]]
                pieces.append((last, first + token[1]))
            elif index == len(row.tokens) - 1:
                pieces.append((row.op, _LOCATED))
            elif last is not None and not isinstance(last, TextOp) and not last.location:
                last.location = token[0]
                pieces.append((last, _LOCATED))
        return pieces

    def lines(self) -> list[str]:
        """With each value under its tag, as the built-in engine prints it."""
        return ["".join(map(_spelled, pieces)) for pieces in self._lines]

    @functools.cached_property
    def shape(self) -> Hashable:
        """As `shape_of`. Tags need not be unique yet, so values get numbers of their own."""
        ids: dict[Holder, Id] = defaultdict(lambda: numbered(OpId, len(ids)))
        starts, lines = {op.first: op for op in self.ops}, []
        for index, pieces in enumerate(self._lines):
            shown = [part for part in pieces if isinstance(part, str) or part[1] != _LOCATED]
            text = "".join(part if isinstance(part, str) else "%_" for part in shown)
            named = (part for part in shown if not isinstance(part, str))
            values = tuple(result_id(ids[value], max(n, 0), value.results) for value, n in named)
            op = starts.get(index)
            lines.append(Line(ids[op] if op else NO_ID, text, op.name if op else "", values))
        return shape_of(lines)


def _sort_unlocated(op: TextOp, numbers: dict[Holder, int]) -> None:
    """Into the order of the blocks: those in the op's head first, by the printer's numbers."""
    op.arguments.sort(key=lambda each: (1, 0) if each.location else (0, numbers[each]))


def _spelled(piece: _Piece) -> str:
    if isinstance(piece, str):
        return piece
    holder, number = piece
    if number == _LOCATED:
        return f' loc("{holder.tag}")'
    if holder.results == 1:
        return f"%{holder.tag}"
    return f"%{holder.tag}:{holder.results}" if number == _DEFINED else f"%{holder.tag}#{number}"


def sizes_in(text: str, op: str) -> list[tuple[str, int]]:
    """How many results and values each op of the name has. Some print without their dialect."""
    name = re.escape(op.removeprefix("func."))
    found = re.findall(rf"(?:(:\d+) = \"?)?{name}(?![\w.])(.*)", text)
    return sorted((results, rest.count("%")) for results, rest in found)
