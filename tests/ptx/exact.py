"""IEEE 754 in fractions. It shares nothing with the code that it judges."""

import math
from fractions import Fraction

FORMATS = {
    "f64": (11, 52),
    "f32": (8, 23),
    "tf32": (8, 10),
    "f16": (5, 10),
    "bf16": (8, 7),
    "e5m2": (5, 2),
    "e4m3": (4, 3),
}


def sign_bit(name):
    return 1 << sum(FORMATS[name])


def infinity(name):
    """Or for e4m3, which has none, the word after its largest number."""
    return 0x7F if name == "e4m3" else sign_bit(name) - (1 << FORMATS[name][1])


def value(word, name):
    """Python's floats hold each of these formats."""
    exponent, fraction = FORMATS[name]
    sign, size = (-1.0 if word & sign_bit(name) else 1.0), word % sign_bit(name)
    if size >= infinity(name):
        return (
            sign * math.inf
            if size == infinity(name) and name != "e4m3"
            else math.copysign(math.nan, sign)
        )
    field, digits = divmod(size, 1 << fraction)
    scale = max(field, 1) - (2 ** (exponent - 1) - 1) - fraction
    return sign * math.ldexp(digits + (bool(field) << fraction), scale)


def rounded(number, name, mode="rn", stays_finite=False):
    """The word for a fraction, or for a float, which alone can be -0, infinite or NaN."""
    exponent, fraction = FORMATS[name]
    if number != number:
        return sign_bit(name) - 1
    is_negative = number < 0 or (number == 0 and math.copysign(1, number) < 0)
    sign = sign_bit(name) * is_negative
    if abs(number) == math.inf:
        return sign | infinity(name) - stays_finite
    size, lowest = abs(Fraction(number)), 2 - 2 ** (exponent - 1)
    power = size.numerator.bit_length() - size.denominator.bit_length()
    power = max(power - (size < Fraction(2) ** power), lowest) if size else lowest
    digits, rest = divmod(size / Fraction(2) ** (power - fraction), 1)
    goes_out = {"rn": True, "rna": True, "rz": False, "rm": is_negative, "rp": not is_negative}[
        mode
    ]
    if mode.startswith("rn"):
        digits += 2 * rest > 1 or (2 * rest == 1 and (mode == "rna" or digits % 2 == 1))
    else:
        digits += goes_out and rest > 0
    word = ((power - lowest) << fraction) + digits
    return sign | min(word, infinity(name) - (stays_finite or not goes_out))


def flushed(word, name):
    return word & sign_bit(name) if word % sign_bit(name) < 1 << FORMATS[name][1] else word


def edges(name):
    unit, one, top = 1 << FORMATS[name][1], rounded(1, name), infinity(name)
    sizes = [0, 1, 3, unit - 1, unit, one - unit, one - 1, one, one + 1, rounded(3, name)]
    sizes += [top - 1, top, min(top + 1, sign_bit(name) - 1), sign_bit(name) - 1]
    return sizes + [size | sign_bit(name) for size in sizes]


def draw(name):
    """Often near 1, and often with few digits, so that sums cancel and results tie."""
    fraction = FORMATS[name][1]

    def one(rng):
        word = rng.randrange(2 * sign_bit(name))
        if rng.random() < 0.7:
            near = rounded(1, name) + (rng.randint(-3, 3) << fraction)
            word = word & (sign_bit(name) | (1 << fraction) - 1) | near
        return word & -(1 << rng.randrange(fraction)) if rng.random() < 0.5 else word

    return one
