"""The functions that the driver supplies, and `trap`."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from explorer.evaluate.printing import formatted
from explorer.evaluate.ptx.table import Action, Form, effect, instruction
from explorer.evaluate.values import Array
from explorer.ir.ptx import Function, Operand, Symbol

if TYPE_CHECKING:
    from explorer.evaluate.ptx.machine import PtxThreads

_LONGEST = 4096
"""Of a format, a string, or the arguments of one `printf`."""


def _argument(threads: PtxThreads, place: Array, lane: int, size: int = 8) -> int:
    data = threads.peek("local", int(place[0]), lane)[:size]
    return int.from_bytes(data.tobytes(), "little", signed=True)


def _string(threads: PtxThreads, address: int, lane: int) -> str:
    data = threads.peek("generic", address, lane)[:_LONGEST].tobytes()
    return data.partition(b"\0")[0].decode(errors="replace")


def _print(threads: PtxThreads, form: Array, arguments: Array) -> None:
    for lane in np.flatnonzero(threads.mask).tolist():
        text, start = (_argument(threads, place, lane) for place in (form, arguments))
        data = threads.peek("generic", start, lane)[:_LONGEST].tobytes() if start else b""

        def string(address: int, lane: int = lane) -> str:
            return _string(threads, address, lane)

        threads.world.print(formatted(string(text), data, string))
        threads.keep_time()


def _assertion(threads: PtxThreads, message: Array, *_: Array) -> None:
    lane = int(threads.mask.argmax())
    text = _string(threads, _argument(threads, message, lane), lane)
    threads.fail(lane, f"an assertion fails: {text[:200]}")


_BUILT_INS = {"vprintf": (_print, 2), "__assertfail": (_assertion, 5)}


def built_in(form: Form, callee: Function, arguments: Sequence[Operand]) -> Action:
    compute, count = _BUILT_INS.get(callee.name) or form.lacks(f"of {callee.name[:100]}")
    if len(arguments) != count or not all(isinstance(given, Symbol) for given in arguments):
        form.lacks(f"of {callee.name} with these arguments")
    return effect(compute, (), [form.value(given, "u64") for given in arguments])


@instruction("trap brkpt")
def _trap(form: Form) -> Action:
    form.count(0)
    return effect(lambda threads: threads.fail(int(threads.mask.argmax()), "the kernel traps"))
