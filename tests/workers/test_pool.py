import os
import subprocess
import sys

import pytest

from explorer import EngineError
from explorer.workers.pool import Pool
from tests.support import ROOT
from tests.workers import tasks


@pytest.fixture
def pool():
    pool = Pool("it", 1, memory=200 * 2**20)
    yield pool
    pool.close()


def assert_gone(pid):
    with pytest.raises(ProcessLookupError):
        os.kill(pid, 0)


def test_a_worker_is_reused_even_after_an_exception(pool):
    first = pool.call(tasks.pid)
    with pytest.raises(EngineError, match="KeyError"):
        pool.call(tasks.fail)
    assert pool.call(tasks.pid) == first != os.getpid()


def test_a_silent_worker_is_killed(pool):
    items = pool.stream(tasks.stall)
    pid = next(items)
    with pytest.raises(EngineError, match=r"did not finish .* while stalling"):
        next(items)
    assert_gone(pid)
    assert pool.call(tasks.pid) != pid


def test_closing_a_stream_kills_its_task(pool):
    items = pool.stream(tasks.stall)
    pid = next(items)
    items.close()
    assert_gone(pid)


@pytest.mark.skipif(sys.platform != "linux", reason="memory is read from /proc")
def test_a_greedy_worker_is_killed(pool):
    with pytest.raises(EngineError, match="of memory while eating"):
        pool.call(tasks.hog)


def test_a_script_needs_no_main_guard_and_never_loads_mlir(tmp_path):
    script = tmp_path / "script.py"
    script.write_text("import sys, explorer\nprint(explorer.run_passes(''), 'iree' in sys.modules)")
    done = subprocess.run(
        [sys.executable, script],
        capture_output=True,
        text=True,
        env={**os.environ, "PYTHONPATH": str(ROOT)},
    )
    assert done.stdout == "module {\n}\n False\n"
