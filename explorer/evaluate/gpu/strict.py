"""A slower run of a kernel's IR that also finds how far a right lowering may stray from it."""

import functools
from typing import Any

import numpy as np

from explorer.evaluate.control import Handler
from explorer.evaluate.gpu.grid import Launched
from explorer.evaluate.gpu.shadow import spread
from explorer.evaluate.gpu.threads import Threads
from explorer.evaluate.memory import Buffer, Part
from explorer.evaluate.values import UNKNOWN, Array, Value, numbers, tainted
from explorer.ir import floats
from explorer.ir.tree import Op
from explorer.ir.types import Type

_PRODUCTS = ("nvgpu.mma.sync", "nvgpu.mma.sp.sync", "nvgpu.warpgroup.mma")
_PRODUCT_ULPS = 64
_UNSIGNED = "divui", "remui", "shrui", "divu", "remu", "shru", "castui", "castu"


def _product(handler: Handler, threads: "Strict", op: Op, *values: Value) -> Any:
    for factor in values[:2]:
        for own in (factor.taint, factor.slack):
            threads.abandon(np.zeros(1, bool) if own is None else np.atleast_1d(own) > 0)
    result, type_, carried = handler(threads, op, *values), op.types[0], values[2].slack
    if type_.is_float:
        largest = np.abs(np.nan_to_num(numbers(result, type_))).max(keepdims=True)
        own = _PRODUCT_ULPS * floats.spacing(largest, type_.scalar)
        result.slack = own if carried is None else own + carried
    return result


def _narrow_index(handler: Handler, threads: "Strict", op: Op, *values: Value) -> Any:
    """An `index` has 32 bits in a shader, and 64 here."""
    least = 0 if op.name.endswith(_UNSIGNED) else -(2**31)
    for value, type_ in zip(values, op.operand_types, strict=True):
        if type_.scalar == "index":
            threads.doubt((value.signed < least) | (value.signed >= 2**31), "the width of an index")
    return handler(threads, op, *values)


class Strict(Threads):
    """Slack goes through memory with its value. It is infinite for poison, for what is not
    specified, and for a private variable before its first write."""

    is_strict = True

    def __init__(self, launched: Launched, first: int, count: int, acquiring: set[Op]) -> None:
        super().__init__(launched, first, count, acquiring)
        self._launched = launched

    def handler(self, op: Op) -> Handler:
        handler = super().handler(op)
        if self.launch.is_vulkan and op.name.startswith(("arith.", "index.")):
            return functools.partial(_narrow_index, handler)
        return functools.partial(_product, handler) if op.name in _PRODUCTS else handler

    def abandon(self, where: Array) -> None:
        self.doubt(where, "a value that is not exact")

    def doubt(self, where: Array, what: str) -> None:
        if self.active(where).any() and not self._launched.doubt:
            self._launched.doubt = f"line {self.op.line} depends on {what}"

    def undefined(self, where: Array, reason: str) -> None:
        self.abandon(where)

    def _slack(self, buffer: Buffer) -> Array:
        if buffer not in (known := self._launched.slack):
            known[buffer] = np.zeros(len(buffer.data), "f4")
            known[buffer] += np.inf if buffer.space == "private" else 0
        return known[buffer]

    def _places(self, addresses: Array, taking: Array, size: int) -> list[tuple[Part, Array]]:
        chosen = np.broadcast_to(addresses, taking.shape)[taking]
        parts = self.parts(chosen, np.nonzero(taking)[0], size)
        return [(part, spread(part.indices, size).reshape(-1, size)) for part in parts]

    def load(self, addresses: Array, type_: Type, where: Array | None = None) -> Value:
        bits, taking = (
            super().load(addresses, type_, where).bits,
            self._taking_part(addresses, where),
        )
        found, slack = np.zeros(taking.sum()), np.zeros(taking.shape)
        for part, places in self._places(addresses, taking, type_.size):
            found[part.which] = self._slack(part.buffer)[places].max(1)
        slack[taking] = found
        taint = tainted(None, np.isinf(slack) if type_.is_float else slack > 0, UNKNOWN)
        return Value(bits, taint, slack if type_.is_float and slack.any() else None)

    def store(
        self, addresses: Array, type_: Type, value: Value, where: Array | None = None
    ) -> None:
        super().store(addresses, type_, value, where)
        taking, slack = (
            self._taking_part(addresses, where),
            0 if value.slack is None else value.slack,
        )
        slack = slack if value.taint is None else np.where(value.taint, np.inf, slack)
        each = np.broadcast_to(slack, taking.shape)[taking]
        for part, places in self._places(addresses, taking, type_.size):
            self._slack(part.buffer)[places] = each[part.which, None]

    def notice(self, part: Part, lanes: Array, words: Array | None) -> None:
        """Bulk copies and `wgmma` do not carry slack along."""
        super().notice(part, lanes, words)
        if self.agent.is_async_proxy and part.buffer in self._launched.slack:
            places = spread(part.indices, part.size)
            self.abandon(np.atleast_1d(words is None and self._slack(part.buffer)[places].any()))
            if words is not None:
                self._slack(part.buffer)[places] = 0

    def atomically(
        self, addresses: Array, type_: Type, combiner: str | None, value: Value
    ) -> Value:
        self.rely_on("the value", value)
        return super().atomically(addresses, type_, combiner, value)
