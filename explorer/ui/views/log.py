"""Move between the dumps of a log. The log stays on the server, and one dump is the source."""

from collections.abc import Iterable
from dataclasses import replace

import streamlit as st

from explorer.engine import recorded
from explorer.errors import ExplorerError
from explorer.intake.logs.log import Log
from explorer.ir.toolchain import BUILT_IN
from explorer.ir.trace import AsText
from explorer.server.open_trace import OpenTrace
from explorer.ui.state import OpenLog, State
from explorer.ui.text import as_code, notice, sentence, show_error
from explorer.ui.widgets import bound

_ALL = 0
_MOST_LISTED = 2_000
"""The list goes to the browser with each change of the page."""
_MOST_TEXT_LINES = 8


def show_log_bar(state: State) -> None:
    if (held := state.log) is None:
        return
    log, number = held.log, held.number
    count = len(log.dumps)

    def move(numbers: Iterable[int]) -> None:
        if (found := next(filter(log.is_notable, numbers), None)) is not None:
            state.show_dump(held, found)
        elif state.log:
            state.log = replace(state.log, notes=("no further dump changes anything",))

    def title(at: int) -> str:
        return f"{at} of {count}: {log.dump(at)}" if at else f"All {count} dumps, as steps"

    def pick(at: int | None) -> None:
        if at is not None:
            state.show_dump(held, at)

    first = max(min(number - _MOST_LISTED // 2, count - _MOST_LISTED + 1), 1)
    listed = [_ALL] * log.is_short + list(range(first, min(first + _MOST_LISTED, count + 1)))
    with st.container(horizontal=True, vertical_alignment="center", key="log"):
        st.markdown(f"**Log** {as_code(held.name) * bool(held.name)}", width="content")
        earlier, later = range(number - 1, 0, -1), range(number + 1, count + 1)
        st.button("◀ Previous change", on_click=move, args=[earlier], disabled=not earlier)
        binding = bound("dump", lambda: (state.revision, number), pick)
        st.selectbox("Dump", listed, listed.index(number), title, **binding)
        if count > _MOST_LISTED:
            binding = bound("dump_number", lambda: (state.revision, number), pick)
            st.number_input("The dump's number", 1, count, number or 1, width=130, **binding)
        st.button("Next change ▶", on_click=move, args=[later], disabled=not later)
        _show_uses(state, held)
    if held.problem:
        show_error(held.problem, "warning")
    for note in held.notes:
        notice("info", sentence(note))
    if number and (said := log.messages(number)):
        is_long = said.count("\n") > _MOST_TEXT_LINES
        st.code(said, None, height=200 if is_long else "content")


def _show_uses(state: State, held: OpenLog) -> None:
    log: Log = held.log
    number = held.number or len(log.dumps)

    def replay() -> None:
        try:
            source = log.pass_input(number)
            engine = None if state.engine == BUILT_IN else state.engine
            passes, notes = recorded.own_pass(log, number, engine)
        except ExplorerError as error:
            state.log = replace(held, problem=type(error)(sentence(error.message)), notes=())
        else:
            state.load_from_log(replace(held, number=number, notes=tuple(notes)), source, passes)

    def use() -> None:
        state.load_from_log(replace(held, number=number, notes=()), log.source(number), ())

    dump = log.dump(number)
    about = f"Run {as_code(dump.pass_name)} again, one rewrite at a time"
    label = "its pass" if dump.when == "after" else "the pass that follows"
    st.button(f"Step through {label}", help=about, on_click=replay, type="primary")
    st.button(
        "Use as the source", help="This dump alone, to edit and to run passes on", on_click=use
    )


def show_text_notice(opened: OpenTrace) -> None:
    if found := next((each for each in opened.trace().warnings if isinstance(each, AsText)), None):
        notice("info", sentence(found.message))
