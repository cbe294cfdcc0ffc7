"""Parallel loops, whose laps run here one after another. A race between two is undefined."""

import functools
import itertools
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from explorer.evaluate.control import Counter, Handler, Lowering, Names, Run, counters_of, loop
from explorer.evaluate.machine import Machine
from explorer.evaluate.ops.accesses import ATOMICS
from explorer.evaluate.ops.vectors import neutral, reordered
from explorer.evaluate.tensors import TENSOR_LOWERINGS
from explorer.evaluate.values import Array, Value, taint_of, uniform, wrap
from explorer.hardware.ops import is_gpu_op
from explorer.ir import affine
from explorer.ir.attributes import integers
from explorer.ir.tree import Op
from explorer.ir.types import NoSemanticsError


class Laps:
    """The accesses of the parallel loops that are running."""

    def __init__(self, lanes: int) -> None:
        self._lanes, self._clock = lanes, itertools.count(1)
        self._current: dict[Op, Array] = {}
        """For each loop: a number for each lane's lap, or 0 outside the loop."""
        self._accesses: dict[Op, list[Array]] = {}
        """Rows of the lane, the address, the lap, and whether it writes."""

    def begin(self, loop: Op, lanes: Array) -> None:
        self._current[loop] = np.where(lanes, next(self._clock), self._current.get(loop, 0))

    def note(self, addresses: Array, where: Array, writes: bool) -> None:
        for own, laps in self._current.items():
            lanes = np.nonzero(where)[0]
            rows = np.stack([lanes, addresses[where], laps[lanes], lanes * 0 + writes], 1)
            self._accesses.setdefault(own, []).append(rows[rows[:, 2] > 0])

    def end(self, loop: Op, lanes: Array) -> Array:
        """Those of the lanes in which two laps met at an address that one wrote."""
        rows = np.concatenate([np.zeros((0, 4), "i8"), *self._accesses.pop(loop, ())])
        if (laps := self._current.pop(loop, 0) * ~lanes).any():
            self._current[loop], self._accesses[loop] = laps, [rows[~lanes[rows[:, 0]]]]
        lane, address, lap, writes = rows[lanes[rows[:, 0]]].T
        _, first, place = np.unique(address * self._lanes + lane, True, True)
        is_shared, is_written = (
            np.bincount(place, own) > 0 for own in (lap != lap[first][place], writes)
        )
        return np.isin(np.arange(self._lanes), lane[first][is_shared & is_written])


def _copy(code: Lowering, sources: Names, destinations: Names) -> None:
    code.jump(after := Run(), sources, destinations)
    code.start(after)


def _affine_counters(code: Lowering, op: Op) -> list[Counter]:
    """Each bound is the extreme of a group of its map's results."""
    count, bounds, rest = len(op.body.names), [], op.operands
    for side, pick in (("lower", np.maximum), ("upper", np.minimum)):
        text = op.attributes[f"{side}BoundsMap"]
        own = len(affine.parts(text)[0])
        operands, rest = rest[:own], rest[own:]
        sizes = integers(op, f"{side}BoundsGroups")
        ends = list(itertools.accumulate(sizes * (count // max(len(sizes), 1)), initial=0))

        def bound(
            group: slice,
            machine: Machine,
            _: Op,
            *values: Value,
            text: str = text,
            pick: np.ufunc = pick,
        ) -> Value:
            results = machine.affine_map(text, values)[group]
            return Value(wrap(functools.reduce(pick, results), 64), taint_of(*values))

        groups = itertools.starmap(slice, itertools.pairwise(ends))
        bounds.append([code.compute(op, functools.partial(bound, g), *operands) for g in groups])
    steps = [code.compute(op, lambda *_, n=n: uniform(n)) for n in integers(op, "steps")]
    return list(itertools.starmap(Counter, zip(op.body.names, *bounds, steps, strict=True)))


def _affine_reductions(code: Lowering, op: Op) -> tuple[list[str], list[Handler]]:
    """What each starts from, and how it takes in a lap's value."""
    first, combiners = [], []
    for number, type_ in zip(integers(op, "reductions"), op.types, strict=True):
        if (kind := ATOMICS[number]) == "assign" or type_.shape:
            raise NoSemanticsError(f"this reduction of {op.name}")
        start = neutral(kind[:-1] if len(kind) <= len("addf") else kind, type_)
        start = uniform(0) if kind == "addf" else start
        first.append(code.compute(op, lambda *_, start=start: start))
        part = replace(op, types=(type_,))
        combiners.append(
            lambda machine, _, a, b, kind=kind, part=part: machine.binary(
                f"arith.{kind}", part, a, b
            )
        )
    return first, combiners


def parallel_loop(laps_of: Callable[[Any], Laps], code: Lowering, op: Op) -> None:
    if op.name == "scf.forall" and op.results:
        return TENSOR_LOWERINGS[op.name](code, op)
    if op.name == "affine.parallel":
        counters, (first, combiners) = _affine_counters(code, op), _affine_reductions(code, op)
    else:
        (counters, first), combiners = counters_of(code, op), []
    # Barriers may order the laps of a loop that is dealt out to threads.
    is_watched = "mapping" not in op.attributes and not any(
        is_gpu_op(own.name) for own in op.walk()
    )

    def begin(machine: Machine, _: Op) -> None:
        if is_watched:
            laps_of(machine).begin(op, machine.mask)

    def finish(machine: Machine, _: Op) -> None:
        machine.undefined(laps_of(machine).end(op, machine.mask), "two of its laps race")

    def reduce(end: Op, latch: Run) -> None:
        for at, (part, total) in enumerate(zip(end.operands, op.results, strict=True)):
            if combiners:
                new = code.compute(op, combiners[at], total, part)
            else:
                _copy(code, [total, part], end.regions[at][0].names)
                code.inline(end.regions[at], [new := f"{total} and a lap"])
            loosely = functools.partial(
                lambda type_, _, __, a, b: reordered(a, b, type_), op.types[at]
            )
            _copy(code, [code.compute(op, loosely, total, new)], [total])
        code.jump(latch)

    def body(latch: Run) -> None:
        code.compute(op, begin)
        code.region(op.regions[0], lambda end: reduce(end, latch))

    _copy(code, first, op.results)
    loop(code, op, counters, body)
    code.compute(op, finish)
    return None
