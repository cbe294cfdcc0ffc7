"""No view holds up the script: its work is a job, and this says how far that has got."""

import time
from typing import Any

import streamlit as st

from explorer.errors import ExplorerError
from explorer.server.open_trace import OpenTrace
from explorer.ui.components import component
from explorer.ui.text import show_error, show_working
from explorer.ui.widgets import key_for, row
from explorer.workers.context import HaltedError
from explorer.workers.job import Job

_SOONEST_SECONDS, _LATEST_SECONDS = 0.1, 0.6


def look_again(name: str, job: Job[Any] | None = None) -> None:
    """The longer a job has taken, the less often."""
    now = time.monotonic()
    seconds = (now - job.started) / 4 if job else _LATEST_SECONDS
    data = {"drawn": now, "ms": 1000 * min(max(seconds, _SOONEST_SECONDS), _LATEST_SECONDS)}
    component("poll")(key=key_for("poll", name), data=data, on_asked_change=lambda: None)


def wait_for(job: Job[Any], words: str, can_stop: bool = False) -> None:
    with row("center"):
        show_working(words if job.status == "starting" else f"{words}: {job.status}")
        if can_stop:
            st.button("Stop", key="stop_job", on_click=job.stop)
        look_again(words, job)


def show_lack(opened: OpenTrace, found: Job[Any] | ExplorerError, words: str) -> None:
    """In place of what `OpenTrace.obtain` has not given."""
    if isinstance(found, Job):
        wait_for(found, words)
        return
    show_error(found)
    if isinstance(found, HaltedError):
        st.button("Try again", key=key_for("again", words), on_click=opened.try_again)
