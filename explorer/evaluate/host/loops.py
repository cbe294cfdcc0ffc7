"""Run a host loop's iterations at once, as lanes.

That is a bet that no iteration touches what another writes. Every access is watched; if the bet is
lost, memory is put back and the loop runs in order. Loops inside it get their own bet.
"""

from __future__ import annotations

import functools
import math
import operator
from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from explorer.errors import InputError
from explorer.evaluate.control import (
    BRANCHES,
    CALLS,
    LEAVES,
    LOWERINGS,
    RETURNS,
    Counter,
    Edge,
    Lowering,
    Run,
    counted_loop,
    counters_of,
)
from explorer.evaluate.memory import Buffer, Part
from explorer.evaluate.ops import PURE
from explorer.evaluate.values import Array, Value, in_lanes, uniform, wrap
from explorer.ir.tree import Block, Op
from explorer.ir.types import TypeKind

if TYPE_CHECKING:
    from explorer.evaluate.host.machine import Host

_FEWEST, _MOST_AT_ONCE, _MOST = 4, 2**17, 2**31 - 2
_ACCESSES = {
    *(f"{dialect}.{op}" for dialect in ("memref", "affine", "vector") for op in ("load", "store")),
    *("vector.transfer_read", "vector.transfer_write", "memref.get_global"),
}
_HARMLESS = {*PURE, *_ACCESSES, *LOWERINGS, *BRANCHES, *LEAVES, *RETURNS}
_ADDING = ("arith.addi", [0]), ("arith.addi", [1]), ("arith.select", [1, 2])
"""Ops that pass a sum on, and the operands that it comes in by."""
_bounds = operator.attrgetter("lower", "upper", "step")


class ConflictError(Exception):
    pass


class Bet:
    def __init__(self) -> None:
        self._before: dict[Buffer, Array] = {}
        self._users: dict[Buffer, tuple[int, Array, Array]] = {}
        """For each element: the iteration that read it (-1 for several) and that which wrote it."""

    def watch(self, part: Part, iterations: Array, is_write: bool) -> None:
        """`iterations` count from 1."""
        if part.buffer not in self._users:
            self._users[part.buffer] = part.size, *np.zeros((2, len(part.words)), "i4")  # pyright: ignore[reportArgumentType]
        size, readers, writers = self._users[part.buffer]
        if size != part.size:
            raise ConflictError(self)
        at, own = part.indices, writers if is_write else readers
        earlier, other = own[at], (readers if is_write else writers)[at]
        own[at] = iterations
        is_shared = (own[at] != iterations) | (earlier != 0) & (earlier != iterations)
        if ((other != 0) & (other != iterations)).any() or (is_write and is_shared.any()):
            raise ConflictError(self)
        own[at[is_shared]] = -1
        if is_write and part.buffer not in self._before:
            self._before[part.buffer] = part.buffer.data.copy()

    def undo(self) -> None:
        for buffer, data in self._before.items():
            buffer.data[:] = data


def _is_harmless(op: Op, callers: tuple[Op, ...] = ()) -> bool:
    for inner in list(op.walk())[1:]:
        if inner.name in CALLS:
            callee = inner.find(inner.attributes.get("callee", ""))
            is_new = callee and callee.regions[0] and callee not in callers
            if not (callee and is_new and _is_harmless(callee, (*callers, callee))):
                return False
        elif inner.name not in _HARMLESS:
            return False
    return True


def _sums(block: Block, counts: set[str]) -> list[int] | None:
    """Which yielded values are one of `counts` plus something; None if one has another use."""
    for op in block.ops:
        uses = [index for index, name in enumerate(op.operands) if name in counts]
        if op is block.ops[-1]:
            return uses
        if op.name == "scf.for" and all(index > 2 for index in uses):
            uses = [index - 3 for index in uses]
            if _sums(op.body, counts | {op.body.names[index + 1] for index in uses}) != uses:
                return None
        elif op.name == "scf.if" and not uses:
            uses, *others = [_sums(region[0], counts) for region in op.regions if region]
            if uses is None or any(other != uses for other in others):
                return None
        elif (op.name, uses) in _ADDING:
            uses = [0]
        elif any(name in counts for inner in op.walk() for name in inner.operands):
            return None
        counts = counts | {op.results[index] for index in uses}
    return None


def _only_counts(op: Op) -> bool:
    """Whether all that the loop carries is sums of integers, which can be taken in any order."""
    return not op.results or (
        op.name == "scf.for"
        and all(type_.kind is TypeKind.SCALAR and type_.bits <= 64 for type_ in op.types)
        and all(_sums(op.body, {name}) == [index] for index, name in enumerate(op.body.names[1:]))
    )


def _outer_values(op: Op) -> list[str]:
    inner = list(op.walk())
    own = {name for nested in inner for name in nested.results}
    own |= {argument.name for nested in inner for argument in nested.inner_arguments()}
    used = dict.fromkeys(name for nested in inner[1:] for name in nested.operands)
    return [name for name in used if name not in own]


def lower_loop(code: Lowering, op: Op) -> None:
    if not (_is_harmless(op) and _only_counts(op)):
        counted_loop(code, op)
        return
    counters, first = counters_of(code, op)
    ranges = [name for counter in counters for name in _bounds(counter)]
    names, is_done = (*ranges, *first, *_outer_values(op)), f"{op.body.names[0]} is done"
    attempt = functools.partial(_attempt, op, counters, first)
    code.run.steps.append((attempt, op.on(names, (is_done, *op.results))))
    in_order, after = Run(), Run()
    code.choose(op, is_done, [1], Edge(after), Edge(in_order))
    code.start(in_order)
    counted_loop(code, op)
    code.jump(after)
    code.start(after)


def _attempt(
    loop: Op, counters: Sequence[Counter], first: Sequence[str], host: Host, op: Op, *values: Value
) -> list[Value]:
    env = dict(zip(op.operands, values, strict=True))
    declined = [uniform(0), *(env[name] for name in first)]
    ranges = [
        [np.broadcast_to(counter.read(env[name]), host.lanes) for name in _bounds(counter)]
        for counter in counters
    ]
    if (
        loop in host.ordered
        or not host.can_bet()
        or any((step <= 0).any() for _, _, step in ranges)
    ):
        return declined
    trips = [np.maximum(np.ceil((upper - 1.0 * lower) / step), 0) for lower, upper, step in ranges]
    each = math.prod(trips) * host.mask
    is_inexact = any(abs(1.0 * upper).max() > 2**52 for _, upper, _ in ranges)
    if each.max() < _FEWEST or each.sum() > _MOST or is_inexact:
        return declined
    ends, bet = np.cumsum(each).astype("i8"), Bet()
    totals = [np.array(np.broadcast_to(env[name].bits, host.lanes)) for name in first]
    try:
        for start in range(0, ends[-1], _MOST_AT_ONCE):
            numbers = np.arange(start, min(start + _MOST_AT_ONCE, ends[-1]))
            outer = np.searchsorted(ends, numbers, "right")
            inside = {name: in_lanes(value, outer) for name, value in env.items()}
            left = numbers - (ends - each.astype("i8"))[outer]
            axes = list(zip(counters, ranges, trips, strict=True))
            for counter, (lower, _, step), count in reversed(axes):
                left, turn = np.divmod(left, count.astype("i8")[outer])
                at = wrap(lower[outer], 64) + wrap(turn, 64) * wrap(step[outer], 64)
                inside[counter.variable] = Value(wrap(at, counter.type.bits))
            inside |= dict.fromkeys(loop.body.names[len(counters) :], uniform(0))
            machine = host.for_iterations(bet, numbers + 1, outer)
            for total, part in zip(totals, machine.run(machine.lowered(loop), inside), strict=True):
                np.add.at(total, outer, np.broadcast_to(part.bits, len(outer)))
            host.keep_time()
    except ConflictError as conflict:
        if conflict.args[0] is not bet:
            raise
        host.ordered.add(loop)
    except InputError:  # in order, an earlier fault may come first, or none
        pass
    else:
        pairs = zip(totals, loop.types, strict=True)
        return [uniform(1), *(Value(wrap(total, type_.bits)) for total, type_ in pairs)]
    bet.undo()
    return declined
