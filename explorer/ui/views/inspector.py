"""Feed the stepper's inspector: the selected op's picture, why it stays, and its history."""

from dataclasses import asdict
from typing import Any

import streamlit as st

from explorer.analysis.history import history_of, values_of
from explorer.analysis.selection import Selection, selection_at
from explorer.analysis.why.answer import Answer
from explorer.analysis.why.fate import ending_of
from explorer.analysis.why.variants import with_lines
from explorer.errors import ExplorerError
from explorer.ir.ids import NO_ID, ArgumentId, BlockId, Id, OpId
from explorer.ir.lines import Listing, home_of
from explorer.ir.pipeline import parse_pipeline
from explorer.ir.trace import Trace
from explorer.pictures.catalogue import picture_json
from explorer.server.open_trace import OpenTrace
from explorer.ui.state import State
from explorer.ui.views.command import switch_off
from explorer.ui.views.picture import edit, edit_fields

_MOST_VALUES = 12
_MOST_ROWS = 200


def inspection(opened: OpenTrace, question: dict[str, Any]) -> dict[str, object]:
    """`why` is missing until it is known. The trace must be finished."""
    trace = opened.trace()
    question = question | {"step": min(question["step"], len(trace.steps))}  # an edit may lose some
    fields: dict[str, object] = {"number": question["number"], "edited": edit_fields(trace)}
    try:
        selection = _selection(trace, question)
    except ExplorerError:
        fields |= _picture(trace, question, question["line"], "")
        return fields | {"refusal": "This line is no op and has no value. Click another."}
    lines = trace.listing(selection.step)
    home = lines[home_of(lines, selection.id) or 0]
    others = [item for item in dict(home.uses).items() if item[0] != selection.id]
    is_named = selection.is_argument and (question.get("value") or question.get("name"))
    fields |= _picture(trace, question, home.id, selection.name if is_named else "")
    answer, values = opened.why(selection), values_of(trace, selection)[:_MOST_VALUES]
    return fields | {
        "selection": asdict(selection),
        "home": home.id,
        "text": home.text.strip(),
        "others": others[:_MOST_VALUES],
        "histories": [_history(opened, trace, value) for value in values],
        "why": answer and _why(answer),
    }


def _picture(trace: Trace, question: dict[str, Any], line: str, name: str) -> dict[str, object]:
    """Once for each question, which is asked again and again until `why` is known."""
    if question.get("isDrawn"):
        return {}
    step = question.get("redraw", question["step"])
    picture = picture_json(trace, step, line, name)
    return {"picture": picture, "pictured": {"line": line, "name": name}}


def _selection(trace: Trace, question: dict[str, Any]) -> Selection:
    """A line stands for its op, unless the click was on an argument that the line declares."""
    step, id_ = trace.number(question["step"]), Id.parse(question["line"])
    if question.get("value"):
        return selection_at(trace, step, Id.parse(question["value"]))
    sides = (trace.listing(step), trace.listing(max(step - 1, 0)))
    lines = next((side for side in sides if any(line.id == id_ for line in side)), [])
    arguments = _declared(lines, id_)
    if isinstance(id_, BlockId) or question.get("name") in arguments:
        argument = arguments.get(question.get("name", "")) or next(iter(arguments.values()), "")
        return selection_at(trace, step, Id.parse(argument))
    return selection_at(trace, step, id_.owner if isinstance(id_.owner, OpId) else NO_ID)


def _declared(lines: Listing, id_: str) -> dict[str, str]:
    return {
        name: value
        for index, line in enumerate(lines)
        if line.id == id_
        for value, name in dict(line.uses).items()
        if isinstance(value, ArgumentId) and home_of(lines, value) == index
    }


def _history(opened: OpenTrace, trace: Trace, selection: Selection) -> dict[str, object]:
    found = history_of(trace, selection)
    events = list(map(asdict, found.events))
    codes = opened.code(found.kernel) if found.kernel else {}
    code = codes.get(found.end) if codes else None
    end = {"code": asdict(code) if code else None, "isCompiling": codes is None}
    return {"name": selection.name, "events": events, "result": found.result, **end}


def _why(answer: Answer | ExplorerError) -> dict[str, object]:
    if isinstance(answer, ExplorerError):
        return {"fate": "failed", "summary": f"{answer.message}.", "notes": []}
    return {
        "fate": answer.fate,
        "summary": answer.summary,
        "step": answer.step,
        "notes": answer.notes,
        "probes": [[probe.summary, probe.changes(most=3)] for probe in answer.probes],
        "editsResult": answer.probes_edit_result,
        "inVain": answer.in_vain,
        "patterns": answer.pattern_words(),
        "patternCount": len(answer.patterns or ()),
        "rules": list(map(asdict, answer.rules)),
        "users": answer.users[:_MOST_ROWS],
    }


def act(state: State, opened: OpenTrace, action: dict[str, Any]) -> None:
    """Apply a probe or a picture's edit, or undo it. The trace is then another, so the page is
    drawn again."""
    if "edit" in action:
        edit(state, opened.trace(), action["edit"])
    if action.get("undo") and opened.applied:
        _, undo = opened.applied
        undo()
        st.rerun()
    if "switchOff" in action:
        switch_off(state, opened.trace(), action["switchOff"])
    if "probe" in action:
        fields = action["selection"]
        answer = opened.why(Selection(**fields | {"id": Id.parse(fields["id"])}))
        if isinstance(answer, Answer):
            _apply(state, answer, action["probe"], is_again=opened.applied is not None)
            st.rerun()


def _apply(state: State, answer: Answer, index: int, is_again: bool) -> None:
    probe = answer.probes[index]
    before = state.source, state.pipeline, state.sample
    case, set_aside = state.case, state.set_aside

    def undo() -> None:
        state.load(*before)
        state.case, state.set_aside = case, set_aside

    is_same = not (probe.passes or answer.probes_edit_result)
    pipeline = state.pipeline if is_same else parse_pipeline(probe.pipeline, None)
    if answer.probes_edit_result:
        state.load(probe.source, pipeline)
    else:  # by its lines, as the trace may be of one case of the file
        state.load(with_lines(state.source, probe.lines), pipeline)
        state.case = case
    if is_again and set_aside:  # "my text" is still what the user wrote
        state.set_aside = set_aside
    state.opened().applied = probe, undo


def applied_fields(opened: OpenTrace) -> dict[str, object] | None:
    """Where the op is that a probe was to fold, and the step that now does."""
    if opened.applied is None:
        return None
    trace, probe = opened.trace(), opened.applied[0]
    start = trace.start
    if (line := probe.site.find(trace.listing(start))) is None:
        return None
    step = ending_of(trace, selection_at(trace, start, line.id)).step or len(trace.steps)
    return {"line": line.id, "step": step, "origin": line.origin, "condition": probe.condition}
