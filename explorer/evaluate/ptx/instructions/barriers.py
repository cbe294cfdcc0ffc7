"""Barriers, mbarriers, fences, and the groups of asynchronous operations."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from explorer.evaluate.gpu.meetings import CLUSTER, Rules
from explorer.evaluate.gpu.order import MEMORIES, Track, joined
from explorer.evaluate.ptx.instructions.accesses import SCOPES, in_lanes, ordering
from explorer.evaluate.ptx.table import Action, Form, Pointer, effect, instruction
from explorer.evaluate.values import Array, wrap
from explorer.hardware.model import Team

if TYPE_CHECKING:
    from explorer.evaluate.ptx.machine import PtxThreads

_TALLIES = {
    "popc": lambda ayes, _: ayes,
    "and": lambda ayes, voters: ayes == voters,
    "or": lambda ayes, _: ayes > 0,
}


@instruction("bar barrier")
def _barrier(form: Form) -> Action:
    form.flag("cta")
    rules = Rules(is_aligned=form.flag("aligned") or form.opcode == "bar")
    kind = form.required("sync", "arrive", "red")
    first = int(kind == "red")
    has_count = form.count(1 + 2 * first + (kind == "arrive"), 2 + 2 * first) == 2 + 2 * first
    count = form.source(first + 1, "u32") if has_count else form.scope.constant(0)
    sources = [form.source(first, "u32"), count]

    def meet(threads: PtxThreads, number: Array, count: Array, *_: Array) -> Array:
        return threads.barriers.meet(number, count, rules, waits=kind != "arrive")

    if kind == "arrive":
        return effect(meet, (), sources)
    if kind == "sync":
        return Action(lambda *_: None, (), sources, gate=meet)
    tally, _ = _TALLIES[form.required(*_TALLIES)], form.required("u32", "pred")

    def reduce(threads: PtxThreads, number: Array, _: Array, says: Array) -> Array:
        teams = threads.block * 16 + (number % 16).view("i8")
        ayes, voters = (np.bincount(teams, threads.mask & w)[teams] for w in (says != 0, True))
        return wrap(tally(ayes, voters), 32)

    sources.append(form.source(len(form.operands) - 1, "pred"))
    return effect(reduce, form.targets(0, 1), sources, gate=meet)


@instruction("barrier.cluster")
def _cluster_barrier(form: Form) -> Action:
    kind, is_aligned = form.required("arrive", "wait"), form.flag("aligned")
    rules = Rules(() if ordering(form) == "relaxed" else MEMORIES, is_aligned=is_aligned)
    form.count(0)
    if kind == "arrive":
        return effect(lambda threads: threads.barriers.arrive(CLUSTER, 0, rules, waits=True))
    return Action(lambda: None, gate=lambda threads: threads.barriers.wait(CLUSTER, rules))


@instruction("membar fence")
def _fence(form: Form) -> Action:
    while form.choice("sc", "gl", "mbarrier_init", *SCOPES) or ordering(form):
        pass
    form.choice("sync_restrict::shared::cta", "sync_restrict::shared::cluster")
    form.count(0)
    return effect(lambda threads: threads.fence())


@instruction("fence.proxy membar.proxy")
def _proxy_fence(form: Form) -> Action:
    """Aliases and tensor maps have no caches here."""
    if not form.choice("async", "async::generic"):
        form.required("alias", "tensormap::generic")
        ordering(form)
        return Action(lambda: None)
    ordering(form)
    restricted = form.choice("sync_restrict::shared::cta", "sync_restrict::shared::cluster")
    space = "shared" if restricted else form.space().partition(":")[0].replace("generic", "")
    return effect(lambda threads: threads.fence_proxy(space))


# Groups.

_TRACKS = {"cp.async": Track.COPY, "cp.async.bulk": Track.BULK_READ, "wgmma": Track.WGMMA}


def _group_form(form: Form) -> tuple[Track, Team]:
    track = _TRACKS[form.opcode.rpartition(".")[0]]
    if track is not Track.WGMMA:
        return track, Team.THREAD
    form.required("sync"), form.required("aligned")  # pyright: ignore[reportUnusedExpression]
    return track, Team.SUBGROUP


@instruction(" ".join(f"{name}.commit_group" for name in _TRACKS))
def _commit(form: Form) -> Action:
    track, team = _group_form(form)
    form.count(0)
    return effect(lambda threads: threads.commit(track), team=team)


@instruction(" ".join(f"{name}.wait_group" for name in _TRACKS))
def _wait(form: Form) -> Action:
    (track, team), only_reads = _group_form(form), form.flag("read")
    form.count(1)
    if (pending := form.integer(0)) < 0:
        form.malformed("needs a count of 0 or more")
    return effect(lambda threads: threads.wait_groups(track, pending, only_reads), team=team)


@instruction("cp.async.wait_all")
def _wait_for_all(form: Form) -> Action:
    def wait(threads: PtxThreads) -> None:
        threads.commit(Track.COPY)
        threads.wait_groups(Track.COPY, 0)

    form.count(0)
    return effect(wait)


@instruction("wgmma.fence")
def _wgmma_fence(form: Form) -> Action:
    def fence(threads: PtxThreads) -> None:
        threads.has_wgmma_fence |= threads.mask

    return effect(fence, team=_group_form(form)[1])


# mbarriers. A state has the phase in its low half, and the pending count in its high half.


def _mbarrier(form: Form, position: int) -> Pointer:
    form.required("b64")
    return form.pointer(position, form.space())


def _addresses(threads: PtxThreads, pointer: Pointer, base: Array) -> Array:
    addresses, lanes = in_lanes(threads, pointer, base)
    found = np.zeros(threads.lanes, "i8")
    found[lanes] = threads.located(pointer.space, addresses, lanes, 8)
    return found


@instruction("mbarrier.init")
def _init(form: Form) -> Action:
    pointer = _mbarrier(form, 0)
    form.count(2)

    def init(threads: PtxThreads, base: Array, count: Array) -> None:
        for address, lanes in threads.mbarriers.each(_addresses(threads, pointer, base)):
            threads.mbarriers.init(address, lanes, int(threads.each(count)[lanes[0]]))

    return effect(init, (), [pointer.base, form.source(1, "u32")])


@instruction("mbarrier.inval")
def _invalidate(form: Form) -> Action:
    pointer = _mbarrier(form, 0)
    form.count(1)

    def invalidate(threads: PtxThreads, base: Array) -> None:
        for address, _ in threads.mbarriers.each(_addresses(threads, pointer, base)):
            threads.mbarriers.all.pop(address, None)

    return effect(invalidate, (), [pointer.base])


@instruction("mbarrier.arrive mbarrier.arrive_drop")
def _arrive(form: Form) -> Action:
    expects, _ = form.flag("expect_tx"), form.flag("noComplete")
    releases, pointer = ordering(form) != "relaxed", _mbarrier(form, 1)
    has_count = form.count(2 + expects, 3) == 3

    def arrive(threads: PtxThreads, base: Array, amount: Array) -> Array:
        states = np.zeros(threads.lanes, "u8")
        for address, lanes in threads.mbarriers.each(_addresses(threads, pointer, base)):
            barrier, total = (
                threads.mbarriers.used(address, lanes),
                int(threads.each(amount)[lanes].sum()),
            )
            states[lanes] = barrier.phase % 2**32 | barrier.pending % 2**32 << 32
            arrivals = len(lanes) if expects else total
            barrier.expected += total * expects
            barrier.count -= arrivals * form.opcode.endswith("drop")
            threads.mbarriers.arrive(barrier, lanes, arrivals, releases)
        return states

    amount = form.source(2, "u32") if has_count else form.scope.constant(1)
    return effect(arrive, form.targets(0, 1), [pointer.base, amount])


@instruction("mbarrier.expect_tx mbarrier.complete_tx")
def _transactions(form: Form) -> Action:
    ordering(form)
    pointer, is_expected = _mbarrier(form, 0), form.opcode.endswith("expect_tx")
    form.count(2)

    def count(threads: PtxThreads, base: Array, amount: Array) -> None:
        for address, lanes in threads.mbarriers.each(_addresses(threads, pointer, base)):
            barrier, total = (
                threads.mbarriers.used(address, lanes),
                int(threads.each(amount)[lanes].sum()),
            )
            barrier.expected += total * is_expected
            barrier.landed += total * (not is_expected)
            threads.mbarriers.settle(barrier, int(lanes[0]))

    return effect(count, (), [pointer.base, form.source(1, "u32")])


@instruction("cp.async.mbarrier.arrive")
def _arrive_after_copies(form: Form) -> Action:
    counts, pointer = form.flag("noinc"), _mbarrier(form, 0)
    form.count(1)

    def arrive(threads: PtxThreads, base: Array) -> None:
        order, now = threads.order, threads.races.timeline.now
        for address, lanes in threads.mbarriers.each(_addresses(threads, pointer, base)):
            barrier, channels = (
                threads.mbarriers.used(address, lanes),
                order.channel(Track.COPY, lanes),
            )
            barrier.gathered = joined(barrier.gathered, order.only(int(lanes[0]), channels, now))
            barrier.pending -= len(lanes) * counts
            threads.mbarriers.settle(barrier, int(lanes[0]))

    return effect(arrive, (), [pointer.base])


@instruction("mbarrier.test_wait mbarrier.try_wait")
def _test(form: Form) -> Action:
    """A test that would fail is put off while any other thread can go on."""
    form.flag("parity"), ordering(form)  # pyright: ignore[reportUnusedExpression]
    pointer = _mbarrier(form, 1)
    form.count(3, 4)

    def gate(threads: PtxThreads, base: Array, phase: Array) -> Array:
        addresses = threads.waits_on[threads.op] = _addresses(threads, pointer, base)
        threads.passed = threads.mbarriers.passing(addresses, threads.each(phase))
        return threads.passed | threads.take_force()

    sources = [pointer.base, form.source(2, "b64")]
    return effect(
        lambda threads, *_: wrap(threads.passed, 1), form.targets(0, 1), sources, gate=gate
    )


@instruction("mbarrier.pending_count")
def _pending(form: Form) -> Action:
    return form.simple(lambda state: state >> 32, form.required("b64"))
