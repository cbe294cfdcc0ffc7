"""Read and make ops, for a user's rules. Types and attributes are text, as MLIR prints them."""

import math
from collections.abc import Sequence

from xdsl.ir import Operation, SSAValue

from explorer.dialects.opaque import OpaqueOp, Text, literal, name_of, text
from explorer.ir import floats
from explorer.ir.lexer import numbers
from explorer.ir.types import NoSemanticsError, Type, TypeKind, written_type

_CONSTANTS = {"arith": "arith.constant", "spirv": "spirv.Constant", "index": "index.constant"}


def type_of(value: SSAValue | Operation) -> str:
    """The type of a value, or of an op's one result: `vector<4xf32>`."""
    return text(SSAValue.get(value).type)


def attribute_of(op: Operation, name: str) -> str | None:
    """An attribute as the generic form has it: `2 : i64`."""
    return text(op.attributes.get(name)) or None


def maker_of(value: SSAValue, name: str | None = None) -> Operation | None:
    """The op that gives a value; with a `name`, only if it is such an op."""
    op = value.owner
    return op if isinstance(op, Operation) and name in (None, name_of(op)) else None


def users_of(value: SSAValue | Operation) -> list[Operation]:
    users = dict.fromkeys(use.operation for use in SSAValue.get(value).uses)
    return [op for op in users if op.parent is not None]


def constant_of(value: SSAValue) -> bool | int | float | None:
    """The number in a constant scalar or splat. A signless integer counts as signed."""
    written, type_ = literal(value), written_type(type_of(value))
    while type_.kind is TypeKind.ARRAY:
        type_ = type_.element
    if numbers(written) != [written]:
        return {"true": True, "false": False}.get(written)
    if not type_.is_float:
        return int(written) if written.lstrip("-").isdigit() else None
    is_bits = written.startswith("0x")
    try:  # MLIR prints just enough digits to tell this float from its neighbours
        bits = int(written, 16) if is_bits else floats.to_bits(float(written), type_.scalar)
        return floats.from_bits(bits, type_.scalar)
    except NoSemanticsError:
        return None if is_bits else float(written)


def make_op(
    name: str,
    operands: Sequence[SSAValue | Operation] = (),
    types: str | Sequence[str] = (),
    **attributes: str,
) -> Operation:
    """An operand may be another new op, which is then inserted along with this one."""
    return OpaqueOp.create(
        operands=list(map(SSAValue.get, operands)),
        result_types=list(map(Text, [types] if isinstance(types, str) else types)),
        properties={"mlir_name": Text(name)},
        attributes={key: Text(str(value)) for key, value in attributes.items()},
    )


def make_constant(number: float, type_: str, dialect: str = "arith") -> Operation:
    """A scalar or a splat. An integer wraps round to fit its type."""
    if dialect not in _CONSTANTS:
        raise ValueError(f"a constant's dialect can be {' or '.join(_CONSTANTS)}, not {dialect!r}")
    if not (parsed := written_type(type_)).scalar:
        raise ValueError(f"{type_!r} is not a type of numbers")
    written = _written(number, parsed)
    written = f"dense<{written}>" if parsed.scalar != type_ else written
    value = written if type_ == "i1" else f"{written} : {type_}"
    return make_op(_CONSTANTS[dialect], (), type_, value=value)


def _written(number: float, type_: Type) -> str:
    if type_.is_float:
        is_finite = math.isfinite(number)
        return f"{number:.17e}" if is_finite else f"0x{floats.to_bits(number, type_.scalar):X}"
    if type_.scalar == "i1":
        return "true" if int(number) % 2 else "false"
    return str(wrapped(int(number), type_.bits, type_.is_unsigned))


def wrapped(number: int, bits: int, is_unsigned: bool = False) -> int:
    least = 0 if is_unsigned else -(2**bits) // 2
    return (number - least) % 2**bits + least
