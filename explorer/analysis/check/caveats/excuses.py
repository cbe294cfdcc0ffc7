"""Why runs that differ may be no fault of the step."""

from collections.abc import Sequence

import numpy as np

from explorer.analysis.check.compare import Difference
from explorer.analysis.check.execution import Execution, Leeway
from explorer.analysis.check.version import Version
from explorer.evaluate.ops.float_controls import liberties_of
from explorer.ir.tree import Op

_SPECULATABLE = "tensor.", "memref.subview", "memref.cast", "memref.expand_shape", "memref.view"
"""MLIR declares these free of undefined behaviour, though their lowerings are not."""


def has_vulkans_floats(version: Version) -> bool:
    return any(map(liberties_of, version.ops))


def _narrowings(version: Version) -> int:
    """A branch is lowered alike for all targets, so a cast for it states no width."""
    selectors = {op.operands[0] for op in version.ops if op.successors and op.operands}
    return sum(
        {op.operand_types[0].scalar, op.types[0].scalar} == {"index", "i32"}
        for op in version.ops
        if "cast" in op.name and op.operands and op.results and op.results[0] not in selectors
    )


def _on_indices(version: Version) -> int:
    return sum(any(type_.scalar == "index" for type_ in op.types) for op in version.ops)


def leeways(root: str, before: Version, after: Version) -> list[Leeway]:
    """What the step may count on, from the least. Only a whole pass may pick an index's width."""
    found = [Leeway.NONE]
    if has_vulkans_floats(before) or has_vulkans_floats(after):
        found += [Leeway.SPECIAL_FLOATS, Leeway.SPECIAL_FLOATS | Leeway.REARRANGING]
    is_to_spirv = any(op.name.startswith("spirv.") for op in after.ops)
    is_narrowed = _narrowings(after) > _narrowings(before)
    if not root and (is_narrowed or (is_to_spirv and _on_indices(after) < _on_indices(before))):
        found += [own | Leeway.NARROW_INDEX for own in found]
    return found[1:]


def in_words(leeway: Leeway) -> str:
    found = ["an index fits in 32 bits"] * (Leeway.NARROW_INDEX in leeway)
    if Leeway.REARRANGING in leeway:
        found.append("floats may be rearranged, as in Vulkan")
    elif Leeway.SPECIAL_FLOATS in leeway:
        found.append("subnormals, signed zeros, infinities and NaNs may be lost, as in Vulkan")
    return " and ".join(found)


def _depth(op: Op) -> int:
    return sum(1 for _ in op.ancestors())


def speculated(found: Sequence[Difference], before: Version, after: Execution) -> Op | None:
    """An op that has left its loop or branch, if all that differs is that such ops fail."""
    lanes, culprit = np.any([difference.lanes for difference in found], 0), None
    for failing, op, _ in after.faults:
        same = (own for own in before.ops if (own.name, own.signature) == (op.name, op.signature))
        is_hoisted = op.name.startswith(_SPECULATABLE) and any(
            _depth(own) > _depth(op) for own in same
        )
        if is_hoisted and (lanes & failing).any():
            lanes, culprit = lanes & ~failing, culprit or op
    return None if lanes.any() else culprit
