"""Which lane of a warp holds which element of a matrix, by the PTX ISA.

A layout is the row and the column of every element that a lane holds. Each is indexed by the lane
and then as MLIR's vector is, whose rows are lowered to PTX's registers in order.
"""

import numpy as np

from explorer.hardware.model import WARP, WARPGROUP, WGMMA_ROWS

Layout = tuple[np.ndarray, ...]

MMA_SHAPES = {
    "f16": ("m16n8k8", "m16n8k16"),
    "bf16": ("m16n8k8", "m16n8k16"),
    "f32": ("m16n8k4", "m16n8k8"),
    "f64": ("m8n8k4", "m16n8k4", "m16n8k8", "m16n8k16"),
    "i8": ("m8n8k16", "m16n8k16", "m16n8k32"),
    "i4": ("m8n8k32", "m16n8k32", "m16n8k64"),
}
"""Those that PTX has for each type of A. MLIR's verifier passes any multiple of 8x8."""

_GROUP, _PLACE = np.divmod(np.arange(WARP)[:, None, None], 4)
"""PTX's groupID and threadID_in_group."""


def mma_layouts(m: int, k: int, width: int) -> tuple[Layout, ...]:
    """Of A, B and C in `mma.m{m}n8k{k}`, where a register of A or B holds `width` elements."""
    down, deep = m // 8, k // (4 * width)
    a, b, c = (np.arange(count)[:, None] for count in (down * deep, deep, down))
    along = _PLACE * width + np.arange(width)
    places = (
        (_GROUP + 8 * (a % down), a // down * 4 * width + along),
        (b * 4 * width + along, _GROUP),
        (_GROUP + 8 * c, 2 * _PLACE + np.arange(2)),
    )
    return tuple(np.broadcast_arrays(*pair) for pair in places)


def ldmatrix_layout(width: int, is_transposed: bool) -> Layout:
    """Of one tile, as it lies in shared memory: 8 rows of 16 bytes."""
    places = _GROUP, _PLACE * width + np.arange(width)
    return np.broadcast_arrays(*(places[::-1] if is_transposed else places))


def accumulator_layout(
    threads: np.ndarray, shape: tuple[int, ...], pitch: int = WGMMA_ROWS
) -> Layout:
    """Of wgmma, for some threads of a warpgroup. Tiles lie `pitch` rows apart."""
    tile, register = np.divmod(np.arange(shape[0] * shape[1] // WARPGROUP), shape[1] // 2)
    warp, lane = np.divmod(threads[:, None], WARP)
    row = pitch * tile + 16 * warp + lane // 4 + register // 2 % 2 * 8
    return row, register // 4 * 8 + lane % 4 * 2 + register % 2
