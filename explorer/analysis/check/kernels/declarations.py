"""What a `spirv.module` declares: its requirements, its memory model and its interfaces.

No run reads these. So a step that changes them is held to the specification's rules for them.
"""

from collections.abc import Iterator

from explorer.analysis.check.state import OUTSIDE, State
from explorer.analysis.check.verdict import Judgement, StepVerdict, unchecked
from explorer.analysis.proof.events import is_spirv_module
from explorer.ir.attributes import Vce, flags, vce_in, word
from explorer.ir.lexer import symbols
from explorer.ir.tree import Op
from explorer.ir.types import type_of

_DECLARING = ("spirv.module", "spirv.EntryPoint")
_JUDGED = {"vce_triple", "spirv.target_env", "memory_model", "interface"}
"""A target environment only tells later passes what they may use."""
_SIGNS_OF_USE = {
    "CooperativeMatrixNV": "spirv.NV.",
    "SPV_NV_cooperative_matrix": "spirv.NV.",
    "SPV_KHR_no_integer_wrap_decoration": "signed_wrap",
}
"""For the requirements of which it is known when they may go."""
_MATRICES = {
    "!spirv.coopmatrix": "CooperativeMatrixKHR",
    "!spirv.NV.coopmatrix": "CooperativeMatrixNV",
}
_ORDERED = {"Workgroup": "WorkgroupMemory", "StorageBuffer": "UniformMemory"}
_BARRIERS = ("spirv.ControlBarrier", "spirv.MemoryBarrier")
_ACCESSES = (
    "spirv.Load",
    "spirv.Store",
    "spirv.KHR.CooperativeMatrixLoad",
    "spirv.KHR.CooperativeMatrixStore",
)
_PASSING = {"Release": "MakeAvailable", "Acquire": "MakeVisible"}


def judge(step: int, before: State, after: State, is_all: bool) -> StepVerdict | None:
    """None if there is nothing against the step, and more to judge. `is_all` says that no function
    has changed."""
    then, now = ([line for line in side.lines if line.op in _DECLARING] for side in (before, after))
    if [line.op for line in then] != [line.op for line in now] or all(
        old.text == new.text for old, new in zip(then, now, strict=True)
    ):
        return None
    tops = before.version(OUTSIDE).op, after.version(OUTSIDE).op
    modules = ([op for op in top.walk() if is_spirv_module(op)] for top in tops)
    for old, new in zip(*modules, strict=False):
        if faults := sorted({*_faults(new)} - {*_faults(old)}):
            return StepVerdict(
                step, Judgement.WRONG, reason=f"the module is no longer valid: {faults[0]}"
            )
        if doubt := next(_doubts(old, new), ""):
            return unchecked(step, doubt)
    if not is_all or _rest(tops[0]) != _rest(tops[1]):
        return None
    return StepVerdict(
        step, Judgement.AGREES, reason="only declarations change, and they cover the code"
    )


def _rest(top: Op) -> list[object]:
    def said(op: Op) -> object:
        kept = {key: text for key, text in op.attributes.items() if key not in _JUDGED}
        return kept if op.name in _DECLARING else op.signature

    return [(op.name, op.operands, said(op)) for op in top.walk()]


def _stated(module: Op) -> Vce | None:
    return vce_in(module.attributes.get("vce_triple", ""))


def _variables(function: Op | None, seen: set[Op]) -> Iterator[Op]:
    """Those that it or its callees name."""
    if function is None or function in seen:
        return
    seen.add(function)
    for op in function.walk():
        if op.name == "spirv.FunctionCall":
            yield from _variables(op.find(op.attributes["callee"]), seen)
        elif op.name == "spirv.mlir.addressof" and (found := op.find(op.attributes["variable"])):
            yield found


def _faults(module: Op) -> Iterator[str]:
    if (stated := _stated(module)) is None:
        return
    if word(module, "memory_model") == "Vulkan" and "VulkanMemoryModel" not in stated.capabilities:
        yield "the Vulkan memory model needs the capability VulkanMemoryModel"
    code = " ".join(op.signature for op in module.walk())
    for type_, capability in _MATRICES.items():
        if type_ in code and capability not in stated.capabilities:
            yield "its cooperative matrices need their capability"
    for entry in (op for op in module.body.ops if op.name == "spirv.EntryPoint"):
        name, listed = entry.attributes["fn"], symbols(entry.attributes["interface"])
        for variable in _variables(entry.find(name), set()):
            is_passed = type_of(variable.attributes["type"]).space in ("Input", "Output")
            is_due = is_passed or stated.version >= "1.4"
            if is_due and variable.symbol not in listed:
                yield f"{name} uses @{variable.symbol}, which its interface must list"
            elif not is_due and variable.symbol in listed:
                yield f"before SPIR-V 1.4, an interface cannot list @{variable.symbol}"


def _doubts(old: Op, new: Op) -> Iterator[str]:
    then, now = _stated(old), _stated(new)
    if then and (now is None or now.version < then.version):
        yield f"the module no longer requires SPIR-V {then.version}, and may need it"
    elif then and now:
        code = " ".join(f"{op.name} {op.signature}" for op in new.walk() if op is not new)
        for name in (*then.capabilities, *then.extensions):
            if (
                name not in (*now.capabilities, *now.extensions)
                and _SIGNS_OF_USE.get(name, "") in code
            ):
                yield f"the module no longer requires {name}, and may need it"
    if word(old, "addressing_model") != word(new, "addressing_model"):
        yield "no semantics for a change of the addressing model"
    models = word(old, "memory_model"), word(new, "memory_model")
    if models == ("GLSL450", "Vulkan"):
        yield from _unordered(new)
    elif models[0] != models[1]:
        yield f"no semantics for the change from the memory model {models[0]} to {models[1]}"


def _unordered(module: Op) -> Iterator[str]:
    """In the Vulkan memory model a barrier orders only accesses that are not private, and hands
    writes on only if it or they say so."""
    barriers = [flags(op, "memory_semantics") for op in module.walk() if op.name in _BARRIERS]
    for named in barriers:
        for order, flag in _PASSING.items():
            if named & {order, "AcquireRelease", "SequentiallyConsistent"} and flag not in named:
                yield f"in the Vulkan memory model, a barrier may need {flag}"
    for op in (op for op in module.walk() if op.name in _ACCESSES):
        is_ordered = any(_ORDERED.get(op.operand_types[0].space) in named for named in barriers)
        marks = flags(op, "memory_access") | flags(op, "memory_operand")
        if is_ordered and "NonPrivatePointer" not in marks:
            yield f"in the Vulkan memory model, a {op.name} may need NonPrivatePointer"
