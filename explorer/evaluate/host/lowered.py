"""A host for `check`: its code may be lowered to `llvm` in part or whole, and its waits count.

Kernels are not its subject. It launches those of a program that is not lowered, on what the
arguments stand for.
"""

import contextlib
import functools
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from explorer.evaluate.control import CALLS, Handler
from explorer.evaluate.findings import Kind
from explorer.evaluate.host import conventions, library, runtime
from explorer.evaluate.host.llvm import LLVM_OPS, address_of
from explorer.evaluate.host.machine import Host, Launcher
from explorer.evaluate.host.streams import QUEUED, Streams
from explorer.evaluate.memory import Part, Space
from explorer.evaluate.runner import Budget, World
from explorer.evaluate.values import Array, Value, uniform
from explorer.ir.attributes import segments
from explorer.ir.lines import CAST
from explorer.ir.tree import Op
from explorer.ir.types import NoSemanticsError, TypeKind

_TOKEN = "!gpu.async.token"
_UNSET = 0x3C
"""Each byte of new memory, so that a dropped write of zeros shows. As floats they are small."""
_MAP_BYTES = 128


def _queued(handler: Handler, host: "LoweredHost", op: Op, *values: Value) -> Any:
    """An op with no token or stream of its own holds the host until it is done."""
    pairs = zip(values, op.operand_types, strict=True)
    earlier = [value for value, type_ in pairs if type_.text == _TOKEN]
    if op.name == "gpu.launch_func" and (stream := segments(op, values)[-1]):
        with host.on_stream("launch", stream[0]):
            return handler(host, op, *values)
    with host.streams.working(QUEUED[op.name], host.work_of(earlier)) as work:
        results = handler(host, op, *values)
    if op.types and op.types[-1].text == _TOKEN:
        if len(earlier) == 1 and host.has_tokens_as_streams:
            host.streams.handles[address_of(earlier[0])] = work
            return [*results[:-1], earlier[0]]
        return [*results[:-1], uniform(host.streams.new(work))]
    host.streams.wait(work)
    return results


class LoweredHost(Host):
    handlers = {  # noqa: RUF012
        **Host.handlers,
        **LLVM_OPS,
        **{name: functools.partial(_queued, Host.handlers[name]) for name in QUEUED},
        CAST: conventions.cast,
    }

    def __init__(self, world: World, budget: Budget, launcher: Launcher, source: Op) -> None:
        """`source` is an op of the program whose kernels are launched."""
        super().__init__(world, budget, launcher)
        self.streams, self._source = Streams(), source
        self.has_tokens_as_streams = False
        """Half way through a lowering, a token stands for the stream that it is to become."""
        self.requests: list[str] = []
        """What it asked of the driver, in words that no lowering changes."""
        self._maps: dict[int, int] = {}
        """The address of each tensor map that has one."""

    def handler(self, op: Op) -> Handler:
        if op.name in CALLS:
            return library.external(op) or runtime.external(op)
        return super().handler(op)

    def call(self, function: Op, arguments: Sequence[Value]) -> list[Value]:
        casts = (op for op in function.walk() if op.name == CAST)
        self.has_tokens_as_streams = any(_TOKEN in op.signature for op in casts)
        return super().call(function, arguments)

    def launched(self, op: Op, arguments: Sequence[Value]) -> tuple[Op | None, Sequence[Value]]:
        kernel, own = (scope.find(op.attributes["kernel"]) for scope in (self._source, op))
        if kernel is None or kernel.name != "gpu.func" or own is None or not own.is_function:
            raise NoSemanticsError(f"a launch of {op.attributes['kernel']}")
        given = segments(op, op.operand_types)[-2]
        is_lowered = all(type_.kind is not TypeKind.MEMREF for type_ in given)
        if is_lowered and own.name == "llvm.func" and len(own.parameters) != len(given):
            self.fail(0, f"the kernel takes {len(own.parameters)} values, and gets {len(given)}")
        wanted = [argument.type for argument in kernel.body.arguments[: len(kernel.parameters)]]
        return kernel, conventions.raised(self, arguments, given, wanted)

    # Memory.

    def add_buffer(self, name: str, space: Space, size: int) -> int:
        address = super().add_buffer(name, space, size)
        if not name.startswith("@"):
            self.world.memory.find(address)[0].data[:] = _UNSET
        return address

    def register(self, whole: Value, size: int) -> None:
        super().register(whole, size)
        self.requests.append(f"a registration of {whole.signed[0, 1:].tolist()}, by {size} bytes")

    def read_bytes(self, address: int, count: int | None = None) -> Array:
        """Without a count, up to the end of the buffer."""
        if count is None:
            buffer = self.buffer_of(Value(np.array([[address]], "u8")))
            count = len(buffer.data) - self.world.memory.find(address)[1]
        self.afford(count)
        return self.read_words(address + np.arange(count), np.zeros(1, "i8"), 1)

    def write_bytes(self, address: int, data: Array) -> None:
        self.write_words(address + np.arange(len(data)), np.zeros(1, "i8"), data)

    def address_of_map(self, number: int) -> int:
        if number not in self._maps:
            self._maps[number] = self.add_buffer("a tensor map", "device", _MAP_BYTES)
        return self._maps[number]

    def map_at(self, address: int) -> int:
        for number, own in self._maps.items():
            if own == address:
                return number
        self.fail(0, "there is no tensor map at the address that stands for one")

    # Order.

    def work_of(self, handles: Sequence[Value]) -> int:
        try:
            return self.streams.after(list(map(address_of, handles)))
        except KeyError:
            self.fail(0, "a stream or an event is used that was never made, or is destroyed")

    @contextlib.contextmanager
    def on_stream(self, name: str, stream: Value) -> Iterator[None]:
        with self.streams.working(name, self.work_of([stream])) as work:
            yield
        self.streams.handles[address_of(stream)] = work

    def may_use_device(self) -> bool:
        return self.streams.is_working or super().may_use_device()

    def notice(self, part: Part, lanes: Array, words: Array | None) -> None:
        super().notice(part, lanes, words)
        self.touch(part, words is not None)

    def touch(self, part: Part, is_write: bool) -> None:
        """Also for each access of a kernel."""
        if other := self.streams.touch(part, is_write):
            reason = f"{part.buffer.name} is used while a {other} may still be at work on it"
            self.report(Kind.WAIT, 0, f"a missing wait: {reason}")

    def can_bet(self) -> bool:
        return self.streams.is_idle
