"""Float arithmetic. An approximate instruction gives the nearest float, well within its bound."""

import operator

import numpy as np

from explorer.evaluate.ptx import rounding
from explorer.evaluate.ptx.operands import (
    HALVES,
    REALS,
    Compute,
    element_of,
    overload,
    packed,
    typed,
)
from explorer.evaluate.ptx.rounding import MODES, decoder, encoder, flushing
from explorer.evaluate.ptx.table import Action, Form, Scope, decode, instruction
from explorer.evaluate.values import Array
from explorer.ir.ptx import TYPE_BITS, Instruction

_NATIVE = {"add": operator.add, "sub": operator.sub, "mul": operator.mul, "div": operator.truediv}
_FUNCTIONS: dict[str, Compute] = {
    "rcp": np.reciprocal,
    "sqrt": np.sqrt,
    "rsqrt": lambda x: 1 / np.sqrt(x),
    "sin": np.sin,
    "cos": np.cos,
    "lg2": np.log2,
    "ex2": np.exp2,
    "tanh": np.tanh,
}


def _on_words(form: Form, type_: str, mode: str, compute: Compute, count: int) -> Action:
    """`compute` is on float64."""
    element = element_of(type_)
    flushes = element != "f64" and form.flag("ftz")
    read, write = decoder(element, flushes), encoder(element, mode, flushes)
    clamp = form.choice(*["sat"] * (element != "f64"), *["relu"] * (type_ in HALVES))
    limit = {"sat": rounding.saturated, "relu": rounding.rectified}.get(clamp)

    def plain(*words: Array) -> Array:
        return write(compute(*map(read, words)))

    each = (lambda *words: write(limit(compute(*map(read, words))))) if limit else plain
    return typed(form, packed(each, type_), *[type_] * (1 + count))


def _in_float32(operation: Compute) -> Compute:
    def compute(a: Array, b: Array) -> Array:
        values = operation(a.astype("u4").view("f4"), b.astype("u4").view("f4"))
        words = values.view("u4").astype("u8")
        words[np.isnan(values)] = 0x7FFFFFFF
        return words

    return compute


def _binary(form: Form, type_: str, mode: str) -> Action:
    if (type_, mode) == ("f32", "rn") and not form.modifiers:
        return typed(form, _in_float32(_NATIVE[form.opcode]), type_, type_, type_)
    return _on_words(form, type_, mode, rounding.operation(form.opcode, type_, mode), 2)


@overload("add sub mul", for_reals=True)
def _arithmetic(form: Form) -> Action:
    return _binary(form, form.required(*REALS), form.choice(*MODES) or "rn")


@overload("fma mad", for_reals=True)
def _fused(form: Form) -> Action:
    type_, mode = form.required(*REALS), form.required(*MODES)
    return _on_words(form, type_, mode, rounding.operation("fma", type_, mode), 3)


def unfused(instruction: Instruction, scope: Scope) -> Action:
    """As `decode`, but an `fma.rn` rounds its product before it adds. A compiler may have fused
    the two, so this tells a difference that comes of that from one that does not."""
    opcode, *modifiers = instruction.name.split(".")
    if opcode != "fma" or "rn" not in modifiers:
        return decode(instruction, scope)
    form = Form(instruction, opcode, scope)
    type_ = form.required(*REALS)
    read, write = decoder(element_of(type_)), encoder(element_of(type_))
    add = rounding.operation("add", type_, "rn")
    return _on_words(form, type_, "rn", lambda a, b, c: add(read(write(a * b)), c), 3)


def _quick_quotient(a: Array, b: Array) -> Array:
    """It is a * (1 / b), where a reciprocal below the normal range is zero."""
    return np.where(abs(b) > 2.0**126, a * np.copysign(0.0, b), a / b)


@overload("div", for_reals=True)
def _divide(form: Form) -> Action:
    type_ = form.required("f32", "f64")
    mode = form.required(*MODES, *["approx", "full"] * (type_ == "f32"))
    if mode == "approx":
        return _on_words(form, type_, "rn", _quick_quotient, 2)
    return _binary(form, type_, "rn" if mode == "full" else mode)


def _of_upper_word(function: Compute) -> Compute:
    """The quick f64 forms read and write 1.11.20 bits."""
    flush, upper = flushing("f64"), 0xFFFFFFFF << 32

    def compute(a: Array) -> Array:
        values = function(flush(a & upper).view("f8"))
        words = flush(values.view("u8") + (1 << 31) & upper)
        return np.where(np.isnan(values) | np.isnan(a.view("f8")), 0x7FFFFFFF << 32, words)

    return compute


@instruction(" ".join(_FUNCTIONS))
def _function(form: Form) -> Action:
    name = form.opcode
    others = HALVES if name in ("ex2", "tanh") else ["f64"] * (name in ("rcp", "sqrt", "rsqrt"))
    type_ = form.required("f32", *others)
    mode = form.required("approx", *MODES * (name in ("rcp", "sqrt")))
    if mode != "approx":
        return _on_words(form, type_, mode, rounding.operation(name, type_, mode), 1)
    if type_ == "f64" and form.flag("ftz"):
        return typed(form, _of_upper_word(_FUNCTIONS[name]), type_, type_)
    return _on_words(form, type_, "rn", _FUNCTIONS[name], 1)


@overload("abs neg", for_reals=True)
def _sign(form: Form) -> Action:
    type_ = form.required(*REALS)
    element = element_of(type_)
    sign = 1 << TYPE_BITS[element] - 1
    change = (lambda a: a & sign - 1) if form.opcode == "abs" else lambda a: a ^ sign
    flush = flushing(element) if element != "f64" and form.flag("ftz") else None
    compute = (lambda a: change(flush(a))) if flush else change
    return typed(form, packed(compute, type_), type_, type_)


@instruction("copysign")
def _copy_sign(form: Form) -> Action:
    type_ = form.required("f32", "f64")
    sign = 1 << TYPE_BITS[type_] - 1
    return typed(form, lambda a, b: a & sign | b & sign - 1, type_, type_, type_)


@overload("min max", for_reals=True)
def _extreme(form: Form) -> Action:
    type_, is_least = form.required(*REALS), form.opcode == "min"
    choices = (np.minimum, np.maximum) if form.flag("NaN") else (np.fmin, np.fmax)
    choose = choices[not is_least]
    # Of two equal numbers, these take -0 as below +0.
    tie = operator.or_ if is_least else operator.and_

    def compute(a: Array, b: Array) -> Array:
        # NumPy passes a signalling NaN on, or not, as the host does. A product is quiet.
        chosen = choose(a * 1.0, b * 1.0)
        return np.where(a == b, tie(a.view("u8"), b.view("u8")).view("f8"), chosen)

    def by_size(a: Array, b: Array) -> Array:
        return np.copysign(compute(abs(a), abs(b)), (a.view("u8") ^ b.view("u8")).view("f8"))

    if form.flag("xorsign"):
        form.required("abs")
        return _on_words(form, type_, "rn", by_size, 2)
    if len(form.operands) == 4:
        form.lacks("with three sources")
    return _on_words(form, type_, "rn", compute, 2)
