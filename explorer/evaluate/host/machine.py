"""Evaluate a host `@main`. Each launch goes to a device."""

import time
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from explorer.errors import InputError
from explorer.evaluate.control import CALLS, LOOPS, LOWERINGS, Handler
from explorer.evaluate.gpu.grid import Shape
from explorer.evaluate.host import library
from explorer.evaluate.host.loops import Bet, lower_loop
from explorer.evaluate.matmul import matmul
from explorer.evaluate.memory import BadAddressError, Buffer, Part
from explorer.evaluate.ops import HANDLERS
from explorer.evaluate.ops.memrefs import Memref
from explorer.evaluate.ops.streams import tokens
from explorer.evaluate.printing import PRINTS
from explorer.evaluate.runner import Budget, Runner, Tensor, World
from explorer.evaluate.values import Array, Value, uniform
from explorer.hardware.ops import CREATE_DESCRIPTOR
from explorer.hardware.tensor_map import TensorMap, objections, read_descriptor
from explorer.ir.attributes import segments
from explorer.ir.tree import Op
from explorer.ir.types import NoSemanticsError, Type

Launcher = Callable[[Op, Op, Shape, Sequence[Value]], None]
"""Takes the launch op, the kernel, its shape and its arguments."""


def _register(host: "Host", op: Op, whole: Value) -> None:
    host.register(whole, op.operand_types[0].element.size)


def _descriptor(host: "Host", op: Op, whole: Value, *box: Value) -> Value:
    if (found := read_descriptor(op.types[0])) is None:
        raise NoSemanticsError("a tensor map whose tile has open sizes")
    tensor_map = replace(found[0], box=tuple(int(size.signed[0]) for size in box))
    return uniform(host.add_tensor(Memref.of(whole), op.operand_types[0].element, tensor_map))


def _launch(host: "Host", op: Op, *values: Value) -> list[Value]:
    _, *sizes, shared, arguments, _ = segments(op, values)
    found: Any = [int(size[0].signed[0]) if size else 1 for size in sizes]
    shape = Shape(
        tuple(found[:3]),
        tuple(found[3:6]),
        int(shared[0].bits[0]) if shared else 0,
        tuple(found[6:]),
    )
    (kernel, arguments), start = host.launched(op, arguments), time.monotonic()
    if kernel is None:
        host.fail(0, f"{op.attributes['kernel']} has no IR here")
    try:
        host.launcher(op, kernel, shape, arguments)
    except BadAddressError as error:
        host.fail(0, str(error))
    except InputError as error:
        raise InputError(error.message, error.line or op.line or None) from None
    host.budget.end += time.monotonic() - start
    return tokens(op)


class Host(Runner):
    handlers = {  # noqa: RUF012
        **HANDLERS,
        **PRINTS,
        "gpu.host_register": _register,
        "gpu.launch_func": _launch,
        CREATE_DESCRIPTOR: _descriptor,
        "linalg.matmul": matmul,
    }
    lowerings = {**LOWERINGS, **dict.fromkeys(LOOPS, lower_loop)}  # noqa: RUF012
    activity = "the host code"

    def __init__(self, world: World, budget: Budget, launcher: Launcher, lanes: int = 1) -> None:
        super().__init__(world, budget, lanes)
        self.launcher = launcher
        self.ordered: set[Op] = set()
        """Loops whose iterations have been seen to depend on one another."""
        self._bets: list[tuple[Bet, Array]] = []

    def for_iterations(self, bet: Bet, numbers: Array, lanes: Array) -> "Host":
        """A machine with a lane for each iteration, which belongs to one of `lanes` of this."""
        inner = Host(self.world, self.budget, self.launcher, len(numbers))
        inner.code, inner.ordered, inner.visited = self.code, self.ordered, self.visited
        inner._bets = [(bet, numbers), *((outer, own[lanes]) for outer, own in self._bets)]
        return inner

    def who(self, lane: int) -> str:
        return "on the host"

    def handler(self, op: Op) -> Handler:
        if op.name in CALLS:
            return library.external(op) or _refuse(op)
        return super().handler(op)

    def can_bet(self) -> bool:
        return True

    def may_use_device(self) -> bool:
        return self.op.name.startswith("gpu.")

    def launched(self, op: Op, arguments: Sequence[Value]) -> tuple[Op | None, Sequence[Value]]:
        """The kernel of a launch, and what it takes."""
        return op.find(op.attributes["kernel"]), arguments

    def register(self, whole: Value, size: int) -> None:
        """`size` is that of an element. The whole buffer counts, if any of it does."""
        buffer = self.buffer_of(whole)
        if buffer.space == "host":
            buffer.space = "registered"

    def add_tensor(self, memref: Memref, element: Type, tensor_map: TensorMap) -> int:
        """Gives the value of its descriptor."""
        box = tensor_map.box
        sizes = tuple(int(size[0]) for size in memref.sizes)
        strides = tuple(int(stride[0]) * element.size for stride in memref.strides)
        if len(sizes) != len(box):
            self.fail(0, f"the box has {len(box)} sizes, and the tensor has {len(sizes)}")
        problems = objections(tensor_map, element.text, sizes)
        if strides[-1] != element.size:
            problems.append("the tensor's rows must have no gaps")
        if problems:
            self.fail(0, f"the driver rejects this tensor map: {problems[0]}")
        address = int(memref.base[0] + memref.offset[0] * element.size)
        self.world.tensors.append(Tensor(address, element.text, sizes, strides, tensor_map))
        return len(self.world.tensors) - 1

    def buffer_of(self, whole: Value) -> Buffer:
        try:
            return self.world.memory.find(int(whole.signed[0, 0]))[0]
        except BadAddressError as error:
            self.fail(0, str(error))

    def allocate(self, size: Array, type_: Type) -> Array:
        space = "host"
        if self.op.name == "gpu.alloc":
            space = "registered" if "hostShared" in self.op.attributes else "device"
        return np.array(
            [self.add_buffer(f"the buffer of line {self.op.line}", space, int(size[0]))]
        )

    def notice(self, part: Part, lanes: Array, words: Array | None) -> None:
        if part.buffer.space == "device" and not self.may_use_device():
            self.fail(0, f"{part.buffer.name} is on the device; copy it with gpu.memcpy first")
        for bet, iterations in self._bets:
            bet.watch(part, iterations[lanes], words is not None)

    def warn(self, lane: int, reason: str) -> None:
        if self._bets:  # it may come of a bet that is about to be lost
            self.fail(lane, reason)
        super().warn(lane, reason)


def _refuse(op: Op) -> Handler:
    name = op.attributes.get("callee", "a function pointer")
    message = (
        f"{name} is an external function, and native code is never run; there are {library.KNOWN}"
    )
    raise InputError(message, op.line or None)
