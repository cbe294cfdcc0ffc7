"""The outside of the workers: hand out tasks, stream their results, kill what overruns."""

import atexit
import contextlib
import os
import signal
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Generator
from dataclasses import replace
from multiprocessing.connection import Pipe
from pathlib import Path
from typing import Any

from explorer import limits
from explorer.errors import EngineError
from explorer.workers.child import SUBJECT_BYTES, Activity

Progress = Callable[[str], None]

_STARTING = Activity("starting", 120.0)
_WATCH_SECONDS = 0.1


class WorkerLostError(EngineError):
    """The worker is gone. `how` completes a sentence: "crashed (SIGFPE)"."""

    def __init__(self, who: str, how: str, activity: Activity) -> None:
        super().__init__(f"{who} {how} while {activity.label}")
        self.how = how
        self.activity = activity


class _Worker:
    def __init__(self, preload: tuple[str, ...]) -> None:
        self.channel, theirs = Pipe()
        self._subject = tempfile.TemporaryFile()  # noqa: SIM115 (closed by `kill`)
        files = [theirs.fileno(), self._subject.fileno()]
        # Not multiprocessing: its children import the caller's main script again.
        start = "from explorer.workers.child import serve; serve()"
        paths = [str(Path(__file__).parents[2]), os.environ.get("PYTHONPATH", "")]
        with theirs:
            self.process = subprocess.Popen(
                [sys.executable, "-P", "-c", start, *map(str, files), *preload],
                pass_fds=files,
                stdin=subprocess.DEVNULL,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                env={**os.environ, "PYTHONPATH": os.pathsep.join(filter(None, paths))},
                start_new_session=True,
            )

    def kill(self) -> None:
        if self.process.returncode is None:
            with contextlib.suppress(ProcessLookupError, PermissionError):
                os.killpg(self.process.pid, signal.SIGKILL)
        self.process.wait()
        self.channel.close()
        self._subject.close()

    def latest(self, activity: Activity) -> Activity:
        if activity.subject is None or self._subject.closed:
            return activity
        subject = os.pread(self._subject.fileno(), SUBJECT_BYTES, 0).decode().strip()
        return replace(activity, subject=subject)

    def death(self) -> str:
        with contextlib.suppress(subprocess.TimeoutExpired):
            self.process.wait(2)
        self.kill()
        return describe_exit(self.process.returncode)


def describe_exit(status: int) -> str:
    return f"crashed ({signal.Signals(-status).name})" if status < 0 else f"exited with {status}"


def resident_bytes(pid: int) -> int:
    """Memory of a process and its children; 0 where there is no /proc."""
    try:
        pages = int(Path(f"/proc/{pid}/statm").read_text().split()[1])
    except OSError:
        return 0
    total = pages * os.sysconf("SC_PAGE_SIZE")
    for listing in Path(f"/proc/{pid}/task").glob("*/children"):
        with contextlib.suppress(OSError):
            total += sum(resident_bytes(int(child)) for child in listing.read_text().split())
    return total


class Pool:
    """At most `size` workers at once. A task is `module:function`, imported only in the worker."""

    def __init__(
        self,
        who: str,
        size: int,
        preload: tuple[str, ...] = (),
        memory: int = limits.WORKER_BYTES,
        reuse: bool = True,
    ) -> None:
        self._who, self._size, self._preload = who, size, preload
        self._memory, self._reuse = memory, reuse
        self._slots = threading.Semaphore(size)
        self._lock = threading.Lock()
        self._idle: list[_Worker] = []
        self._all: set[_Worker] = set()
        self._spares = 0
        atexit.register(self.close)

    def keep_warm(self, count: int) -> None:
        """Keep `count` workers started, so that no task waits for imports."""
        with self._lock:
            self._spares = min(count, self._size)
            self._replenish()

    def close(self) -> None:
        with self._lock:
            workers, self._all, self._idle, self._spares = self._all, set(), [], 0
        for worker in workers:
            worker.kill()

    def call(self, task: str, *arguments: object, progress: Progress | None = None) -> Any:
        (result,) = self.stream(task, *arguments, progress=progress)
        return result

    def stream(
        self, task: str, *arguments: object, progress: Progress | None = None
    ) -> Generator[Any]:
        """What the task yields, as it comes. Closing this generator early kills the task."""
        with self._slots:
            worker, finished = self._take(), False
            activity = _STARTING
            try:
                worker.channel.send((task, arguments))
                while not finished:
                    kind, value = self._receive(worker, activity)
                    finished = kind in ("done", "error")
                    if kind == "doing":
                        activity = value
                        if progress:
                            progress(activity.label)
                    elif kind == "item":
                        yield value
                    elif kind == "error":
                        raise value
            except (EOFError, ConnectionError):
                activity = worker.latest(activity)
                raise WorkerLostError(self._who, worker.death(), activity) from None
            finally:
                self._release(worker, finished and self._reuse)

    def _receive(self, worker: _Worker, activity: Activity) -> tuple[str, Any]:
        deadline = time.monotonic() + activity.seconds
        while not worker.channel.poll(_WATCH_SECONDS):
            if resident_bytes(worker.process.pid) > self._memory:
                how = f"needed more than {self._memory / 2**30:.3g} GiB of memory"
                raise WorkerLostError(self._who, how, worker.latest(activity))
            if time.monotonic() > deadline:
                how = f"did not finish in {activity.seconds:.0f} s"
                raise WorkerLostError(self._who, how, worker.latest(activity))
        return worker.channel.recv()

    def _take(self) -> _Worker:
        with self._lock:
            while self._idle:
                worker = self._idle.pop()
                if worker.process.poll() is None:
                    return worker
                self._all.discard(worker)
            return self._start()

    def _release(self, worker: _Worker, keep: bool) -> None:
        keep = keep and resident_bytes(worker.process.pid) < self._memory / 4
        if not keep:
            worker.kill()
        with self._lock:
            if keep:
                self._idle.append(worker)
            else:
                self._all.discard(worker)
                self._replenish()

    def _start(self) -> _Worker:
        worker = _Worker(self._preload)
        self._all.add(worker)
        return worker

    def _replenish(self) -> None:
        while len(self._all) < self._spares:
            self._idle.insert(0, self._start())
