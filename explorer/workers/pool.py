"""The outside of the workers: hand out tasks, stream their results, kill what overruns."""

import atexit
import contextlib
import pickle
import select
import signal
import threading
import time
from collections.abc import Callable, Generator, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any, TypeVar, TypeVarTuple, cast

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


def describe_exit(status: int) -> str:
    return f"crashed ({signal.Signals(-status).name})" if status < 0 else f"exited with {status}"


class _Watch:
    """One task's use of time and memory."""

    def __init__(self, pool: "Pool", worker: Worker, ticket: Ticket) -> None:
        self._pool, self._worker, self._ticket = pool, worker, ticket
        self._context, self._clock = ticket.context, Stopwatch(worker.pid)
        self._room = ticket.context and ticket.context.most_bytes
        self._heard = self._silence = 0.0
        self._arrivals = select.poll()
        self._arrivals.register(worker.channel.fileno(), select.POLLIN)

    def receive(self, activity: Activity) -> tuple[Message, Any]:
        self._heard, self._silence = time.monotonic(), 0.0
        while True:
            has_arrived = self._arrivals.poll(_WATCH_SECONDS * 1e3)
            if self._context:
                self._context.check()
            if time.monotonic() - self._clock.looked >= _WATCH_SECONDS:
                self._look(activity)
            if has_arrived:
                return self._read()
            if self._silence > activity.seconds:
                how = f"did not finish in {activity.seconds:.0f} s"
                raise self._lost(how, activity, Fault.TIME)
            if time.monotonic() - self._heard > activity.seconds * limits.PATIENCE:
                raise BusyError(f"{activity.label} got too little of the processor to finish")

    def _lost(self, how: str, activity: Activity, fault: Fault) -> WorkerLostError:
        return WorkerLostError(self._pool.who, how, self._worker.latest(activity), fault)

    def _read(self) -> tuple[Message, Any]:
        try:
            data = self._worker.channel.recv_bytes(self._room)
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

    def _look(self, activity: Activity) -> None:
        pool, clock, before = self._pool, self._clock, self._clock.seconds
        _resident[self._worker] = own = clock.look().resident_bytes
        waited = clock.looked - self._heard
        counted = min(self._silence + clock.seconds - before, waited)
        self._silence = counted if pool.is_forked else waited
        if own > pool.memory:
            how = f"needed more than {pool.memory / 2**30:.3g} GiB of memory"
            raise self._lost(how, activity, Fault.MEMORY)
        all_of_them = list(_resident.values())
        if self._context and sum(all_of_them) > limits.all_workers() and own == max(all_of_them):
            raise BusyError("it is short of memory, and this task had the most")
        if self._context and pool.reuse and clock.seconds > pool.slow_seconds:
            pool.scheduler.found_slow(self._ticket)
            if self._ticket.has_rivals:
                self._worker.lower_priority()


@dataclass(eq=False)
class Pool:
    """`size` tasks run at once; on a server, one that has taken `slow_seconds` gets a low priority
    and makes room for another.

    A pool without `reuse` is for devices. Each task has a new Python, with the environment as it
    is then, and keeps its priority; its limits are on the wall clock."""

    who: str
    size: int
    preload: tuple[str, ...] = ()
    memory: int = limits.WORKER_BYTES
    reuse: bool = True
    slow_seconds: float = limits.SLOW_SECONDS

    def __post_init__(self) -> None:
        self.is_forked, self.scheduler = self.reuse and CAN_FORK, Scheduler(self.size)
        self._lock = threading.Lock()
        self._idle: list[Worker] = []
        self._all: set[Worker] = set()
        self._spares = 0
        atexit.register(self.close)

    def keep_warm(self, count: int, preload: tuple[str, ...] = ()) -> None:
        """Keep `count` workers started, so that no task waits for imports. Returns at once."""
        with self._lock:
            is_new = min(count, self.size) > self._spares
            self._spares = max(min(count, self.size), self._spares)
            self.preload = tuple(dict.fromkeys(self.preload + preload))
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
        (result,) = self.stream(cast(Any, task), *arguments, progress=progress)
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
        if context := current_context():
            context.check()
        try:
            with self.scheduler.place(context) as ticket:
                yield from self._perform(ticket, TaskName.of(task), arguments, progress)
        except HaltedError as halt:
            if context:
                context.halt = halt
            raise

    def _perform(
        self, ticket: Ticket, task: TaskName, arguments: tuple[Any, ...], progress: Progress | None
    ) -> Generator[Any]:
        worker, finished = self._take(task.module), False
        watch, activity = _Watch(self, worker, ticket), _STARTING
        if self.reuse and ticket.context and ticket.context.visitor.is_one_of_many:
            worker.give_way()
        try:
            worker.channel.send((task, arguments))
            while not finished:
                kind, value = watch.receive(activity)
                finished = kind in (Message.DONE, Message.ERROR)
                if kind is Message.STATUS:
                    activity = value
                    if progress:
                        progress(value.label)
                elif kind is Message.ITEM:
                    yield value
                elif kind is Message.ERROR:
                    raise value
        except (EOFError, ConnectionError):
            activity = worker.latest(activity)
            raise WorkerLostError(self.who, describe_exit(worker.kill()), activity) from None
        finally:
            _resident.pop(worker, None)
            self._release(worker, finished and self.reuse and not worker.is_lowered)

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
            raise EngineError(f"{self.who} could not start: {str(error) or 'it crashed'}") from None

    def _release(self, worker: Worker, keep: bool) -> None:
        worker.tasks += 1
        keep = keep and worker.tasks < _MOST_TASKS
        if keep and usage_of(worker.pid).resident_bytes < self.memory / 4:
            with self._lock:
                if len(self._idle) < self.size:
                    self._idle.append(worker)
                    return
        self._discard(worker)
        if not self.is_forked:
            self._replenish()

    def _discard(self, worker: Worker) -> None:
        worker.kill()
        with self._lock:
            self._all.discard(worker)

    def _start(self, *modules: str) -> Worker:
        worker = Worker(self.preload + modules * self.is_forked, self.is_forked)
        with self._lock:
            self._all.add(worker)
        return worker

    def _replenish(self) -> None:
        with contextlib.suppress(EOFError, OSError):  # the next task will say why
            while len(self._all) < self._spares:
                worker = self._start()
                with self._lock:
                    self._idle.insert(0, worker)
