"""A function of a few ops, from nothing."""

from collections.abc import Sequence
from random import Random

from explorer.hunt.generate.signatures import ROWS_OF
from explorer.hunt.generate.writer import Row, Writer

_COMMON = "arith"
"""Other dialects' patterns look at its ops, and loops need something to compute."""


def drawn(random: Random, rows: Sequence[Row], count: int) -> list[Row]:
    return random.choices(rows, [row.weight for row in rows], k=count)


def generated(random: Random, dialects: Sequence[str]) -> str:
    """A dialect is drawn by the root of its size, so that a small one has its turn."""
    groups = [ROWS_OF[dialect] for dialect in dialects]
    (own,) = random.choices(groups, [len(group) ** 0.5 for group in groups])
    rows = drawn(random, own, random.randint(2, 4))
    if all(row.has_regions for row in rows) or (
        own[0].dialect != "spirv" and random.random() < 0.25
    ):
        rows += drawn(random, ROWS_OF[_COMMON], random.randint(1, 2))
    writer = Writer(random, rows)
    writer.grow(random.randint(2, 3) if own[0].has_regions else random.randint(3, 8))
    return writer.function()
