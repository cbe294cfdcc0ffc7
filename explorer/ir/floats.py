"""Floating-point formats: from bits to float64, and back with one rounding."""

import functools
from dataclasses import dataclass

import numpy as np

from explorer.ir.types import NoSemanticsError


@dataclass(frozen=True)
class Format:
    exponent: int
    fraction: int
    has_infinity: bool = True

    @property
    def bias(self) -> int:
        return 2 ** (self.exponent - 1) - 1

    @property
    def largest(self) -> float:
        if self.has_infinity:
            return (2 - 2.0**-self.fraction) * 2.0**self.bias
        return (2 - 2.0 ** (1 - self.fraction)) * 2.0 ** (self.bias + 1)


_FORMATS = {
    "f64": Format(11, 52),
    "f32": Format(8, 23),
    "f16": Format(5, 10),
    "bf16": Format(8, 7),
    "f8E5M2": Format(5, 2),
    "f8E4M3": Format(4, 3),
    "f8E3M4": Format(3, 4),
    "f8E4M3FN": Format(4, 3, has_infinity=False),
}
_NATIVE = {"f64": ("f8", "u8"), "f32": ("f4", "u4"), "f16": ("f2", "u2")}
# In the order of arith's rounding modes.
_ROUNDINGS = (np.rint, np.floor, np.ceil, np.trunc, lambda x: np.trunc(x + np.copysign(0.5, x)))


def format_of(name: str) -> Format:
    if name not in _FORMATS:
        raise NoSemanticsError(f"the type {name}")
    return _FORMATS[name]


@functools.cache
def _all_values(name: str) -> np.ndarray:
    form = format_of(name)
    exponent, fraction = np.divmod(
        np.arange(2 ** (form.exponent + form.fraction)), 2**form.fraction
    )
    significand = fraction + (exponent > 0) * 2.0**form.fraction
    values = np.ldexp(significand, np.maximum(exponent, 1) - form.bias - form.fraction)
    values[values > form.largest] = np.nan
    if form.has_infinity:
        values[-(2**form.fraction)] = np.inf
    return np.concatenate([values, -values])


def decode(bits: np.ndarray, name: str) -> np.ndarray:
    if name in ("f32", "f64"):
        real, word = _NATIVE[name]
        return bits.astype(word, copy=False).view(real).astype("f8", copy=False)
    return _all_values(name)[bits.view("i8")]


def spacing(values: np.ndarray, name: str) -> np.ndarray:
    """One unit in the last place."""
    form = format_of(name)
    exponent = np.where(values == 0, -form.bias, np.frexp(values)[1] - 1)
    return np.ldexp(1.0, np.maximum(exponent, 1 - form.bias) - form.fraction)


def encode(values: np.ndarray, name: str, mode: int = 0) -> np.ndarray:
    if name in _NATIVE and not mode:
        real, word = _NATIVE[name]
        return values.astype(real).view(word).astype("u8")
    form, unit = format_of(name), spacing(values, name)
    size = np.abs(_ROUNDINGS[mode](values / unit) * unit)
    is_negative = np.signbit(values)
    stays_finite = (mode == 3) | (mode == 1 + is_negative)
    beyond = np.where(stays_finite & np.isfinite(values), form.largest, np.inf)
    size = np.where(size > form.largest, beyond, size)
    if name in _NATIVE:
        return encode(np.copysign(size, values), name)
    table = _all_values(name)
    half = len(table) // 2
    codes = np.where(np.isnan(size), half - 1, np.searchsorted(table[:half], size))
    return (codes + is_negative * half).astype("u8")


def from_bits(bits: int, name: str) -> float:
    with np.errstate(invalid="ignore"):  # a signalling NaN
        return float(decode(np.array([bits], "u8"), name)[0])


def to_bits(value: float, name: str) -> int:
    with np.errstate(all="ignore"):
        return int(encode(np.array([value], "f8"), name)[0])
