"""Whom a piece of work is for, and whether it is still wanted.

A command's work has no context. On a server each thread's work has one, which the pools read, so
the code in between needs to know nothing of visitors.
"""

import threading
from collections.abc import Callable
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import TypeVar

from explorer import limits
from explorer.errors import ExplorerError

T = TypeVar("T")


class HaltedError(ExplorerError):
    """Says nothing of the input or of MLIR, so it is no `EngineError`, and is never kept."""

    exit_status = 3


class CancelledError(HaltedError):
    def __init__(self) -> None:
        super().__init__("this was stopped, as something newer took its place")


class BusyError(HaltedError):
    def __init__(self, reason: str) -> None:
        super().__init__(f"the server is busy: {reason}. Try again in a moment")


@dataclass(eq=False)
class Visitor:
    device_refusal: str = ""
    """Why this visitor may use only the CPU reference, if that is so."""
    is_one_of_many: bool = False
    due: float = 0.0
    """On the monotonic clock, when the workers' time that it has had is paid off."""


@dataclass(eq=False)
class JobContext:
    visitor: Visitor
    is_background: bool = False
    most_bytes: int = limits.ANSWER_BYTES
    """For all that one task sends back."""
    cancelled: threading.Event = field(default_factory=threading.Event)
    received: int = 0
    halt: HaltedError | None = None

    def cancel(self) -> None:
        self.cancelled.set()

    def check(self) -> None:
        if self.halt:
            raise self.halt
        if self.cancelled.is_set():
            raise CancelledError

    def run(self, work: Callable[..., T], *arguments: object) -> T:
        """Work that was halted has no result. It may have taken the halt for a fault of one of
        its probes and gone on, and would then state what it has not seen."""
        self.check()
        token = _context.set(self)
        try:
            result = work(*arguments)
        finally:
            _context.reset(token)
        self.check()
        return result


_context: ContextVar[JobContext | None] = ContextVar("context", default=None)
_finders: list[Callable[[], JobContext | None]] = []


def find_with(finder: Callable[[], JobContext | None]) -> None:
    """For threads that someone else starts, such as those of the page's script."""
    _finders[:] = [finder]


def current_context() -> JobContext | None:
    return _context.get() or next((finder() for finder in _finders), None)
