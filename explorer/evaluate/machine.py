"""Run lowered code in many lanes at once.

Lanes that are at the same place form a group. A branch may split it, and groups that meet merge.
The group that lags always goes first, so lanes come together again as early as they can. A group
that must wait stands aside for the others, as a warp does on a GPU.
"""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from explorer.evaluate.control import LOWERINGS, Edge, Handler, Lowering, Run
from explorer.evaluate.values import POISON, Value, chosen, lane_taint
from explorer.ir import affine
from explorer.ir.constants import constant
from explorer.ir.tree import Op
from explorer.ir.types import NoSemanticsError, Type, TypeKind

Env = dict[str, Value]
_DEEPEST_CALL = 200


@dataclass(slots=True)
class Group:
    mask: np.ndarray
    run: Run
    env: Env
    callers: tuple[tuple[Run, Env], ...] = ()

    @property
    def place(self) -> tuple[int, ...]:
        return *(run.index for run, _ in self.callers), self.run.index

    def part(self, mask: np.ndarray) -> "Group":
        return Group(mask, self.run, dict(self.env), self.callers)

    def absorb(self, other: "Group") -> None:
        self.env = _merged(self.mask, self.env, other.env)
        self.callers = tuple(
            (run, mine if mine is theirs else _merged(self.mask, mine, theirs))
            for (run, mine), (_, theirs) in zip(self.callers, other.callers, strict=True)
        )
        self.mask = self.mask | other.mask


def _merged(mask: np.ndarray, mine: Env, theirs: Env) -> Env:
    env = theirs | mine
    for name, value in mine.items():
        other = theirs.get(name, value)
        if other is not value and other.bits.shape[1:] == value.bits.shape[1:]:
            env[name] = chosen(mask, value, other)
    return env


class Machine:
    """A subclass says what memory is, and what follows from a fault."""

    handlers: ClassVar[Mapping[str, Handler]]
    gates: ClassVar[Mapping[str, Handler]] = {}
    lowerings: ClassVar[Mapping[str, Callable[[Lowering, Op], None]]] = LOWERINGS
    is_strict: ClassVar[bool] = False
    """Whether to follow poison from flags, and the slack of inexact floats."""

    def __init__(self, lanes: int, subgroup: int = 1) -> None:
        self.lanes, self.subgroup = lanes, subgroup
        self.alive = self.mask = np.ones(lanes, bool)
        self.op: Op = Op("", (), (), (), None, [])
        self.executed = 0
        self.code: dict[Op, Run] = {}
        self.visited: set[Run] = set()

    def shape(self, type_: Type) -> tuple[int, ...]:
        """Of one lane's value. The lanes of a subgroup share a matrix, row by row."""
        if type_.kind is TypeKind.MATRIX:
            sharers = 128 if "warpgroup" in type_.text else self.subgroup
            return (-(-math.prod(type_.shape) // sharers),)
        if type_.kind in (TypeKind.STRUCT, TypeKind.ARRAY):
            return (len(type_.leaves),)
        return (2 + 2 * len(type_.shape),) if type_.kind is TypeKind.MEMREF else type_.shape

    def handler(self, op: Op) -> Handler:
        if op.name not in self.handlers:
            raise NoSemanticsError(op.name, op.line)
        return self.handlers[op.name]

    def active(self, where: np.ndarray) -> np.ndarray:
        """The running lanes in which any element of `where` is true."""
        return self.mask & (where if where.ndim == 1 else where.reshape(len(where), -1).any(1))

    def rely_on(self, what: str, *values: Value) -> None:
        """These values decide where control or an access goes."""
        if (taint := lane_taint(*values)) is not None:
            self.abandon(taint > POISON)
            self.undefined(taint == POISON, f"{what} is poison")

    def need_exactly(self, *values: Value) -> None:
        """No specification says what the op does if these are poison."""
        if (taint := lane_taint(*values)) is not None:
            self.abandon(taint > 0)

    def undefined(self, where: np.ndarray, reason: str) -> None:
        raise NotImplementedError

    def fault(self, where: np.ndarray, reason: Callable[[int], str]) -> None:
        """Undefined behaviour after which no run can go on. `reason` takes the lane."""
        raise NotImplementedError

    def affine_map(self, text: str, values: Sequence[Value]) -> list[np.ndarray]:
        """Affine arithmetic is only defined on ideal integers and positive divisors."""
        arrays = [value.signed for value in values]
        if self.is_strict:
            for array in arrays:
                self.abandon((array > 2**31) | (array < -(2**31)))
            for divisor in affine.divisors(text, arrays) if affine.divides_by_a_value(text) else ():
                self.abandon(divisor < 1)
        return affine.apply(text, arrays)

    def misaligned(self, where: np.ndarray, reason: str) -> None:
        """An address or a stride that the hardware forbids. The run goes on."""

    def yields(self, group: Group) -> bool:
        """Whether a group that has jumped backwards stands aside until no other can go on."""
        return False

    def abandon(self, where: np.ndarray) -> None:
        """The specification does not say what these lanes do next."""

    def spend(self, group: Group, others: int) -> bool:
        """Called on each jump backwards. Returns whether the group may go on."""
        raise NotImplementedError

    def give_up(self, group: Group, reason: str) -> None:
        """The group goes no further."""
        self.mask = group.mask
        self.fault(np.ones(1, bool), lambda _: reason)

    def stuck(self, groups: Sequence[Group]) -> None:
        """No group can pass its gate. Raises, unless it has opened one."""
        raise NotImplementedError

    def allocate(self, size: np.ndarray, type_: Type) -> np.ndarray:
        """Fresh memory in each lane, for the current op. Returns its addresses."""
        raise NotImplementedError

    def free(self, address: np.ndarray) -> None:
        raise NotImplementedError

    def variable(self, definition: Op, type_: Type) -> np.ndarray:
        """The address of a global."""
        raise NotImplementedError

    def load(self, addresses: np.ndarray, type_: Type, where: np.ndarray | None = None) -> Value:
        """A scalar from each address, in the running lanes and `where`."""
        raise NotImplementedError

    def store(
        self, addresses: np.ndarray, type_: Type, value: Value, where: np.ndarray | None = None
    ) -> None:
        raise NotImplementedError

    def binary(self, name: str, op: Op, a: Value, b: Value) -> Value:
        """An element-wise op on the element type of `op`'s result, as a part of `op`."""
        part, result = op.on(()), op.types[0]
        element = result.leaves[0][0] if result.kind is TypeKind.ARRAY else result.element
        part.types, part.operand_types = (element,), (element, element)
        return self.handlers[name](self, part, a, b)

    def atomically(
        self, addresses: np.ndarray, type_: Type, combiner: str | None, value: Value
    ) -> Value:
        """Combine a value into memory, or exchange it. Returns what was there."""
        op, old = self.op, self.load(addresses, type_)
        self.store(addresses, type_, self.binary(combiner, op, old, value) if combiner else value)
        return old

    def specialized(self, definition: Op, type_: Type) -> Value:
        """The value of a spec constant."""
        return Value(constant(definition.attributes["default_value"], type_))

    def afford(self, elements: int) -> None:
        """An op is about to touch so many elements in each lane."""

    def lowered(self, op: Op) -> Run:
        if op not in self.code:
            self.code[op] = Lowering(self, op.regions[0]).entry
        return self.code[op]

    def call(self, function: Op, arguments: Sequence[Value]) -> list[Value]:
        return self.run(
            self.lowered(function), dict(zip(function.body.names, arguments, strict=True))
        )

    def run(self, entry: Run, env: Env) -> list[Value]:
        """Returns what the lanes that are still alive returned."""
        ready: dict[tuple[int, ...], Group] = {(0,): Group(self.alive, entry, env)}
        waiting: dict[tuple[int, ...], Group] = {}
        results: list[Value] | None = None
        has_moved = True
        with np.errstate(all="ignore"):
            while ready or waiting:
                if not ready:
                    if not has_moved:
                        self.stuck(list(waiting.values()))
                    ready, waiting, has_moved = waiting, {}, False
                group = ready.pop(min(ready))
                if group.run.gate and not self._pass_gate(group, waiting):
                    continue
                has_moved = True
                self.mask = group.mask
                self.visited.add(group.run)
                self.perform(group.run.steps, group.env)
                if group.run.edges or group.callers:
                    index = group.run.index
                    for after in self._leave(group, len(ready) + (results is not None)):
                        is_aside = after.run.index <= index and self.yields(after)
                        _add(after, waiting if is_aside else ready)
                else:
                    values = [group.env[name] for name in group.run.returned]
                    pairs = zip(values, results or values, strict=False)
                    merged = [a if a is b else chosen(group.mask, a, b) for a, b in pairs]
                    results = merged or results or []
                    self.finished(group.mask)
        return results or []

    def finished(self, mask: np.ndarray) -> None:
        """These lanes have returned from the outermost function."""

    def perform(self, steps: Sequence[tuple[Handler, Op]], env: Env) -> None:
        self.executed += len(steps) + 1
        try:
            for handler, op in steps:
                self.op = op
                result = handler(self, op, *[env[name] for name in op.operands])
                if isinstance(result, Value):
                    env[op.results[0]] = result
                elif result is not None:
                    env.update(zip(op.results, result, strict=True))
        except NoSemanticsError as error:
            error.line = error.line or self.op.line or None
            raise

    def _pass_gate(self, group: Group, waiting: dict[tuple[int, ...], Group]) -> bool:
        assert group.run.gate is not None
        if earlier := waiting.pop(group.place, None):
            group.absorb(earlier)
        gate, self.op = group.run.gate
        self.mask = group.mask
        held = group.mask & ~gate(self, self.op, *[group.env[name] for name in self.op.operands])
        if held.any():
            waiting[group.place] = group.part(held)
            group.mask = group.mask & ~held
        return bool(group.mask.any())

    def _leave(self, group: Group, others: int) -> list[Group]:
        run = group.run
        if run.call and run.callee:
            self.op = run.call
            if not self.spend(group, others):
                return []
            if len(group.callers) > _DEEPEST_CALL:
                self.give_up(group, f"calls are nested more than {_DEEPEST_CALL} deep")
                return []
            values = [group.env[name] for name in run.call.operands]
            env = dict(zip(run.callee.body.names, values, strict=False))
            callers = (*group.callers, (run, group.env))
            return [Group(group.mask, self.lowered(run.callee), env, callers)]
        if not run.edges:
            values = [group.env[name] for name in run.returned]
            run, env = group.callers[-1]
            assert run.call is not None
            env = env | dict(zip(run.call.results, values, strict=False))
            return [Group(group.mask, run.edges[0].target, env, group.callers[:-1])]
        taken = []
        for part, edge in self._split(group):
            if edge.target.index > run.index or self.spend(part, others):
                values = [part.env[name] for name in edge.sources]
                part.env.update(zip(edge.destinations, values, strict=True))
                part.run = edge.target
                taken.append(part)
        return taken

    def _split(self, group: Group) -> list[tuple[Group, Edge]]:
        run = group.run
        if run.selector is None:
            return [(group, run.edges[0])]
        self.op, value = run.selector, group.env[run.selector.operands[0]]
        self.rely_on("the condition", value)
        rest = group.mask = group.mask & self.alive
        if len(value.bits) == 1 and rest.any():
            number = int(value.bits[0])
            return [(group, run.edges[run.cases.index(number) if number in run.cases else -1])]
        parts = []
        for case, edge in zip([*run.cases, None], run.edges, strict=True):
            mask = rest if case is None else rest & (value.bits == case)
            rest = rest & ~mask
            if mask.any():
                parts.append((mask, edge))
        if len(parts) == 1:
            return [(group, parts[0][1])]
        return [(group.part(mask), edge) for mask, edge in parts]


def _add(group: Group, groups: dict[tuple[int, ...], Group]) -> None:
    place = group.place
    if place in groups:
        group.absorb(groups[place])
    groups[place] = group
