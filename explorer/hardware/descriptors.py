"""The op that makes a tensor map: the box that it gives the driver, and what is wrong with it."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import TypeVar

from explorer.hardware.model import Context
from explorer.hardware.tensor_map import BOX, DYNAMIC, element_bytes, objections, read_descriptor
from explorer.ir.attributes import integers
from explorer.ir.tree import Op
from explorer.ir.types import Sizes, format_sizes

Size = TypeVar("Size", bound=int | None)


def given_box(op: Op, static: Sequence[int], integer: Callable[[str], int | None]) -> Sizes:
    """Without `static` sizes, all are operands."""
    dynamic = [integer(value) for value in op.operands[1:]]
    return tuple([dynamic.pop(0) if size == DYNAMIC else size for size in static] or dynamic)


def real_box(given: Sizes, typed: tuple[Size, ...]) -> tuple[Size | int, ...]:
    """The driver never sees the type's sizes. They stand in only for those that are not known."""
    if len(given) != len(typed):
        return typed
    return tuple(own if size is None else size for size, own in zip(given, typed, strict=True))


def lint(op: Op, context: Context) -> Iterator[str]:
    if (descriptor := read_descriptor(op.types[0])) is None:
        return
    (wanted, element), values = descriptor, context.definitions
    given = given_box(op, integers(op, BOX), values.integer)
    box, shape = real_box(given, wanted.box), ()
    if box != wanted.box or len(given) != len(box):
        yield (
            f"the box is {format_sizes(given)}, but the descriptor's type says "
            f"{format_sizes(wanted.box)}; make them agree"
        )
    while (cast := values.get(op.operands[0])) and cast.name == "memref.cast":
        op = cast
    tensor = op.operand_types[0]
    if tensor.is_ranked and len(tensor.shape) != len(box):
        yield f"the tensor has rank {len(tensor.shape)}, but the box has rank {len(box)}"
    elif tensor.strides:
        *outer, inner, _ = (stride or 0 for stride in tensor.strides)
        gaps = [stride * element_bytes(element) for stride in outer if stride > 0]
        if inner > 1:
            yield f"the tensor's last stride is {inner}; TMA needs its rows contiguous"
        elif odd := [gap for gap in gaps if gap % 16]:
            yield f"a stride of the tensor is {odd[0]} bytes; TMA needs a multiple of 16"
    elif not tensor.layout:
        shape = tensor.sizes
    yield from objections(replace(wanted, box=box), element, shape)
