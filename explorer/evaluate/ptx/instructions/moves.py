"""Instructions that copy, pack or choose registers."""

from dataclasses import replace

import numpy as np

from explorer.evaluate.ptx.operands import (
    INTEGERS,
    UNTYPED,
    check_width,
    joined,
    numbers_of,
    split,
    typed,
    wrapping,
)
from explorer.evaluate.ptx.rounding import decoder
from explorer.evaluate.ptx.table import Action, Form, instruction
from explorer.ir.ptx import TYPE_BITS, Immediate, Register, Symbol

_WORDS = *INTEGERS, *UNTYPED, "f32", "f64"


@instruction("mov")
def _move(form: Form) -> Action:
    length = int(form.choice("v2", "v4")[1:] or 1)
    type_ = form.required(*_WORDS, "pred")
    bits = TYPE_BITS[type_]
    form.count(2)
    if length > 1:
        check_width(form, 0, type_)
        check_width(form, 1, type_)
        return Action(lambda *words: words, form.targets(0, length), form.sources(1, type_, length))
    if len(form.items(0)) > 1 or len(form.items(1)) > 1:
        return _repack(form, type_)
    (source,) = form.items(1, 1)
    found = form.scope.symbol(source) if isinstance(source, Symbol) else None
    if found and found[1] in ("global", "const") and bits < 64:
        form.lacks(f"with a .{found[1]} address, which has 64 bits here")
    if not isinstance(source, Register | Immediate):
        return typed(form, wrapping(lambda a: a, bits), type_, type_)
    return replace(typed(form, lambda a: a, type_, type_), is_copy=isinstance(source, Register))


def _repack(form: Form, type_: str) -> Action:
    unpacks = len(form.items(0)) > 1
    vector, scalar = (0, 1) if unpacks else (1, 0)
    count = len(form.items(vector))
    bits = TYPE_BITS[type_] // count
    if count not in (2, 4) or bits < 8:
        form.malformed(f"cannot hold {count} elements")
    check_width(form, vector, f"b{bits}")
    check_width(form, scalar, type_)
    if unpacks:
        source = form.source(1, type_)
        return Action(lambda a: split(a, bits, count), form.targets(0), [source], is_copy=True)
    parts = form.sources(1, f"b{bits}")
    return Action(lambda *words: joined(words, bits), form.targets(0), parts, is_copy=True)


@instruction("selp")
def _select(form: Form) -> Action:
    type_ = form.required(*_WORDS)
    return typed(form, lambda a, b, c: np.where(c, a, b), type_, type_, type_, "pred")


@instruction("slct")
def _select_by_sign(form: Form) -> Action:
    type_, by = form.required(*_WORDS), form.required("s32", "f32")
    number = decoder(by, form.flag("ftz")) if by == "f32" else numbers_of(by)
    return typed(form, lambda a, b, c: np.where(number(c) >= 0, a, b), type_, type_, type_, by)
