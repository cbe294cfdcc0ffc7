"""Pick, upload or edit the source."""

import streamlit as st

from explorer import limits
from explorer.errors import ExplorerError
from explorer.intake.text import decode
from explorer.shipped import samples
from explorer.ui.components import component
from explorer.ui.state import State
from explorer.ui.text import show_error

_EDITOR, _SAMPLE, _UPLOAD = "editor", "sample", "upload"


def show_source_bar(state: State) -> None:
    by_name = {sample.name: sample for sample in samples()}

    def pick() -> None:
        if name := st.session_state[_SAMPLE]:
            state.load_sample(by_name[name])

    def upload() -> None:
        if file := st.session_state[_UPLOAD]:
            try:
                state.load(decode(file.getvalue()), state.pipeline)
            except ExplorerError as error:
                state.input_problem = type(error)(f"{file.name}: {error}")

    def restore() -> None:
        if earlier := state.set_aside:
            state.set_aside = None
            state.load(*earlier)

    st.session_state[_SAMPLE] = state.sample
    st.selectbox(
        "Sample",
        by_name,
        index=None,
        format_func=lambda name: by_name[name].title,
        placeholder="Your own IR. Or pick a sample",
        key=_SAMPLE,
        on_change=pick,
        label_visibility="collapsed",
        width=460,
    )
    with st.popover("Upload", icon=":material/upload:"):
        most = limits.SOURCE_BYTES // 10**6
        st.file_uploader("An MLIR file", key=_UPLOAD, on_change=upload, max_upload_size=most)
    if state.set_aside:
        st.button("Back to my text", icon=":material/undo:", on_click=restore)


def show_editor(state: State, error: ExplorerError | None) -> None:
    def edited() -> None:
        edit = st.session_state[_EDITOR]["edit"]
        if edit and edit["revision"] == state.revision and edit["text"] != state.source:
            state.source, state.sample, state.input_problem = edit["text"], None, None

    state.marked = error
    mark = error and {"message": error.message, "line": error.line, "column": error.column}
    data = {
        "revision": state.revision,
        "text": state.source,
        "error": mark,
        "mostBytes": limits.SOURCE_BYTES,
    }
    component("editor")(key=_EDITOR, data=data, on_edit_change=edited)
    if state.input_problem:
        show_error(state.input_problem)
