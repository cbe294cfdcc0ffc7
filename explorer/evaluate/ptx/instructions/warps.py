"""Values that go from lane to lane: shuffles, votes and reductions."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from explorer.evaluate.findings import Kind
from explorer.evaluate.gpu.lanes import shuffled_lanes
from explorer.evaluate.gpu.meetings import forced, lane_bits
from explorer.evaluate.ptx.table import Action, Form, effect, instruction
from explorer.evaluate.values import Array, signed, wrap
from explorer.hardware.model import WARP, Team

if TYPE_CHECKING:
    from explorer.evaluate.ptx.machine import PtxThreads

_LANES = np.arange(WARP, dtype="u8")


class Exchange:
    """Where the lanes of a mask meet. They may come to different instructions of one name."""

    def __init__(self, threads: PtxThreads, compute: Callable[..., Any]) -> None:
        self._threads, self._compute = threads, compute
        self._is_waiting, self._is_released = np.zeros((2, threads.lanes), bool)
        self._words: Sequence[Array] = ()
        self.results: Sequence[Array] = ()

    def gate(self, words: Sequence[Array]) -> Array:
        """`words` are the mask and the operands. Lanes that may go on have their `results`."""
        threads, is_waiting, is_released = self._threads, self._is_waiting, self._is_released
        own = threads.each(words[0]) >> threads.ids["lane_id"][0].view("u8") & 1
        if (is_unnamed := threads.mask & (own == 0)).any():
            reason = "a divergent warp-wide op: a lane runs it that its mask does not name"
            threads.report(Kind.BARRIER, int(is_unnamed.argmax()), reason)
        if threads.mask.all() and not (is_waiting.any() or is_released.any()):
            self.results = self._compute(threads, *map(threads.each, words))
            return threads.mask
        is_new = threads.mask & ~is_released
        is_waiting |= is_new
        members, *operands = self._words = _merged(is_new, words, self._words)
        is_due = members & lane_bits(threads.running & ~is_waiting) == 0
        if (met := is_waiting & (is_due | is_new & forced(threads, members, is_waiting))).any():
            found = self._compute(threads, members & lane_bits(is_waiting), *operands)
            self.results = _merged(met, found, self.results)
            if (met & ~threads.mask).any():
                threads.order.flush(met)
                threads.order.converge(met, threads.running)
        leaving = threads.mask & (is_released | met)
        is_released[:], is_waiting[:] = (is_released | met) & ~leaving, is_waiting & ~met
        return leaving


def _merged(where: Array, new: Sequence[Array], old: Sequence[Array]) -> list[Array]:
    return [np.where(where, *pair) for pair in zip(new, old or new, strict=True)]


def _synced(
    form: Form, compute: Callable[..., Any], targets: Sequence[str], sources: Sequence[str]
) -> Action:
    """The last operand names the lanes that take part, and `compute` gets those that do."""
    name = form.instruction.name

    def run(threads: PtxThreads, *_: Array) -> Any:
        return threads.exchanges[name].results[: len(targets)]

    def gate(threads: PtxThreads, *words: Array) -> Array:
        if name not in threads.exchanges:
            threads.exchanges[name] = Exchange(threads, compute)
        return threads.exchanges[name].gate(words)

    sources = [form.source(len(form.operands) - 1, "b32"), *sources]
    return effect(run, targets, sources, team=Team.RUNNING_LANES, gate=gate)


def _results(form: Form) -> list[str]:
    """`d` or `d|p`."""
    targets = form.targets(0)
    return targets if 0 < len(targets) <= 2 else form.malformed("writes one register or two")


def _across(members: Array, words: Array) -> tuple[Array, Array]:
    """For each lane: the words of its warp, and which of those count."""
    return words.reshape(-1, WARP).repeat(WARP, 0), members[:, None] >> _LANES & 1 != 0


@instruction("bar.warp")
def _warp_barrier(form: Form) -> Action:
    form.required("sync")
    form.count(1)
    return Action(
        lambda _: None,
        (),
        [form.source(0, "b32")],
        gate=lambda threads, lanes: threads.barriers.warp(lanes),
    )


@instruction("shfl")
def _shuffle(form: Form) -> Action:
    mode, _, _ = (
        form.required("up", "down", "bfly", "idx"),
        form.required("sync"),
        form.required("b32"),
    )
    form.count(5)

    def shuffle(threads: PtxThreads, _: Array, word: Array, step: Array, limits: Array) -> Any:
        own = np.arange(threads.lanes)
        sources, is_valid = shuffled_lanes(mode, own % WARP, step.view("i8"), limits.view("i8"))
        return word[own - own % WARP + sources], wrap(is_valid, 1)

    return _synced(form, shuffle, _results(form), [form.source(n, "b32") for n in (1, 2, 3)])


_VOTES = {
    "ballot": lambda ayes, _: ayes,
    "all": lambda ayes, members: ayes == members,
    "any": lambda ayes, _: ayes != 0,
    "uni": lambda ayes, members: (ayes == 0) | (ayes == members),
}


@instruction("vote")
def _vote(form: Form) -> Action:
    count, _, _ = (
        _VOTES[form.required(*_VOTES)],
        form.required("sync"),
        form.required("pred", "b32"),
    )
    form.count(3)

    def vote(_: PtxThreads, members: Array, says: Array) -> Any:
        return [wrap(count(lane_bits(says != 0) & members, members), 32)]

    return _synced(form, vote, form.targets(0, 1), [form.source(1, "pred")])


@instruction("activemask")
def _active(form: Form) -> Action:
    form.required("b32")
    form.count(1)
    return effect(lambda threads: lane_bits(threads.mask), form.targets(0, 1))


@instruction("elect")
def _elect(form: Form) -> Action:
    form.required("sync")
    form.count(2)

    def elect(threads: PtxThreads, members: Array) -> Any:
        leader = np.frexp((members & -members).astype("f8"))[1] - 1
        return wrap(leader, 32), wrap(leader == threads.thread % WARP, 1)

    return _synced(form, elect, form.targets(0, 2), ())


@instruction("match")
def _match(form: Form) -> Action:
    mode, _, type_ = form.required("any", "all"), form.required("sync"), form.required("b32", "b64")
    form.count(3)

    def match(_: PtxThreads, members: Array, word: Array) -> Any:
        others, counts = _across(members, word)
        equal = (((others == word[:, None]) & counts) << _LANES).sum(1, "u8")
        is_all = equal == members
        return equal if mode == "any" else members * is_all, wrap(is_all, 1)

    return _synced(form, match, _results(form), [form.source(1, type_)])


_REDUCTIONS = {
    **{"add": (np.add, 0), "min": (np.minimum, 2**32), "max": (np.maximum, -(2**32))},
    **{"and": (np.bitwise_and, -1), "or": (np.bitwise_or, 0), "xor": (np.bitwise_xor, 0)},
}


@instruction("redux")
def _reduce(form: Form) -> Action:
    (operation, neutral), _ = _REDUCTIONS[form.required(*_REDUCTIONS)], form.required("sync")
    type_ = form.required("u32", "s32", "b32")
    form.count(3)

    def reduce(_: PtxThreads, members: Array, word: Array) -> Any:
        others, counts = _across(members, signed(word, 32) if type_ == "s32" else word.view("i8"))
        return [wrap(operation.reduce(np.where(counts, others, neutral), 1), 32)]

    return _synced(form, reduce, form.targets(0, 1), [form.source(1, type_)])
