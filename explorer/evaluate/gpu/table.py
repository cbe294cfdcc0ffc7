"""The ops that only a kernel has, and the gates at which some of them wait."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING

import numpy as np

from explorer.evaluate.control import Handler
from explorer.evaluate.ops.table import adder
from explorer.evaluate.values import Value
from explorer.hardware.model import WARPGROUP, Team
from explorer.hardware.ops import row_of
from explorer.ir.tree import Op

if TYPE_CHECKING:
    from explorer.evaluate.gpu.threads import Threads

KERNEL_OPS: dict[str, Handler] = {}
GATES: dict[str, Handler] = {}
kernel_op, gate = adder(KERNEL_OPS), adder(GATES)


def each_lane(threads: Threads, value: Value) -> np.ndarray:
    """An index or an address, with a row for every lane."""
    return np.broadcast_to(value.signed, (threads.lanes, *value.bits.shape[1:]))


def together(size: int | None = None) -> Handler:
    """A gate that opens for a subgroup, or for `size` threads, once all of them have come."""

    def opens(threads: Threads, *_: object) -> np.ndarray:
        teams = threads.block * threads.lanes + threads.thread // (size or threads.subgroup)
        return ~np.isin(teams, teams[threads.running & ~threads.mask])

    return opens


def _all_come(size: int | None = None) -> Handler:
    opens = together(size)

    def checked(threads: Threads, *_: object) -> np.ndarray:
        is_open, count = opens(threads), size or threads.subgroup
        teams = threads.block * threads.lanes + threads.thread // count
        present = np.bincount(teams, threads.mask)[teams]
        threads.undefined(
            is_open & (present < count), f"it needs all of {count} threads, and fewer run it"
        )
        return is_open

    return checked


def gates_of(names: Iterable[str], block_gate: Handler) -> dict[str, Handler]:
    """An op with no gate of its own waits for its team."""
    by_team = {
        Team.RUNNING_LANES: together(),
        Team.SUBGROUP: _all_come(),
        Team.WARPGROUP: _all_come(WARPGROUP),
        Team.BLOCK: block_gate,
    }
    return {name: by_team[team] for name in names if (team := row_of(name).team) in by_team} | GATES


def predicated(handler: Handler, threads: Threads, op: Op, *values: Value) -> None:
    """The last value says which lanes run the handler, which never sees it."""
    everyone, threads.mask = threads.mask, threads.mask & (values[-1].bits != 0)
    handler(threads, op, *values[:-1])
    threads.mask = everyone
