"""Real workers, under a visitor's context."""

import contextlib
import os
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from explorer import EngineError, limits
from explorer.workers import usage
from explorer.workers.context import BusyError, CancelledError, HaltedError, JobContext, Visitor
from explorer.workers.pool import Pool
from tests.support import ROOT
from tests.waiting import eventually
from tests.workers import tasks

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="needs /proc")


@pytest.fixture
def pool():
    with contextlib.closing(Pool("it", 1, slow_seconds=0.1)) as pool:
        yield pool


def is_gone(pid):
    return usage.usage_of(pid).resident_bytes == 0


@pytest.mark.parametrize("is_one_of_many", [False, True])
def test_workers_give_way_to_the_page_only_on_a_shared_server(pool, is_one_of_many):
    pid = JobContext(Visitor(is_one_of_many=is_one_of_many)).run(pool.call, tasks.pid)
    assert (os.getpriority(os.PRIO_PROCESS, pid) > os.nice(0)) == is_one_of_many


def test_a_hang_stands_aside_loses_priority_and_is_killed_when_superseded(pool):
    pest, pids = JobContext(Visitor()), []
    with ThreadPoolExecutor(1) as thread:
        hang = thread.submit(pest.run, pids.extend, pool.stream(tasks.spin, 600))
        try:
            eventually(lambda: pids)
            assert JobContext(Visitor()).run(pool.call, tasks.pid) != pids[0]
            eventually(lambda: os.getpriority(os.PRIO_PROCESS, pids[0]) >= 10)
        finally:
            pest.cancel()
    assert isinstance(hang.exception(), CancelledError)
    assert is_gone(pids[0])


def test_a_crash_spares_the_next_visitor(pool):
    with pytest.raises(EngineError, match=r"crashed \(SIGABRT\)"):
        JobContext(Visitor()).run(pool.call, tasks.crash)
    assert JobContext(Visitor()).run(pool.call, tasks.large, 3) == b"xxx"


def test_time_spent_waiting_for_a_core_is_no_hang(pool, monkeypatch):
    """The worker looks as if it were always ready to run, and never got to."""
    monkeypatch.setattr(usage, "usage_of", lambda _: usage.Usage(1, 0.0, True))
    monkeypatch.setattr(limits, "PATIENCE", 1000)
    assert list(pool.stream(tasks.compute, 0.6, 0.2))[-1] == "done"
    monkeypatch.setattr(limits, "PATIENCE", 2)
    with pytest.raises(BusyError, match="spinning got too little of the processor"):
        list(pool.stream(tasks.spin, 0.2))


def test_time_on_a_core_is(pool):
    with pytest.raises(EngineError, match=r"did not finish .* while spinning"):
        list(pool.stream(tasks.spin, 0.2))


def test_a_result_that_is_too_large_is_never_read(pool):
    context = JobContext(Visitor(), most_bytes=2_000_000)
    assert len(context.run(pool.call, tasks.large, 1_000_000)) == 1_000_000
    with pytest.raises(HaltedError, match="larger than the 2 MB"):
        context.run(pool.call, tasks.large, 3_000_000)
    assert context.received < 2_000_000


def test_all_workers_together_have_a_limit_of_memory(pool, monkeypatch):
    monkeypatch.setenv(limits.MEMORY_VARIABLE, "0.2")
    with pytest.raises(BusyError, match="short of memory"):
        JobContext(Visitor()).run(pool.call, tasks.hog)


def test_no_worker_outlives_a_server_that_is_killed():
    script = (
        "from explorer.workers.pool import Pool\n"
        "from tests.workers import tasks\n"
        "for pid in Pool('it', 1).stream(tasks.nap): print(pid, flush=True)"
    )
    with subprocess.Popen(
        [sys.executable, "-c", script], stdout=subprocess.PIPE, cwd=ROOT
    ) as server:
        worker = int(server.stdout.readline())
        server.send_signal(signal.SIGKILL)
    eventually(lambda: is_gone(worker))
