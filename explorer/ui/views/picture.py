"""Change a descriptor's setting in the source, as a picture's controls ask, and undo that."""

from dataclasses import dataclass, replace
from typing import Any

import streamlit as st

from explorer.engine.client import run_whole
from explorer.errors import ExplorerError
from explorer.ir.toolchain import Toolchain
from explorer.ir.trace import Trace
from explorer.pictures.editing import with_setting
from explorer.ui.state import State

_KEY = "picture edits"
_MOST_UNDOS = 12


@dataclass(frozen=True)
class _Edits:
    case: str
    """The text that they led to. Once the user changes it, they can no longer be undone."""
    number: int = 0
    """The last request. Streamlit repeats a request at each rerun."""
    words: str = ""
    is_problem: bool = False
    line: int = 0
    earlier: tuple[tuple[str, str | None], ...] = ()
    """Each source before an edit, and the sample that it was."""


def _edits(trace: Trace) -> _Edits:
    known: _Edits = st.session_state.get(_KEY, _Edits(""))
    return known if known.case == trace.source else _Edits(trace.source, known.number)


def edit_fields(trace: Trace) -> dict[str, object]:
    edits = _edits(trace)
    return {
        "number": edits.number,
        "words": edits.words,
        "isProblem": edits.is_problem,
        "line": edits.line,
        "canUndo": bool(edits.earlier),
    }


def edit(state: State, trace: Trace, request: dict[str, Any]) -> None:
    edits = _edits(trace)
    if request["number"] == edits.number:
        return
    edits = _Edits(edits.case, request["number"], earlier=edits.earlier)
    try:
        edits = _undone(state, edits) if "undo" in request else _made(state, trace, edits, request)
    except ExplorerError as error:
        words = f"The source is as it was: {error.message}."
        st.session_state[_KEY] = replace(edits, words=words, is_problem=True)
        return
    st.session_state[_KEY] = replace(edits, case=state.cases()[state.case])
    st.rerun()


def _made(state: State, trace: Trace, edits: _Edits, request: dict[str, Any]) -> _Edits:
    setting, value = request["setting"], request["value"]
    place = request["step"], request["line"], request["name"]
    change = with_setting(trace, *place, setting, value)
    try:  # text that does not parse would take the picture and its Undo off the page
        run_whole(change.applied_to(trace.source), "", Toolchain(trace.toolchain.mlir_opt))
    except ExplorerError as error:
        where = f" on line {error.line}" if error.line else ""
        raise ExplorerError(f"MLIR rejects {value}{where}: {error.message}") from None
    earlier = (*edits.earlier, (state.source, state.sample))[-_MOST_UNDOS:]
    _load(state, change.applied_to(state.source), None)
    first, count = change.lines[0], len(change.lines)
    where = f"line {first}" if count == 1 else f"{count} lines, from line {first}"
    words = f"Set {setting} = {value} {f'in {change.alias}, ' * bool(change.alias)}on {where}."
    return replace(edits, words=words, line=first, earlier=earlier)


def _undone(state: State, edits: _Edits) -> _Edits:
    if not edits.earlier:
        raise ExplorerError("there is nothing to undo")
    _load(state, *edits.earlier[-1])
    return replace(edits, words="Undone.", earlier=edits.earlier[:-1])


def _load(state: State, source: str, sample: str | None) -> None:
    kept = state.case, state.lesson, state.set_aside
    if not state.is_own:
        state.shipped_source = source
    state.load(source, state.pipeline, sample)
    state.case, state.lesson, state.set_aside = kept
    state.open_view(state.view)
