"""Compare the bytes that a barrier is told to expect with the bytes that are copied on it."""

import math
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from explorer.engine.builtin import mlir
from explorer.engine.builtin.mlir import Op
from explorer.hardware.tensor_map import element_bytes, read_descriptor
from explorer.intake.disguise import restored
from explorer.ir.types import type_of

_EXPECT, _LOAD = "nvgpu.mbarrier.arrive.expect_tx", "nvgpu.tma.async.load"
_WAITS = ("nvgpu.mbarrier.try_wait.parity", "nvgpu.mbarrier.test.wait")
_HARMLESS = (_EXPECT, _LOAD, *_WAITS, "nvgpu.mbarrier.init", "nvgpu.mbarrier.arrive")


def constant(value: Any) -> int | None:
    owner = value.owner
    is_constant = getattr(owner, "name", "") in ("arith.constant", "index.constant")
    return int(owner.attributes["value"].value) if is_constant else None


@dataclass
class _Phase:
    """Ops on one slot that run together: in one loop, under the same conditions, between waits."""

    slot: Any
    block: Any
    expects: list[Op] = field(default_factory=list)
    expected: int | None = 0
    copied: int = 0


def _conditions(op: Op) -> tuple[Any, frozenset[Any]]:
    """The block that `op` runs once in, if all of the conditions hold."""
    last = op.operands[len(op.operands) - 1]
    guards = {(last, True)} if str(last.type) == "i1" and constant(last) != 1 else set()
    while op.parent.name == "scf.if":
        guards.add((op.parent.operands[0], op.block == op.parent.regions[0].blocks[0]))
        op = op.parent
    return op.block, frozenset(guards)


def _trips(block: Any, slot: Any) -> int | None:
    """How often a loop with constant bounds runs its body on one constant slot."""
    loop = block.owner.operation
    bounds = [constant(one) for one in list(loop.operands)[:3]] if loop.name == "scf.for" else []
    low, high, step = bounds or (None,) * 3
    if low is None or high is None or not step or not isinstance(slot, int):
        return None
    return len(range(low, high, step))


def _phases(users: list[Op]) -> list[_Phase] | None:
    phases: dict[Any, _Phase] = {}
    waits = 0
    for op in users:
        operands = list(op.operands)
        if op.name in _WAITS:
            waits += 1
        if op.name not in (_EXPECT, _LOAD):
            continue
        if op.name == _LOAD and any(str(one.type) == "i16" for one in operands):
            return None  # a multicast also lands on other blocks' barriers
        value = [one for one in operands if str(one.type) == "index"][-1]
        slot = value if constant(value) is None else constant(value)
        block, guards = _conditions(op)
        count = constant(operands[1]) if op.name == _EXPECT else None
        if count == 0 or (str(operands[-1].type) == "i1" and constant(operands[-1]) == 0):
            continue
        times = 1
        is_alone = not any(one.name != _LOAD and _conditions(one)[0] == block for one in users)
        if is_alone and (trips := _trips(block, slot)) is not None:
            outer, more = _conditions(block.owner.operation)
            block, guards, times = outer, guards | more, trips
        phase = phases.setdefault((block, guards, slot, waits), _Phase(slot, block))
        if op.name == _EXPECT:
            phase.expects.append(op)
            phase.expected = (
                None if count is None or phase.expected is None else phase.expected + count
            )
        elif descriptor := read_descriptor(type_of(restored(str(operands[2].type)))):
            if re.search(r"(?<!\d)[1-7](?!\d)", descriptor[1][:3]):
                return None  # elements below a byte may be packed or padded
            phase.copied += times * math.prod(descriptor[0].box) * element_bytes(descriptor[1])
    return list(phases.values())


def mismatches(top: Op) -> Iterator[tuple[Op, int, int]]:
    """An expect_tx, the bytes expected and the bytes copied, where they provably differ."""
    ops = mlir.walk(top)
    for barrier in (op.result for op in ops if op.name == "nvgpu.mbarrier.create"):
        users = [op for op in ops if barrier in list(op.operands)]
        if not all(op.name.startswith(_HARMLESS) for op in users):
            continue  # other code gets the barrier, and may copy on it
        phases = _phases(users) or []
        unsure = [one for one in phases if one.expected != one.copied]
        for phase in unsure:
            # Another phase that is off as well may be the other half of this one.
            rivals = [
                one for one in unsure if one is not phase and _may_alias(one.slot, phase.slot)
            ]
            if phase.expects and phase.expected is not None:
                sign = phase.expected > phase.copied
                if all(r.expected is not None and (r.expected > r.copied) == sign for r in rivals):
                    yield phase.expects[0], phase.expected, phase.copied
                elif sign and phase.expected > (most := _most_bytes(phase, phases)):
                    yield phase.expects[0], phase.expected, int(most)


def _most_bytes(phase: _Phase, phases: list[_Phase]) -> float:
    """What arrives if every conditional copy runs. Copies in another loop have no bound."""
    others = [one for one in phases if one.copied and _may_alias(one.slot, phase.slot)]
    is_bounded = all(
        one.block == phase.block for one in others
    ) and phase.block.owner.operation.name.endswith(".func")
    return sum(one.copied for one in others) if is_bounded else math.inf


def _may_alias(slot: Any, other: Any) -> bool:
    return not (isinstance(slot, int) and isinstance(other, int)) or slot == other
