"""The pictures of mma.sync and ldmatrix: which lane holds which element."""

import re

import numpy as np

from explorer.hardware.fragments import Layout, ldmatrix_layout, mma_layouts
from explorer.ir.lines import Line
from explorer.ir.types import type_of
from explorer.pictures.model import Fragment, Lanes
from explorer.pictures.reader import Reader, operands, result_name

# The shapes that PTX has for each type of A. MLIR's verifier passes any multiple of 8x8.
_SHAPES = {
    "f16": ("m16n8k8", "m16n8k16"),
    "bf16": ("m16n8k8", "m16n8k16"),
    "f32": ("m16n8k4", "m16n8k8"),
    "f64": ("m8n8k4", "m16n8k4", "m16n8k8", "m16n8k16"),
    "i8": ("m8n8k16", "m16n8k16", "m16n8k32"),
    "i4": ("m8n8k32", "m16n8k32", "m16n8k64"),
}


def _places(layout: Layout) -> tuple[tuple[tuple[int, int], ...], ...]:
    lanes = np.stack(layout, -1).reshape(32, -1, 2).tolist()
    return tuple(tuple(map(tuple, lane)) for lane in lanes)


def mma_sync(reader: Reader, line: Line) -> Lanes | None:
    sizes = re.findall(r"\d+", reader.attribute(line, "mmaShape"))
    types = [type_of(one) for one in reader.types(line, "vector<")]
    if len(sizes) != 3 or len(types) != 4 or any(len(one.shape) != 2 for one in types):
        return None
    m, n, k = map(int, sizes)
    shape, element = f"m{m}n{n}k{k}", types[0].scalar
    known = _SHAPES.get(element.lstrip("su"), ())
    title = f"mma.sync {shape}: one warp computes D = A \N{MULTIPLICATION SIGN} B + C"
    if shape not in known:
        others = f"; it has {', '.join(known)}" if known else ""
        warning = f"PTX has no mma of shape {shape} for {element}, so there is no layout{others}."
        return Lanes(title, (), warnings=(warning,))
    fragments = tuple(
        Fragment(role, name, type_.scalar, size, _places(layout), type_.shape[1])
        for role, (_, name), type_, size, layout in zip(
            "ABC",
            operands(line),
            types,
            ((m, k), (k, n), (m, n)),
            mma_layouts(m, k, types[0].shape[1]),
            strict=False,
        )
    )
    notes = [f"The result D, {result_name(line)}, is spread over the lanes as C is."]
    if element == "f32":
        notes.append("Tensor cores read A and B as tf32, with 10 bits of mantissa.")
    needs_flag = element == "f32" and not reader.attribute(line, "tf32Enabled")
    warnings = ("MLIR lowers an mma.sync of f32 only with tf32Enabled.",) * needs_flag
    return Lanes(title, fragments, tuple(notes), warnings)


def ldmatrix(reader: Reader, line: Line) -> Lanes | None:
    types = [type_of(one) for one in reader.types(line, "vector<")]
    if not types or len(types[-1].shape) != 2:
        return None
    (count, width), element = types[-1].shape, types[-1].scalar
    is_transposed = reader.attribute(line, "transpose") == "true"
    tiles = "one tile" if count == 1 else f"{count} tiles"
    title = (
        f"ldmatrix x{count}{', transposed' * is_transposed}: "
        f"one warp loads {tiles} of 8 rows from {operands(line)[0][1]}"
    )
    if count not in (1, 2, 4) or width * types[-1].bits != 32:
        warning = "PTX loads 1, 2 or 4 tiles, each into a 32-bit register, so there is no layout."
        return Lanes(title, (), warnings=(warning,))
    places, name = _places(ldmatrix_layout(width, is_transposed)), result_name(line)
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
