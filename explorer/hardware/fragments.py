"""Which lane of a warp holds which element of a matrix, by the PTX ISA.

A layout is the row and the column of every element that a lane holds. Each is indexed by the lane
and then as MLIR's vector is, whose rows are lowered to PTX's registers in order.
"""

import numpy as np

Layout = tuple[np.ndarray, ...]

_GROUP, _PLACE = np.divmod(np.arange(32)[:, None, None], 4)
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
    return tuple(np.broadcast_arrays(*one) for one in places)


def ldmatrix_layout(width: int, is_transposed: bool) -> Layout:
    """Of one tile, as it lies in shared memory: 8 rows of 16 bytes."""
    places = _GROUP, _PLACE * width + np.arange(width)
    return np.broadcast_arrays(*(places[::-1] if is_transposed else places))
