"""`cvt`. Its registers may be wider than its types."""

import numpy as np

from explorer.evaluate.ptx import rounding
from explorer.evaluate.ptx.operands import (
    INTEGERS,
    REALS,
    Compute,
    check_width,
    element_of,
    joined,
    ones,
    split,
    typed,
)
from explorer.evaluate.ptx.rounding import MODES, bits_of, decoder, encoder, format_of
from explorer.evaluate.ptx.table import Action, Form, instruction
from explorer.evaluate.values import Array, wrap
from explorer.ir.ptx import TYPE_BITS

_INTEGERS = *INTEGERS, "s8", "u8"
_TYPES = *_INTEGERS, *REALS, "tf32", "e4m3x2", "e5m2x2"
_TO_WHOLE = {"rni": np.rint, "rzi": np.trunc, "rmi": np.floor, "rpi": np.ceil}
_LARGEST_TF32 = (2 - 2.0**-10) * 2.0**127


def _range(type_: str) -> tuple[int, int]:
    bits = int(type_[1:])
    return (-(1 << bits - 1), (1 << bits - 1) - 1) if type_[0] == "s" else (0, (1 << bits) - 1)


def _dtype(type_: str) -> str:
    return f"{'i' if type_[0] == 's' else 'u'}{TYPE_BITS[type_] // 8}"


@instruction("cvt")
def _convert(form: Form) -> Action:
    result, source = form.required(*_TYPES), form.required(*_TYPES)
    count = 2 if result.endswith("x2") and not source.endswith("x2") else 1
    if source == "tf32" or (source.endswith("x2") and not result.endswith("x2")):
        form.lacks()
    if (count == 2 and source != "f32") or "rs" in form.modifiers:
        form.lacks()
    form.count(1 + count)
    for position, type_ in enumerate([result, *[source] * count]):
        check_width(form, position, type_, may_be_wider=True)
    if result in _INTEGERS:
        convert = _between_integers if source in _INTEGERS else _to_integer
        return form.simple(convert(form, result, source), source)
    each, bits = _to_real(form, element_of(result), element_of(source)), TYPE_BITS[result] // 2
    if count == 2:
        return form.simple(lambda a, b: joined([each(b), each(a)], bits), source, source)
    if result.endswith("x2"):
        half = TYPE_BITS[source] // 2
        return form.simple(lambda a: joined([each(x) for x in split(a, half, 2)], bits), source)
    return form.simple(each, source)


def _between_integers(form: Form, result: str, source: str) -> Compute:
    """A signed result fills its register with its sign."""
    before, after, bits = _dtype(source), _dtype(result), form.bits(0)
    (low, high), (least, most) = _range(result), _range(source)
    if form.flag("sat"):
        return lambda a: wrap(a.astype(before).clip(max(low, least), min(high, most)), bits)
    if low <= least and most <= high:
        after = before
    if TYPE_BITS[result] > TYPE_BITS[source] and after != before:
        return lambda a: wrap(a.astype(before).astype(after), bits)
    if after[0] == "u" or int(after[1]) * 8 == bits:
        mask = ones(int(after[1]) * 8)
        return lambda a: a & mask
    return lambda a: wrap(a.astype(after), bits)


def _to_integer(form: Form, result: str, source: str) -> Compute:
    whole, read = _TO_WHOLE[form.required(*_TO_WHOLE)], _reader(source, form.flag("ftz"))
    form.flag("sat")
    (low, high), bits, dtype = _range(result), form.bits(0), _dtype(result)
    top = 1 << TYPE_BITS[result] - 1
    for_nan = (low or top) if source == "f64" or TYPE_BITS[result] == 64 else 0

    def compute(a: Array) -> Array:
        values = whole(read(a))
        is_inside = (values >= float(low)) & (values < float(high + 1))
        numbers = np.where(is_inside, values, 0).astype(dtype)
        if not is_inside.all():
            numbers[~is_inside] = for_nan
            numbers[values < float(low)], numbers[values >= float(high + 1)] = low, high
        return wrap(numbers, bits)

    return compute


def _reader(source: str, flushes: bool) -> Compute:
    return decoder(source, flushes and source == "f32")


def _to_real(form: Form, result: str, source: str) -> Compute:
    flushes, whole = form.flag("ftz"), _TO_WHOLE.get(form.choice(*_TO_WHOLE))
    if result == "tf32":
        mode, write = "", _tf32_encoder(form.required("rna", "rn", "rz"))
    else:
        loses = source in _INTEGERS or bits_of(source) > bits_of(result)
        mode = form.required(*MODES) if loses else form.choice(*MODES) or "rn"
        write = encoder(result, mode, flushes and result == "f32")
    steps: list[Compute] = []
    if source not in _INTEGERS:
        steps += [_reader(source, flushes), *filter(None, [whole])]
    elif TYPE_BITS[source] == 64:
        steps.append(lambda a: rounding.from_integers(a.view(_dtype(source)), result, mode))
    else:
        dtype = _dtype(source)
        steps.append(lambda a: a.astype(dtype).astype("f8"))
    steps += [rounding.saturated] * form.flag("sat") + [rounding.rectified] * form.flag("relu")
    if form.required("satfinite") if result in ("e4m3", "e5m2") else form.flag("satfinite"):
        largest = _LARGEST_TF32 if result == "tf32" else format_of(result).largest
        steps.append(lambda values: values.clip(-largest, largest))

    def compute(a: Array) -> Array:
        for step in steps:
            a = step(a)
        return write(a)

    return compute


def _tf32_encoder(mode: str) -> Compute:
    """It has the layout of f32, with 13 bits of zeros at the end."""
    write = encoder("f32")

    def encode(values: Array) -> Array:
        words = write(values)
        half = 0xFFF + (words >> 13 & 1) if mode == "rn" else 0x1000 * (mode == "rna")
        return np.where(np.isnan(values), words, words + half) & 0xFFFFE000

    return encode


@instruction("cvt.pack")
def _pack(form: Form) -> Action:
    form.required("sat")
    result = form.required(*(f"{kind}{bits}" for kind in "su" for bits in (2, 4, 8, 16)))
    source, bits, (low, high) = form.required("s32"), int(result[1:]), _range(result)
    rest = [form.required("b32")] if bits < 16 else []

    def compute(a: Array, b: Array, *c: Array) -> Array:
        fields = [wrap(each.astype("i4").clip(low, high), bits) for each in (b, a)]
        return wrap(joined([*fields, *c], bits), 32)

    return typed(form, compute, "b32", source, source, *rest)
