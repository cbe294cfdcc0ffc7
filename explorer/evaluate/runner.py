"""What the machines that run a program share: real memory, faults as errors, and a budget."""

import time
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import NoReturn

import numpy as np

from explorer.errors import DeviceError, InputError
from explorer.evaluate.findings import Hazard, Kind
from explorer.evaluate.machine import Group, Machine
from explorer.evaluate.memory import BadAddressError, Memory, Part, Space, word_type
from explorer.evaluate.ops.memrefs import scalar_of
from explorer.evaluate.values import Array, Value, per_lane, wrap
from explorer.hardware.tensor_map import TensorMap
from explorer.ir.constants import constant
from explorer.ir.tree import Op
from explorer.ir.types import Type

_MOST_PRINTED, _MOST_WARNINGS = 4_000_000, 100


class OutOfTimeError(DeviceError):
    pass


@dataclass(frozen=True)
class Tensor:
    """What a TMA descriptor holds. Sizes are outermost first, and strides count bytes."""

    address: int
    element: str
    sizes: tuple[int, ...]
    strides: tuple[int, ...]
    map: TensorMap


@dataclass
class World:
    """All that outlives a launch."""

    heartbeat: Callable[[str], None] = lambda _: None
    memory: Memory = field(default_factory=Memory)
    variables: dict[Op, int] = field(default_factory=dict)
    tensors: list[Tensor] = field(default_factory=list)
    """A descriptor's value is its place here."""
    warnings: dict[tuple[Kind, str, frozenset[int | None]], Hazard] = field(default_factory=dict)
    printed: list[str] = field(default_factory=list)
    _characters: int = 0

    def retract_uninitialized(self, line: int) -> None:
        """The write that a read lacked has turned up, with no order between them."""
        for key in [key for key in self.warnings if key[2] == {line or None, None}]:
            if key[0] is Kind.UNINITIALIZED:
                del self.warnings[key]

    def print(self, text: str) -> None:
        self._characters += len(text)
        if self._characters > _MOST_PRINTED:
            raise InputError(f"the program prints more than {_MOST_PRINTED:,} characters")
        self.printed.append(text)


@dataclass
class Budget:
    seconds: float
    advice: str
    end: float = 0
    beat: float = 0

    def __post_init__(self) -> None:
        self.end = time.monotonic() + self.seconds


class Runner(Machine):
    activity = ""

    def __init__(self, world: World, budget: Budget, lanes: int, subgroup: int = 1) -> None:
        super().__init__(lanes, subgroup)
        self.world, self.budget = world, budget

    def who(self, lane: int) -> str:
        raise NotImplementedError

    def blamed(self, lane: int, reason: str) -> str:
        return f"{reason} ({self.op.name}, {self.who(lane)})"

    def fail(self, lane: int, reason: str) -> NoReturn:
        raise InputError(self.blamed(lane, reason), self.op.line or None)

    def line_words(self, op: Op) -> str:
        return f"line {op.line}"

    def report(self, kind: Kind, lane: int, reason: str, other: Op | None = None) -> None:
        """The run goes on. `other` is the op that the current one conflicts with."""
        lines = self.op.line or None, (other and other.line) or None
        key = kind, reason.partition(":")[0], frozenset(lines)
        if key not in (known := self.world.warnings) and len(known) < _MOST_WARNINGS:
            known[key] = Hazard(
                "warning", self.blamed(lane, reason), lines[0], None, kind, lines[1]
            )

    def warn(self, lane: int, reason: str) -> None:
        self.report(Kind.UNDEFINED, lane, reason)

    def undefined(self, where: Array, reason: str) -> None:
        if where.any() and (lanes := self.active(where)).any():
            self.warn(int(lanes.argmax()), f"undefined behaviour: {reason}")

    def fault(self, where: Array, reason: Callable[[int], str]) -> None:
        if where.any() and (lanes := self.active(where)).any():
            self.fail(lane := int(lanes.argmax()), reason(lane))

    def spend(self, group: Group, others: int) -> bool:
        self.mask = group.mask
        self.keep_time()
        return True

    def keep_time(self) -> None:
        now, budget = time.monotonic(), self.budget
        if now > budget.end:
            who = self.who(int(self.mask.argmax()))
            message = f"{self.activity} is over its budget of {budget.seconds:.0f} s ({who})"
            raise OutOfTimeError(f"{message}. {budget.advice}", self.op.line or None)
        if now > budget.beat:
            budget.beat = now + 1
            self.world.heartbeat(f"evaluating {self.activity}")

    def afford(self, elements: int) -> None:
        if elements * self.lanes > 2**26:
            self.fail(
                int(self.mask.argmax()), f"{elements:,} elements are too many for one op here"
            )

    def add_buffer(self, name: str, space: Space, size: int) -> int:
        try:
            return self.world.memory.add(name, space, size)
        except InputError as error:
            self.fail(int(self.mask.argmax()), error.message)

    def free(self, address: Array) -> None:
        try:
            self.world.memory.free(int(address[0]))
        except BadAddressError as error:
            self.fail(0, str(error))

    def variable(self, definition: Op, type_: Type) -> Array:
        if definition not in self.world.variables:
            count = int(np.prod(type_.shape))
            address = self.add_buffer(
                f"@{definition.symbol}", "registered", count * type_.element.size
            )
            self.world.variables[definition] = address
            if (written := definition.attributes.get("initial_value", "")).startswith("dense"):
                data = self.world.memory.find(address)[0].data
                data.view(f"u{scalar_of(type_).size}")[:] = constant(written, type_)
        return np.array([self.world.variables[definition]])

    def notice(self, part: Part, lanes: Array, words: Array | None) -> None:
        """Called before each read, and each write of `words`. `lanes` has the lane of each
        element, or one for all."""

    def parts(self, addresses: Array, lanes: Array, size: int) -> list[Part]:
        try:
            return list(self.world.memory.parts(addresses, size))
        except BadAddressError as error:
            self.fail(int(lanes[error.position % len(lanes)]), str(error))

    def read_words(self, addresses: Array, lanes: Array, size: int) -> Array:
        """Flat addresses, on behalf of one lane or of one for each."""
        words = np.empty(len(addresses), word_type(size))
        for part in self.parts(addresses, lanes, size):
            self.notice(part, lanes if len(lanes) == 1 else lanes[part.which], None)
            words[part.which] = part.words[part.indices]
        return words

    def write_words(self, addresses: Array, lanes: Array, words: Array) -> None:
        for part in self.parts(addresses, lanes, words.itemsize):
            self.notice(part, lanes if len(lanes) == 1 else lanes[part.which], words[part.which])
            part.words[part.indices] = words[part.which]

    def read(self, addresses: Array, lanes: Array, type_: Type) -> Array:
        return wrap(self.read_words(addresses, lanes, type_.size), min(type_.bits, 64))

    def write(self, addresses: Array, lanes: Array, type_: Type, words: Array) -> None:
        self.write_words(addresses, lanes, words.astype(word_type(type_.size), copy=False))

    def _taking_part(self, addresses: Array, where: Array | None) -> Array:
        running = per_lane(self.mask, addresses.ndim)
        shape = (self.lanes, *addresses.shape[1:])
        return np.broadcast_to(running if where is None else running & where, shape)

    def load(self, addresses: Array, type_: Type, where: Array | None = None) -> Value:
        if where is None and (
            self.lanes == 1 or (len(addresses) == self.lanes and self.mask.all())
        ):
            words = self.read(addresses.ravel(), self._lane_of_each(addresses), type_)
            return Value(words.reshape(addresses.shape))
        taking = self._taking_part(addresses, where)
        words = np.zeros(taking.shape, "u8")
        chosen = np.broadcast_to(addresses, taking.shape)[taking]
        words[taking] = self.read(chosen, np.nonzero(taking)[0], type_)
        return Value(words)

    def _lane_of_each(self, addresses: Array) -> Array:
        lanes = np.arange(self.lanes)
        return lanes if 1 in (self.lanes, addresses[0].size) else lanes.repeat(addresses[0].size)

    def store(
        self, addresses: Array, type_: Type, value: Value, where: Array | None = None
    ) -> None:
        taking = self._taking_part(addresses, where)
        places, words = (
            np.broadcast_to(array, taking.shape)[taking] for array in (addresses, value.bits)
        )
        self.write(places, np.nonzero(taking)[0], type_, words)

    def atomically(
        self, addresses: Array, type_: Type, combiner: str | None, value: Value
    ) -> Value:
        """Lanes with one address take turns, the lowest first."""
        everyone, found = self.mask, np.zeros(self.lanes, "u8")
        addresses, left = np.broadcast_to(addresses, self.lanes), np.flatnonzero(everyone)
        while len(left):
            first = np.unique(addresses[left], return_index=True)[1]
            self.mask = np.zeros(self.lanes, bool)
            self.mask[left[first]] = True
            found |= super().atomically(addresses, type_, combiner, value).bits
            left = np.delete(left, first)
            self.keep_time()
        self.mask = everyone
        return Value(found)
