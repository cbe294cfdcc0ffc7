"""Where a kernel's variables lie, and what an address in each state space means.

Global, constant and parameter addresses are those of `memory.py`. Shared and local ones are small
offsets, and a generic address of theirs lies in a window below all buffers.
"""

from dataclasses import dataclass, field

from explorer.errors import InputError
from explorer.ir.ptx import Variable

SHARED_WINDOW, LOCAL_WINDOW, WINDOW_BYTES = 2**33, 2**34, 2**32
RANK_SHIFT = 24
"""A shared address has its block's rank in the cluster above this bit."""
PAGE = 1024
"""Each shared variable starts on one and has a gap after it, so an overrun is seen."""
MOST_STATIC_SHARED, MOST_SHARED, MOST_LOCAL = 48 * 1024, 227 * 1024, 512 * 1024


@dataclass(frozen=True)
class Region:
    name: str
    start: int
    size: int


@dataclass
class Layout:
    offsets: dict[Variable, int] = field(default_factory=dict)
    """Of the shared variables, the local ones, and the parameters of kernels and of calls."""
    static: list[Region] = field(default_factory=list)
    frame_bytes: int = 0
    parameter_bytes: int = 0
    static_bytes: int = 0

    @property
    def dynamic_start(self) -> int:
        end = self.static[-1].start + self.static[-1].size + 16 if self.static else PAGE
        return end + -end % PAGE

    def add_shared(self, variable: Variable) -> None:
        self.offsets[variable] = start = self.dynamic_start
        self.static.append(Region(variable.name, start, variable.size))
        self.static_bytes += variable.size
        if self.static_bytes > MOST_SHARED:
            message = f"the shared variables take {self.static_bytes:,} bytes"
            raise InputError(f"{message}; a block can have {MOST_SHARED:,}", variable.line)

    def add_local(self, variable: Variable) -> None:
        self.offsets[variable] = start = _aligned(self.frame_bytes, variable)
        self.frame_bytes = start + variable.size
        if self.frame_bytes > MOST_LOCAL:
            message = f"the local variables take {self.frame_bytes:,} bytes"
            raise InputError(f"{message}; a thread can have {MOST_LOCAL:,}", variable.line)

    def add_parameter(self, variable: Variable) -> None:
        self.offsets[variable] = start = _aligned(self.parameter_bytes, variable)
        self.parameter_bytes = start + variable.size
        if self.parameter_bytes > 32_764:
            raise InputError("a kernel's parameters may take 32,764 bytes", variable.line)


def _aligned(offset: int, variable: Variable) -> int:
    return offset + -offset % max(variable.alignment, 16)
