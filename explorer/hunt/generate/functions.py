"""A function of a few ops, from nothing."""

from collections.abc import Sequence
from dataclasses import replace
from random import Random

from explorer.hunt.generate.signatures import ROWS, ROWS_OF
from explorer.hunt.generate.writer import Row, Writer

_AIMED_SHARE = 0.75
_COMMON = "arith"
"""Other dialects' patterns look at its ops, and loops need something to compute."""


def drawn(random: Random, rows: Sequence[Row], count: int) -> list[Row]:
    return random.choices(rows, [row.weight for row in rows], k=count)


def generated(random: Random, dialects: Sequence[str], aims: Sequence[str] = ()) -> str:
    """Most functions have one of the ops in `aims`."""
    if aims and random.random() < _AIMED_SHARE:
        name = random.choice(aims)
        first = replace(random.choice([row for row in ROWS if name in row.names]), names=(name,))
        rows = [first, *drawn(random, ROWS_OF[first.dialect], random.randint(1, 2))]
    else:  # by the root of its size, so that a small dialect has its turn
        (dialect,) = random.choices(dialects, [len(ROWS_OF[name]) ** 0.5 for name in dialects])
        rows = drawn(random, ROWS_OF[dialect], random.randint(2, 4))
    is_control = all(row.has_regions for row in rows)
    if is_control or (rows[0].dialect != "spirv" and random.random() < 0.25):
        rows += drawn(random, ROWS_OF[_COMMON], random.randint(1, 2))
    writer = Writer(random, rows)
    writer.grow(random.randint(2, 3) if is_control else random.randint(3, 8))
    return writer.function()
