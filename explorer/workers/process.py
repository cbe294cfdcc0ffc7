"""Start a worker's process, as a new Python or as a copy of the template, and end it."""

import contextlib
import os
import signal
import socket
import subprocess
import sys
import tempfile
import threading
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from multiprocessing.connection import Pipe
from pathlib import Path

from explorer.workers.child import LOCATION_BYTES, Activity

CAN_FORK = sys.platform == "linux"
"""macOS's own libraries do not survive a fork."""

_BELOW_THE_PAGE, _LOW_PRIORITY = 4, 10

_Started = tuple[int, Callable[[], int]]
"""A pid, and how to wait for its exit status."""


def _environment() -> dict[str, str]:
    paths = [str(Path(__file__).parents[2]), os.environ.get("PYTHONPATH", "")]
    return {**os.environ, "PYTHONPATH": os.pathsep.join(filter(None, paths))}


def _python(code: str, files: Sequence[int]) -> subprocess.Popen[bytes]:
    """Not multiprocessing: its children import the caller's main script again."""
    return subprocess.Popen(
        [sys.executable, "-P", "-c", code, *map(str, files)],
        pass_fds=files,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        env=_environment(),
        process_group=0,  # not a session: Linux weighs priorities only within one
    )


def _spawn(files: Sequence[int], modules: Sequence[str]) -> _Started:
    code = "import sys; from explorer.workers.child import serve; serve(*map(int, sys.argv[1:]), "
    process = _python(f"{code}preload={tuple(modules)!r}, patience=1)", files)
    return process.pid, process.wait


class _Template:
    """The outside of `template`."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._channel, theirs = Pipe()
        with theirs:
            code = "from explorer.workers.template import serve; serve()"
            self.process = _python(code, [theirs.fileno()])

    def ask(self, request: str, argument: object, files: Sequence[int] = ()) -> int:
        with self._lock:
            try:
                self._channel.send((request, argument))
                if files:
                    with socket.socket(fileno=os.dup(self._channel.fileno())) as line:
                        socket.send_fds(line, [b"."], files)
                return self._channel.recv()
            except BaseException:  # such as Ctrl-C; the answer must not go to the next request
                self.process.kill()
                self.process.wait()
                raise

    def reap(self, pid: int) -> int:
        try:
            return self.ask("reap", pid)
        except (EOFError, OSError):
            return -signal.SIGKILL


_template: _Template | None = None
_template_lock = threading.Lock()


def _fork(files: Sequence[int], modules: Sequence[str]) -> _Started:
    global _template
    with _template_lock:
        if _template is None or _template.process.poll() is not None:
            _template = _Template()
        template = _template
    pid = template.ask("fork", (modules, _environment()), files)
    return pid, partial(template.reap, pid)


class Worker:
    def __init__(self, modules: Sequence[str], is_forked: bool) -> None:
        self.channel, theirs = Pipe()
        self.tasks, self.is_lowered = 0, False
        self._location = tempfile.TemporaryFile()  # noqa: SIM115 (closed by `kill`)
        self._status: int | None = None
        self._ending = threading.Lock()
        with theirs:
            files = theirs.fileno(), self._location.fileno()
            self.pid, self._wait = (_fork if is_forked else _spawn)(files, modules)

    def kill(self) -> int:
        """Returns the exit status, which is the worker's own if it had died already."""
        with self._ending:
            if self._status is None:
                with contextlib.suppress(ProcessLookupError, PermissionError):
                    os.killpg(self.pid, signal.SIGKILL)
                self._status = self._wait()
                self.channel.close()
                self._location.close()
            return self._status

    def give_way(self) -> None:
        """To the server's own process, which has one core at most and which all wait for."""
        self._be_nicer(_BELOW_THE_PAGE)

    def lower_priority(self) -> None:
        """For good: only root could raise it again."""
        self.is_lowered = True
        self._be_nicer(_LOW_PRIORITY)

    def _be_nicer(self, by: int) -> None:
        with contextlib.suppress(OSError):
            os.setpriority(os.PRIO_PGRP, self.pid, os.nice(0) + by)

    def latest(self, activity: Activity) -> Activity:
        if activity.location is None or self._location.closed:
            return activity
        location = os.pread(self._location.fileno(), LOCATION_BYTES, 0).decode().strip()
        return replace(activity, location=location)
