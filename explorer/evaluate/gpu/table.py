"""The ops that only a kernel has, and the gates at which some of them wait."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from explorer.evaluate.control import Handler
from explorer.evaluate.ops.table import adder
from explorer.evaluate.values import Value

if TYPE_CHECKING:
    from explorer.evaluate.gpu.threads import Threads

KERNEL_OPS: dict[str, Handler] = {}
GATES: dict[str, Handler] = {}
kernel_op, gate = adder(KERNEL_OPS), adder(GATES)

WARP, WARPGROUP = 32, 128


def each_lane(threads: Threads, value: Value) -> np.ndarray:
    """An index or an address, with a row for every lane."""
    return np.broadcast_to(value.signed, (threads.lanes, *value.bits.shape[1:]))


def together(size: int | None = None) -> Handler:
    """A gate that opens for a subgroup, or for `size` threads, once all of them have come."""

    def opens(threads: Threads, *_: object) -> np.ndarray:
        teams = threads.block * threads.lanes + threads.thread // (size or threads.subgroup)
        return ~np.isin(teams, teams[threads.running & ~threads.mask])

    return opens
