"""Where MLIR lowers a valid nvgpu op to code that computes something else.

`convert-nvgpu-to-nvvm` gives no diagnostic for any of these. The layouts that it should have
followed are in the PTX ISA, under "Asynchronous Warpgroup Level Matrix Operation".
"""

import math
import re
from collections.abc import Callable, Iterator
from typing import Any

from explorer.compile.gpu_kernels import known_sizes
from explorer.engine.builtin import mlir
from explorer.engine.builtin.mlir import Op, ir
from explorer.engine.builtin.parse import Parsed
from explorer.ir.trace import Finding
from explorer.ir.types import format_sizes
from explorer.kernels.kernel import Dim3
from explorer.linter.barriers import constant

_WARPGROUP, _TILE_ROWS = 128, 64
_STEP_BYTES, _ROW_BYTES = 32, 128
"""One wgmma is 32 bytes deep, and MLIR allows only the 128-byte swizzle."""


def _tile(value: Any) -> tuple[int, int, int]:
    """Rows, columns and bits of the memref or the vector in a warpgroup's type."""
    rows, columns, bits = re.findall(r"<(\d+)x(\d+)x\D+(\d+)", str(value.type))[0]
    return int(rows), int(columns), int(bits)


def _store(op: Op, block: Dim3 | None) -> Iterator[str]:
    rows, columns, _ = _tile(op.operands[0])
    if rows > _TILE_ROWS and columns != 2 * _TILE_ROWS:
        yield (
            f"it puts each 64-row tile of a {rows}x{columns} accumulator {columns // 2} rows below "
            "the last, not 64. It is right for 64 rows, and for 128 columns"
        )
    if block and math.prod(block) >= _WARPGROUP:
        is_split = block[0] % _WARPGROUP and math.prod(block[1:]) > 1
        if is_split or (block[0] > _WARPGROUP and _is_unconditional(op)):
            yield (
                f"it takes the row from the thread's x alone, which in a block of "
                f"{format_sizes(block)} is not its place in its warpgroup. It is right for blocks "
                "of 128 along x, with further warpgroups along y"
            )


def _is_unconditional(op: Op) -> bool:
    while (op := op.parent).name == "scf.for":
        pass
    return op.name.endswith(".func") and len(op.regions[0].blocks) == 1


def _product(op: Op, _: Dim3 | None) -> Iterator[str]:
    rows, depth, bits = _tile(op.operands[0])
    step, whole = (8 * size // bits for size in (_STEP_BYTES, _ROW_BYTES))
    if (rows, depth) == (_TILE_ROWS, step):  # one instruction, so no descriptor moves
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


def _warp_product(op: Op, _: Dim3 | None) -> Iterator[str]:
    element = op.operands[0].type.element_type
    if isinstance(element, ir.IntegerType) and element.is_unsigned:
        yield f"it reads {element} as signed. It is right for signed and signless integers"


def _packed_access(op: Op, _: Dim3 | None) -> Iterator[str]:
    element = op.operands[0].type.element_type
    indices = (value for value in op.operands if str(value.type) == "index")
    if getattr(element, "width", 8) < 8 and any(constant(index) != 0 for index in indices):
        yield (
            f"it moves packed {element}, but counts a byte for each in the address. It is right "
            "for elements of whole bytes, so view the buffer as i8"
        )


_FAULTS: dict[str, Callable[[Op, Dim3 | None], Iterator[str]]] = {
    "nvgpu.warpgroup.mma.store": _store,
    "nvgpu.warpgroup.mma": _product,
    "nvgpu.mma.sync": _warp_product,
    "nvgpu.mma.sp.sync": _warp_product,
    "nvgpu.device_async_copy": _packed_access,
    "nvgpu.ldmatrix": _packed_access,
}


def lowering_faults(parsed: Parsed, top: Op, block: Dim3 | None) -> list[Finding]:
    """`block` is the launch's, if it has one."""
    return [
        Finding("error", f"MLIR lowers this {op.name} wrongly: {fault}", *parsed.place(op.location))
        for op in (mlir.walk(top) if "nvgpu" in parsed.text else ())
        if op.name in _FAULTS
        for fault in _FAULTS[op.name](op, block or _stated_block(op))
    ]


def _stated_block(op: Op) -> Dim3 | None:
    while op is not None and not op.name.endswith(".func"):
        op = op.parent
    return None if op is None else known_sizes(op, "block")
