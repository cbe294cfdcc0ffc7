"""Pass on what is on screen: as a file of the state, or as an offline page."""

from dataclasses import replace

from explorer.errors import ExplorerError
from explorer.export.html import offline_page
from explorer.server.tools import public
from explorer.ui.address import work_of
from explorer.ui.parts.lesson import lesson_fields
from explorer.ui.state import State
from explorer.web import link
from explorer.workers.job import Job
from explorer.workers.pool import Progress

_EXPORT_SECONDS = 0.1


def saved_state(state: State) -> str:
    return link.to_file(work_of(state), replace(state.view, **state.tab_parameters()))


def exported_page(state: State, trace: str, request: int) -> str | None:
    """It opens on the view of the moment at which `request` was first made."""
    opened = state.current(trace)
    if state.export is None or state.export[0] != request:
        view, lesson = replace(state.view, present=""), lesson_fields(state, opened)
        source = state.with_form_launch(opened.source)

        def export(_: Progress) -> str:
            opened.wait()
            whole = replace(opened.trace(), source=source)
            step = min(int(view.step or 0), len(whole.steps))
            return offline_page(whole, step, view.parameters(), lesson, public)

        state.export = request, Job(opened.context(is_background=True), export)
    if isinstance(outcome := state.export[1].outcome(_EXPORT_SECONDS), ExplorerError):
        raise outcome
    return outcome
