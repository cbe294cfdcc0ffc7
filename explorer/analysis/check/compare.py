"""Where two executions differ, and how to say so."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from explorer.analysis.check.execution import Event, Execution
from explorer.analysis.check.memory import Access, is_local
from explorer.evaluate.memory import BUFFER_BITS, MIDDLE
from explorer.evaluate.ops.accesses import every_element
from explorer.evaluate.ops.memrefs import Memref, at_lane, scalar_of
from explorer.evaluate.values import (
    ABSENT,
    POISON,
    UNKNOWN,
    Array,
    Value,
    in_lanes,
    numbers,
    rearranged,
    signed,
)
from explorer.ir import floats
from explorer.ir.types import Type, TypeKind

Names = Callable[[str], str]
"""The user's name for an input or a buffer."""
_MOST_SHOWN = 8


@dataclass(frozen=True)
class Difference:
    lanes: Array
    words: Callable[[int, Names], tuple[str, str, str]]
    """For a lane: what differs, what it was, and what it is now."""


def _parts(value: Value, type_: Type) -> Iterator[tuple[Value, Type]]:
    if type_.kind in (TypeKind.STRUCT, TypeKind.ARRAY):
        for index, (leaf, _) in enumerate(type_.leaves):
            yield rearranged(lambda a, index=index: a[:, index], value), leaf
    else:
        yield value, type_


def _elements_differ(before: Value, after: Value, type_: Type) -> Array:
    """Poison may become anything, but nothing else may become poison."""
    differs = before.bits != after.bits
    if type_.is_float and differs.any():
        x, y = numbers(before, type_), numbers(after, type_)
        differs = differs & ~(np.isnan(x) & np.isnan(y))
        slack = sum(
            (side.slack for side in (before, after) if side.slack is not None), np.zeros(())
        )
        differs = differs & ~(np.isinf(slack) | (slack > 0) & (abs(x - y) <= slack))
    if before.taint is None and after.taint is None:
        return differs
    then, now = (0 if side.taint is None else side.taint for side in (before, after))
    is_resized = (then + now == ABSENT) & (then * now == 0)
    return (differs | (now == POISON)) & (now < UNKNOWN) & (then == 0) | is_resized


def differs(before: Value, after: Value, type_: Type) -> Array:
    if before.bits.shape[1:] != after.bits.shape[1:]:
        return np.ones(1, bool)
    found = np.zeros(1, bool)
    for (a, leaf), (b, _) in zip(_parts(before, type_), _parts(after, type_), strict=True):
        each = _elements_differ(a, b, leaf)
        found = found | each.reshape(len(each), -1).any(1)
    return found


def _scalar(word: Array, taint: int, type_: Type) -> str:
    if taint == POISON:
        return "poison"
    if type_.is_float:
        number = floats.decode(word, type_.scalar)[0]
        return str(np.dtype({"f64": "f8", "f16": "f2"}.get(type_.scalar, "f4")).type(number))
    if type_.bits == 1:
        return "true" if word[0] else "false"
    return str((word if type_.scalar.startswith("u") else signed(word, type_.bits))[0])


def shown(value: Value, type_: Type, lane: int) -> str:
    words = []
    for part, leaf in _parts(in_lanes(value, np.array([lane])), type_):
        taints = np.broadcast_to(0 if part.taint is None else part.taint, part.bits.shape).ravel()
        pairs = zip(part.bits.reshape(-1, 1), taints, strict=True)
        words += [_scalar(word, taint, leaf) for word, taint in pairs if taint < ABSENT]
    if value.bits.ndim == 1:
        return words[0]
    if len(words) > _MOST_SHOWN and len(set(words)) == 1:
        return f"all {words[0]}"
    listed = ", ".join(words[:64]) + (", ..." if len(words) > 64 else "")
    return f"({listed})" if type_.kind is TypeKind.STRUCT else f"[{listed}]"


def place(execution: Execution, address: int, type_: Type, lane: int, names: Names) -> str:
    """An address as the user would write it: `%m[2, 1]`."""
    number, offset = address >> BUFFER_BITS, address % (1 << BUFFER_BITS) - MIDDLE
    key = next((key for key, own in execution.buffers.numbers.items() if own == number), None)
    if key is None:
        return f"byte {offset} of a new buffer"
    whole = execution.buffers.types[key]
    if whole.kind is TypeKind.MEMREF and whole.element is type_:
        memref = Memref.of(execution.given(key, whole))
        left, indices = offset // type_.size - int(at_lane(memref.offset, lane)), []
        for stride in memref.strides:
            index, left = divmod(left, int(at_lane(stride, lane)) or 1)
            indices.append(str(index))
        return f"{names(key)}[{', '.join(indices)}]"
    is_all = not offset and whole.element is type_
    return f"*{names(key)}" if is_all else f"{names(key)} at byte {offset}"


def _described(execution: Execution, value: Value, type_: Type, lane: int, names: Names) -> str:
    if type_.kind is TypeKind.POINTER:
        address = int(at_lane(value.signed, lane))
        return f"the address of {place(execution, address, type_.element, lane, names)}"
    if type_.kind is TypeKind.MEMREF:
        memref = Memref.of(in_lanes(value, np.array([lane])))
        start = int(memref.addresses([0 * memref.base] * len(memref.sizes), type_.element.size)[0])
        sizes, strides = (
            [int(size[0]) for size in both] for both in (memref.sizes, memref.strides)
        )
        where = place(execution, start, type_.element, lane, names)
        return f"a view from {where} with sizes {sizes} and strides {strides}"
    return "a handle" if type_.kind is TypeKind.OPAQUE else shown(value, type_, lane)


def _results(
    before: Execution, after: Execution, outputs: Sequence[tuple[str, Type]]
) -> Iterator[Difference]:
    for (what, type_), a, b in zip(outputs, before.results, after.results, strict=False):
        if type_.kind is TypeKind.MEMREF and a.bits.shape[1] == b.bits.shape[1]:
            lanes = _memrefs_differ(before, after, a, b, type_)
        elif type_.kind is TypeKind.POINTER:
            lanes = differs(a, b, type_) & ~(is_local(a.signed) & is_local(b.signed))
        else:
            lanes = differs(a, b, type_)

        def words(
            lane: int, names: Names, what: str = what, t: Type = type_, a: Value = a, b: Value = b
        ) -> tuple[str, str, str]:
            was, now = _described(before, a, t, lane, names), _described(after, b, t, lane, names)
            if t.kind is TypeKind.VECTOR and t.shape:
                each = at_lane(_elements_differ(a, b, t), lane)
                what += f" (first at {np.argwhere(each)[0].tolist()})"
            return what, was, now if now != was else "one with other contents"

        yield Difference(lanes, words)


def _memrefs_differ(before: Execution, after: Execution, a: Value, b: Value, type_: Type) -> Array:
    """By the elements that they reach. New buffers are compared by what they hold."""
    then, now, size = Memref.of(a), Memref.of(b), type_.element.size
    resized = np.zeros(1, bool)
    moved = then.base + then.offset * size != now.base + now.offset * size
    for old, new, old_step, new_step in zip(
        then.sizes, now.sizes, then.strides, now.strides, strict=True
    ):
        resized, moved = resized | (old != new), moved | (old > 1) & (old_step != new_step)
    is_new = is_local(then.base) & is_local(now.base)
    found = resized | moved & ~is_new
    before.mask = after.mask = before.alive & after.alive & is_new & ~resized
    if before.mask.any():
        (own, where), (other, _) = every_element(before, a, type_), every_element(after, b, type_)
        element = scalar_of(type_)
        held = before.load(own, element, where), after.load(other, element, where)
        each = where & _elements_differ(*held, element)
        found = found | before.active(each)
    return found if a.taint is None else found & (a.taint.max(1) == 0)


def _memory(before: Execution, after: Execution) -> Iterator[Difference]:
    """What the caller finds at every address that either side wrote."""
    writes = [*before.memory.writes, *after.memory.writes]
    for type_ in dict.fromkeys(write.type for write in writes):
        own = [write for write in writes if write.type is type_]
        addresses, where = (
            np.concatenate([array.reshape(before.lanes, -1) for array in arrays], 1)
            for arrays in ([w.addresses for w in own], [w.where for w in own])
        )
        reads = list(before.memory.first_reads), list(after.memory.first_reads)
        a, b = (side.memory.load(Access(addresses, type_, where)) for side in (before, after))
        before.memory.first_reads, after.memory.first_reads = reads
        is_seen = ~(before.is_unseen(addresses) | after.is_unseen(addresses))
        each = where & is_seen & _elements_differ(a, b, type_)

        def words(
            lane: int, names: Names, t: Type = type_, seen: tuple = (addresses, each, a, b)
        ) -> tuple[str, str, str]:
            addresses, each, *values = seen
            at = int(np.argmax(each[lane]))
            was, now = (shown(rearranged(lambda x: x[:, at], value), t, lane) for value in values)
            return f"{place(before, int(addresses[lane, at]), t, lane, names)} at the end", was, now

        yield Difference(each.max(1), words)


def _events(before: Execution, after: Execution) -> Difference:
    """A side that was given up is compared as far as it got."""
    most = int(max(before.counts.max(), after.counts.max()))
    tables = []
    for side in (before, after):
        digest, doubt = (np.zeros((most + 1, side.lanes), kind) for kind in ("u8", "u1"))
        for event in side.events:
            at = event.ordinal[event.mask], np.flatnonzero(event.mask)
            digest[at], doubt[at] = event.digest[event.mask], event.doubt[event.mask]
        doubt[(np.arange(most + 1)[:, None] >= side.counts) & side.abandoned] = UNKNOWN
        tables.append((digest, doubt))
    (a, a_doubt), (b, b_doubt) = tables
    each = ((a != b) | (b_doubt == POISON)) & (a_doubt == 0) & (b_doubt < UNKNOWN)

    def words(lane: int, names: Names) -> tuple[str, str, str]:
        at = int(np.argmax(each[:, lane]))

        def said(side: Execution) -> str:
            events: Iterator[Event] = (
                e for e in side.events if e.mask[lane] and e.ordinal[lane] == at
            )
            if (event := next(events, None)) is None:
                return "nothing"
            pairs = zip(event.values, event.op.operand_types, strict=False)
            operands = ", ".join(_described(side, v, t, lane, names) for v, t in pairs)
            return f"{event.op.attributes.get('callee', event.op.name)}({operands})"

        was, now = said(before), said(after)
        same = "the same, but with other contents of memory or other settings"
        return f"side effect {at + 1}", was, now if now != was else same

    return Difference(each.any(0) & ~before.faulted & ~after.faulted, words)


def differences(
    before: Execution, after: Execution, outputs: Sequence[tuple[str, Type]]
) -> list[Difference]:
    """Undefined behaviour before the step excuses everything. After it alone, it is wrong."""

    def fault(lane: int, _: Names) -> tuple[str, str, str]:
        op, reason = next((op, reason) for lanes, op, reason in after.faults if lanes[lane])
        return "the behaviour", "defined", f"undefined ({op.name}: {reason(lane)})"

    both = before.alive & after.alive
    with np.errstate(all="ignore"):
        found = [*_results(before, after, outputs), *_memory(before, after)] if both.any() else []
    found = [Difference(difference.lanes & both, difference.words) for difference in found]
    found.append(Difference(before.alive & after.faulted, fault))
    if before.events or after.events:
        found.insert(0, _events(before, after))
    return [difference for difference in found if difference.lanes.any()]
