"""The threads of a launch, as they evaluate a kernel's IR."""

import functools
import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from explorer.evaluate.control import BRANCHES, LEAVES, RETURNS, Handler, Run
from explorer.evaluate.gpu import barriers, copies, lanes, tensor_cores
from explorer.evaluate.gpu.barriers import RELEASES
from explorer.evaluate.gpu.blocks import Blocks, InFlight
from explorer.evaluate.gpu.grid import MOST_LANES, Launched
from explorer.evaluate.gpu.order import Track
from explorer.evaluate.gpu.races import MATRIX
from explorer.evaluate.gpu.table import KERNEL_OPS, each_lane, gates_of, predicated
from explorer.evaluate.gpu.tma import PIECE
from explorer.evaluate.matmul import matmul
from explorer.evaluate.memory import BUFFER_BITS, word_type
from explorer.evaluate.ops import HANDLERS
from explorer.evaluate.ops.accesses import atomic_kind
from explorer.evaluate.ops.memrefs import Memref
from explorer.evaluate.ops.pointers import store_value
from explorer.evaluate.printing import PRINTS
from explorer.evaluate.values import Array, Value, wrap
from explorer.hardware.model import Figure, Team
from explorer.hardware.ops import row_of
from explorer.ir.attributes import flags, string
from explorer.ir.tree import Op
from explorer.ir.types import NoSemanticsError, Type, TypeKind

__all__ = ["copies", "launch", "tensor_cores"]

_ONE_BLOCK_AT_A_TIME = ("nvgpu.", "nvvm.", "gpu.printf")
_WARP_WIDE = (Team.RUNNING_LANES, Team.SUBGROUP, Team.WARPGROUP)


def _get_global(threads: "Threads", op: Op) -> Value:
    """A shared global of no elements is the dynamic shared memory."""
    type_ = op.types[0]
    if type_.is_shared and type_.shape == (0,):
        count = threads.launch.shared // type_.element.size
        return Memref.dense(threads.dynamic_shared(), [count]).value()
    return HANDLERS[op.name](threads, op)


def _converging(handler: Handler, threads: "Threads", op: Op, *values: Value) -> Any:
    """In CUDA, a `.sync` instruction orders the accesses of its warp."""
    threads.converge()
    result = handler(threads, op, *values)
    threads.converge()
    return result


def _collective(handler: Handler, threads: "Threads", op: Op, *values: Value) -> Any:
    with threads.acting(MATRIX):
        return handler(threads, op, *values)


class Threads(Blocks):
    handlers = {  # noqa: RUF012
        **HANDLERS,
        **KERNEL_OPS,
        **PRINTS,
        "memref.get_global": _get_global,
        "linalg.matmul": matmul,
    }
    gates = gates_of(handlers, barriers.block_barrier)

    def __init__(self, launched: Launched, first: int, count: int, acquiring: set[Op]) -> None:
        super().__init__(launched, first, count)
        self._own: dict[object, Array] = {}
        self._acquiring, self.acquires = acquiring, bool(acquiring)

    def handler(self, op: Op) -> Handler:
        handler, row = super().handler(op), row_of(op.name)
        for held in (type_.element for type_ in op.operand_types if type_.kind is TypeKind.MEMREF):
            if held.kind is TypeKind.VECTOR and held.element.bits < 8:  # LLVM packs them
                raise NoSemanticsError(f"{held.text} in memory")
        if self.launch.is_vulkan:
            return (
                functools.partial(_collective, handler) if row.figure is Figure.ACCESS else handler
            )
        if row.team in _WARP_WIDE:
            return functools.partial(_converging, handler)
        is_predicated = row.has("predicate") and row.operands_of(op).predicate
        return functools.partial(predicated, handler) if is_predicated else handler

    def is_test(self, op: Op) -> bool:
        return op.name == "nvgpu.mbarrier.test.wait"

    def is_block_wide(self, op: Op) -> bool:
        return row_of(op.name).team in (Team.BLOCK, Team.CLUSTER)

    def shared(self, key: object, name: str, size: int) -> Array:
        """Zeros for each block, in buffers with consecutive numbers."""
        if key not in self._own:
            first, *_ = [self.add_own(name, "shared", size) for _ in range(self.block[-1] + 1)]
            self._own[key] = (
                first + (self.block << BUFFER_BITS) if self.block[-1] else np.array([first])
            )
        return self._own[key]

    def dynamic_shared(self) -> Array:
        return self.shared("dynamic", "the dynamic shared memory", self.launch.shared)

    def _private(self, key: object, name: str, size: int) -> Array:
        if key not in self._own:
            stride = size + -size % 16
            self._own[key] = self.add_own(
                name, "private", stride * self.lanes
            ) + stride * np.arange(self.lanes)
        return self._own[key]

    def allocate(self, size: Array, type_: Type) -> Array:
        most = int(np.max(size * self.mask))
        name = f"the buffer of line {self.op.line}"
        return (self.shared if type_.is_shared else self._private)((self.op, most), name, most)

    def free(self, address: Array) -> None:
        """All goes when the block ends."""

    def variable(self, definition: Op, type_: Type) -> Array:
        name, size = f"@{definition.symbol}", math.prod(type_.shape) * type_.element.size
        if definition in self.launch.bound:
            return np.array([self.launch.bound[definition]])
        if "initializer" in definition.attributes:
            raise NoSemanticsError("a spirv.GlobalVariable with an initializer")
        if type_.is_shared:
            return self.shared(definition, name, size)
        if type_.kind is TypeKind.MEMREF:
            return super().variable(definition, type_)
        is_new, addresses = definition not in self._own, self._private(definition, name, size)
        if is_new and (
            written := definition.attributes.get("built_in") or definition.attributes.get("builtin")
        ):
            if string(written) not in lanes.BUILT_INS:
                raise NoSemanticsError(f"the built-in {written}")
            rows = self.ids[lanes.BUILT_INS[string(written)]]
            mask, self.mask = self.mask, self.alive
            store_value(
                self,
                addresses,
                type_.element,
                Value(wrap(rows.T if len(rows) > 1 else rows[0], 64)),
            )
            self.mask = mask
        return addresses

    def specialized(self, definition: Op, type_: Type) -> Value:
        if definition in self.launch.bound:
            return Value(np.array([self.launch.bound[definition]], "u8"))
        return super().specialized(definition, type_)

    def atomically(
        self, addresses: Array, type_: Type, combiner: str | None, value: Value
    ) -> Value:
        op, lanes, addresses = self.op, np.flatnonzero(self.mask), self.each(addresses)
        own, found = each_lane(self, value)[lanes].view("u8"), np.zeros(self.lanes, "u8")

        def combined(old: Array, at: Array) -> Array:
            pair = Value(wrap(old, type_.bits)), Value(own[at])
            return self.binary(combiner, op, *pair).bits if combiner else own[at]

        found[lanes] = self.combine(addresses[lanes], lanes, type_.size, combined)
        releases = "spirv" not in op.name or bool(flags(op, "semantics") & RELEASES)
        self.exchange(addresses, releases, op in self._acquiring)
        return Value(wrap(found, type_.bits))

    def read_for_wgmma(self, first_lane: int, addresses: Array, type_: Type) -> Array:
        """It reads whole pieces of 16 bytes."""
        starts = addresses[addresses % PIECE == 0]
        pieces = np.sort(starts) if len(starts) * PIECE == len(addresses) * type_.size else None
        pieces = np.unique(addresses & -PIECE) if pieces is None else pieces
        self.read_tile(first_lane, pieces)
        buffer, start = self.world.memory.find(int(pieces[0]))
        words = buffer.data[: len(buffer.data) // PIECE * PIECE].view(word_type(type_.size))
        return wrap(words[(addresses - (pieces[0] - start)) // type_.size], type_.bits)

    def end_wgmma(self, sums: Array, pending: int) -> Value:
        """Commits its group, and waits until at most `pending` are not done."""
        result = InFlight(sums, None, None, self.tick(), self.op)
        self.commit(Track.WGMMA)
        self.wait_groups(Track.WGMMA, pending)
        return result

    def perform_kernel(self, function: Op, arguments: Sequence[Value]) -> None:
        attributed = []
        for number, argument in enumerate(function.body.arguments[len(arguments) :], 1):
            size = math.prod(argument.type.shape) * argument.type.element.size
            name = f"{'workgroup' if argument.type.is_shared else 'private'} buffer {number}"
            base = (self.shared if argument.type.is_shared else self._private)(argument, name, size)
            attributed.append(Memref.dense(base, argument.type.shape).value())
        self.call(function, [*arguments, *attributed])
        self.end()


def can_evaluate(function: Op) -> bool:
    """As far as the names of its ops tell."""
    known = {*Threads.handlers, *Threads.lowerings, *BRANCHES, *LEAVES, *RETURNS}
    return all(op.name in known for op in list(function.walk())[1:])


def _lanes_at_once(function: Op, ops: Sequence[Op]) -> int:
    """Blocks that share nothing and print nothing can be lanes of one machine."""
    types = [type_ for op in ops for type_ in op.types]
    types += [argument.type for argument in function.body.arguments]
    names = {op.name for op in ops}
    if any(type_.is_shared for type_ in types) or any(
        name.startswith(_ONE_BLOCK_AT_A_TIME) or row_of(name).team is Team.BLOCK for name in names
    ):
        return 1
    widest = max((len(t.leaves) // 32 for t in types if t.kind is TypeKind.MATRIX), default=1)
    return MOST_LANES // max(widest, 1)


def used_atomics(function: Op) -> set[Op]:
    """Those whose results count, so that what a thread does depends on the order of threads."""
    ops = list((function.parent or function).walk())
    atomics = [op for op in ops if "atomic" in op.name.lower() and op.results]
    used = {(op.function, name) for op in ops for name in op.operands} if atomics else set()
    return {op for op in atomics if (op.function, op.results[0]) in used}


def depends_on_order(function: Op) -> bool:
    """Whether its atomics may give other results when threads take another order."""
    ops = (op for op in (function.parent or function).walk() if "atomic" in op.name.lower())
    return bool(used_atomics(function)) or any(
        op.types[0].is_float or atomic_kind(op) == "assign" for op in ops if op.results
    )


def launch(
    launched: Launched, function: Op, arguments: Sequence[Value], machine: type[Threads] = Threads
) -> None:
    ops, acquiring = list((function.parent or function).walk()), used_atomics(function)
    code: dict[Op, Run] = {}
    for first, count in launched.batches(_lanes_at_once(function, ops), function.line):
        threads = machine(launched, first, count, acquiring)
        threads.code, threads.op = code, function
        threads.keep_time()
        threads.perform_kernel(function, arguments)
