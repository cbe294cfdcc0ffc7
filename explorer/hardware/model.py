"""What a row of the table of GPU ops can say."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from enum import Enum, StrEnum, auto
from functools import cached_property
from typing import Any, NamedTuple

from explorer.hardware.arches import ARCHES
from explorer.ir.attributes import segments
from explorer.ir.read.generic import Definitions
from explorer.ir.read.listed import ListedOp
from explorer.ir.tree import Op

WARP, WARPGROUP = 32, 128
WGMMA_ROWS, WGMMA_DEPTH_BYTES = 64, 32
"""Of one instruction."""
TF32_MASK = 0xFFFFE000
"""The bits of an f32 that tensor cores read."""


class Role(StrEnum):
    """It gives an op's node its shape."""

    TENSOR = auto()
    TMA = auto()
    BARRIER = auto()
    OP = auto()


class Team(Enum):
    """The threads that take an op together."""

    THREAD = auto()
    RUNNING_LANES = auto()
    """Those of a subgroup that have not ended."""
    SUBGROUP = auto()
    WARPGROUP = auto()
    BLOCK = auto()
    CLUSTER = auto()


class Figure(Enum):
    """An op's picture. One that has a descriptor shows that, and needs none."""

    MMA_LANES = auto()
    LOADED_LANES = auto()
    ACCESS = auto()
    PRODUCT = auto()


class Operands(NamedTuple):
    """By their meaning. Each is a name in generic form, an id in a listing, and None if absent."""

    source: Any = None
    second_source: Any = None
    target: Any = None
    """The memory that the op reads, and that it writes."""
    viewed: Any = None
    """The memory that its result stands for."""
    indices: tuple[Any, ...] = ()
    descriptor: Any = None
    barrier: Any = None
    slot: Any = None
    count: Any = None
    multicast: Any = None
    predicate: Any = None
    matrix: Any = None
    stride: Any = None
    column_major: Any = None


@dataclass(frozen=True)
class Context:
    """What lint knows beside the op."""

    definitions: Definitions
    block: tuple[int, ...] = ()
    """The threads of a block, if the launch or the kernel states them."""
    is_alone: bool = False
    """Whether no host code launches the kernel, so that its buffers are NumPy's arrays."""


Lint = Callable[[Op, Context], Iterable[str]]


@dataclass(frozen=True)
class GpuOp:
    role: Role = Role.OP
    operands: str = ""
    """Fields of `Operands`, in the order of the generic form. `_` skips one."""
    printed: str = ""
    """Their order in the custom form, if it is another. Square brackets hold one each."""
    label: Callable[[ListedOp, "GpuOp"], str] | None = None
    """The last line of its node."""
    figure: Figure | None = None
    team: Team = Team.THREAD
    arches: tuple[str, ...] = ARCHES
    """Those that have it."""
    on_host: bool = False
    has_effects: bool = True
    waits: bool = False
    """For the copies on its barrier; or, if it has none, for those before it."""
    lint: Lint | None = None
    """What a driver would reject, or a specification forbids. It may see the IR after folding."""
    doubt: Lint | None = None
    """What is legal, but seldom meant. It sees the same."""
    miscompiled: Lint | None = None
    """How MLIR lowers it wrongly. It sees the IR as it is."""

    @cached_property
    def _names(self) -> list[str]:
        return self.operands.split()

    def has(self, operand: str) -> bool:
        return operand in self._names

    def operands_of(self, op: Op) -> Operands:
        names = self._names
        if isinstance(op, ListedOp) and not op.lines[0].is_generic:
            names, groups = self.printed.split() or names, op.operand_groups
        elif not (groups := segments(op, op.operands)):
            groups = [op.operands[index:] for index in range(len(names))]
        found = {
            name: tuple(group) if name == "indices" else group[0]
            for name, group in zip(names, groups, strict=False)
            if group and name != "_"
        }
        return Operands(**found)  # pyright: ignore[reportArgumentType]
