"""Read and make ops, for a user's rules. Types and attributes are text, as MLIR prints them."""

import math
import re
import struct
from collections.abc import Sequence

from xdsl.ir import Operation, SSAValue

from explorer.dialects.opaque import constant_text, name_of, opaque, text

_CONSTANTS = {"arith": "arith.constant", "spirv": "spirv.Constant", "index": "index.constant"}
# Each float type's code in `struct`, and how many low bits of that it lacks.
_FLOATS = {"f16": (">e", 0), "bf16": (">f", 16), "f32": (">f", 0), "f64": (">d", 0)}
_ELEMENT = re.compile(r"(?:^|[<x])(index|[su]?i\d+|b?f\d\w*)(?:[,>]|$)")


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


def _element(type_: str) -> str:
    match = _ELEMENT.search(type_)
    return match[1] if match else ""


def constant_of(value: SSAValue) -> bool | int | float | None:
    """The number in a constant scalar or splat. A signless integer counts as signed."""
    written = (constant_text(value) or "").removeprefix("dense<").removesuffix(">")
    element = _element(type_of(value))
    if written in ("true", "false"):
        return written == "true"
    if not re.fullmatch(r"-?\d[\w.+-]*", written):
        return None
    if "f" not in element:
        return int(written)
    if element not in _FLOATS:
        return None if written.startswith("0x") else float(written)
    code, dropped = _FLOATS[element]
    if written.startswith("0x"):
        bits = int(written, 16) << dropped
    else:  # MLIR prints just enough digits to tell this float from its neighbours
        bits = int.from_bytes(struct.pack(code, float(written)))
        bits = (bits + (1 << dropped >> 1)) >> dropped << dropped
    return struct.unpack(code, bits.to_bytes(struct.calcsize(code)))[0]


def make_op(
    name: str,
    operands: Sequence[SSAValue | Operation] = (),
    types: str | Sequence[str] = (),
    **attributes: str,
) -> Operation:
    """An operand may be another new op, which is then inserted along with this one."""
    results = [types] if isinstance(types, str) else list(types)
    written = {key: str(value) for key, value in attributes.items()}
    return opaque(name, list(map(SSAValue.get, operands)), results, **written)


def make_constant(number: float, type_: str, dialect: str = "arith") -> Operation:
    """A scalar or a splat. An integer wraps round to fit its type."""
    if dialect not in _CONSTANTS:
        raise ValueError(f"a constant's dialect can be {' or '.join(_CONSTANTS)}, not {dialect!r}")
    element = _element(type_)
    if not element:
        raise ValueError(f"{type_!r} is not a type of numbers")
    literal = _float(number, element) if "f" in element else _integer(int(number), element)
    if element != type_:
        literal = f"dense<{literal}>"
    value = literal if type_ == "i1" else f"{literal} : {type_}"
    return make_op(_CONSTANTS[dialect], (), type_, value=value)


def _integer(number: int, element: str) -> str:
    if element == "i1":
        return "true" if number % 2 else "false"
    size = 2 ** (64 if element == "index" else int(element.lstrip("sui")))
    least = 0 if element[0] == "u" else -size // 2
    return str((number - least) % size + least)


def _float(number: float, element: str) -> str:
    if math.isfinite(number) or element not in _FLOATS:
        return f"{number:.17e}"
    code, dropped = _FLOATS[element]
    return hex(int.from_bytes(struct.pack(code, number)) >> dropped)
