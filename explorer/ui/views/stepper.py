"""Feed the stepper. It asks for what it lacks, steps and graphs, and says what it shows."""

import time
from collections.abc import Callable, Iterable
from typing import Any

import streamlit as st

from explorer.engine.client import run_whole
from explorer.errors import ExplorerError
from explorer.export.reproduce import has_own_forms
from explorer.ir.trace import Trace
from explorer.kernels.launch_comments import launch_comments
from explorer.server.open_trace import OpenTrace
from explorer.server.tools import public
from explorer.shipped import TABS
from explorer.ui.components import send_to_stepper
from explorer.ui.state import State
from explorer.ui.views.inspector import act, applied_fields, inspection
from explorer.ui.views.lesson import lesson_fields, open_lesson
from explorer.web import feed

_KEY = "stepper"
_FIRST_ANSWER_SECONDS, _ANSWER_SECONDS = 0.02, 0.1
_FEW_LINES, _FEW_KNOWN_LINES = 150, 600
"""Their first graph is worth waiting for, as that saves a round trip."""


def show_stepper(state: State, opened: OpenTrace) -> int:
    """Returns the step on screen."""
    ask = (st.session_state.get(_KEY) or {}).get("ask")
    data: dict[str, Any] = {"trace": opened.id}
    start = f"{state.starts}:{state.lesson}"
    if ask and (ask["trace"], ask.get("started", start)) == (opened.id, start) and ask["have"] >= 0:
        state.saw(ask.get("view", {}))
        _grant(state, ask.get("request"))
    else:
        data["start"] = {
            "number": start,
            "visit": state.visit,
            "lesson": lesson_fields(state, opened),
            "view": state.view_for(opened),
        }
        step = int(state.view.step or (0 if state.lesson else 1))
        ask = {"number": 0, "have": 0, "step": step, "graphs": []}
    is_finished = opened.is_finished  # before reading the trace, or its last steps could be missed
    trace = opened.trace()
    is_cheap = len(trace.input) <= (_FEW_KNOWN_LINES if opened.was_known else _FEW_LINES)
    if "start" in data:
        data["start"] |= feed.start_fields(trace)
        if is_cheap and ask["step"] <= len(trace.steps):
            ask["graphs"] = [f"{ask['step']}:{state.view.graph or 'dataflow'}:"]
    have = ask["have"]
    if ask.get("action"):
        act(state, opened, ask["action"])
    seconds = _FIRST_ANSWER_SECONDS if "start" in data and not opened.was_known else _ANSWER_SECONDS
    steps = _while_there_is_time(feed.steps_from(trace, have), seconds, time.thread_time)
    graphs = ((key, feed.graph_fields(trace, key)) for key in ask["graphs"])
    is_finished = is_finished and have + len(steps) == len(trace.steps)
    data |= {
        "answers": ask["number"],
        "first": have,
        "steps": steps,
        "passes": [pass_.steps for pass_ in trace.passes],
        "finished": is_finished,
        "error": public(trace.error.message) if is_finished and trace.error else None,
        "illegal": feed.illegal_lines(trace) if is_finished else [],
        "file": None if ask.get("file") is None else _file(state, trace, ask["file"]),
        "graphs": dict(_while_there_is_time(graphs, _ANSWER_SECONDS, time.monotonic)),
        "hover": ask.get("hover") and feed.hover_fields(trace, ask["hover"]),
        "jump": opened.jump,
        "granted": state.granted,
        "tabs": state.tab_parameters(),
    }
    if is_finished:
        verdicts = opened.check()
        verdict = verdicts.verdict  # before the steps, or the last of them could be missed
        data["applied"] = applied_fields(opened)
        data["inspection"] = ask.get("question") and inspection(opened, ask["question"])
        data["check"] = feed.check_fields(trace, verdict, verdicts.steps, ask.get("checked", 0))
    send_to_stepper(_KEY, data)
    return min(ask["step"], len(trace.steps))


def _grant(state: State, request: dict[str, Any] | None) -> None:
    """What a lesson wants of the page round the stepper."""
    if not request or request["number"] == state.granted:
        return
    state.granted = request["number"]
    if request.get("tab") in TABS:
        state.tab = request["tab"]
    if "lesson" in request:
        if not (request["lesson"] and open_lesson(state, request["lesson"])):
            state.lesson = None
        state.start_again()
        st.rerun()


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


def _file(state: State, trace: Trace, step: int) -> dict[str, object]:
    """Our own forms are turned back. Where that cannot be done, the step comes as it is shown."""
    text, warning = trace.ir(step), None
    try:
        if has_own_forms(text, trace.toolchain):
            text = run_whole(text, "", upstream=True)[0]
    except ExplorerError as error:
        warning = f"The download is in our own form: {error}"
    comments = launch_comments(state.with_form_launch(trace.source))
    return {"step": step, "text": comments + text, "warning": warning}
