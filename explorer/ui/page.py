"""The page from top to bottom."""

from collections.abc import Sequence
from typing import Any

import streamlit as st

from explorer.engine.client import POOL
from explorer.render import LAYOUTS
from explorer.server.inquiry import inquiry_into
from explorer.server.job import TraceJob
from explorer.server.turns import give_up_turn, let_arrivals_pass
from explorer.ui.address import current_state, show_address, show_link_problem
from explorer.ui.components import send_stepper_code
from explorer.ui.launch_form import carry_form_over
from explorer.ui.state import TABS, State
from explorer.ui.text import notice, show_error
from explorer.ui.views.check import show_check
from explorer.ui.views.compare import show_compare
from explorer.ui.views.compile import show_compile
from explorer.ui.views.counts import show_counts
from explorer.ui.views.export import show_command, show_export
from explorer.ui.views.lesson import show_lesson_picker
from explorer.ui.views.pipeline import show_pipeline
from explorer.ui.views.run import show_run
from explorer.ui.views.share import show_share
from explorer.ui.views.source import show_editor, show_source_bar
from explorer.ui.views.stepper import show_stepper
from explorer.web.assets import STATIC
from explorer.workers.claims import BusyError

_FIRST_STEP_SECONDS = 0.5
_ALL_STEPS_SECONDS = 0.15
"""Most traces end by then, and need no polling."""


def show_page() -> None:
    POOL.keep_warm(2)
    LAYOUTS.keep_warm(1)
    st.set_page_config("IR Explorer", "🔬", layout="wide")
    st.html(STATIC / "page.css")
    state = current_state()
    job = state.job()
    inquiry_into(job)
    with st.container(horizontal=True, vertical_alignment="center", key="top"):
        st.title("IR Explorer", anchor=False, width="content")
        show_lesson_picker(state)
        show_source_bar(state)
        st.space("stretch")
        show_share(state, job)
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
        show_pipeline(state)
    with source:
        editor = st.container()
        if not job.is_finished:
            give_up_turn()
        if not job.wait_for_parse(0.5):
            with st.spinner("Parsing", show_time=True):
                job.wait_for_parse()
        with editor:
            show_editor(state, job.marks)
    if isinstance(job.refusal, BusyError):
        show_error(job.refusal)
        st.button("Try again")
    elif job.refusal:
        notice("info", "The steps will be here once the text parses.")
    elif not state.source.strip():
        notice("info", "Paste MLIR above, or pick a sample.")
    else:
        job.wait_for_a_step(_FIRST_STEP_SECONDS)
        job.wait(_ALL_STEPS_SECONDS)
        _show_steps(state, job)


@st.fragment
def _show_steps(state: State, job: TraceJob) -> None:
    """A fragment, as the stepper asks for something at nearly every step."""
    let_arrivals_pass()
    # An edit can arrive with a rerun of this fragment alone, and marks can come late.
    if job is not state.job() or job.marks != state.marked:
        st.rerun()
    step, launch = show_stepper(state, job), state.form_launch()
    carry_form_over(state, job, step)
    show_command(state, job, step)
    inquiry = inquiry_into(job)
    views = (
        lambda: show_check(inquiry),
        lambda: show_export(state, job, step),
        lambda: show_compare(state, job),
        lambda: show_compile(state, job, step),
        lambda: show_run(state, job, step),
        lambda: show_counts(job),
    )
    for tab, show in zip(_tabs(state), views, strict=True):
        if tab.open:
            with tab:
                show()
    if state.form_launch() != launch:  # the address and Share are outside this fragment
        st.rerun()


def _tabs(state: State) -> Sequence[Any]:
    def pick() -> None:
        state.tab = st.session_state["tab"]

    if st.session_state.get("tab") != state.tab:
        st.session_state["tab"] = state.tab
    return st.tabs(TABS, key="tab", on_change=pick)
