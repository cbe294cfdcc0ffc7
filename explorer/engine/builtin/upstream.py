"""Turn our own forms back into IR that upstream MLIR reads."""

from explorer.engine.bridge import rule_driver
from explorer.engine.builtin import mlir
from explorer.engine.builtin.mlir import Op, ir
from explorer.engine.builtin.parse import Parsed
from explorer.errors import InputError
from explorer.hardware.tensor_map import BOX, DYNAMIC
from explorer.intake.disguise import RCP_MODE, restored, why_masked
from explorer.ir.pipeline import Pass
from explorer.ir.trace import Finding

_TO_KHR = Pass("coopmatrix-nv-to-khr")
_VERIFIED_USES = ("nvgpu.tma.async.", "nvgpu.tma.create.", "nvgpu.warpgroup.generate.")


def convert_own_forms(parsed: Parsed, has_new_boxes: bool = False) -> None:
    """Static sizes become operands again, as MLIR lowers a box without them to garbage."""
    if not (parsed.is_disguised or has_new_boxes):
        return
    for op in mlir.find(parsed.top, "nvgpu.tma.create.descriptor"):
        if BOX in op.attributes:
            _restore_box(op)
    if rule_driver.has_work(_TO_KHR, restored(mlir.printed(parsed.top))):
        rule_driver.run_whole(parsed.top, _TO_KHR, parsed.place)


def _restore_box(op: Op) -> None:
    tensor, *dynamic = op.operands
    index = ir.IndexType.get()
    with ir.InsertionPoint(op), op.location:

        def constant(size: int) -> object:
            value = {"value": ir.IntegerAttr.get(index, size)}
            return ir.Operation.create("arith.constant", results=[index], attributes=value).result

        sizes = [dynamic.pop(0) if n == DYNAMIC else constant(n) for n in op.attributes[BOX]]
        attributes = {key: op.attributes[key] for key in op.attributes if key != BOX}
        new = ir.Operation.create(op.name, [op.result.type], [tensor, *sizes], attributes)
    op.result.replace_all_uses_with(new.result)
    op.erase()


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
