"""Inputs to try: edge values, the program's own constants, small numbers and seeded random ones."""

import functools
import itertools
import math
import zlib
from collections.abc import Iterable

import numpy as np

from explorer.evaluate.values import Array, wrap
from explorer.ir import floats
from explorer.ir.lexer import numbers
from explorer.ir.types import Type

_MOST_CONSTANTS = 80
# Just past halfway between two floats of a narrow type, by less than a wider type can hold.
_INTEGER_TIES = (2**24 + 2**16 + 1, 2**53 + 2**29 + 1)
_FLOAT_TIES = (1 + 2**-11 + 2**-30, 1 + 2**-8 + 2**-30)
_EDGES, _CONSTANTS, _SMALL, _RANDOM, _MIXED, _EQUAL = range(6)
_STYLES = np.array([_EDGES, _SMALL, _CONSTANTS, _MIXED, _EDGES, _RANDOM, _EQUAL, _MIXED])
# Where large numbers would index out of bounds or loop for ever.
_MODEST_STYLES = np.array([_SMALL, _EDGES, _SMALL, _CONSTANTS, _SMALL, _MIXED, _SMALL, _RANDOM])


def mix(*parts: Array | int | str) -> Array:
    """A hash of each element, by SplitMix64's finalizer."""
    state = np.zeros(1, "u8")
    for part in parts:
        word = zlib.crc32(part.encode()) if isinstance(part, str) else part
        state = (state ^ np.asarray(word).astype("u8")) + 0x9E3779B97F4A7C15
        state = (state ^ state >> 30) * 0xBF58476D1CE4E5B9
        state = (state ^ state >> 27) * 0x94D049BB133111EB
        state ^= state >> 31
    return state


def constants_in(lines: Iterable[str]) -> tuple[float, ...]:
    found: dict[str, None] = {}
    for line in lines:
        found |= dict.fromkeys(numbers(line[:400].partition(" : ")[0]))
    values = [
        float(text) if "." in text else int(text, 16 if "x" in text else 10) for text in found
    ]
    values += [a - b for a, b in itertools.permutations(values[:5], 2) if type(a) is type(b)]
    return tuple(values[:: -(-len(values) // _MOST_CONSTANTS) or 1])


@functools.lru_cache(64)
def _edges(type_: Type) -> Array:
    """The plainest come first."""
    if not type_.is_float:
        half, bits = 1 << type_.bits >> 1, type_.bits
        root = 1 << bits // 2
        ends = half, half - 1, half + 1, half >> 1
        values = (0, 1, 2, -1, -2, *ends, 3, bits, bits - 1, root, 255, 128)
        return wrap(np.array(values, object), bits)
    form = floats.format_of(type_.scalar)
    smallest, unit = 2.0 ** (1 - form.bias - form.fraction), 2.0**-form.fraction
    values = (0, 1, -1, -0.0, 0.5, np.inf, -np.inf, np.nan, 3, 0.1, smallest, 1 + unit, -2.5)
    return floats.encode(np.array([*values, form.largest, -form.largest]), type_.scalar)


@functools.lru_cache(64)
def _near(constants: tuple[float, ...], type_: Type) -> Array:
    if type_.is_float:
        own = np.array(
            [float(number) for number in (*constants, *_FLOAT_TIES) if abs(number) < 1e308]
        )
        exact = floats.encode(np.concatenate([own, -own]), type_.scalar)
        return wrap(np.concatenate([exact, exact + 1, exact - 1]), type_.bits)
    whole = [int(number) for number in (*constants, *_INTEGER_TIES) if abs(number) < 1e308]
    near = [number + step for step in (0, 1, -1) for number in whole] + [-n for n in whole]
    return wrap(np.array(near, object), type_.bits)


def plainest(type_: Type) -> Array:
    return _edges(type_)[:6]


class Inputs:
    """One row for each try. What has no name, such as memory, follows from each row's seed."""

    def __init__(self, lanes: int, constants: tuple[float, ...], is_modest: bool) -> None:
        self.constants, self._is_modest = constants, is_modest
        self.seeds = np.arange(lanes, dtype="u8")
        self.named: dict[str, tuple[Type, Array]] = {}
        self.poison: dict[str, Array] = {}
        """For the named inputs that may be poison: where they are."""
        self.favoured: dict[str, list[Array]] = {}
        """For a scalar type: words that are drawn in half of the lanes."""
        self._printed = -1, self.seeds

    def pin(self, key: str, type_: Type, words: Array) -> None:
        self.named[key] = type_, np.repeat(words[None], len(self.seeds), 0)

    def taken(self, lanes: Array) -> "Inputs":
        other = Inputs(0, self.constants, self._is_modest)
        other.seeds, other.favoured = self.seeds[lanes], self.favoured
        other.named = {key: (type_, bits[lanes]) for key, (type_, bits) in self.named.items()}
        other.poison = {key: where[lanes] for key, where in self.poison.items()}
        return other

    def poison_of(self, key: str, is_defined: bool) -> Array:
        """In one lane of sixteen, a third of the elements of a named input are poison. The first
        side to ask decides for both whether it `is_defined`."""
        if key not in self.poison:
            shape = self.named[key][1].shape
            seeds = self.seeds.reshape(-1, *(1,) * (len(shape) - 1))
            places = np.arange(math.prod(shape[1:])).reshape(1, *shape[1:])
            is_lane = (seeds % 16 == (4 if self._is_modest else 3)) & (not is_defined)
            self.poison[key] = is_lane & (mix(seeds, key, places) % 3 == 0)
        return self.poison[key]

    @property
    def is_aliased(self) -> Array:
        """In one lane of eight, buffers of one element type are the same buffer."""
        return self.seeds % 16 >= 14

    def _styles(self, rank: int) -> Array:
        styles = (_MODEST_STYLES if self._is_modest else _STYLES)[self.seeds % 8]
        return styles.reshape(-1, *(1,) * (rank - 1))

    def draw(self, noise: Array, type_: Type) -> Array:
        """A scalar for each element of `noise`, which has a row for each lane."""
        style = self._styles(noise.ndim)
        seeds = self.seeds.reshape(style.shape)
        noise = np.where(style == _EQUAL, mix(seeds), mix(seeds, noise))
        style = np.where(style >= _MIXED, (noise >> 60).astype("i8") % 4, style)
        edges, near = _edges(type_), _near(self.constants, type_)
        small = noise % (2 << (seeds >> 3) % 3)
        if type_.is_float:
            small = floats.encode((noise % 33 - 16.0) / 4, type_.scalar)
            plausible = floats.encode((noise.view("i8") >> 11) / 2.0**48, type_.scalar)
            random = np.where(noise >> 9 & 1, plausible, mix(noise))
        else:
            random = np.where(noise >> 9 & 1, noise >> noise % 64, noise)
            random = random.astype(object) ** (type_.bits // 64 + 1) if type_.bits > 64 else random
        choices = [edges[noise % len(edges)], near[noise % len(near)], small, random]
        drawn = wrap(np.choose(style, [wrap(choice, type_.bits) for choice in choices]), type_.bits)
        if words := self.favoured.get(type_.text):
            return np.where(seeds & 8, np.concatenate(words)[noise % len(words)], drawn)
        return drawn

    def get(self, key: str, type_: Type, shape: tuple[int, ...]) -> Array:
        """Every pair of edge values comes up for two inputs that follow one another."""
        if key not in self.named:
            places = np.arange(math.prod(shape)).reshape(1, *shape)
            bits = self.draw(mix(key, places), type_)
            edges, near = _edges(type_), _near(self.constants, type_)
            style, turn = self._styles(1), (self.seeds // 4).astype("i8")
            if not shape:
                order = len(self.named)
                pair = turn + turn // len(edges) * order
                bits = np.where(style == _EDGES, edges[pair % len(edges)], bits)
                if order == 0:
                    bits = np.where(style == _CONSTANTS, near[turn // 2 % len(near)], bits)
            self.named[key] = type_, bits
        return self.named[key][1]

    def distinct(self, lanes: Array, uses_seeds: bool) -> int:
        if uses_seeds:
            return int(lanes.sum())
        return len(np.unique(self._fingerprints(len(self.named))[lanes]))

    def _fingerprints(self, count: int) -> Array:
        if self._printed[0] != count:
            rows = [wrap(bits, 64).reshape(len(bits), -1) for _, bits in self.named.values()]
            parts = (mix(row, np.arange(row.shape[1])).sum(1) for row in rows)
            self._printed = count, mix(self.seeds * 0, *parts)
        return self._printed[1]
