"""Pick, upload or edit the source."""

import math
import os
from dataclasses import asdict

import streamlit as st

from explorer import limits
from explorer.engine import inputs
from explorer.errors import ExplorerError
from explorer.intake.unwrap import reproducer_pipeline, run_line_pipeline
from explorer.ir.lexer import code_only, symbols
from explorer.ir.pipeline import with_user_rules
from explorer.ir.toolchain import BUILT_IN
from explorer.ir.trace import Finding
from explorer.server import tools
from explorer.server.visitors import hosting
from explorer.shipped import samples
from explorer.ui.address import open_text
from explorer.ui.components import component
from explorer.ui.state import State
from explorer.ui.text import as_code, show_error
from explorer.ui.widgets import bound

_EDITOR, _UPLOAD = "editor", "upload"
_MOST_MARKS = 50


def show_source_bar(state: State) -> None:
    most = limits.log_bytes(hosting().is_shared)
    by_name = {sample.name: sample for sample in samples()}

    def pick(name: str | None) -> None:
        if name and name != state.sample:
            state.load_sample(by_name[name])

    def upload() -> None:
        if file := st.session_state[_UPLOAD]:
            try:
                engine = None if state.engine == BUILT_IN else state.engine
                state.load_file(
                    inputs.opened(file.getvalue(), engine, most), state.pipeline, file.name
                )
                _open_if_saved(state)
            except ExplorerError as error:
                state.input_problem = type(error)(f"{file.name}: {error}")

    st.selectbox(
        "Sample",
        by_name,
        index=list(by_name).index(state.sample) if state.sample else None,
        format_func=lambda name: by_name[name].title,
        placeholder=("The lesson's IR" if state.lesson else "Your own IR") + ". Or pick a sample",
        width=380,
        **bound("sample", lambda: (state.revision, state.sample), pick),
    )
    with st.popover("Upload", icon=":material/upload:"):
        label = "MLIR text or bytecode, SPIR-V, PTX, a log of dumps, or a zipped folder of them"
        megabytes = math.ceil(most / 1e6)  # the browser counts in millions
        st.file_uploader(label, key=_UPLOAD, on_change=upload, max_upload_size=megabytes)
    if state.set_aside:
        st.button("Back to my text", icon=":material/undo:", on_click=state.go_back)
    _show_test_file(state)
    _show_engines(state)
    _show_rule_files(state)


def _open_if_saved(state: State) -> None:
    set_aside = state.set_aside
    open_text(state, state.source)
    state.set_aside = set_aside


def _show_engines(state: State) -> None:
    def pick(engine: str) -> None:
        if engine in engines:
            state.engine, state.pipeline_problem = engine, None

    if len(engines := tools.engines()) > 1:
        index = list(engines).index(state.engine)
        binding = bound("engine", lambda: state.engine, pick)
        st.selectbox("Engine", engines, index, engines.__getitem__, width=230, **binding)


def _show_rule_files(state: State) -> None:
    def add() -> None:
        state.pipeline = with_user_rules(state.pipeline)

    if not tools.rule_files():
        return
    names = as_code(", ".join(map(os.path.basename, tools.rule_files())))
    if with_user_rules(state.pipeline) == state.pipeline:
        # Any rerun notices that a file was saved.
        st.button(f"Reload {names}", icon=":material/refresh:")
    else:
        st.button(f"The rules in {names} are not running. Add them", on_click=add, type="primary")


def _show_test_file(state: State) -> None:
    """Pick a case of a split file, and offer the pipeline of its RUN line."""
    cases = state.cases()

    def title(index: int) -> str:
        names = symbols(code_only(cases.parts[index][1][:10_000]))
        return f"Case {index + 1} of {len(cases)}: {f'@{names[0]}' if names else ''}"

    def pick(index: int) -> None:
        state.case = index

    def use() -> None:
        state.pipeline, state.pipeline_problem = passes, None

    if len(cases) > 1:
        binding = bound("case", lambda: (state.revision, len(state.cases())), pick)
        st.selectbox("Case", range(len(cases)), state.case, title, width=340, **binding)
    pipeline = run_line_pipeline(state.source) if "RUN:" in state.source else None
    passes = tools.with_rules(pipeline) if pipeline else ()
    if pipeline and passes != state.pipeline:
        st.button("Use the RUN line's passes", help=as_code(pipeline), on_click=use)
    if (written := reproducer_pipeline(state.source)) is not None:
        about = as_code(written[:1_000])
        st.button(
            "Use the reproducer's passes", help=about, on_click=state.use_recorded, args=[written]
        )


def show_editor(state: State, marks: tuple[Finding, ...]) -> None:
    def edited() -> None:
        edit = st.session_state[_EDITOR]["edit"]
        if edit and edit.get("visit", state.visit) != state.visit:
            return  # it is from before a restart of the server
        if edit and edit["revision"] == state.revision and edit["text"] != state.source:
            state.source, state.sample = edit["text"], None
            state.input_problem = state.link_problem = None
            state.notice_log()
            _open_if_saved(state)

    state.marked = marks
    data = {
        "visit": state.visit,
        "revision": state.revision,
        "text": state.source,
        "marks": [
            asdict(mark) | {"message": tools.public(mark.message), "column": mark.column or 1}
            for mark in marks[:_MOST_MARKS]
        ],
        "mostBytes": limits.SOURCE_BYTES,
    }
    component("editor")(key=_EDITOR, data=data, on_edit_change=edited)
    if state.input_problem:
        show_error(state.input_problem)
