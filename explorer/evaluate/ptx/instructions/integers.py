"""Integer arithmetic."""

import operator
from dataclasses import replace
from typing import Any

import numpy as np

from explorer.evaluate.ptx.operands import (
    INTEGERS,
    SIGNED,
    Compute,
    element_of,
    numbers_of,
    ones,
    overload,
    packed,
    split,
    typed,
    wrapping,
)
from explorer.evaluate.ptx.table import Action, Form, instruction
from explorer.evaluate.values import Array, signed, wrap
from explorer.ir.ptx import TYPE_BITS

CARRY = "carry"
_PAIRS = "s16x2", "u16x2"


def _saturating(add: Compute) -> Compute:
    return lambda a, b: wrap(add(signed(a, 32), signed(b, 32)).clip(-(2**31), 2**31 - 1), 32)


@overload("add sub addc subc", for_reals=False)
def _add(form: Form) -> Action:
    type_ = form.required(*INTEGERS, *_PAIRS)
    add = operator.add if form.opcode.startswith("add") else operator.sub
    if type_ in INTEGERS and (form.opcode.endswith("c") or "cc" in form.modifiers):
        return _with_carry(form, type_, None)
    if type_ == "s32" and form.flag("sat"):
        return typed(form, _saturating(add), type_, type_, type_)
    bits = TYPE_BITS[element_of(type_)]
    mask = ones(bits)
    compute = add if bits == 64 else lambda a, b: add(a, b) & mask
    return typed(form, packed(compute, type_), type_, type_, type_)


def _with_carry(form: Form, type_: str, multiply: Compute | None) -> Action:
    """A GPU subtracts as a + ~b + flag, so the flag is then set if there was no borrow. The ISA
    says otherwise, which shows only where sums and differences mix, as in nvcc's wide division."""
    reads, writes = form.opcode.endswith("c"), form.flag("cc")
    mask, subtracts = ones(TYPE_BITS[type_]), form.opcode.startswith("sub")

    def compute(*words: Array) -> Any:
        a, b, *carry = (multiply(*words[:2]), *words[2:]) if multiply else words
        partial = a + (~b if subtracts else b) & mask
        total = partial + (carry[0] if carry else int(subtracts)) & mask
        return (total, ((partial < a) | (total < partial)).astype("u8")) if writes else total

    action = typed(form, compute, type_, *[type_] * (3 if multiply else 2))
    targets, sources = [*action.targets, *[CARRY] * writes], [*action.sources, *[CARRY] * reads]
    return replace(action, targets=targets, sources=sources)


def _high_unsigned(a: Array, b: Array) -> Array:
    (a0, a1), (b0, b1) = split(a, 32, 2), split(b, 32, 2)
    middle = a1 * b0 + (a0 * b0 >> 32)
    return a1 * b1 + (middle >> 32) + (a0 * b1 + (middle & 0xFFFFFFFF) >> 32)


def _high_signed(a: Array, b: Array) -> Array:
    return _high_unsigned(a, b) - (a >> 63) * b - (b >> 63) * a


def _product(type_: str, part: str) -> Compute:
    """The bits above those of the result are left as they fall."""
    bits = TYPE_BITS[type_]
    if part == "lo" or (part == "wide" and type_ not in SIGNED):
        return operator.mul
    if bits == 64:
        return _high_signed if type_ in SIGNED else _high_unsigned
    if part == "hi":
        whole = _product(type_, "wide")
        return lambda a, b: whole(a, b) >> bits
    narrow = f"i{bits // 8}"
    return lambda a, b: np.multiply(a.astype(narrow), b.astype(narrow), dtype="i8").view("u8")


def _product_of_24_bits(type_: str, part: str) -> Compute:
    def factor(words: Array) -> Array:
        return signed(words & 0xFFFFFF, 24).view("u8") if type_ == "s32" else words & 0xFFFFFF

    return lambda a, b: factor(a) * factor(b) >> (16 if part == "hi" else 0)


@overload("mul mad madc mul24 mad24", for_reals=False)
def _multiply(form: Form) -> Action:
    is_short = form.opcode.endswith("24")
    type_ = result = form.required(*(("s32", "u32") if is_short else INTEGERS))
    can_widen = form.opcode in ("mul", "mad") and TYPE_BITS[type_] < 64
    part = form.required("lo", "hi", *["wide"] * can_widen)
    if part == "wide":
        result = f"{type_[0]}{2 * TYPE_BITS[type_]}"
    bits = TYPE_BITS[result]
    multiply = (_product_of_24_bits if is_short else _product)(type_, part)
    if form.opcode.startswith("mul"):
        return typed(form, wrapping(multiply, bits), result, type_, type_)
    if part != "wide" and (form.opcode == "madc" or "cc" in form.modifiers):
        return _with_carry(form, type_, wrapping(multiply, bits))
    types = result, type_, type_, result
    if (type_, part) == ("s32", "hi") and form.flag("sat"):
        add, high = _saturating(operator.add), wrapping(multiply, bits)
        return typed(form, lambda a, b, c: add(high(a, b), c), *types)
    return typed(form, wrapping(lambda a, b, c: multiply(a, b) + c, bits), *types)


@instruction("sad")
def _add_distance(form: Form) -> Action:
    type_ = form.required(*INTEGERS)
    number = numbers_of(type_)

    def compute(a: Array, b: Array, c: Array) -> Array:
        return c + np.where(number(a) < number(b), b - a, a - b)

    return typed(form, wrapping(compute, TYPE_BITS[type_]), type_, type_, type_, type_)


@overload("div rem", for_reals=False)
def _divide(form: Form) -> Action:
    """Towards zero. PTX leaves a division by zero open; here it gives all ones."""
    type_ = form.required(*INTEGERS)
    bits = TYPE_BITS[type_]
    mask, wants_quotient = ones(bits), form.opcode == "div"
    divide = operator.floordiv if wants_quotient else operator.mod

    def with_signs(a: Array, b: Array) -> Array:
        a, b = signed(a, bits), signed(b, bits)
        size = divide(abs(a).view("u8"), abs(b).view("u8"))
        return np.where((a ^ b if wants_quotient else a) < 0, -size, size) & mask

    compute = with_signs if type_ in SIGNED else divide
    return typed(form, lambda a, b: np.where(b, compute(a, b), mask), type_, type_, type_)


@overload("abs neg", for_reals=False)
def _sign(form: Form) -> Action:
    type_ = form.required(*SIGNED)
    number, change = numbers_of(type_), abs if form.opcode == "abs" else operator.neg
    return typed(form, lambda a: wrap(change(number(a)), TYPE_BITS[type_]), type_, type_)


@overload("min max", for_reals=False)
def _extreme(form: Form) -> Action:
    type_ = form.required(*INTEGERS, *_PAIRS)
    number, bits = numbers_of(element_of(type_)), TYPE_BITS[element_of(type_)]
    choose = np.minimum if form.opcode == "min" else np.maximum
    rectifies = type_ in ("s32", "s16x2") and form.flag("relu")

    def compute(a: Array, b: Array) -> Array:
        chosen = choose(number(a), number(b))
        return wrap(np.maximum(chosen, 0) if rectifies else chosen, bits)

    return typed(form, packed(compute, type_), type_, type_, type_)


@instruction("dp4a dp2a")
def _dot(form: Form) -> Action:
    count = int(form.opcode[2])
    first = 2 if count == 2 and form.required("lo", "hi") == "hi" else 0
    left, right = form.required("s32", "u32"), form.required("s32", "u32")

    def elements(words: Array, type_: str, bits: int) -> list[Array]:
        parts = split(words, bits, 32 // bits)
        return [signed(part, bits).view("u8") for part in parts] if type_ == "s32" else parts

    def compute(a: Array, b: Array, c: Array) -> Array:
        return sum(
            map(operator.mul, elements(a, left, 32 // count), elements(b, right, 8)[first:]), c
        )

    return typed(form, wrapping(compute, 32), "b32", left, right, "b32")
