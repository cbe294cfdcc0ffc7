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
    """They are alike in weight from then on."""
    chosen = random.choices(rows, [row.weight for row in rows], k=count)
    return [replace(row, weight=1.0) for row in chosen]


def generated(random: Random, dialects: Sequence[str], aims: Sequence[str] = ()) -> str:
    """Most functions have one of the ops in `aims`."""
    if aims and random.random() < _AIMED_SHARE:
        name = random.choice(aims)
        first = replace(
            random.choice([row for row in ROWS if name in row.names]), names=(name,), weight=1.0
        )
        rows = [first, *drawn(random, ROWS_OF[first.dialect], random.randint(1, 2))]
    else:  # by the root of its size, so that a small dialect has its turn
        (dialect,) = random.choices(dialects, [len(ROWS_OF[name]) ** 0.5 for name in dialects])
        # A few rows meet in many ways, and all rows in many pairs.
        own = ROWS_OF[dialect]
        rows = drawn(random, own, random.randint(2, 4)) if random.random() < 0.5 else [*own]
    is_control = all(row.has_regions for row in rows)
    if is_control or (rows[0].dialect != "spirv" and random.random() < 0.25):
        rows += drawn(random, ROWS_OF[_COMMON], random.randint(1, 2))
    writer = Writer(random, rows)
    writer.grow(random.randint(2, 3) if is_control else random.randint(3, 8))
    return writer.function()
