"""What a run on the CPU finds and counts, as plain data."""

from dataclasses import dataclass
from enum import StrEnum, auto

from explorer.ir.trace import Finding


class Kind(StrEnum):
    RACE = auto()
    FENCE = auto()
    WAIT = auto()
    UNINITIALIZED = auto()
    BARRIER = auto()
    ALIGNMENT = auto()
    LOWERING = auto()
    """The PTX computes something else than its IR means."""
    UNDEFINED = auto()
    """Any other undefined behaviour. It is the one kind that does not fail a run."""


@dataclass(frozen=True)
class Hazard(Finding):
    """`line` is that of the access that came second, and `other_line` that of the first."""

    kind: Kind = Kind.UNDEFINED
    other_line: int | None = None

    @property
    def key(self) -> tuple[Kind, str, frozenset[int | None]]:
        """A run keeps one of each kind, title and pair of lines."""
        return self.kind, self.message.partition(":")[0], frozenset((self.line, self.other_line))

    @property
    def fails(self) -> bool:
        return self.kind != Kind.UNDEFINED


@dataclass(frozen=True)
class Conflict:
    """One warp's access to shared memory: the worst of its line."""

    addresses: tuple[int, ...]
    """Of each of the 32 lanes, in bytes; -1 for a lane that takes no part."""
    size: int
    wavefronts: int
    ideal: int


@dataclass(frozen=True)
class Counters:
    """Of one line of the source, over a whole run. Line 0 has what belongs to no line."""

    line: int
    instructions: int = 0
    """Each counts once for each warp that runs it."""
    thread_instructions: int = 0
    divergent: int = 0
    """Instructions that a warp ran while other lanes of it were on another path."""
    shared_requests: int = 0
    shared_wavefronts: int = 0
    shared_ideal: int = 0
    global_requests: int = 0
    global_sectors: int = 0
    global_ideal: int = 0
    """The sectors that the bytes asked for would fill."""
    tensor_flops: int = 0
    conflict: Conflict | None = None
