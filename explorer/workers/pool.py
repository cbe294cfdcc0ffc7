"""The outside of the workers: hand out tasks, stream their results, kill what overruns."""

import atexit
import contextlib
import math
import pickle
import select
import signal
import threading
import time
from collections.abc import Callable, Generator, Iterator
from functools import partial
from typing import Any, TypeVar, TypeVarTuple

from explorer import limits
from explorer.errors import EngineError, Fault
from explorer.workers.child import Activity, Message
from explorer.workers.context import BusyError, HaltedError, current_context
from explorer.workers.process import CAN_FORK, Worker
from explorer.workers.scheduler import Scheduler, Ticket
from explorer.workers.tasks import TaskName
from explorer.workers.usage import Stopwatch, usage_of

Progress = Callable[[str], None]
T = TypeVar("T")
Ts = TypeVarTuple("Ts")

_STARTING = Activity("starting", 120.0)
_WATCH_SECONDS = 0.1
_MOST_TASKS = 300
"""For one worker, so that what MLIR and Graphviz leak does not add up."""

_resident: dict[Worker, int] = {}
"""The memory of each worker at work, of all pools, when it was last looked at."""


class WorkerLostError(EngineError):
    """The worker is gone. `how` completes a sentence: "crashed (SIGFPE)"."""

    def __init__(self, who: str, how: str, activity: Activity, fault: Fault = Fault.CRASH) -> None:
        super().__init__(f"{who} {how} while {activity.label}")
        self.how, self.fault = how, fault
        self.activity = activity


class _OverrunError(Exception):
    """Its arguments are words that complete the same sentence, and the `Fault`."""


def describe_exit(status: int) -> str:
    return f"crashed ({signal.Signals(-status).name})" if status < 0 else f"exited with {status}"


class _Watch:
    """One task's use of time and memory."""

    def __init__(self, worker: Worker, ticket: Ticket, memory: int, by_wall: bool) -> None:
        self.worker, self.ticket, self.clock = worker, ticket, Stopwatch(worker.pid)
        self._context, self._memory, self._by_wall = ticket.context, memory, by_wall
        self._room = ticket.context and ticket.context.most_bytes
        self._heard = self._silence = 0.0
        self._arrivals = select.poll()
        self._arrivals.register(worker.channel.fileno(), select.POLLIN)

    def receive(self, activity: Activity, on_look: Callable[[], None]) -> tuple[Message, Any]:
        self._heard, self._silence = time.monotonic(), 0.0
        while True:
            has_arrived = self._arrivals.poll(_WATCH_SECONDS * 1e3)
            if self._context:
                self._context.check()
            if time.monotonic() - self.clock.looked >= _WATCH_SECONDS:
                self._look()
                on_look()
            if has_arrived:
                return self._read()
            if self._silence > activity.seconds:
                raise _OverrunError(f"did not finish in {activity.seconds:.0f} s", Fault.TIME)
            if time.monotonic() - self._heard > activity.seconds * limits.PATIENCE:
                raise BusyError(f"{activity.label} got too little of the processor to finish")

    def _read(self) -> tuple[Message, Any]:
        try:
            data = self.worker.channel.recv_bytes(self._room)
        except OSError as error:
            if self._context and error.args == ("bad message length",):
                most = f"{self._context.most_bytes / 1e6:.0f} MB"
                words = f"the result is larger than the {most} that the page takes"
                raise HaltedError(f"{words}; the command line has no such limit") from None
            raise EOFError from None
        if self._context and self._room is not None:
            self._room -= len(data)
            self._context.received += len(data)
        return pickle.loads(data)

    def _look(self) -> None:
        before = self.clock.seconds
        _resident[self.worker] = own = self.clock.look().resident_bytes
        waited = self.clock.looked - self._heard
        counted = min(self._silence + self.clock.seconds - before, waited)
        self._silence = waited if self._by_wall else counted
        if own > self._memory:
            raise _OverrunError(
                f"needed more than {self._memory / 2**30:.3g} GiB of memory", Fault.MEMORY
            )
        all_of_them = list(_resident.values())
        if self._context and sum(all_of_them) > limits.all_workers() and own == max(all_of_them):
            raise BusyError("it is short of memory, and this task had the most")


class Pool:
    """`size` tasks run at once; on a server, one that has taken `slow_seconds` gets a low priority
    and makes room for another.

    A pool without `reuse` is for devices. Each task has a new Python, with the environment as it
    is then, and keeps its priority; its limits are on the wall clock."""

    def __init__(
        self,
        who: str,
        size: int,
        preload: tuple[str, ...] = (),
        memory: int = limits.WORKER_BYTES,
        reuse: bool = True,
        slow_seconds: float = limits.SLOW_SECONDS,
    ) -> None:
        self._who, self._size, self._preload = who, size, preload
        self._memory, self._reuse = memory, reuse
        self._slow_seconds = slow_seconds if reuse else math.inf
        self._is_forked = reuse and CAN_FORK
        self.scheduler = Scheduler(size)
        self._lock = threading.Lock()
        self._idle: list[Worker] = []
        self._all: set[Worker] = set()
        self._spares = 0
        atexit.register(self.close)

    def keep_warm(self, count: int, preload: tuple[str, ...] = ()) -> None:
        """Keep `count` workers started, so that no task waits for imports. Returns at once."""
        with self._lock:
            is_new = min(count, self._size) > self._spares
            self._spares = max(min(count, self._size), self._spares)
            self._preload = tuple(dict.fromkeys(self._preload + preload))
        if is_new:
            threading.Thread(target=self._replenish, daemon=True).start()

    def close(self) -> None:
        with self._lock:
            workers, self._all, self._idle, self._spares = self._all, set(), [], 0
        for worker in workers:
            worker.kill()

    def call(
        self, task: Callable[[*Ts], T], *arguments: *Ts, progress: Progress | None = None
    ) -> T:
        (result,) = self._stream(TaskName.of(task), arguments, progress)
        return result

    def shared_call(
        self, task: Callable[[*Ts], T], *arguments: *Ts, progress: Progress | None = None
    ) -> T:
        """For a task whose result depends on its arguments alone: a server does it once for all."""
        call = partial(self.call, task, *arguments, progress=progress)
        if current_context() is None:
            return call()
        from explorer.workers.cache import ANSWERS  # a machine that only runs lacks cachetools

        return ANSWERS.get((TaskName.of(task), arguments), call)

    def stream(
        self, task: Callable[[*Ts], Iterator[T]], *arguments: *Ts, progress: Progress | None = None
    ) -> Generator[T]:
        """What the task yields, as it comes. Closing this generator early kills the task."""
        return self._stream(TaskName.of(task), arguments, progress)

    def _stream(
        self, task: TaskName, arguments: tuple[object, ...], progress: Progress | None
    ) -> Generator[Any]:
        if context := current_context():
            context.check()
        try:
            with self.scheduler.place(context) as ticket:
                yield from self._perform(ticket, task, arguments, progress)
        except HaltedError as halt:
            if context:
                context.halt = halt
            raise

    def _perform(
        self,
        ticket: Ticket,
        task: TaskName,
        arguments: tuple[object, ...],
        progress: Progress | None,
    ) -> Generator[Any]:
        worker, finished = self._take(task.module), False
        watch = _Watch(worker, ticket, self._memory, by_wall=not self._is_forked)
        activity = _STARTING
        if self._reuse and ticket.context and ticket.context.visitor.is_one_of_many:
            worker.give_way()
        try:
            worker.channel.send((task, arguments))
            while not finished:
                kind, value = self._receive(watch, activity)
                finished = kind in (Message.DONE, Message.ERROR)
                if kind is Message.STATUS:
                    activity = value
                    if progress:
                        progress(value.label)
                elif kind is Message.ITEM:
                    yield value
                elif kind is Message.ERROR:
                    raise value
        except _OverrunError as overrun:
            how, fault = overrun.args
            raise WorkerLostError(self._who, how, worker.latest(activity), fault) from None
        except (EOFError, ConnectionError):
            activity = worker.latest(activity)
            raise WorkerLostError(self._who, describe_exit(worker.kill()), activity) from None
        finally:
            _resident.pop(worker, None)
            self._release(worker, finished and self._reuse and not worker.is_lowered)

    def _receive(self, watch: _Watch, activity: Activity) -> tuple[Message, Any]:
        def demote_if_slow() -> None:
            if watch.clock.seconds > self._slow_seconds and watch.ticket.context:
                self.scheduler.found_slow(watch.ticket)
                if watch.ticket.has_rivals:
                    watch.worker.lower_priority()

        return watch.receive(activity, demote_if_slow)

    def _take(self, module: str) -> Worker:
        while True:
            with self._lock:
                if not self._idle:
                    break
                worker = self._idle.pop()
            if not worker.channel.poll():  # an idle worker says nothing, unless it has died
                return worker
            self._discard(worker)
        try:
            return self._start(module)
        except (EOFError, OSError) as error:
            raise EngineError(
                f"{self._who} could not start: {str(error) or 'it crashed'}"
            ) from None

    def _release(self, worker: Worker, keep: bool) -> None:
        worker.tasks += 1
        keep = keep and worker.tasks < _MOST_TASKS
        if keep and usage_of(worker.pid).resident_bytes < self._memory / 4:
            with self._lock:
                if len(self._idle) < self._size:
                    self._idle.append(worker)
                    return
        self._discard(worker)
        if not self._is_forked:
            self._replenish()

    def _discard(self, worker: Worker) -> None:
        worker.kill()
        with self._lock:
            self._all.discard(worker)

    def _start(self, *modules: str) -> Worker:
        worker = Worker(self._preload + modules * self._is_forked, self._is_forked)
        with self._lock:
            self._all.add(worker)
        return worker

    def _replenish(self) -> None:
        with contextlib.suppress(EOFError, OSError):  # the next task will say why
            while len(self._all) < self._spares:
                worker = self._start()
                with self._lock:
                    self._idle.insert(0, worker)
