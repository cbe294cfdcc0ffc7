"""A warp's matrices in layouts that PTX states: ldmatrix, stmatrix, movmatrix, and mma."""

from __future__ import annotations

import functools
from typing import TYPE_CHECKING

import numpy as np

from explorer.evaluate.ptx.instructions import products
from explorer.evaluate.ptx.instructions.products import ELEMENTS, Element, Fragment, Sparsity
from explorer.evaluate.ptx.rounding import MODES
from explorer.evaluate.ptx.table import Action, Form, effect, instruction
from explorer.evaluate.values import Array
from explorer.hardware.fragments import (
    MMA_SHAPES,
    SPARSE_SHAPES,
    ldmatrix_layout,
    mma_layouts,
    quad_pair_layouts,
)
from explorer.hardware.model import WARP, Team

if TYPE_CHECKING:
    from explorer.evaluate.ptx.machine import PtxThreads

_ROW_BYTES = 16


@functools.cache
def _tiles(count: int, is_transposed: bool) -> Fragment:
    """8x8 tiles, one below the other, each in a register."""
    row, column = ldmatrix_layout(2, is_transposed)
    layout = np.broadcast_arrays(row + 8 * np.arange(count)[:, None], column)
    return Fragment(ELEMENTS["f16"], layout)


def _take_tile_modifiers(form: Form) -> None:
    form.flag("aligned")
    for modifier in ("sync", "m8n8", "b16"):
        form.required(modifier)


def _tile_access(form: Form) -> tuple[Fragment, str]:
    _take_tile_modifiers(form)
    form.count(2)
    count, space = int(form.required("x1", "x2", "x4")[1]), form.space()
    if space not in ("shared", "generic"):
        form.malformed("needs shared memory")
    return _tiles(count, form.flag("trans")), space


def _row_givers(machine: PtxThreads, tiles: Fragment) -> Array:
    """Lanes 8i to 8i + 7 give the rows of tile i."""
    return np.flatnonzero(machine.mask & (machine.thread % WARP < 8 * tiles.count))


@instruction("ldmatrix")
def _ldmatrix(form: Form) -> Action:
    tiles, space = _tile_access(form)
    pointer = form.pointer(1, space)

    def compute(machine: PtxThreads, base: Array) -> Array | list[Array]:
        lanes, rows = _row_givers(machine, tiles), np.zeros((machine.lanes, _ROW_BYTES), "u1")
        addresses = pointer.at(machine.each(base)[lanes])
        if len(lanes):
            rows[lanes] = machine.fetch(pointer.space, addresses, lanes, _ROW_BYTES)
        elements = tiles.scattered(rows.view("u2").reshape(-1, WARP, 8))
        return products.results(tiles.packed(elements.astype("u8")))

    return effect(compute, form.targets(0, tiles.count), [pointer.base], team=Team.SUBGROUP)


@instruction("stmatrix")
def _stmatrix(form: Form) -> Action:
    tiles, space = _tile_access(form)
    pointer = form.pointer(0, space)

    def compute(machine: PtxThreads, base: Array, *registers: Array) -> None:
        lanes = _row_givers(machine, tiles)
        rows = tiles.gathered(tiles.unpacked(products.stacked(machine, registers)))[
            lanes // WARP, lanes % WARP
        ]
        addresses = pointer.at(machine.each(base)[lanes])
        if len(lanes):
            machine.put(pointer.space, addresses, lanes, rows.astype("u2").view("u1"))

    return effect(compute, (), [pointer.base, *tiles.sources(form, 1)], team=Team.SUBGROUP)


@instruction("movmatrix")
def _movmatrix(form: Form) -> Action:
    _take_tile_modifiers(form)
    form.required("trans")
    form.count(2)
    plain, turned = _tiles(1, False), _tiles(1, True)

    def compute(machine: PtxThreads, register: Array) -> Array:
        tile = plain.gathered(plain.unpacked(products.stacked(machine, [register])))
        return turned.packed(turned.scattered(tile))[0]

    return effect(compute, form.targets(0, 1), plain.sources(form, 1), team=Team.SUBGROUP)


@functools.cache
def _fragment(role: int, element: Element, m: int, k: int, bits: int) -> Fragment:
    """Of A, B or C, by number. `bits` are those of A's elements."""
    return Fragment(element, mma_layouts(m, k, max(32 // bits, 1))[role])


def multiply_add(form: Form, fragments: list[Fragment], sparsity: Sparsity | None = None) -> Action:
    """`d, a, b, c`, and then the metadata of a sparse A."""
    d, a, b, c = fragments
    saturates = d.element.is_integer and form.flag("satfinite")
    by_xor, flops = products.is_xor(form, a.element), 2 * int(np.prod(d.shape)) * b.shape[-2]
    mode = form.choice(*MODES) if d.element.bits == 64 else ""
    sources = [*a.sources(form, 1), *b.sources(form, 2), *c.sources(form, 3)]

    def compute(machine: PtxThreads, *registers: Array) -> Array | list[Array]:
        words = products.stacked(machine, registers)
        left, right = a.matrices(words[: a.count]), b.matrices(words[a.count :][: b.count])
        sums = c.matrices(words[a.count + b.count :][: c.count])
        if sparsity:
            sums += products.sparse_product(left, sparsity.columns(machine, registers[-1]), right)
        elif mode:
            sums = products.fused(left, right, sums, mode)
        else:
            sums += products.product(left, right, by_xor)
        machine.add_flops(flops)
        return products.results(d.registers(sums, saturates))

    sources += [form.source(4, "b32")] if sparsity else []
    return effect(compute, form.targets(0, d.count), sources, team=Team.SUBGROUP)


@instruction("mma")
def _mma(form: Form) -> Action:
    sparse, (name, m, _, k) = form.choice("sp", "sp::ordered_metadata"), products.shape(form)
    form.required("sync")
    form.flag("aligned")
    form.count(6 if sparse else 4)
    by_rows = [form.required("row", "col") == "row" for _ in "ab"]
    d, a, b, c = (products.element(form) for _ in "dabc")
    products.check_types(form, a, b, c, d)
    if (name, a.name, sparse) == ("m8n8k4", "f16", ""):
        roles = zip((2, 0, 1, 2), (d, a, b, c), strict=True)
        layouts = functools.partial(quad_pair_layouts, *by_rows)
        return multiply_add(form, [Fragment(one, layouts(one.bits)[role]) for role, one in roles])
    if name not in (SPARSE_SHAPES if sparse else MMA_SHAPES).get(a.scalar, ()):
        form.malformed(f"has a shape that PTX lacks for .{a.name}")
    if by_rows != [True, False]:
        form.malformed("must be .row.col")
    roles = (2, d, k), (0, a, k // 2 if sparse else k), (1, b, k), (2, c, k)
    fragments = [_fragment(role, element, m, depth, a.bits) for role, element, depth in roles]
    sparsity = Sparsity.of(form, 5, k, a, sparse != "sp") if sparse else None
    return multiply_add(form, fragments, sparsity)
