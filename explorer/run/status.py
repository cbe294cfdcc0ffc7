"""The statuses of a run that its callers act on. Each is the text that they show."""

from enum import StrEnum


class InKernel(StrEnum):
    """A crash or a hang now is the kernel's."""

    EVALUATING = "evaluating the kernel"
    WAITING = "waiting for the kernel"
    TIMING = "timing the kernel"
    TIMING_BOTH = "timing the kernels"


class Queued(str):
    """A place in a device's queue."""


def amended(status: str, more: str) -> str:
    return Queued(status + more) if isinstance(status, Queued) else status + more
