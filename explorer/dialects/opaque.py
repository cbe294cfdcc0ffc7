"""MLIR's types, attributes and ops as xDSL carries them: unread.

xDSL's own parser changes some constants (minus infinity, -0.0, NaN payloads), and its own dialects
reject valid MLIR. So a type or an attribute is the text that MLIR printed.
"""

from xdsl.ir import Attribute, Data, Operation, SSAValue, TypeAttribute
from xdsl.irdl import (
    IRDLOperation,
    irdl_attr_definition,
    irdl_op_definition,
    prop_def,
    var_operand_def,
    var_region_def,
    var_result_def,
    var_successor_def,
)
from xdsl.parser import AttrParser
from xdsl.printer import Printer

from explorer.ir.lexer import is_constant_op


@irdl_attr_definition
class Text(Data[str], TypeAttribute):
    name = "mlir.text"

    @classmethod
    def parse_parameter(cls, parser: AttrParser) -> str:
        with parser.in_angle_brackets():
            return parser.parse_str_literal()

    def print_parameter(self, printer: Printer) -> None:
        with printer.in_angle_brackets():
            printer.print_string_literal(self.data)


@irdl_op_definition
class OpaqueOp(IRDLOperation):
    """Any op that has no class of its own here."""

    name = "mlir.op"

    mlir_name = prop_def(Text)
    inputs = var_operand_def()
    outputs = var_result_def()
    bodies = var_region_def()
    targets = var_successor_def()


def name_of(op: Operation) -> str:
    return op.mlir_name.data if isinstance(op, OpaqueOp) else op.name


def text(attribute: Attribute | None) -> str:
    return attribute.data if isinstance(attribute, Text) else ""


def literal(value: SSAValue) -> str:
    """Of a constant, or of each element of a splat, as MLIR prints it. Empty for other values."""
    if not (isinstance(op := value.owner, Operation) and is_constant_op(name_of(op))):
        return ""
    written = text(op.attributes.get("value")).partition(" : ")[0]
    return written.removeprefix("dense<").removesuffix(">")
