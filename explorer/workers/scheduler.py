"""Who gets a worker next.

A pool has `size` places for quick tasks, and as many again for those that turn out to be slow. So
a hang soon stands aside. The next place goes to the task with the earliest rank: its arrival, but
later for background work, and for a visitor who has just had much of the workers' time.
"""

import contextlib
import threading
import time
from collections.abc import Iterator
from dataclasses import dataclass, field

from explorer import limits
from explorer.workers.context import BusyError, JobContext

_BACKGROUND_DELAY_SECONDS = 10.0
_MOST_DEBT_SECONDS = 30.0
_LOOK_SECONDS = 0.05


@dataclass(eq=False)
class Ticket:
    context: JobContext | None
    arrived: float = field(default_factory=time.monotonic)
    thread: int = field(default_factory=threading.get_ident)
    admitted: threading.Event = field(default_factory=threading.Event)
    is_slow: bool = False
    stands_aside: bool = False
    has_rivals: bool = False
    """Whether another visitor has wanted a worker while this one ran."""

    @property
    def is_background(self) -> bool:
        return bool(self.context and self.context.is_background)

    @property
    def rank(self) -> float:
        due = self.context.visitor.due if self.context else 0.0
        return max(self.arrived, due) + _BACKGROUND_DELAY_SECONDS * self.is_background

    def shares_visitor(self, other: "Ticket") -> bool:
        ours, theirs = self.context, other.context
        return bool(ours and theirs and ours.visitor is theirs.visitor)


class Scheduler:
    def __init__(self, size: int) -> None:
        self._size, self._half = size, max(size // 2, 1)
        self._lock = threading.Lock()
        self.waiting: list[Ticket] = []
        self._running: list[Ticket] = []

    @contextlib.contextmanager
    def place(self, context: JobContext | None) -> Iterator[Ticket]:
        ticket, started = Ticket(context), None
        self._enter(ticket)
        try:
            while not ticket.admitted.wait(_LOOK_SECONDS if context else None):
                assert context
                context.check()
                if time.monotonic() - ticket.arrived > limits.QUEUE_SECONDS:
                    raise BusyError(f"no worker came free in {limits.QUEUE_SECONDS:.0f} s")
            started = time.monotonic()
            yield ticket
        finally:
            with self._lock:
                (self._running if ticket.admitted.is_set() else self.waiting).remove(ticket)
                if context and started:
                    now = time.monotonic()
                    due = max(context.visitor.due, now) + now - started
                    context.visitor.due = min(due, now + _MOST_DEBT_SECONDS)
                self._admit()

    def found_slow(self, ticket: Ticket) -> None:
        with self._lock:
            ticket.is_slow = True
            self._admit()

    def _enter(self, ticket: Ticket) -> None:
        with self._lock:
            # A task whose thread holds a place already would wait for itself.
            if any(other.thread == ticket.thread for other in self._running):
                self._start(ticket)
                return
            if ticket.context and len(self.waiting) >= limits.QUEUE_LENGTH:
                raise BusyError(f"{len(self.waiting)} tasks are waiting")
            if (own := sum(map(ticket.shares_visitor, self.waiting))) >= limits.VISITOR_QUEUE:
                raise BusyError(f"{own} of your own tasks are waiting")
            for other in self._running:
                if not other.shares_visitor(ticket):
                    other.has_rivals = ticket.has_rivals = True
            self.waiting.append(ticket)
            self._admit()

    def _admit(self) -> None:
        room = self._size - sum(other.stands_aside for other in self._running)
        slow = [other for other in self._running if other.is_slow and not other.stands_aside]
        for ticket in slow[:room]:
            ticket.stands_aside = True
        for ticket in sorted(self.waiting, key=lambda ticket: ticket.rank):
            quick = [other for other in self._running if not other.stands_aside]
            if len(quick) >= self._size:
                return
            if self._is_fair(ticket, quick):
                self.waiting.remove(ticket)
                self._start(ticket)

    def _is_fair(self, ticket: Ticket, quick: list[Ticket]) -> bool:
        """Neither one visitor nor all background work takes more than half of the quick places,
        and a visitor's background work leaves it a worker for what is on screen."""
        own = [other for other in self._running if other.shares_visitor(ticket)]
        if len(own) >= limits.VISITOR_WORKERS or sum(other in quick for other in own) >= self._half:
            return False
        return not ticket.is_background or (
            sum(other.is_background for other in quick) < self._half
            and sum(other.is_background for other in own) < limits.VISITOR_WORKERS - 1
        )

    def _start(self, ticket: Ticket) -> None:
        self._running.append(ticket)
        ticket.admitted.set()
