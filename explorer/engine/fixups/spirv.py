"""What MLIR's passes to SPIR-V need to be told, and what they leave out."""

import itertools
from typing import Any

from explorer.engine.bridge.rule_driver import disguised_modules
from explorer.engine.builtin import mlir
from explorer.engine.builtin.mlir import Op, ir
from explorer.engine.builtin.remedies import ENTRY_POINT_ABI, EXAMPLE_ABI, TARGET_ENV, is_kernel
from explorer.engine.fixups import Fix, Fixes, Placer
from explorer.engine.fixups.kernels import known_sizes, symbol
from explorer.errors import InputError
from explorer.ir.attributes import Vce, vce_in
from explorer.ir.lexer import items

_PASSED = (", Input>", ", Output>")
_WRAP_FLAGS = ("no_signed_wrap", "no_unsigned_wrap")
_ORDERED = {"Workgroup": "WorkgroupMemory", "StorageBuffer": "UniformMemory"}
_ACCESSES = {
    "spirv.Load": "memory_access",
    "spirv.Store": "memory_access",
    "spirv.KHR.CooperativeMatrixLoad": "memory_operand",
    "spirv.KHR.CooperativeMatrixStore": "memory_operand",
}


def target_env(op: Op) -> Any:
    holders = (outer for outer in mlir.ancestors(op) if TARGET_ENV in outer.attributes)
    return next((holder.attributes[TARGET_ENV] for holder in holders), None)


def spirv_modules(top: Op) -> list[Op]:
    return [*mlir.find(top, "spirv.module"), *disguised_modules(top)]


def give_block_sizes(top: Op, place: Placer) -> Fixes:
    for function in filter(is_kernel, mlir.find(top, "gpu.func")):
        if ENTRY_POINT_ABI in function.attributes:
            continue
        if (block := known_sizes(function, "block")) is None:
            message = f"{symbol(function)} needs a block size: add {EXAMPLE_ABI}"
            raise InputError(message, *place(function.location))
        abi = f"#{ENTRY_POINT_ABI}<workgroup_size = {list(block)}>"
        function.attributes[ENTRY_POINT_ABI] = ir.Attribute.parse(abi)
        yield Fix("block-size", f"known_block_size -> {ENTRY_POINT_ABI}"), function.location


def prepare_entry_points(top: Op, place: Placer) -> Fixes:
    """`spirv-lower-abi-attrs` would enter a function a second time, and needs an environment."""
    for module in spirv_modules(top):
        entered = {op.attributes["fn"].value for op in mlir.find(module, "spirv.EntryPoint")}
        for function in mlir.find(module, "spirv.func"):
            if symbol(function) in entered and ENTRY_POINT_ABI in function.attributes:
                del function.attributes[ENTRY_POINT_ABI]
                yield Fix("entered", "an entry point needs no ABI"), function.location
        if target_env(module) is None:
            module.attributes[TARGET_ENV] = _least_environment(_stated(module, place))
            yield Fix("environment", "the target has what the module requires"), module.location


def declare_requirements(top: Op, place: Placer) -> Fixes:
    """Compilers leave out what drivers do not check."""
    for module in spirv_modules(top):
        if mlir.find(module, "spirv.EntryPoint"):
            before = mlir.printed(module, use_local_scope=True)
            triple = _stated(module, place)
            if str(mlir.attributes_of(module).get(TARGET_ENV)) == str(_least_environment(triple)):
                del module.attributes[TARGET_ENV]
            _require(module, triple)
            if mlir.printed(module, use_local_scope=True) != before:
                equation = "the module states its capabilities, memory model and interface"
                yield Fix("requirements", equation), module.location


def _least_environment(triple: Vce) -> Any:
    return ir.Attribute.parse(f"#{TARGET_ENV}<{triple}, #spirv.resource_limits<>>")


def _stated(module: Op, place: Placer) -> Vce:
    """The wheel has no spirv-update-vce, so a module that requires nothing gets all that the target
    environment offers."""
    attributes = module.attributes
    stated = attributes["vce_triple"] if "vce_triple" in attributes else target_env(module)
    if (triple := vce_in(str(stated))) is None:
        example = "`requires #spirv.vce<v1.3, [Shader], []>`"
        message = f"the spirv.module must say what it needs: {example}"
        raise InputError(message, *place(module.location))
    return triple


def _require(module: Op, triple: Vce) -> None:
    attributes, ops = module.attributes, mlir.walk(module)
    version, capabilities, extensions = triple
    extensions = [name for name in extensions if name != "SPV_KHR_no_integer_wrap_decoration"]
    if version < "1.4":  # the flags would need that extension, which Vulkan does not allow
        for op, flag in itertools.product(ops, _WRAP_FLAGS):
            if flag in op.attributes:
                del op.attributes[flag]
    _name_ordered_memory(ops)
    if {"VulkanMemoryModel", "CooperativeMatrixKHR"} & set(capabilities):
        capabilities.append("VulkanMemoryModel")
        extensions += ["SPV_KHR_vulkan_memory_model"] * (version < "1.5")
        if "Vulkan" not in str(attributes["memory_model"]):
            capabilities += _adopt_vulkan_memory_model(module, ops)
    _list_interfaces(module, is_whole=version >= "1.4")
    attributes["vce_triple"] = ir.Attribute.parse(str(Vce(version, capabilities, extensions)))


def _name_ordered_memory(ops: list[Op]) -> None:
    """Vulkan wants an atomic that acquires or releases to say which memory it orders."""
    for op in (op for op in ops if op.name.startswith(("spirv.Atomic", "spirv.EXT.Atomic"))):
        for key in ("semantics", "equal_semantics", "unequal_semantics"):
            semantics = str(op.attributes[key]) if key in op.attributes else ""
            if ("Acquire" in semantics or "Release" in semantics) and "Memory" not in semantics:
                _add_flags(op, key, [_ORDERED.get(_space(op), "UniformMemory")])


def _space(access: Op) -> str:
    return items(str(access.operands[0].type))[-1]


def _list_interfaces(module: Op, is_whole: bool) -> None:
    """From SPIR-V 1.4 an entry point lists every variable that it uses; before, only its inputs
    and outputs."""
    types = {
        op.attributes["sym_name"].value: str(op.attributes["type"])
        for op in mlir.find(module, "spirv.GlobalVariable")
    }
    functions = {op.attributes["sym_name"].value: op for op in mlir.find(module, "spirv.func")}
    for entry in mlir.find(module, "spirv.EntryPoint"):
        names = [name.value for name in entry.attributes["interface"]]
        reached = [entry.attributes["fn"].value]
        for op in (op for function in reached for op in mlir.walk(functions[function])):
            if op.name == "spirv.mlir.addressof":
                names.append(op.attributes["variable"].value)
            elif op.name == "spirv.FunctionCall" and op.attributes["callee"].value not in reached:
                reached.append(op.attributes["callee"].value)
        kept = (n for n in dict.fromkeys(names) if is_whole or types[n].endswith(_PASSED))
        entry.attributes["interface"] = ir.ArrayAttr.get(list(map(ir.FlatSymbolRefAttr.get, kept)))


def _adopt_vulkan_memory_model(module: Op, ops: list[Op]) -> list[str]:
    """Cooperative matrices need it. There a barrier orders only the accesses that are marked as
    shared, and passes writes on only if it says so. Returns the capabilities that this takes."""
    module.attributes["memory_model"] = ir.Attribute.parse("#spirv.memory_model<Vulkan>")
    barriers = [op for op in ops if op.name in ("spirv.ControlBarrier", "spirv.MemoryBarrier")]
    spaces = set()
    for op in barriers:
        semantics = str(op.attributes["memory_semantics"])
        spaces |= {space for space, flag in _ORDERED.items() if flag in semantics}
        both = {"MakeAvailable": "Release", "MakeVisible": "Acquire"}
        _add_flags(op, "memory_semantics", [new for new, old in both.items() if old in semantics])
    for op in ops:
        if op.name in _ACCESSES and _space(op) in spaces:
            _add_flags(op, _ACCESSES[op.name], ["NonPrivatePointer"])
    scopes = (str(op.attributes["memory_scope"]) for op in ops if "memory_scope" in op.attributes)
    return ["VulkanMemoryModelDeviceScope"] * any("Device" in scope for scope in scopes)


def _add_flags(op: Op, key: str, flags: list[str]) -> None:
    old = str(op.attributes[key]) if key in op.attributes else "#spirv.memory_access<None>"
    kind, _, listed = old[:-1].partition("<")
    words = [word for word in (*listed.split("|"), *flags) if word != "None"]
    op.attributes[key] = ir.Attribute.parse(f"{kind}<{'|'.join(words) or 'None'}>")
