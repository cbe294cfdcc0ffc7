"""One evaluation of a function on all the inputs of a check.

An op that is not evaluated is an *event*: the two sides must perform the same events with the same
operands, and its results are arbitrary. A kernel is evaluated for one arbitrary thread.

That finds every difference, and some that no run has or no caller sees. So a difference counts only
if a `ConfirmingExecution` has it too.
"""

import functools
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from enum import Flag, auto
from typing import NamedTuple

import numpy as np

from explorer.analysis.check.inputs import Inputs, mix
from explorer.analysis.check.launches import REGISTERS, built_in, lower_launch
from explorer.analysis.check.memory import (
    FIRST_LOCAL,
    Access,
    Lifetimes,
    Memory,
    is_local,
)
from explorer.evaluate.control import CALLS, LOWERINGS, Handler
from explorer.evaluate.laps import Laps, parallel_loop
from explorer.evaluate.machine import Group, Machine
from explorer.evaluate.memory import BUFFER_BITS, MIDDLE
from explorer.evaluate.ops import HANDLERS
from explorer.evaluate.ops.casts import cast_handler, within_32_bits
from explorer.evaluate.ops.float_controls import with_vulkans_defaults
from explorer.evaluate.ops.memrefs import Memref, mixed
from explorer.evaluate.ops.pointers import store_value
from explorer.evaluate.ops.vulkan import to_vulkans_precision
from explorer.evaluate.ops.wide import wide_handler
from explorer.evaluate.tensors import TENSOR_LOWERINGS, TENSOR_OPS
from explorer.evaluate.tensors.sizes import same_sizes, sized, without_room
from explorer.evaluate.values import (
    POISON,
    UNKNOWN,
    Array,
    Value,
    also_tainted,
    flat,
    numbers,
    per_lane,
    rearranged,
    tainted,
    wrap,
)
from explorer.hardware.model import Role, Team
from explorer.hardware.ops import ROWS, operands_of, row_of
from explorer.hardware.tensor_map import BOX
from explorer.ir import affine
from explorer.ir.attributes import flags, integers
from explorer.ir.constants import constant
from explorer.ir.tree import Op
from explorer.ir.types import NoSemanticsError, Type, TypeKind, type_of

_PATIENCE, MOST_OPS, _MOST_ELEMENTS = 1_500, 40_000, 2**18
_EMPTY_LANE = 10
_LAUNCHES = dict.fromkeys(("gpu.launch", "gpu.launch_func"), lower_launch)
PARALLEL_LOOPS = dict.fromkeys(
    ("scf.parallel", "scf.forall", "affine.parallel"),
    functools.partial(parallel_loop, lambda execution: execution.laps),
)
_INDEX = type_of("index")
_PREDICATED = {name for name, row in ROWS.items() if row.has("predicate")}
DESCRIPTOR = "nvgpu.tma.create.descriptor"
MODELLED = {*_PREDICATED, *CALLS, DESCRIPTOR, "vector.print", "gpu.printf"}
"""Events that no right rewrite adds, drops or changes."""
_BARRIERS = [
    name
    for name, row in ROWS.items()
    if row.role is Role.BARRIER and (row.waits or row.team is not Team.THREAD)
]
EXPOSING = (*CALLS, *_BARRIERS)
"""Events at which others may read and write memory."""


class TooLargeError(NoSemanticsError):
    """For so many lanes."""


class Leeway(Flag):
    """What a target may count on, though the IR does not say so."""

    NONE = 0
    SPECIAL_FLOATS = auto()
    REARRANGING = auto()
    NARROW_INDEX = auto()


class Digest(NamedTuple):
    words: Array
    doubt: Array
    """The taint of what it is made of; UNKNOWN if that is inexact."""


@dataclass(frozen=True)
class Event:
    op: Op
    mask: Array
    ordinal: Array
    digests: tuple[Digest, Digest, Digest]
    """Of the op, of its operands, and of what it finds changed in memory."""
    values: Sequence[Value]


@dataclass
class Buffers:
    """Numbers for the memory that outlives a call. Both sides of a check share them."""

    numbers: dict[str, int] = field(default_factory=dict)
    types: dict[str, Type] = field(default_factory=dict)

    def address(self, key: str, type_: Type) -> Array:
        if self.numbers.setdefault(key, len(self.numbers) + 1) >= FIRST_LOCAL:
            raise NoSemanticsError("so many buffers")
        self.types.setdefault(key, type_)
        return np.array([(self.numbers[key] << BUFFER_BITS) + MIDDLE])


def _assert(execution: "Execution", _: Op, condition: Value) -> None:
    execution.rely_on("the condition", condition)
    lanes = execution.active(condition.bits == 0) & execution.alive
    execution.aborted = execution.aborted | lanes
    execution.abandon(lanes)


class Execution(Machine):
    handlers = {**HANDLERS, **TENSOR_OPS, **REGISTERS, "cf.assert": _assert}  # noqa: RUF012
    lowerings = {**LOWERINGS, **TENSOR_LOWERINGS, **PARALLEL_LOOPS, **_LAUNCHES}  # noqa: RUF012
    is_strict = True

    def __init__(self, inputs: Inputs, buffers: Buffers) -> None:
        super().__init__(len(inputs.seeds))
        self.inputs, self.buffers, self.memory = inputs, buffers, Memory(inputs)
        self.results: Sequence[Value] = ()
        self.arguments: dict[str, Value] = {}
        self.events: list[Event] = []
        self.counts = np.zeros(self.lanes, "i8")
        self.registers: dict[str, Value] = {}
        self.registers_read: set[str] = set()
        self.unregistered: set[str] = set()
        """The ops that MLIR knows no more of than we do."""
        self.may_alias = True
        self.faulted, self.abandoned = np.zeros(self.lanes, bool), np.zeros(self.lanes, bool)
        self.faults: list[tuple[Array, Op, Callable[[int], str]]] = []
        self.timed_out = np.zeros(self.lanes, bool)
        self.always_faults = self.uses_seeds = self.is_exposed = False
        self._locals = FIRST_LOCAL
        self.leeway = Leeway.NONE
        self.aborted = np.zeros(self.lanes, bool)
        """By an assertion. Unlike a fault, that is what the program means."""
        self.synchronized = np.zeros(self.lanes, "i8")
        """How many atomic or volatile accesses each lane makes to the caller's memory."""
        self.varying: set[Op | None] = set()
        """The branches whose condition is not a constant."""
        self.lifetimes, self.laps = Lifetimes(self.lanes), Laps(self.lanes)
        self._read_only: list[int] = []
        self._patience = _PATIENCE

    def handler(self, op: Op) -> Handler:
        if not (handler := wide_handler(op) or cast_handler(op) or self.handlers.get(op.name)):
            return type(self).event
        if op.name not in TENSOR_OPS and any(type_.open_axes for type_ in op.operand_types):
            return functools.partial(same_sizes, handler)
        handler = to_vulkans_precision(handler, op)
        if Leeway.SPECIAL_FLOATS in self.leeway:
            handler = with_vulkans_defaults(handler, op, Leeway.REARRANGING in self.leeway)
        return within_32_bits(handler, op) if Leeway.NARROW_INDEX in self.leeway else handler

    def rely_on(self, what: str, *values: Value) -> None:
        if values and len(values[0].bits) > 1:
            self.varying.add(self.op)
        super().rely_on(what, *values)

    def shape(self, type_: Type) -> tuple[int, ...]:
        return (1,) if "warpgroup" in type_.text else super().shape(type_)  # only events use it

    def undefined(self, where: Array, reason: str) -> None:
        self.fault(where, lambda _: reason)

    def fault(self, where: Array, reason: Callable[[int], str]) -> None:
        if where.any() and (lanes := self.active(where) & self.alive).any():
            self.always_faults |= len(where) == 1 and bool(self.mask.all())
            self.faults.append((lanes, self.op, reason))
            self.faulted, self.alive = self.faulted | lanes, self.alive & ~lanes

    def affine_map(self, text: str, values: Sequence[Value]) -> list[Array]:
        """A lowering may assume that no product overflows, and that no divisor is poison."""
        for value in values if affine.multiplies_values(text) else ():
            self.abandon(abs(value.signed) > 2**12)
        if affine.divides_by_a_value(text):
            self.need_exactly(*values)
        return super().affine_map(text, values)

    def abandon(self, where: Array) -> None:
        lanes = self.active(where) & self.alive
        self.abandoned, self.alive = self.abandoned | lanes, self.alive & ~lanes

    def spend(self, group: Group, others: int) -> bool:
        """Lanes that loop for long are given up, unless they are all that there is."""
        if self.executed < (self._patience if others else MOST_OPS):
            return True
        self.give_up(group, "")
        self._patience = min(self.executed + _PATIENCE, MOST_OPS)
        return False

    def give_up(self, group: Group, reason: str) -> None:
        self.mask, self.timed_out = group.mask, self.timed_out | group.mask & self.alive
        self.abandon(np.ones(1, bool))

    def afford(self, elements: int) -> None:
        self.executed += 4 + elements * self.lanes // 16
        if elements * self.lanes > _MOST_ELEMENTS:
            raise TooLargeError(f"a value of {elements} elements")

    def allocate(self, size: Array, type_: Type) -> Array:
        self._locals += 1
        if self._locals >= 8 * FIRST_LOCAL:
            raise NoSemanticsError("so many allocations")
        if type_.is_shared:
            self.memory.share(self._locals)
        if self.op.name == "memref.alloca":
            self.lifetimes.on_stack.append(self._locals)
        return np.array([(self._locals << BUFFER_BITS) + MIDDLE])

    def free(self, address: Array) -> None:
        self._check_live(address, np.ones(1, bool))
        self.undefined(self.lifetimes.is_on_stack(address), "a buffer on the stack is freed")
        self.lifetimes.freed.append(np.where(self.mask, address >> BUFFER_BITS, -1))

    def _check_live(self, addresses: Array, where: Array) -> None:
        if self.lifetimes.freed:
            is_freed = self.lifetimes.is_freed(addresses) & where
            self.undefined(is_freed, "a buffer is used after it was freed")

    def variable(self, definition: Op, type_: Type) -> Array:
        key = f"@{definition.symbol}"
        address = self.buffers.address(key, type_)
        if type_.space == "Input" and (held := built_in(self, definition, type_.element)):
            self.memory.constants.add(self.buffers.numbers[key])
            store_value(self, address, type_.element, held)
        if "constant" in definition.attributes and type_.kind is TypeKind.MEMREF:
            self.memory.constants.add(self.buffers.numbers[key])
            self._read_only.append(self.buffers.numbers[key])
            if not (written := definition.attributes.get("initial_value")):
                return address
            words = constant(written, type_)
            steps = np.arange(np.prod(type_.shape, dtype=int)) * type_.element.size
            access = self._access((address + steps)[None], type_.element, None)
            self.memory.store(access, Value(words[None]))
        elif self.may_alias and "private" not in definition.attributes.get("sym_visibility", ""):
            first = next(name for name, own in self.buffers.types.items() if own.text == type_.text)
            if first[0] == "v":  # the caller may pass a public global
                return np.where(self.inputs.is_aliased, self.buffers.address(first, type_), address)
        return address

    def specialized(self, definition: Op, type_: Type) -> Value:
        return self.given(f"@{definition.symbol}", type_)

    def _access(self, addresses: Array, type_: Type, where: Array | None) -> Access:
        self.afford(addresses[0].size)
        self._check_live(addresses, np.ones((), bool) if where is None else where)
        running = per_lane(self.mask & self.alive, addresses.ndim)
        whole = np.broadcast_arrays(addresses, running if where is None else running & where)
        return Access(whole[0], type_, whole[1])

    def _noted(self, access: Access, writes: bool) -> Access:
        is_atomic = "atomic" in self.op.name.lower()
        stated = flags(self.op, "memory_access") | flags(self.op, "memory_operand")
        if is_atomic or "Volatile" in stated:
            self.synchronized += self.active(access.where & ~is_local(access.addresses))
        if not is_atomic:
            self.laps.note(access.addresses, access.where, writes)
        return access

    def load(self, addresses: Array, type_: Type, where: Array | None = None) -> Value:
        self.uses_seeds = True
        return self.memory.load(self._noted(self._access(addresses, type_, where), False))

    def store(
        self, addresses: Array, type_: Type, value: Value, where: Array | None = None
    ) -> None:
        access = self._noted(self._access(addresses, type_, where), True)
        if self._read_only:
            is_constant = np.isin(access.addresses >> BUFFER_BITS, self._read_only)
            self.undefined(is_constant & access.where, "a constant is written")
        if self.is_exposed:
            old = _canonical(self.memory.load(access), type_)
            doubt = np.zeros((), "u1") if value.taint is None else (value.taint > 0) * UNKNOWN
            doubt = doubt if value.slack is None else doubt | (value.slack > 0) * UNKNOWN
            self.memory.note_change(access, old, _canonical(value, type_), doubt)
        self.memory.store(access, value)

    def given(self, key: str, type_: Type) -> Value:
        """An input."""
        if type_.kind not in (TypeKind.MEMREF, TypeKind.POINTER):
            made = self._made(
                type_, lambda part, leaf, shape: self.inputs.get(key + part, leaf, shape)
            )
            self.arguments[key] = self._cut(made, type_, key)
            return self.arguments[key]
        alike = (type_.kind, type_.element, type_.space)
        known = self.buffers.types.items()
        first = next((name for name, t in known if (t.kind, t.element, t.space) == alike), key)
        base = self.buffers.address(key, type_)
        if first != key and first[0] != "@" and self.may_alias:
            base = np.where(self.inputs.is_aliased, self.buffers.address(first, type_), base)
        if type_.kind is TypeKind.POINTER:
            return Value(wrap(base, 64))
        sizes = [
            self._open_size(key, axis) if size < 0 else size
            for axis, size in enumerate(type_.shape)
        ]
        return Memref.laid_out(
            base, sizes, type_, (self.inputs.seeds >> 4).astype("i8") % 3
        ).value()

    def _open_size(self, key: str | Array, axis: int) -> Array:
        """They are all equal in half of the lanes, as a copy needs, and in a few they are 0."""
        turn = (self.inputs.seeds >> 4).astype("i8")
        own = (mix(self.inputs.seeds, key, axis) % 8 + 1).astype("i8")
        return np.where(turn % 2, own, 8 - turn % 8) * (self.inputs.seeds % 32 != _EMPTY_LANE)

    def _cut(self, value: Value, type_: Type, key: str | Array) -> Value:
        """A tensor gets its open sizes."""
        if not type_.open_axes:
            return value
        sizes = [
            np.minimum(self._open_size(key, axis), room) if axis in type_.open_axes else room
            for axis, room in enumerate(type_.shape)
        ]
        return sized(self, value, type_, sizes)

    def passed(self, key: str, type_: Type, is_defined: bool) -> Value:
        """An input that may be poison."""
        value = self.given(key, type_)
        if type_.kind not in (TypeKind.SCALAR, TypeKind.VECTOR):
            return value
        self.arguments[key] = Value(
            value.bits, tainted(value.taint, self.inputs.poison_of(key, is_defined), POISON)
        )
        return self.arguments[key]

    def own(self, key: str, type_: Type) -> Value:
        """Memory that a launch gives its threads."""
        return self.given(key, type_)

    def is_unseen(self, addresses: Array) -> Array:
        """Where it does not matter what memory holds at the end."""
        return self.lifetimes.is_freed(addresses)

    def _made(self, type_: Type, draw: Callable[[str, Type, tuple[int, ...]], Array]) -> Value:
        if type_.kind in (TypeKind.STRUCT, TypeKind.ARRAY):
            self.afford(len(type_.leaves))
            parts = [Value(draw(f"[{i}]", leaf, ())) for i, (leaf, _) in enumerate(type_.leaves)]
            return rearranged(lambda *each: np.concatenate(each, 1), *map(flat, parts))
        shape = self.shape(type_)
        self.afford(int(np.prod(shape)))
        return Value(draw("", type_.element if type_.scalar else _INDEX, shape))

    def _arbitrary(self, op: Op, index: int, noise: Array) -> Value:
        type_ = op.types[index]
        if type_.is_reference:
            return self.given(f"{op.name} {type_.text}", type_)

        def draw(part: str, leaf: Type, shape: tuple[int, ...]) -> Array:
            places = np.arange(np.prod(shape, dtype=int)).reshape(1, *shape)
            return self.inputs.draw(mix(per_lane(noise, places.ndim), index, part, places), leaf)

        self.uses_seeds = True
        is_handle = type_.kind is TypeKind.OPAQUE
        return (
            Value(mix(noise, index))
            if is_handle
            else self._cut(self._made(type_, draw), type_, noise)
        )

    def exposes(self, op: Op) -> bool:
        return op.name in EXPOSING or op.name in self.unregistered

    def event(self, op: Op, *values: Value) -> list[Value]:
        mask, types = self.mask & self.alive, op.operand_types
        if op.name in _PREDICATED and operands_of(op).predicate:
            self.rely_on("the predicate", values[-1])
            mask, values = mask & self.alive & (values[-1].bits != 0), values[:-1]
        if op.name == DESCRIPTOR and BOX in op.attributes:
            box = mixed(integers(op, BOX), values[1:])
            values = values[0], *(Value(wrap(np.atleast_1d(size), 64)) for size in box)
            types = (types[0], *[_INDEX] * len(box))
        said = {k: v for k, v in op.attributes.items() if k not in (BOX, "operandSegmentSizes")}
        digest, doubt = mix(self.inputs.seeds * 0, op.name, str(said)), np.zeros(self.lanes, "u1")
        kind = changes = Digest(digest, doubt)
        for value, type_ in zip(values, types, strict=False):
            value = without_room(value) if type_.open_axes else value
            row = flat(replace(value, bits=_canonical(value, type_)))
            digest = mix(digest, mix(row.bits, np.arange(row.bits.shape[1])).sum(1))
            if type_.kind is TypeKind.MEMREF:
                digest = mix(digest, self.lifetimes.is_freed(flat(value).signed[:, 0]))
            if row.taint is not None:
                doubt = doubt | np.bitwise_or.reduce(row.taint, 1)
            if row.slack is not None:
                doubt = doubt | (row.slack > 0).any(1) * UNKNOWN
        operands = Digest(digest, doubt)
        if self.exposes(op):
            pairs = zip(values, types, strict=False)
            bases = [flat(v).signed[:, 0] for v, t in pairs if t.is_reference]
            passed = (n for base in bases for n in (base >> BUFFER_BITS).tolist())
            found, taint = self.memory.expose(mask, passed)
            changes = Digest(mix(kind.words, found), kind.doubt | taint)
            digest, doubt = mix(digest, found), doubt | taint
        noise = digest
        if row_of(op.name).has_effects:
            self.events.append(Event(op, mask, self.counts, (kind, operands, changes), values))
            noise, self.counts = self.counts.astype("u8"), self.counts + mask
        unknown = (doubt > 0) * UNKNOWN if doubt.any() else None
        return [also_tainted(self._arbitrary(op, i, noise), unknown) for i in range(len(op.types))]


def _canonical(value: Value, type_: Type) -> Array:
    """All NaNs are one, and so are all the function's own buffers."""
    bits = wrap(value.bits, 64)
    if type_.is_float:
        return np.where(np.isnan(numbers(value, type_)), 2**64 - 1, bits)
    if type_.is_reference:
        return np.where(is_local(bits), bits % (1 << BUFFER_BITS), bits)
    return bits
