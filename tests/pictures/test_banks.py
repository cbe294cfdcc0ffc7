"""The picture of a conflict has as many wavefronts as the counters count."""

import numpy as np
import pytest

from explorer.evaluate.findings import Conflict
from explorer.evaluate.ptx.counters import wavefronts
from explorer.pictures.banks import Word, banks_of


def test_lanes_of_one_word_share_it_and_others_of_its_bank_wait():
    banks = banks_of(Conflict((0, 2, 128, 4, *[-1] * 28), 2, 2, 1))
    first = Word(0, (0, 1), False), Word(1, (3,), False)
    assert banks.wavefronts == (first, (Word(32, (2,), True),))


@pytest.mark.parametrize("size", [1, 2, 4, 8, 16])
def test_it_agrees_with_the_counters(size):
    random = np.random.default_rng(size)
    for _ in range(50):
        lanes = np.sort(random.choice(32, random.integers(1, 33), replace=False))
        addresses = np.full(32, -1)
        addresses[lanes] = random.integers(0, 200, len(lanes)) * size
        counted = wavefronts(addresses[lanes], lanes, size)
        drawn = banks_of(Conflict(tuple(addresses.tolist()), size, 0, 0)).wavefronts
        assert len(drawn) == counted.sum()
        assert all(len({each.word % 32 for each in row}) == len(row) for row in drawn)
        assert {lane for row in drawn for each in row for lane in each.lanes} == set(lanes)
