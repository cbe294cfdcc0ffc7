"""Who is here. Each browser tab is a visitor, whose work ends and is freed when it leaves."""

import threading
import time
from dataclasses import dataclass, field
from typing import Any, Protocol

import streamlit as st

from explorer import limits
from explorer.server import internals
from explorer.server.hosting import Hosting, hosting_at
from explorer.workers.context import JobContext, Visitor, find_with

_SWEEP_SECONDS = 2.0


class _Droppable(Protocol):
    def drop(self) -> None: ...


@dataclass(eq=False)
class Tab(Visitor):
    traces: set[_Droppable] = field(default_factory=set)
    runs: list[Any] = field(default_factory=list)
    """The latest first."""
    seen: float = field(default_factory=time.monotonic)
    moved_on: threading.Event = field(default_factory=threading.Event)

    def move_on(self) -> None:
        """End what the page's script is waiting for, in a run that a newer one has replaced."""
        earlier, self.moved_on = self.moved_on, threading.Event()
        earlier.set()

    def leave(self) -> None:
        self.move_on()
        for run in self.runs:
            run.job.stop()
        self.runs = []
        for opened in list(self.traces):
            opened.drop()


_tabs: dict[str, Tab] = {}
_lock = threading.Lock()


def hosting() -> Hosting:
    return hosting_at(st.get_option("server.address"))


def _new_tab() -> Tab:
    return Tab(hosting().device_refusal, is_one_of_many=hosting().is_shared)


def current_tab() -> Tab:
    """Outside the page's script, a visitor of its own."""
    if (key := internals.tab_id()) is None:
        return _new_tab()
    with _lock:
        if key not in _tabs:
            _tabs[key] = _new_tab()
        if _sweeper.ident is None:
            _sweeper.start()
        return _tabs[key]


def _context_of_script() -> JobContext | None:
    if internals.tab_id() is None:
        return None
    tab = current_tab()
    return JobContext(tab, cancelled=tab.moved_on)


def _sweep() -> None:
    """Streamlit has no call for a visitor's leaving."""
    while True:
        time.sleep(_SWEEP_SECONDS)
        now = time.monotonic()
        with _lock:
            for key, tab in _tabs.items():
                if internals.is_connected(key):
                    tab.seen = now
                    _trim_uploads(key)
            away = [key for key, tab in _tabs.items() if now - tab.seen > limits.AWAY_SECONDS]
            gone = [_tabs.pop(key) for key in away]
        for tab in gone:
            tab.leave()


def _trim_uploads(tab: str) -> None:
    internals.trim_uploads(tab, limits.UPLOADS_KEPT * st.get_option("server.maxUploadSize") * 2**20)


_sweeper = threading.Thread(target=_sweep, daemon=True)
find_with(_context_of_script)
