"""Where wgmma finds an operand in shared memory, by the PTX ISA's "Shared Memory Matrix Layout"."""

import functools
from typing import NamedTuple

import numpy as np

from explorer.hardware.tensor_map import swizzled

PIECE = 16
"""Bytes that stay together under any swizzle."""
_WIDTHS = PIECE, 128, 64, 32
"""By the descriptor's top two bits. No swizzle is as one of a single piece."""


class MatrixDescriptor(NamedTuple):
    """All in bytes."""

    start: int
    leading: int
    stride: int
    pattern_start: int
    """The base offset: how far past a multiple of 1,024 the swizzle's pattern starts."""
    width: int

    @staticmethod
    def of(word: int) -> "MatrixDescriptor":
        start, leading, stride = ((word >> bit & 0x3FFF) * PIECE for bit in (0, 16, 32))
        return MatrixDescriptor(start, leading, stride, (word >> 49 & 7) * 128, _WIDTHS[word >> 62])


@functools.lru_cache(2048)
def piece_addresses(word: int, lines: int, pieces: int, is_transposed: bool) -> np.ndarray:
    """Of each piece of each line, in that order. A line runs along K, or if it is transposed,
    along M or N."""
    start, leading, stride, pattern_start, width = MatrixDescriptor.of(word)
    line, piece = np.ogrid[:lines, :pieces]
    if width == PIECE:
        down, across = (leading, stride) if is_transposed else (stride, leading)
    else:
        down, across = stride, leading if is_transposed else width
    span, within = np.divmod(piece * PIECE, width)
    plain = start + line // 8 * down + line % 8 * width + span * across + within
    return (swizzled(plain - pattern_start, width) + pattern_start).ravel()
