"""Tensor maps: their settings, and what the CUDA driver accepts. MLIR's verifier is no guide."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from explorer.ir.types import Type, TypeKind, type_of, written_type

SWIZZLES = {"none": 0, "swizzle_32b": 32, "swizzle_64b": 64, "swizzle_128b": 128}
L2_PROMOTIONS = ("none", "l2promo_64b", "l2promo_128b", "l2promo_256b")
OOB_FILLS = ("zero", "nan")
INTERLEAVES = ("none", "interleave_16b", "interleave_32b")
SETTINGS = {
    "swizzle": tuple(SWIZZLES),
    "l2promo": L2_PROMOTIONS,
    "oob": OOB_FILLS,
    "interleave": INTERLEAVES,
}

BOX = "explorer.box"
"""The attribute that holds a box with static sizes."""
DYNAMIC = -(2**63)
"""In a static box: take the next operand. It is MLIR's `ShapedType::kDynamic`."""

_SHARED_BYTES = 228 * 1024


@dataclass(frozen=True)
class TensorMap:
    """A TMA descriptor's type. `box` is outermost first, as in MLIR."""

    box: tuple[int, ...]
    swizzle: str
    l2promo: str
    oob: str
    interleave: str


def element_bytes(element: str) -> int:
    return type_of(element).scalar_size


def swizzled(addresses: Any, width: int) -> Any:
    """The number of each 16-byte piece is xored with that of its 128-byte line. It takes one
    address, or an array."""
    return addresses ^ (addresses >> 7 & max(width // 16 - 1, 0)) << 4


def is_descriptor(type_: Type) -> bool:
    is_named = type_.name in ("!nvgpu.tensormap.descriptor", "")
    return is_named and type_.fields.keys() == {"tensor", *SETTINGS}


def tile_of(descriptor: Type) -> Type:
    """The memref in the type of a tensor map, or of a warpgroup's descriptor."""
    return written_type(descriptor.fields["tensor"])


def read_descriptor(type_: Type) -> tuple[TensorMap, str] | None:
    """A descriptor whose box has known sizes, and its element type."""
    tile = tile_of(type_) if is_descriptor(type_) else None
    if tile is None or tile.kind is not TypeKind.MEMREF or min(tile.shape, default=-1) < 0:
        return None
    return TensorMap(tile.shape, *(type_.fields[key] for key in SETTINGS)), tile.element.text


@dataclass(frozen=True)
class _Facts:
    map: TensorMap
    element: str
    tensor_row: int | None
    """In bytes, where it is known and there is more than one."""

    @property
    def row(self) -> int:
        return self.map.box[-1] * element_bytes(self.element)

    @property
    def size(self) -> int:
        return math.prod(self.map.box) * element_bytes(self.element)

    @property
    def alignment(self) -> int:
        return 32 if self.map.interleave == "interleave_32b" else 16

    def elements(self, size: int) -> int:
        return size // element_bytes(self.element)


# What breaks each limit, and what to say then.
_LIMITS: tuple[tuple[Callable[[_Facts], object], Callable[[_Facts], str]], ...] = (
    (
        lambda f: len(f.map.box) > 5,
        lambda f: f"the box has rank {len(f.map.box)}; TMA takes up to 5, so merge dimensions",
    ),
    (
        lambda f: not all(0 < size <= 256 for size in f.map.box),
        lambda f: (
            f"the box has a size of {max(f.map.box, key=lambda n: not 0 < n <= 256)}; "
            "TMA takes 1 to 256, so copy a larger tile in parts"
        ),
    ),
    (
        lambda f: f.row % 16,
        lambda f: (
            f"the box row is {f.row} bytes; TMA needs a multiple of 16, "
            f"so make the last size a multiple of {f.elements(16)}"
        ),
    ),
    (
        lambda f: f.map.interleave == "none" and 0 < SWIZZLES[f.map.swizzle] < f.row,
        lambda f: (
            f"the box row is {f.row} bytes, wider than {f.map.swizzle}; make the last size "
            f"at most {f.elements(SWIZZLES[f.map.swizzle])}, or choose another swizzle"
        ),
    ),
    (
        lambda f: f.tensor_row and f.tensor_row % f.alignment,
        lambda f: (
            f"the tensor's row is {f.tensor_row} bytes; TMA needs a multiple of "
            f"{f.alignment}, so pad its last size to a multiple of {f.elements(f.alignment)}"
        ),
    ),
    (
        lambda f: f.map.interleave != "none" and len(f.map.box) < 3,
        lambda f: f"{f.map.interleave} needs rank 3 or more; use interleave = none",
    ),
    (
        lambda f: f.map.oob == "nan" and not type_of(f.element).is_float,
        lambda f: f"oob = nan needs a floating-point element, not {f.element}; use oob = zero",
    ),
    (
        lambda f: f.size > _SHARED_BYTES,
        lambda f: f"the box is {f.size} bytes, and shared memory has {_SHARED_BYTES}; shrink it",
    ),
)


def objections(wanted: TensorMap, element: str, tensor: tuple[int | None, ...] = ()) -> list[str]:
    """Why `cuTensorMapEncodeTiled` would refuse this over a dense, row-major tensor."""
    row = tensor[-1] * element_bytes(element) if len(tensor) > 1 and tensor[-1] else None
    facts = _Facts(wanted, element, row)
    return [say(facts) for is_broken, say in _LIMITS if is_broken(facts)]
