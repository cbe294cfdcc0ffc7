"""Two pipelines, or two engines, on one input."""

from typing import Any

import streamlit as st

from explorer.analysis.compare import Comparison, compare_traces, next_move, outcome, refused
from explorer.engine.builds import read_pipeline
from explorer.errors import ExplorerError
from explorer.export import reproduce
from explorer.ir.pipeline import format_pipeline
from explorer.ir.toolchain import BUILT_IN
from explorer.ir.trace import Trace
from explorer.render import step_diff
from explorer.server import tools
from explorer.server.open_trace import OpenTrace
from explorer.ui.state import State
from explorer.ui.text import notice, show_error
from explorer.ui.widgets import key_for

_MOST_LINES = 400
_POLL_SECONDS = 0.3


def show(state: State, opened: OpenTrace, step: int) -> None:
    own = format_pipeline(state.pipeline)
    left, right = st.columns(2)
    with left, st.container(horizontal=True):
        label = "A: the steps above"
        st.text_input(label, own, key=key_for("own", own), disabled=True, placeholder="No passes")
        if len(tools.engines()) > 1:
            label = tools.engines()[state.engine]
            st.text_input("Engine of A", label, key=key_for("own", label), disabled=True, width=240)
    with right, st.container(horizontal=True):
        engine, text = _choose_rival(state, own)
    try:
        passes = read_pipeline(text, None if engine == BUILT_IN else engine)
    except ExplorerError as error:
        show_error(error)
        return
    rival = state.rival(passes, engine)
    status = st.empty()
    for name, side in (("A", opened), ("B", rival)):
        while not side.wait(_POLL_SECONDS):  # each new text lets a click interrupt this
            status.caption(f"Tracing {name}")
    status.empty()
    error = rival.refusal
    other = refused(rival.source, text, rival.toolchain, error) if error else rival.trace()
    if (found := opened.results.get(key := ("comparison", rival.id))) is None:
        found = opened.results.put(key, compare_traces(opened.trace(), other))
    _show_comparison(opened.trace(), other, found, len(state.cases()) > 1)


def _choose_rival(state: State, own: str) -> tuple[str, str]:
    """Until the user chooses: an engine that the command line gave, or else another pipeline."""
    others = [other for other in (BUILT_IN, *tools.given_engines()) if other != state.engine]
    engine = state.rival_engine or next(iter(others), state.engine)
    usual = own if engine != state.engine else "canonicalize" if own == "fold" else "fold"
    text = usual if state.rival_pipeline is None else state.rival_pipeline
    shown = state.rival_pipeline, state.rival_engine

    def setting(field: str, key: str) -> dict[str, Any]:
        def changed() -> None:
            if shown == (state.rival_pipeline, state.rival_engine):
                setattr(state, field, st.session_state[key])

        return {"key": key, "on_change": changed}

    binding = setting("rival_pipeline", key_for("rival", text))
    st.text_input("B: the pipeline to compare with", text, placeholder="No passes", **binding)
    if len(engines := tools.engines()) > 1:
        index = list(engines).index(engine)
        binding = setting("rival_engine", key_for("rival_on", engine))
        st.selectbox("Engine of B", engines, index, engines.__getitem__, width=240, **binding)
    return engine, text


def _show_comparison(a: Trace, b: Trace, found: Comparison, is_split: bool) -> None:
    notice("success" if found.same_result else "warning", found.summary)
    for column, name, trace in zip(st.columns(2), "AB", (a, b), strict=True):
        with column:
            if found.parts_at:
                is_error = trace.error and found.parts_at > len(trace.steps)
                words = f"{name}, step {found.parts_at}: {next_move(trace, found.shared_steps)}"
                notice("error" if is_error else "info", words)
                if found.parts_at <= len(trace.steps):
                    _show_code(step_diff(trace, found.parts_at), "diff")
    if found.diff:
        st.markdown("**From the result of A to that of B**")
        _show_code(found.diff.split("\n", 2)[2], "diff")
    for column, name, trace in zip(st.columns(2), "AB", (a, b), strict=True):
        with column:
            st.text(tools.public(f"{name}: {outcome(trace)}"))
            st.code(tools.public(reproduce.command(trace, split=is_split)), "bash", wrap_lines=True)
            if trace.steps:
                with st.expander(f"The steps of {name}"):
                    steps = (f"{at:>3}  {step.summary}\n" for at, step in enumerate(trace.steps, 1))
                    _show_code("".join(steps), None)
            if not trace.error:
                with st.expander(f"The result of {name}"):
                    _show_code(trace.ir(), None)


def _show_code(text: str, language: str | None) -> None:
    lines = text.splitlines()
    more = [f"... and {len(lines) - _MOST_LINES} more lines"] if len(lines) > _MOST_LINES else []
    height = 320 if len(lines) > 15 else "content"
    st.code("\n".join(lines[:_MOST_LINES] + more), language, height=height)
