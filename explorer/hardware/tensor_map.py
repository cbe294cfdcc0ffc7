"""Tensor maps: their settings, and what the CUDA driver accepts. MLIR's verifier is no guide."""

import math
from dataclasses import dataclass
from typing import Any

from explorer.ir.types import Sizes, Type, TypeKind, type_of, written_type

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


def objections(wanted: TensorMap, element: str, tensor: Sizes = ()) -> list[str]:
    """Why `cuTensorMapEncodeTiled` would refuse this over a dense, row-major tensor."""
    box, size, width = wanted.box, element_bytes(element), SWIZZLES[wanted.swizzle]
    row, whole, is_plain = box[-1] * size, math.prod(box) * size, wanted.interleave == "none"
    tensor_row = (tensor[-1] or 0) * size if len(tensor) > 1 else 0
    alignment = 32 if wanted.interleave == "interleave_32b" else 16
    unfit = next((length for length in box if not 0 < length <= 256), None)
    # Whether each limit is broken, and what to say then.
    limits = (
        (len(box) > 5, f"the box has rank {len(box)}; TMA takes up to 5, so merge dimensions"),
        (
            unfit is not None,
            f"the box has a size of {unfit}; TMA takes 1 to 256, so copy a larger tile in parts",
        ),
        (
            row % 16,
            f"the box row is {row} bytes; TMA needs a multiple of 16, "
            f"so make the last size a multiple of {16 // size}",
        ),
        (
            is_plain and 0 < width < row,
            f"the box row is {row} bytes, wider than {wanted.swizzle}; make the last size "
            f"at most {width // size}, or choose another swizzle",
        ),
        (
            tensor_row % alignment,
            f"the tensor's row is {tensor_row} bytes; TMA needs a multiple of {alignment}, "
            f"so pad its last size to a multiple of {alignment // size}",
        ),
        (
            not is_plain and len(box) < 3,
            f"{wanted.interleave} needs rank 3 or more; use interleave = none",
        ),
        (
            wanted.oob == "nan" and not type_of(element).is_float,
            f"oob = nan needs a floating-point element, not {element}; use oob = zero",
        ),
        (
            whole > _SHARED_BYTES,
            f"the box is {whole} bytes, and shared memory has {_SHARED_BYTES}; shrink it",
        ),
    )
    return [objection for is_broken, objection in limits if is_broken]
