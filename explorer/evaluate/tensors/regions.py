"""Ops on tensors that have a body: linalg, `generate`, `pad`, and `scf.forall` with outputs.

A body that is evaluated for each element runs once, on arrays of all the elements.
"""

import functools
import itertools
import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from explorer.evaluate.control import Lowering, Run, counted_loop, counters_of, loop
from explorer.evaluate.machine import Machine
from explorer.evaluate.ops.memrefs import mixed
from explorer.evaluate.ops.table import PURE
from explorer.evaluate.ops.vectors import reordered
from explorer.evaluate.tensors.ops import slice_places, stated_sizes
from explorer.evaluate.tensors.sizes import (
    TENSOR_LOWERINGS,
    choose,
    inside,
    known,
    lanewise,
    places,
    put,
    sized,
    sizes_of,
    taken,
)
from explorer.evaluate.values import (
    ABSENT,
    UNKNOWN,
    Array,
    Value,
    per_lane,
    rearranged,
    tainted,
    wrap,
)
from explorer.ir import affine
from explorer.ir.attributes import integer, integers, segments
from explorer.ir.lexer import items
from explorer.ir.tree import Op
from explorer.ir.types import NoSemanticsError, TypeKind

INSIDE_BODIES = ("linalg.yield", "linalg.index", "tensor.yield", "tensor.parallel_insert_slice")
_ELEMENT_WISE = (
    *("map", "fill", "copy", "add", "sub", "mul", "div", "div_unsigned", "max", "min", "powf"),
    *("select", "exp", "log", "abs", "ceil", "floor", "negf", "reciprocal", "round", "sqrt"),
    *("rsqrt", "square", "tanh", "erf"),
)
_WITH_MAPS = ("generic", "matmul", "batch_matmul", "batch_reduce_matmul", "contract", "elementwise")
_PRODUCTS = {"dot": "k,k,", "matvec": "ik,k,i", "vecmat": "k,kj,j", "batch_matvec": "bik,bk,bi"}
_BY_DIMENSIONS = ("transpose", "broadcast", "reduce")
_MOST_SUMMANDS = 512
Captured = Mapping[str, Value]


def _spread(value: Value, shape: Sequence[int]) -> Value:
    return rearranged(
        lambda a: np.broadcast_to(per_lane(a, len(shape) + 1), (len(a), *shape)), value
    )


def _body(
    machine: Machine,
    op: Op,
    env: Captured,
    indices: Sequence[Array],
    shape: Sequence[int],
    is_here: Array,
) -> list[Value]:
    """Elements that are not `is_here` are absent, so that they cannot fault."""
    machine.afford(math.prod(shape))
    nothing = Value(np.zeros((1, *shape), "u8"), np.array(ABSENT))
    values = {name: choose(is_here, _spread(own, shape), nothing) for name, own in env.items()}
    *steps, end = op.body.ops
    for inner in steps:
        is_scalar = all(own.kind is TypeKind.SCALAR for own in inner.operand_types + inner.types)
        if inner.name == "linalg.index":
            results = Value(wrap(indices[integer(inner, "dim")], 64))
        elif inner.name in PURE and is_scalar and inner.name.startswith(("arith", "math", "index")):
            machine.op, own = inner, inner.on(inner.operands, inner.results)
            if inner.name == "arith.bitcast":  # it shapes its result by its type
                own.types = (replace(inner.types[0], shape=tuple(shape)),)
            results = machine.handler(inner)(machine, own, *map(values.__getitem__, inner.operands))
        else:
            raise NoSemanticsError(f"{inner.name} in {op.name}")
        each = [results] if isinstance(results, Value) else results
        spread = (choose(is_here, _spread(own, shape), nothing) for own in each)
        values.update(zip(inner.results, spread, strict=True))
    machine.op = op
    return [values[name] for name in end.operands]


def _with_body(handler: Callable[..., Any]) -> Callable[[Lowering, Op], None]:
    """The handler gets what the body uses from outside, and then the operands."""

    def lower(code: Lowering, op: Op) -> None:
        if not op.results:  # linalg on memrefs
            return code.plain(op)
        own = {*op.body.names, *(name for inner in op.body.ops for name in inner.results)}
        used = (name for inner in op.body.ops for name in inner.operands if name not in own)
        names = tuple(dict.fromkeys(used))

        def run(machine: Machine, _: Op, *values: Value) -> Any:
            captured = dict(zip(names, values, strict=False))
            return handler(machine, op, captured, *values[len(names) :])

        code.run.steps.append((run, op.on((*names, *op.operands), op.results)))

    return lower


def _of_indices(machine: Machine, op: Op, captured: Captured, is_here: Array) -> Value:
    shape = known(op.types[0]).shape
    indices = [Value(wrap(index, 64)) for index in places(shape)]
    env = {**captured, **dict(zip(op.body.names, indices, strict=True))}
    return _body(machine, op, env, (), shape, is_here)[0]


def _generate(machine: Machine, op: Op, captured: Captured, *dynamic: Value) -> Value:
    sizes, shape = stated_sizes(machine, op.types[0], dynamic), op.types[0].shape
    values = _of_indices(machine, op, captured, inside(places(shape), sizes, len(shape)))
    return sized(machine, values, op.types[0], sizes)


def _pad(machine: Machine, op: Op, captured: Captured, whole: Value, *dynamic: Value) -> Value:
    machine.rely_on("the padding", *dynamic)
    _, *groups = segments(op, (whole, *dynamic))
    low, high = (
        mixed(integers(op, f"static_{k}"), g) for k, g in zip(("low", "high"), groups, strict=True)
    )
    old, shape = sizes_of(whole, op.operand_types[0]), known(op.types[0]).shape
    for amount in (*low, *high):
        machine.abandon(np.atleast_1d((amount < 0) | (amount > 2**31)))
    sizes, rank = [sum(three) for three in zip(low, old, high, strict=True)], len(shape)
    indices = [
        index - lanewise(start, rank) for index, start in zip(places(shape), low, strict=True)
    ]
    is_old = inside(indices, old, rank)
    padding = _of_indices(machine, op, captured, inside(places(shape), sizes, rank) & ~is_old)
    return sized(machine, choose(is_old, taken(whole, indices, shape), padding), op.types[0], sizes)


def _maps(op: Op) -> list[str]:
    """From the loops to the indices of each operand."""
    name, ranks = op.name.removeprefix("linalg."), [len(own.shape) for own in op.operand_types]
    if name in _WITH_MAPS and "indexing_maps" in op.attributes:
        return items(op.attributes["indexing_maps"])
    loops = [f"d{axis}" for axis in range(max(ranks))]
    fewer = [own for axis, own in enumerate(loops) if axis not in integers(op, "dimensions")]
    if name in _PRODUCTS:
        loops, each = sorted({*_PRODUCTS[name]} - {","}), _PRODUCTS[name].split(",")
    elif name == "transpose":
        each = [loops, [loops[axis] for axis in integers(op, "permutation")]]
    elif name in (*_ELEMENT_WISE, *_BY_DIMENSIONS):
        each = [loops if rank == len(loops) else fewer * bool(rank) for rank in ranks]
    else:
        raise NoSemanticsError(op.name)
    return [f"affine_map<({', '.join(loops)}) -> ({', '.join(own)})>" for own in each]


def _loops(
    machine: Machine, op: Op, maps: Sequence[str], values: Sequence[Value]
) -> tuple[list[int], list[Array]]:
    """For each loop: the most laps that it can have, and how many it has in each lane."""
    names, found = affine.parts(maps[0])[0], {}
    for written, value, type_ in zip(maps, values, op.operand_types, strict=True):
        sizes = sizes_of(value, type_) if type_.kind is not TypeKind.SCALAR else []
        for result, room, size in zip(affine.parts(written)[1], type_.shape, sizes, strict=True):
            if result in names:
                most, laps = found.get(result, (room, size))
                machine.undefined(laps != size, "the operands differ in size")
                found[result] = min(most, room), laps
    if len(found) < len(names):
        raise NoSemanticsError(f"the maps of {op.name}")
    return [found[name][0] for name in names], [found[name][1] for name in names]


def _linalg(machine: Machine, op: Op, captured: Captured, *values: Value) -> list[Value]:
    maps, count = _maps(op), len(op.results)
    rooms, sizes = _loops(machine, op, maps, values)
    names, outputs = affine.parts(maps[0])[0], [affine.parts(own)[1] for own in maps[-count:]]
    if any(sorted(own) != sorted({*outputs[0]} & {*names}) for own in outputs):
        raise NoSemanticsError(f"the maps of {op.name}")
    summed = [axis for axis, name in enumerate(names) if name not in outputs[0]]
    if math.prod(rooms[axis] for axis in summed) > _MOST_SUMMANDS:
        raise NoSemanticsError(f"so long a sum in {op.name}")
    shape = [1 if axis in summed else room for axis, room in enumerate(rooms)]
    state, indices = list(values), places(shape)
    for lap in itertools.product(*(range(rooms[axis]) for axis in summed)):
        for axis, index in zip(summed, lap, strict=True):
            indices[axis] = np.full((1,) * (len(shape) + 1), index)
        is_here, parts = inside(indices, sizes, len(shape)), []
        each = [affine.apply(written, indices) for written in maps]
        for value, type_, at in zip(state, op.operand_types, each, strict=True):
            if at:
                is_outside = is_here & ~inside(at, sizes_of(value, type_), len(shape))
                machine.undefined(is_outside, "an index is out of bounds")
            parts.append(taken(value, at, shape))
        env = {**captured, **dict(zip(op.body.names, parts, strict=False))}
        results = _body(machine, op, env, indices, shape, is_here)
        for at, new in enumerate(results, len(values) - count):
            new = reordered(parts[at], new, op.operand_types[at]) if summed else new
            state[at] = put(state[at], each[at], new, is_here)
    return state[-count:]


def _insert_in_parallel(machine: Machine, op: Op, *values: Value) -> list[Value]:
    """The last value marks what is written. Of two writes to one element, either may stay."""
    *operands, marks = values
    (indices, where), (new, old) = slice_places(machine, op, operands), operands[:2]
    is_second = taken(marks, indices, new.bits.shape[1:]).bits != 0
    bits = np.broadcast_arrays(new.bits, is_second)[0]
    new = Value(bits, tainted(new.taint, is_second, UNKNOWN), new.slack)
    return [
        put(old, indices, new, where),
        put(marks, indices, Value(np.ones(bits.shape, "u8")), where),
    ]


def _forall(code: Lowering, op: Op) -> None:
    """Each lap sees the outputs as they were at the start."""
    if not op.results:
        return counted_loop(code, op)
    counters, first = counters_of(code, op)
    shared = op.body.names[len(counters) :]
    blank = functools.partial(code.compute, op, lambda _, __, own: Value(own.bits[:1] * 0))
    held = {
        name: (total, blank(own))
        for name, total, own in zip(shared, op.results, first, strict=True)
    }

    def gather(end: Op, latch: Run) -> None:
        for insert in end.body.ops:
            if insert.name != "tensor.parallel_insert_slice" or insert.operands[1] not in held:
                raise NoSemanticsError(f"{insert.name} in scf.forall")
            total, marks = held[insert.operands[1]]
            operands = insert.operands[0], total, *insert.operands[2:], marks
            code.run.steps.append((_insert_in_parallel, insert.on(operands, (total, marks))))
        code.jump(latch)

    code.jump(after := Run(), [*first, *first], [*shared, *op.results])
    code.start(after)
    loop(
        code, op, counters, lambda latch: code.region(op.regions[0], lambda end: gather(end, latch))
    )


TENSOR_LOWERINGS |= {
    "scf.forall": _forall,
    "tensor.generate": _with_body(_generate),
    "tensor.pad": _with_body(_pad),
    **{
        f"linalg.{name}": _with_body(_linalg)
        for name in (*_ELEMENT_WISE, *_WITH_MAPS, *_PRODUCTS, *_BY_DIMENSIONS)
    },
}
