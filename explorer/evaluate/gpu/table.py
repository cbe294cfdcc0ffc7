"""The ops that only a kernel has, and the gates at which some of them wait."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING

import numpy as np

from explorer.evaluate.control import Handler
from explorer.evaluate.gpu.meetings import team_gate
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


def _team(size: int | None, needs_all: bool = True) -> Handler:
    return lambda threads, *_: team_gate(threads, size or threads.subgroup, needs_all)


def gates_of(names: Iterable[str], block_gate: Handler) -> dict[str, Handler]:
    """An op with no gate of its own waits for its team."""
    by_team = {
        Team.RUNNING_LANES: _team(None, needs_all=False),
        Team.SUBGROUP: _team(None),
        Team.WARPGROUP: _team(WARPGROUP),
        Team.BLOCK: block_gate,
    }
    return {name: by_team[team] for name in names if (team := row_of(name).team) in by_team} | GATES


def predicated(handler: Handler, threads: Threads, op: Op, *values: Value) -> None:
    """The last value says which lanes run the handler, which never sees it."""
    everyone, threads.mask = threads.mask, threads.mask & (values[-1].bits != 0)
    handler(threads, op, *values[:-1])
    threads.mask = everyone
