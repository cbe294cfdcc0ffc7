"""The pictures, as frozen data. `web/static/picture/` draws each from its JSON."""

from dataclasses import dataclass
from enum import StrEnum, auto

from explorer.ir.types import Sizes


class Verdict(StrEnum):
    KNOWN = auto()
    REFUSED = auto()
    UNKNOWN = auto()


class Direction(StrEnum):
    NONE = ""
    LOAD = auto()
    STORE = auto()


@dataclass(frozen=True)
class Landing:
    """Where a box lands in shared memory under one swizzle."""

    verdict: Verdict
    reasons: tuple[str, ...]
    pieces: tuple[int, ...]
    """The place of each 16-byte piece, until the pattern repeats."""
    fitting_row: int | None
    """A last size of the box that would make the landing known."""


@dataclass(frozen=True)
class Descriptor:
    name: str
    element: str
    element_bytes: int
    """0 for an element that TMA lacks."""
    box: Sizes
    tensor: Sizes
    tensor_from: str
    corner: Sizes
    """The copy's coordinates."""
    coordinates: tuple[str, ...]
    """Their names."""
    copy: Direction
    copy_line: int
    settings: dict[str, str]
    choices: dict[str, tuple[str, ...]]
    landings: dict[str, Landing]
    warnings: tuple[str, ...]
    kind: str = "descriptor"


@dataclass(frozen=True)
class Fragment:
    """A matrix that is spread over the lanes of a warp."""

    role: str
    value: str
    element: str
    shape: tuple[int, int]
    places: tuple[tuple[tuple[int, int], ...], ...]
    """For each lane, the row and the column of each element of its vector."""
    width: int
    """The elements in a row of that vector."""
    first_row: int = 0
    """The row of the vector that `places` starts at."""
    first_supplier: int | None = None
    """For ldmatrix: the lane that gives the address of row 0."""


@dataclass(frozen=True)
class Lanes:
    title: str
    fragments: tuple[Fragment, ...]
    notes: tuple[str, ...] = ()
    warnings: tuple[str, ...] = ()
    kind: str = "lanes"


@dataclass(frozen=True)
class Tile:
    """A cooperative matrix."""

    role: str
    value: str
    element: str
    shape: tuple[int, int]
    details: str


@dataclass(frozen=True)
class Access:
    verb: Direction
    tile: Tile
    element_bytes: int
    pointer: str
    pointee: str
    pointee_bytes: int
    stride: int | None
    """In pointees."""
    stride_name: str
    by_columns: bool | None
    notes: tuple[str, ...] = ()
    warnings: tuple[str, ...] = ()
    kind: str = "access"


@dataclass(frozen=True)
class Product:
    tiles: tuple[Tile, ...]
    """A, B, C and the result."""
    notes: tuple[str, ...] = ()
    warnings: tuple[str, ...] = ()
    kind: str = "product"


Picture = Descriptor | Lanes | Access | Product
