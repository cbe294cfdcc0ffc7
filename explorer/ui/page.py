"""The page from top to bottom."""

import importlib
from collections.abc import Sequence
from typing import Any

import streamlit as st

from explorer.engine.client import POOL
from explorer.intake.ptx import holds_ptx
from explorer.render import LAYOUTS
from explorer.server.open_trace import OpenTrace
from explorer.server.turns import give_up_turn, let_arrivals_pass
from explorer.shipped import TABS
from explorer.ui.address import current_state, show_address, show_link_problem
from explorer.ui.components import send_stepper_code
from explorer.ui.launching import carry_form_over
from explorer.ui.state import State
from explorer.ui.tabs.run import show_ptx
from explorer.ui.text import notice, show_error
from explorer.ui.views.command import show_command
from explorer.ui.views.lesson import show_lesson_picker
from explorer.ui.views.log import show_log_bar, show_text_notice
from explorer.ui.views.pipeline import show_pipeline
from explorer.ui.views.share import show_share
from explorer.ui.views.source import show_editor, show_source_bar
from explorer.ui.views.stepper import show_stepper
from explorer.web.assets import STATIC
from explorer.workers.context import BusyError

_FIRST_STEP_SECONDS = 0.5
_ALL_STEPS_SECONDS = 0.15
"""Most traces end by then, and need no polling."""
_ABOUT_PTX = (
    "This is PTX, so it has no passes and no steps. Run it below. A pointer is null unless the "
    "form gives it data, or comments such as these do:"
)
_PTX_COMMENTS = "// launch: grid=2 block=128\n// arg %A: random 128x64xf16\n// expect: B = A.T"
_SHOW_TABS = [importlib.import_module(f"explorer.ui.tabs.{name}").show for name in TABS.values()]


def show_page() -> None:
    POOL.keep_warm(2)
    LAYOUTS.keep_warm(1)
    st.set_page_config("IR Explorer", "🔬", layout="wide")
    for sheet in sorted((STATIC / "page").glob("*.css")):
        st.html(sheet)
    state = current_state()
    opened = state.opened()
    with st.container(horizontal=True, vertical_alignment="center", key="top"):
        st.title("IR Explorer", anchor=False, width="content")
        show_lesson_picker(state)
        show_source_bar(state)
        st.space("stretch")
        show_share(state, opened)
    with st.container(key="unseen"):
        show_address(state)
        send_stepper_code()
    show_link_problem(state)
    with (
        st.expander("The source and the passes", key="work_in_lesson", type="compact")
        if state.lesson
        else st.container(key="work")
    ):
        source, passes = st.columns([3, 2])
    with passes:
        if holds_ptx(opened.source):
            notice("info", _ABOUT_PTX)
            st.code(_PTX_COMMENTS, None)
        else:
            show_pipeline(state)
    with source:
        editor = st.container()
        if not opened.is_finished:
            give_up_turn()
        if not opened.shared.parsed.wait(0.5):
            with st.spinner("Parsing", show_time=True):
                opened.shared.parsed.wait()
        with editor:
            show_editor(state, opened.marks)
    show_log_bar(state)
    if isinstance(opened.refusal, BusyError):
        show_error(opened.refusal)
        st.button("Try again")
    elif opened.refusal:
        what = "launch form" if opened.is_ptx else "steps"
        notice("info", f"The {what} will be here once the text parses.")
    elif opened.is_ptx:
        _show_ptx(state, opened)
    elif not state.source.strip():
        notice("info", "Paste MLIR above, or pick a sample. You can also paste PTX, and run it.")
    else:
        opened.shared.stepped.wait(_FIRST_STEP_SECONDS)
        opened.wait(_ALL_STEPS_SECONDS)
        show_text_notice(opened)
        _show_steps(state, opened)


@st.fragment
def _show_steps(state: State, opened: OpenTrace) -> None:
    """A fragment, as the stepper asks for something at nearly every step."""
    let_arrivals_pass()
    # An edit can arrive with a rerun of this fragment alone, and marks can come late.
    if opened is not state.opened() or opened.marks != state.marked:
        st.rerun()
    step, launch = show_stepper(state, opened), state.form_launch()
    carry_form_over(state, opened, step)
    show_command(state, opened, step)
    for tab, show in zip(_tabs(state), _SHOW_TABS, strict=True):
        if tab.open:
            with tab, st.container(key="view"):
                show(state, opened, step)
    if state.form_launch() != launch:  # the address and Share are outside this fragment
        st.rerun()


def _show_ptx(state: State, opened: OpenTrace) -> None:
    launch = state.form_launch()
    carry_form_over(state, opened, 0)
    with st.container(key="view"):
        show_ptx(state, opened)
    if state.form_launch() != launch:  # the address is written by now
        st.rerun()


def _tabs(state: State) -> Sequence[Any]:
    def pick() -> None:
        state.tab = st.session_state["tab"]

    if st.session_state.get("tab") != state.tab:
        st.session_state["tab"] = state.tab
    return st.tabs(list(TABS), key="tab", on_change=pick)
