"""Memory for a run: buffers of real bytes. An address is a buffer's number and an offset."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Literal

import numpy as np

from explorer import limits
from explorer.errors import InputError
from explorer.evaluate.values import Array

Space = Literal["host", "registered", "device", "shared", "private", "constant"]

BUFFER_BITS = 40
MIDDLE = 1 << BUFFER_BITS - 1
"""Where a buffer starts in its range, so that an address a little below it is still its own."""


@dataclass(eq=False)
class Buffer:
    name: str
    space: Space
    data: Array = field(repr=False)
    is_freed: bool = False
    pitch: int = 0
    used: int = 0
    """If it holds a copy for each block: how far apart those are, and the size of one."""

    @property
    def next_copy(self) -> int:
        """Of shared memory, the distance to the next block's."""
        return self.pitch or 1 << BUFFER_BITS

    def place(self, offset: int) -> str:
        return f"byte {offset % self.pitch if self.pitch else offset} of {self.name}"


def word_type(size: int) -> str:
    return f"u{size}" if size <= 8 else f"V{size}"


@dataclass(frozen=True)
class Part:
    """The elements of an access that lie in one buffer."""

    buffer: Buffer
    which: Array | slice
    indices: Array
    size: int

    @property
    def words(self) -> Array:
        data = self.buffer.data
        return data[: len(data) // self.size * self.size].view(word_type(self.size))


class BadAddressError(Exception):
    def __init__(self, position: int, reason: str) -> None:
        super().__init__(reason)
        self.position = position


class Memory:
    def __init__(self) -> None:
        self.buffers: dict[int, Buffer] = {}
        self._count = self._bytes = 0

    def add(self, name: str, space: Space, content: Array | int) -> int:
        """Zeros of some size, or an array's own bytes. Buffers are numbered in order."""
        self._bytes += content if isinstance(content, int) else content.nbytes
        if self._bytes > limits.BUFFER_BYTES:
            raise InputError(f"the buffers take {self._bytes / 2**30:.3g} GiB; the limit is 1 GiB")
        data = (
            np.zeros(content, "u1") if isinstance(content, int) else content.reshape(-1).view("u1")
        )
        self._count += 1
        self.buffers[self._count] = Buffer(name, space, data)
        return (self._count << BUFFER_BITS) + MIDDLE

    def find(self, address: int) -> tuple[Buffer, int]:
        """The buffer, and the offset in it."""
        buffer = self.buffers.get(address >> BUFFER_BITS)
        if buffer is None:
            raise BadAddressError(0, "an access out of bounds: the address is in no buffer")
        if buffer.is_freed:
            raise BadAddressError(0, f"{buffer.name} is used after it was freed")
        return buffer, address % (1 << BUFFER_BITS) - MIDDLE

    def free(self, address: int, forget: bool = False) -> None:
        buffer = self.find(address)[0]
        self._bytes -= len(buffer.data)
        buffer.data, buffer.is_freed = np.zeros(0, "u1"), True
        if forget:
            del self.buffers[address >> BUFFER_BITS]

    def _whole(self, addresses: Array, size: int) -> Part | None:
        """The common case, quickly: all lie in one buffer, rightly."""
        number = int(addresses[0]) >> BUFFER_BITS
        if (buffer := self.buffers.get(number)) is None or buffer.pitch:
            return None
        offsets = addresses - ((number << BUFFER_BITS) + MIDDLE)
        is_inside = int(offsets.view("u8").max()) + size <= len(buffer.data)
        if not is_inside or np.bitwise_or.reduce(offsets) & size - 1:
            return None
        return Part(buffer, slice(None), offsets >> size.bit_length() - 1, size)

    def parts(self, addresses: Array, size: int) -> Iterator[Part]:
        """`addresses` is flat."""
        if len(addresses) and (part := self._whole(addresses, size)):
            yield part
            return
        numbers = addresses >> BUFFER_BITS
        is_one = len(numbers) and numbers.min() == numbers.max()
        for number in numbers[:1].tolist() if is_one else np.unique(numbers).tolist():
            which = slice(None) if is_one else np.flatnonzero(numbers == number)
            offsets = addresses[which] - ((number << BUFFER_BITS) + MIDDLE)
            try:
                buffer = self.find((number << BUFFER_BITS) + MIDDLE)[0]
                _check(buffer, offsets, size)
            except BadAddressError as error:
                error.position = int(np.arange(len(addresses))[which][error.position])
                raise
            yield Part(buffer, which, offsets // size, size)


def _check(buffer: Buffer, offsets: Array, size: int) -> None:
    length = len(buffer.data)
    if buffer.pitch:
        is_inside = (offsets >= 0) & (offsets < length)
        offsets, length = np.where(is_inside, offsets % buffer.pitch, offsets), buffer.used
    if (is_outside := offsets.view("u8") >= max(length - size + 1, 0)).any():
        at = int(is_outside.argmax())
        reason = f"an access out of bounds: byte {offsets[at]} of {buffer.name}, which has {length}"
        raise BadAddressError(at, reason)
    if (is_odd := offsets & size - 1).any():
        at = int(is_odd.argmax())
        reason = f"a misaligned access: {size} bytes at byte {offsets[at]} of {buffer.name}"
        raise BadAddressError(at, reason)
