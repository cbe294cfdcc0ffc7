"""A launch. The threads of a block, or of a cluster, run at once, and blocks one after another."""

import contextlib
import functools
import math
import time
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from explorer.errors import InputError
from explorer.evaluate.control import Handler, Run
from explorer.evaluate.gpu import barriers, copies, lanes, tensor_cores
from explorer.evaluate.gpu.order import Early, Order
from explorer.evaluate.gpu.table import KERNEL_OPS, gates_of, predicated
from explorer.evaluate.machine import Group
from explorer.evaluate.matmul import matmul
from explorer.evaluate.memory import BUFFER_BITS, Part, Space
from explorer.evaluate.ops import HANDLERS
from explorer.evaluate.ops.memrefs import Memref
from explorer.evaluate.ops.pointers import store_value
from explorer.evaluate.printing import PRINTS
from explorer.evaluate.runner import Budget, OutOfTimeError, Runner, World
from explorer.evaluate.values import Array, Value, wrap
from explorer.hardware.model import Team
from explorer.hardware.ops import row_of
from explorer.ir.attributes import string
from explorer.ir.tree import Op
from explorer.ir.types import NoSemanticsError, Type, TypeKind
from explorer.kernels.kernel import Dim3

__all__ = ["Shape", "check_shape", "copies", "launch", "tensor_cores"]

_MOST_LANES, _MOST_CLUSTER_LANES, _MOST_FAILED_TESTS = 2**14, 2**12, 2_000
_ONE_BLOCK_AT_A_TIME = ("nvgpu.", "nvvm.", "gpu.printf")


@dataclass(frozen=True)
class Shape:
    grid: Dim3
    block: Dim3
    shared: int = 0
    cluster: Dim3 = (1, 1, 1)
    subgroup: int = 32
    reaches_host: bool = True
    """Whether the kernel can use any memory of the host, as Vulkan's runner lets it."""
    bound: Mapping[Op, int] = field(default_factory=dict)
    """The address of each SPIR-V buffer, and the word of each spec constant."""


def _get_global(threads: "Threads", op: Op) -> Value:
    """A shared global of no elements is the dynamic shared memory."""
    type_ = op.types[0]
    if type_.is_shared and type_.shape == (0,):
        count = threads.launch.shared // type_.element.size
        return Memref.dense(threads.dynamic_shared(), [count]).value()
    return HANDLERS[op.name](threads, op)


def _of(each: Array | int, part: Part) -> Array | int:
    return each if isinstance(each, int) else each[part.which]


class Threads(Runner):
    handlers = {  # noqa: RUF012
        **HANDLERS,
        **KERNEL_OPS,
        **PRINTS,
        "memref.get_global": _get_global,
        "linalg.matmul": matmul,
    }
    gates = gates_of(handlers, barriers.block_barrier)
    activity = "the kernel"

    def __init__(self, world: World, budget: Budget, shape: Shape, blocks: Array) -> None:
        count = math.prod(shape.block)
        self.block_lanes = count + -count % shape.subgroup
        super().__init__(world, budget, self.block_lanes * blocks.shape[1], shape.subgroup)
        self.launch = shape
        self.block, self.thread = np.divmod(np.arange(self.lanes), self.block_lanes)
        self.alive = self.mask = self.running = self.thread < count
        self.ids = lanes.identities(shape, blocks[:, self.block], self.thread)
        self.meetings, self.cluster_meetings = (barriers.Meetings(self.lanes) for _ in range(2))
        self.mbarriers: dict[int, barriers.Mbarrier] = {}
        self.forces_tests = False
        self._failed_tests = 0
        self._own: dict[object, Array] = {}
        self._added: list[int] = []
        self._order: Order | None = None
        self._under: tuple[Array | int, Array | int] | None = None

    @property
    def order(self) -> Order:
        self._order = self._order or Order(self.lanes, self.subgroup)
        return self._order

    def handler(self, op: Op) -> Handler:
        handler, row = super().handler(op), row_of(op.name)
        is_predicated = row.has("predicate") and row.operands_of(op).predicate
        return functools.partial(predicated, handler) if is_predicated else handler

    def who(self, lane: int) -> str:
        thread, block = (
            tuple(self.ids[name][:, lane].tolist()) for name in ("thread_id", "block_id")
        )
        return f"thread {thread} of block {block}"

    def _add(self, name: str, space: Space, size: int) -> int:
        self._added.append(self.add_buffer(name, space, size))
        return self._added[-1]

    def shared(self, key: object, name: str, size: int) -> Array:
        """Zeros for each block, in buffers with consecutive numbers."""
        if key not in self._own:
            first, *_ = [self._add(name, "shared", size) for _ in range(self.block[-1] + 1)]
            self._own[key] = (
                first + (self.block << BUFFER_BITS) if self.block[-1] else np.array([first])
            )
        return self._own[key]

    def dynamic_shared(self) -> Array:
        return self.shared("dynamic", "the dynamic shared memory", self.launch.shared)

    def _private(self, key: object, name: str, size: int) -> Array:
        if key not in self._own:
            stride = size + -size % 16
            self._own[key] = self._add(name, "private", stride * self.lanes) + stride * np.arange(
                self.lanes
            )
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

    def synchronize(self, members: Array) -> None:
        if self._order:
            self._order.acquire(members, self._order.release(members))

    @contextlib.contextmanager
    def copying(self, channel: Array | int, count: Array | int) -> Iterator[None]:
        """Writes in here are seen only by who has waited for that count of that channel."""
        self._under = channel, count
        yield
        self._under = None

    def atomically(
        self, addresses: Array, type_: Type, combiner: str | None, value: Value
    ) -> Value:
        with self.copying(0, 0):  # atomics race with nothing
            return super().atomically(addresses, type_, combiner, value)

    def notice(self, part: Part, lanes: Array, is_write: bool) -> None:
        if part.buffer.space == "host" and not self.launch.reaches_host:
            reason = "it is host memory, without gpu.host_register, which most GPUs fault on"
            self.warn(int(lanes[0]), f"the kernel uses {part.buffer.name}: {reason}")
        if part.buffer.space != "shared":
            return
        if is_write:
            under = self._under and (_of(self._under[0], part), _of(self._under[1], part))
            self.order.wrote(part, lanes, self.op.line, under)
        elif not self._under and (early := self.order.early(part, lanes)):
            self.warn(early.reader, f"an early read of {part.buffer.name}: {self._explain(early)}")

    def _explain(self, early: Early) -> str:
        where = f"line {early.line}"
        if early.channel >= 2 * self.lanes:
            return f"it comes before the barrier wait for the TMA load of {where}"
        writer = f"thread {tuple(self.ids['thread_id'][:, early.writer].tolist())}"
        if early.channel >= self.lanes:
            return (
                f"it comes before the wait and the barrier for the cp.async of {writer} on {where}"
            )
        return f"no barrier stands between it and the store of {writer} on {where}"

    def finished(self, mask: Array) -> None:
        self.running = self.running & ~mask

    def stuck(self, groups: Sequence[Group]) -> None:
        waits = [(group, group.run.gate[1]) for group in groups if group.run.gate]
        self._failed_tests += 1
        if self._failed_tests < _MOST_FAILED_TESTS and any(
            op.name == "nvgpu.mbarrier.test.wait" for _, op in waits
        ):
            self.forces_tests = True
            return
        # Who waits at a block's barrier most likely waits for one who waits at an mbarrier.
        group, self.op = min(
            waits, key=lambda wait: (not row_of(wait[1].name).waits, wait[0].place)
        )
        self.mask, lane = group.mask, int(group.mask.argmax())
        reason = barriers.why_waiting(self, self.op, group.env, lane)
        lines = sorted({op.line for _, op in waits} - {self.op.line})
        others = f"; others wait on line {', '.join(map(str, lines))}" if lines else ""
        self.fail(lane, f"a wait that can never end: {reason}{others}")

    def perform_kernel(self, function: Op, arguments: Sequence[Value]) -> None:
        attributed = []
        for argument in function.body.arguments[len(arguments) :]:
            size = math.prod(argument.type.shape) * argument.type.element.size
            base = (self.shared if argument.type.is_shared else self._private)(
                argument, "an attribution", size
            )
            attributed.append(Memref.dense(base, argument.type.shape).value())
        self.call(function, [*arguments, *attributed])
        for address in self._added:
            self.world.memory.free(address, forget=True)


def _blocks_at_once(function: Op, shape: Shape) -> int:
    """Blocks that share nothing and print nothing can be lanes of one machine."""
    if (clustered := math.prod(shape.cluster)) > 1:
        return clustered
    ops = list((function.parent or function).walk())
    types = [t for op in ops for t in op.types] + [
        argument.type for argument in function.body.arguments
    ]
    names = {op.name for op in ops}
    if any(t.is_shared for t in types) or any(
        name.startswith(_ONE_BLOCK_AT_A_TIME) or row_of(name).team is Team.BLOCK for name in names
    ):
        return 1
    widest = max((len(t.leaves) // 32 for t in types if t.kind is TypeKind.MATRIX), default=1)
    return max(_MOST_LANES // max(widest, 1) // math.prod(shape.block), 1)


def check_shape(shape: Shape) -> None:
    if min(*shape.grid, *shape.block, *shape.cluster) < 1:
        raise InputError("each size of a launch must be at least 1")
    if math.prod(shape.block) > 1024:
        raise InputError(f"a block may have 1024 threads, not {math.prod(shape.block)}")
    if any(blocks % size for blocks, size in zip(shape.grid, shape.cluster, strict=True)):
        raise InputError(f"the grid {shape.grid} is no multiple of the cluster {shape.cluster}")
    if math.prod(shape.cluster) * math.prod(shape.block) > _MOST_CLUSTER_LANES:
        raise InputError(f"the CPU reference takes clusters of up to {_MOST_CLUSTER_LANES} threads")


def launch(
    world: World, budget: Budget, function: Op, shape: Shape, arguments: Sequence[Value]
) -> None:
    check_shape(shape)
    total, size = math.prod(shape.grid), math.prod(shape.cluster)
    clusters = tuple(blocks // each for blocks, each in zip(shape.grid, shape.cluster, strict=True))
    step, start = _blocks_at_once(function, shape), time.monotonic()
    code: dict[Op, Run] = {}
    for first in range(0, total, step):
        which, rank = np.divmod(np.arange(first, min(first + step, total)), size)
        blocks = lanes.unravelled(which, clusters) * np.array(shape.cluster)[:, None]
        threads = Threads(world, budget, shape, blocks + lanes.unravelled(rank, shape.cluster))
        threads.code, threads.op = code, function
        threads.keep_time()
        threads.perform_kernel(function, arguments)
        # Blocks may differ much, so give up early only when it is far out of reach.
        spent = time.monotonic() - start
        needed = spent * total / (first + step)
        if spent > budget.seconds / 10 and needed > 10 * budget.seconds:
            message = f"the kernel would take about {needed:,.0f} s, and its budget is"
            raise OutOfTimeError(f"{message} {budget.seconds:.0f} s. {budget.advice}")
