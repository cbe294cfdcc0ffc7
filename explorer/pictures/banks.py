"""A bank conflict, wavefront by wavefront."""

from collections import defaultdict
from dataclasses import dataclass

from explorer.evaluate.findings import Conflict

BANKS, WORD_BYTES = 32, 4


@dataclass(frozen=True)
class Word:
    word: int
    lanes: tuple[int, ...]
    waits: bool
    """Whether its bank is asked for another word first."""


@dataclass(frozen=True)
class Banks:
    size: int
    ideal: int
    wavefronts: tuple[tuple[Word, ...], ...]


def banks_of(conflict: Conflict) -> Banks:
    """Wide accesses go a half or a quarter of a warp at a time."""
    together = BANKS * WORD_BYTES // max(conflict.size, WORD_BYTES)
    wavefronts = []
    for first in range(0, len(conflict.addresses), together):
        lanes = defaultdict(list)
        for lane, address in enumerate(conflict.addresses[first : first + together], first):
            words = range(address // WORD_BYTES, (address + conflict.size - 1) // WORD_BYTES + 1)
            for word in words if address >= 0 else ():
                lanes[word].append(lane)
        turns, taken = defaultdict(list), [0] * BANKS
        for word, askers in lanes.items():
            turn = taken[word % BANKS]
            turns[turn].append(Word(word, tuple(askers), turn > 0))
            taken[word % BANKS] += 1
        wavefronts += map(tuple, turns.values())
    return Banks(conflict.size, conflict.ideal, tuple(wavefronts))
