"""wgmma.mma_async: a warpgroup's product of matrices that descriptors find in shared memory."""

from __future__ import annotations

import functools
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from explorer.evaluate.ptx.instructions import products
from explorer.evaluate.ptx.instructions.products import Element, Fragment, Sparsity
from explorer.evaluate.ptx.table import Action, Form, effect, instruction
from explorer.evaluate.values import Array
from explorer.hardware.fragments import accumulator_layout, warpgroup_a_layout
from explorer.hardware.matrix_descriptor import PIECE, piece_addresses
from explorer.hardware.model import WARP, WARPGROUP, WGMMA_DEPTH_BYTES, WGMMA_ROWS, Team

if TYPE_CHECKING:
    from explorer.evaluate.ptx.machine import PtxThreads


@dataclass(frozen=True)
class _Tile:
    """An operand in shared memory, of M or N rows by K."""

    element: Element
    rows: int
    depth: int
    is_transposed: bool

    def addresses(self, descriptor: int) -> Array:
        lines, length = (self.depth, self.rows) if self.is_transposed else (self.rows, self.depth)
        pieces = length * self.element.bits // (8 * PIECE)
        return piece_addresses(descriptor, lines, pieces, self.is_transposed)

    def matrices(self, pieces: Array) -> Array:
        """From the pieces of each warpgroup."""
        if self.element.bits == 1:
            words = np.unpackbits(pieces, -1, bitorder="little")
        else:
            words = pieces.view(f"u{self.element.bits // 8}")
        numbers = self.element.numbers(words.astype("u8"))
        if self.is_transposed:
            return numbers.reshape(-1, self.depth, self.rows).swapaxes(1, 2)
        return numbers.reshape(-1, self.rows, self.depth)


def _warpgroups(machine: PtxThreads) -> Array:
    """The lanes of each that runs. A block may end in a few warps that make none."""
    running = np.flatnonzero(machine.mask)
    firsts = np.unique(running - machine.thread[running] % WARPGROUP)
    lasts = np.minimum(firsts + WARPGROUP, machine.lanes) - 1
    is_whole = machine.thread[lasts] == machine.thread[firsts] + WARPGROUP - 1
    return firsts[is_whole, None] + np.arange(WARPGROUP)


def _fetched(
    machine: PtxThreads, groups: Array, tiles: list[_Tile], descriptors: Array
) -> list[Array]:
    """Each tile, for each of the warpgroups."""
    words, differs = descriptors[:, groups], np.zeros(machine.lanes, bool)
    differs[groups] = (words != words[..., :1]).any(0)
    machine.undefined(differs, "the threads of a warpgroup give different descriptors")
    found: list[list[Array]] = [[] for _ in tiles]
    for first, own in zip(groups[:, 0].tolist(), words[..., 0].T.tolist(), strict=True):
        addresses = [tile.addresses(word) for tile, word in zip(tiles, own, strict=True)]
        pieces = machine.fetch_tile(first, np.concatenate(addresses))
        for tile_pieces, some in zip(found, addresses, strict=True):
            tile_pieces.append(pieces[: len(some)])
            pieces = pieces[len(some) :]
    return [tile.matrices(np.array(pieces)) for tile, pieces in zip(tiles, found, strict=True)]


@functools.cache
def _accumulator(element: Element, n: int) -> Fragment:
    return Fragment(element, accumulator_layout(np.arange(WARPGROUP), (WGMMA_ROWS, n)))


@functools.cache
def _a_in_registers(element: Element) -> Fragment:
    return Fragment(element, warpgroup_a_layout(32 // element.bits))


def _immediates(form: Form, first: int, count: int, allowed: tuple[int, int]) -> list[int]:
    found = [form.integer(position) for position in range(first, first + count)]
    if not set(found) <= set(allowed):
        form.malformed(f"needs {allowed[0]} or {allowed[1]} to scale or transpose an operand")
    return found


@instruction("wgmma.mma_async")
def _wgmma(form: Form) -> Action:
    """`d, a, b, [metadata, selector,] scale-d, [scale-a, scale-b, [[trans-a,] trans-b]]`"""
    is_sparse, (_, m, n, k) = form.flag("sp"), products.shape(form)
    form.required("sync")
    form.flag("aligned")
    sum_, a, b = (products.element(form) for _ in "dab")
    products.check_types(form, a, b, sum_)
    depth, step = 8 * WGMMA_DEPTH_BYTES // a.bits, 16 if a.is_integer and n > 32 else 8
    is_known = a.bits in ((8, 16, 32) if is_sparse else (1, 8, 16, 32))
    if not is_known or (m, k) != (WGMMA_ROWS, depth << is_sparse) or n % step or not 0 < n <= 256:
        form.malformed(f"has a shape that PTX lacks for .{a.name}")
    saturates, by_xor = a.is_integer and form.flag("satfinite"), products.is_xor(form, a)
    d, held = _accumulator(sum_, n), _a_in_registers(a) if len(form.items(1)) > 1 else None
    scale_d, scales = 5 if is_sparse else 3, 0 if a.is_integer else 2
    turns = (1 if held else 2) if a.bits == 16 else 0
    form.count(scale_d + 1 + scales + turns)
    is_negated = _immediates(form, scale_d + 1, scales, (-1, 1)).count(-1) == 1
    turned = [0, 0, *_immediates(form, scale_d + 1 + scales, turns, (0, 1))]
    tiles = [_Tile(a, m, depth, bool(turned[-2])), _Tile(b, n, k, bool(turned[-1]))][bool(held) :]
    sparsity = Sparsity.of(form, 4, k, a, False) if is_sparse else None

    def compute(machine: PtxThreads, *registers: Array) -> list[Array]:
        words, groups = products.stacked(machine, registers), _warpgroups(machine)
        (keeps, metadata), sums, operands = words[:2], words[2:][: d.count], words[2 + d.count :]
        if not len(groups):
            return list(sums)
        lanes = slice(None) if groups.size == machine.lanes else groups.ravel()
        found = _fetched(machine, groups, tiles, operands[-len(tiles) :])
        left = held.matrices(operands[:-1, lanes]) if held else found[0]
        left, right = -left if is_negated else left, found[-1].swapaxes(1, 2)
        if sparsity:
            columns = sparsity.columns(machine, metadata)[groups[:, ::WARP] // WARP]
            total = products.sparse_product(left, columns.reshape(left.shape), right)
        else:
            total = products.product(left, right, by_xor)
        machine.add_flops(2 * m * n * k * WARP // WARPGROUP)
        total, before = d.scattered(total), sum_.numbers(d.unpacked(sums[:, lanes]))
        np.add(total, before, total, where=keeps[lanes] != 0)
        sums[:, lanes] = d.packed(sum_.words(total, saturates))
        return list(sums)

    sources = [
        form.source(scale_d, "pred"),
        form.source(3, "b32") if is_sparse else form.scope.constant(0),
        *d.sources(form, 0),
        *(held.sources(form, 1) if held else [form.source(1, "b64")]),
        form.source(2, "b64"),
    ]
    targets = form.targets(0, d.count)
    return effect(compute, targets, sources, team=Team.WARPGROUP, is_asynchronous=True)
