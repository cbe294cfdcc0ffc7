"""The order of a host's asynchronous work.

Each copy and launch is done at once, and only the order says who may see it. A token, a stream and
an event are all a *handle*: the set of work that is over when it is reached, a bit for each.
"""

import contextlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from explorer.evaluate.memory import Buffer, Part
from explorer.evaluate.values import Array

QUEUED = {
    "gpu.memcpy": "copy",
    "gpu.memset": "memset",
    "gpu.launch_func": "launch",
    **dict.fromkeys(("gpu.alloc", "gpu.dealloc", "gpu.wait"), "wait"),
}
"""The ops that take and give tokens, each with a word for its work."""


@dataclass
class _Use:
    work: int
    name: str
    bytes: Array
    """For each byte of a buffer, 1 if it was read and 2 if it was written."""


class Streams:
    def __init__(self) -> None:
        self.handles: dict[int, int] = {}
        self._known = 0
        """What the host has waited for."""
        self._count = self._made = 0
        self._current: tuple[int, int, str] | None = None
        """The work that runs, what came before it, and its name."""
        self._uses: dict[Buffer, list[_Use]] = {}

    def new(self, work: int = 0) -> int:
        self._made += 1
        self.handles[self._made] = work
        return self._made

    def after(self, handles: Sequence[int]) -> int:
        work = self._known
        for handle in handles:
            work |= self.handles[handle]
        return work

    def wait(self, work: int) -> None:
        self._known |= work
        kept = {
            key: [own for own in uses if not own.work & work] for key, uses in self._uses.items()
        }
        self._uses = {key: uses for key, uses in kept.items() if uses}

    @contextlib.contextmanager
    def working(self, name: str, earlier: int) -> Iterator[int]:
        """Gives the work that is over once this is."""
        self._current, self._count = (1 << self._count, earlier, name), self._count + 1
        try:
            yield earlier | self._current[0]
        finally:
            self._current = None

    @property
    def is_working(self) -> bool:
        return self._current is not None

    @property
    def is_idle(self) -> bool:
        return not self._uses

    def touch(self, part: Part, is_write: bool) -> str:
        """The name of some work that this access has no order with, if they conflict."""
        uses = self._uses.get(part.buffer, [])
        if not (uses or self._current):
            return ""
        work, earlier, name = self._current or (0, 0, "")
        places = (part.indices[:, None] * part.size + np.arange(part.size)).ravel()
        others = (use for use in uses if not use.work & (earlier | work))
        found = next((use.name for use in others if (use.bytes[places] + is_write > 1).any()), "")
        if work:
            if not uses or uses[-1].work != work:
                uses.append(_Use(work, name, np.zeros(len(part.buffer.data), "u1")))
            uses[-1].bytes[places] |= 1 + is_write
            self._uses[part.buffer] = uses
        return found

    def unfinished(self, buffers: Sequence[Buffer]) -> Iterator[tuple[Buffer, str]]:
        """Work on these that the host has not waited for."""
        return ((buffer, use.name) for buffer in buffers for use in self._uses.get(buffer, ()))
