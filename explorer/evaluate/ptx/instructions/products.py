"""What mma, wmma and wgmma share: the types of elements, and matrices spread over registers.

Every element is held as a float64, so narrower ones sum exactly, and round once.
"""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from explorer.evaluate.ptx import rounding
from explorer.evaluate.ptx.table import Form
from explorer.evaluate.values import Array, signed, wrap
from explorer.hardware.fragments import (
    Layout,
    meaningless_chunks,
    selectors,
    sparse_chunks,
    sparse_columns,
)
from explorer.hardware.model import TF32_MASK, WARP
from explorer.ir import floats

if TYPE_CHECKING:
    from explorer.evaluate.ptx.machine import PtxThreads

_SHAPE = re.compile(r"m(\d{1,3})n(\d{1,3})k(\d{1,3})")


@dataclass(frozen=True)
class Element:
    name: str
    bits: int
    scalar: str
    """As MLIR names it, with no sign."""
    sums: tuple[str, ...] = ()
    """The types that its products can be summed in."""

    @property
    def is_integer(self) -> bool:
        return self.scalar.startswith("i")

    def numbers(self, words: Array) -> Array:
        if self.is_integer:
            return (signed(words, self.bits) if self.name[0] == "s" else words).astype("f8")
        return floats.decode(words & TF32_MASK if self.name == "tf32" else words, self.scalar)

    def words(self, numbers: Array, saturates: bool = False) -> Array:
        if not self.is_integer:
            return floats.encode(numbers, self.scalar)
        return wrap((numbers.clip(-(2**31), 2**31 - 1) if saturates else numbers).astype("i8"), 32)


ELEMENTS = {
    element.name: element
    for element in (
        Element("f16", 16, "f16", ("f16", "f32")),
        Element("bf16", 16, "bf16", ("f32",)),
        Element("tf32", 32, "f32", ("f32",)),
        Element("f64", 64, "f64", ("f64",)),
        Element("e4m3", 8, "f8E4M3FN", ("f16", "f32")),
        Element("e5m2", 8, "f8E5M2", ("f16", "f32")),
        *(Element(f"{sign}{bits}", bits, f"i{bits}", ("s32",)) for sign in "su" for bits in (4, 8)),
        Element("b1", 1, "i1", ("s32",)),
        Element("f32", 32, "f32"),
        Element("s32", 32, "i32"),
    )
}


def element(form: Form) -> Element:
    return ELEMENTS[form.required(*ELEMENTS)]


def shape(form: Form) -> tuple[str, int, int, int]:
    """Its name, M, N and K."""
    found = next(filter(None, map(_SHAPE.fullmatch, form.modifiers)), None) or form.lacks()
    return form.required(found[0]), int(found[1]), int(found[2]), int(found[3])


def check_types(form: Form, a: Element, b: Element, *sums: Element) -> None:
    if (a.bits, a.sums) != (b.bits, b.sums) or any(sum_.name not in a.sums for sum_ in sums):
        form.malformed("has types that do not go together")


def is_xor(form: Form, a: Element) -> bool:
    """Whether bits are multiplied by xor, not by and."""
    return a.bits == 1 and form.flag("popc") and form.required("and", "xor") == "xor"


def product(a: Array, b: Array, by_xor: bool) -> Array:
    return a @ (1 - b) + (1 - a) @ b if by_xor else a @ b


def fused(a: Array, b: Array, sums: Array, mode: str) -> Array:
    """Of f64, which rounds after each product and its sum."""
    fma = rounding.operation("fma", "f64", mode)
    for k in range(a.shape[-1]):
        terms = np.broadcast_arrays(a[:, :, k, None], b[:, None, k], sums)
        sums = fma(*map(np.ravel, terms)).reshape(sums.shape)
    return sums


def stacked(machine: PtxThreads, registers: Sequence[Array]) -> Array:
    lanes = machine.lanes
    return np.array([one if len(one) == lanes else machine.each(one) for one in registers])


class Fragment:
    """A matrix in the registers of a warp, or of a warpgroup."""

    def __init__(self, element: Element, layout: Layout, copies: int = 1) -> None:
        """A thread holds each of its elements `copies` times, and only the first counts."""
        self.element, self.threads = element, len(layout[0])
        self.shape = tuple(int(index.max()) + 1 for index in layout)
        places = np.ravel_multi_index(layout, self.shape).reshape(self.threads, -1).T
        self._holders, self._places = np.argsort(places.ravel()), np.tile(places, (copies, 1))
        self._shifts = np.arange(0, 32, element.bits, dtype="u8")[:, None]
        self.count = len(self._places) // len(self._shifts)
        """Of a thread's registers."""

    def sources(self, form: Form, position: int) -> list[str]:
        is_packed = self.element.bits < 32
        return form.sources(position, "b32" if is_packed else self.element.name, self.count)

    def unpacked(self, words: Array) -> Array:
        """From a row for each register to one for each element, with a word for each lane."""
        if self.element.bits >= 32:
            return words
        return wrap(words[:, None] >> self._shifts, self.element.bits).reshape(-1, words.shape[1])

    def packed(self, words: Array) -> Array:
        if self.element.bits >= 32:
            return words
        return (words.reshape(self.count, len(self._shifts), -1) << self._shifts).sum(1)

    def gathered(self, elements: Array) -> Array:
        """One matrix for each team."""
        teams = elements.reshape(len(elements), -1, self.threads).swapaxes(0, 1)
        return teams.reshape(len(teams), -1).take(self._holders, 1).reshape(-1, *self.shape)

    def scattered(self, matrices: Array) -> Array:
        elements = matrices.reshape(len(matrices), -1).take(self._places, 1)
        return elements.swapaxes(0, 1).reshape(len(self._places), -1)

    def matrices(self, words: Array) -> Array:
        return self.gathered(self.element.numbers(self.unpacked(words)))

    def registers(self, matrices: Array, saturates: bool) -> Array:
        return self.packed(self.element.words(self.scattered(matrices), saturates))


def results(registers: Array) -> Array | list[Array]:
    """As an action gives them."""
    return registers[0] if len(registers) == 1 else list(registers)


@dataclass(frozen=True)
class Sparsity:
    k: int
    bits: int
    selector: int
    is_ordered: bool

    @staticmethod
    def of(form: Form, position: int, k: int, a: Element, is_ordered: bool) -> Sparsity:
        selector, count = form.integer(position), selectors(k, a.bits)
        if not 0 <= selector < count:
            form.malformed(f"needs a sparsity selector below {count}, not {selector}")
        return Sparsity(k, a.bits, selector, is_ordered)

    def columns(self, machine: PtxThreads, metadata: Array) -> Array:
        """Of each element of the 16 rows of each warp."""
        chunks = sparse_chunks(machine.each(metadata), self.k, self.bits, self.selector)
        is_wrong = meaningless_chunks(chunks, self.bits, self.is_ordered).any((1, 2))
        machine.undefined(is_wrong.repeat(WARP), "the sparsity metadata has no meaning")
        return sparse_columns(chunks, self.bits)


def sparse_product(a: Array, columns: Array, b: Array) -> Array:
    """A row of B that no element of A stands against is not read, even if it has a NaN."""
    rows = b[np.arange(len(b))[:, None, None], columns]
    return (a[:, :, None] @ rows)[:, :, 0]
