"""What a step may give up with no sign in any run on the CPU."""

from collections import Counter, defaultdict
from collections.abc import Iterator

from explorer.analysis.check.version import Version
from explorer.hardware.model import Role, Team
from explorer.hardware.ops import row_of
from explorer.ir.attributes import flags, segments, word
from explorer.ir.tree import Op

_SCOPES = {
    name: ladder[: at + 1]
    for ladder in (
        ("Invocation", "Subgroup", "Workgroup", "QueueFamily", "Device", "CrossDevice"),
        ("cta", "cluster", "gpu", "sys"),
    )
    for at, name in enumerate(ladder)
}
"""Each with those that it covers."""
_IMPLIED = {
    "AcquireRelease": ("Acquire", "Release"),
    "SequentiallyConsistent": ("AcquireRelease", "Acquire", "Release"),
}
_FLAGGED = (
    *("semantics", "memory_semantics", "equal_semantics", "unequal_semantics"),
    *("memory_access", "memory_operand"),
)
_NO_PROMISES = {"None", "Aligned", "Nontemporal"}
_WATCHED = {"WorkgroupMemory", "UniformMemory"}
"""On a barrier, a run tells whether these are needed."""
_ASSUMED = [
    *(
        f"{prefix}known_{what}_size"
        for prefix in ("", "gpu.")
        for what in ("block", "grid", "cluster")
    ),
    *("nvvm.maxntid", "nvvm.reqntid"),
]
_BRANCHES = ("scf.if", "cf.cond_br", "spirv.BranchConditional")


def _promises(op: Op) -> Iterator[str]:
    for key in op.attributes.keys() & {"scope", "memory_scope"}:
        yield from (f"the scope {scope}" for scope in _SCOPES.get(word(op, key), ()))
    for key in op.attributes.keys() & {*_FLAGGED}:
        for flag in flags(op, key) - _NO_PROMISES:
            if key != "memory_semantics" or flag not in _WATCHED:
                yield from (flag, *_IMPLIED.get(flag, ()))


def weakened(before: Version, after: Version) -> str:
    """Words for a scope that shrinks, a flag of the memory model that goes, or a size that the
    function now takes for granted."""
    for key in _ASSUMED:
        if after.op.attributes.get(key) not in (None, before.op.attributes.get(key)):
            return f"it gets a new {key}, and no run here tells if each launch keeps to that"
    sides = defaultdict[str, tuple[list[set[str]], list[set[str]]]](lambda: ([], []))
    for at, version in enumerate((before, after)):
        for op in version.ops:
            sides[op.name][at].append({*_promises(op)})
    for name, (then, now) in sides.items():
        if now and len(then) != len(now):
            then, now = [set[str]().union(*then)], [set[str]().union(*now)]
        for old, new in zip(then, now, strict=False):
            if lost := old - new:
                return f"a {name} gives up {min(lost)}, and no run here tells if it is needed"
    return ""


def relied_on(before: Version, after: Version) -> str:
    """Of a function that is no kernel: words for a wait, a commit or a fence that goes or changes.
    These also act on what the caller has begun."""

    def counted(version: Version) -> Counter[tuple[str, str]]:
        rows = ((op, row_of(op.name)) for op in version.ops)
        return Counter(
            (op.name, str(op.attributes))
            for op, row in rows
            if row.role is not Role.OP and row.team is Team.THREAD and not row.has("barrier")
            if (row.role is Role.BARRIER and row.has_effects)
            or any(verb in op.name for verb in (".commit", ".wait", ".fence"))
        )

    lost = counted(before) - counted(after)
    return next((f"a caller may rely on the {name} that it had" for name, _ in lost), "")


def guards(version: Version) -> int:
    """How many values decide whether an op runs, or how much of a copy is made."""
    constants = {name for op in version.ops if "onstant" in op.name for name in op.results}
    found = set()
    for op in version.ops:
        if op.name in _BRANCHES:
            found.add(op.operands[0])
        elif op.name == "nvgpu.device_async_copy":
            found.update(segments(op, op.operands)[-1])
        elif row_of(op.name).has("predicate"):
            found.add(row_of(op.name).operands_of(op).predicate)
    return len(found - constants - {None}) + sum(op.name == "affine.if" for op in version.ops)
