"""The pass `coopmatrix-nv-to-khr`. Types flow through a whole module, so it is one rewrite."""

import re
from typing import ClassVar

from xdsl.ir import Operation, SSAValue

from explorer.dialects.coopmatrix import LengthOp, LoadOp, MulAddOp, StoreOp, matrix_of
from explorer.dialects.opaque import constant_text, name_of, opaque, text
from explorer.ir.trace import StepKind
from explorer.rules.matrix_uses import NV_MATRIX, Uses, signature, symbol
from explorer.rules.rule import Changes, RefusalError, Rule

_KHR = "spirv.KHR.CooperativeMatrix"
_REQUIREMENTS = {
    "CooperativeMatrixNV": "CooperativeMatrixKHR",
    "SPV_NV_cooperative_matrix": "SPV_KHR_cooperative_matrix",
}
_SIGNS = ("ASigned", "BSigned", "CSigned|ResultSigned")


class NvToKhr(Rule):
    name = "nv-to-khr"
    equation = "NV matrix -> KHR matrix, with the use that its MulAdds imply"
    ops = ("builtin.module",)
    reasons: ClassVar = {"none": "there is no NV matrix"}
    kind = StepKind.PATTERN

    def apply(self, op: Operation, changes: Changes) -> str | None:
        ops = list(op.walk())
        values = [
            value for one in ops for value in _values(one) if NV_MATRIX.search(text(value.type))
        ]
        mentions = any(
            re.search(r"NV\.coopmatrix|MatrixNV", text(a))
            for one in ops
            for a in one.attributes.values()
        )
        if op.parent or not (values or mentions):
            return "none"
        uses = Uses.infer(op)
        layouts = {one: _layout(one) for one in ops if isinstance(one, LoadOp | StoreOp)}
        lengths = {one: _length_type(one, values, uses) for one in ops if isinstance(one, LengthOp)}
        types = {value: uses.converted(text(value.type), value) for value in values}
        changes.retyped |= types
        for one in ops:
            _convert_attributes(one, uses, changes)
        for one in ops:
            results = [types.get(result, "i32") for result in one.results]
            if isinstance(one, LoadOp | StoreOp):
                kind = "Load" if isinstance(one, LoadOp) else "Store"
                new = opaque(_KHR + kind, list(one.operands[:-1]), results, **layouts[one])
            elif isinstance(one, MulAddOp):
                new = opaque(f"{_KHR}MulAdd", list(one.operands), results, **_signs(one))
            elif isinstance(one, LengthOp):
                new = opaque(f"{_KHR}Length", [], results, cooperative_matrix_type=lengths[one])
            else:
                continue
            changes.replace(one, new)
        return None


def _values(op: Operation) -> list[SSAValue]:
    return [*op.results, *(one for r in op.regions for block in r.blocks for one in block.args)]


def _layout(op: LoadOp | StoreOp) -> dict[str, str]:
    layout = {"true": "ColumnMajor", "false": "RowMajor"}.get(constant_text(op.column_major) or "")
    if layout is None:
        raise RefusalError(op, "columnmajor is not a constant, and a KHR matrix's layout must be")
    attributes = {"matrix_layout": f"#spirv.coop_matrix_layout_khr<{layout}>"}
    for old, new in (("memory_access", "memory_operand"), ("alignment", "alignment")):
        if old in op.attributes:
            attributes[new] = text(op.attributes[old])
    return attributes


def _signs(op: MulAddOp) -> dict[str, str]:
    """In NV the element type tells the sign, and only `si` is signed. In KHR, flags tell it."""
    matrices = [matrix_of(operand.type) for operand in op.operands]
    flags = [
        sign for sign, m in zip(_SIGNS, matrices, strict=True) if m and m.element.startswith("si")
    ]
    attribute = f"#spirv.cooperative_matrix_operands_khr<{'|'.join(flags)}>"
    return {"matrix_operands": attribute} if flags else {}


def _length_type(op: LengthOp, values: list[SSAValue], uses: Uses) -> str:
    type_ = text(op.attributes["cooperative_matrix_type"])
    found = sorted({uses.converted(type_, one) for one in values if type_ in text(one.type)})
    if len(found) > 1 and op.length.first_use:
        raise RefusalError(op, "matrices of this type have several uses, whose lengths may differ")
    return found[0] if found else uses.converted(type_, op.length)


def _convert_attributes(op: Operation, uses: Uses, changes: Changes) -> None:
    for key, attribute in op.attributes.items():
        written = text(attribute)
        if key == "function_type":
            inputs, results = (
                ", ".join(uses.converted(one, (symbol(op), side, i)) for i, one in enumerate(types))
                for side, types in zip(("in", "out"), signature(op), strict=True)
            )
            written = f"({inputs}) -> ({results})" if NV_MATRIX.search(written) else written
        elif name_of(op) == "spirv.GlobalVariable":
            written = uses.converted(written, (symbol(op), "out", 0))
        elif key == "value" and op.results:
            written = uses.converted(written, op.results[0])
        elif key in ("vce_triple", "spirv.target_env"):
            for old, new in _REQUIREMENTS.items():
                written = (
                    re.sub(f", {old}|{old}, ", "", written)
                    if new in written
                    else written.replace(old, new)
                )
        changes.set_attribute(op, key, written)


RULES = (NvToKhr(),)
