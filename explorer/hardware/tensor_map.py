"""Tensor maps: their settings, and what the CUDA driver accepts. MLIR's verifier is no guide."""

import math
import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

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
    bits = re.search(r"\d+", element)
    return max(int(bits[0]) // 8, 1) if bits else 8


def swizzled(addresses: Any, width: int) -> Any:
    """The number of each 16-byte piece is xored with that of its 128-byte line. It takes one
    address, or an array."""
    return addresses ^ (addresses >> 7 & max(width // 16 - 1, 0)) << 4


def read_descriptor(type_: str) -> tuple[TensorMap, str] | None:
    """A printed `!nvgpu.tensormap.descriptor`, and its element type."""
    tile = re.match(r"!nvgpu\.tensormap\.descriptor<tensor = memref<((?:\d+x)+)(\w+)", type_)
    if tile is None:
        return None
    settings = dict(re.findall(r"(\w+) = (\w+)", type_))
    options = (settings[key] for key in SETTINGS)
    return TensorMap(tuple(map(int, tile[1].split("x")[:-1])), *options), tile[2]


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
        lambda f: f.map.oob == "nan" and not re.match(r"[bt]?f\d", f.element),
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
