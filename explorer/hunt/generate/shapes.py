"""Ops whose types follow from their attributes: on vectors, tensors, composites and affine maps."""

import math
from collections.abc import Sequence

from explorer.hunt.generate.domains import (
    Form,
    bits,
    element,
    form_of,
    is_float,
    members,
    shape,
    shaped,
)
from explorer.hunt.generate.writer import Value, Writer, array

_DYNAMIC = -(2**63)
_FLOAT_KINDS = "add", "mul", "minnumf", "maxnumf", "minimumf", "maximumf"
_INTEGER_KINDS = "add", "mul", "minsi", "minui", "maxsi", "maxui", "and", "or", "xor"
_MOST_ELEMENTS = 64


def _part(sizes: Sequence[int], whole: Value) -> str:
    """A scalar, if no size is left."""
    return shaped(sizes, element(whole.type)) if sizes else element(whole.type)


def _kind(w: Writer, x: Value) -> str:
    return f"#vector.kind<{w.again('kind', _FLOAT_KINDS if is_float(x.type) else _INTEGER_KINDS)}>"


def _order(w: Writer, count: int) -> list[int]:
    return w.random.sample(range(count), count)


def _subset(w: Writer, count: int) -> list[int]:
    return [index for index in range(count) if w.chance(0.5)]


def index_below(w: Writer, size: int) -> Value:
    return w.number(w.random.randrange(size)) if w.chance(0.7) else w.operand("index")


def _position(w: Writer, sizes: Sequence[int]) -> tuple[list[int], list[Value]]:
    """Some places are operands, and -1 is poison."""
    static, dynamic = [], []
    for size in sizes[: w.random.choice((len(sizes), w.random.randint(0, len(sizes))))]:
        if w.chance(0.15):
            dynamic.append(index_below(w, size))
            static.append(_DYNAMIC)
        else:
            static.append(-1 if w.chance(0.03) else w.random.randrange(size))
    return static, dynamic


def extract(w: Writer, name: str, x: Value) -> None:
    static, dynamic = _position(w, shape(x.type))
    result = _part(shape(x.type)[len(static) :], x)
    w.emit(name, [x, *dynamic], [result], static_position=array(static))


def insert(w: Writer, name: str, x: Value) -> None:
    """The subject is the part, or the whole."""
    if form_of(x.type) is Form.SCALAR or (shape(x.type) and w.chance(0.3)):
        outer = [w.size() for _ in range(w.random.randint(1, 2 - bool(shape(x.type))))]
        static, dynamic = [w.random.randrange(size) for size in outer], []
        part, whole = x, w.operand(_part([*outer, *shape(x.type)], x))
    else:
        static, dynamic = _position(w, shape(x.type))
        part, whole = w.operand(_part(shape(x.type)[len(static) :], x)), x
    w.emit(name, [part, whole, *dynamic], [whole.type], static_position=array(static))


def broadcast(w: Writer, name: str, x: Value) -> None:
    sizes = [w.size() if size == 1 else size for size in shape(x.type)]
    sizes[:0] = [w.size() for _ in range(w.random.randint(0, max(3 - len(sizes), 0)))]
    w.emit(name, [x], [shaped(sizes, element(x.type))])


def transpose(w: Writer, name: str, x: Value) -> None:
    order = _order(w, len(shape(x.type)))
    result = shaped([shape(x.type)[axis] for axis in order], element(x.type))
    w.emit(name, [x], [result], permutation=array(order))


def factors(w: Writer, count: int) -> list[int]:
    sizes = []
    for _ in range(w.random.randint(0, 2)):
        sizes.append(w.random.choice([n for n in range(1, count + 1) if count % n == 0]))
        count //= sizes[-1]
    return [*sizes, count]


def shape_cast(w: Writer, name: str, x: Value) -> None:
    w.emit(name, [x], [shaped(factors(w, math.prod(shape(x.type))), element(x.type))])


def bitcast(w: Writer, name: str, x: Value) -> None:
    *outer, last = shape(x.type) or (1,)
    total = last * bits(x.type)
    scalars = ("i1", "i4", "i8", "i16", "i32", "i64", "f16", "f32", element(x.type))
    most = 16 if shape(x.type) else 1
    fitting = [s for s in scalars if total % bits(s) == 0 and total // bits(s) <= most]
    scalar = w.again("element", fitting or [element(x.type)])
    w.emit(name, [x], [shaped([*outer, total // bits(scalar)] * bool(shape(x.type)), scalar)])


def shuffle(w: Writer, name: str, x: Value) -> None:
    first, *rest = shape(x.type) or (1,)
    other = w.again("size", (first, w.size())) if shape(x.type) else 1
    pair = [x, w.operand(_part([other, *rest], x) if shape(x.type) else x.type)]
    start, count = w.random.choice((0, first)), w.random.choice((first, first + other, w.size()))
    masks = (
        [(start + at) % (first + other) for at in range(count)],
        [at // 2 % first + at % 2 * other for at in range(count)],
        [w.random.randrange(-1, first + other) for _ in range(count)],
    )
    pair = pair[:: w.random.choice((1, -1))]
    w.emit(name, pair, [_part([count, *rest], x)], mask=array(w.random.choice(masks)))


def _window(w: Writer, sizes: Sequence[int]) -> tuple[list[int], list[int]]:
    """Its offsets and its sizes."""
    inner = [w.random.choice((size, w.random.randint(1, size))) for size in sizes]
    return [w.random.randint(0, size - n) for size, n in zip(sizes, inner, strict=True)], inner


def extract_strided_slice(w: Writer, name: str, x: Value) -> None:
    if sizes := shape(x.type):
        offsets, inner = _window(w, sizes[: w.random.randint(1, len(sizes))])
        result, ones = _part([*inner, *sizes[len(inner) :]], x), str([1] * len(inner))
        w.emit(name, [x], [result], offsets=str(offsets), sizes=str(inner), strides=ones)


def insert_strided_slice(w: Writer, name: str, x: Value) -> None:
    if not (sizes := shape(x.type)):
        return
    if w.chance(0.5):
        outer = sizes[: w.random.randrange(len(sizes))]
        offsets, inner = _window(w, sizes[len(outer) :])
        part, whole = w.operand(_part(inner, x)), x
    else:
        outer, inner = [w.size()] * (len(sizes) < 3 and w.chance(0.4)), sizes
        room = [w.random.choice((0, 0, 1, 2)) for _ in sizes]
        offsets = [w.random.randint(0, spare) for spare in room]
        part, whole = x, w.operand(_part([*outer, *map(sum, zip(sizes, room, strict=True))], x))
    offsets[:0] = map(w.random.randrange, outer)
    w.emit(name, [part, whole], [whole.type], offsets=str(offsets), strides=str([1] * len(inner)))


def emit_maskable(
    w: Writer,
    lanes: Sequence[int],
    name: str,
    operands: Sequence[Value],
    types: Sequence[str],
    **attributes: str | None,
) -> None:
    """Now and then inside a `vector.mask` of the shape `lanes`."""

    def write() -> list[Value]:
        return w.emit(name, operands, types, (), **attributes)

    if lanes and w.chance(0.2):
        mask = w.operand(shaped(lanes, "i1"))
        body = w.region((), lambda _: w.emit("vector.yield", write(), ()))
        w.emit("vector.mask", [mask], types, [body])
    else:
        write()


def scan(w: Writer, name: str, x: Value) -> None:
    if sizes := shape(x.type):
        axis = w.random.randrange(len(sizes))
        start = w.operand(shaped([*sizes[:axis], *sizes[axis + 1 :]], element(x.type)))
        more = {"reduction_dim": f"{axis} : i64", "inclusive": w.random.choice(("true", "false"))}
        w.emit(name, [x, start], [x.type, start.type], (), kind=_kind(w, x), **more)


def reduction(w: Writer, name: str, x: Value) -> None:
    if len(shape(x.type)) < 2:
        start = [w.operand(element(x.type))] if w.chance(0.5) else []
        emit_maskable(w, shape(x.type), name, [x, *start], [element(x.type)], kind=_kind(w, x))


def multi_reduction(w: Writer, name: str, x: Value) -> None:
    if sizes := shape(x.type):
        axes = _subset(w, len(sizes)) or [w.random.randrange(len(sizes))] * w.chance(0.8)
        result = _part([size for axis, size in enumerate(sizes) if axis not in axes], x)
        more = {"kind": _kind(w, x), "reduction_dims": array(axes)}
        emit_maskable(w, sizes, name, [x, w.operand(result)], [result], **more)


def outerproduct(w: Writer, name: str, x: Value) -> None:
    sizes = [w.size()] * w.chance(0.7)
    result = _part([*shape(x.type), *sizes], x)
    start = [w.operand(result)] if w.chance(0.6) else []
    w.emit(name, [x, w.operand(_part(sizes, x)), *start], [result], kind=_kind(w, x))


def contract(w: Writer, name: str, x: Value) -> None:
    """Each axis of the subject is summed or kept, and the other side may have one of its own."""
    if not (sizes := list(shape(x.type))):
        return
    left = list(range(len(sizes)))
    summed = _subset(w, len(left)) or left[-1:]
    right = [axis for axis in left if axis in summed or w.chance(0.3)]
    if w.chance(0.5):
        right.append(len(sizes))
        sizes.append(w.size())
    kept = [axis for axis in _order(w, len(sizes)) if axis not in summed]
    w.random.shuffle(right)
    other, result = (_part([sizes[axis] for axis in axes], x) for axes in (right, kept))
    every = range(len(sizes))
    maps = (f"affine_map<{dims(every)} -> {dims(axes)}>" for axes in (left, right, kept))
    roles = (f"#vector.iterator_type<{'parallel' if at in kept else 'reduction'}>" for at in every)
    w.emit(
        name,
        [x, w.operand(other), w.operand(result)],
        [result],
        indexing_maps=f"[{', '.join(maps)}]",
        iterator_types=f"[{', '.join(roles)}]",
        kind=_kind(w, x) if w.chance(0.5) else None,
    )


def dims(axes: Sequence[int]) -> str:
    return f"({', '.join(f'd{axis}' for axis in axes)})"


def interleave(w: Writer, name: str, x: Value) -> None:
    *outer, last = shape(x.type) or (1,)
    if name.endswith(".interleave"):
        if math.prod(shape(x.type)) < _MOST_ELEMENTS:
            w.emit(name, w.beside(x, 2), [_part([*outer, last * 2], x)])
    elif last % 2 == 0:
        w.emit(name, [x], [_part([*outer, last // 2], x)] * 2)


def from_elements(w: Writer, name: str, x: Value) -> None:
    """Of any scalars, or of the latest in their order."""
    known = [value for value in w.scope if value.type == x.type]
    count = w.random.choice((1, 2, 2, 3, 4, 4, 6))
    parts = known[-count:] if known and w.chance(0.5) else w.beside(x, count)
    w.emit(name, parts, [shaped(factors(w, len(parts)), x.type, name.partition(".")[0])])


def to_elements(w: Writer, name: str, x: Value) -> None:
    if (count := math.prod(shape(x.type))) <= 8:
        w.emit(name, [x], [element(x.type)] * count)


def mask(w: Writer, name: str, x: Value) -> None:
    """Of the subject's shape, so that a later op can use the two together."""
    sizes = shape(x.type)
    if name == "vector.step":
        w.emit(name, [], [shaped([w.size()], "index")])
    elif name == "vector.create_mask":
        ends = [w.number(w.random.randint(-1, size + 1)) for size in sizes or (1,)]
        ends = [end if w.chance(0.7) else w.operand("index") for end in ends]
        w.emit(name, ends, [shaped(sizes, "i1")])
    else:
        is_empty = w.chance(0.15)
        ends = [0 if is_empty else w.random.randint(1, size) for size in sizes or (1,)]
        w.emit(name, [], [shaped(sizes, "i1")], mask_dim_sizes=array(ends))


def slice_of(w: Writer, whole: Sequence[int]) -> tuple[list[int], list[int], list[int]]:
    """Its offsets, sizes and strides."""
    offsets, sizes = _window(w, whole)
    strides = [
        w.random.randint(1, (room - offset - 1) // (size - 1) if size > 1 else 2)
        for room, offset, size in zip(whole, offsets, sizes, strict=True)
    ]
    return offsets, sizes, strides


def tensor_slice(w: Writer, name: str, x: Value) -> None:
    offsets, sizes, strides = slice_of(w, shape(x.type))
    part = shaped([size for size in sizes if size > 1 or w.chance(0.7)], element(x.type), "tensor")
    operands = [x] if name == "tensor.extract_slice" else [w.operand(part), x]
    w.emit(
        name,
        operands,
        [x.type if operands[1:] else part],
        static_offsets=array(offsets),
        static_sizes=array(sizes),
        static_strides=array(strides),
        operandSegmentSizes=array([1] * len(operands) + [0] * 3, "i32"),
    )


def _path(w: Writer, type_: str) -> tuple[str, str]:
    """Indices into a composite, and the type that they reach."""
    indices = []
    while (parts := members(type_)) and (not indices or w.chance(0.75)):
        indices.append(w.random.randrange(len(parts)))
        type_ = parts[indices[-1]]
    return f"[{', '.join(f'{index} : i32' for index in indices)}]", type_


def composite(w: Writer, name: str, x: Value) -> None:
    indices, part = _path(w, x.type)
    if name == "spirv.CompositeExtract":
        w.emit(name, [x], [part], indices=indices)
    elif name == "spirv.CompositeInsert":
        w.emit(name, [w.operand(part), x], [x.type], indices=indices)
    else:
        parts = members(x.type)[: 1 if form_of(x.type) is Form.MATRIX else None]
        if form_of(x.type) is Form.ROW and parts[2:] and w.chance(0.5):
            parts[(at := w.random.randrange(len(parts) - 1)) : at + 2] = [shaped([2], parts[0])]
        w.emit(name, [w.operand(part) for part in parts], [x.type])


def vector_shuffle(w: Writer, name: str, x: Value) -> None:
    picks = [w.random.randrange(-1, 2 * shape(x.type)[0]) for _ in range(w.random.randint(2, 4))]
    components = f"[{', '.join(f'{pick} : i32' for pick in picks)}]"
    w.emit(name, w.beside(x, 2), [_part([len(picks)], x)], components=components)


def _expression(w: Writer, terms: Sequence[str], depth: int) -> str:
    if not depth or w.chance(0.15):
        return w.random.choice(terms)
    left, size = _expression(w, terms, depth - 1), w.again("factor", (1, 2, 3, 4, 6, 8, 12), 0.4)
    symbols = [term for term in terms if term[0] == "s"]
    operator = w.random.choice(("+", "+", "-", "*", "*", "mod", "floordiv", "ceildiv"))
    if operator in "+-":
        right = _expression(w, terms, depth - 1) if w.chance(0.6) else size
    else:
        right = w.random.choice(symbols) if symbols and w.chance(0.25) else size
    return f"({left} {operator} {'-' * (operator == '*' and w.chance(0.25))}{right})"


def affine_map(w: Writer, name: str, x: Value) -> None:
    operands = w.beside(x, w.random.randint(1, 3))
    split = len(operands) if w.is_nested else w.random.randint(0, len(operands))
    terms = [f"d{at}" if at < split else f"s{at - split}" for at in range(len(operands))]
    count = 1 if name == "affine.apply" else w.random.randint(1, 3)
    results = ", ".join(_expression(w, terms, w.random.randint(1, 3)) for _ in range(count))
    head = f"({', '.join(terms[:split])})[{', '.join(terms[split:])}]"
    w.emit(name, operands, ["index"], map=f"affine_map<{head} -> ({results})>")


def linearize(w: Writer, name: str, x: Value) -> None:
    """The outermost size may be left out."""
    basis = [w.again("factor", (1, 2, 3, 4, 6, 8, 12), 0.5) for _ in range(w.random.randint(1, 3))]
    count = len(basis) + w.chance(0.3)
    if name == "affine.delinearize_index":
        w.emit(name, [x], ["index"] * count, static_basis=array(basis))
        return
    latest = [value for value in w.scope if value.type == "index"][-count:]
    parts = latest if len(latest) == count and w.chance(0.5) else w.beside(x, count)
    more = {
        "disjoint": w.again("disjoint", ("", None)),
        "operandSegmentSizes": array([count, 0], "i32"),
    }
    w.emit(name, parts, ["index"], (), static_basis=array(basis), **more)
