"""Pass on what is on screen: as a link, as a file of the state, or as an offline page."""

from dataclasses import replace

import streamlit as st

from explorer.export.html import offline_page
from explorer.intake.ptx import holds_ptx
from explorer.server.open_trace import OpenTrace
from explorer.server.tools import public
from explorer.ui.address import fits_a_link, packed_work, work_of
from explorer.ui.components import component
from explorer.ui.state import State
from explorer.ui.text import notice
from explorer.ui.views.lesson import lesson_fields
from explorer.ui.widgets import download
from explorer.web import link


def show_share(state: State, opened: OpenTrace) -> None:
    """The files are made on a click, in another thread, so they have the step of that moment."""
    popover = st.popover("Share", icon=":material/share:", key="share", on_change="rerun")
    if not popover.open:
        return
    work, can_step = work_of(state), bool(state.source.strip()) and not opened.refusal
    can_step = can_step and not holds_ptx(opened.source)
    lesson = lesson_fields(state, opened) if can_step else None

    def page() -> str:
        opened.wait()
        trace = replace(opened.trace(), source=state.with_form_launch(opened.source))
        view = replace(state.view, present="")
        step = min(int(view.step or 0), len(trace.steps))
        context = opened.context(is_background=True)
        return context.run(offline_page, trace, step, view.parameters(), lesson, public)

    def saved() -> str:
        return link.to_file(work, state.view)

    with popover, st.container(width=400):
        if fits_a_link(packed_work(state)):
            component("link")(key="link")
            st.caption("It opens this source, pipeline, step and view, and runs nothing.")
        else:
            notice("warning", "This is too large for a link. Send the state as a file.")
        if (launch := state.form_launch()) and any(argument.npy for argument in launch.arguments):
            notice("warning", "Uploaded data goes only in a bundle. All else asks for it again.")
        icon = ":material/download:"
        download("Download the state", saved, "state.mlir", "text/plain", icon=icon)
        st.caption("Your source, with the rest in a comment. Upload or paste it to come back here.")
        icon, is_off = ":material/slideshow:", not can_step
        download("Export as HTML", page, "steps.html", "text/html", icon=icon, disabled=is_off)
        st.caption("One file that steps through the diffs and graphs offline.")
