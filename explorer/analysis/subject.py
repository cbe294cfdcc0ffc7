"""What a question is about: the op or the value that `%name` or `LINE[:COL]` stands for."""

import difflib
import itertools
import re
from collections.abc import Iterator
from dataclasses import dataclass

from explorer.engine.listing.names import tag_of
from explorer.engine.probe import Site
from explorer.errors import UsageError
from explorer.intake.text import clean
from explorer.intake.unwrap import dumps
from explorer.ir.lexer import RESULT_LIST, STRING, SUFFIX, VALUE, code_only, value_names, whole_name
from explorer.ir.trace import Line, Listing, Trace

_PLACE = re.compile(r"(\d{1,9})(?::(\d{1,9}))?")
_SYMBOL = re.compile(rf'sym_name = "([^"]*)"|@({STRING}|{SUFFIX})')


@dataclass(frozen=True)
class Subject:
    id: str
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
        return self.id.startswith("a")

    def __str__(self) -> str:
        where = f" in {self.function}" if self.function not in ("", self.name) else ""
        return self.name + where + (f" (line {self.line})" if self.line else "")


def function_at(lines: Listing, index: int) -> str:
    """The `@name` of the function that a line begins or is in."""
    for above in range(min(index, len(lines) - 1), -1, -1):
        line = lines[above]
        if line.op.endswith(".func"):
            is_inside = above == index or line.indent <= lines[min(index, len(lines) - 1)].indent
            symbol = _SYMBOL.search(line.text)
            return f"@{symbol[1] or symbol[2]}" if symbol and is_inside else ""
    return ""


def results_of(line: Line) -> dict[str, str]:
    """The name of each result of the op that starts here. `%r:2` has `%r#0` and `%r#1`."""
    head = RESULT_LIST.match(line.text.lstrip()) if line.op else None
    names = [
        f"{name}#{index}" if count else name
        for name, count in re.findall(rf"(%{SUFFIX})(?::(\d+))?", head[0] if head else "")
        for index in range(int(count or 1))
    ]
    if len(names) == 1:
        return {line.id: names[0]}
    return {f"{line.id}#{index}": name for index, name in enumerate(names)}


def uses_in(line: Line) -> dict[str, str]:
    """The name of every other value on a line."""
    spelled = zip(line.values, value_names(line.text), strict=False)
    return {value: name for value, name in spelled if tag_of(value) != line.id}


def home_of(lines: Listing, value: str) -> int | None:
    """The index of the line that defines a value, or that starts an op."""
    if not value.startswith("a"):
        tag = tag_of(value)
        return next((index for index, line in enumerate(lines) if line.id == tag), None)
    # In a graph of blocks, a use may stand above the label.
    mentions = [index for index, line in enumerate(lines) if value in line.values]
    return min(mentions, key=lambda index: lines[index].id[0] != "b", default=None)


def users_of(lines: Listing, value: str) -> list[Line]:
    """The lines that use a value, or any result of an op."""
    home = home_of(lines, value)
    return [
        line
        for index, line in enumerate(lines)
        if index != home and any(value in (one, tag_of(one)) for one in line.values)
    ]


def label_of(line: Line) -> str:
    """An op by its first result, or else by its name."""
    return next(iter(results_of(line).values()), line.op or line.text.strip()).partition("#")[0]


def subject_at(trace: Trace, step: int, id_: str, lines: Listing | None = None) -> Subject:
    """An op or a value on either side of a step's diff."""
    lines = trace.listing(step) if lines is None else lines
    if (index := home_of(lines, id_)) is None:
        if step == 0 or home_of(lines := trace.listing(step - 1), id_) is None:
            raise UsageError(f"this is no op or value of step {step}")
        return subject_at(trace, step - 1, id_, lines)
    line = lines[index]
    if id_.startswith("a"):
        name = uses_in(line)[id_]
        origin = _argument_line(trace.source, lines, index, name)
    else:
        name, origin = results_of(line).get(id_) or label_of(line), line.origin
    function = function_at(lines, index)
    return Subject(
        id_, function if name.endswith(".func") else name, function, origin or None, step
    )


def _argument_line(source: str, lines: Listing, index: int, name: str) -> int:
    """Only ops know their line. An argument is named below its op's, or above its block's first."""
    code, is_label = code_only(clean(source)).split("\n"), lines[index].id[0] == "b"
    origin = next((line.origin for line in lines[index : index + 1 + is_label] if line.origin), 0)
    numbers = range(origin, 0, -1) if is_label else range(origin, min(origin + 64, len(code)) + 1)
    named = re.compile((r"^\s*\^.*" if is_label else "") + whole_name(name)).search
    found = (number for number in numbers if 0 < number <= len(code) and named(code[number - 1]))
    return next(found, origin) if origin else 0


def first_step(trace: Trace) -> int:
    """The step that the pipeline starts from. Respelling, and the passes of a log, come before."""
    return sum(step.pass_index < 0 for step in trace.steps)


def source_site(trace: Trace, id_: str) -> Site | None:
    """A log's last state is put together from its dumps, so the user wrote no such text."""
    lines = trace.listing(first_step(trace))
    line = next((line for line in lines if line.id == id_ and line.origin), None)
    if line is None or dumps(clean(trace.source)):
        return None
    twins = [one for one in lines if (one.origin, one.op) == (line.origin, line.op)]
    return Site(line.origin, line.op, twins.index(line))


def holds_code(op: str) -> bool:
    return op.endswith((".func", ".module"))


def check_spelling(where: str) -> None:
    if not (_PLACE.fullmatch(where) or re.fullmatch(VALUE, where)):
        raise UsageError(f"name a value, as %x, or a place, as 12 or 12:5; not '{where[:80]}'")


def subjects(trace: Trace, where: str) -> list[Subject]:
    """All that `where` may mean, as several functions may use one name. A name that the source
    lacks may be one that a step gave."""
    check_spelling(where)
    start = first_step(trace)
    if place := _PLACE.fullmatch(where):
        lines = trace.listing(start)
        ids = _at_place(trace.source, lines, int(place[1]), int(place[2] or 0))
        return [subject_at(trace, start, id_, lines) for id_ in ids]
    known: set[str] = set()
    for step, lines in enumerate(trace.listings()):
        if step < start:
            continue
        names = dict(_definitions(lines if step == start else _added(trace, step)))
        if ids := dict.fromkeys(_named(names, where)):
            return [subject_at(trace, step, id_, lines) for id_ in ids]
        known.update(names.values())
    close = difflib.get_close_matches(where, sorted(known), n=1)
    raise UsageError(
        f"there is no value {where}" + (f"; did you mean {close[0]}?" if close else "")
    )


def _added(trace: Trace, step: int) -> list[Line]:
    return [line for edit in trace.steps[step - 1].edits for line in edit.added]


def _definitions(lines: Listing) -> Iterator[tuple[str, str]]:
    for line in lines:
        yield from results_of(line).items()
        yield from (item for item in uses_in(line).items() if item[0].startswith("a"))


def _named(names: dict[str, str], wanted: str) -> Iterator[str]:
    for value, name in names.items():
        if name == wanted:
            yield value
        elif name.partition("#")[0] == wanted:
            yield tag_of(value)


def _at_place(source: str, lines: Listing, number: int, column: int) -> list[str]:
    written = clean(source).removesuffix("\n").split("\n")
    if not 0 < number <= len(written):
        raise UsageError(f"there is no line {number}: the source has {len(written)}")
    code = code_only("\n".join(written)).split("\n")
    ops = [line for line in lines if line.op and line.origin]
    text = code[number - 1]
    arguments = _arguments_on(text, lines, number)
    if column and (hit := [one for one, span in arguments.items() if column in span]):
        return hit
    if here := [line for line in ops if line.origin == number]:
        return [line.id for line in (_at_column(written[number - 1], here, column))]
    if text.lstrip().startswith("^") and arguments:
        return list(arguments)
    below = min((line for line in ops if line.origin > number), key=_origin, default=None)
    if below and RESULT_LIST.fullmatch(text.lstrip()):
        return [below.id]
    above = max((line for line in ops if line.origin < number), key=_origin, default=None)
    if text.lstrip().startswith("}") and (opening := _opening_line(code, number)):
        owners = [line for line in lines if line.id.endswith(".1") and 0 < line.origin <= opening]
        if owners:
            return [max(owners, key=_origin).owner]
    if above and text.strip() and not re.match(rf"\s*(?:\^|[!#]{SUFFIX}\s*=)", text):
        return [above.id]  # it goes on over several lines
    what = "is a comment" if written[number - 1].strip() and not text.strip() else "has no op"
    near = below or above
    offer = f"; the nearest op is {label_of(near)}, on line {near.origin}" if near else ""
    raise UsageError(f"line {number} {what}{offer}")


def _origin(line: Line) -> int:
    return line.origin


def _arguments_on(text: str, lines: Listing, number: int) -> dict[str, range]:
    """The block arguments that a line of the source declares, with their columns."""
    first = next((index for index, line in enumerate(lines) if line.origin >= number), 0)
    if text.lstrip().startswith("^"):
        homes = [index for index in [first - 1] if lines[index].id[0] == "b"]
    else:
        homes = [index for index, line in enumerate(lines) if line.origin == number]
    found = {}
    for index in homes:
        for value, name in uses_in(lines[index]).items():
            match = re.search(whole_name(name), text)
            if match and value.startswith("a") and home_of(lines, value) == index:
                found[value] = range(match.start() + 1, match.end() + 1)
    return found


def _at_column(text: str, ops: list[Line], column: int) -> list[Line]:
    """Of the ops on one line, the last that starts at or before the column."""
    if not column:
        return ops
    chosen, done = ops[0], 0
    for line in ops:
        word = re.escape(line.op.rpartition(".")[2])
        name = re.compile(rf'(?:{RESULT_LIST.pattern})?(?<![\w%@.])"?(?:\w+\.)*{word}(?![\w.])')
        if match := name.search(text, done):
            done = match.end()
            chosen = line if match.start() < column else chosen
    return [chosen]


def _opening_line(code: list[str], number: int) -> int:
    """The line on which the op begins whose region the `}` of this line ends."""
    depth = 1
    for above in range(number - 1, 0, -1):
        changes = [1 if mark == "}" else -1 for mark in re.findall("[{}]", code[above - 1])[::-1]]
        depths = list(itertools.accumulate(changes, initial=depth))
        if 0 in depths and not code[above - 1].lstrip().startswith("}"):
            return above
        depth = depths[-1]
    return 0
