"""What a process and its children use, from /proc. Without that, they seem to use nothing.

Not psutil: a machine that only runs bundles has just NumPy, and psutil finds a process's children
by reading every process's file, which takes fifty times as long and would follow each task.
"""

import contextlib
import os
import time
from typing import NamedTuple


class Usage(NamedTuple):
    resident_bytes: int = 0
    cpu_seconds: float = 0.0
    wants_cpu: bool = False
    """Whether one of them runs, or would if a core were free."""


def _read(path: str) -> bytes:
    """Nothing, if the process or the thread has ended."""
    with contextlib.suppress(OSError), open(f"/proc/{path}", "rb") as file:
        return file.read()
    return b""


def usage_of(pid: int) -> Usage:
    if not (fields := _read(f"{pid}/stat").rpartition(b")")[2].split()):
        return Usage()
    own = Usage(
        int(fields[21]) * os.sysconf("SC_PAGE_SIZE"),
        sum(map(int, fields[11:15])) / os.sysconf("SC_CLK_TCK"),
        fields[0] == b"R",
    )
    resident, seconds, wants = zip(own, *map(usage_of, _children_of(pid)), strict=True)
    return Usage(sum(resident), sum(seconds), any(wants))


def _children_of(pid: int) -> list[int]:
    try:
        threads = os.listdir(f"/proc/{pid}/task")
    except OSError:
        return []
    listings = (_read(f"{pid}/task/{thread}/children") for thread in threads)
    return [int(child) for listing in listings for child in listing.split()]


class Stopwatch:
    """Leaves out the time in which a process only waited for a core, so that a busy machine is not
    taken for a hang. Time in which it slept counts."""

    def __init__(self, pid: int) -> None:
        self.seconds = 0.0
        self.looked = time.monotonic()
        self._pid = pid
        self._cpu: float | None = None

    def look(self) -> Usage:
        """Call it several times a second."""
        now, usage = time.monotonic(), usage_of(self._pid)
        passed = now - self.looked
        if usage.wants_cpu:
            passed = min(passed, 0 if self._cpu is None else max(usage.cpu_seconds - self._cpu, 0))
        self.seconds += passed
        self.looked, self._cpu = now, usage.cpu_seconds
        return usage


def own_seconds() -> float:
    """A clock for this thread that, like a `Stopwatch`, stands while it waits for a core."""
    fields = _read("thread-self/schedstat").split()
    return time.monotonic() - (int(fields[1]) / 1e9 if fields else 0)
