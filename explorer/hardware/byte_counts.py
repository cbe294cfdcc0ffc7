"""Compare the bytes that a barrier is told to expect with the bytes that are copied on it."""

import math
from collections.abc import Hashable, Iterator
from dataclasses import dataclass, field

from explorer.hardware.ops import CREATE_BARRIER, operands_of, row_of
from explorer.hardware.tensor_map import element_bytes, is_descriptor, read_descriptor
from explorer.ir.read.generic import Definitions
from explorer.ir.tree import Op
from explorer.ir.types import type_of

EXPECT = "nvgpu.mbarrier.arrive.expect_tx"

Slot = int | str
"""Its number, or else the name of its value."""


@dataclass
class _Phase:
    """Ops on one slot that run together: in one loop, under the same conditions, between waits."""

    slot: Slot
    place: Op
    """An op of the block that they run once in."""
    expects: list[Op] = field(default_factory=list)
    expected: int | None = 0
    copied: int = 0


def _is_copy(op: Op) -> bool:
    return row_of(op.name).has("descriptor")


def _conditions(op: Op, values: Definitions) -> tuple[Op, frozenset[tuple[str, bool]]]:
    """The op, or the `scf.if` round it, in whose block it runs once if all the conditions hold."""
    predicate = operands_of(op).predicate
    guards = {(predicate, True)} if predicate and values.integer(predicate) != 1 else set()
    while op.parent and op.parent.name == "scf.if":
        guards.add((op.parent.operands[0], op.block is op.parent.body))
        op = op.parent
    return op, frozenset(guards)


def _trips(loop: Op, slot: Slot, values: Definitions) -> int | None:
    """How often a loop with constant bounds runs its body on one constant slot."""
    if loop.name != "scf.for" or not isinstance(slot, int):
        return None
    low, high, step = map(values.integer, loop.operands[:3])
    return None if low is None or high is None or not step else len(range(low, high, step))


def _phases(users: list[Op], values: Definitions) -> list[_Phase]:
    """None at all where the bytes cannot be known."""
    phases: dict[Hashable, _Phase] = {}
    busy = {_conditions(op, values)[0].block for op in users if not _is_copy(op)}
    waits = 0
    for op in users:
        waits += (row := row_of(op.name)).waits
        if op.name != EXPECT and not _is_copy(op):
            continue
        operands = row.operands_of(op)
        if operands.multicast:
            return []  # it also lands on other blocks' barriers
        number, count = values.integer(operands.slot), values.integer(operands.count)
        slot = operands.slot if number is None else number
        if count == 0 or values.integer(operands.predicate) == 0:
            continue
        (place, guards), times = _conditions(op, values), 1
        loop = place.parent if place.block not in busy else None
        if loop and (trips := _trips(loop, slot, values)) is not None:
            place, more = _conditions(loop, values)
            guards, times = guards | more, trips
        phase = phases.setdefault((place.block, guards, slot, waits), _Phase(slot, place))
        if op.name == EXPECT:
            phase.expects.append(op)
            phase.expected = (
                None if count is None or phase.expected is None else phase.expected + count
            )
        elif descriptor := read_descriptor(next(filter(is_descriptor, op.operand_types))):
            if type_of(descriptor[1]).bits < 8:
                return []  # such elements may be packed or padded
            phase.copied += times * math.prod(descriptor[0].box) * element_bytes(descriptor[1])
    return list(phases.values())


def mismatches(values: Definitions) -> Iterator[tuple[Op, int, int]]:
    """An expect_tx, the bytes expected and the bytes copied, where they provably differ."""
    for barrier in (op.results[0] for op in values.ops if op.name == CREATE_BARRIER):
        users = [op for op in values.ops if barrier in op.operands]
        if not all(row_of(op.name).has("barrier") for op in users):
            continue  # other code gets the barrier, and may copy on it
        phases = _phases(users, values)
        unsure = [phase for phase in phases if phase.expected != phase.copied]
        for phase in unsure:
            # Another phase that is off as well may be the other half of this one.
            rivals = [other for other in unsure if other is not phase and _may_alias(other, phase)]
            if phase.expects and phase.expected is not None:
                sign = phase.expected > phase.copied
                if all(r.expected is not None and (r.expected > r.copied) == sign for r in rivals):
                    yield phase.expects[0], phase.expected, phase.copied
                elif sign and phase.expected > (most := _most_bytes(phase, phases)):
                    yield phase.expects[0], phase.expected, int(most)


def _most_bytes(phase: _Phase, phases: list[_Phase]) -> float:
    """What arrives if every conditional copy runs. Copies in another loop have no bound."""
    others = [other for other in phases if other.copied and _may_alias(other, phase)]
    runs_once = phase.place.parent and phase.place.parent.is_function
    is_bounded = runs_once and all(other.place.block is phase.place.block for other in others)
    return sum(other.copied for other in others) if is_bounded else math.inf


def _may_alias(phase: _Phase, other: _Phase) -> bool:
    return isinstance(phase.slot, str) or isinstance(other.slot, str) or phase.slot == other.slot
