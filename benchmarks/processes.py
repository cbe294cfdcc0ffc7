"""What a process and all its descendants use."""

import contextlib
from collections.abc import Callable

import psutil


def total(pid: int, measure: Callable[[psutil.Process], float]) -> float:
    """A process that ends meanwhile counts for nothing."""
    amounts = []
    with contextlib.suppress(psutil.Error):
        for process in [root := psutil.Process(pid), *root.children(recursive=True)]:
            with contextlib.suppress(psutil.Error):
                amounts.append(measure(process))
    return sum(amounts)


def resident_bytes(pid: int) -> int:
    return int(total(pid, lambda process: process.memory_info().rss))


def cpu_seconds(pid: int) -> float:
    """With that of the children that have ended."""
    return total(pid, lambda process: sum(process.cpu_times()[:4]))
