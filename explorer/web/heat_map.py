"""An output as a grid of cells, for `static/heat/` to draw, and as text."""

import math
from dataclasses import dataclass

import numpy as np

from explorer.run.result import Output

MOST_CELLS = 128
"""Along each side."""
SHADES = 250
BELOW, ABOVE, NAN, WRONG, EMPTY = range(SHADES + 1, SHADES + 6)
"""Shades that are no place on the scale. The first two are the infinities."""
_SHORT_ROW = 16


@dataclass(frozen=True)
class HeatMap:
    """Each cell shows one real element of those that it stands for. Lists go by rows."""

    name: str
    shape: tuple[int, ...]
    rows: int
    columns: int
    block: tuple[int, int]
    """The rows and columns of elements that a cell stands for."""
    indices: list[int]
    """Into the flat output."""
    shades: list[int]
    values: list[str]
    expected: list[str]
    low: str
    high: str
    """Of the finite values; empty if there are none."""
    counts: dict[str, int]
    """Of the elements in the whole output that are off the scale."""


def texts(values: np.ndarray) -> list[str]:
    """The fewest digits that tell each value from its neighbours. f16 is read as f32, or 65504
    would be 6.55e+04."""
    wide = {"f2": "f4", "b1": "u1"}.get(values.dtype.str[1:], values.dtype)
    return values.astype(wide).astype(str).ravel().tolist()


def row_length(shape: tuple[int, ...]) -> int:
    """Leading dimensions are merged, and a long vector is wrapped into rows."""
    if len(shape) > 1:
        return shape[-1]
    size = math.prod(shape)
    return min(size, max(_SHORT_ROW, 2 ** math.ceil(math.log2(size) / 2)))


def heat_map(output: Output) -> HeatMap:
    flat, width = output.values.reshape(-1), row_length(output.values.shape)
    wrong = np.zeros(flat.size, bool) if output.wrong is None else output.wrong.reshape(-1)
    is_finite = np.isfinite(flat)
    finite = flat if is_finite.all() else flat[is_finite]
    ends = np.array([finite.min(), finite.max()] if finite.size else [], flat.dtype)
    kinds = {"wrong": wrong, "NaN": np.isnan(flat)}
    kinds |= {"+inf": flat == np.inf, "-inf": flat == -np.inf}
    rank = np.isin(flat, ends).astype("i1")
    for mark, places in enumerate(reversed(kinds.values()), 2):
        rank[places] = mark
    picked, block = _picked(rank, width)
    at = np.maximum(picked.ravel(), 0)
    marks = [picked.ravel() < 0, *(places[at] for places in kinds.values())]
    shades = np.select(marks, [EMPTY, WRONG, NAN, ABOVE, BELOW], _shades(flat[at], ends))
    low, high = texts(ends) or ["", ""]
    return HeatMap(
        output.name,
        output.values.shape,
        len(picked),
        picked.shape[1],
        block,
        at.tolist(),
        shades.tolist(),
        texts(flat[at]),
        [] if output.expected is None else texts(output.expected.reshape(-1)[at]),
        low,
        high,
        {name: count for name, places in kinds.items() if (count := int(places.sum()))},
    )


def _picked(rank: np.ndarray, width: int) -> tuple[np.ndarray, tuple[int, int]]:
    """For each cell, the first element of the highest rank; -1 past the end of a vector."""
    height = -(-rank.size // width)
    tall, wide = -(-height // MOST_CELLS), -(-width // MOST_CELLS)
    rows, columns = -(-height // tall), -(-width // wide)
    grid = np.pad(rank, (0, rows * tall * width - rank.size), constant_values=-1)
    grid = np.pad(grid.reshape(-1, width), ((0, 0), (0, -width % wide)), constant_values=-1)
    blocks = grid.reshape(rows, tall, columns, wide).swapaxes(1, 2).reshape(rows, columns, -1)
    down, across = np.divmod(blocks.argmax(axis=2), wide)
    row, column = np.indices((rows, columns))
    indices = (row * tall + down) * width + column * wide + across
    return np.where(indices < rank.size, indices, -1), (tall, wide)


def _shades(values: np.ndarray, ends: np.ndarray) -> np.ndarray:
    if not ends.size or ends[0] == ends[1]:
        return np.full(values.size, SHADES // 2)
    both = np.append(values, ends)
    with np.errstate(all="ignore"):
        if both.dtype.kind == "f":  # scaled first, as the span of f64 can overflow
            both = both.astype("f8") / np.abs(ends.astype("f8")).max()
        else:  # these wrap, and so keep a difference that a float would round away
            both = both.astype("u8")
        share = (both[:-2] - both[-2]) / (both[-1] - both[-2])
    return np.rint(np.nan_to_num(share).clip(0, 1) * SHADES).astype(int)
