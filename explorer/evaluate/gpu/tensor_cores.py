"""What ldmatrix, mma.sync and the warpgroup ops mean, however MLIR lowers them."""

from __future__ import annotations

import functools
from typing import TYPE_CHECKING

import numpy as np

from explorer.evaluate.gpu.copies import start_of
from explorer.evaluate.gpu.table import each_lane, kernel_op
from explorer.evaluate.ops.composites import filled
from explorer.evaluate.ops.memrefs import Memref, check_bounds, locate
from explorer.evaluate.values import Array, Value, numbers, words
from explorer.hardware.alignment import ROW_ALIGNMENT
from explorer.hardware.fragments import (
    Layout,
    accumulator_layout,
    ldmatrix_layout,
    meaningless_chunks,
    mma_layouts,
    selectors,
    sparse_chunks,
    sparse_columns,
)
from explorer.hardware.model import TF32_MASK, WARP, WARPGROUP, WGMMA_ROWS
from explorer.hardware.tensor_map import SWIZZLES, read_descriptor, swizzled, tile_of
from explorer.ir.attributes import integer, integers, is_set
from explorer.ir.tree import Op
from explorer.ir.types import NoSemanticsError, Type, type_of

if TYPE_CHECKING:
    from explorer.evaluate.gpu.threads import Threads

_F32 = type_of("f32")
_DEFAULT_WAIT_GROUP = 1


@kernel_op("nvgpu.ldmatrix")
def _ldmatrix(threads: Threads, op: Op, whole: Value, *indices: Value) -> Value:
    """Lanes 8i to 8i + 7 give the rows of tile i, each of 16 bytes."""
    tiles, element, everyone = integer(op, "numTiles"), op.types[0].element, threads.mask
    threads.mask = everyone & (threads.thread % WARP < 8 * tiles)
    rows = np.broadcast_to(locate(threads, op.operand_types[0], whole, indices), threads.lanes)
    threads.fault(
        rows % ROW_ALIGNMENT != 0,
        lambda _: "a misaligned access: a row must start at a multiple of 16 bytes",
    )
    threads.mask = everyone
    row, column = ldmatrix_layout(op.types[0].shape[1], is_set(op, "transpose"))
    starts = rows.reshape(-1, WARP)[:, 8 * np.arange(tiles)[:, None] + row]
    addresses = starts + column * element.size
    return threads.load(addresses.reshape(threads.lanes, tiles, -1), element)


def _factors(value: Value, type_: Type) -> Array:
    """Given f32, tensor cores read tf32: the low 13 bits are ignored."""
    if type_.scalar in ("f32", "tf32"):
        return numbers(Value(value.bits & TF32_MASK), _F32)
    return numbers(value, type_, not type_.is_unsigned).astype("f8", copy=False)


def _accumulated(exact: Array, type_: Type) -> Array:
    return words(exact if type_.is_float else exact.clip(-(2**31), 2**31 - 1).astype("i8"), type_)


def _whole(threads: Threads, fragments: Array, layout: Layout) -> Array:
    """The matrix of each warp."""
    rows, columns = layout
    matrices = np.zeros((threads.lanes // WARP, rows.max() + 1, columns.max() + 1))
    each = np.broadcast_to(fragments, (threads.lanes, *fragments.shape[1:]))
    matrices[:, rows, columns] = each.reshape(-1, *rows.shape)
    return matrices


def _sparse_columns(threads: Threads, op: Op, metadata: Value, k: int) -> Array:
    bits, selector = op.operand_types[0].bits, integer(op, "sparsitySelector")
    if selector >= selectors(k, bits):
        raise NoSemanticsError(f"a sparsitySelector of {selector} at a depth of {k}")
    low, high = each_lane(threads, metadata).T
    chunks = sparse_chunks(low | high << 16, k, bits, selector)
    is_wrong = meaningless_chunks(chunks, bits, is_ordered=False).any((1, 2))
    threads.undefined(is_wrong.repeat(WARP), "the sparsity metadata has no meaning")
    return sparse_columns(chunks, bits)


@kernel_op("nvgpu.mma.sync nvgpu.mma.sp.sync")
def _mma_sync(
    threads: Threads, op: Op, a: Value, b: Value, c: Value, metadata: Value | None = None
) -> Value:
    (m, n, k), types = integers(op, "mmaShape"), op.operand_types
    (count, width), held = types[0].shape, k // 2 if metadata else k
    if count * width * WARP != m * held or n != 8 or (metadata and (m != 16 or count > 4)):
        raise NoSemanticsError(f"{op.name} of shape {m}x{n}x{k}")
    _, b_layout, c_layout = mma_layouts(m, k, width)
    left = _whole(threads, _factors(a, types[0]), mma_layouts(m, held, width)[0])
    right = _whole(threads, _factors(b, types[1]), b_layout)
    sums = _whole(threads, numbers(c, types[2]), c_layout)
    if metadata:
        warps = np.arange(len(right))[:, None, None]
        sums += (left[..., None] * right[warps, _sparse_columns(threads, op, metadata, k)]).sum(2)
    else:
        sums += left @ right
    result = _accumulated(sums[:, c_layout[0], c_layout[1]], types[2])
    return Value(result.reshape(threads.lanes, *types[2].shape))


@kernel_op("nvgpu.warpgroup.mma.init.accumulator")
def _accumulator(threads: Threads, op: Op) -> Value:
    return filled(threads, np.zeros(1, "u8"), op.types[0])


@kernel_op("nvgpu.warpgroup.generate.descriptor")
def _descriptor(threads: Threads, op: Op, whole: Value, _: Value) -> Value:
    """The tile's start; and the bytes of a row and the number of rows of the map's box."""
    found = read_descriptor(op.operand_types[1])
    if found is None or not (width := SWIZZLES[found[0].swizzle]):
        raise NoSemanticsError("a wgmma descriptor without a swizzle")
    start = start_of(threads, whole, op.operand_types[0].element.size)
    return Value(np.stack(np.broadcast_arrays(start, width, found[0].box[0]), 1).astype("u8"))


@functools.lru_cache(16)
def _offsets(rows: int, columns: int, size: int, width: int, box_rows: int) -> Array:
    """TMA lays a tile out as panels, each as wide as the swizzle and as high as the tile, or as
    the box if the tile is only some rows of that."""
    row, column = np.ogrid[:rows, :columns]
    panel, within = np.divmod(column * size, width)
    return (panel * max(rows, box_rows) + row) * width + within


def _tile(threads: Threads, descriptor: Value, type_: Type, by_rows: bool, lane: int) -> Array:
    """The matrix of that type. Unless it lies `by_rows`, shared memory holds its transpose."""
    start, width, box_rows = each_lane(threads, descriptor)[lane].tolist()
    rows, columns = type_.shape if by_rows else type_.shape[::-1]
    addresses = swizzled(
        start + _offsets(rows, columns, type_.element.size, width, box_rows), width
    )
    found = threads.read_for_wgmma(lane, addresses.ravel(), type_.element)
    matrix = _factors(Value(found), type_.element).reshape(rows, columns)
    return matrix if by_rows else matrix.T


@functools.lru_cache(16)
def _accumulator_places(shape: tuple[int, ...]) -> Layout:
    if shape[0] % WGMMA_ROWS or shape[1] % 8:
        raise NoSemanticsError(f"an accumulator of {shape[0]}x{shape[1]}")
    return accumulator_layout(np.arange(WARPGROUP), shape)


@kernel_op("nvgpu.warpgroup.mma")
def _wgmma(threads: Threads, op: Op, a: Value, b: Value, c: Value) -> Value:
    """C + A @ B. With neither transposed, the depth runs along the rows of both in memory."""
    (left, right), type_ = map(tile_of, op.operand_types[:2]), op.types[0]
    if min(left.shape) < 1 or left.element.bits < 8:
        raise NoSemanticsError(f"{op.name} on {left.text}")
    threads.afford(left.shape[1] * sum(type_.shape) // threads.lanes)
    sums = numbers(Value(each_lane(threads, c).view("u8")), type_).astype("f8")
    for lane in np.flatnonzero(threads.mask & (threads.thread % WARPGROUP == 0)).tolist():
        rows = _tile(threads, a, left, not is_set(op, "transposeA"), lane)
        columns = _tile(threads, b, right, is_set(op, "transposeB"), lane)
        own = sums[lane : lane + WARPGROUP]
        own += (rows @ columns)[_accumulator_places(type_.shape)][: len(own)]
    pending = integer(op, "waitGroup", _DEFAULT_WAIT_GROUP)
    return threads.end_wgmma(_accumulated(sums, type_), pending)


@kernel_op("nvgpu.warpgroup.mma.store")
def _store(threads: Threads, op: Op, sums: Value, whole: Value) -> None:
    """Each warpgroup stores its whole accumulator, wherever it is in its block."""
    type_, memref = op.operand_types[0], Memref.of(whole)
    places = [index[threads.thread % WARPGROUP] for index in _accumulator_places(type_.shape)]
    threads.check_landed(sums)
    check_bounds(threads, memref, places)
    threads.store(memref.addresses(places, type_.element.size, 2), type_.element, sums)
