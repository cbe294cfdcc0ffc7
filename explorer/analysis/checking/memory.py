"""Memory for `check`: each lane has its own, and holds only the bytes that were written."""

from dataclasses import dataclass

import numpy as np

from explorer.analysis.checking.inputs import Inputs
from explorer.evaluate.memory import BUFFER_BITS
from explorer.evaluate.types import NoSemanticsError, Type
from explorer.evaluate.values import POISON, UNKNOWN, Value, wrap

Array = np.ndarray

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


class Memory:
    def __init__(self, inputs: Inputs) -> None:
        self._inputs = inputs
        self._bytes: dict[int, int] = {}
        """Each holds its taint above its eight bits."""
        self._slack: dict[int, float] = {}
        self.writes: list[Access] = []
        self.first_reads: list[Access] = []

    def _keys(self, access: Access) -> Array:
        """For each element that takes part, those of its bytes."""
        lanes = np.nonzero(access.where)[0]
        if len(self._bytes) + len(lanes) > 4_000_000:
            raise NoSemanticsError("so much memory")
        places = access.addresses[access.where][:, None] + np.arange(access.type.size)
        return places * len(access.where) + lanes[:, None]

    def load(self, access: Access) -> Value:
        addresses, where, size = access.addresses, access.where, access.type.size
        bits = self._inputs.draw(addresses, access.type)
        taint, slack, is_first = is_local(addresses) * POISON, None, where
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
            is_first = np.zeros_like(where)
            is_first[where] = is_old.any(1)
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

        keys = self._keys(access)
        parts = taking_part(value.bits)[:, None] >> np.arange(keys.shape[1], dtype="u8") * 8 & 255
        if value.taint is not None:
            parts |= taking_part(value.taint).astype("u8")[:, None] << 8
        self._bytes.update(zip(keys.ravel().tolist(), parts.ravel().tolist(), strict=True))
        if value.slack is not None or self._slack:
            slack = taking_part(np.zeros(()) if value.slack is None else value.slack)
            self._slack.update(zip(keys[:, 0].tolist(), slack.tolist(), strict=True))
        if (outer := access.where & ~is_local(access.addresses)).any():
            self.writes.append(Access(access.addresses, access.type, outer))
