"""The page: the workbench, which lives in the browser, and the view that Streamlit draws on it."""

import importlib
from typing import Any

import streamlit as st

from explorer.engine.client import POOL
from explorer.render import LAYOUTS
from explorer.server.turns import give_up_turn, let_arrivals_pass
from explorer.shipped import TABS
from explorer.ui import lookups, orders
from explorer.ui.address import current_state, rerun_on_reconnecting
from explorer.ui.components import last_request, send_answer, send_workbench
from explorer.ui.launching import carry_form_over
from explorer.ui.parts.source import mark_fields, show_uploader, status_fields, work_fields
from explorer.ui.parts.steps import trace_fields
from explorer.ui.state import State
from explorer.ui.tabs.run import show_ptx
from explorer.web.assets import page_styles

_PARSING_SECONDS, _FIRST_STEP_SECONDS = 0.5, 0.5
_ALL_STEPS_SECONDS = 0.15
"""Most traces end by then, and need no polling."""
_SHOW_TAB = {
    title: importlib.import_module(f"explorer.ui.tabs.{name}").show for title, name in TABS.items()
}


def show_page() -> None:
    POOL.keep_warm(2)
    LAYOUTS.keep_warm(1)
    st.set_page_config("IR Explorer", "🔬", layout="wide")
    st.html(page_styles())
    state = current_state()
    with st.container(key="unseen"):
        send_workbench()
        show_uploader(state)
        rerun_on_reconnecting()
    _serve(state)


@st.fragment
def _serve(state: State) -> None:
    """A fragment, as the workbench asks for something at nearly every step."""
    let_arrivals_pass()
    request = last_request()
    if request.get("visit") != state.visit:  # none yet, or one from before a restart
        request = {}
    if request.get("started") == state.starts:
        state.saw(request["view"])
    outcomes = orders.carry_out(state, request.get("orders", ()))
    _wait_for_a_start(state)
    stamp = state.stamp()
    send_answer(_answer(state, request) | {"outcomes": outcomes})
    _show_tab(state)
    if state.stamp() != stamp:  # a tab has changed what the address holds
        st.rerun()


def _wait_for_a_start(state: State) -> None:
    """Once for each trace. After that the browser asks again, and no other answer is held up."""
    opened = state.opened()
    if opened.is_finished or state.awaited == opened.id:
        return
    state.awaited = opened.id
    give_up_turn()
    if opened.shared.parsed.wait(_PARSING_SECONDS):
        opened.shared.stepped.wait(_FIRST_STEP_SECONDS)
        opened.wait(_ALL_STEPS_SECONDS)


def _answer(state: State, request: dict[str, Any]) -> dict[str, object]:
    """Only what the request says that the browser lacks. `web/static/workbench/server.js` asks."""
    status = status_fields(state)  # first, so that the trace is at least as far as this says
    shown = state.shown()
    answer: dict[str, object] = {
        "visit": state.visit,
        "answers": request.get("number", 0),
        "status": status,
        "marks": mark_fields(state),
        "trace": shown and trace_fields(state, shown, request),
    }
    if request.get("stamp") != state.stamp():
        answer["work"] = work_fields(state, request.get("revision"))
    if request.get("started") != state.starts:
        answer["opening"] = {"number": state.starts, "view": state.opening}
    if request.get("trace") == (shown and shown.id):
        answer["found"] = lookups.look_up(state, request.get("lookups", ()))
    return answer


def _show_tab(state: State) -> None:
    """Each in a place of its own, so that none shows what another left there."""
    opened, shown, tab = state.opened(), state.shown(), state.view.tab
    is_ptx = opened.is_ptx and opened.is_finished and not opened.refusal
    step = min(int(state.view.step or 0), len(shown.trace().steps)) if shown else 0
    if shown is opened or is_ptx:
        carry_form_over(state, opened, step)
    if not (tab in TABS if shown else is_ptx and tab == "Run"):
        return
    with st.container(key="view"):
        for title, name in TABS.items():
            if title != tab:
                st.empty()
                continue
            with st.container(key=f"view_{name}"):
                _SHOW_TAB[title](state, shown, step) if shown else show_ptx(state, opened)
