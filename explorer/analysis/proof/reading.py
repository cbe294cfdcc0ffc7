"""The exact op on one line of a listing. Lines that differ only in their names are read once."""

import functools
import itertools

from explorer.analysis.proof.slices import Definition, Side
from explorer.engine.builtin.generic import generic_text
from explorer.engine.builtin.parse import parse
from explorer.errors import InputError
from explorer.ir.ids import Id, result_index
from explorer.ir.lexer import replace_values, value_names
from explorer.ir.lines import Line
from explorer.ir.read.generic import read_program
from explorer.ir.tree import Op
from explorer.ir.types import NoSemanticsError


def nameless(line: Line) -> str:
    """Its values are `%v0`, `%v1` and so on, in the order of `Line.values`."""
    numbers = itertools.count()
    return replace_values(line.text.strip(), lambda _: f"%v{next(numbers)}")


@functools.lru_cache(4096)
def _read(text: str, name: str, values: int) -> tuple[Op, list[int]] | None:
    """The op, and where in the line each of its operands is. The parser puts a function round a
    loose op, with the operands as its arguments."""
    try:
        parsed = parse(text)
        holder = read_program(generic_text(parsed.top))
    except (InputError, NoSemanticsError):
        return None
    holder = next((op for op in holder.walk() if op.is_function), holder)
    op, *rest = holder.body.ops
    if op.name != name or op.regions or not op.results or len(rest) != holder.is_function:
        return None
    if len(value_names(text)) != values:
        return None
    written = dict(zip(holder.body.names, value_names(parsed.text), strict=False))
    return op, [int(written[operand].removeprefix("%v")) for operand in op.operands]


def definition(line: Line, value: Id, side: Side) -> Definition | None:
    """Of a result of the op on the line, if that can be read alone. It may name no alias."""
    if (found := _read(nameless(line), line.op, len(line.values))) is None:
        return None
    op, places = found
    return Definition(op, [line.values[at] for at in places], result_index(value), side)
