"""Feed the stepper what it lacks of the trace on screen: steps, graphs and verdicts."""

import time
from collections.abc import Callable, Iterable
from typing import Any

from explorer.engine.client import run_whole
from explorer.errors import ExplorerError
from explorer.export.reproduce import has_own_forms
from explorer.kernels.launch_comments import launch_comments
from explorer.server.open_trace import OpenTrace
from explorer.server.tools import public
from explorer.ui.parts.lesson import lesson_fields
from explorer.ui.parts.rewriting import applied_fields
from explorer.ui.state import State
from explorer.web import feed

_FIRST_ANSWER_SECONDS, _ANSWER_SECONDS = 0.02, 0.1
_FEW_LINES, _FEW_KNOWN_LINES = 150, 600
"""Their first graph is worth waiting for, as that saves a round trip."""


def trace_fields(state: State, opened: OpenTrace, request: dict[str, Any]) -> dict[str, object]:
    is_stale = opened is not state.opened()
    is_held = request.get("trace") == opened.id
    is_start = not is_held or (request["begun"] != state.starts and not is_stale)
    data: dict[str, object] = {"id": opened.id, "isStale": is_stale}
    lesson = lesson_fields(state, opened) if is_start else None
    is_finished = opened.is_finished  # before reading the trace, or its last steps could be missed
    trace = opened.trace()
    if is_start:
        data["start"] = feed.start_fields(trace) | {"number": state.starts, "lesson": lesson}
        request = {"have": 0, "checked": 0, "graphs": _first_graphs(state, opened)}
    have = request["have"]
    seconds = _FIRST_ANSWER_SECONDS if is_start and not opened.was_known else _ANSWER_SECONDS
    steps = _while_there_is_time(feed.steps_from(trace, have), seconds, time.thread_time)
    graphs = ((key, feed.graph_fields(trace, key)) for key in request["graphs"])
    is_finished = is_finished and have + len(steps) == len(trace.steps)
    data |= {
        "first": have,
        "steps": steps,
        "passes": [pass_.steps for pass_ in trace.passes],
        "finished": is_finished,
        "error": public(trace.error.message) if is_finished and trace.error else None,
        "illegal": feed.illegal_lines(trace) if is_finished else [],
        "graphs": dict(_while_there_is_time(graphs, _ANSWER_SECONDS, time.monotonic)),
        "jump": opened.jump,
    }
    if is_finished:
        verdicts = opened.check()
        verdict = verdicts.verdict  # before the steps, or the last of them could be missed
        data["applied"] = applied_fields(opened)
        data["check"] = feed.check_fields(trace, verdict, verdicts.steps, request["checked"])
    return data


def _first_graphs(state: State, opened: OpenTrace) -> list[str]:
    view, trace = state.view, opened.trace()
    step = int(view.step or (0 if state.lesson else 1))
    is_cheap = len(trace.input) <= (_FEW_KNOWN_LINES if opened.was_known else _FEW_LINES)
    is_wanted = is_cheap and step <= len(trace.steps) and view.tab in ("", "Graph")
    return [feed.first_graph_key(step, view.graph, view.reach)] if is_wanted else []


def _while_there_is_time(
    items: Iterable[Any], seconds: float, clock: Callable[[], float]
) -> list[Any]:
    """One at least. By the wall clock, a busy server would send less and be asked more often."""
    found, deadline = [], clock() + seconds
    for item in items:
        found.append(item)
        if clock() > deadline:
            break
    return found


def hover(state: State, key: str) -> dict[str, object]:
    return feed.hover_fields(state.shown_trace(), key)


def file(state: State, step: int) -> dict[str, object]:
    """Our own forms are turned back. Where that cannot be done, the step comes as it is shown."""
    trace = state.shown_trace()
    text, warning = trace.ir(step), None
    try:
        if has_own_forms(text, trace.toolchain):
            text = run_whole(text, "", upstream=True)[0]
    except ExplorerError as error:
        warning = f"The download is in our own form: {error}"
    comments = launch_comments(state.with_form_launch(trace.source))
    return {"text": comments + text, "warning": warning}
