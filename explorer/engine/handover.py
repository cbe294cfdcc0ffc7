"""Carry a module from one wheel's MLIR to the other's, as text.

The wheels differ in the generic forms of some `llvm` ops, and in the custom forms of some `nvvm`
ops. `nvvm.barrier` also takes a `loc(...)` or a quoted name after it for an attribute of its own.
So `nvvm` ops go in generic form, as do those that the other wheel lacks, and the rest in custom
form. An `ir` here is the bindings of a wheel.
"""

from typing import Any

from explorer.ir.locations import last_location

_STAND_IN = "explorer_generic."
"""No dialect owns such a name, so MLIR prints the op in generic form."""
_TEXT, _RESOURCE = "explorer handover", "dense_resource<"
_SPARE = "explorer.spare_region"
_RENAMED = {"nvvm.barrier0": "nvvm.barrier"}
"""NVIDIA's wheel has only the second."""
_SHARED = (
    *("llvm.", "arith.", "affine.", "bufferization.", "builtin.", "cf.", "complex.", "func."),
    *("gpu.", "index.", "linalg.", "math.", "memref.", "nvgpu.", "scf.", "shape.", "tensor."),
    *("ub.", "vector."),
)
"""The dialects whose custom forms both wheels read."""


class UnreadableError(Exception):
    """Its arguments are the diagnostic, and the location of the op that it is about."""


def walk(ir: Any, root: Any) -> list[Any]:
    found, advance = [], ir.WalkResult.ADVANCE
    root.walk(lambda op: found.append(op) or advance, ir.WalkOrder.PRE_ORDER)
    return found


def location_in(ir: Any, location: Any) -> Any:
    """NVIDIA's bindings cannot parse a location by itself."""
    return ir.Operation.parse(f'"explorer.here"() : () -> () {location}').location


def recast(ir: Any, op: Any, name: str, attributes: dict[str, Any], spare: int = 0) -> Any:
    """Put an op of another name in its place, with the same operands, results and regions.
    It has `spare` more regions, or fewer."""
    other = ir.Operation.create(
        name,
        results=list(op.results.types),
        operands=list(op.operands),
        attributes=attributes,
        successors=list(op.successors),
        regions=len(op.regions) + spare,
        loc=op.location,
        ip=ir.InsertionPoint(op),
    )
    for old, new in zip(op.regions, other.regions, strict=False):
        for block in list(old.blocks):
            block.append_to(new)
    for old, new in zip(op.results, other.results, strict=True):
        old.replace_all_uses_with(new)
    op.erase()
    return other


def make_generic(ir: Any, ops: list[Any]) -> None:
    """For printing, of those among `ops` whose custom form may not be read back."""
    for op in [op for op in reversed(ops) if not op.name.startswith(_SHARED)]:
        attributes, spare = {key: op.attributes[key] for key in op.attributes}, 0
        # An unknown op with one region might be a symbol table, which some passes do not survive.
        if attributes.pop(_SPARE, None) is not None:
            spare = -1
        elif len(op.regions) == 1 and op.name.startswith("spirv."):
            attributes[_SPARE], spare = ir.UnitAttr.get(), 1
        recast(ir, op, f"{_STAND_IN}{_RENAMED.get(op.name, op.name)}", attributes, spare)


def with_real_names(text: str) -> str:
    return text.replace(f'"{_STAND_IN}', '"')


def carry(top: Any, source: Any, target: Any, resources: dict[str, Any]) -> Any:
    """A copy of a builtin.module in the current context of `target`.

    A resource's data stays at home, and its name would mean a new one on the way back. So
    `resources` notes what each stands for."""
    copy = top.clone(ip=False).operation
    make_generic(source, walk(source, copy))
    text = copy.get_asm(use_local_scope=True, enable_debug_info=True, assume_verified=True)
    text = with_real_names(text)
    try:
        carried = target.Operation.parse(text, source_name=_TEXT).operation
    except target.MLIRError as error:
        first = error.error_diagnostics[0]
        where = str(first.location)
        if _TEXT in where:
            where = last_location(text.split("\n")[int(where.split(":")[1]) - 1])
        raise UnreadableError(first.message, where) from None
    _copy_hidden_locations(copy, carried, target)
    if _RESOURCE in text:
        for old, new in zip(walk(source, copy), walk(target, carried), strict=True):
            for key in [
                key for key in old.attributes if str(old.attributes[key]).startswith(_RESOURCE)
            ]:
                home = resources.get(str(old.attributes[key]))
                if isinstance(home, target.Attribute):
                    new.attributes[key] = home
                else:
                    resources[str(new.attributes[key])] = old.attributes[key]
    return carried


def _copy_hidden_locations(old: Any, new: Any, target: Any) -> None:
    """A custom form may print no location for a block's arguments, nor its terminator at all.
    A named linalg op prints no body."""
    for old_region, new_region in zip(old.regions, new.regions, strict=True):
        for before, after in zip(old_region.blocks, new_region.blocks, strict=True):
            for argument, twin in zip(before.arguments, after.arguments, strict=True):
                twin.set_location(location_in(target, argument.location))
            pairs = list(zip(before.operations, after.operations, strict=False))
            for op, twin in pairs if old.name.startswith("linalg.") else pairs[-1:]:
                twin.operation.location = location_in(target, op.location)
            for op, twin in pairs:
                if len(op.regions):
                    _copy_hidden_locations(op, twin, target)
