"""Asynchronous copies: cp.async, bulk copies and TMA, and changes to a tensor map."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from explorer.evaluate.gpu import tma
from explorer.evaluate.gpu.races import CP_ASYNC
from explorer.evaluate.ptx import tensor_maps
from explorer.evaluate.ptx.instructions.accesses import (
    OPERATIONS,
    combiner,
    elements,
    in_lanes,
    ordering,
    packed,
    skip_hints,
)
from explorer.evaluate.ptx.table import Action, Form, Pointer, effect, instruction
from explorer.evaluate.runner import Tensor
from explorer.evaluate.values import Array, signed
from explorer.hardware.model import WARP, Team
from explorer.ir.ptx import TYPE_BITS, Address, Register

if TYPE_CHECKING:
    from explorer.evaluate.ptx.machine import PtxThreads

_ON_MBARRIER = "mbarrier::complete_tx::bytes"
_PTX_TYPES = {"ui32": "u32", "i32": "s32", "ui64": "u64", "i64": "s64", "ui8": "u8", "ui16": "u16"}


@instruction("cp.async")
def _copy(form: Form) -> Action:
    """Bytes past the source's size are zeros, and are not read."""
    policies = skip_hints(form)
    if (form.space(), form.space()) != ("shared", "global"):
        form.lacks()
    to, source, size = form.pointer(0, "shared"), form.pointer(1, "global"), form.integer(2)
    has_limit = form.count(3 + policies, 4 + policies) - policies == 4
    if size not in (4, 8, 16):
        form.malformed(f"copies 4, 8 or 16 bytes, not {size}")
    is_switch = has_limit and isinstance(form.operands[3], Register) and form.bits(3) == 1

    def copy(threads: PtxThreads, target: Array, origin: Array, limit: Array) -> None:
        (places, lanes), (origins, _) = (
            in_lanes(threads, to, target),
            in_lanes(threads, source, origin),
        )
        wanted = threads.each((limit == 0) * size if is_switch else limit)[lanes]
        data, is_whole = np.zeros((len(lanes), size), "u1"), wanted >= size
        with threads.acting(CP_ASYNC):
            data[is_whole] = threads.fetch("global", origins[is_whole], lanes[is_whole], size)
            rows, columns = np.nonzero(np.arange(size) < (wanted * ~is_whole)[:, None])
            data[rows, columns] = threads.fetch("global", origins[rows] + columns, lanes[rows], 1)[
                :, 0
            ]
            threads.put("shared", places, lanes, data)

    limit = form.source(3, "u32") if has_limit else form.scope.constant(size)
    return effect(copy, (), [to.base, source.base, limit])


def _place(threads: PtxThreads, pointer: Pointer, base: Array, lane: int) -> int:
    return threads.address(pointer.space, int(pointer.at(threads.each(base))[lane]), lane)


def _map_bytes(threads: PtxThreads, pointer: Pointer, base: Array, lane: int) -> Array:
    address = int(pointer.at(threads.each(base))[lane])
    data = threads.peek(pointer.space, address, lane)[: tensor_maps.BYTES]
    if len(data) < tensor_maps.BYTES:
        threads.fail(lane, f"an access out of bounds: a tensor map has {tensor_maps.BYTES} bytes")
    return data


def _tensor(threads: PtxThreads, pointer: Pointer, base: Array, lane: int) -> Tensor:
    found = tensor_maps.decoded(_map_bytes(threads, pointer, base, lane))
    return threads.fail(lane, found) if isinstance(found, str) else found


@instruction("cp.async.bulk cp.reduce.async.bulk")
def _bulk(form: Form) -> Action:
    """The far end is global memory; or, between two blocks, the source."""
    policies, is_tensor = skip_hints(form), form.flag("tensor")
    rank = int(form.required("1d", "2d", "3d", "4d", "5d")[0]) if is_tensor else 0
    spaces, is_multicast = (form.space(), form.space()), form.flag("multicast::cluster")
    is_load = form.required(_ON_MBARRIER, "bulk_group") == _ON_MBARRIER
    form.flag("tile"), form.flag("noftz")  # pyright: ignore[reportUnusedExpression]
    operation = form.required(*OPERATIONS[:-2]) if "reduce" in form.opcode else ""
    type_ = form.type() if operation and not is_tensor else ""
    if not spaces[not is_load].startswith("shared") or spaces[is_load] not in ("global", "shared"):
        form.lacks()
    if type_ and combiner(operation, type_) is None:
        form.lacks()
    last = 2 + (not is_tensor)
    form.count(last + is_load + is_multicast, last + is_load + is_multicast + policies)
    near = form.pointer(int(not is_load), spaces[not is_load])
    far = form.pointer(int(is_load), "generic" if is_tensor else spaces[is_load])
    barrier = form.pointer(last, near.space) if is_load else near
    address = form.operands[is_load]
    assert isinstance(address, Address)
    if len(address.coordinates) != rank:
        form.malformed(f"needs {rank} coordinates, not {len(address.coordinates)}")
    extent = [form.value(at, "s32") for at in address.coordinates] or [form.source(2, "u32")]
    mask = form.source(last + 1, "b16") if is_multicast else form.scope.constant(0)

    def copy(threads: PtxThreads, here: Array, there: Array, signal: Array, *rest: Array) -> None:
        for lane in np.flatnonzero(threads.mask).tolist():
            ranks, *sizes = (threads.each(words)[lane : lane + 1] for words in rest)
            start, element = _place(threads, near, here, lane), type_
            if is_tensor:
                tensor = _tensor(threads, far, there, lane)
                element = _PTX_TYPES.get(tensor.element, tensor.element)
                corner = [int(signed(at, 32)[0]) for at in reversed(sizes)]
                unit = TYPE_BITS[element] // 8 if operation else tma.PIECE
                transfer = tma.box(threads, lane, tensor, start, corner, unit)
            else:
                unit = TYPE_BITS[element] // 8 if operation else tma.PIECE
                other = _place(threads, far, there, lane)
                transfer = tma.run_of_bytes(threads, lane, start, other, int(sizes[0][0]), unit)
            reduction = combiner(operation, element) if operation else None
            if operation and reduction is None:
                threads.fail(lane, f"there is no .{operation} of {element}")
            if is_load:
                targets = int(ranks[0]) if is_multicast else None
                mbarrier = _place(threads, barrier, signal, lane)
                tma.load(threads, lane, transfer, mbarrier, targets, reduction)
            else:
                tma.store(threads, lane, transfer, reduction)
            if len(transfer.far) and far.space != "shared":
                threads.counters.global_(
                    threads.op.line, transfer.far, np.array([0]), transfer.size
                )

    return effect(copy, (), [near.base, far.base, barrier.base, mask, *extent])


@instruction("st.async")
def _store_to_cluster(form: Form) -> Action:
    ordering(form), form.required(_ON_MBARRIER)  # pyright: ignore[reportUnusedExpression]
    space, (type_, size, count) = form.space(), elements(form)
    to, barrier = form.pointer(0, space), form.pointer(2, space)
    form.count(3)

    def store(threads: PtxThreads, target: Array, signal: Array, *words: Array) -> None:
        (places, lanes), (signals, _) = (
            in_lanes(threads, to, target),
            in_lanes(threads, barrier, signal),
        )
        data, found = packed(threads, lanes, size, words).view("u1"), np.zeros(threads.lanes, "i8")
        found[lanes] = threads.located(space, signals, lanes, 8)
        for address, own in threads.mbarriers.each(found):
            at, mbarrier = np.searchsorted(lanes, own), threads.mbarriers.used(address, own)
            with threads.acting(mbarrier.agent("st.async", is_async_proxy=False)):
                threads.put(space, places[at], own, data[at])
            threads.mbarriers.land(mbarrier, int(own[0]), len(own) * size * count)

    return effect(store, (), [to.base, barrier.base, *form.sources(1, type_, count)])


@instruction("tensormap.replace")
def _replace(form: Form) -> Action:
    form.required("tile"), form.required("b1024")  # pyright: ignore[reportUnusedExpression]
    field, type_ = form.required(*(tensor_maps.FIELDS.names or ())), form.type()
    pointer, shape = form.pointer(0, form.space()), tensor_maps.FIELDS[field].shape
    form.count(2 + len(shape))
    index = (form.integer(1),) if shape else ()
    if index and not 0 <= index[0] < shape[0]:
        form.malformed(f"has no dimension {index[0]}")

    def replace(threads: PtxThreads, base: Array, word: Array) -> None:
        for lane in np.flatnonzero(threads.mask).tolist():
            fields = _map_bytes(threads, pointer, base, lane).view(tensor_maps.FIELDS)[field]
            fields[(0, *index)] = threads.each(word)[lane].astype(fields.dtype)

    return effect(replace, (), [pointer.base, form.source(1 + len(shape), type_)])


@instruction("tensormap.cp_fenceproxy")
def _copy_map(form: Form) -> Action:
    to, source = form.pointer(0, form.space()), form.pointer(1, form.space())
    for modifier in ("tensormap::generic", "sync", "aligned"):
        form.required(modifier)
    ordering(form)
    form.count(3)

    def copy(threads: PtxThreads, target: Array, origin: Array) -> None:
        for lane in np.flatnonzero(threads.mask & (threads.thread % WARP == 0)).tolist():
            _map_bytes(threads, to, target, lane)[:] = _map_bytes(threads, source, origin, lane)

    return effect(copy, (), [to.base, source.base], team=Team.SUBGROUP)
