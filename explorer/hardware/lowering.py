"""Where MLIR lowers a valid nvgpu op to code that computes something else.

`convert-nvgpu-to-nvvm` gives no diagnostic for any of these. The layouts that it should have
followed are in the PTX ISA, under "Asynchronous Warpgroup Level Matrix Operation".
"""

import math
from collections.abc import Iterator

from explorer.hardware.model import WARPGROUP, WGMMA_DEPTH_BYTES, WGMMA_ROWS, Context
from explorer.hardware.tensor_map import read_descriptor, tile_of
from explorer.ir.tree import Op
from explorer.ir.types import TypeKind, format_sizes

_ROW_BYTES = 128
"""MLIR allows only the 128-byte swizzle."""


def warpgroup_store(op: Op, context: Context) -> Iterator[str]:
    (rows, columns), block = op.operand_types[0].shape, context.block
    if rows > WGMMA_ROWS and columns != 2 * WGMMA_ROWS:
        yield (
            f"it puts each 64-row tile of a {rows}x{columns} accumulator {columns // 2} rows below "
            "the last, not 64. It is right for 64 rows, and for 128 columns"
        )
    if block and math.prod(block) >= WARPGROUP:
        is_split = block[0] % WARPGROUP and math.prod(block[1:]) > 1
        if is_split or (block[0] > WARPGROUP and _is_unconditional(op)):
            yield (
                f"it takes the row from the thread's x alone, which in a block of "
                f"{format_sizes(block)} is not its place in its warpgroup. It is right for blocks "
                "of 128 along x, with further warpgroups along y"
            )


def _is_unconditional(op: Op) -> bool:
    outer = next(ancestor for ancestor in op.ancestors() if ancestor.name != "scf.for")
    return outer.is_function and len(outer.regions[0]) == 1


def warpgroup_product(op: Op, context: Context) -> Iterator[str]:
    yield from _steps(op)
    yield from _panels(op, context)


def _panels(op: Op, context: Context) -> Iterator[str]:
    """A transposed B that is wider than a row of the swizzle lies as panels, one after another."""
    made, tile = context.definitions.get(op.operands[1]), tile_of(op.operand_types[1])
    is_generated = made and made.name == "nvgpu.warpgroup.generate.descriptor"
    found = read_descriptor(made.operand_types[1]) if made and is_generated else None
    depth, columns = tile.shape
    is_split = "transposeB" in op.attributes and columns * tile.element.bits > 8 * _ROW_BYTES
    if found and is_split and (rows := found[0].box[0]) < depth:
        yield (
            f"it puts the {_ROW_BYTES}-byte panels of B {rows} rows apart, as in the tensor map's "
            f"box, though each has {depth}. It is right for a box of {depth} rows or more"
        )


def _steps(op: Op) -> Iterator[str]:
    tile = tile_of(op.operand_types[0])
    (rows, depth), bits = tile.shape, tile.element.bits
    if min(rows, depth) < 0:
        return
    step, whole = (8 * size // bits for size in (WGMMA_DEPTH_BYTES, _ROW_BYTES))
    if (rows, depth) == (WGMMA_ROWS, step):  # one instruction, so no descriptor moves
        return
    works = (
        f"It is right for one instruction, 64 rows by {step} deep, and for 16-bit tiles 64 deep "
        "with transposeB and without transposeA"
    )
    if depth % step:
        yield f"it leaves out the last {depth % step} of a depth of {depth}. {works}"
    elif "transposeB" not in op.attributes:
        yield f"it steps down B as if transposeB were set, not along its rows. {works}"
    elif "transposeA" in op.attributes:
        yield f"it steps along the rows of A as if transposeA were not set. {works}"
    elif depth != whole:
        yield f"it steps through the tiles as if their rows held {depth}, not {whole}. {works}"


def warp_product(op: Op, _: Context) -> Iterator[str]:
    if (element := op.operand_types[0].element).is_unsigned:
        yield f"it reads {element.text} as signed. It is right for signed and signless integers"


def packed_access(op: Op, context: Context) -> Iterator[str]:
    element, typed = op.operand_types[0].element, zip(op.operands, op.operand_types, strict=True)
    indices = (context.definitions.integer(name) for name, type_ in typed if type_.text == "index")
    if element.kind is TypeKind.SCALAR and element.bits < 8 and any(at != 0 for at in indices):
        yield (
            f"it moves packed {element.text}, but counts a byte for each in the address. It is "
            "right for elements of whole bytes, so view the buffer as i8"
        )
