"""The text that takes a module from one wheel's MLIR to the other's.

The wheels differ in the generic forms of some `llvm` ops, and in the custom forms of some `nvvm`
ops. `nvvm.barrier` also takes a `loc(...)` or a quoted name after it for an attribute of its own.
So `nvvm` ops go in generic form, and all others in custom form.
"""

from collections.abc import Iterable
from typing import Any

_STAND_IN = "explorer_generic."
"""No dialect owns such a name, so MLIR prints the op in generic form."""
_RENAMED = {"nvvm.barrier0": "nvvm.barrier"}
"""NVIDIA's wheel has only the second."""


def stand_in_for_nvvm(ir: Any, ops: Iterable[Any]) -> None:
    """`ir` is the bindings of the wheel that holds `ops`."""
    for op in [op for op in ops if op.name.startswith("nvvm.") and not len(op.regions)]:
        name = f"{_STAND_IN}{_RENAMED.get(op.name, op.name)}"
        recast(ir, op, name, {key: op.attributes[key] for key in op.attributes})


def recast(ir: Any, op: Any, name: str, attributes: dict[str, Any]) -> None:
    """Put an op of another name in its place, with the same operands and results."""
    other = ir.Operation.create(
        name,
        results=[result.type for result in op.results],
        operands=list(op.operands),
        attributes=attributes,
        loc=op.location,
        ip=ir.InsertionPoint(op),
    )
    for old, new in zip(op.results, other.results, strict=True):
        old.replace_all_uses_with(new)
    op.erase()


def with_nvvm_names(text: str) -> str:
    return text.replace(f'"{_STAND_IN}', '"')
