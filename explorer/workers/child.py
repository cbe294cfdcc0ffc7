"""The inside of a worker: run one task after another, and tell the parent what is going on."""

import gc
import importlib
import inspect
import os
import resource
import signal
import time
from dataclasses import dataclass
from enum import StrEnum, auto
from multiprocessing.connection import Connection

from explorer import limits
from explorer.errors import EngineError, ExplorerError
from explorer.workers.tasks import TaskName

_ORPHAN_GRACE_SECONDS = 10.0
_ANNOUNCE_SECONDS = 0.2
LOCATION_BYTES = 32

_parent: Connection | None = None
_location_file = -1
_patience = 1
_announced = "", 0.0


class Message(StrEnum):
    """What a worker tells its parent, and another machine this one. The last two end a task."""

    STATUS = auto()
    ITEM = auto()
    ERROR = auto()
    DONE = auto()


@dataclass(frozen=True)
class Activity:
    """What a worker is about to do. If it dies or falls silent, this is what gets the blame."""

    label: str
    seconds: float = limits.TASK_SECONDS
    location: str | None = None
    """Where it is, in the task's own terms: an op's tag, a step or a rule."""


def announce(label: str, seconds: float = limits.TASK_SECONDS, location: str | None = None) -> None:
    """Announce the next piece of work and start its clock."""
    global _announced
    if _parent is None:
        return
    # Waking the parent costs more than a fold. So the location goes in a file, which it reads only
    # after a failure, and work under one label is announced just now and then.
    os.pwrite(_location_file, (location or "").encode().ljust(LOCATION_BYTES), 0)
    if location is None or _announced[0] != label or time.monotonic() > _announced[1]:
        _send(Message.STATUS, Activity(label, seconds, location), seconds)
        _announced = label if location is not None else "", time.monotonic() + _ANNOUNCE_SECONDS


def _send(kind: Message, value: object, seconds: float | None = limits.TASK_SECONDS) -> None:
    if _parent is None:
        return
    signal.setitimer(signal.ITIMER_REAL, 0)
    _parent.send((kind, value))
    if seconds is not None:
        # The parent keeps time. Should it be killed, SIGALRM ends us even inside a loop in C++.
        signal.setitimer(signal.ITIMER_REAL, seconds * _patience + _ORPHAN_GRACE_SECONDS)


def as_reported(error: Exception) -> ExplorerError:
    if isinstance(error, ExplorerError):
        return error
    return EngineError(f"internal error: {type(error).__name__}: {error}")


def _perform(task: TaskName, arguments: tuple[object, ...]) -> None:
    try:
        function = task.load()
        announce("starting")
        result = function(*arguments)
        for item in result if inspect.isgenerator(result) else [result]:
            _send(Message.ITEM, item)
    except Exception as error:
        _send(Message.ERROR, as_reported(error), None)
    else:
        _send(Message.DONE, None, None)


def serve(
    channel: int, location_file: int, preload: tuple[str, ...] = (), patience: int = limits.PATIENCE
) -> None:
    """`patience` is how many times its limit the parent lets a piece of work last, by the wall."""
    global _parent, _location_file, _patience
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    _parent, _location_file, _patience = Connection(channel), location_file, patience
    for module in preload:
        importlib.import_module(module)
    gc.freeze()
    gc.set_threshold(50_000)  # listings are many small objects, and few of them are in cycles
    while True:
        try:
            task, arguments = _parent.recv()
        except EOFError:
            os._exit(0)
        _perform(task, arguments)
