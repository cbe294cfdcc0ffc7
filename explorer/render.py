"""A step as a diff and as a graph."""

import difflib
import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from explorer.errors import EngineError, InputError, UsageError
from explorer.graph.control import control_flow
from explorer.graph.dataflow import dataflow
from explorer.graph.marks import marked_tree
from explorer.graph.model import Graph, Part, near_the_change, with_constants_on_users
from explorer.ir.ids import Id
from explorer.ir.lexer import Token, split_at_values, tokens
from explorer.ir.lines import Line, Listing, by_id, is_text
from explorer.ir.trace import Edit, Trace, added_by, removed_by
from explorer.workers.child import announce
from explorer.workers.pool import Pool, WorkerLostError

VIEWS = {"dataflow": dataflow, "control": control_flow}
LAYOUTS = Pool(
    "Graphviz", 2, preload=("pygraphviz", "explorer.graph.dot", "explorer.graph.scene", __name__)
)

Spans = tuple[tuple[int, int], ...]

_MOST_TOKENS, _MOST_NODES = 400, 200
_NODES_ON_THE_PAGE = 300, 200
"""The most that are drawn whole, and how many are drawn of a larger graph."""


@dataclass(frozen=True)
class DiffRow:
    """A line before and after a step. The spans are the characters of the tokens that differ."""

    old: Line | None
    new: Line | None
    old_spans: Spans = ()
    new_spans: Spans = ()
    moved: bool = False

    @property
    def is_same(self) -> bool:
        """A line that is only indented otherwise is the same."""
        return bool(self.old and self.new) and not (self.old_spans or self.new_spans)


@dataclass(frozen=True)
class Drawing:
    """A graph that is laid out. Its nth node has the id `n<n>` in the SVG."""

    svg: str
    lines: tuple[Sequence[str], ...]
    """The ids of each node's lines."""
    arguments: dict[int, str]
    """The value of each node that is an argument."""
    note: str


def edit_rows(before: Listing, edits: Sequence[Edit]) -> list[list[DiffRow]]:
    """The rows of each edit. Lines pair up by identity, not by looks."""
    olds = [before[edit.start : edit.start + edit.removed] for edit in edits]
    then = by_id(removed_by(before, edits))
    now = by_id(added_by(edits))
    return [
        list(_paired(old, edit.added, then, now)) for old, edit in zip(olds, edits, strict=True)
    ]


def _paired(
    old: Listing, new: Listing, then: dict[Id, Line], now: dict[Id, Line]
) -> Iterator[DiffRow]:
    ids = [line.id for line in old], [line.id for line in new]
    if ids[0] == ids[1]:
        stretches = [("equal", 0, len(old), 0, len(new))]
    else:
        stretches = difflib.SequenceMatcher(None, *ids, False).get_opcodes()
    for action, i, i_end, j, j_end in stretches:
        if action == "equal":
            for was, stands in zip(old[i:i_end], new[j:j_end], strict=True):
                yield DiffRow(was, stands, *token_spans(was.text, stands.text))
            continue
        for line in old[i:i_end]:
            spans = token_spans(line.text, now[line.id].text)[0] if line.id in now else ()
            yield DiffRow(line, None, spans, moved=line.id in now)
        for line in new[j:j_end]:
            spans = token_spans(then[line.id].text, line.text)[1] if line.id in then else ()
            yield DiffRow(None, line, (), spans, moved=line.id in then)


def token_spans(old: str, new: str) -> tuple[Spans, Spans]:
    if renamed := _renamed_values(old, new):
        return renamed
    sides = tokens(old), tokens(new)
    a, b = ([token.text for token in side] for side in sides)
    if len(a) == len(b) and (len(a) > _MOST_TOKENS or sum(map(str.__ne__, a, b)) <= 2):
        stretches = [(i, i + 1, i, i + 1) for i in range(len(a)) if a[i] != b[i]]
    else:
        matcher = difflib.SequenceMatcher(None, a, b, autojunk=len(b) > _MOST_TOKENS)
        stretches = [code[1:] for code in matcher.get_opcodes() if code[0] != "equal"]

    def spans(side: list[Token], ranges: list[tuple[int, ...]]) -> Spans:
        return tuple((side[i].start, side[end - 1].end) for i, end in ranges if end > i)

    return spans(sides[0], [s[:2] for s in stretches]), spans(sides[1], [s[2:] for s in stretches])


def _renamed_values(old: str, new: str) -> tuple[Spans, Spans] | None:
    """A short cut for the usual change, where only operands differ. A step may have thousands."""
    a, b = split_at_values(old), split_at_values(new)
    if a[::2] != b[::2]:
        return None
    differing = [index for index in range(1, len(a), 2) if a[index] != b[index]]
    old_ends, new_ends = (list(itertools.accumulate(map(len, parts))) for parts in (a, b))
    return (
        tuple((old_ends[index - 1], old_ends[index]) for index in differing),
        tuple((new_ends[index - 1], new_ends[index]) for index in differing),
    )


def diff_rows(before: Listing, edits: Sequence[Edit]) -> list[DiffRow]:
    rows: list[DiffRow] = []
    done = 0
    for edit, own in zip(edits, edit_rows(before, edits), strict=True):
        rows += [DiffRow(line, line) for line in before[done : edit.start]]
        rows += own
        done = edit.start + edit.removed
    return rows + [DiffRow(line, line) for line in before[done:]]


def step_diff(trace: Trace, step: int = -1, *, context: int = 2, colour: bool = False) -> str:
    """What a step changed, as a unified diff."""
    number = trace.number(step)
    if number == 0:
        return ""
    return unified(trace.listing(number - 1), trace.steps[number - 1].edits, context, colour)


def unified(before: Listing, edits: Sequence[Edit], context: int, colour: bool) -> str:
    rows = diff_rows(before, edits)
    changed = [index for index, row in enumerate(rows) if not row.is_same]
    near = {index + offset for index in changed for offset in range(-context, context + 1)}
    lines, last = [], None
    for index in sorted(near.intersection(range(len(rows)))):
        row = rows[index]
        if last is not None and index > last + 1:
            lines.append("...")
        last = index
        if row.is_same and row.new:
            lines.append(f" {row.new.text}")
            continue
        if row.old:
            lines.append(_marked("-", row.old, row.old_spans, 31 if colour else 0))
        if row.new:
            lines.append(_marked("+", row.new, row.new_spans, 32 if colour else 0))
    return "".join(f"{line}\n" for line in lines)


def _marked(sign: str, line: Line, spans: Spans, colour: int) -> str:
    text = line.text
    if not colour:
        return sign + text
    for start, end in reversed(spans):
        text = f"{text[:start]}\x1b[7m{text[start:end]}\x1b[27m{text[end:]}"
    return f"\x1b[{'2;' * line.is_cast}{colour}m{sign}{text}\x1b[0m"


def graph_of(
    trace: Trace, step: int, view: str, focus: str = "", most_nodes: int = _MOST_NODES
) -> Graph:
    """A large graph is cut down to the part round the change, or round the line `focus`."""
    marked = marked_tree(*change_of(trace, step, view))
    return near_the_change(VIEWS[view](marked), focus, most_nodes)


def change_of(trace: Trace, step: int, view: str) -> tuple[Listing, Sequence[Edit]]:
    if view not in VIEWS:
        raise UsageError(f"the view can be {' or '.join(VIEWS)}, not '{view}'")
    number = trace.number(step)
    before = trace.listing(number - 1) if number else trace.input
    is_unread = number and trace.steps[number - 1].is_text
    if number and not is_unread and is_text(before):
        return trace.listing(number), ()
    if is_unread or is_text(before):
        raise InputError("this IR is shown as text, so it has no graph")
    return before, trace.steps[number - 1].edits if number else ()


def step_dot(trace: Trace, step: int = -1, *, view: str = "dataflow") -> str:
    return _dot(graph_of(trace, step, view))


def _dot(graph: Graph) -> str:
    from explorer.graph.dot import to_dot  # a command that prints only diffs need not wait for it

    return to_dot(graph)


def step_svg(trace: Trace, step: int = -1, *, view: str = "dataflow") -> str:
    return drawing_of(trace, step, view).svg


def drawing_of(trace: Trace, step: int, view: str, focus: str | None = None) -> Drawing:
    """The page gives a `focus`, if only an empty one. The graph is also built in the worker, as
    that of a large listing takes seconds."""
    try:
        return LAYOUTS.shared_call(_draw, *change_of(trace, step, view), view, focus)
    except WorkerLostError as lost:
        raise EngineError(lost.message) from None


def _draw(before: Listing, edits: Sequence[Edit], view: str, focus: str | None) -> Drawing:
    import pygraphviz  # its layout holds the GIL, so only a worker loads it

    announce("building the graph")
    graph = VIEWS[view](marked_tree(before, edits))
    if focus is None:
        graph = near_the_change(graph, "", _MOST_NODES)
    else:
        graph = near_the_change(with_constants_on_users(graph), focus, *_NODES_ON_THE_PAGE)
    announce("laying out the graph")
    svg = pygraphviz.AGraph(string=_dot(graph)).draw(format="svg", prog="dot") or b""
    arguments = {at: node.id for at, node in enumerate(graph.nodes) if node.role is Part.ARGUMENT}
    return Drawing(svg.decode(), tuple(node.lines for node in graph.nodes), arguments, graph.note)
