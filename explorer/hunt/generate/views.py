"""Ops that see a tensor or a buffer, which is the subject, in another shape, or add to it."""

import math
from collections.abc import Sequence

from explorer.hunt.generate.domains import element, shape, shaped
from explorer.hunt.generate.shapes import factors, slice_of
from explorer.hunt.generate.writer import Value, Writer, array
from explorer.ir.types import written_type

_MOST_ELEMENTS = 64


def _like(name: str, sizes: Sequence[int], x: Value) -> str:
    return shaped(sizes, element(x.type), name.partition(".")[0])


def _groups(lengths: Sequence[int]) -> list[list[int]]:
    starts = [sum(lengths[:at]) for at in range(len(lengths))]
    return [list(range(start, start + n)) for start, n in zip(starts, lengths, strict=True)]


def reshape(w: Writer, name: str, x: Value) -> None:
    if "strided" in x.type or not (sizes := shape(x.type)):
        return
    if name.endswith("collapse_shape"):
        first = w.random.randint(1, len(sizes))
        groups = _groups([n for n in (first, len(sizes) - first) if n])
        result = [math.prod(sizes[axis] for axis in group) for group in groups]
        w.emit(name, [x], [_like(name, result, x)], reassociation=str(groups))
    elif len(sizes) < 4:
        parts = [factors(w, size)[:: w.random.choice((1, -1))] for size in sizes]
        result, groups = [n for part in parts for n in part], _groups([*map(len, parts)])
        more = {"reassociation": str(groups), "static_output_shape": array(result)}
        w.emit(name, [x], [_like(name, result, x)], (), **more)


def subview(w: Writer, name: str, x: Value) -> None:
    offsets, sizes, steps = slice_of(w, shape(x.type))
    own = written_type(x.type)
    written = own.strides or [*(math.prod(own.shape[at + 1 :]) for at in range(len(sizes))), 0]
    if len(known := [number for number in written if number is not None]) < len(written):
        return
    *strides, start = known
    start += sum(a * b for a, b in zip(offsets, strides, strict=True))
    kept = [at for at, size in enumerate(sizes) if size > 1 or w.chance(0.7)] or [0]
    layout = f"strided<{[strides[at] * steps[at] for at in kept]}, offset: {start}>"
    w.emit(
        name,
        [x],
        [f"{_like(name, [sizes[at] for at in kept], x)[:-1]}, {layout}>"],
        static_offsets=array(offsets),
        static_sizes=array(sizes),
        static_strides=array(steps),
        operandSegmentSizes=array([1, 0, 0, 0], "i32"),
    )


def _filling(w: Writer, rank: int, value: Value) -> str:
    """A region that gives the value everywhere, or only where an index is 0."""
    other = w.operand(value.type) if rank and w.chance(0.25) else None

    def fill(indices: list[Value]) -> None:
        given = [value]
        if other:
            pair = [w.random.choice(indices), w.number(0)]
            is_first = w.emit("arith.cmpi", pair, ["i1"], predicate="0 : i64")
            given = w.emit("arith.select", [*is_first, value, other], [value.type])
        w.emit("tensor.yield", given, ())

    return w.region(["index"] * rank, fill)


def pad(w: Writer, name: str, x: Value) -> None:
    low, high = ([w.again("pad", (0, 0, 1, 2), 0.3) for _ in shape(x.type)] for _ in range(2))
    sizes = [*map(sum, zip(low, shape(x.type), high, strict=True))]
    if math.prod(sizes) <= _MOST_ELEMENTS:
        w.emit(
            name,
            [x],
            [_like(name, sizes, x)],
            [_filling(w, len(sizes), w.operand(element(x.type)))],
            static_low=array(low),
            static_high=array(high),
            operandSegmentSizes=array([1, 0, 0], "i32"),
        )


def concat(w: Writer, name: str, x: Value) -> None:
    if (sizes := list(shape(x.type))) and math.prod(sizes) <= _MOST_ELEMENTS:
        parts, axis = w.beside(x, w.random.randint(1, 3)), w.random.randrange(len(sizes))
        sizes[axis] *= len(parts)
        w.emit(name, parts, [_like(name, sizes, x)], dim=f"{axis} : i64")


def filled(w: Writer, name: str, x: Value) -> None:
    """The subject is an element."""
    sizes = [w.size() for _ in range(w.random.randint(1, 2))]
    if name == "tensor.splat":
        w.emit(name, [x], [_like(name, sizes, x)])
    else:
        w.emit(name, [], [_like(name, sizes, x)], [_filling(w, len(sizes), x)])
