"""Places are held by threads that do nothing, so the order of admission is all that is tested."""

import threading
import time

import pytest

from explorer import limits
from explorer.workers.context import BusyError, CancelledError, JobContext, Visitor
from explorer.workers.scheduler import Scheduler
from tests.waiting import eventually


class Holder:
    def __init__(self, scheduler, visitor=None, is_background=False):
        self.context = JobContext(visitor or Visitor(), is_background)
        self.ticket = self.error = None
        self._scheduler, self._done = scheduler, threading.Event()
        self._thread = threading.Thread(target=self._hold, daemon=True)
        self._thread.start()
        eventually(lambda: self.ticket or self.error or self._is_queued())

    def _hold(self):
        try:
            with self._scheduler.place(self.context) as self.ticket:
                self._done.wait()
        except (BusyError, CancelledError) as error:
            self.error = error

    def _is_queued(self):
        with self._scheduler._lock:
            return any(ticket.context is self.context for ticket in self._scheduler.waiting)

    @property
    def runs(self):
        return not self._is_queued() and not self.error

    def end(self):
        self._done.set()
        self._thread.join()


def test_one_visitor_cannot_hold_every_place():
    scheduler, greedy = Scheduler(4), Visitor()
    own = [Holder(scheduler, greedy) for _ in range(5)]
    assert [holder.runs for holder in own] == [True, True, False, False, False]
    assert Holder(scheduler).runs
    for holder in own[:2]:
        scheduler.found_slow(holder.ticket)
    assert sum(holder.runs for holder in own) == limits.VISITOR_WORKERS


def test_what_is_on_screen_goes_before_background_work():
    scheduler = Scheduler(1)
    first, check, trace = Holder(scheduler), Holder(scheduler, None, True), Holder(scheduler)
    first.end()
    assert (trace.runs, check.runs) == (True, False)
    trace.end()
    assert check.runs


def test_background_work_leaves_half_of_the_places_and_does_not_starve():
    scheduler = Scheduler(2)
    checks = [Holder(scheduler, None, True) for _ in range(2)]
    assert [holder.runs for holder in checks] == [True, False]
    assert Holder(scheduler).runs
    scheduler.waiting[0].arrived -= 60
    late = Holder(scheduler)
    checks[0].end()
    assert (checks[1].runs, late.runs) == (True, False)


def test_slow_work_stands_aside_but_only_so_much_of_it():
    scheduler = Scheduler(1)
    hang, second, third = (Holder(scheduler) for _ in range(3))
    scheduler.found_slow(hang.ticket)
    assert second.runs
    scheduler.found_slow(eventually(lambda: second.ticket))
    assert not third.runs
    hang.end()
    assert third.runs


def test_a_visitor_who_has_had_much_time_waits_for_one_who_has_not():
    scheduler = Scheduler(1)
    first = Holder(scheduler)
    heavy, light = Holder(scheduler, Visitor(due=time.monotonic() + 20)), Holder(scheduler)
    first.end()
    assert (light.runs, heavy.runs) == (True, False)
    assert first.context.visitor.due > first.ticket.arrived


def test_cancelled_work_leaves_the_queue():
    scheduler = Scheduler(1)
    _, waiting = Holder(scheduler), Holder(scheduler)
    waiting.context.cancel()
    waiting.end()
    assert isinstance(waiting.error, CancelledError)
    assert scheduler.waiting == []


def test_full_queues_say_so(monkeypatch):
    monkeypatch.setattr(limits, "VISITOR_QUEUE", 2)
    monkeypatch.setattr(limits, "QUEUE_LENGTH", 3)
    scheduler, greedy = Scheduler(1), Visitor()
    own = [Holder(scheduler, greedy) for _ in range(4)]
    assert "busy: 2 of your own tasks are waiting" in own[3].error.message
    other, last = Holder(scheduler), Holder(scheduler)
    assert other.error is None
    assert "busy: 3 tasks are waiting" in last.error.message
    monkeypatch.setattr(limits, "QUEUE_SECONDS", 0)
    assert "no worker came free" in eventually(lambda: other.error).message


def test_a_task_within_a_task_does_not_wait_for_itself():
    scheduler, context = Scheduler(1), JobContext(Visitor())
    with scheduler.place(context), scheduler.place(context) as inner:
        assert inner.admitted.is_set()


def test_work_that_swallowed_a_halt_has_no_result():
    context = JobContext(Visitor())

    def careless():
        context.halt = BusyError("full")
        return "no probe helps"

    with pytest.raises(BusyError):
        context.run(careless)
