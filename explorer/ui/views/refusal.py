"""What Code and Run offer in place of a wrong result."""

import streamlit as st

from explorer.analysis.check.refusal import refusal
from explorer.errors import ExplorerError, WrongStepError
from explorer.server.open_trace import OpenTrace
from explorer.ui.parts.passes import switch_off
from explorer.ui.state import State
from explorer.ui.text import notice, sentence, show_error
from explorer.ui.widgets import key_for, row, switch


def allows_wrong(state: State, opened: OpenTrace) -> bool:
    """It holds for one source and pipeline, so no other fault is let through unasked."""
    return state.settings.views.get(("allow wrong", opened.shared.key), False)


def show_refusal(state: State, opened: OpenTrace, step: int) -> bool:
    """Above what uses the IR of `step`. Returns whether that is refused."""
    wrong, is_allowed = opened.first_wrong, allows_wrong(state, opened)
    if not wrong or wrong.step > step:
        return False
    error = refusal(opened.trace(), wrong)
    notice("warning" if is_allowed else "error", sentence(error.problem))
    with row("center"):
        if error.pipeline is None:
            words = f"Go to step {error.last_right}, the last right one"
            st.button(words, type="primary", on_click=opened.go_to, args=(error.last_right,))
        elif st.button("Switch it off", key=key_for("off", opened.id), type="primary"):
            switch_off(state, opened.trace(), wrong.step)
            st.rerun()
        _offer_own_result(state, opened, "above")
    return not is_allowed


def show_failure(state: State, opened: OpenTrace, error: ExplorerError, is_refused: bool) -> None:
    """`is_refused` says that the refusal of a step stands above."""
    if not isinstance(error, WrongStepError):
        show_error(error)
    elif error.last_right is None or not is_refused:
        notice("error", (f"Line {error.line}: " if error.line else "") + f"{error.problem}.")
        _offer_own_result(state, opened, "below")


def offer_to_refuse(state: State, opened: OpenTrace) -> None:
    """Beside a result that was let through, where no refusal of a step has the switch."""
    if allows_wrong(state, opened) and not opened.first_wrong:
        _offer_own_result(state, opened, "below")


def _offer_own_result(state: State, opened: OpenTrace, place: str) -> None:
    name = "allow wrong", opened.shared.key
    switch(state.settings.views, name, "Use MLIR's own result all the same", place)
