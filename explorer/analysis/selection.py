"""What a question is about: the op or the value that `%name` or `LINE[:COL]` stands for."""

import difflib
import itertools
import re
from collections.abc import Iterator
from dataclasses import dataclass

from explorer.engine.what_if import Site
from explorer.errors import UsageError
from explorer.intake.logs.steps import is_log
from explorer.intake.text import clean
from explorer.ir.ids import ArgumentId, Id, line_id
from explorer.ir.lexer import (
    code_only,
    declares,
    find_value,
    is_value_name,
    split_results,
    statement_start,
    tokens,
)
from explorer.ir.lines import Line, Listing, function_at, home_of
from explorer.ir.trace import Trace, added_by

_PLACE = re.compile(r"(\d{1,9})(?::(\d{1,9}))?")


@dataclass(frozen=True)
class Selection:
    id: Id
    """An op (`o12`), one of its results (`o12#1`) or a block argument (`a7`)."""
    name: str
    """`%a`; for an op with no result, the op's name."""
    function: str
    line: int | None
    """The line of the source that it came from."""
    step: int
    """A step after which it exists."""

    @property
    def is_argument(self) -> bool:
        return isinstance(self.id, ArgumentId)

    def __str__(self) -> str:
        where = f" in {self.function}" if self.function not in ("", self.name) else ""
        return self.name + where + (f" (line {self.line})" if self.line else "")


def selection_at(trace: Trace, step: int, id_: Id, lines: Listing | None = None) -> Selection:
    """An op or a value on either side of a step's diff."""
    lines = trace.listing(step) if lines is None else lines
    if (index := home_of(lines, id_)) is None:
        if step == 0 or home_of(lines := trace.listing(step - 1), id_) is None:
            raise UsageError(f"this is no op or value of step {step}")
        return selection_at(trace, step - 1, id_, lines)
    line = lines[index]
    if isinstance(id_, ArgumentId):
        name = dict(line.uses)[id_]
        origin = _argument_line(trace.source, lines, index, name)
    else:
        name, origin = line.results.get(id_) or line.title, line.origin
    function = function_at(lines, index)
    return Selection(
        id_, function if name.endswith(".func") else name, function, origin or None, step
    )


def _argument_line(source: str, lines: Listing, index: int, name: str) -> int:
    """Only ops know their line. An argument is named below its op's, or above its block's first."""
    code, is_label = code_only(clean(source)).split("\n"), lines[index].is_label
    origin = next((line.origin for line in lines[index : index + 1 + is_label] if line.origin), 0)
    numbers = range(origin, 0, -1) if is_label else range(origin, min(origin + 64, len(code)) + 1)
    texts = ((number, code[number - 1]) for number in numbers if 0 < number <= len(code))
    found = (n for n, text in texts if find_value(text, name) and (declares(text) or not is_label))
    return next(found, origin) if origin else 0


def source_site(trace: Trace, id_: Id) -> Site | None:
    """A log's last state is put together from its dumps, so the user wrote no such text."""
    lines = trace.listing(trace.start)
    line = next((line for line in lines if line.id == id_ and line.origin), None)
    if line is None or is_log(clean(trace.source)):
        return None
    twins = [other for other in lines if (other.origin, other.op) == (line.origin, line.op)]
    return Site(line.origin, line.op, twins.index(line))


def holds_code(op: str) -> bool:
    return op.endswith((".func", ".module"))


def check_spelling(where: str) -> None:
    if not (_PLACE.fullmatch(where) or is_value_name(where)):
        raise UsageError(f"name a value, as %x, or a place, as 12 or 12:5; not '{where[:80]}'")


def selections(trace: Trace, where: str) -> list[Selection]:
    """All that `where` may mean, as several functions may use one name. A name that the source
    lacks may be one that a step gave."""
    check_spelling(where)
    start = trace.start
    if place := _PLACE.fullmatch(where):
        lines = trace.listing(start)
        ids = _at_place(trace.source, lines, int(place[1]), int(place[2] or 0))
        return [selection_at(trace, start, id_, lines) for id_ in ids]
    known: set[str] = set()
    for step, lines in enumerate(trace.listings()):
        if step < start:
            continue
        names = dict(
            _definitions(lines if step == start else added_by(trace.steps[step - 1].edits))
        )
        if ids := dict.fromkeys(_named(names, where)):
            return [selection_at(trace, step, id_, lines) for id_ in ids]
        known.update(names.values())
    close = difflib.get_close_matches(where, sorted(known), n=1)
    raise UsageError(
        f"there is no value {where}" + (f"; did you mean {close[0]}?" if close else "")
    )


def _definitions(lines: Listing) -> Iterator[tuple[Id, str]]:
    for line in lines:
        yield from line.results.items()
        yield from (item for item in dict(line.uses).items() if isinstance(item[0], ArgumentId))


def _named(names: dict[Id, str], wanted: str) -> Iterator[Id]:
    for value, name in names.items():
        if name == wanted:
            yield value
        elif name.partition("#")[0] == wanted:
            yield value.owner


def _at_place(source: str, lines: Listing, number: int, column: int) -> list[Id]:
    written = clean(source).removesuffix("\n").split("\n")
    if not 0 < number <= len(written):
        raise UsageError(f"there is no line {number}: the source has {len(written)}")
    code = code_only("\n".join(written)).split("\n")
    ops = [line for line in lines if line.op and line.origin]
    text = code[number - 1]
    arguments = _arguments_on(text, lines, number)
    if column and (hit := [value for value, span in arguments.items() if column in span]):
        return hit
    if here := [line for line in ops if line.origin == number]:
        return [line.id for line in (_at_column(written[number - 1], here, column))]
    if text.lstrip().startswith("^") and arguments:
        return list(arguments)
    below = min((line for line in ops if line.origin > number), key=_origin, default=None)
    if below and text.strip() and not split_results(text)[1]:
        return [below.id]
    above = max((line for line in ops if line.origin < number), key=_origin, default=None)
    if text.lstrip().startswith("}") and (opening := _opening_line(code, number)):
        owners = [
            line
            for line in lines
            if line.id == line_id(line.owner, 1) and 0 < line.origin <= opening
        ]
        if owners:
            return [max(owners, key=_origin).owner]
    if above and text.strip() and not declares(text):
        return [above.id]  # it goes on over several lines
    what = "is a comment" if written[number - 1].strip() and not text.strip() else "has no op"
    near = below or above
    offer = f"; the nearest op is {near.title}, on line {near.origin}" if near else ""
    raise UsageError(f"line {number} {what}{offer}")


def _origin(line: Line) -> int:
    return line.origin


def _arguments_on(text: str, lines: Listing, number: int) -> dict[Id, range]:
    """The block arguments that a line of the source declares, with their columns."""
    first = next((index for index, line in enumerate(lines) if line.origin >= number), 0)
    if text.lstrip().startswith("^"):
        homes = [index for index in [first - 1] if lines[index].is_label]
    else:
        homes = [index for index, line in enumerate(lines) if line.origin == number]
    found = {}
    for index in homes:
        for value, name in dict(lines[index].uses).items():
            spans = find_value(text, name)
            if spans and isinstance(value, ArgumentId) and home_of(lines, value) == index:
                found[value] = range(spans[0][0] + 1, spans[0][1] + 1)
    return found


def _at_column(text: str, ops: list[Line], column: int) -> list[Line]:
    """Of the ops on one line, the last that starts at or before the column."""
    if not column:
        return ops
    chosen, done = ops[0], 0
    for line in ops:
        mnemonic = f".{line.op.rpartition('.')[2]}"
        names = (name for name in tokens(text, done) if name.text[0] not in "%@")
        if name := next((n for n in names if f".{n.text}".rstrip('"').endswith(mnemonic)), None):
            chosen = line if statement_start(text, name.start) < column else chosen
            done = name.end
    return [chosen]


def _opening_line(code: list[str], number: int) -> int:
    """The line on which the op begins whose region the `}` of this line ends."""
    depth = 1
    for above in range(number - 1, 0, -1):
        changes = [1 if mark == "}" else -1 for mark in code[above - 1][::-1] if mark in "{}"]
        depths = list(itertools.accumulate(changes, initial=depth))
        if 0 in depths and not code[above - 1].lstrip().startswith("}"):
            return above
        depth = depths[-1]
    return 0
