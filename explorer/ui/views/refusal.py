"""What Compile and Run offer in place of a wrong result."""

import streamlit as st

from explorer.analysis.check.refusal import refusal
from explorer.errors import ExplorerError, WrongStepError
from explorer.server.open_trace import OpenTrace
from explorer.ui.state import State
from explorer.ui.text import notice, sentence, show_error
from explorer.ui.views.command import switch_off
from explorer.ui.widgets import key_for


def show_refusal(state: State, opened: OpenTrace, step: int) -> bool:
    """Above a button that uses the IR of `step`. Returns whether that button must be off."""
    wrong = opened.first_wrong
    place = st.container()  # in any case, or the widgets below would move when the verdict comes
    if not wrong or wrong.step > step:
        return False
    with place:
        error = refusal(opened.trace(), wrong)
        notice("warning" if opened.allows_wrong else "error", sentence(error.problem))
        with st.container(horizontal=True, vertical_alignment="center"):
            if error.pipeline is None:
                words = f"Go to step {error.last_right}, the last right one"
                st.button(words, type="primary", on_click=opened.go_to, args=(error.last_right,))
            elif st.button("Switch it off", key=key_for("off", opened.id), type="primary"):
                switch_off(state, opened.trace(), wrong.step)
            _offer_own_result(opened, "above")
    return not opened.allows_wrong


def show_failure(opened: OpenTrace, error: ExplorerError) -> None:
    """The refusal of a step stands above, once the page's own check has got as far."""
    if not isinstance(error, WrongStepError):
        show_error(error)
    elif error.last_right is None or not opened.first_wrong:
        notice("error", (f"Line {error.line}: " if error.line else "") + f"{error.problem}.")
        _offer_own_result(opened, "below")


def _offer_own_result(opened: OpenTrace, place: str) -> None:
    key = key_for("allow_wrong", opened.id, place)

    def choose() -> None:
        opened.allows_wrong = st.session_state[key]

    st.toggle("Use MLIR's own result all the same", opened.allows_wrong, key, on_change=choose)
