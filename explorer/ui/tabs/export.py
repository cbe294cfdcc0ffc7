"""The step on screen as a command and as a test."""

import streamlit as st

from explorer.errors import EngineError
from explorer.export import reproduce
from explorer.export.filecheck import export_test
from explorer.server.open_trace import OpenTrace
from explorer.server.tools import public
from explorer.ui.state import State
from explorer.ui.text import heading, show_notes, show_text
from explorer.ui.views.waiting import show_lack
from explorer.ui.widgets import download, row, show_command
from explorer.workers.pool import Progress

_ASKED = "test"
_ABOUT = (
    "it is reduced, and in upstream's style, with RUN and CHECK lines and the engine's version, "
    "ready for a bug report"
)


def show(state: State, opened: OpenTrace, step: int) -> None:
    def ask(exported: int | None) -> None:
        state.settings.views[_ASKED] = opened.shared.key, exported

    if wish := state.take_wish("export", "export-fault"):
        ask(step if wish == "export" else None)
    heading(f"The command for step {step}")
    with st.container(key="command"):
        show_command(_command(state, opened, step))
    heading("A test")
    with row():
        st.button(f"Export step {step}", "export_step", type="primary", on_click=ask, args=(step,))
        st.button(f"Export {_fault(opened)}", "export_fault", on_click=ask, args=(None,))
    trace_key, exported = state.settings.views.get(_ASKED, (None, None))
    if trace_key != opened.shared.key:
        show_notes([_ABOUT])
        return

    def export(progress: Progress) -> str:
        opened.await_end(progress)
        return public(export_test(opened.trace(), exported, progress=progress))

    if not isinstance(test := opened.obtain(("test", exported), export, is_only=True), str):
        show_lack(opened, test, "Reducing")
        return
    with row("center"):
        show_notes([f"this is of {_fault(opened) if exported is None else f'step {exported}'}"])
        download("Download the test", lambda: test, "test.mlir", key="test_file")
    show_text("The test", test)


def _command(state: State, opened: OpenTrace, step: int) -> str:
    trace = opened.trace()
    is_whole = not trace.steps or (trace.error is not None and step == len(trace.steps))
    is_split, is_wrong = len(state.cases()) > 1, bool(opened.first_wrong)
    return reproduce.command(trace, -1 if is_whole else step, split=is_split, is_wrong=is_wrong)


def _fault(opened: OpenTrace) -> str:
    """What an export with no step will hold, as far as that is known yet."""
    if isinstance(opened.trace().error, EngineError):
        return "the crash or hang"
    if wrong := opened.first_wrong:
        return f"the first wrong step ({wrong.step})"
    is_checked = opened.verdicts and opened.verdicts.verdict
    return "the whole result" if is_checked else "the fault, or the whole result"
