"""Read MLIR's print of tagged IR: which op each line belongs to, and which values it names."""

import re
from dataclasses import dataclass, field

from explorer.ir.ids import NO_ID, Id, OpId, line_id
from explorer.ir.lexer import STRING, is_constant_op
from explorer.ir.lines import Line

_LOCATION = re.compile(r' loc\("([oa]\d+)"\)')
_VALUE = re.compile(r"%([oa]\d+(?:#\d+)?)")
_VALUE_OUTSIDE_STRINGS = re.compile(f"{STRING}|{_VALUE.pattern}")
_DEFINITION = re.compile(r" *%(o\d+)(?::(\d+))? = (\S*)")
_SEPARATE_RESULTS = re.compile(r"^( *)(%o\d+(?::\d+)?(?:, %o\d+_\d+(?::\d+)?)+) = ", re.MULTILINE)


@dataclass(slots=True, eq=False)
class Row:
    """A line, as the text round its values. `parts` has one entry more than `values`."""

    parts: tuple[str, ...]
    values: tuple[Id, ...]
    indent: int
    tag: Id
    """MLIR prints an op's location after its last line, so only that line has a tag."""
    results: int
    op: str
    """As printed, if it has results and fits on this line."""
    is_constant: bool
    is_label: bool
    id: Id = NO_ID
    block: int = 0
    region: int = 0
    """For a label, `block` and `region` are those that it begins."""
    line: Line | None = None


@dataclass(slots=True)
class _OpenOp:
    rows: list[Row] = field(default_factory=list)
    block: int = 0
    region: int = 0
    """0 outside the op's regions."""


def _read(text: str) -> Row:
    is_label = text.lstrip().startswith("^")
    if is_label:
        text = text.partition("  // ")[0]
    pieces = _LOCATION.split(text)
    last = Id.parse(pieces[-2]) if len(pieces) > 1 else NO_ID
    tag = last if isinstance(last, OpId) else NO_ID
    text = "".join(pieces[::2]).rstrip()
    results, op = 0, ""
    if definition := _DEFINITION.match(text):
        results = int(definition[2] or 1)
        op = definition[3] if tag else ""
        if results > 1:
            text = text.replace(f":{results} = ", " = ", 1)
    pieces = _split_at_values(text)
    indent = len(text) - len(text.lstrip(" "))
    parts, values = tuple(pieces[::2]), tuple(map(Id.parse, pieces[1::2]))
    return Row(parts, values, indent, tag, results, op, bool(is_constant_op(op)), is_label)


def _split_at_values(text: str) -> list[str]:
    if '"' not in text:
        return _VALUE.split(text)
    pieces, start = [], 0
    for token in _VALUE_OUTSIDE_STRINGS.finditer(text):
        if token[1]:
            pieces += [text[start : token.start()], token[1]]
            start = token.end()
    return [*pieces, text[start:]]


def _grouped_results(text: str) -> str:
    """Some ops name each result, as `%o1, %o1_7`, and the 7 is not stable. Write `%o1:2`."""
    spelling: dict[str, str] = {}

    def group(match: re.Match[str]) -> str:
        packs = re.findall(r"%(\w+)(?::(\d+))?", match[2])
        tag, total = packs[0][0], 0
        for name, count in packs:
            for index in range(int(count or 1)):
                spelling[f"%{name}#{index}" if count else f"%{name}"] = f"%{tag}#{total}"
                total += 1
        return f"{match[1]}%{tag}:{total} = "

    text = _SEPARATE_RESULTS.sub(group, text)
    uses = re.compile(rf"{STRING}|%o\w++(?:#\d+)?+(?!:\d+ = )")
    return uses.sub(lambda use: spelling.get(use[0], use[0]), text)


class RowReader:
    """Remembers the ops that fit on one line, since a step changes few of them."""

    def __init__(self) -> None:
        self._known: dict[str, Row] = {}

    def forget_lines(self) -> None:
        for row in self._known.values():
            row.line = None

    def read(self, text: str) -> list[Row]:
        if re.search(r", %o\d+_", text):
            text = _grouped_results(text)
        rows: list[Row] = []
        known, blocks = self._known, 1
        stack = [_OpenOp(block=1, region=1)]
        inside, outer_indent, sibling_indent = stack[0], -1, -1
        for source in text.rstrip("\n").split("\n"):
            row = known.get(source)
            if row is None:
                row = _read(source)
            elif row.indent == sibling_indent:  # most rows: a known op that follows another
                row.block, row.region = inside.block, inside.region
                rows.append(row)
                continue
            rows.append(row)
            sibling_indent = -1
            # Braces may hold a list that is no region. Its lines belong to the op round them.
            while row.indent < outer_indent and not row.is_label:
                listed, inside = stack.pop().rows, stack[-1]
                inside.rows += listed
                outer_indent = inside.rows[0].indent if inside.rows else -1
            # Some ops, such as linalg.reduce, close their region deeper than they begin.
            is_inner = inside.region and row.indent > outer_indent and not row.is_label
            if is_inner and not source.startswith("}", row.indent):
                row.block, row.region = inside.block, inside.region
                if row.tag:
                    row.id, sibling_indent = row.tag, row.indent
                    known[source] = row
                    continue
                stack.append(inside := _OpenOp())
                outer_indent = row.indent
            if row.is_label:
                inside.block = blocks = blocks + 1
                row.block, row.region = inside.block, inside.region
                continue
            inside.rows.append(row)
            if row.tag:
                first = inside.rows[0]
                for number, own in enumerate(stack.pop().rows):
                    own.id = line_id(row.tag, number)
                    own.block, own.region = first.block, first.region
                inside = stack[-1]
                outer_indent = inside.rows[0].indent if inside.rows else -1
            elif row.parts[-1].endswith("{"):
                inside.block = inside.region = blocks = blocks + 1
            else:
                inside.region = 0
        return rows


def listing_of(rows: list[Row]) -> list[Line]:
    """With no names for the values, which is enough to compare IR."""
    return [Line(row.id, "%_".join(row.parts), row.op, row.values) for row in rows]
