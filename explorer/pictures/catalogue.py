"""Which lines have a picture, and the picture of a line at a step."""

from collections.abc import Callable, Iterator
from dataclasses import asdict
from typing import Any

from explorer.hardware.model import Figure
from explorer.hardware.ops import row_of
from explorer.ir.ids import Id
from explorer.ir.lines import Line, Listing
from explorer.ir.read.listed import ListedOp, Tree
from explorer.ir.trace import StepKind, Trace, added_by, apply_edits, removed_by
from explorer.ir.types import NoSemanticsError
from explorer.pictures import lanes, matrices
from explorer.pictures.descriptor import Descriptors, chosen
from explorer.pictures.model import Picture

_DRAWERS: dict[Figure, Callable[[ListedOp], Picture | None]] = {
    Figure.MMA_LANES: lanes.mma_sync,
    Figure.LOADED_LANES: lanes.ldmatrix,
    Figure.ACCESS: matrices.access,
    Figure.PRODUCT: matrices.product,
}


def _has_figure(line: Line) -> bool:
    return row_of(line.op).figure is not None


def picture_finder(listing: Listing) -> Callable[[Line], bool]:
    """Says whether a line has a picture. It takes only the aliases from `listing`, so it serves
    for the lines of later steps too."""
    tree = Tree(listing)

    def has_picture(line: Line) -> bool:
        may_describe = "!" in line.text or "swizzle" in line.text
        return bool(row_of(line.op).figure or (may_describe and chosen(tree, line)))

    return has_picture


def _is_as_written(trace: Trace, step: int) -> bool:
    return step < len(trace.steps) and trace.steps[step].kind is StepKind.UPGRADE


def located(trace: Trace, step: int, line_id: str) -> tuple[Tree, Line] | None:
    """A line on either side of a step's diff. Text of another release is read as respelled."""
    step = trace.number(step)
    for number in (step, max(step - 1, 0)):
        tree = Tree(trace.listing(number + _is_as_written(trace, number)))
        if line := tree.by_id.get(Id.parse(line_id)):
            return tree, line
    return None


def _drawer(tree: Tree, source: str) -> Callable[[Line, str], Picture | None]:
    descriptors = Descriptors(tree, source)

    def draw(line: Line, name: str) -> Picture | None:
        figure = row_of(line.op).figure
        try:
            return _DRAWERS[figure](tree.op(line)) if figure else descriptors.picture(line, name)
        except NoSemanticsError:  # a type that has no size
            return None

    return draw


def picture_at(trace: Trace, step: int, line_id: str, name: str = "") -> Picture | None:
    """`name` picks one of the arguments that a line declares."""
    place = located(trace, step, line_id)
    return place and _drawer(place[0], trace.source)(place[1], name)


def picture_json(trace: Trace, step: int, line_id: str, name: str = "") -> dict[str, Any] | None:
    picture = picture_at(trace, step, line_id, name)
    return picture and asdict(picture)


def pictures_of(trace: Trace) -> dict[str, list[tuple[int, dict[str, Any]]]]:
    """For each line with a picture: each step at which the picture changes, and its JSON then."""
    found: dict[str, list[tuple[int, dict[str, Any]]]] = {}
    latest: dict[str, Picture] = {}
    for step, listing, lines in _to_draw(trace):
        draw = _drawer(Tree(listing), trace.source)
        for line in lines:
            if (picture := draw(line, "")) and picture != latest.get(line.id):
                latest[line.id] = picture
                found.setdefault(line.id, []).append((step, asdict(picture)))
    return found


def _to_draw(trace: Trace) -> Iterator[tuple[int, Listing, list[Line]]]:
    """The lines whose pictures a step may have changed: those that it touched, or whose operands
    it did. Descriptors draw on each other, and on casts, so they go together."""
    has_picture, listing = picture_finder(trace.input), list(trace.input)
    pictured: dict[str, Line] = {}
    for number in range(len(trace.steps) + 1):
        edits = trace.steps[number - 1].edits if number else ()
        gone = removed_by(listing, edits)
        apply_edits(listing, edits)
        if _is_as_written(trace, number):
            continue
        is_respelled = number > 0 and _is_as_written(trace, number - 1)
        added = listing if is_respelled or not number else added_by(edits)
        dropped = [line for line in gone if pictured.pop(line.id, None)]
        pictured |= {line.id: line for line in filter(has_picture, added)}
        touched = {line.id for line in added}
        stale = {
            line.id: line
            for line in pictured.values()
            if not touched.isdisjoint([line.id, *(value.owner for value in line.values)])
        }
        has_new_cast = any(line.op == "memref.cast" for line in added)
        if has_new_cast or not all(map(_has_figure, [*dropped, *stale.values()])):
            stale |= {key: line for key, line in pictured.items() if not _has_figure(line)}
        if stale:
            yield number - is_respelled, listing, list(stale.values())
