"""The interval, on made-up machines whose true ratio is known."""

import itertools
import math
import random

import pytest

from explorer.run.timing.ratio import FEWEST_ROUNDS, interleaved, ratio_of

REPEATS = 1000

# What multiplies the time of sample number `i`, besides noise of 10%.
MACHINES = {
    "quiet": lambda i, dice: 1,
    "warming up": lambda i, dice: 1 + math.exp(-i / 20),
    "slowing down": lambda i, dice: 1.02**i,
    "throttled halfway": lambda i, dice: 1 + (i > 61),
    "every other sample is slow": lambda i, dice: 1 + i % 2,
    "a round's first sample is slow": lambda i, dice: 1 + (i % 4 == 0),
    "interrupted": lambda i, dice: 30 if dice.random() < 0.05 else 1,
}


def comparisons(machine, true_ratio, rounds=30, count=REPEATS):
    dice = random.Random(machine)

    def compared():
        clock = itertools.count()

        def sample():
            return MACHINES[machine](next(clock), dice) * dice.lognormvariate(0, 0.1)

        return ratio_of(*interleaved(sample, lambda: true_ratio * sample(), rounds, dice))

    return [compared() for _ in range(count)]


@pytest.mark.parametrize("rounds", [FEWEST_ROUNDS, 30])
@pytest.mark.parametrize("machine", MACHINES)
def test_equal_kernels_are_rarely_told_apart(machine, rounds):
    found = comparisons(machine, 1, rounds)
    assert (
        sum(not measured.interval[0] <= 1 <= measured.interval[1] for measured in found)
        <= 0.02 * REPEATS
    )
    assert sum(measured.verdict != "no difference" for measured in found) <= 0.015 * REPEATS


@pytest.mark.parametrize("machine", ["quiet", "warming up", "slowing down", "interrupted"])
@pytest.mark.parametrize(("true_ratio", "verdict"), [(0.8, "faster"), (1.25, "slower")])
def test_a_real_difference_is_found_and_covered(machine, true_ratio, verdict):
    found = comparisons(machine, true_ratio, count=200)
    assert sum(measured.verdict == verdict for measured in found) >= 170
    assert (
        sum(measured.interval[0] <= true_ratio <= measured.interval[1] for measured in found) >= 195
    )


def test_the_interval_of_30_rounds_is_the_8th_to_the_23rd():
    after = [value for value in range(1, 31) for _ in range(2)]
    assert ratio_of([1] * 60, after).interval == (8, 23)


def test_no_verdict_from_too_little():
    assert ratio_of([1] * 14, [9] * 14).verdict == "unknown"
    assert ratio_of([1] * 16, [9] * 16).verdict == "slower"
    assert ratio_of([1] * 60, [1.01] * 60).verdict == "no difference"
    assert ratio_of([0] * 60, [1] * 60) is None
