"""The source: its edits, samples and uploads, and what the browser is told of the work."""

import math
from dataclasses import asdict, replace

import streamlit as st

from explorer import limits
from explorer.engine import inputs
from explorer.errors import ExplorerError, InputError
from explorer.ir.lexer import code_only, symbols
from explorer.ir.trace import AsText, StillFires
from explorer.server import tools
from explorer.server.visitors import hosting
from explorer.shipped import samples
from explorer.ui.address import link_fields, open_text, setup_of
from explorer.ui.parts.log import log_fields
from explorer.ui.parts.passes import pipeline_fields
from explorer.ui.state import State
from explorer.ui.text import sentence
from explorer.workers.context import BusyError

_UPLOAD = "upload"
_MOST_MARKS = 50


def edit(
    state: State, revision: int | None, text: str, is_new: bool = False, is_too_large: bool = False
) -> dict[str, object] | None:
    """`is_new` says that a paste replaced most of the text, so the steps start again. With no
    `revision`, the edit follows a `put`, and so is of the text whatever the page did before.
    Gives the setup, if the paste changed the passes."""
    is_same = (text, is_too_large) == (state.source, state.is_too_large)
    if revision not in (None, state.revision) or is_same:
        return None
    passes, before = state.own_passes(), state.pipeline
    state.take_text(text, is_too_large)
    if is_new and not is_too_large:
        state.pipeline = passes
        state.start_again(answers=state.view.answers)
    setup = None if state.pipeline == before else setup_of(state)
    state.notice_log()
    open_text(state, state.source)
    return setup


def open_sample(state: State, name: str) -> None:
    sample = next((sample for sample in samples() if sample.name == name), None)
    if sample is None:
        raise InputError(f"this server has no sample named '{name[:80]}'")
    state.load_sample(sample)


def sample_list(state: State) -> list[dict[str, str]]:
    return [
        {"name": each.name, "title": each.title, "topic": each.topic, "watch": each.watch}
        for each in samples()
    ]


def choose_case(state: State, index: int) -> None:
    state.case = max(index, 0)
    state.start_again()


def wish(state: State, what: str) -> None:
    """For the tab that is open to carry out."""
    state.wish = what, state.opened().shared.key


def show_uploader(state: State) -> None:
    """Out of sight. The workbench hands it the file."""
    most = limits.log_bytes(hosting().is_shared)

    def upload() -> None:
        if file := st.session_state[_UPLOAD]:
            state.uploads += 1
            try:
                found = inputs.opened(file.getvalue(), state.program, most)
                state.load_file(found, state.own_passes(), file.name)
                open_text(state, state.source)
            except ExplorerError as error:
                state.problem = f"{file.name}: {error}"

    megabytes = math.ceil(most / 1e6)  # the browser counts in millions
    st.file_uploader("A file", key=_UPLOAD, on_change=upload, max_upload_size=megabytes)


def work_fields(state: State, known_revision: int | None) -> dict[str, object]:
    """All that `State.stamp` stands for. The text goes only to a browser that lacks it."""
    is_stored = (launch := state.form_launch()) and any(each.npy for each in launch.arguments)
    return {
        "stamp": state.stamp(),
        "revision": state.revision,
        "text": None if known_revision == state.revision else state.source,
        "setup": setup_of(state),
        "sample": state.sample,
        "title": next((each.title for each in samples() if each.name == state.sample), ""),
        "lesson": state.lesson,
        "case": state.case,
        "cases": _case_names(state),
        "problem": state.problem and tools.public(state.problem),
        "uploads": state.uploads,
        "hasUploadedData": bool(is_stored),
        "mostBytes": limits.SOURCE_BYTES,
        "mostFileBytes": limits.log_bytes(hosting().is_shared),
        "pipeline": pipeline_fields(state),
        "log": log_fields(state),
        "link": link_fields(state),
        "tabs": state.tab_parameters(),
    }


def _case_names(state: State) -> list[str]:
    """Of a file that `// -----` lines split."""
    if len(cases := state.cases()) == 1:
        return []
    found = (symbols(code_only(text[:10_000])) for _, text in cases.parts)
    return [f"@{names[0]}" if names else "" for names in found]


def status_fields(state: State) -> dict[str, object]:
    """How far the text in the editor has got, and what the user should know of it."""
    opened, notes = state.opened(), []
    if not opened.shared.parsed.is_set():
        return {"name": "parsing", "notes": notes}
    if error := state.refusal():
        name = "busy" if isinstance(error, BusyError) else "refused"
        return {"name": name, "notes": notes, "line": error.line, "why": _said(error.message)}
    if opened.is_ptx or not state.source.strip():
        return {"name": "ptx" if opened.is_ptx else "empty", "notes": notes}
    told = (each for each in opened.trace().warnings if isinstance(each, AsText | StillFires))
    return {"name": "traced", "notes": [_said(each.message) for each in told]}


def _said(message: str) -> str:
    return tools.public(sentence(message.removesuffix(".")))


def mark_fields(state: State) -> list[dict[str, object]]:
    return [
        asdict(replace(mark, message=tools.public(mark.message), column=mark.column or 1))
        for mark in state.opened().marks[:_MOST_MARKS]
    ]
