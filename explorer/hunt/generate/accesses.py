"""Reads and writes of a buffer or a tensor, which is the subject. Most stay inside it."""

from collections.abc import Sequence

from explorer.hunt.generate.domains import Form, element, form_of, shape, shaped
from explorer.hunt.generate.shapes import dims, emit_maskable, index_below
from explorer.hunt.generate.writer import Value, Writer, array
from explorer.ir.types import written_type


def _corner(w: Writer, x: Value, sizes: Sequence[int]) -> list[Value]:
    """Where a window of these sizes fits. Most often, accesses meet."""
    rooms = (max(whole - size, 0) for whole, size in zip(shape(x.type), sizes, strict=True))
    return [w.number(w.again("offset", range(room + 1), 0.8)) for room in rooms]


def _mask(w: Writer, sizes: Sequence[int]) -> Value:
    return w.operand(shaped(sizes, "i1"))


def scalar_access(w: Writer, name: str, x: Value) -> None:
    at = [index_below(w, size) for size in shape(x.type)]
    if name in ("tensor.extract", "memref.load"):
        w.emit(name, [x, *at], [element(x.type)])
    else:
        w.emit(name, [w.operand(element(x.type)), x, *at], [x.type] * (name == "tensor.insert"))


def _has_dense_rows(x: Value) -> bool:
    strides = written_type(x.type).strides
    return not strides or strides[-2] == 1


def indexed_access(w: Writer, name: str, x: Value) -> None:
    """The offsets are along the last axis, and are often consecutive."""
    if not _has_dense_rows(x):
        return
    last = shape(x.type)[-1]
    size = w.again("lanes", range(1, last + 1), 0.8)
    picks = list(range(size)) if w.chance(0.5) else w.random.sample(range(last), size)
    type_, vector = shaped([size], "index"), shaped([size], element(x.type))
    offsets = w.emit("arith.constant", (), [type_], value=f"dense<{picks}> : {type_}")
    at = _corner(w, x, [*(1 for _ in shape(x.type)[:-1]), max(picks) + 1])
    operands = [x, *at, *offsets, _mask(w, [size]), w.operand(vector)]
    w.emit(name, operands, [vector] * (name == "vector.gather"))


def row_access(w: Writer, name: str, x: Value) -> None:
    if not _has_dense_rows(x):
        return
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
    lanes = [window[axis] for axis in sorted(axes)]
    masks = [_mask(w, lanes)] if w.chance(0.35) else []
    inside = (str(window[axis] <= whole[axis] and w.chance(0.7)).lower() for axis in axes)
    sizes = [1, len(at), 1, len(masks)] if is_read else [1, 1, len(at), len(masks)]
    attributes = {
        "permutation_map": f"affine_map<{dims(range(len(whole)))} -> {dims(axes)}>",
        "in_bounds": f"[{', '.join(inside)}]",
        "operandSegmentSizes": array(sizes, "i32"),
    }
    if is_read:
        operands, results = [x, *at, w.operand(element(x.type))], [vector]
    else:
        operands = [w.operand(vector), x, *at]
        results = [x.type] * (form_of(x.type) is Form.TENSOR)
    emit_maskable(w, [] if masks else lanes, name, [*operands, *masks], results, **attributes)
