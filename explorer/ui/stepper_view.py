"""Feed the stepper. It asks for what it lacks, steps and graphs, and says which step it shows."""

import time
from typing import Any

import streamlit as st

from explorer.analysis.step_filter import touched_by
from explorer.engine.client import run_passes
from explorer.errors import ExplorerError
from explorer.graph.dot import to_dot
from explorer.launch import launch_comments
from explorer.passes import OURS
from explorer.pipeline import parse_pipeline
from explorer.render import DiffRow, edit_rows, graph_of, laid_out
from explorer.reproduce import has_own_forms
from explorer.trace import Line, Listing, Step, Trace, apply_edits
from explorer.ui.check_view import check_fields
from explorer.ui.components import component
from explorer.ui.inquiry import inquiry_into
from explorer.ui.inspector_view import act, applied_fields, inspection
from explorer.ui.job import TraceJob
from explorer.ui.state import State

_KEY = "stepper"
_MOST_NODES = 110
"""More would not be readable in the panel, and would slow each step."""
_FIRST_ANSWER_SECONDS, _ANSWER_SECONDS = 0.02, 0.1


def show_stepper(state: State, job: TraceJob) -> int:
    """Returns the step on screen."""
    ask = (st.session_state.get(_KEY) or {}).get("ask")
    is_finished = job.is_finished  # before reading the trace, or its last steps could be missed
    trace = job.trace()
    data: dict[str, Any] = {"trace": job.id}
    if not ask or ask["trace"] != job.id or ask["have"] < 0:
        ask = {"number": 0, "have": 0, "step": min(1, len(trace.steps)), "graphs": []}
        data["start"] = {
            "engine": trace.engine,
            "lines": list(map(_line, trace.input)),
            "pipeline": list(map(str, parse_pipeline(trace.pipeline, None))),
        }
    inquiry, have = inquiry_into(job), ask["have"]
    if ask.get("action"):
        act(state, inquiry, ask["action"])
    steps = _steps(trace, have, _FIRST_ANSWER_SECONDS if "start" in data else _ANSWER_SECONDS)
    is_finished = is_finished and have + len(steps) == len(trace.steps)
    data |= {
        "answers": ask["number"],
        "first": have,
        "steps": steps,
        "passes": [one.steps for one in trace.passes],
        "finished": is_finished,
        "error": trace.error.message if is_finished and trace.error else None,
        "file": None if ask.get("file") is None else _file(trace, ask["file"]),
        "graphs": _graphs(trace, ask["graphs"]),
        "jump": inquiry.jump,
    }
    if is_finished:
        data["applied"] = applied_fields(inquiry)
        data["inspection"] = ask.get("question") and inspection(inquiry, ask["question"])
        data["check"] = check_fields(inquiry.check(), ask.get("checked", 0))
    component("stepper")(key=_KEY, data=data, on_ask_change=lambda: None)
    return min(ask["step"], len(trace.steps))


def _file(trace: Trace, step: int) -> dict[str, object]:
    """Our own forms are turned back. Where that cannot be done, the step comes as it is shown."""
    text, warning = trace.ir(step), None
    try:
        if has_own_forms(text, trace.toolchain):
            text = run_passes(text, "", upstream=True)
    except ExplorerError as error:
        warning = f"The download is in our own form: {error}"
    return {"step": step, "text": launch_comments(trace.source) + text, "warning": warning}


def _line(line: Line | None) -> tuple[str, str, int] | None:
    return line and (line.id, line.text, line.origin)


def _row(row: DiffRow) -> list[object]:
    return [row.old and True, _line(row.new), row.old_spans, row.new_spans, row.moved]


def _steps(trace: Trace, first: int, seconds: float) -> list[dict[str, object]]:
    """One step from `first` on, and more while there is time."""
    if first >= len(trace.steps):
        return []
    lines, found = trace.listing(first), []
    deadline = time.monotonic() + seconds
    for step in trace.steps[first:]:
        found.append(_step(step, lines))
        apply_edits(lines, step.edits)
        if time.monotonic() > deadline:
            break
    return found


def _step(step: Step, before: Listing) -> dict[str, object]:
    rows, touched = edit_rows(before, step.edits), touched_by(step, before)
    return {
        "pass": step.pass_index,
        "kind": step.kind,
        "rule": step.rule,
        "summary": step.summary,
        "ours": step.summary.endswith(f"({OURS})"),
        "root": step.root,
        "ops": touched.ops,
        "functions": touched.functions,
        "dead": step.dead,
        "invalid": step.invalid,
        "edits": [
            [edit.start, list(map(_row, own))] for edit, own in zip(step.edits, rows, strict=True)
        ],
    }


def _graphs(trace: Trace, keys: list[str]) -> dict[str, object]:
    """The first graph that was asked for, and the others while there is time."""
    graphs: dict[str, object] = {}
    deadline = time.monotonic() + _ANSWER_SECONDS
    for key in keys:
        step, view, focus = key.split(":")
        try:
            graph = graph_of(trace, int(step), view, focus, _MOST_NODES)
            nodes = list(enumerate(graph.nodes))
            graphs[key] = {
                "svg": laid_out(to_dot(graph)),
                "lines": [node.lines for node in graph.nodes],
                "arguments": {index: node.id for index, node in nodes if node.role == "argument"},
                "note": graph.note,
            }
        except ExplorerError as error:
            graphs[key] = {"error": error.message}
        if time.monotonic() > deadline:
            break
    return graphs
