"""The order that SSA does not show: a copy, then the wait for it, then the reads of its data."""

from collections.abc import Iterator, Sequence

from explorer.hardware.model import Operands, Role
from explorer.hardware.ops import operands_of, row_of
from explorer.ir.ids import Id
from explorer.ir.read.listed import ListedOp, Tree

_VIEWS = (
    *("memref.view", "memref.subview", "memref.collapse_shape", "memref.expand_shape"),
    *("memref.cast", "memref.reinterpret_cast", "memref.memory_space_cast"),
    "memref.assume_alignment",
)
_READS = ("memref.load", "memref.copy", "vector.load", "vector.transfer_read", "affine.load")
_MEMORIES = ("memref.get_global", "gpu.dynamic_shared_memory")


def bears_on_order(name: str) -> bool:
    """Whether ops of this name decide which wait a copy has, or what memory it writes."""
    row = row_of(name)
    is_copy = row.role is Role.TMA and row.has("target")
    return is_copy or row.waits or row.has("viewed") or name in _VIEWS + _MEMORIES


def orderings(ops: Sequence[ListedOp], tree: Tree) -> Iterator[tuple[ListedOp, ListedOp, str]]:
    """Among the ops of one function."""
    copies = [op for op in ops if (row := row_of(op.name)).role is Role.TMA and row.has("target")]
    if not copies:
        return
    waits = {op: operands_of(op) for op in ops if row_of(op.name).waits}
    read = {op: {_memory(value, tree) for value in own} for op in ops if (own := _read_by(op))}
    for copy in copies:
        if (operands := operands_of(copy)).target is None:
            continue
        own = [wait for wait in waits if _awaits(waits[wait], operands, tree)]
        if not operands.barrier:
            own = [wait for wait in own if ops.index(wait) > ops.index(copy)][:1]
        written, latest = _memory(operands.target, tree), None
        for op in ops:
            if op in own:
                latest = op
                yield copy, op, "wait"
            elif latest and written in read.get(op, ()):
                yield latest, op, "read"


def _read_by(op: ListedOp) -> Sequence[Id]:
    if not row_of(op.name).has("source"):
        return op.operands if op.name in _READS else ()
    operands = operands_of(op)
    return list(filter(None, (operands.source, operands.second_source)))


def _memory(value: Id, tree: Tree) -> str:
    """What a memref is a view of."""
    seen = set()
    while (op := tree.ops.get(value)) and value not in seen:
        seen.add(value)
        if op.name in _MEMORIES:
            return op.reference or op.name
        if op.operands and (op.name in _VIEWS or row_of(op.name).has("viewed")):
            value = operands_of(op).viewed or op.operands[0]
    return value


def _awaits(wait: Operands, copy: Operands, tree: Tree) -> bool:
    slots = tree.integer(wait.slot), tree.integer(copy.slot)
    return wait.barrier == copy.barrier and (None in slots or slots[0] == slots[1])
