"""The one kind of cache; and the answers that a server's visitors share by their content."""

import hashlib
import io
import math
import pickle
import threading
import time
from collections.abc import Callable, Hashable
from concurrent.futures import Future
from typing import Any, Generic, TypeVar

import cachetools

from explorer import limits
from explorer.errors import InputError
from explorer.workers.context import HaltedError, JobContext, current_context

T = TypeVar("T")

_ENTRY_BYTES = 300
_LOOK_SECONDS = 0.1


class Cache(Generic[T]):
    """Keeps what was used last, for any thread, while its sizes add up to no more than `most`."""

    def __init__(
        self, most: int, size: Callable[[T], int] = lambda _: 1, largest: int | None = None
    ) -> None:
        self._entries = cachetools.LRUCache[Hashable, tuple[T, int]](most, lambda entry: entry[1])
        self._size, self._largest, self._lock = size, largest or most, threading.Lock()

    def get(self, key: Hashable) -> T | None:
        with self._lock:
            return self._entries.get(key, (None,))[0]

    def pop(self, key: Hashable) -> T | None:
        with self._lock:
            return self._entries.pop(key, (None,))[0]

    def put(self, key: Hashable, value: T) -> T:
        self.pop(key)
        if (size := self._size(value)) <= self._largest:
            with self._lock:
                self._entries[key] = value, size
        return value

    def values(self) -> list[T]:
        """Listing them is no use of them."""
        with self._lock:
            return [cachetools.Cache.__getitem__(self._entries, key)[0] for key in self._entries]


def shared_cache(most_bytes: int, size: Callable[[T], int]) -> Cache[T]:
    """For all visitors, so one large value may not push out all the small ones."""
    return Cache(most_bytes, lambda value: size(value) + _ENTRY_BYTES, most_bytes // 4)


def digest(*content: object) -> bytes:
    pickler = pickle.Pickler(data := io.BytesIO())
    pickler.fast = True  # no memo, or equal values could differ by which parts are one object
    pickler.dump(content)
    return hashlib.sha256(data.getbuffer()).digest()


class SharedAnswers:
    """Each is computed once, even if many ask at the same moment. They are kept pickled, so their
    size is known and no visitor can change another's."""

    def __init__(self, most_bytes: int) -> None:
        self._kept: Cache[bytes] = shared_cache(most_bytes, len)
        self._lock = threading.Lock()
        self._coming: dict[bytes, Future[bytes | None]] = {}

    def get(self, content: object, compute: Callable[[], T], seconds: float = math.inf) -> T:
        """`content` is all that the answer depends on. Of failures, only a fault of the input is
        kept: any other could come from load. So could an answer that took `seconds`, if that is
        when `compute` settles for less. Outside a server this just computes."""
        if (context := current_context()) is None:
            return compute()
        key, data = digest(content), None
        while data is None:
            with self._lock:
                data, coming = self._kept.get(key), self._coming.get(key)
                if data is None and coming is None:
                    self._coming[key] = Future()
            if data is None:
                data = _wait(coming, context) if coming else self._compute(key, compute, seconds)
        answer: Any = pickle.loads(data)
        if isinstance(answer, InputError):
            raise answer
        return answer

    def _compute(self, key: bytes, compute: Callable[[], object], seconds: float) -> bytes:
        data, failure, deadline = None, None, time.monotonic() + seconds
        try:
            data = pickle.dumps(compute())
        except InputError as error:
            data = pickle.dumps(error)
        except Exception as error:
            # A halt is this visitor's own, so the next one tries for itself.
            failure = None if isinstance(error, HaltedError) else error
            raise
        finally:
            with self._lock:
                if data and time.monotonic() < deadline:
                    self._kept.put(key, data)
                coming = self._coming.pop(key)
            coming.set_exception(failure) if failure else coming.set_result(data)
        assert data
        return data


def _wait(coming: Future[bytes | None], context: JobContext) -> bytes | None:
    while True:
        try:
            return coming.result(_LOOK_SECONDS)
        except TimeoutError:
            context.check()


ANSWERS = SharedAnswers(limits.CACHED_ANSWER_BYTES)
