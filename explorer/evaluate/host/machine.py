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
from explorer.hardware.tensor_map import objections, read_descriptor
from explorer.ir.attributes import segments
from explorer.ir.tree import Op
from explorer.ir.types import Type

Launcher = Callable[[Op, Op, Shape, Sequence[Value]], None]
"""Takes the launch op, the kernel, its shape and its arguments."""


def _register(host: "Host", _: Op, whole: Value) -> None:
    buffer = host.buffer_of(whole)
    if buffer.space == "host":
        buffer.space = "registered"


def _descriptor(host: "Host", op: Op, whole: Value, *box: Value) -> Value:
    memref, found = Memref.of(whole), read_descriptor(op.types[0])
    assert found is not None
    element = op.operand_types[0].element
    tensor_map = replace(found[0], box=tuple(int(size.signed[0]) for size in box))
    sizes = tuple(int(size[0]) for size in memref.sizes)
    strides = tuple(int(stride[0]) * element.size for stride in memref.strides)
    if len(sizes) != len(box):
        host.fail(0, f"the box has {len(box)} sizes, and the tensor has {len(sizes)}")
    problems = objections(tensor_map, element.text, sizes)
    if strides[-1] != element.size:
        problems.append("the tensor's rows must have no gaps")
    if problems:
        host.fail(0, f"the driver rejects this tensor map: {problems[0]}")
    address = int(memref.base[0] + memref.offset[0] * element.size)
    host.world.tensors.append(Tensor(address, element.text, sizes, strides, tensor_map))
    return uniform(len(host.world.tensors) - 1)


def _launch(host: "Host", op: Op, *values: Value) -> list[Value]:
    _, *sizes, shared, arguments, _ = segments(op, values)
    found: Any = [int(size[0].signed[0]) if size else 1 for size in sizes]
    shape = Shape(
        tuple(found[:3]),
        tuple(found[3:6]),
        int(shared[0].bits[0]) if shared else 0,
        tuple(found[6:]),
    )
    kernel, start = op.find(op.attributes["kernel"]), time.monotonic()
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
        inner.code, inner.ordered = self.code, self.ordered
        inner._bets = [(bet, numbers), *((outer, own[lanes]) for outer, own in self._bets)]
        return inner

    def who(self, lane: int) -> str:
        return "on the host"

    def handler(self, op: Op) -> Handler:
        if op.name in CALLS:
            return library.external(op) or _refuse(op)
        return super().handler(op)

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
        if part.buffer.space == "device" and not self.op.name.startswith("gpu."):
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
