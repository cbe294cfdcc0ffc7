"""The graphs that the page asks for, by their keys."""

from collections.abc import Callable
from functools import partial

from explorer.errors import EngineError
from explorer.graph.excerpt import Excerpt, excerpt, whole
from explorer.graph.scene import Fields, control_scene, dataflow_scene
from explorer.ir.ids import NO_ID, Id
from explorer.ir.trace import Trace
from explorer.render import LAYOUTS, VIEWS, change_of, drawing_of
from explorer.workers.cache import ANSWERS
from explorer.workers.pool import WorkerLostError

ALL = ".all"
KINDS = (*VIEWS, *(view + ALL for view in VIEWS))
"""A scene for the browser to lay out, or with `ALL` a drawing by Graphviz."""

_FEW_LINES, _FEW_CHARACTERS = 300, 60_000
"""Their scene takes less time than the way to a worker."""


def graph_for(trace: Trace, step: int, kind: str, focus: list[str]) -> Fields:
    view, first = kind.removesuffix(ALL), focus[0] if focus else ""
    if view != kind:
        return vars(drawing_of(trace, step, view, first))
    before, edits = change_of(trace, step, view)
    root = trace.steps[trace.number(step) - 1].root if edits else NO_ID
    if view == "control":
        return _shared(control_scene, whole(before, edits, root), first)
    return _shared(dataflow_scene, excerpt(before, edits, root, list(map(Id.parse, focus))))


def _shared(build: Callable[..., Fields], part: Excerpt, *more: str) -> Fields:
    lines = max(part.before, part.after, key=len)
    if len(lines) <= _FEW_LINES and sum(len(line.text) for line in lines) <= _FEW_CHARACTERS:
        return ANSWERS.get((build.__name__, part, more), partial(build, part, *more))
    try:
        return LAYOUTS.shared_call(build, part, *more)
    except WorkerLostError as lost:
        raise EngineError(lost.message) from None
