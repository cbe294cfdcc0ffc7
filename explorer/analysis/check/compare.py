"""Where two executions differ, and how to say so."""

import itertools
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace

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
    hidden: Array | bool = False
    """The lanes in which a value of which nothing is known differs."""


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
        x, y, slack = numbers(before, type_), numbers(after, type_), _slack(before, after)
        differs = differs & ~(np.isnan(x) & np.isnan(y))
        differs = differs & ~(np.isinf(slack) | (slack > 0) & (abs(x - y) <= slack))
    if before.taint is None and after.taint is None:
        return differs
    then, now = (0 if side.taint is None else side.taint for side in (before, after))
    is_resized = (then + now == ABSENT) & (then * now == 0)
    is_spoilt = (now == POISON) & (before.slack is None or ~np.isinf(before.slack))
    return (differs | is_spoilt) & (now < UNKNOWN) & (then == 0) | is_resized


def _slack(before: Value, after: Value) -> Array:
    """What was exact must stay so. Else the two may err in opposite ways."""
    if before.slack is None:
        return np.zeros(())
    return (
        before.slack
        if after.slack is None
        else np.where(before.slack > 0, before.slack + after.slack, 0)
    )


def _elements_hidden(before: Value, after: Value, _: Type) -> Array:
    then, now = (np.uint8(0) if side.taint is None else side.taint for side in (before, after))
    is_open = ((then | now) & UNKNOWN > 0) | np.isinf(_slack(before, after))
    return (before.bits != after.bits) & is_open & (then & POISON == 0)


def differs(
    before: Value,
    after: Value,
    type_: Type,
    test: Callable[[Value, Value, Type], Array] = _elements_differ,
) -> Array:
    if before.bits.shape[1:] != after.bits.shape[1:]:
        return np.ones(1, bool)
    found = np.zeros(1, bool)
    for (a, leaf), (b, _) in zip(_parts(before, type_), _parts(after, type_), strict=True):
        each = test(a, b, leaf)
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
        hidden = not type_.is_reference and differs(a, b, type_, _elements_hidden)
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
            if t.kind is TypeKind.MEMREF and at_lane(_dangles(after, b), lane):
                return what, was, "a buffer that is gone when the function returns"
            return what, was, now if now != was else "one with other contents"

        yield Difference(lanes, words, hidden)


def _dangles(execution: Execution, memref: Value) -> Array:
    base = Memref.of(memref).base
    return execution.lifetimes.is_freed(base) | execution.lifetimes.is_on_stack(base)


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
    was_gone, is_gone = _dangles(before, a), _dangles(after, b)
    found = (found | is_gone) & ~was_gone
    before.mask = after.mask = before.alive & after.alive & is_new & ~(resized | was_gone | is_gone)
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

        yield Difference(
            each.max(1), words, (where & is_seen & _elements_hidden(a, b, type_)).max(1)
        )


def _freed(before: Execution, after: Execution) -> Iterator[Difference]:
    """The caller's buffers. One that is no longer freed only leaks."""
    for key, type_ in after.buffers.types.items() if after.lifetimes.freed else ():
        if " " not in key:  # else an external call gave it, and perhaps its ownership
            base = after.buffers.address(key, type_)
            lanes = after.lifetimes.is_freed(base) & ~before.lifetimes.is_freed(base)
            yield Difference(
                lanes, lambda _, names, key=key: (f"{names(key)} at the end", "allocated", "freed")
            )


def _aborts(before: Execution, after: Execution) -> Difference:
    def words(lane: int, _: Names) -> tuple[str, str, str]:
        was, now = (
            "an abort by cf.assert"
            if side.aborted[lane]
            else "undefined"
            if side.faulted[lane]
            else "a return"
            for side in (before, after)
        )
        return "the outcome", was, now

    lanes = before.aborted & (after.alive | after.faulted) | before.alive & after.aborted
    return Difference(lanes, words)


def _partners(before: Execution, after: Execution) -> Iterator[tuple[int, Array, Event, Event]]:
    """Events with the same place and types, and the lanes in which an operand is in doubt."""
    if not any(event.digests[1].doubt.any() for event in (*before.events, *after.events)):
        return
    sides: tuple[dict[int, list[Event]], ...] = {}, {}
    for placed, side in zip(sides, (before, after), strict=True):
        for event in side.events:
            for ordinal in np.unique(event.ordinal[event.mask]).tolist():
                placed.setdefault(ordinal, []).append(event)
    for at, events in sides[0].items():
        for old, new in itertools.product(events, sides[1].get(at, ())):
            lanes = old.mask & new.mask & (old.ordinal == at) & (new.ordinal == at)
            lanes &= (old.digests[1].doubt | new.digests[1].doubt) > 0
            if lanes.any() and old.op.signature == new.op.signature:
                yield at, lanes, old, new


def _events(before: Execution, after: Execution) -> Difference:
    """A side that was given up is compared as far as it got."""
    most = int(max(before.counts.max(), after.counts.max()))
    tables = []
    for side in (before, after):
        digest, doubt = (np.zeros((3, most + 1, side.lanes), kind) for kind in ("u8", "u1"))
        for event in side.events:
            at = event.ordinal[event.mask], np.flatnonzero(event.mask)
            for part, own in enumerate(event.digests):
                digest[part][at], doubt[part][at] = own.words[event.mask], own.doubt[event.mask]
        is_cut = side.abandoned & ~side.aborted
        doubt[:, (np.arange(most + 1)[:, None] >= side.counts) & is_cut] = UNKNOWN
        tables.append((digest, doubt))
    (a, a_doubt), (b, b_doubt) = tables
    each = (((a != b) | (b_doubt == POISON)) & (a_doubt == 0) & (b_doubt < UNKNOWN)).any(0)
    hidden = ((a != b) & (a_doubt | b_doubt > 0))[2].any(0)
    for at, lanes, old, new in _partners(before, after):
        for x, y, type_ in zip(old.values, new.values, old.op.operand_types, strict=False):
            if not (type_.is_reference or type_.kind is TypeKind.OPAQUE):
                each[at] |= lanes & differs(x, y, type_)
                hidden |= lanes & differs(x, y, type_, _elements_hidden)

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

    return Difference(each.any(0) & ~before.faulted & ~after.faulted, words, hidden)


def differences(
    before: Execution, after: Execution, outputs: Sequence[tuple[str, Type]]
) -> list[Difference]:
    return compare(before, after, outputs)[0]


def compare(
    before: Execution, after: Execution, outputs: Sequence[tuple[str, Type]]
) -> tuple[list[Difference], Array]:
    """Undefined behaviour before the step excuses everything. After it alone, it is wrong.
    Also gives the lanes in which a difference may be hidden, for the output that has most."""

    def fault(lane: int, _: Names) -> tuple[str, str, str]:
        op, reason = next((op, reason) for lanes, op, reason in after.faults if lanes[lane])
        return "the behaviour", "defined", f"undefined ({op.written_as or op.name}: {reason(lane)})"

    both = before.alive & after.alive
    with np.errstate(all="ignore"):
        ends = _results(before, after, outputs), _freed(before, after), _memory(before, after)
        found = [replace(own, lanes=own.lanes & both) for end in ends if both.any() for own in end]
        found += [Difference(before.alive & after.faulted, fault), _aborts(before, after)]
        if before.events or after.events:
            found.insert(0, _events(before, after))
    hidden = max((both & own.hidden for own in found), key=np.count_nonzero)
    return [difference for difference in found if difference.lanes.any()], hidden
