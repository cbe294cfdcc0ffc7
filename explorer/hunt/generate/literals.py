"""Constants at the edges of their types, and near those that a function already has."""

import functools
import math
from random import Random

from explorer.hunt.generate.domains import Form, bits, element, form_of, is_float, members, shape
from explorer.ir import floats


def wrapped(number: int, type_: str) -> int:
    half = 1 << bits(type_) - 1
    return (number + half) % (2 * half) - half


@functools.cache
def _float_edges(type_: str) -> list[int]:
    form = floats.format_of(type_)
    unit, largest = 2.0**-form.fraction, form.largest
    plain = 0.0, -0.0, 1.0, -1.0, 2.0, 0.5, math.inf, -math.inf, math.nan
    rare = 3.0, -2.0, -0.5, 1.5, 2.5, -2.5, 0.25, 0.75, 0.1, 1 + unit, 0.5 - unit / 4, 128.0, 256.0
    far = largest, -largest, 2.0 ** (1 - form.bias) * unit, 2.0**31, 2.0**63, 1 / unit + 1
    return [floats.to_bits(value, type_) for value in (*plain, *plain, *rare, *far)]


class Literals:
    def __init__(self, random: Random) -> None:
        self._random = random
        self._earlier: list[int] = []

    def integer(self, type_: str) -> int:
        random, width = self._random, bits(type_)
        half, power = 1 << width - 1, 1 << random.randrange(width)
        earlier = random.choice(self._earlier or [3])
        kinds = (
            (0, 1),
            (0, 1, -1),
            (0, 1, -1, 2),
            (half, half - 1, half + 1, half - 2),
            (width, width - 1, power, power - 1, -power),
            (random.randint(2, 8), random.randint(-8, 8)),
            (earlier, -earlier, earlier + 1, earlier - 1, earlier * 2, earlier * 3, ~earlier),
            (random.getrandbits(width), random.randint(-8, 300)),
        )
        self._earlier.append(wrapped(random.choice(random.choice(kinds)), type_))
        return self._earlier[-1]

    def scalar(self, type_: str) -> str:
        if is_float(type_):
            return f"0x{self._random.choice(_float_edges(type_)):X}"
        number = self.integer(type_)
        return str(bool(number)).lower() if type_ == "i1" else str(number)

    def attribute(self, type_: str) -> str | None:
        """None for a type that has no constants."""
        form = form_of(type_)
        if form is Form.SCALAR:
            return self.scalar(type_) + f" : {type_}" * (type_ != "i1")
        if form is Form.COMPOSITE:
            return self._array(type_) if "struct" not in type_ else None
        if form in (Form.BUFFER, Form.OTHER):
            return None
        is_splat = form is Form.MATRIX or self._random.random() < 0.5
        return f"dense<{self._nested(() if is_splat else shape(type_), element(type_))}> : {type_}"

    def _nested(self, sizes: tuple[int, ...], scalar: str) -> str:
        if not sizes:
            return self.scalar(scalar)
        return f"[{', '.join(self._nested(sizes[1:], scalar) for _ in range(sizes[0]))}]"

    def _array(self, type_: str) -> str:
        """SPIR-V has two ways to write one: as a list, or, if it ends in scalars, as a tensor."""
        sizes, inner = (), type_
        while form_of(inner) is Form.COMPOSITE:
            sizes, inner = (*sizes, len(members(inner))), members(inner)[0]
        if form_of(inner) is Form.SCALAR and self._random.random() < 0.5:
            return (
                f"dense<{self._nested(sizes, inner)}> : tensor<{'x'.join(map(str, sizes))}x{inner}>"
            )
        return self._list(type_)

    def _list(self, type_: str) -> str:
        if form_of(type_) is not Form.COMPOSITE:
            return self.attribute(type_) or ""
        return f"[{', '.join(map(self._list, members(type_)))}]"
