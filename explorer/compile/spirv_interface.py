"""The parameters of a SPIR-V kernel: where each scalar of its buffers lies."""

import math
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

from explorer.compile.gpu_kernels import symbol
from explorer.engine.builtin import mlir
from explorer.engine.builtin.mlir import Op, ir
from explorer.ir.lexer import split_outside_brackets
from explorer.kernels.kernel import Parameter
from explorer.kernels.launch import ELEMENT

_STRUCT = re.compile(r"!spirv\.struct<(?:[\w.]+, )?\((.*)\)(?:, \w+)*>")
_ARRAY = re.compile(r"!spirv\.(?:rtarray<|array<(\d+) x )(.*), stride=(\d+)>")
_MEMBER = re.compile(r"(.*) \[(\d+)[^\]]*\]")
_MULTIPLY_ADD = "spirv.KHR.CooperativeMatrixMulAdd"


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
    pointee, storage = text.removeprefix("!spirv.ptr<").removesuffix(">").rsplit(", ", 1)
    if storage not in ("PushConstant", "StorageBuffer", "Uniform") and not slot:
        return []
    if storage != "PushConstant" and not slot:
        return [Parameter(name, "unsupported", "a buffer with no bind(set, binding)")]
    is_uniform = storage == "Uniform" and "BufferBlock" not in pointee
    kind = "push" if storage == "PushConstant" else "uniform" if is_uniform else "buffer"
    try:
        members = list(_leaves(Parameter(name, kind, ""), pointee, 0))
    except _NoLayoutError:
        members = []
    if not (members and _STRUCT.fullmatch(pointee)):
        return [Parameter(name, "unsupported", text)]
    is_whole = kind == "buffer" and len(members) == 1 and members[0].slot == (0,)
    return [replace(member, slot=slot if is_whole else (*slot, *member.slot)) for member in members]


def _leaves(outer: Parameter, text: str, offset: int) -> Iterator[Parameter]:
    """One for each scalar type in `text`, shaped by the arrays round it. Its slot is its offset."""
    if match := re.fullmatch(rf"(?:vector<(\d+)x)?({ELEMENT})>?", text):
        size = int(re.sub(r"\D", "", match[2])) // 8
        leaf = _within(outer, int(match[1]), size) if match[1] else outer
        dense = [
            size * math.prod(n or 0 for n in leaf.shape[i + 1 :]) for i in range(len(leaf.shape))
        ]
        strides = () if list(leaf.strides) == dense else leaf.strides
        yield replace(leaf, element=match[2], slot=(offset,), strides=strides)
    elif match := _ARRAY.fullmatch(text):
        count = int(match[1]) if match[1] else None
        yield from _leaves(_within(outer, count, int(match[3])), match[2], offset)
    elif match := _STRUCT.fullmatch(text):
        members = split_outside_brackets(match[1], ", ")
        for index, written in enumerate(members):
            if not (member := _MEMBER.fullmatch(written)):
                raise _NoLayoutError
            named = replace(outer, name=f"{outer.name}_{index}") if members[1:] else outer
            yield from _leaves(named, member[1], offset + int(member[2]))
    else:
        raise _NoLayoutError


def _within(outer: Parameter, count: int | None, stride: int) -> Parameter:
    return replace(outer, shape=(*outer.shape, count), strides=(*outer.strides, stride))


def _read_as_unsigned(scope: Op) -> dict[str, set[str]]:
    """The signless types that matrix products read only as unsigned: from each variable that one
    loads from, and under "" from any."""
    readings: dict[str, dict[str, set[bool]]] = {}
    for op in mlir.find(scope, _MULTIPLY_ADD):
        flags = str(op.attributes["matrix_operands"]) if "matrix_operands" in op.attributes else ""
        for role, operand in zip("AB", op.operands, strict=False):
            for element in re.findall(r"<\d+x\d+x(i\d+),", str(operand.type)):
                for name in ("", _variable_behind(operand)):
                    signs = readings.setdefault(name, {}).setdefault(element, set())
                    signs.add(f"{role}Signed" in flags)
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
