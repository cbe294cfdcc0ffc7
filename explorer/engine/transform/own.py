"""Run those of our passes that are only a few transform ops."""

import contextlib
from collections.abc import Iterator

from explorer.engine import handover
from explorer.engine.builtin import actions, mlir
from explorer.engine.builtin.mlir import Op, ir
from explorer.ir.pipeline import Pass
from explorer.passes import CATALOGUE

_HIDDEN = "explorer_hidden."
_LDMATRIX, _ALONG_M = "nvgpu.ldmatrix", [0, 2, 1, 3]


def run(pass_: Pass, verify: bool, top: Op) -> None:
    info = CATALOGUE[pass_.name]
    ops = (op for root in mlir.nested(top, pass_.anchors) for op in mlir.walk(root))
    for op in [op for op in ops if op.name in info.runs_on]:
        if any(inner.name.startswith(info.triggers) for inner in mlir.walk(op)):
            if "to_mma" in info.script:
                _to_mma(op, info.script)
            else:
                mlir.apply_script(op, info.script)
            if verify:
                op.verify()


def _to_mma(root: Op, script: str) -> None:
    written = set(mlir.find(root, _LDMATRIX))
    with _hiding(root, "use_mma_sync" in script):
        mlir.apply_script(root, script)
    for op in mlir.find(root, _LDMATRIX):
        if op not in written and op.attributes["transpose"].value:
            _reorder_tiles(op)


def _reorder_tiles(load: Op) -> None:
    """MLIR loads the four tiles of a transposed A along k first, and mma.sync wants m first."""
    if load.attributes["numTiles"].value != len(_ALONG_M):
        return
    uses = [(use.owner, use.operand_number) for use in load.result.uses]
    shuffle = ir.Operation.create(
        "vector.shuffle",
        results=[load.result.type],
        operands=[load.result] * 2,
        attributes={"mask": ir.DenseI64ArrayAttr.get(_ALONG_M)},
        loc=load.location,
        ip=ir.InsertionPoint.after(load),
    )
    for user, index in uses:
        user.operands[index] = shuffle.result


def _is_misread(op: Op, is_mma_sync: bool) -> bool:
    """By the conversions, which fail on an `arith.addi` of indices, and take every contraction for
    a sum. That to mma.sync also takes every read for one of whole rows or columns."""
    if op.name == "vector.contract":
        return str(op.attributes["kind"]) != "#vector.kind<add>"
    if op.name == "vector.transfer_read" and is_mma_sync:
        map_ = op.attributes["permutation_map"].value
        dimensions = [each.position for each in map_.results if isinstance(each, ir.AffineDimExpr)]
        return len(map_.results) == 2 and (len(dimensions) < 2 or map_.n_dims - 1 not in dimensions)
    is_scalar = not any(isinstance(type_, ir.VectorType) for type_ in op.results.types)
    return op.name.startswith("arith.") and bool(len(op.operands)) and is_scalar


@contextlib.contextmanager
def _hiding(root: Op, is_mma_sync: bool) -> Iterator[None]:
    """Vectors that meet a hidden op stay as they are. The IR is not the user's meanwhile, so no one
    else may watch the patterns."""
    for op in mlir.walk(root):
        if _is_misread(op, is_mma_sync):
            handover.recast(ir, op, _HIDDEN + op.name, mlir.attributes_of(op))
    try:
        with actions.last_match(root.context):
            yield
    finally:
        for op in [op for op in mlir.walk(root) if op.name.startswith(_HIDDEN)]:
            handover.recast(ir, op, op.name.removeprefix(_HIDDEN), mlir.attributes_of(op))
