"""Requests on this machine's devices. Each run has a fresh process, which waits for its turn.

A request is a function in `REQUESTS`. It takes `progress` and plain data, and gives plain data,
so `remote` can have it done on another machine.
"""

from collections.abc import Callable
from dataclasses import replace
from enum import StrEnum, auto
from functools import partial
from typing import TYPE_CHECKING, Any

from explorer import limits
from explorer.errors import DeviceError, ExplorerError, Fault
from explorer.kernels.bundle import Bundle
from explorer.run import turns
from explorer.run.result import Comparison, Point, Result
from explorer.run.status import InKernel, amended
from explorer.workers.context import HaltedError
from explorer.workers.pool import Pool, Progress, T, Ts, WorkerLostError
from explorer.workers.tasks import TaskName, worker_module

if TYPE_CHECKING:
    from explorer.run import tasks
else:
    tasks = worker_module("explorer.run.tasks")

MOST_RUNS = 32
"""That wait or run at once in one process. More wait too, but are told no place."""

_RUNS = Pool("the run", MOST_RUNS, memory=limits.RUN_BYTES, reuse=False)
_QUESTIONS = Pool("the driver", 2, reuse=False)
_REFERENCES = Pool("the run", 2, preload=("explorer.run.tasks",), slow_seconds=2.0)


class Request(StrEnum):
    DEVICES = auto()
    RUN = auto()
    COMPARE = auto()
    SWEEP = auto()


def on_reference_alone(
    request: Request, progress: Progress, *bundles: Bundle
) -> Result | Comparison:
    """For a server whose devices are off. Nothing is timed there, so runs need not take turns, and
    are scheduled as other work is: an endless one holds up no one."""
    task = TaskName.of(tasks.run if request is Request.RUN else tasks.compare)
    return _guarded(_REFERENCES, _unqueued, progress, task, bundles)


def _unqueued(task: TaskName, bundles: tuple[Bundle, ...]) -> Result | Comparison:
    turns.is_queueing = False
    return task.load()(*bundles, "cpu")


def _guarded(pool: Pool, task: Callable[[*Ts], T], progress: Progress, *arguments: *Ts) -> T:
    try:
        return pool.call(task, *arguments, progress=progress)
    except WorkerLostError as lost:
        has_crashed = lost.fault is Fault.CRASH
        cause = "an access outside a buffer" if has_crashed else "an endless loop or wait"
        hint = f". Look for {cause}, or too large a grid"
        raise DeviceError(lost.message + hint * isinstance(lost.activity.label, InKernel)) from None
    finally:
        turns.tidy()


def _sweep(
    progress: Progress, bundle: Bundle, name: str, sizes: tuple[int, ...]
) -> tuple[Point, ...]:
    """A size that fails spoils no other. If all do, the first failure is the sweep's."""
    points, failures = [], []
    for size in sizes:

        def report(words: str, size: int = size) -> None:
            progress(amended(words, f" ({name} = {size})"))

        try:
            resized = replace(bundle, launch=bundle.launch.resized({name: size}))
            points.append(Point(size, _guarded(_RUNS, tasks.run_point, report, resized)))
        except HaltedError:
            raise
        except ExplorerError as error:
            failures.append(error)
            points.append(Point(size, None, error.message))
    if len(failures) == len(sizes):
        raise failures[0]
    return tuple(points)


REQUESTS: dict[Request, Callable[..., Any]] = {
    Request.DEVICES: partial(_guarded, _QUESTIONS, tasks.devices),
    Request.RUN: partial(_guarded, _RUNS, tasks.run),
    Request.COMPARE: partial(_guarded, _RUNS, tasks.compare),
    Request.SWEEP: _sweep,
}
