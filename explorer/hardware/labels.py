"""What a node says of its op's tile. Each gives nothing where the listing does not tell."""

from explorer.hardware.barriers import group_size
from explorer.hardware.model import GpuOp
from explorer.hardware.tensor_map import is_descriptor
from explorer.ir.attributes import integer, integers
from explorer.ir.lexer import fields
from explorer.ir.read.listed import ListedOp
from explorer.ir.types import TypeKind, format_sizes


def _tiles(op: ListedOp) -> list[str]:
    tiles = [type_ for type_ in op.mentioned_types if min(type_.shape, default=-1) >= 0]
    tiles = [tile for tile in tiles if tile.kind is not TypeKind.ARRAY]
    return [f"{format_sizes(tile.shape)} {tile.element.name}" for tile in tiles]


def _with_swizzle(op: ListedOp, tiles: list[str]) -> str:
    swizzles = [type_.fields["swizzle"] for type_ in filter(is_descriptor, op.mentioned_types)]
    named = [swizzle.replace("_", " ") for swizzle in swizzles if swizzle != "none"]
    return ", ".join(tiles + named[:1])


def first_tile(op: ListedOp, _: GpuOp) -> str:
    """A matrix, if it has one."""
    matrix = next((t for t in op.mentioned_types if t.kind is TypeKind.MATRIX), None)
    if matrix:
        return f"{format_sizes(matrix.shape)} {matrix.scalar}"
    return _with_swizzle(op, _tiles(op)[:1])


def box(op: ListedOp, _: GpuOp) -> str:
    return _with_swizzle(op, _tiles(op)[-1:])


def product(op: ListedOp, row: GpuOp) -> str:
    tiles = _tiles(op)
    return "{} * {} + {}".format(*tiles) if len(tiles) > 2 else first_tile(op, row)


def mma_shape(op: ListedOp, row: GpuOp) -> str:
    sizes = integers(op, "mmaShape") or integers(op, "shape")
    bare = (fields(term) for term in op.terms)
    sizes = sizes or next((own.values() for own in bare if list(own) == ["m", "n", "k"]), ())
    return "m{}n{}k{}".format(*sizes) if len(sizes) == 3 else first_tile(op, row)


def tile_count(op: ListedOp, _: GpuOp) -> str:
    return f"{integer(op, 'numTiles')} tiles of 8x8"


def element_count(op: ListedOp, _: GpuOp) -> str:
    count = integer(op, "dstElements") or next(filter(str.isdigit, op.terms), None)
    return f"{count} elements" if count else ""


def barrier_count(op: ListedOp, _: GpuOp) -> str:
    count = max(map(group_size, op.mentioned_types), default=1)
    return f"{count} barriers" if count != 1 else ""


def arrivals(op: ListedOp, row: GpuOp) -> str:
    count = op.tree.integer(row.operands_of(op).count)
    return "" if count is None else f"{count} arrival{'s' * (count != 1)}"


def expected_bytes(op: ListedOp, row: GpuOp) -> str:
    count = op.tree.integer(row.operands_of(op).count)
    return "" if count is None else f"{count} bytes"
