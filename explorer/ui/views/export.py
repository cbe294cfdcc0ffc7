"""The step on screen as a command and as a test."""

import streamlit as st

from explorer.errors import EngineError, ExplorerError
from explorer.export import reproduce
from explorer.export.filecheck import export_test
from explorer.server.inquiry import inquiry_into
from explorer.server.job import TraceJob
from explorer.ui.state import State
from explorer.ui.text import show_error
from explorer.ui.tools import public
from explorer.ui.views.switch import show_switch, show_switched_off


def show_command(state: State, job: TraceJob, step: int) -> None:
    trace = job.trace()
    is_whole = not trace.steps or (trace.error is not None and step == len(trace.steps))
    checking, is_split = inquiry_into(job).checking, len(state.cases()) > 1
    is_wrong = bool(checking and checking.first_wrong)
    line = reproduce.command(trace, -1 if is_whole else step, split=is_split, is_wrong=is_wrong)
    with st.container(horizontal=True, vertical_alignment="center", key="command"):
        st.code(public(line), None, wrap_lines=True)
        show_switch(state, trace, step)
    show_switched_off(state, trace)


def _fault(job: TraceJob) -> str:
    """What an export with no step will hold, as far as that is known yet."""
    checking = inquiry_into(job).checking
    if isinstance(job.trace().error, EngineError):
        return "the crash or hang"
    if checking and checking.first_wrong:
        return f"the first wrong step ({checking.first_wrong.step})"
    return "the whole result" if checking and checking.verdict else "the fault, or the whole result"


def show_export(_state: State, job: TraceJob, step: int) -> None:
    st.caption(
        "A reduced test in upstream's style, with RUN and CHECK lines and the engine's version, "
        "ready for a bug report."
    )
    chosen = False, None
    with st.container(horizontal=True):
        if st.button(f"Export step {step}", key="export_step", type="primary"):
            chosen = True, step
        hint = "The crash, if there is one; or else the first wrong step; or else the whole result."
        if st.button(f"Export {_fault(job)}", key="export_fault", help=hint):
            chosen = True, None
    if chosen[0]:
        with st.spinner("Reducing", show_time=True):
            job.wait()
            try:
                job.remember(("test",), (chosen[1], export_test(job.trace(), chosen[1])))
            except ExplorerError as error:
                job.remember(("test",), (chosen[1], error))
    exported, test = job.results.get(("test",), (None, None))
    if test is None or exported not in (None, step):
        return
    if isinstance(test, ExplorerError):
        show_error(test)
        return
    test = public(test)
    st.code(test, None, height=480 if test.count("\n") > 24 else "content")
    st.download_button(
        "Download the test", test, "test.mlir", icon=":material/download:", on_click="ignore"
    )
