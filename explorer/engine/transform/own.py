"""Run those of our passes that are only a few transform ops."""

import contextlib
from collections.abc import Iterator

from explorer.engine import handover
from explorer.engine.builtin import actions, mlir
from explorer.engine.builtin.mlir import Op, ir
from explorer.ir.pipeline import Pass
from explorer.passes import CATALOGUE

_HIDDEN = "explorer_hidden."


def run(pass_: Pass, verify: bool, top: Op) -> None:
    info = CATALOGUE[pass_.name]
    ops = (op for root in mlir.nested(top, pass_.anchors) for op in mlir.walk(root))
    for op in [op for op in ops if op.name in info.runs_on]:
        if any(inner.name.startswith(info.triggers) for inner in mlir.walk(op)):
            with _without_scalars(op) if "to_mma" in info.script else contextlib.nullcontext():
                mlir.apply_script(op, info.script)
            if verify:
                op.verify()


@contextlib.contextmanager
def _without_scalars(root: Op) -> Iterator[None]:
    """The conversions to MMA ops take an `arith.addi` of indices for one of matrices, and fail.
    The IR is not the user's meanwhile, so no one else may watch the patterns."""
    for op in mlir.walk(root):
        is_scalar = not any(isinstance(type_, ir.VectorType) for type_ in op.results.types)
        if op.name.startswith("arith.") and len(op.operands) and is_scalar:
            handover.recast(ir, op, _HIDDEN + op.name, mlir.attributes_of(op))
    try:
        with actions.last_match(root.context):
            yield
    finally:
        for op in [op for op in mlir.walk(root) if op.name.startswith(_HIDDEN)]:
            handover.recast(ir, op, op.name.removeprefix(_HIDDEN), mlir.attributes_of(op))
