"""Find SPIR-V entry points, making them from gpu kernels where needed, and read their interface."""

import contextlib
import math
from collections.abc import Iterator
from dataclasses import dataclass, replace

from explorer.compile.gpu_kernels import argument_names, run
from explorer.compile.spirv_interface import MULTIPLY_ADD, buffer_parameters, is_signed
from explorer.engine.builtin import mlir
from explorer.engine.builtin.mlir import Op, ir
from explorer.engine.builtin.parse import Parsed
from explorer.engine.builtin.remedies import ENTRY_POINT_ABI, remedy
from explorer.engine.fixups.kernels import known_sizes, symbol
from explorer.engine.fixups.spirv import spirv_modules
from explorer.errors import InputError
from explorer.ir.attributes import vce_in
from explorer.ir.lexer import fields
from explorer.ir.pipeline import passes_of
from explorer.ir.types import NATIVE, NoSemanticsError, Type, type_of, written_type
from explorer.kernels.kernel import Dim3, Kernel, MatrixNeed, Parameter
from explorer.passes import FINISHING_SPIRV, TO_SPIRV_DIALECT

_SUBGROUP_BUILT_INS = ('built_in("Subgroup', 'built_in("NumSubgroup')


@dataclass(frozen=True)
class EntryPoint:
    module: Op
    kernel: Kernel


def entry_points(parsed: Parsed, gpu_functions: list[Op]) -> list[EntryPoint]:
    """Lowers `parsed` in place as far as the serializer needs, and folds nothing on the way."""
    written = {symbol(op): op for op in mlir.find(parsed.top, "spirv.func") if op.regions[0].blocks}
    originals = written | {symbol(op): op for op in gpu_functions}
    hints = {name: _Hints.of(parsed, op) for name, op in originals.items()}
    if any(symbol(op) not in written for op in gpu_functions):
        _translate(parsed)
    found = []
    for module in spirv_modules(parsed.top):
        functions = mlir.find(module, "spirv.func")
        has_abi = any(ENTRY_POINT_ABI in op.attributes for op in functions)
        if has_abi or mlir.find(module, "spirv.EntryPoint"):
            run(parsed, passes_of(FINISHING_SPIRV), module)
        for entry in mlir.find(module, "spirv.EntryPoint"):
            name, triple = (
                entry.attributes["fn"].value,
                vce_in(str(module.attributes["vce_triple"])),
            )
            assert triple is not None
            found.append(
                EntryPoint(module, _kernel(module, name, hints[name], triple.capabilities))
            )
    return found


def _translate(parsed: Parsed) -> None:
    given, passes = mlir.clone(parsed.top), passes_of(TO_SPIRV_DIALECT)
    try:
        run(parsed, passes)
    except InputError as error:
        advice = remedy(given, passes, error.message, ["canonicalize", "vector-to-subgroup-mma"])
        message = ". ".join(filter(None, [error.message, advice]))
        raise InputError(message, error.line, error.column) from None


@dataclass(frozen=True)
class _Hints:
    """What lowering forgets about a function."""

    names: list[str]
    shapes: list[tuple[int, ...]]
    elements: list[str]
    grid: Dim3
    subgroup: int

    @classmethod
    def of(cls, parsed: Parsed, function: Op) -> "_Hints":
        types = function.attributes["function_type"].value.inputs
        static = [isinstance(type_, ir.MemRefType) and type_.has_static_shape for type_ in types]
        shapes = [tuple(type_.shape) if ok else () for type_, ok in zip(types, static, strict=True)]
        elements = [str(getattr(type_, "element_type", type_)) for type_ in types]
        grid = known_sizes(function, "grid") or (1, 1, 1)
        abi = function.attributes[ENTRY_POINT_ABI] if ENTRY_POINT_ABI in function.attributes else ""  # noqa: SIM401
        subgroup = int(fields(str(abi)).get("subgroup_size", 0))
        names = argument_names(parsed, function)
        return cls(names, shapes, elements, grid, subgroup)


def _kernel(module: Op, name: str, hints: _Hints, capabilities: list[str]) -> Kernel:
    block = None
    for mode in mlir.find(module, "spirv.ExecutionMode"):
        attributes = mode.attributes
        if attributes["fn"].value == name and "<LocalSize>" in str(attributes["execution_mode"]):
            x, y, z, *_ = [*(size.value for size in attributes["values"]), 1, 1, 1]
            block = x, y, z
    (function,) = (op for op in mlir.find(module, "spirv.func") if symbol(op) == name)
    scope = module if mlir.find(function, "spirv.FunctionCall") else function
    used = {op.attributes["variable"].value for op in mlir.find(scope, "spirv.mlir.addressof")}
    several = len(mlir.find(module, "spirv.EntryPoint")) > 1
    variables = mlir.find(module, "spirv.GlobalVariable")
    variables = [op for op in variables if symbol(op) in used or not several]
    parameters = [
        _with_hints(parameter, name, hints) for parameter in buffer_parameters(variables, scope)
    ]
    for constant in mlir.find(module, "spirv.SpecConstant"):
        if "spec_id" in constant.attributes:
            default, slot = constant.attributes["default_value"], constant.attributes["spec_id"]
            element = "i1" if isinstance(default, ir.BoolAttr) else str(default.type)
            parts = element, (), (slot.value,), default.value + 0
            parameters.append(Parameter(symbol(constant), "spec", *parts))
    return Kernel(
        name,
        "vulkan",
        tuple(parameters),
        block or (1, 1, 1),
        hints.grid,
        matrices=tuple(dict.fromkeys(_matrix_needs(scope))),
        refusal="" if block else "it has no spirv.ExecutionMode with a LocalSize",
        capabilities=tuple(capabilities),
        subgroup=_subgroup(scope, variables, hints.subgroup),
        workgroup_bytes=sum(_workgroup_bytes(op) for op in variables if symbol(op) in used),
    )


def _workgroup_bytes(variable: Op) -> int:
    with contextlib.suppress(NoSemanticsError):
        pointer = type_of(str(variable.attributes["type"].value))
        return pointer.element.size if pointer.space == "Workgroup" else 0
    return 0


def _subgroup(scope: Op, variables: list[Op], stated: int) -> int:
    """A compiler may build on its target's one size, and state none. So a shader that works
    across a subgroup, and never asks about it, is taken to be for NVIDIA's."""
    names = [op.name for op in mlir.walk(scope)]
    if any("CooperativeMatrix" in name for name in names):
        return stated
    if not any("GroupNonUniform" in name for name in names):
        return 0
    asks = any(word in mlir.printed(op) for op in variables for word in _SUBGROUP_BUILT_INS)
    return stated or (0 if asks else 32)


def _with_hints(parameter: Parameter, function: str, hints: _Hints) -> Parameter:
    lowered = [f"{function}_arg_{index}" for index in range(len(hints.shapes))]
    if parameter.name not in lowered:
        return parameter
    index = lowered.index(parameter.name)
    name, shape, written = hints.names[index], hints.shapes[index], hints.elements[index]
    if written in (*NATIVE, "i1") and written.lstrip("su") != parameter.element.lstrip("su"):
        why = f"which became {parameter.element} as the target_env lacks its capabilities"
        return Parameter(name, "unsupported", f"{written}, {why}", slot=parameter.slot)
    is_same_size = shape and parameter.shape == (math.prod(shape),)
    return replace(parameter, name=name, shape=shape if is_same_size else parameter.shape)


def _matrix_needs(scope: Op) -> Iterator[MatrixNeed]:
    def element(matrix: Type, sign: str) -> str:
        return matrix.scalar if matrix.is_float else f"{sign}{matrix.bits}"

    ops, multiplied = mlir.walk(scope), set()
    for op in (op for op in ops if op.name == MULTIPLY_ADD):
        types = a, b, _ = [type_of(str(operand.type)) for operand in op.operands]
        multiplied.update(type_.text for type_ in types)
        signs = ("s" if is_signed(op, role) else "u" for role in "ABC")
        elements = map(element, types, signs)
        yield MatrixNeed(a.shape[0], b.shape[1], a.shape[1], *elements, scope=a.parameters[1])
    for text in dict.fromkeys(str(type_) for op in ops for type_ in op.results.types):
        if text not in multiplied and (matrix := written_type(text)).name == "!spirv.coopmatrix":
            (rows, columns), (_, where, use) = matrix.shape, matrix.parameters
            scalar = element(matrix, "i")
            yield {
                "MatrixA": MatrixNeed(rows, None, columns, scalar, None, None, where),
                "MatrixB": MatrixNeed(None, columns, rows, None, scalar, None, where),
                "MatrixAcc": MatrixNeed(rows, columns, None, None, None, scalar, where),
            }[use]


def drop_other_entry_points(module: Op, name: str) -> None:
    for op in [*mlir.find(module, "spirv.EntryPoint"), *mlir.find(module, "spirv.ExecutionMode")]:
        if op.attributes["fn"].value != name:
            op.erase()
