"""Find SPIR-V entry points, making them from gpu kernels where needed, and read their interface."""

import math
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

from explorer.engine import mlir
from explorer.engine.gpu_kernels import argument_names, known_sizes, run, symbol
from explorer.engine.mlir import Op, ir
from explorer.engine.parse import Parsed
from explorer.engine.remedies import remedy
from explorer.engine.rule_driver import disguised_modules
from explorer.errors import InputError
from explorer.kernel import Dim3, Kernel, MatrixNeed, Parameter
from explorer.syntax import split_outside_brackets

_ABI = "spirv.entry_point_abi"
_SCALAR = r"b?f16|f32|f64|[su]?i(?:8|16|32|64)"
_MATRIX = re.compile(r"!spirv\.coopmatrix<(\d+)x(\d+)x(\w+), (\w+), Matrix(\w+)>")
_TO_SPIRV = (
    "gpu.module(inline{default-pipeline=cse},lower-affine,fold-memref-alias-ops,lower-affine),"
    "convert-gpu-to-spirv"
)


@dataclass(frozen=True)
class EntryPoint:
    module: Op
    kernel: Kernel


def _target_env(op: Op) -> Any:
    while op is not None and "spirv.target_env" not in op.attributes:
        op = op.parent
    return None if op is None else op.attributes["spirv.target_env"]


def targets_spirv(function: Op) -> bool:
    return _ABI in function.attributes or _target_env(function) is not None


def entry_points(parsed: Parsed, gpu_functions: list[Op]) -> list[EntryPoint]:
    """Lowers `parsed` in place as far as the serializer needs, and folds nothing on the way."""
    written = {symbol(op): op for op in mlir.find(parsed.top, "spirv.func") if op.regions[0].blocks}
    originals = written | {symbol(op): op for op in gpu_functions}
    hints = {name: _Hints.of(parsed, op) for name, op in originals.items()}
    if pending := [op for op in gpu_functions if symbol(op) not in written]:
        for function in pending:
            _give_abi(parsed, function)
        given = mlir.clone(parsed.top)
        try:
            run(parsed, _TO_SPIRV)
        except InputError as error:
            advice = remedy(given, _TO_SPIRV, error.message, ["canonicalize"])
            message = ". ".join(filter(None, [error.message, advice]))
            raise InputError(message, error.line, error.column) from None
    found = []
    for module in [*mlir.find(parsed.top, "spirv.module"), *disguised_modules(parsed.top)]:
        if any(_ABI in op.attributes for op in mlir.find(module, "spirv.func")):
            if _target_env(module) is None and "vce_triple" in module.attributes:
                triple = module.attributes["vce_triple"]
                env = f"#spirv.target_env<{triple}, #spirv.resource_limits<>>"
                module.attributes["spirv.target_env"] = ir.Attribute.parse(env)
            run(parsed, "spirv-lower-abi-attrs", module)
        for entry in mlir.find(module, "spirv.EntryPoint"):
            _require_environment(parsed, module)
            name = entry.attributes["fn"].value
            found.append(EntryPoint(module, _kernel(module, name, hints[name])))
    return found


@dataclass(frozen=True)
class _Hints:
    """What lowering forgets about a function."""

    names: list[str]
    shapes: list[tuple[int, ...]]
    elements: list[str]
    grid: Dim3

    @classmethod
    def of(cls, parsed: Parsed, function: Op) -> "_Hints":
        types = function.attributes["function_type"].value.inputs
        static = [isinstance(one, ir.MemRefType) and one.has_static_shape for one in types]
        shapes = [tuple(one.shape) if ok else () for one, ok in zip(types, static, strict=True)]
        elements = [str(getattr(one, "element_type", one)) for one in types]
        grid = known_sizes(function, "grid") or (1, 1, 1)
        return cls(argument_names(parsed, function), shapes, elements, grid)


def _give_abi(parsed: Parsed, function: Op) -> None:
    if _ABI in function.attributes:
        return
    if (block := known_sizes(function, "block")) is None:
        message = f"{symbol(function)} needs a block size: add {_ABI} = #{_ABI}<workgroup_size = [32, 1, 1]>"  # noqa: E501
        raise InputError(message, *parsed.place(function.location))
    function.attributes[_ABI] = ir.Attribute.parse(f"#{_ABI}<workgroup_size = {list(block)}>")


def _require_environment(parsed: Parsed, module: Op) -> None:
    """The wheel has no spirv-update-vce, so require all that the target environment offers."""
    if "vce_triple" in module.attributes:
        return
    triple = re.search(r"#spirv\.vce<.*?\]>", str(_target_env(module)))
    if triple is None:
        message = (
            "the spirv.module must say what it needs: `requires #spirv.vce<v1.3, [Shader], []>`"
        )
        raise InputError(message, *parsed.place(module.location))
    module.attributes["vce_triple"] = ir.Attribute.parse(triple[0])
    if "VulkanMemoryModel" in triple[0]:  # convert-gpu-to-spirv always writes GLSL450
        module.attributes["memory_model"] = ir.Attribute.parse("#spirv.memory_model<Vulkan>")


def _kernel(module: Op, name: str, hints: _Hints) -> Kernel:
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
    parameters = [
        _with_hints(parameter, name, hints)
        for variable in variables
        if symbol(variable) in used or not several
        for parameter in _parameters(variable)
    ]
    for constant in mlir.find(module, "spirv.SpecConstant"):
        if "spec_id" in constant.attributes:
            default, slot = constant.attributes["default_value"], constant.attributes["spec_id"]
            element = "i1" if isinstance(default, ir.BoolAttr) else str(default.type)
            one = Parameter(symbol(constant), "spec", element, (), (slot.value,), default.value + 0)
            parameters.append(one)
    capabilities = re.findall(r"\[(.*?)\]", str(module.attributes["vce_triple"]))[0]
    return Kernel(
        name,
        "vulkan",
        tuple(parameters),
        block or (1, 1, 1),
        hints.grid,
        matrices=tuple(dict.fromkeys(_matrix_needs(scope))),
        refusal="" if block else "it has no spirv.ExecutionMode with a LocalSize",
        capabilities=tuple(re.findall(r"\w+", capabilities)),
    )


def _with_hints(parameter: Parameter, function: str, hints: _Hints) -> Parameter:
    match = re.fullmatch(rf"{re.escape(function)}_arg_(\d+)", parameter.name)
    if not match or int(match[1]) >= len(hints.shapes):
        return parameter
    shape = hints.shapes[int(match[1])]
    written = hints.elements[int(match[1])]
    if re.fullmatch(f"{_SCALAR}|i1", written) and written.lstrip("su") != parameter.element.lstrip(
        "su"
    ):
        why = (
            f"{written}, which became {parameter.element} as the target_env lacks its capabilities"
        )
        return Parameter(hints.names[int(match[1])], "unsupported", why, slot=parameter.slot)
    is_same_size = shape and parameter.shape == (math.prod(shape),)
    return replace(
        parameter, name=hints.names[int(match[1])], shape=shape if is_same_size else parameter.shape
    )


def _parameters(variable: Op) -> Iterator[Parameter]:
    name, attributes, text = symbol(variable), variable.attributes, str(variable.attributes["type"])
    pointee, storage = text.removeprefix("!spirv.ptr<").removesuffix(">").rsplit(", ", 1)
    struct = re.match(r"!spirv\.struct<(?:[\w.]+, )?\((.*)\)(?:, \w+)*>", pointee)
    members = split_outside_brackets(struct[1], ", ") if struct else []
    is_bound = "binding" in attributes and "descriptor_set" in attributes
    slot = (attributes["descriptor_set"].value, attributes["binding"].value) if is_bound else ()
    offsets = [re.fullmatch(r"(.*) \[(\d+).*\]", member) for member in members]
    layouts = [offset and _dense_array(offset[1]) for offset in offsets]
    is_uniform = storage == "Uniform" and "BufferBlock" not in pointee
    if storage not in ("PushConstant", "StorageBuffer", "Uniform") and not is_bound:
        return
    if storage != "PushConstant" and not is_bound:
        yield Parameter(name, "unsupported", "a buffer with no bind(set, binding)")
    elif not layouts or None in layouts:
        yield Parameter(name, "unsupported", text)
    elif storage == "PushConstant" or is_uniform:
        for index, (offset, layout) in enumerate(zip(offsets, layouts, strict=True)):
            assert offset and layout
            own = f"{name}_{index}" if len(members) > 1 else name
            yield Parameter(
                own, "uniform" if is_uniform else "push", *layout, (*slot, int(offset[2]))
            )
    elif layouts[0] and len(members) == 1 and members[0].rpartition("[")[2][0] == "0":
        yield Parameter(name, "buffer", *layouts[0], slot)
    else:
        yield Parameter(name, "unsupported", text)


def _dense_array(text: str) -> tuple[str, tuple[int | None, ...]] | None:
    """Element type and shape of nested arrays and vectors, unless their strides leave gaps."""
    if match := re.fullmatch(rf"({_SCALAR})|vector<(\d+)x({_SCALAR})>", text):
        return (match[1], ()) if match[1] else (match[3], (int(match[2]),))
    match = re.fullmatch(r"!spirv\.(?:rtarray<|array<(\d+) x )(.*), stride=(\d+)>", text)
    inner = _dense_array(match[2]) if match else None
    if match is None or inner is None:
        return None
    element, shape = inner
    bits = int(re.sub(r"\D", "", element)) * math.prod(size or 0 for size in shape)
    return (
        (element, (int(match[1]) if match[1] else None, *shape))
        if bits == 8 * int(match[3])
        else None
    )


def _matrix_needs(scope: Op) -> Iterator[MatrixNeed]:
    ops, multiplied = mlir.walk(scope), set()
    for op in ops:
        if op.name == "spirv.KHR.CooperativeMatrixMulAdd":
            types = [str(operand.type) for operand in op.operands]
            a, b, c = (_MATRIX.findall(text)[0] for text in types)
            flags = (
                str(op.attributes["matrix_operands"]) if "matrix_operands" in op.attributes else ""
            )
            elements = [
                # The op's flags say what is signed, and the types do not.
                re.sub(r"^[su]?i", "s" if f"{which}Signed" in flags else "u", matrix[2])
                for which, matrix in zip("ABC", (a, b, c), strict=True)
            ]
            multiplied.update(types)
            yield MatrixNeed(int(a[0]), int(b[1]), int(a[1]), *elements, scope=a[3])
    for text in dict.fromkeys(str(type_) for op in ops for type_ in op.results.types):
        if text not in multiplied and (match := _MATRIX.fullmatch(text)):
            rows, columns, element = int(match[1]), int(match[2]), re.sub("^[su]i", "i", match[3])
            yield {
                "A": MatrixNeed(rows, None, columns, element, None, None, match[4]),
                "B": MatrixNeed(None, columns, rows, None, element, None, match[4]),
                "Acc": MatrixNeed(rows, columns, None, None, None, element, match[4]),
            }[match[5]]


def drop_other_entry_points(module: Op, name: str) -> None:
    for op in [*mlir.find(module, "spirv.EntryPoint"), *mlir.find(module, "spirv.ExecutionMode")]:
        if op.attributes["fn"].value != name:
            op.erase()
