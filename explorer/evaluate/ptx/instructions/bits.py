"""Logic, shifts and fields of bits. NumPy shifts by 64 or more as PTX does: every bit goes."""

import operator

import numpy as np

from explorer.evaluate.ptx.operands import (
    INTEGERS,
    UNTYPED,
    Compute,
    check_width,
    joined,
    ones,
    split,
    typed,
    wrapping,
)
from explorer.evaluate.ptx.table import Action, Form, instruction
from explorer.evaluate.values import Array, signed, wrap
from explorer.ir.ptx import TYPE_BITS

LOGIC = {"and": operator.and_, "or": operator.or_, "xor": operator.xor}
_WIDE = "u32", "s32", "u64", "s64"
_NOT_FOUND = 0xFFFFFFFF
_PERMUTATIONS = {
    # The selector of the plain `prmt` that each value of the two low bits stands for.
    "f4e": (0x3210, 0x4321, 0x5432, 0x6543),
    "b4e": (0x5670, 0x6701, 0x7012, 0x0123),
    "rc8": (0x0000, 0x1111, 0x2222, 0x3333),
    "ecl": (0x3210, 0x3211, 0x3222, 0x3333),
    "ecr": (0x0000, 0x1110, 0x2210, 0x3210),
    "rc16": (0x1010, 0x3232, 0x1010, 0x3232),
}


def _low_bits(count: Array) -> Array:
    return ~(ones(64) << count)


def _length(words: Array) -> Array:
    """The place of the highest bit that is set, plus one."""
    for shift in (1, 2, 4, 8, 16, 32):
        words = words | words >> shift
    return np.bitwise_count(words).astype("u8")


@instruction("and or xor")
def _logic(form: Form) -> Action:
    type_ = form.required(*UNTYPED, "pred")
    return typed(form, LOGIC[form.opcode], type_, type_, type_)


@instruction("not")
def _not(form: Form) -> Action:
    type_ = form.required(*UNTYPED, "pred")
    mask = ones(TYPE_BITS[type_])
    return typed(form, lambda a: a ^ mask, type_, type_)


@instruction("cnot")
def _is_zero(form: Form) -> Action:
    type_ = form.required(*UNTYPED)
    return typed(form, lambda a: (a == 0).astype("u8"), type_, type_)


@instruction("lop3")
def _look_up(form: Form) -> Action:
    combine, type_ = LOGIC.get(form.choice("and", "or")), form.required("b32")
    form.count(6 if combine else 5)
    table, mask = form.integer(4), ones(32)
    rows = [row for row in range(8) if table >> row & 1]

    def compute(a: Array, b: Array, c: Array) -> Array:
        xs, ys, zs, result = (a ^ mask, a), (b ^ mask, b), (c ^ mask, c), np.zeros(1, "u8")
        for row in rows:
            result = result | xs[row >> 2] & ys[row >> 1 & 1] & zs[row & 1]
        return result

    for position in (1, 2, 3) if combine else (0, 1, 2, 3):
        check_width(form, position, type_)
    sources = [form.source(position, type_) for position in (1, 2, 3)]
    if not combine:
        return Action(compute, form.targets(0, 1), sources)

    def with_predicate(a: Array, b: Array, c: Array, q: Array) -> tuple[Array, Array]:
        result = compute(a, b, c)
        return result, combine((result != 0).astype("u8"), q)

    check_width(form, 5, "pred")
    return Action(with_predicate, form.targets(0, 2), [*sources, form.source(5, "pred")])


@instruction("shl")
def _shift_left(form: Form) -> Action:
    type_ = form.required(*UNTYPED)
    mask = ones(TYPE_BITS[type_])
    compute = operator.lshift if type_ == "b64" else lambda a, b: a << b & mask
    return typed(form, compute, type_, type_, "u32")


@instruction("shr")
def _shift_right(form: Form) -> Action:
    type_ = form.required(*UNTYPED, *INTEGERS)
    narrow, mask = f"i{TYPE_BITS[type_] // 8}", ones(TYPE_BITS[type_])

    def with_sign(a: Array, b: Array) -> Array:
        return (a.astype(narrow) >> b.view("i8")).view("u8") & mask

    return typed(form, with_sign if type_[0] == "s" else operator.rshift, type_, type_, "u32")


def _amount(form: Form) -> Compute:
    clamps = form.required("clamp", "wrap") == "clamp"
    return (lambda count: np.minimum(count, 32)) if clamps else lambda count: count & 31


@instruction("shf")
def _funnel(form: Form) -> Action:
    is_left, amount, type_ = form.required("l", "r") == "l", _amount(form), form.required("b32")

    def compute(a: Array, b: Array, c: Array) -> Array:
        return (b << 32 | a) >> (32 - amount(c) if is_left else amount(c))

    return typed(form, wrapping(compute, 32), type_, type_, type_, "u32")


@instruction("bmsk")
def _mask(form: Form) -> Action:
    amount, type_ = _amount(form), form.required("b32")
    compute = wrapping(lambda start, count: _low_bits(amount(count)) << amount(start), 32)
    return typed(form, compute, type_, type_, type_)


def _extended(field: Array, count: Array) -> Array:
    """With copies of the highest of its `count` bits above it."""
    sign = _low_bits(count) ^ _low_bits(count) >> 1
    return (field ^ sign) - sign


@instruction("szext")
def _extend(form: Form) -> Action:
    amount, type_ = _amount(form), form.required("u32", "s32")

    def compute(a: Array, b: Array) -> Array:
        field = a & _low_bits(amount(b))
        return _extended(field, amount(b)) if type_ == "s32" else field

    return typed(form, wrapping(compute, 32), type_, type_, "u32")


@instruction("bfe")
def _extract(form: Form) -> Action:
    type_ = form.required(*_WIDE)
    bits = TYPE_BITS[type_]

    def unsigned(a: Array, start: Array, count: Array) -> Array:
        return a >> (start & 0xFF) & _low_bits(count & 0xFF)

    def with_sign(a: Array, start: Array, count: Array) -> Array:
        moved = (signed(a, bits) >> (start & 0xFF).view("i8")).view("u8")
        return wrap(_extended(moved & _low_bits(count & 0xFF), count & 0xFF), bits)

    return typed(form, with_sign if type_[0] == "s" else unsigned, type_, type_, "u32", "u32")


@instruction("bfi")
def _insert(form: Form) -> Action:
    type_ = form.required("b32", "b64")

    def compute(a: Array, b: Array, start: Array, count: Array) -> Array:
        field = _low_bits(count & 0xFF) << (start & 0xFF)
        return b & ~field | a << (start & 0xFF) & field

    return typed(form, wrapping(compute, TYPE_BITS[type_]), type_, type_, type_, "u32", "u32")


@instruction("popc")
def _count_ones(form: Form) -> Action:
    type_ = form.required("b32", "b64")
    return typed(form, lambda a: np.bitwise_count(a).astype("u8"), "u32", type_)


@instruction("clz")
def _count_leading_zeros(form: Form) -> Action:
    type_ = form.required("b32", "b64")
    return typed(form, lambda a: TYPE_BITS[type_] - _length(a), "u32", type_)


@instruction("bfind")
def _find_highest(form: Form) -> Action:
    from_top, type_ = form.flag("shiftamt"), form.required(*_WIDE)
    bits = TYPE_BITS[type_]

    def compute(a: Array) -> Array:
        length = _length(a ^ (a >> bits - 1) * ones(bits) if type_[0] == "s" else a)
        return np.where(length, bits - length if from_top else length - 1, _NOT_FOUND)

    return typed(form, compute, "u32", type_)


@instruction("brev")
def _reverse(form: Form) -> Action:
    type_ = form.required("b32", "b64")

    def compute(a: Array) -> Array:
        for shift in (1, 2, 4):
            low = ones(64) // ((1 << shift) + 1)
            a = (a & low) << shift | a >> shift & low
        return a.byteswap() >> 64 - TYPE_BITS[type_]

    return typed(form, compute, type_, type_)


@instruction("fns")
def _find_nth(form: Form) -> Action:
    type_ = form.required("b32")

    def compute(*words: Array) -> Array:
        mask, base, offset = (each.astype("i4")[:, None] for each in np.broadcast_arrays(*words))
        places = base + np.sign(offset) * np.arange(32)
        is_set = (places >= 0) & (places < 32) & (mask >> places & 1 == 1)
        is_it = is_set & (is_set.cumsum(axis=1) == np.maximum(abs(offset.astype("i8")), 1))
        return np.where(is_it, places, _NOT_FOUND).min(axis=1).astype("u8")

    return typed(form, compute, type_, type_, "u32", "s32")


def _permuted(a: Array, b: Array, selector: Array) -> Array:
    source, chosen = b << 32 | a, []
    for digit in split(selector, 4, 4):
        byte = source >> (digit & 7) * 8 & 0xFF
        chosen.append(np.where(digit & 8, (byte >> 7) * 0xFF, byte) if (digit > 7).any() else byte)
    return joined(chosen, 8)


@instruction("prmt")
def _permute(form: Form) -> Action:
    type_, mode = form.required("b32"), form.choice(*_PERMUTATIONS)
    selectors = np.array(_PERMUTATIONS.get(mode, ()), "u8")
    compute = (lambda a, b, c: _permuted(a, b, selectors[c & 3])) if mode else _permuted
    return typed(form, compute, type_, type_, type_, type_)
