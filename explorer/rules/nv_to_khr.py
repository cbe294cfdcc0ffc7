"""The pass `coopmatrix-nv-to-khr`. Types flow through a whole module, so it is one rewrite."""

from typing import ClassVar

from xdsl.ir import Operation, SSAValue

from explorer.dialects.coopmatrix import NV_MATRIX, LengthOp, LoadOp, MulAddOp, StoreOp, matrix_of
from explorer.dialects.opaque import literal, name_of, text
from explorer.ir.attributes import Vce, vce_in
from explorer.ir.lexer import replace_terms
from explorer.ir.trace import StepKind
from explorer.ir.types import function_types, written_type
from explorer.rules.matrix_uses import Uses, holds_nv, symbol
from explorer.rules.rule import Changes, RefusalError, Rule
from explorer.rules.terms import make_op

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
        values = [value for inner in ops for value in _values(inner) if holds_nv(value)]
        written = " ".join(text(held) for inner in ops for held in inner.attributes.values())
        if op.parent or not (values or NV_MATRIX in written or "MatrixNV" in written):
            return "none"
        uses = Uses.infer(op)
        changes.retyped |= {value: uses.converted(text(value.type), value) for value in values}
        # All that can be refused is worked out before anything changes.
        khr_ops = {inner: form for inner in ops if (form := _khr_form(inner, values, uses))}
        for inner in ops:
            _convert_attributes(inner, uses, changes)
        for old, (count, attributes) in khr_ops.items():
            types = [changes.retyped.get(result, "i32") for result in old.results]
            name = old.name.replace(".NV.", ".KHR.")
            changes.replace(old, make_op(name, old.operands[:count], types, **attributes))
        return None


def _values(op: Operation) -> list[SSAValue]:
    return [*op.results, *(arg for region in op.regions for b in region.blocks for arg in b.args)]


def _khr_form(
    op: Operation, values: list[SSAValue], uses: Uses
) -> tuple[int, dict[str, str]] | None:
    """How many of an NV op's operands the KHR op keeps, and its attributes."""
    if isinstance(op, LoadOp | StoreOp):
        return len(op.operands) - 1, _layout(op)
    if isinstance(op, LengthOp):
        return 0, {"cooperative_matrix_type": _length_type(op, values, uses)}
    return (3, _signs(op)) if isinstance(op, MulAddOp) else None


def _layout(op: LoadOp | StoreOp) -> dict[str, str]:
    layout = {"true": "ColumnMajor", "false": "RowMajor"}.get(literal(op.column_major))
    if layout is None:
        raise RefusalError(op, "columnmajor is not a constant, and a KHR matrix's layout must be")
    attributes = {"matrix_layout": f"#spirv.coop_matrix_layout_khr<{layout}>"}
    for old, new in (("memory_access", "memory_operand"), ("alignment", "alignment")):
        if old in op.attributes:
            attributes[new] = text(op.attributes[old])
    return attributes


def _signs(op: MulAddOp) -> dict[str, str]:
    """In NV the element type tells the sign, and only `si` is signed. In KHR, flags tell it."""
    pairs = zip(_SIGNS, map(matrix_of, op.operand_types), strict=True)
    flags = [sign for sign, matrix in pairs if matrix and matrix.scalar.startswith("si")]
    attribute = f"#spirv.cooperative_matrix_operands_khr<{'|'.join(flags)}>"
    return {"matrix_operands": attribute} if flags else {}


def _length_type(op: LengthOp, values: list[SSAValue], uses: Uses) -> str:
    type_ = text(op.attributes["cooperative_matrix_type"])
    found = sorted({uses.converted(type_, value) for value in values if type_ in text(value.type)})
    if len(found) > 1 and op.length.first_use:
        raise RefusalError(op, "matrices of this type have several uses, whose lengths may differ")
    return found[0] if found else uses.converted(type_, op.length)


def _convert_attributes(op: Operation, uses: Uses, changes: Changes) -> None:
    for key, attribute in op.attributes.items():
        written = text(attribute)
        if key == "function_type" and NV_MATRIX in written:
            sides = zip(("in", "out"), function_types(written, written_type), strict=True)
            inputs, results = (
                [uses.converted(type_.text, (symbol(op), side, i)) for i, type_ in enumerate(types)]
                for side, types in sides
            )
            written = f"({', '.join(inputs)}) -> ({', '.join(results)})"
        elif name_of(op) == "spirv.GlobalVariable":
            written = uses.converted(written, (symbol(op), "out", 0))
        elif key == "value" and op.results:
            written = uses.converted(written, op.results[0])
        elif key in ("vce_triple", "spirv.target_env"):
            written = replace_terms(written, "#spirv.vce", _requirements)
        changes.set_attribute(op, key, written)


def _requirements(written: str) -> str:
    if not (vce := vce_in(written)):
        return written
    lists = ([_REQUIREMENTS.get(name, name) for name in names] for names in vce[1:])
    return str(Vce(vce.version, *lists))


RULES = (NvToKhr(),)
