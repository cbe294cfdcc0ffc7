"""A function that is no kernel has callers, and its barriers and waits order their accesses too.

So it is also run between the two halves of a caller. In the first, one thread writes all memory
that the function can name, and a buffer of the caller's own. In the second, another thread does.
"""

import functools
import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

import numpy as np

from explorer.evaluate.findings import Hazard, Kind
from explorer.evaluate.gpu.threads import Threads
from explorer.evaluate.ops.memrefs import Memref
from explorer.evaluate.values import Value
from explorer.ir.tree import Op
from explorer.ir.types import TypeKind

FIRST_LINE = 10**9
"""The caller's accesses stand on the lines from here, two for each buffer."""
_OWN = "a buffer of the caller"


def _addresses(threads: Threads, function: Op, arguments: Sequence[Value]) -> Iterator[int]:
    yield threads.add_own(_OWN, "shared", 4)
    for value, argument in zip(arguments, function.body.arguments, strict=False):
        if argument.type.kind is TypeKind.MEMREF:
            yield int(Memref.of(value).base[0])
    named = {op.attributes["name"]: op for op in function.walk() if op.name == "memref.get_global"}
    for name, threads.op in sorted(named.items()):
        if (definition := function.find(name)) and "constant" not in definition.attributes:
            yield int(Memref.of(threads.handler(threads.op)(threads, threads.op)).base[0])


def called(
    threads: Threads,
    function: Op,
    arguments: Sequence[Value],
    call: Callable[[], list[Value]],
    is_first_early: bool,
) -> list[Value]:
    """The block's first thread takes one half, and its last the other."""
    addresses, last = (
        list(_addresses(threads, function, arguments)),
        math.prod(threads.launch.block) - 1,
    )

    def write(half: int, lane: int) -> None:
        for at, address in enumerate(addresses):
            place = f'"caller":{FIRST_LINE + 2 * at + half}:1'
            threads.op = Op("the caller", (), (), (), None, [], location=f"loc({place})")
            data = threads.world.memory.find(address)[0].data
            words = data.view(f"u{math.gcd(len(data), 8)}")
            places = address + words.itemsize * np.arange(len(words))
            threads.write_words(places, np.array([lane]), ~words if half else words.copy())

    write(0, 0 if is_first_early else last)
    results = call()
    threads.mask = threads.alive
    write(1, last if is_first_early else 0)
    return results


def _callers_lines(hazard: Hazard) -> frozenset[int]:
    return frozenset(at for at in (hazard.line, hazard.other_line) if at and at >= FIRST_LINE)


def new_hazard(
    then: Sequence[Hazard], now: Sequence[Hazard], origins: Sequence[Callable[[int], int]]
) -> tuple[Hazard, bool] | None:
    """One with the caller that the step brings; and whether that access of the caller was safe
    before. `origins` gives each side's lines in the source."""

    def key(origin: Callable[[int], int], hazard: Hazard) -> object:
        lines = (at or 0 for at in (hazard.line, hazard.other_line))
        return frozenset(at if at >= FIRST_LINE else origin(at) for at in lines)

    def was_safe(hazard: Hazard) -> bool:
        """A wait that is missing is worse than a barrier, which the caller could add."""
        alike = (old for old in then if _callers_lines(old) == _callers_lines(hazard))
        return not any(hazard.kind in (Kind.RACE, old.kind) for old in alike)

    known = set(map(functools.partial(key, origins[0]), then))
    # The function may write in between, so only the caller's own buffer tells of the two halves.
    now = [own for own in now if len(lines := _callers_lines(own)) == 1 or FIRST_LINE in lines]
    sure = [own for own in now if was_safe(own)]
    for hazard in (*sure, *(own for own in now if key(origins[1], own) not in known)):
        words = hazard.message
        for at in _callers_lines(hazard):
            words = words.replace(f"on line {at}", "in the caller")
        return replace(hazard, message=words), bool(sure)
    return None
