"""Time two kernels against one another, so that neither drift nor order can pass for a difference.

A round takes four samples, ABBA or BAAB by the toss of a coin, and gives one ratio. Either order
cancels a steady drift. If the kernels are alike, the coin alone decides whether a round's ratio is
above 1, whatever else the machine does. So the sign test is exact, and gives the interval.
"""

import math
import random
import statistics
from collections.abc import Callable, Sequence

from explorer.run.result import CONFIDENCE, Ratio

MOST_ROUNDS = 30
FEWEST_ROUNDS = math.ceil(math.log2(2 / (1 - CONFIDENCE)))
"""With fewer, even a kernel that wins every round may have been lucky."""


def interleaved(
    before: Callable[[], float], after: Callable[[], float], rounds: int, coin: random.Random
) -> tuple[tuple[float, ...], tuple[float, ...]]:
    """Each kernel's samples, two for each round."""
    samples: tuple[list[float], list[float]] = [], []
    for _ in range(rounds):
        for side in coin.choice([(0, 1, 1, 0), (1, 0, 0, 1)]):
            samples[side].append((before, after)[side]())
    return tuple(samples[0]), tuple(samples[1])


def ratio_of(before: Sequence[float], after: Sequence[float]) -> Ratio | None:
    """None if a sample is below what the clock resolves."""
    if min(*before, *after) <= 0:
        return None
    ratios = sorted(
        (after[i] + after[i + 1]) / (before[i] + before[i + 1]) for i in range(0, len(before), 2)
    )
    rounds, outside, chance = len(ratios), 0, 0.0
    while (chance := chance + 2 * math.comb(rounds, outside) / 2**rounds) <= 1 - CONFIDENCE:
        outside += 1
    interval = (ratios[outside - 1], ratios[-outside]) if outside else None
    return Ratio(statistics.median(ratios), interval, rounds)
