"""A shader's parameters as the bytes of its buffers, for a device and for the reference alike."""

import math
from collections.abc import Sequence

import numpy as np

from explorer.kernels.kernel import Parameter

PUSH_CONSTANTS = ()
"""Their slot."""


class Block:
    """The members of one binding, or the push constants, each where its layout puts it."""

    def __init__(self, members: list[tuple[Parameter, np.ndarray]]) -> None:
        self._members = members
        first, array = members[0]
        self.name, self.kind = first.name, first.kind
        self._is_whole = len(members) == 1 and not (_offset(first) or first.strides)
        self._is_whole &= first.kind == "buffer"
        if self._is_whole:
            self.data = array.reshape(-1).view("u1")
            return
        size = max(_offset(parameter) + _span(parameter, array) for parameter, array in members)
        self.data = np.zeros(size + -size % 4, "u1")
        for parameter, array in members:
            self._place(parameter, array)[...] = array.reshape(_shape(parameter, array))

    def _place(self, parameter: Parameter, array: np.ndarray) -> np.ndarray:
        shape, strides = _shape(parameter, array), parameter.strides or None
        return np.ndarray(shape, array.dtype, self.data, _offset(parameter), strides)

    def copy_out(self) -> None:
        """Give each member's array what a kernel left in `data`."""
        for parameter, array in () if self._is_whole else self._members:
            array[...] = self._place(parameter, array).reshape(array.shape)


def _offset(parameter: Parameter) -> int:
    return sum(parameter.slot[0 if parameter.kind == "push" else 2 :])


def _shape(parameter: Parameter, array: np.ndarray) -> tuple[int, ...]:
    rest = math.prod(size or 1 for size in parameter.shape)
    return tuple(size or array.size // rest for size in parameter.shape)


def _span(parameter: Parameter, array: np.ndarray) -> int:
    """Up to the end of its last scalar."""
    if not parameter.strides:
        return array.nbytes
    pairs = zip(_shape(parameter, array), parameter.strides, strict=True)
    return sum((size - 1) * stride for size, stride in pairs) + array.itemsize


Blocks = dict[tuple[int, ...], Block]
"""By set and binding."""


def blocks_of(parameters: Sequence[Parameter], arrays: Sequence[np.ndarray]) -> Blocks:
    members: dict[tuple[int, ...], list[tuple[Parameter, np.ndarray]]] = {}
    for parameter, array in zip(parameters, arrays, strict=True):
        if parameter.kind != "spec":
            slot = PUSH_CONSTANTS if parameter.kind == "push" else parameter.slot[:2]
            members.setdefault(slot, []).append((parameter, array))
    return {slot: Block(own) for slot, own in members.items()}
