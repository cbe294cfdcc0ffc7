"""Who is here. Each browser tab is a visitor, whose work ends and is freed when it leaves."""

import contextlib
import threading
import time
from dataclasses import dataclass, field
from typing import Any, Protocol

import streamlit as st
from streamlit import runtime
from streamlit.runtime.scriptrunner import get_script_run_ctx

from explorer import limits
from explorer.server.hosting import Hosting, hosting_at
from explorer.workers import claims
from explorer.workers.claims import Claim, Visitor

_SWEEP_SECONDS = 2.0


class _Droppable(Protocol):
    def drop(self) -> None: ...


@dataclass(eq=False)
class Tab(Visitor):
    jobs: set[_Droppable] = field(default_factory=set)
    seen: float = field(default_factory=time.monotonic)
    moved_on: threading.Event = field(default_factory=threading.Event)

    def move_on(self) -> None:
        """End what the page's script is waiting for, in a run that a newer one has replaced."""
        earlier, self.moved_on = self.moved_on, threading.Event()
        earlier.set()

    def leave(self) -> None:
        self.move_on()
        for job in list(self.jobs):
            job.drop()


_tabs: dict[str, Tab] = {}
_lock = threading.Lock()


def hosting() -> Hosting:
    return hosting_at(st.get_option("server.address"))


def _new_tab() -> Tab:
    return Tab(hosting().device_refusal, is_one_of_many=hosting().is_shared)


def current_tab() -> Tab:
    """Outside the page's script, a visitor of its own."""
    if (context := get_script_run_ctx(suppress_warning=True)) is None:
        return _new_tab()
    with _lock:
        if context.session_id not in _tabs:
            _tabs[context.session_id] = _new_tab()
        if _sweeper.ident is None:
            _sweeper.start()
        return _tabs[context.session_id]


def _claim_of_script() -> Claim | None:
    if get_script_run_ctx(suppress_warning=True) is None:
        return None
    tab = current_tab()
    return Claim(tab, cancelled=tab.moved_on)


def _sweep() -> None:
    """Streamlit has no call for a visitor's leaving, and keeps all their uploads until then."""
    while True:
        time.sleep(_SWEEP_SECONDS)
        if not runtime.exists():
            continue
        server, now = runtime.get_instance(), time.monotonic()
        with _lock:
            for session, tab in _tabs.items():
                if server.is_active_session(session):
                    tab.seen = now
                    _trim_uploads(server.uploaded_file_mgr, session)
            away = [key for key, tab in _tabs.items() if now - tab.seen > limits.AWAY_SECONDS]
            gone = [_tabs.pop(session) for session in away]
        for tab in gone:
            tab.leave()


def _trim_uploads(uploads: Any, session: str) -> None:
    room = limits.UPLOADS_KEPT * st.get_option("server.maxUploadSize") * 2**20
    with contextlib.suppress(AttributeError):  # only Streamlit's own store can be listed
        for file in reversed(list(uploads.file_storage.get(session, {}).values())):
            if (room := room - len(file.data)) < 0:
                uploads.remove_file(session, file.file_id)


_sweeper = threading.Thread(target=_sweep, daemon=True)
claims.find_with(_claim_of_script)
