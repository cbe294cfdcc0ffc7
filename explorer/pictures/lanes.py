"""The pictures of mma.sync and ldmatrix: which lane holds which element."""

import numpy as np

from explorer.hardware.fragments import MMA_SHAPES, Layout, ldmatrix_layout, mma_layouts
from explorer.hardware.model import WARP
from explorer.ir.attributes import integers, is_set
from explorer.ir.read.listed import ListedOp
from explorer.ir.types import TypeKind
from explorer.pictures.model import Fragment, Lanes


def _places(layout: Layout) -> tuple[tuple[tuple[int, int], ...], ...]:
    lanes = np.stack(layout, -1).reshape(WARP, -1, 2).tolist()
    return tuple(tuple(map(tuple, lane)) for lane in lanes)


def mma_sync(op: ListedOp) -> Lanes | None:
    sizes, types = integers(op, "mmaShape"), op.written_types
    if len(sizes) != 3 or len(types) != 4 or any(len(type_.shape) != 2 for type_ in types):
        return None
    m, n, k = sizes
    shape, element = f"m{m}n{n}k{k}", types[0].scalar
    known = MMA_SHAPES.get(element.lstrip("su"), ())
    title = f"mma.sync {shape}: one warp computes D = A \N{MULTIPLICATION SIGN} B + C"
    if shape not in known:
        others = f"; it has {', '.join(known)}" if known else ""
        warning = f"PTX has no mma of shape {shape} for {element}, so there is no layout{others}."
        return Lanes(title, (), warnings=(warning,))
    fragments = tuple(
        Fragment(role, name, type_.scalar, size, _places(layout), type_.shape[1])
        for role, name, type_, size, layout in zip(
            "ABC",
            map(op.name_of, op.operands),
            types,
            ((m, k), (k, n), (m, n)),
            mma_layouts(m, k, types[0].shape[1]),
            strict=False,
        )
    )
    notes = [f"The result D, {op.result_list}, is spread over the lanes as C is."]
    if element == "f32":
        notes.append("Tensor cores read A and B as tf32, with 10 bits of mantissa.")
    needs_flag = element == "f32" and not is_set(op, "tf32Enabled")
    warnings = ("MLIR lowers an mma.sync of f32 only with tf32Enabled.",) * needs_flag
    return Lanes(title, fragments, tuple(notes), warnings)


def ldmatrix(op: ListedOp) -> Lanes | None:
    types = [type_ for type_ in op.written_types if type_.kind is TypeKind.VECTOR]
    if not types or len(types[-1].shape) != 2:
        return None
    (count, width), element = types[-1].shape, types[-1].scalar
    is_transposed = is_set(op, "transpose")
    tiles = "one tile" if count == 1 else f"{count} tiles"
    title = (
        f"ldmatrix x{count}{', transposed' * is_transposed}: "
        f"one warp loads {tiles} of 8 rows from {op.name_of(op.operands[0])}"
    )
    if count not in (1, 2, 4) or width * types[-1].bits != 32:
        warning = "PTX loads 1, 2 or 4 tiles, each into a 32-bit register, so there is no layout."
        return Lanes(title, (), warnings=(warning,))
    places, name = _places(ldmatrix_layout(width, is_transposed)), op.result_list
    fragments = tuple(
        Fragment(f"Tile {tile}", name, element, (8, 4 * width), places, width, tile, 8 * tile)
        for tile in range(count)
    )
    notes = [
        "A row is 16 bytes of shared memory. It starts at the indices of the lane to its left."
    ]
    if count < 4:
        notes.append(f"The indices of lanes {8 * count} to 31 choose no row.")
    if is_transposed:
        notes.append("Transposed, a lane takes two neighbours in a column, not in a row.")
    return Lanes(title, fragments, tuple(notes))
