"""The parameters of a SPIR-V kernel: where each scalar of its buffers lies."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace

from explorer.engine.builtin import mlir
from explorer.engine.builtin.mlir import Op, ir
from explorer.engine.fixups.kernels import symbol
from explorer.ir.lexer import items
from explorer.ir.types import Type, TypeKind, type_of, written_type
from explorer.kernels.kernel import Parameter

MULTIPLY_ADD = "spirv.KHR.CooperativeMatrixMulAdd"


class _NoLayoutError(Exception):
    pass


def buffer_parameters(variables: Sequence[Op], scope: Op) -> list[Parameter]:
    """Variables with one binding are views of one buffer, which the first of them describes."""
    firsts: dict[object, Op] = {}
    for variable in variables:
        firsts.setdefault(_slot(variable) or symbol(variable), variable)
    unsigned = _read_as_unsigned(scope)
    return [
        replace(parameter, element=f"u{parameter.element}")
        if parameter.element in unsigned.get(symbol(variable), unsigned.get("", ()))
        else parameter
        for variable in firsts.values()
        for parameter in _parameters(variable)
    ]


def _slot(variable: Op) -> tuple[int, ...]:
    keys, attributes = ("descriptor_set", "binding"), variable.attributes
    return (
        tuple(attributes[key].value for key in keys) if all(k in attributes for k in keys) else ()
    )


def _parameters(variable: Op) -> list[Parameter]:
    name, slot, text = symbol(variable), _slot(variable), str(variable.attributes["type"])
    pointee, storage = items(text)
    if storage not in ("PushConstant", "StorageBuffer", "Uniform") and not slot:
        return []
    if storage != "PushConstant" and not slot:
        return [Parameter(name, "unsupported", "a buffer with no bind(set, binding)")]
    is_uniform = storage == "Uniform" and "BufferBlock" not in pointee
    kind = "push" if storage == "PushConstant" else "uniform" if is_uniform else "buffer"
    try:
        members = list(_leaves(Parameter(name, kind, ""), written_type(pointee), 0))
    except _NoLayoutError:
        members = []
    if not (members and written_type(pointee).kind is TypeKind.STRUCT):
        return [Parameter(name, "unsupported", text)]
    is_whole = kind == "buffer" and len(members) == 1 and members[0].slot == (0,)
    return [replace(member, slot=slot if is_whole else (*slot, *member.slot)) for member in members]


def _leaves(outer: Parameter, type_: Type, offset: int) -> Iterator[Parameter]:
    """One for each scalar in a type, shaped by the arrays round it. Its slot is its offset."""
    if type_.kind in (TypeKind.SCALAR, TypeKind.VECTOR) and type_.element.is_native:
        size = type_.scalar_size
        leaf = _within(outer, type_.shape[0], size) if type_.shape else outer
        dense = [
            size * math.prod(n or 0 for n in leaf.shape[i + 1 :]) for i in range(len(leaf.shape))
        ]
        strides = () if list(leaf.strides) == dense else leaf.strides
        yield replace(leaf, element=type_.scalar, slot=(offset,), strides=strides)
    elif not type_.is_laid_out:
        raise _NoLayoutError
    elif type_.kind is TypeKind.ARRAY:
        yield from _leaves(_within(outer, type_.sizes[0], type_.offsets[0]), type_.element, offset)
    else:
        for index, member in enumerate(type_.members):
            named = replace(outer, name=f"{outer.name}_{index}") if type_.members[1:] else outer
            yield from _leaves(named, member, offset + type_.offsets[index])


def _within(outer: Parameter, count: int | None, stride: int) -> Parameter:
    return replace(outer, shape=(*outer.shape, count), strides=(*outer.strides, stride))


def is_signed(product: Op, role: str) -> bool:
    """The op's flags say whether A, B or C is, and the types do not."""
    attributes = product.attributes
    return "matrix_operands" in attributes and f"{role}Signed" in str(attributes["matrix_operands"])


def _read_as_unsigned(scope: Op) -> dict[str, set[str]]:
    """The signless types that matrix products read only as unsigned: from each variable that one
    loads from, and under "" from any."""
    readings: dict[str, dict[str, set[bool]]] = {}
    for op in mlir.find(scope, MULTIPLY_ADD):
        for role, operand in zip("AB", op.operands, strict=False):
            if (element := type_of(str(operand.type)).scalar).startswith("i"):
                for name in ("", _variable_behind(operand)):
                    signs = readings.setdefault(name, {}).setdefault(element, set())
                    signs.add(is_signed(op, role))
    return {
        name: {element for element, signs in elements.items() if signs == {False}}
        for name, elements in readings.items()
    }


def _variable_behind(value: Op) -> str:
    while not isinstance(op := value.owner, ir.Block):
        if op.name == "spirv.mlir.addressof":
            return op.attributes["variable"].value
        if not op.name.endswith(("MatrixLoad", "AccessChain")):
            break
        value = op.operands[0]
    return ""
