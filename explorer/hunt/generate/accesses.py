"""Reads and writes of a buffer or a tensor, which is the subject. Most stay inside it."""

from collections.abc import Sequence

from explorer.hunt.generate.domains import Form, element, form_of, shape, shaped
from explorer.hunt.generate.shapes import dims, index_below
from explorer.hunt.generate.writer import Value, Writer, array


def _corner(w: Writer, x: Value, sizes: Sequence[int]) -> list[Value]:
    """Where a window of these sizes fits. Most often, accesses meet."""
    rooms = (max(whole - size, 0) for whole, size in zip(shape(x.type), sizes, strict=True))
    return [w.number(w.again("offset", range(room + 1), 0.8)) for room in rooms]


def _mask(w: Writer, sizes: Sequence[int]) -> Value:
    return w.operand(shaped(sizes, "i1"))


def scalar_access(w: Writer, name: str, x: Value) -> None:
    at = [index_below(w, size) for size in shape(x.type)]
    if name == "tensor.extract":
        w.emit(name, [x, *at], [element(x.type)])
    else:
        w.emit(name, [w.operand(element(x.type)), x, *at], [x.type])


def row_access(w: Writer, name: str, x: Value) -> None:
    *outer, last = shape(x.type)
    size = w.again("lanes", range(1, last + 1), 0.8)
    at, vector = _corner(w, x, [*(1 for _ in outer), size]), shaped([size], element(x.type))
    if name == "vector.load":
        w.emit(name, [x, *at], [vector])
    elif name == "vector.store":
        w.emit(name, [w.operand(vector), x, *at], [])
    else:
        w.emit(name, [x, *at, _mask(w, [size]), w.operand(vector)], [vector] * ("load" in name))


def transfer(w: Writer, name: str, x: Value) -> None:
    """Some of the subject's axes, in any order. A size may reach past the end."""
    whole, is_read = shape(x.type), name == "vector.transfer_read"
    axes = list(range(len(whole)))[-w.again("rank", (1, 2, 3), 0.8) :]
    if w.chance(0.25):
        axes = w.random.sample(range(len(whole)), len(axes))
    window = [
        w.again(f"lanes {size}", (size, size, w.size()), 0.8) if axis in axes else 1
        for axis, size in enumerate(whole)
    ]
    at, vector = _corner(w, x, window), shaped([window[axis] for axis in axes], element(x.type))
    masks = [_mask(w, [window[axis] for axis in sorted(axes)])] if w.chance(0.35) else []
    inside = (str(window[axis] <= whole[axis] and w.chance(0.7)).lower() for axis in axes)
    sizes = [1, len(at), 1, len(masks)] if is_read else [1, 1, len(at), len(masks)]
    attributes = {
        "permutation_map": f"affine_map<{dims(range(len(whole)))} -> {dims(axes)}>",
        "in_bounds": f"[{', '.join(inside)}]",
        "operandSegmentSizes": array(sizes, "i32"),
    }
    if is_read:
        w.emit(name, [x, *at, w.operand(element(x.type)), *masks], [vector], (), **attributes)
    else:
        results = [x.type] * (form_of(x.type) is Form.TENSOR)
        w.emit(name, [w.operand(vector), x, *at, *masks], results, (), **attributes)
