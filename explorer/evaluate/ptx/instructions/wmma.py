"""wmma: a warp's matrices, in fragments whose layout PTX does not state."""

from __future__ import annotations

import functools
from collections.abc import Iterator
from typing import TYPE_CHECKING

import numpy as np

from explorer.evaluate.findings import Kind
from explorer.evaluate.ptx.instructions import products
from explorer.evaluate.ptx.instructions.matrices import multiply_add
from explorer.evaluate.ptx.instructions.products import ELEMENTS, Element, Fragment
from explorer.evaluate.ptx.table import Action, Form, effect, instruction
from explorer.evaluate.values import Array, signed, wrap
from explorer.hardware.alignment import odd_start, odd_stride, wmma_alignments
from explorer.hardware.fragments import WMMA_SHAPES, wmma_layout
from explorer.hardware.model import WARP, Team

if TYPE_CHECKING:
    from explorer.evaluate.ptx.machine import PtxThreads

_F16_ELEMENTS = 16
"""What each thread holds of an A or a B of f16, whatever its shape."""


@functools.cache
def _fragment(role: str, element: Element, m: int, n: int, k: int) -> Fragment:
    rows, columns = {"a": (m, k), "b": (k, n)}.get(role, (m, n))
    is_repeated = role in "ab" and element.name == "f16"
    copies = _F16_ELEMENTS * WARP // (rows * columns) if is_repeated else 1
    return Fragment(element, wmma_layout(role, rows, columns, element.bits), copies)


def _check_shape(form: Form, name: str, role: str, element: Element) -> None:
    factors = [one for one in ELEMENTS.values() if element.name in one.sums]
    factors = [element] if role in "ab" else factors
    if not any(name in WMMA_SHAPES.get(one.scalar, ()) and one.sums for one in factors):
        form.malformed(f"has a shape that PTX lacks for .{element.name}")


class _Access:
    """A load or a store. In memory, a matrix is lines: its rows, or its columns."""

    def __init__(self, form: Form, position: int) -> None:
        """`position` is that of the address."""
        role, (name, *sizes) = form.opcode[-1], products.shape(form)
        form.required("sync")
        form.flag("aligned")
        self.by_rows, element = form.required("row", "col") == "row", products.element(form)
        _check_shape(form, name, role, element)
        if element.bits < 8 and self.by_rows != (role == "a"):
            form.malformed("must take A by rows, and B by columns")
        self.bits, self.fragment = element.bits, _fragment(role, element, *sizes)
        self.lines, self.length = self.fragment.shape[:: 1 if self.by_rows else -1]
        self.line_bytes = self.length * self.bits // 8
        self.pointer = form.pointer(position, form.space())
        has_stride = form.count(2, 3) == 3
        stride = form.source(2, "s32") if has_stride else form.scope.constant(self.length)
        self.sources = [self.pointer.base, stride]

    def requests(
        self, machine: PtxThreads, base: Array, stride: Array
    ) -> Iterator[tuple[Array, Array, tuple[Array, ...]]]:
        """The addresses and lanes of each, and which bytes of which warp's lines it moves. As for
        mma's fragments, the lanes of a request cover eight lines."""
        lanes = np.flatnonzero(machine.mask)
        starts = self.pointer.at(machine.each(base)[lanes])
        steps = signed(machine.each(stride)[lanes], 32) * self.bits
        self._check(machine, lanes, starts, steps)
        steps, down = steps // 8, min(self.lines, 8)
        across, bits = WARP // down, int(np.bitwise_or.reduce(starts | steps)) | 16
        size = min(max(4, self.bits // 4), self.line_bytes // across, bits & -bits)
        line, place = np.divmod(lanes % WARP, across)
        for top in range(0, self.lines, down):
            for left in range(0, self.line_bytes, across * size):
                row, at = line + top, left + place * size
                moved = lanes[:, None] // WARP, row[:, None], at[:, None] + np.arange(size)
                yield starts + row * steps + at, lanes, moved

    def _check(self, machine: PtxThreads, lanes: Array, starts: Array, step_bits: Array) -> None:
        first, differs = np.searchsorted(lanes, lanes - lanes % WARP), np.zeros(machine.lanes, bool)
        differs[lanes] = (starts != starts[first]) | (step_bits != step_bits[first])
        machine.undefined(differs, "the lanes of a warp give different addresses or strides")
        held = self.fragment.count * max(4, self.bits // 8)
        of_start, of_stride = wmma_alignments(held, self.line_bytes)
        if (odd := np.flatnonzero(step_bits % (8 * of_stride))).size:
            reason = odd_stride(int(step_bits[odd[0]]) / 8, of_stride)
            machine.report(Kind.ALIGNMENT, int(lanes[odd[0]]), reason)
        elif (odd := np.flatnonzero(starts % of_start)).size:
            reason = odd_start("the matrix", int(starts[odd[0]]) % of_start, of_start, "wmma")
            machine.report(Kind.ALIGNMENT, int(lanes[odd[0]]), reason)

    def turned(self, matrices: Array) -> Array:
        return matrices if self.by_rows else matrices.swapaxes(1, 2)


@instruction("wmma.load.a wmma.load.b wmma.load.c")
def _load(form: Form) -> Action:
    access = _Access(form, 1)
    fragment, bits = access.fragment, access.bits

    def compute(machine: PtxThreads, base: Array, stride: Array) -> Array | list[Array]:
        data = np.zeros((machine.lanes // WARP, access.lines, access.line_bytes), "u1")
        for addresses, lanes, moved in access.requests(machine, base, stride):
            data[moved] = machine.fetch(access.pointer.space, addresses, lanes, moved[2].shape[1])
        if bits < 8:
            words = wrap(data[..., None] >> np.arange(0, 8, bits), bits)
        else:
            words = data.view(f"u{bits // 8}").astype("u8")
        matrices = access.turned(words.reshape(-1, access.lines, access.length))
        return products.results(fragment.packed(fragment.scattered(matrices)))

    return effect(compute, form.targets(0, fragment.count), access.sources, team=Team.SUBGROUP)


@instruction("wmma.store.d")
def _store(form: Form) -> Action:
    access = _Access(form, 0)
    fragment = access.fragment

    def compute(machine: PtxThreads, base: Array, stride: Array, *registers: Array) -> None:
        elements = fragment.unpacked(products.stacked(machine, registers))
        words = access.turned(fragment.gathered(elements))
        data = words.astype(f"u{access.bits // 8}", "C").view("u1")
        for addresses, lanes, moved in access.requests(machine, base, stride):
            machine.put(access.pointer.space, addresses, lanes, data[moved])

    return effect(compute, (), [*access.sources, *fragment.sources(form, 1)], team=Team.SUBGROUP)


@instruction("wmma.mma")
def _mma(form: Form) -> Action:
    """Where A and B are f16, it names only the types of D and C."""
    name, *sizes = products.shape(form)
    form.required("sync")
    form.flag("aligned")
    form.count(4)
    for _ in "ab":
        form.required("row", "col")
    named = [products.element(form) for modifier in list(form.modifiers) if modifier in ELEMENTS]
    if len(named) not in (2, 4):
        form.malformed("needs two types, or four")
    d, a, b, c = named if len(named) == 4 else (named[0], *[ELEMENTS["f16"]] * 2, named[1])
    products.check_types(form, a, b, c, d)
    _check_shape(form, name, "a", a)
    roles = zip("dabc", (d, a, b, c), strict=True)
    return multiply_add(form, [_fragment(role, element, *sizes) for role, element in roles])
