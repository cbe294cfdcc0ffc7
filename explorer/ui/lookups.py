"""What the workbench may ask for when it needs it. Nothing here changes the work."""

from collections.abc import Callable, Iterable
from typing import Any

from explorer.server.tools import op_names
from explorer.ui.orders import outcome_of
from explorer.ui.parts import lesson, passes, selection, share, source, steps
from explorer.ui.state import State

LOOKUPS: dict[str, Callable[..., object]] = {
    "ops": lambda _: op_names(),
    "samples": source.sample_list,
    "lessons": lesson.lesson_list,
    "passes": passes.offered,
    "pass": passes.described,
    "hover": steps.hover,
    "file": steps.file,
    "picture": selection.picture,
    "history": selection.history,
    "why": selection.why,
    "code": selection.code,
    "state": share.saved_state,
    "page": share.exported_page,
}
"""Each takes the state and the lookup's fields. After `None` it is asked again."""


def look_up(state: State, wanted: Iterable[dict[str, Any]]) -> dict[int, dict[str, object]]:
    """The outcomes of those that are ready, by their numbers."""
    found = (
        (each["number"], outcome_of(LOOKUPS[each["name"]], state, each["fields"]))
        for each in wanted
    )
    return {number: outcome for number, outcome in found if outcome != {"value": None}}
