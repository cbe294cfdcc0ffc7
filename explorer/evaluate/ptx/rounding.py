"""Float arithmetic with one rounding, in any direction.

For a format of up to 32 bits, a result is first rounded to odd in float64, which keeps all that
the second rounding needs. For float64, the nearest result is moved by a step where that is due.
"""

import math
import operator
from collections.abc import Callable
from fractions import Fraction

import numpy as np

from explorer.evaluate.ptx.operands import Compute
from explorer.evaluate.values import Array
from explorer.ir import floats
from explorer.ir.ptx import TYPE_BITS

MODES = "rn", "rm", "rp", "rz"
"""In the order of `floats.encode`."""
_FP8 = {"e4m3": "f8E4M3FN", "e5m2": "f8E5M2"}


def bits_of(type_: str) -> int:
    return 8 if type_ in _FP8 else TYPE_BITS[type_]


def format_of(type_: str) -> floats.Format:
    return floats.format_of(_FP8.get(type_, type_))


def flushing(type_: str) -> Compute:
    """Makes the words of subnormal numbers those of zeros."""
    sign = 1 << bits_of(type_) - 1
    exponent = sign - (1 << format_of(type_).fraction)
    return lambda words: np.where(words & exponent, words, words & sign)


def decoder(type_: str, flushes: bool = False) -> Compute:
    """From words to float64."""
    if flushes:
        decode, flush = decoder(type_), flushing(type_)
        return lambda words: decode(flush(words))
    name, mask = _FP8.get(type_, type_), (1 << bits_of(type_)) - 1
    if type_ in ("f32", "f64"):
        return lambda words: floats.decode(words, name)
    return lambda words: floats.decode(words & mask, name)


def encoder(type_: str, mode: str = "rn", flushes: bool = False) -> Compute:
    """From float64 to words. Below 64 bits, a GPU gives one NaN only: all ones but the sign."""
    if flushes:
        encode, flush = encoder(type_, mode), flushing(type_)
        return lambda values: flush(encode(values))
    if type_ == "f64":
        return lambda values: values.view("u8")
    name, index, nan = _FP8.get(type_, type_), MODES.index(mode), (1 << bits_of(type_) - 1) - 1

    def encode(values: Array) -> Array:
        words = floats.encode(values, name, index)
        words[np.isnan(values)] = nan
        return words

    return encode


def _sum_and_error(a: Array, b: Array) -> tuple[Array, Array]:
    total = a + b
    share = total - a
    return total, (a - (total - share)) + (b - share)


def odd_sum(a: Array, b: Array) -> Array:
    """Exact, or whichever neighbour of the exact sum has its last bit set."""
    total, error = _sum_and_error(a, b)
    outwards = error * np.sign(total)
    return ((total.view("i8") - (outwards < 0)) | (abs(outwards) > 0)).view("f8")


def _halves(a: Array) -> tuple[Array, Array]:
    scaled = a * (2.0**27 + 1)
    high = scaled - (scaled - a)
    return high, a - high


def _nearest_fma(a: Array, b: Array, c: Array) -> Array:
    """Boldo and Melquiond's sum of three, and fractions where a part could leave the range."""
    a, b, c = np.broadcast_arrays(a, b, c)
    product, (a1, a2), (b1, b2) = a * b, _halves(a), _halves(b)
    product_error = a1 * b1 - product + a1 * b2 + a2 * b1 + a2 * b2
    total, error = _sum_and_error(product, c)
    rest = odd_sum(error, product_error)
    has_digits = np.isfinite(a) & np.isfinite(b) & (a != 0) & (b != 0)
    result = np.where(has_digits & (rest != 0), total + rest, total)
    result = np.where(has_digits & ~np.isfinite(c), c, result)
    is_tame = (abs(product) > 2.0**-900) & (abs(a) + abs(b) + abs(product) + abs(c) < 2.0**990)
    for lane in np.flatnonzero(has_digits & np.isfinite(c) & ~is_tame):
        exact = Fraction(a[lane]) * Fraction(b[lane]) + Fraction(c[lane])
        is_huge = abs(exact) >= 2**1024 - 2**970
        result[lane] = (math.inf if exact > 0 else -math.inf) if is_huge else float(exact)
    return result


_Excess = Callable[..., Fraction]
_OPERATIONS: dict[str, tuple[Compute, Compute, _Excess]] = {
    # For narrow formats; the nearest float64; and a number with the sign of exact - r.
    "add": (odd_sum, operator.add, lambda r, a, b: a + b - r),
    "sub": (lambda a, b: odd_sum(a, -b), operator.sub, lambda r, a, b: a - b - r),
    "mul": (operator.mul, operator.mul, lambda r, a, b: a * b - r),
    "fma": (lambda a, b, c: odd_sum(a * b, c), _nearest_fma, lambda r, a, b, c: a * b + c - r),
    # An inexact quotient or root of narrow numbers is never near enough to one to round to it.
    "div": (operator.truediv, operator.truediv, lambda r, a, b: a / b - r),
    "rcp": (np.reciprocal, np.reciprocal, lambda r, a: 1 / a - r),
    "sqrt": (np.sqrt, np.sqrt, lambda r, a: a - r * r),
}


def operation(name: str, type_: str, mode: str) -> Compute:
    """On float64. `encoder(type_, mode)` then gives the correctly rounded result."""
    narrow, nearest, excess = _OPERATIONS[name]
    compute = nearest if type_ == "f64" else narrow
    if mode == "rm" and name in ("add", "sub", "fma"):
        compute = _with_negative_zero(compute)
    if type_ != "f64" or mode == "rn":
        return compute
    return lambda *values: _directed(compute(*values), values, excess, mode, name in ("div", "rcp"))


def _with_negative_zero(add: Compute) -> Compute:
    """Downwards, x - x is -0."""
    return lambda first, *rest: -add(-first, *rest[:-1], -rest[-1])


def _directed(
    nearest: Array, values: tuple[Array, ...], excess: _Excess, mode: str, divides: bool
) -> Array:
    operands = np.stack(np.broadcast_arrays(*values), axis=1)
    is_exact = ~np.isfinite(operands).all(axis=1) | np.isnan(nearest)
    signs = np.zeros(len(nearest))
    for lane in np.flatnonzero(~(is_exact | divides & (operands[:, -1] == 0))):
        if math.isinf(nearest[lane]):
            signs[lane] = -np.sign(nearest[lane])
        else:
            beyond = excess(Fraction(nearest[lane]), *map(Fraction, operands[lane]))
            signs[lane] = (beyond > 0) - (beyond < 0)
    return stepped(nearest, signs, mode)


def stepped(nearest: Array, excess: Array, mode: str) -> Array:
    """`excess` has the sign of the exact result less the nearest float64."""
    direction = {"rn": 0, "rm": -1, "rp": 1}.get(mode, -np.sign(nearest))
    return np.where(excess * direction > 0, np.nextafter(nearest, excess * np.inf), nearest)


def from_integers(numbers: Array, type_: str, mode: str) -> Array:
    """Of 64 bits, as float64 for `encoder(type_, mode)`."""
    high, low = (numbers >> 32).astype("f8") * 2.0**32, (numbers & 0xFFFFFFFF).astype("f8")
    return stepped(*_sum_and_error(high, low), mode) if type_ == "f64" else odd_sum(high, low)


def saturated(values: Array) -> Array:
    """To [0, 1], with +0 for NaN."""
    return np.where(values > 0, np.minimum(values, 1.0), 0.0)


def rectified(values: Array) -> Array:
    return np.where(values <= 0, 0.0, values)
