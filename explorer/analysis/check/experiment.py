"""Try two pieces of IR on the same inputs, and shrink an input on which they differ."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from explorer.analysis.check.compare import Names, differences, place, shown
from explorer.analysis.check.execution import Buffers, Execution, Leeway
from explorer.analysis.check.inputs import Inputs, plainest
from explorer.analysis.check.verdict import Counterexample
from explorer.evaluate.ops.memrefs import Memref
from explorer.evaluate.values import Value, signed, wrap
from explorer.ir.tree import Op
from explorer.ir.types import Type, TypeKind

Side = Callable[[Execution], Sequence[Value]]

_SHRINKING_ROUNDS, _MOST_VARIANTS, _MOST_READS = 12, 1024, 6
_INDEXING = "tensor.", "vector.transfer"
_COST_OF_POISON = 2.0**30
"""So that a counterexample has poison only if it needs it."""


def inputs_for(ops: Sequence[Op], constants: tuple[float, ...]) -> Inputs:
    """Fewer where each costs more."""
    types = {type_ for op in ops for type_ in (*op.types, *op.operand_types)}
    widest = max(
        (len(t.leaves) for t in types if t.kind in (TypeKind.VECTOR, TypeKind.MATRIX)), default=1
    )
    has_memory = any(type_.is_reference for type_ in types)
    has_loops = any(op.name.endswith(("for", "while", "parallel", "forall", "loop")) for op in ops)
    if ops and ops[0].name == "func.func" and not ops[0].body.arguments and has_memory:
        return Inputs(16, constants, True)  # a host program, which makes its own data
    is_indexed = has_loops or any(op.name.startswith(_INDEXING) for op in ops)
    lanes = 128 if has_memory else 256 if is_indexed else 1024
    return Inputs(max(min(lanes, 2**14 // widest), 16), constants, has_memory or is_indexed)


@dataclass
class Experiment:
    inputs: Inputs
    buffers: Buffers = field(default_factory=Buffers)
    machine: type[Execution] = Execution
    leeway: Leeway = Leeway.NONE

    def execution(self, side: Side) -> Execution:
        execution = self.machine(self.inputs, self.buffers)
        execution.leeway = self.leeway
        with np.errstate(all="ignore"):
            execution.results = side(execution)
        return execution

    def count(self, before: Execution, after: Execution) -> int:
        """How many different inputs both sides were defined on."""
        lanes = before.alive & after.alive | before.aborted & after.aborted
        return self.inputs.distinct(lanes, before.uses_seeds)

    def counterexample(
        self,
        function: str,
        sides: tuple[Side, Side],
        outputs: Sequence[tuple[str, Type]],
        failing: np.ndarray,
        names: Names,
    ) -> Counterexample:
        best = self.inputs.taken(np.array([_smallest(self.inputs, failing)]))
        for _ in range(_SHRINKING_ROUNDS):
            variants = replace(self, inputs=_variants(best))
            found = differences(*map(variants.execution, sides), outputs)  # pyright: ignore[reportCallIssue]
            failing = np.any([difference.lanes for difference in found], 0)
            if not found or (lane := _smallest(variants.inputs, failing)) == 0:
                break
            best = variants.inputs.taken(np.array([lane]))
        before, after = map(replace(self, inputs=best).execution, sides)
        first = differences(before, after, outputs)[0]
        return Counterexample(function, _listed(before, after, names), *first.words(0, names))


def _smallest(inputs: Inputs, lanes: np.ndarray) -> int:
    cost = np.zeros(len(lanes))
    for type_, bits in inputs.named.values():
        rows, plain = bits.reshape(len(bits), -1), plainest(type_)
        if type_.is_float:
            is_plain = rows[..., None] == plain
            cost += np.where(is_plain.any(-1), is_plain.argmax(-1), 8).sum(1)
        else:
            number = signed(rows, type_.bits).astype("f8")
            cost += (np.log2(abs(number) + 1) + (number < 0) * 1.5).sum(1)
    for where in inputs.poison.values():
        cost += where.reshape(len(where), -1).sum(1) * _COST_OF_POISON
    return int(np.argmin(np.where(lanes, cost, np.inf)))


def _variants(single: Inputs) -> Inputs:
    """First the input itself; then it with a whole value, or one element, made plainer."""
    changes = []
    for key, (type_, bits) in single.named.items():
        changes += [(key, slice(None), word) for word in plainest(type_)]
        for at, own in enumerate(bits.reshape(-1, 1)[:16]):
            smaller = [] if type_.is_float else [signed(own, type_.bits) >> n for n in (1, 8)]
            words = [*plainest(type_)[:2], *(wrap(word, type_.bits)[0] for word in smaller)]
            changes += [(key, at, word) for word in words]
    widest = max((bits.size for _, bits in single.named.values()), default=1)
    changes = changes[: min(_MOST_VARIANTS, 2**14 // widest)]
    poisoned = [key for key, where in single.poison.items() if where.any()]
    cures = [poisoned, *([key] for key in poisoned)] if poisoned else []
    variants = single.taken(np.zeros(len(changes) + len(cures) + 1, int))
    for lane, keys in enumerate(cures, len(changes) + 1):
        for key in keys:
            variants.poison[key][lane] = False
    for lane, (key, at, word) in enumerate(changes, 1):
        variants.named[key][1].reshape(len(variants.seeds), -1)[lane, at] = word
    return variants


def _listed(before: Execution, after: Execution, names: Names) -> tuple[tuple[str, str], ...]:
    """The inputs of an execution with one lane, and what it found in memory."""
    listed = {
        names(key): shown(before.arguments.get(key) or Value(bits), type_, 0)
        for key, (type_, bits) in before.inputs.named.items()
        if not key.startswith("gpu.")
    }
    for key, value in before.registers.items():
        if key in before.registers_read | after.registers_read and value.bits.any():
            listed[key] = str(value.bits[0])
    for key, type_ in before.buffers.types.items():
        if type_.kind is TypeKind.MEMREF and key[0] != "@":
            memref, facts = Memref.of(before.given(key, type_)), []
            if (base := int(memref.base[0])) != before.buffers.address(key, type_)[0]:
                facts.append(place(before, base, type_.element, 0, names).partition("[")[0])
            if "?" in type_.text:
                facts.append(f"a memref of {'x'.join(str(size[0]) for size in memref.sizes)}")
            if "?" in type_.layout:
                strides = [int(stride[0]) for stride in memref.strides]
                facts.append(f"with strides {strides} and offset {memref.offset[0]}")
            if facts:
                listed[names(key)] = ", ".join(facts)
    untouched = Execution(before.inputs, before.buffers)
    reads = [*before.memory.first_reads, *after.memory.first_reads]
    each = dict.fromkeys(
        (int(at), read.type) for read in reads for at in read.addresses[read.where]
    )
    for address, type_ in list(each)[:_MOST_READS]:
        value = untouched.load(np.array([address]), type_)
        listed[place(before, address, type_, 0, names)] = shown(value, type_, 0)
    return tuple(listed.items())
