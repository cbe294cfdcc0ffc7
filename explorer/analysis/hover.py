"""The card that pointing at an op shows: what MLIR says of such ops, and this one's own parts."""

import contextlib
import itertools
from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING

from explorer.engine.client import POOL
from explorer.engine.op_docs import Count, OpDoc, doc_of
from explorer.errors import ExplorerError
from explorer.ir.ids import Id
from explorer.ir.lexer import split_results, tokens
from explorer.ir.lines import Line, Listing, is_text, text_of
from explorer.ir.trace import Trace
from explorer.workers.tasks import worker_module

if TYPE_CHECKING:
    from explorer.engine import op_names
    from explorer.engine.builtin import op_facts
else:
    op_facts = worker_module("explorer.engine.builtin.op_facts")
    op_names = worker_module("explorer.engine.op_names")

Rows = tuple[tuple[str, str], ...]

_MOST_LINES = 5_000
"""A larger listing would take too long to parse for a hover."""
_MOST_ROWS = 16


@dataclass(frozen=True)
class Card:
    op: str
    summary: str
    operands: Rows
    attributes: Rows
    link: str


def known_ops() -> list[str]:
    """For the editor's completion."""
    return POOL.shared_call(op_names.registered)


def op_name(line: Line) -> str:
    """In text that does not load, the first word after the results."""
    if line.op:
        return line.op
    first = tokens(split_results(line.text[:2_000])[1])[:1]
    return first[0].text.strip('"') if first and "." in first[0].text[1:] else ""


def general_card(name: str) -> Card:
    """For any op of that name."""
    doc = doc_of(name)
    operands = tuple((operand, str(count)) for operand, count in doc.operands)
    return Card(name, doc.summary, operands, tuple((key, "") for key in doc.attributes), doc.link)


def card_of(trace: Trace, step: int, line_id: str, is_old: bool = False) -> Card | None:
    """`is_old` is for a line as it was before the step."""
    number, owner = trace.number(step), Id.parse(line_id).owner
    for at in dict.fromkeys(max(number - back, 0) for back in (is_old, 1)):
        lines = trace.listing(at)
        wanted = line_id if is_text(lines) else owner
        index = next((index for index, line in enumerate(lines) if line.id == wanted), None)
        if index is not None:
            return _card(lines, index) if op_name(lines[index]) else None
    return None


def _card(lines: Listing, index: int) -> Card:
    name, found = op_name(lines[index]), None
    if lines[index].op and len(lines) <= _MOST_LINES:
        with contextlib.suppress(ExplorerError):
            found = POOL.shared_call(op_facts.facts, text_of(lines), index + 1, name)
    if found is None:
        return general_card(name)
    doc, (values, attributes, segments) = doc_of(name), found
    unset = dict.fromkeys(doc.attributes, "not set")
    rows = _operand_rows(doc, values, segments), iter((unset | attributes).items())
    operands, attributes = (tuple(itertools.islice(each, _MOST_ROWS)) for each in rows)
    return Card(name, doc.summary, operands, attributes, doc.link)


def _operand_rows(doc: OpDoc, values: list[str], sizes: list[int]) -> Iterator[tuple[str, str]]:
    """With no sizes stated, the groups that can vary share what the others leave."""
    if not sizes:
        free = sum(count is not Count.ONE for _, count in doc.operands)
        share = (len(values) - len(doc.operands) + free) // max(free, 1)
        sizes = [1 if count is Count.ONE else share for _, count in doc.operands]
    if len(sizes) != len(doc.operands) or sum(sizes) != len(values) or min(sizes, default=0) < 0:
        yield from ((f"#{index}", value) for index, value in enumerate(values))
        return
    rest = iter(values)
    for (name, _), size in zip(doc.operands, sizes, strict=True):
        group = list(itertools.islice(rest, size))
        more = f", and {size - _MOST_ROWS} more" * (size > _MOST_ROWS)
        yield name, ", ".join(group[:_MOST_ROWS]) + more or "none"
