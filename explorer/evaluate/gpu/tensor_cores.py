"""ldmatrix, mma.sync and wgmma, with the fragment layouts of the PTX ISA."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from explorer.evaluate.gpu.copies import start_of
from explorer.evaluate.gpu.table import each_lane, kernel_op
from explorer.evaluate.ops.composites import filled
from explorer.evaluate.ops.memrefs import Memref, check_bounds, locate
from explorer.evaluate.values import Array, Value, numbers, words
from explorer.hardware.fragments import accumulator_layout, ldmatrix_layout, mma_layouts
from explorer.hardware.model import WARP, WARPGROUP, WGMMA_DEPTH_BYTES, WGMMA_ROWS
from explorer.hardware.tensor_map import SWIZZLES, read_descriptor, swizzled, tile_of
from explorer.ir.attributes import integer, integers, is_set
from explorer.ir.tree import Op
from explorer.ir.types import NoSemanticsError, Type

if TYPE_CHECKING:
    from explorer.evaluate.gpu.threads import Threads

_TF32 = 0xFFFFE000


@kernel_op("nvgpu.ldmatrix")
def _ldmatrix(threads: Threads, op: Op, whole: Value, *indices: Value) -> Value:
    """Lanes 8i to 8i + 7 give the rows of tile i, each of 16 bytes."""
    tiles, element, everyone = integer(op, "numTiles"), op.types[0].element, threads.mask
    threads.mask = everyone & (threads.thread % WARP < 8 * tiles)
    rows = np.broadcast_to(locate(threads, op.operand_types[0], whole, indices), threads.lanes)
    threads.fault(
        rows % 16 != 0, lambda _: "a misaligned access: a row must start at a multiple of 16 bytes"
    )
    threads.mask = everyone
    row, column = ldmatrix_layout(op.types[0].shape[1], is_set(op, "transpose"))
    starts = rows.reshape(-1, WARP)[:, 8 * np.arange(tiles)[:, None] + row]
    addresses = starts + column * element.size
    return threads.load(addresses.reshape(threads.lanes, tiles, -1), element)


def _for_tensor_cores(value: Value, type_: Type) -> Array:
    """Given f32, they read tf32: the low 13 bits are ignored. MLIR makes all integers signed."""
    return numbers(Value(value.bits & _TF32) if type_.scalar == "f32" else value, type_)


def _accumulated(exact: Array, type_: Type) -> Array:
    return words(exact if type_.is_float else np.clip(exact, -(2**31), 2**31 - 1), type_)


@kernel_op("nvgpu.mma.sync")
def _mma_sync(threads: Threads, op: Op, a: Value, b: Value, c: Value) -> Value:
    (m, n, k), types = integers(op, "mmaShape"), op.operand_types
    a_count, width = types[0].shape
    if a_count * width * WARP != m * k or n != 8:
        raise NoSemanticsError(f"mma.sync of shape {m}x{n}x{k}")
    places = mma_layouts(m, k, width)
    fragments = _for_tensor_cores(a, types[0]), _for_tensor_cores(b, types[1]), numbers(c, types[2])
    matrices = []
    for fragment, shape, (rows, columns) in zip(
        fragments, ((m, k), (k, n), (m, n)), places, strict=True
    ):
        whole = np.zeros((threads.lanes // WARP, *shape), fragment.dtype)
        each = np.broadcast_to(fragment, (threads.lanes, *fragment.shape[1:]))
        whole[:, rows, columns] = each.reshape(-1, WARP, *fragment.shape[1:])
        matrices.append(whole)
    result = (matrices[0] @ matrices[1] + matrices[2])[:, places[2][0], places[2][1]]
    return Value(_accumulated(result, types[2]).reshape(threads.lanes, *types[2].shape))


@kernel_op("nvgpu.warpgroup.mma.init.accumulator")
def _accumulator(threads: Threads, op: Op) -> Value:
    return filled(threads, np.zeros(1, "u8"), op.types[0])


@kernel_op("nvgpu.warpgroup.generate.descriptor")
def _descriptor(threads: Threads, op: Op, whole: Value, _: Value) -> Value:
    """The start, the swizzle and the leading offset, as MLIR takes them from the map's type."""
    found = read_descriptor(op.operand_types[1])
    if found is None or not (width := SWIZZLES[found[0].swizzle]):
        raise NoSemanticsError("a wgmma descriptor without a swizzle, whose stride MLIR sets to 0")
    start = start_of(threads, whole, op.operand_types[0].element.size)
    return Value(
        np.stack(np.broadcast_arrays(start, width, found[0].box[0] * width), 1).astype("u8")
    )


def _operand(
    threads: Threads,
    descriptor: Array,
    type_: Type,
    count: int,
    is_turned: bool,
    shift: int,
    lane: int,
) -> Array:
    """One instruction's `count` rows of A, or columns of B, each 32 bytes deep."""
    start, width, leading = descriptor.tolist()
    outer, depth = np.ogrid[:count, : WGMMA_DEPTH_BYTES // type_.size]
    if is_turned:
        piece, within = np.divmod(outer * type_.size, width)
        offsets = piece * leading + within + depth * width
    else:
        offsets = outer * width + depth * type_.size
    addresses = swizzled(start + shift + offsets, width)
    found = threads.read(addresses.ravel(), np.array([lane]), type_)
    return _for_tensor_cores(Value(found), type_).reshape(offsets.shape)


@kernel_op("nvgpu.warpgroup.mma")
def _wgmma(threads: Threads, op: Op, a: Value, b: Value, c: Value) -> Value:
    """One wgmma for each 64 rows and 32 bytes of depth. The descriptors advance as in MLIR's
    lowering, which suits tiles 64 deep; with others, a GPU gives these same wrong numbers."""
    left, right = map(tile_of, op.operand_types[:2])
    (m, k), n, element, type_ = left.shape, right.shape[1], left.element, op.types[0]
    sums = numbers(Value(each_lane(threads, c).view("u8")), type_).copy()
    places = accumulator_layout(np.arange(WARPGROUP), (m, n))
    for lane in np.flatnonzero(threads.mask & (threads.thread % WARPGROUP == 0)).tolist():
        a_words, b_words = each_lane(threads, a)[lane], each_lane(threads, b)[lane]
        product = np.zeros((m, n), sums.dtype)
        for step in range(k * element.size // WGMMA_DEPTH_BYTES):
            shift, is_turned = step * WGMMA_DEPTH_BYTES, is_set(op, "transposeB")
            columns = _operand(threads, b_words, right.element, n, is_turned, shift * k, lane)
            for tile in range(m // WGMMA_ROWS):
                down, is_turned = tile * k * k * element.size, is_set(op, "transposeA")
                rows = _operand(
                    threads, a_words, element, WGMMA_ROWS, is_turned, shift + down, lane
                )
                product[tile * WGMMA_ROWS :][:WGMMA_ROWS] += rows @ columns.T
        own = sums[lane : lane + WARPGROUP]
        own += product[places][: len(own)]
    return Value(_accumulated(sums, type_))


@kernel_op("nvgpu.warpgroup.mma.store")
def _store(threads: Threads, op: Op, sums: Value, whole: Value) -> None:
    """As MLIR lowers it: a row follows the thread's x, and a tile lies half the columns lower."""
    type_, memref = op.operand_types[0], Memref.of(whole)
    own, pitch = threads.ids["thread_id"][0], type_.shape[1] // 2
    places = np.broadcast_arrays(*accumulator_layout(own, type_.shape, pitch))
    check_bounds(threads, memref, places)
    threads.store(memref.addresses(places, type_.element.size, 2), type_.element, sums)
