"""Where MLIR lowers a valid op to NVVM that computes something else.

Its passes give no diagnostic for any of these. The layouts that the warpgroup ops should have
followed are in the PTX ISA, under "Asynchronous Warpgroup Level Matrix Operation".
"""

import itertools
import math
from collections.abc import Iterator

from explorer.hardware.model import WARP, WARPGROUP, WGMMA_DEPTH_BYTES, WGMMA_ROWS, Context
from explorer.hardware.tensor_map import read_descriptor, tile_of
from explorer.ir.attributes import word
from explorer.ir.tree import Op
from explorer.ir.types import TypeKind, format_sizes

_ROW_BYTES = 128
"""MLIR allows only the 128-byte swizzle."""
_MAY_WAIT = ("barrier", "all_reduce", "cluster.wait", "call", "inline_")
"""In the names of ops that may hold a warp back until the others come."""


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


def block_reduction(op: Op, context: Context) -> Iterator[str]:
    """A loop of unknown length may run once, and is left to a run."""
    loop = op.parent
    if not loop or loop.name != "scf.for" or math.prod(context.block) <= WARP:
        return
    start, end, step = map(context.definitions.integer, loop.operands[:3])
    if start is None or end is None or not step or end - start <= step:
        return
    others = (other.name for other in loop.walk() if other is not op)
    if not any(part in name for name in others for part in _MAY_WAIT):
        yield (
            "no barrier follows its last read of shared memory, so the next iteration overwrites "
            "the result while other warps still read it. It is right with a gpu.barrier in the loop"
        )


def shuffle(op: Op, context: Context) -> Iterator[str]:
    offset, width = map(context.definitions.integer, op.operands[1:])
    if word(op, "mode") == "up" and width and offset and 0 < offset < width < WARP:
        yield (
            f"with a width of {width}, it reads no lane below {WARP - width}. It is right for a "
            f"width of {WARP}"
        )


def printed_values(op: Op, _: Context) -> Iterator[str]:
    """One narrow value alone has its place, and MLIR does not say how it is widened."""
    shown = op.operand_types[: op.attributes["format"].replace("%%", "").count("%")]
    narrow = [type_.text if not type_.is_float and type_.bits < 32 else "" for type_ in shown]
    pair = next(filter(all, itertools.pairwise(narrow)), None)
    if pair and _is_on_device(op):
        yield (
            f"it packs an {pair[0]} and an {pair[1]} side by side, where printf takes 4 bytes for "
            "each. It is right for integers of 32 bits or more, so extend them"
        )


def vector_access(op: Op, context: Context) -> Iterator[str]:
    """Vectors that are only read as they were written do no harm."""
    at = int(op.name == "vector.store")
    base, element = op.operands[at], op.operand_types[at].element
    if element.kind is not TypeKind.SCALAR or element.bits >= 8 or not _is_on_device(op):
        return
    function, shape = op.function, (op.operand_types if at else op.types)[0].shape
    if not (function and shape and shape[-1] > 1):
        return
    is_alone = context.is_alone and not {"gpu.kernel", "kernel"}.isdisjoint(function.attributes)
    is_given = is_alone and element.bits == 1 and base in function.parameters
    scalar = (other for other in function.walk() if other.name in ("memref.load", "memref.store"))
    if is_given or any(base in other.operands for other in scalar):
        yield (
            f"it packs {shape[-1]} elements of {element.text} together, where the memref has a "
            "byte for each. It is right for elements of whole bytes, so use i8"
        )


def _is_on_device(op: Op) -> bool:
    return any(outer.name in ("gpu.func", "gpu.launch") for outer in op.ancestors())
