"""Turn our own forms back into IR that upstream MLIR reads."""

from explorer.engine.bridge import rule_driver
from explorer.engine.builtin import mlir
from explorer.engine.builtin.mlir import Op
from explorer.engine.builtin.parse import Parsed
from explorer.engine.fixups import Placer
from explorer.engine.fixups.nvvm import restore_boxes
from explorer.errors import InputError
from explorer.hardware.tensor_map import BOX
from explorer.intake.disguise import RCP_MODE, restored, why_masked
from explorer.ir.pipeline import Pass
from explorer.ir.trace import Finding

_TO_KHR = Pass("coopmatrix-nv-to-khr")
_VERIFIED_USES = ("nvgpu.tma.async.", "nvgpu.tma.create.", "nvgpu.warpgroup.generate.")


def convert_own_forms(parsed: Parsed, has_new_boxes: bool = False) -> None:
    """Static sizes become operands again, as MLIR lowers a box without them to garbage."""
    if not (parsed.is_disguised or has_new_boxes):
        return
    list(restore_boxes(parsed.top, parsed.place))
    if rule_driver.has_work(_TO_KHR, restored(mlir.printed(parsed.top))):
        rule_driver.run_whole(parsed.top, _TO_KHR, parsed.place)


def refuse_wrong_lowering(top: Op, pass_: Pass, place: Placer) -> None:
    """MLIR cannot see our own forms, and would lower the ops as if they had none."""
    roots = mlir.nested(top, pass_.anchors) if pass_.name == "convert-nvgpu-to-nvvm" else ()
    for op in (op for root in roots for op in mlir.walk(root) if op.name.startswith("nvgpu.")):
        if BOX in op.attributes:
            message = "MLIR lowers a box with static sizes wrongly; run nvgpu-restore-boxes first"
            raise InputError(message, *place(op.location))
        if RCP_MODE in op.attributes:
            mode = op.attributes[RCP_MODE].value
            message = f"nvgpu.rcp with `{mode}` cannot be lowered; MLIR lowers only `approx, ftz`"
            raise InputError(message, *place(op.location))


def rejections(parsed: Parsed) -> list[Finding]:
    """Where upstream's verifier refuses what is accepted here."""
    found = []
    for op in mlir.walk(parsed.top) if parsed.is_disguised else ():
        reasons = []
        if RCP_MODE in op.attributes:
            mode = op.attributes[RCP_MODE].value
            reasons.append(f"nvgpu.rcp with `{mode}`: it supports only `approx, ftz`")
        elif op.name.startswith(_VERIFIED_USES):
            types = (str(value.type) for value in (*op.operands, *op.results))
            reasons += [f"this descriptor: {why}" for why in filter(None, map(why_masked, types))]
        line, column = parsed.place(op.location)
        found += [Finding("warning", f"upstream MLIR rejects {r}", line, column) for r in reasons]
    return found


def upstream_text(parsed: Parsed) -> str:
    if refused := rejections(parsed):
        raise InputError(refused[0].message, refused[0].line, refused[0].column)
    convert_own_forms(parsed, has_new_boxes=True)
    return restored(mlir.printed(parsed.top))
