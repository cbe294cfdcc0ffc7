"""Memory for `check`: each lane has its own, and holds only the bytes that were written."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from explorer.analysis.check.inputs import Inputs, mix
from explorer.evaluate.memory import BUFFER_BITS
from explorer.evaluate.values import POISON, UNKNOWN, Array, Value, per_lane, wrap
from explorer.ir.types import NoSemanticsError, Type

FIRST_LOCAL = 1024
"""Buffers from here on are the function's own: they start undefined, and no caller sees them."""
_UNWRITTEN = 1 << 15


def is_local(addresses: Array) -> Array:
    return addresses >> BUFFER_BITS >= FIRST_LOCAL


@dataclass(frozen=True)
class Access:
    addresses: Array
    type: Type
    where: Array


class Lifetimes:
    """Which buffers are on the stack, and which are freed."""

    def __init__(self, lanes: int) -> None:
        self._lanes = lanes
        self.on_stack: list[int] = []
        self.freed: list[Array] = []
        """For each `dealloc`: the buffer's number in each lane."""

    def is_freed(self, addresses: Array) -> Array:
        found = np.zeros((self._lanes, *addresses.shape[1:]), bool)
        for freed in self.freed:
            found |= addresses >> BUFFER_BITS == per_lane(freed, addresses.ndim)
        return found

    def is_on_stack(self, addresses: Array) -> Array:
        return np.isin(addresses >> BUFFER_BITS, self.on_stack)


class Memory:
    def __init__(self, inputs: Inputs) -> None:
        self._inputs = inputs
        self._bytes: dict[int, int] = {}
        """Each holds its taint above its eight bits."""
        self._slack: dict[int, float] = {}
        self.writes: list[Access] = []
        self.first_reads: list[Access] = []
        self.constants: set[int] = set()
        self._escaped: set[int] = set()
        self._epochs = np.zeros(len(inputs.seeds), "i8")
        self._changes: dict[int, tuple[Array, Array]] = {}
        """For each buffer: a digest of its changes since it was last exposed, and a taint."""

    def note_change(self, access: Access, old: Array, new: Array, doubt: Array) -> None:
        """A sum, so that it does not matter in what order or how often a value is stored."""
        places, numbers = access.addresses % (1 << BUFFER_BITS), access.addresses >> BUFFER_BITS
        for number in np.unique(numbers[access.where]).tolist():
            here = (access.where & (numbers == number)).reshape(len(places), -1)
            delta = (mix(places, new) - mix(places, old)).reshape(here.shape) * here
            taints = np.broadcast_to(doubt, places.shape).reshape(here.shape) * here
            digest, taint = self._changes.get(number, (np.zeros(1, "u8"), np.zeros(1, "u1")))
            self._changes[number] = digest + delta.sum(1), taint | taints.max(1)

    def share(self, number: int) -> None:
        """Other threads can reach this buffer."""
        self._escaped.add(number)

    def expose(self, lanes: Array, passed: Iterable[int]) -> tuple[Array, Array]:
        """Let another party read all that it can reach, and write anything there. Returns a digest
        of what it finds changed, and a taint."""
        self._escaped |= set(passed)
        digest, taint = np.zeros(1, "u8"), np.zeros(1, "u1")
        for number, (own, doubt) in self._changes.items():
            if self._is_reachable(number):
                digest = digest + own * (1 if number >= FIRST_LOCAL else 2 * number + 1)
                taint = taint | doubt
                self._changes[number] = own * ~lanes, doubt * ~lanes
        count, is_here = len(lanes), lanes.tolist()
        for table in (self._bytes, self._slack):
            here = (key for key in table if is_here[key % count])
            for key in [key for key in here if self._is_reachable(key // count >> BUFFER_BITS)]:
                del table[key]
        self._epochs = self._epochs + lanes
        return digest, taint

    def _is_reachable(self, number: int) -> bool:
        return number in self._escaped or (number < FIRST_LOCAL and number not in self.constants)

    def _keys(self, access: Access) -> Array:
        """For each element that takes part, those of its bytes."""
        lanes = np.nonzero(access.where)[0]
        if len(self._bytes) + len(lanes) > 4_000_000:
            raise NoSemanticsError("so much memory")
        places = access.addresses[access.where][:, None] + np.arange(access.type.size)
        return places * len(access.where) + lanes[:, None]

    def load(self, access: Access) -> Value:
        addresses, where, size = access.addresses, access.where, access.type.size
        epochs, is_own = per_lane(self._epochs, addresses.ndim), is_local(addresses)
        noise = np.where(is_own, addresses % (1 << BUFFER_BITS), addresses) + (epochs << 54)
        bits = self._inputs.draw(noise, access.type)
        if self._escaped:
            is_own &= ~np.isin(addresses >> BUFFER_BITS, list(self._escaped))
        taint, slack, is_first = is_own * POISON, None, where & (epochs == 0)
        if self._bytes:
            keys = self._keys(access)
            get = self._bytes.get
            found = np.array([get(key, _UNWRITTEN) for key in keys.ravel().tolist()], "u8")
            found = found.reshape(keys.shape)
            is_old, shifts = found == _UNWRITTEN, np.arange(size, dtype="u8") * 8
            parts = np.where(is_old, bits[where][:, None] >> shifts, found) & 255
            bits[where] = wrap((parts << shifts).sum(1), access.type.bits)
            taints = np.where(is_old, taint[where][:, None], found >> 8).astype("u1")
            taint[where] = np.bitwise_or.reduce(taints, 1)
            is_first[where] &= is_old.any(1)
            if self._slack:
                slack = np.zeros(where.shape)
                slack[where] = [self._slack.get(key, 0) for key in keys[:, 0].tolist()]
                if not access.type.is_float:
                    taint, slack = taint | (slack > 0) * UNKNOWN, None
        if (is_first := is_first & ~is_local(addresses)).any():
            self.first_reads.append(Access(addresses, access.type, is_first))
        return Value(bits, taint if (taint * where).any() else None, slack)

    def store(self, access: Access, value: Value) -> None:
        def taking_part(array: Array) -> Array:
            return np.broadcast_to(array, access.where.shape)[access.where]

        if not access.addresses.size:
            return
        keys = self._keys(access)
        parts = taking_part(value.bits)[:, None] >> np.arange(keys.shape[1], dtype="u8") * 8 & 255
        if value.taint is not None:
            parts |= taking_part(value.taint).astype("u8")[:, None] << 8
        self._bytes.update(zip(keys.ravel().tolist(), parts.ravel().tolist(), strict=True))
        if value.slack is not None or self._slack:
            slack = taking_part(np.zeros(()) if value.slack is None else value.slack)
            self._slack.update(zip(keys[:, 0].tolist(), slack.tolist(), strict=True))
        is_constant = int(access.addresses.flat[0]) >> BUFFER_BITS in self.constants
        if not is_constant and (outer := access.where & ~is_local(access.addresses)).any():
            self.writes.append(Access(access.addresses, access.type, outer))
