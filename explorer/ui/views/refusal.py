"""What Compile and Run offer in place of a wrong result."""

import streamlit as st

from explorer.analysis.check.refusal import refusal
from explorer.errors import ExplorerError, WrongStepError
from explorer.server.inquiry import inquiry_into
from explorer.server.job import TraceJob
from explorer.ui.state import State
from explorer.ui.text import key_for, notice
from explorer.ui.views.switch import switch_off


def is_allowed(job: TraceJob) -> bool:
    """A choice holds for one trace."""
    return inquiry_into(job).allows_wrong


def show_refusal(state: State, job: TraceJob, step: int) -> bool:
    """Above a button that uses the IR of `step`. Returns whether that button must be off."""
    inquiry = inquiry_into(job)
    wrong = inquiry.checking and inquiry.checking.first_wrong
    place = st.container()  # in any case, or the widgets below would move when the verdict comes
    if not wrong or wrong.step > step:
        return False
    with place:
        error = refusal(job.trace(), wrong)
        notice("warning" if is_allowed(job) else "error", f"S{error.problem[1:]}.")
        with st.container(horizontal=True, vertical_alignment="center"):
            if error.pipeline is None:
                words = f"Go to step {error.last_right}, the last right one"
                st.button(words, type="primary", on_click=inquiry.go_to, args=(error.last_right,))
            elif st.button("Switch it off", key=key_for("off", job.id), type="primary"):
                switch_off(state, job.trace(), wrong.step)
            _offer_own_result(job, "above")
    return not is_allowed(job)


def show_refused(job: TraceJob, error: ExplorerError) -> bool:
    """Returns whether `error` is a refusal. That of a step stands above, once the page's own
    check has got as far."""
    if not isinstance(error, WrongStepError):
        return False
    checking = inquiry_into(job).checking
    if error.last_right is None or not (checking and checking.first_wrong):
        notice("error", (f"Line {error.line}: " if error.line else "") + f"{error.problem}.")
        _offer_own_result(job, "below")
    return True


def _offer_own_result(job: TraceJob, place: str) -> None:
    inquiry, key = inquiry_into(job), key_for("allow_wrong", job.id, place)

    def choose() -> None:
        inquiry.allows_wrong = st.session_state[key]

    st.toggle("Use MLIR's own result all the same", is_allowed(job), key, on_change=choose)
