"""The step on screen as a command and as a test."""

import streamlit as st

from explorer.errors import EngineError, ExplorerError
from explorer.export.filecheck import export_test
from explorer.server.open_trace import OpenTrace
from explorer.server.tools import public
from explorer.ui.state import State
from explorer.ui.text import show_error
from explorer.ui.widgets import download
from explorer.workers.job import attempt


def _fault(opened: OpenTrace) -> str:
    """What an export with no step will hold, as far as that is known yet."""
    if isinstance(opened.trace().error, EngineError):
        return "the crash or hang"
    if wrong := opened.first_wrong:
        return f"the first wrong step ({wrong.step})"
    is_checked = opened.verdicts and opened.verdicts.verdict
    return "the whole result" if is_checked else "the fault, or the whole result"


def show(state: State, opened: OpenTrace, step: int) -> None:
    st.caption(
        "A reduced test in upstream's style, with RUN and CHECK lines and the engine's version, "
        "ready for a bug report."
    )
    chosen = False, None
    with st.container(horizontal=True):
        if st.button(f"Export step {step}", key="export_step", type="primary"):
            chosen = True, step
        hint = "The crash, if there is one; or else the first wrong step; or else the whole result."
        if st.button(f"Export {_fault(opened)}", key="export_fault", help=hint):
            chosen = True, None
    if chosen[0]:
        with st.spinner("Reducing", show_time=True):
            opened.wait()
            opened.results.put("test", (chosen[1], attempt(export_test, opened.trace(), chosen[1])))
    exported, test = opened.results.get("test") or (None, None)
    if test is None or exported not in (None, step):
        return
    if isinstance(test, ExplorerError):
        show_error(test)
        return
    test = public(test)
    st.code(test, None, height=480 if test.count("\n") > 24 else "content")
    download("Download the test", test, "test.mlir", icon=":material/download:")
