"""Which lines have a picture, and the picture of a line at a step."""

from collections.abc import Callable, Iterator
from dataclasses import asdict
from typing import Any

from explorer.ir.ids import Id
from explorer.ir.lines import Line, Listing
from explorer.ir.trace import StepKind, Trace, apply_edits
from explorer.ir.types import NoSemanticsError
from explorer.pictures import lanes, matrices
from explorer.pictures.descriptor import Descriptors, chosen
from explorer.pictures.model import Picture
from explorer.pictures.reader import Reader

_DRAWERS: dict[str, Callable[[Reader, Line], Picture | None]] = {
    "nvgpu.mma.sync": lanes.mma_sync,
    "nvgpu.ldmatrix": lanes.ldmatrix,
    "gpu.subgroup_mma_load_matrix": matrices.access,
    "gpu.subgroup_mma_store_matrix": matrices.access,
    "gpu.subgroup_mma_compute": matrices.product,
    **{
        f"spirv.{family}.CooperativeMatrix{op}": drawer
        for family in ("KHR", "NV")
        for op, drawer in (
            ("Load", matrices.access),
            ("Store", matrices.access),
            ("MulAdd", matrices.product),
        )
    },
}


def picture_finder(listing: Listing) -> Callable[[Line], bool]:
    """Says whether a line has a picture. It takes only the aliases from `listing`, so it serves
    for the lines of later steps too."""
    reader = Reader(listing)

    def has_picture(line: Line) -> bool:
        may_describe = "!" in line.text or "swizzle" in line.text
        return line.op in _DRAWERS or (may_describe and chosen(reader, line) is not None)

    return has_picture


def _is_as_written(trace: Trace, step: int) -> bool:
    return step < len(trace.steps) and trace.steps[step].kind is StepKind.UPGRADE


def located(trace: Trace, step: int, line_id: str) -> tuple[Reader, Line] | None:
    """A line on either side of a step's diff. Text of another release is read as respelled."""
    step = trace.number(step)
    for number in (step, max(step - 1, 0)):
        reader = Reader(trace.listing(number + _is_as_written(trace, number)))
        if line := reader.by_id.get(line_id):
            return reader, line
    return None


def _drawer(reader: Reader, source: str) -> Callable[[Line, str], Picture | None]:
    descriptors = Descriptors(reader, source)

    def draw(line: Line, name: str) -> Picture | None:
        own = _DRAWERS.get(line.op)
        try:
            return own(reader, line) if own else descriptors.picture(line, name)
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
        draw = _drawer(Reader(listing), trace.source)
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
        gone = [line for one in edits for line in listing[one.start : one.start + one.removed]]
        apply_edits(listing, edits)
        if _is_as_written(trace, number):
            continue
        is_respelled = number > 0 and _is_as_written(trace, number - 1)
        added = (
            listing if is_respelled or not number else [line for one in edits for line in one.added]
        )
        dropped = [line for line in gone if pictured.pop(line.id, None)]
        pictured |= {line.id: line for line in filter(has_picture, added)}
        touched = {line.id for line in added}
        stale = {
            line.id: line
            for line in pictured.values()
            if not touched.isdisjoint([line.id, *(Id.parse(value).owner for value in line.values)])
        }
        if any(line.op not in _DRAWERS for line in [*dropped, *stale.values()]) or any(
            line.op == "memref.cast" for line in added
        ):
            stale |= {key: line for key, line in pictured.items() if line.op not in _DRAWERS}
        if stale:
            yield number - is_respelled, listing, list(stale.values())
