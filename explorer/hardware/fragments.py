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
    "i1": ("m8n8k128", "m16n8k128", "m16n8k256"),
    **dict.fromkeys(("f8E4M3FN", "f8E5M2"), ("m16n8k16", "m16n8k32")),
}
"""Those that PTX has for each type of A. MLIR's verifier passes any multiple of 8x8."""
SPARSE_SHAPES = {
    **dict.fromkeys(("f16", "bf16"), ("m16n8k16", "m16n8k32")),
    "f32": ("m16n8k8", "m16n8k16"),
    "i8": ("m16n8k32", "m16n8k64"),
    "i4": ("m16n8k64", "m16n8k128"),
    **dict.fromkeys(("f8E4M3FN", "f8E5M2"), ("m16n8k64",)),
}
_WMMA_SHAPES = "m16n16k16", "m8n32k16", "m32n8k16"
WMMA_SHAPES = {
    **dict.fromkeys(("f16", "bf16", "i8"), _WMMA_SHAPES),
    "f32": ("m16n16k8",),
    "f64": ("m8n8k4",),
    "i4": ("m8n8k32",),
    "i1": ("m8n8k128",),
}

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


def quad_pair_layouts(a_by_rows: bool, b_by_rows: bool, c_bits: int) -> tuple[Layout, ...]:
    """Of `mma.m8n8k4` on f16, which is four products. A first index says which."""
    lane, i, j = np.arange(WARP)[:, None], np.arange(4), np.arange(8)
    which, own, high = lane // 4 % 4, lane % 4, lane // 16 * 4
    wide = high + (lane & 1) + (j & 2), (j & 5) + (lane & 2)
    places = (
        (high + own, i) if a_by_rows else (high + i, own),
        (own, high + i) if b_by_rows else (i, high + own),
        (high + own, j) if c_bits == 16 else wide,
    )
    return tuple(np.broadcast_arrays(which, *pair) for pair in places)


def selectors(k: int, bits: int) -> int:
    """How many sparsity selectors a sparse product has. Its A holds half of a depth of `k`."""
    return 16 // _chunks(k, bits)


def _chunks(k: int, bits: int) -> int:
    """Of a row. Four bits of metadata say which half of a chunk is not zero."""
    return k * bits // (64 if bits >= 16 else 32)


def sparse_chunks(metadata: np.ndarray, k: int, bits: int, selector: int) -> np.ndarray:
    """From a word for each lane, the four bits of each chunk of each row of each warp."""
    chunks = _chunks(k, bits)
    row, chunk = np.ogrid[:16, :chunks]
    if bits >= 16:
        lane, shift = chunk // 4, chunk % 4 * 4 + row // 8 * 16
    else:
        lane, shift = chunk // 8 * 2 + row // 8, chunk % 8 * 4
    lane = row % 8 * 4 + selector * chunks // 4 + lane
    return metadata.reshape(-1, WARP)[:, lane].astype("i8") >> shift & 15


def sparse_columns(chunks: np.ndarray, bits: int) -> np.ndarray:
    """The column that each element of a sparse A stands in. Each half of a chunk's bits names one
    of its quarters, which is an element, a pair of 4-bit ones, or half of a tf32."""
    quarters = np.stack([chunks & 3, chunks >> 2], -1) + 4 * np.arange(chunks.shape[-1])[:, None]
    if bits == 32:
        return quarters[..., 0] // 2
    columns = 2 * quarters[..., None] + np.arange(2) if bits == 4 else quarters
    return columns.reshape(*chunks.shape[:-1], -1)


def meaningless_chunks(chunks: np.ndarray, bits: int, is_ordered: bool) -> np.ndarray:
    first, second = chunks & 3, chunks >> 2
    if bits == 32:
        return (chunks != 0b0100) & (chunks != 0b1110)
    return first >= second if is_ordered else first == second


def wmma_layout(role: str, rows: int, columns: int, bits: int) -> Layout:
    """PTX leaves it open, and gives only the number of registers. This one is mma's, block by
    block."""
    if role == "b":
        return wmma_layout("a", columns, rows, bits)[::-1]
    width = max(32 // bits, 1) if role == "a" else 2
    return mma_layouts(rows, columns, width)[0]


def ldmatrix_layout(width: int, is_transposed: bool) -> Layout:
    """Of one tile, as it lies in shared memory: 8 rows of 16 bytes."""
    places = _GROUP, _PLACE * width + np.arange(width)
    return np.broadcast_arrays(*(places[::-1] if is_transposed else places))


def warpgroup_a_layout(width: int) -> Layout:
    """Of wgmma's A in registers. Each warp holds 16 rows, as for mma."""
    row, column = mma_layouts(16, 8 * width, width)[0]
    return np.concatenate([row + 16 * warp for warp in range(4)]), np.concatenate([column] * 4)


def accumulator_layout(threads: np.ndarray, shape: tuple[int, ...]) -> Layout:
    """Of wgmma, for some threads of a warpgroup. More than 64 rows are tiles of 64."""
    tile, register = np.divmod(np.arange(shape[0] * shape[1] // WARPGROUP), shape[1] // 2)
    warp, lane = np.divmod(threads[:, None], WARP)
    row = WGMMA_ROWS * tile + 16 * warp + lane // 4 + register // 2 % 2 * 8
    return row, register // 4 * 8 + lane % 4 * 2 + register % 2
