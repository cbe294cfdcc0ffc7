"""The queue for a device, with real processes and the stand-in driver."""

import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from explorer import run_bundle
from tests.run.machines import fake_bundle, until
from tests.support import ROOT


def test_runs_wait_in_order_among_threads_and_processes(fake_driver, tmp_path, monkeypatch):
    hold, reports, launched = Path(fake_driver["FAKE_HOLD"]), ([], [], []), []
    hold.touch()

    def visitor(index):
        def progress(words):
            reports[index].append(words)
            launched.extend([index] * (words == "waiting for the kernel"))

        return run_bundle(fake_bundle(), progress=progress)

    (tmp_path / "b").write_bytes(fake_bundle().to_bytes())
    line = [sys.executable, "-m", "explorer", "run", tmp_path / "b"]
    with ThreadPoolExecutor(3) as threads:
        try:
            runs = [threads.submit(visitor, 0)]
            until(lambda: launched)
            runs.append(threads.submit(visitor, 1))
            until(lambda: "in the queue for Fake GPU: 1 run ahead" in reports[1])
            other = subprocess.Popen(line, cwd=ROOT, stderr=subprocess.PIPE, text=True)
            said = next(line for line in other.stderr if "queue" in line)
            assert said == "ir-explorer: in the queue for Fake GPU: 2 runs ahead\n"
            runs.append(threads.submit(visitor, 2))
            until(lambda: "in the queue for Fake GPU: 3 runs ahead" in reports[2])

            other.kill()  # one that gives up leaves its place
            other.communicate()
            until(lambda: "in the queue for Fake GPU: 2 runs ahead" in reports[2])

            monkeypatch.setenv("FAKE_UUID", "7")  # another device is free
            monkeypatch.delenv("FAKE_HOLD")
            assert run_bundle(fake_bundle()).timing.median_us == pytest.approx(5.08)
            assert launched == [0]
        finally:
            hold.unlink()
        assert all(run.result().timing for run in runs)
    assert launched == [0, 1, 2]
    assert os.listdir(fake_driver["IR_EXPLORER_QUEUE_DIR"]) == []


def test_a_killed_run_holds_no_one_up(fake_driver):
    def give_up(words):
        if words == "waiting for the kernel":
            raise KeyboardInterrupt

    Path(fake_driver["FAKE_HOLD"]).touch()
    with pytest.raises(KeyboardInterrupt):
        run_bundle(fake_bundle(), progress=give_up)
    assert os.listdir(fake_driver["IR_EXPLORER_QUEUE_DIR"]) == []
