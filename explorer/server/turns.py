"""Runs of the page's script take turns. Thirty at once would fight over the GIL, and all finish
last."""

import contextlib
import threading
import time
from collections.abc import Iterator
from contextvars import ContextVar
from dataclasses import dataclass, field

from explorer.server.internals import is_fragment_rerun

_TURN_SECONDS, _MOST_YIELDING_SECONDS = 0.3, 4.0


@dataclass
class _Turn:
    started: threading.Event = field(default_factory=threading.Event)
    ended: threading.Event = field(default_factory=threading.Event)
    is_over_at: float = 0.0


_lock = threading.Lock()
_last: _Turn | None = None
_own: ContextVar[_Turn | None] = ContextVar("turn", default=None)


@contextlib.contextmanager
def in_turn() -> Iterator[None]:
    """In order of arrival, each when the one before has ended, given way or had its time."""
    global _last
    with _lock:
        before, _last = _last, (own := _Turn())
    _own.set(own)
    if before:
        before.started.wait()
        before.ended.wait(before.is_over_at - time.monotonic())
    own.is_over_at = time.monotonic() + _TURN_SECONDS
    own.started.set()
    try:
        yield
    finally:
        own.ended.set()


def give_up_turn() -> None:
    """Before waiting for a worker, which needs no GIL."""
    if own := _own.get():
        own.ended.set()


def let_arrivals_pass() -> None:
    """In a rerun of a fragment alone: who has no page yet goes before who wants a graph ahead."""
    if _last and is_fragment_rerun():
        _last.started.wait(_MOST_YIELDING_SECONDS)
