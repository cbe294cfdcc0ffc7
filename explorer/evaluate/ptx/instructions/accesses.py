"""Loads, stores and atomics, and conversions between state spaces."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING

import numpy as np

from explorer.evaluate.gpu.races import ATOMIC, THREAD, Agent
from explorer.evaluate.memory import BUFFER_BITS
from explorer.evaluate.ptx.layout import LOCAL_WINDOW, RANK_SHIFT, SHARED_WINDOW, WINDOW_BYTES
from explorer.evaluate.ptx.table import Action, Form, Pointer, constant, effect, instruction
from explorer.evaluate.values import Array, wrap
from explorer.ir import floats
from explorer.ir.ptx import TYPE_BITS, Address, Register

if TYPE_CHECKING:
    from explorer.evaluate.ptx.machine import PtxThreads

SCOPES = ("cta", "cluster", "gpu", "sys")
SEMANTICS = ("weak", "volatile", "relaxed", "acquire", "release", "acq_rel")
_HINTS = ("ca", "cg", "cs", "lu", "cv", "wb", "wt", "nc", "mmio")
_WINDOWS = {"shared": SHARED_WINDOW, "shared::cluster": SHARED_WINDOW, "local": LOCAL_WINDOW}
_STRONG, _PADDED = Agent("", ATOMIC.flags), Agent(takes_padding=True)
Combiner = Callable[..., Array]
"""Takes the words that are in memory and those that are given, all of the element's size."""


def is_strong_read(name: str) -> bool:
    opcode, *modifiers = name.split(".")
    return opcode == "atom" or (opcode == "ld" and bool({*modifiers} & {*SEMANTICS[1:]}))


def skip_hints(form: Form) -> int:
    """Caches change no result. Returns how many operands the hints add."""
    has_policy = "L2::cache_hint" in form.modifiers
    form.modifiers = [
        name
        for name in form.modifiers
        if name not in _HINTS and not name.startswith(("L1:", "L2:"))
    ]
    return has_policy


def ordering(form: Form) -> str:
    form.choice(*SCOPES)
    return form.choice(*SEMANTICS)


def elements(form: Form) -> tuple[str, int, int]:
    """The type, its bytes, and how many of it go at once."""
    count, type_ = int((form.choice("v2", "v4", "v8") or "v1")[1]), form.type()
    if not 8 <= TYPE_BITS[type_] <= 64 or count * TYPE_BITS[type_] > 128:
        form.lacks()
    return type_, TYPE_BITS[type_] // 8, count


def in_lanes(threads: PtxThreads, pointer: Pointer, base: Array) -> tuple[Array, Array]:
    """The addresses of the running lanes, and those lanes."""
    lanes = np.flatnonzero(threads.mask)
    return threads.each(pointer.at(base))[lanes], lanes


def packed(threads: PtxThreads, lanes: Array, size: int, words: tuple[Array, ...]) -> Array:
    data = np.empty((len(lanes), len(words)), f"u{size}")
    for index, own in enumerate(words):
        data[:, index] = own if len(own) == 1 else own[lanes]
    return data


def _everywhere(threads: PtxThreads, pointer: Pointer, base: Array) -> Array:
    addresses, lanes = in_lanes(threads, pointer, base)
    found = np.zeros(threads.lanes, "i8")
    found[lanes] = threads.located(pointer.space, addresses, lanes, 1)
    return found


def _base_bits(form: Form, position: int) -> int:
    address = form.operands[position]
    base = address.base if isinstance(address, Address) else None
    return form.scope.register(base.name)[1] if isinstance(base, Register) else 64


@instruction("ld ldu")
def _load(form: Form) -> Action:
    form.count(2, 2 + skip_hints(form))
    is_strong, pointer = ordering(form) not in ("", "weak"), form.pointer(1, form.space())
    type_, size, count = elements(form)
    kind, bits = f"{'i' if type_[0] == 's' else 'u'}{size}", min(form.bits(0), 64)
    is_short = pointer.space == "param" and _base_bits(form, 1) == 32

    def load(threads: PtxThreads, base: Array) -> Array:
        base = threads.in_parameters(base) if is_short else base
        addresses, lanes = in_lanes(threads, pointer, base)
        is_uniform = pointer.space in ("param", "const") and len(base) == 1
        if is_uniform := is_uniform and addresses[0] >> BUFFER_BITS > 0:
            addresses, lanes = addresses[:1], lanes[:1]
        program, targets = threads.program, threads.op.results
        is_padded = count > 1 and 0 < len(program.used.intersection(targets)) < count
        is_seed = not program.compared.isdisjoint(targets)
        threads.agent = _STRONG if is_strong or is_seed else _PADDED if is_padded else THREAD
        data = threads.fetch(pointer.space, addresses, lanes, size * count).view(kind)
        threads.agent = THREAD
        if is_strong and threads.acquires:
            threads.observe(_everywhere(threads, pointer, base))
        words = np.zeros((count, 1 if is_uniform else threads.lanes), "u8")
        words[:, slice(None) if len(lanes) == words.shape[1] else lanes] = data.T
        return wrap(words, bits) if kind[0] == "i" else words

    return effect(load, form.targets(0, count), [pointer.base])


@instruction("st")
def _store(form: Form) -> Action:
    form.count(2, 2 + skip_hints(form))
    semantics, pointer = ordering(form), form.pointer(0, form.space())
    type_, size, count = elements(form)
    is_strong = semantics not in ("", "weak")

    def store(threads: PtxThreads, base: Array, *words: Array) -> None:
        addresses, lanes = in_lanes(threads, pointer, base)
        if is_strong and threads.acquires:
            threads.publish(_everywhere(threads, pointer, base), semantics == "release")
        threads.agent = _STRONG if is_strong else THREAD
        threads.put(pointer.space, addresses, lanes, packed(threads, lanes, size, words).view("u1"))
        threads.agent = THREAD

    return effect(store, (), [pointer.base, *form.sources(1, type_, count)])


_INTEGER_COMBINERS: dict[str, Combiner] = {
    **{"add": np.add, "min": np.minimum, "max": np.maximum},
    **{"and": np.bitwise_and, "or": np.bitwise_or, "xor": np.bitwise_xor},
    "inc": lambda old, limit: np.where(old >= limit, 0, old + 1),
    "dec": lambda old, limit: np.where((old == 0) | (old > limit), limit, old - 1),
    "exch": lambda _, new: new,
    "cas": lambda old, expected, new: np.where(old == expected, new, old),
}
_REAL_COMBINERS: dict[str, Combiner] = {"add": np.add, "min": np.fmin, "max": np.fmax}
OPERATIONS = tuple(_INTEGER_COMBINERS)


def combiner(operation: str, type_: str) -> Combiner | None:
    """`type_` is of one element."""
    if type_[0] in "bus" and type_ != "bf16":
        integer, kind = _INTEGER_COMBINERS[operation], "i" if type_[0] == "s" else "u"
        return lambda *words: integer(*(w.view(f"{kind}{w.itemsize}") for w in words))
    if (real := _REAL_COMBINERS.get(operation)) is None or type_ not in (
        "f16",
        "bf16",
        "f32",
        "f64",
    ):
        return None
    return lambda *words: floats.encode(
        real(*(floats.decode(w.astype("u8"), type_) for w in words)), type_
    )


@instruction("atom red")
def _atomic(form: Form) -> Action:
    first, policies = int(form.opcode == "atom"), skip_hints(form)
    releases, pointer = ordering(form) in ("release", "acq_rel"), form.pointer(first, form.space())
    operation, _ = form.required(*OPERATIONS), form.flag("noftz")
    type_, size, count = elements(form)
    given = 1 + (operation == "cas")
    form.count(first + 1 + given, first + 1 + given + policies)
    element = type_.removesuffix("x2")
    combine, unit = combiner(operation, element) or form.lacks(), TYPE_BITS[element] // 8
    parts = size * count // unit
    sources = [name for n in range(given) for name in form.sources(first + 1 + n, type_, count)]

    def atomic(threads: PtxThreads, base: Array, *words: Array) -> Array:
        addresses, lanes = in_lanes(threads, pointer, base)
        places = np.zeros(threads.lanes, "i8")
        places[lanes] = threads.located(pointer.space, addresses, lanes, size * count, counts=True)
        operands = [
            packed(threads, lanes, size, words[n * count :][:count]).view(f"u{unit}").ravel()
            for n in range(given)
        ]
        each = (places[lanes, None] + np.arange(parts) * unit).ravel()
        old = threads.combine(
            each,
            lanes.repeat(parts),
            unit,
            lambda old, at: combine(old, *(w[at] for w in operands)),
        )
        threads.exchange(places, releases, not threads.program.used.isdisjoint(threads.op.results))
        found = np.zeros((count, threads.lanes), "u8")
        found[:, lanes] = old.view(f"u{size}").reshape(-1, count).T
        return found

    return effect(atomic, form.targets(0, count) if first else (), [pointer.base, *sources])


@instruction("cvta")
def _convert_address(form: Form) -> Action:
    sign, space, type_ = -1 if form.flag("to") else 1, form.space(), form.required("u32", "u64")
    if (space, sign, type_) == ("param", 1, "u64"):
        form.count(2)
        sources = [form.source(1, type_)]
        return effect(lambda threads, at: threads.in_parameters(at), form.targets(0, 1), sources)
    shift = constant(sign * _WINDOWS.get(space, 0))
    return form.simple(lambda address: wrap(address + shift, TYPE_BITS[type_]), type_)


@instruction("isspacep")
def _is_in_space(form: Form) -> Action:
    space = form.space()
    if space not in (*_WINDOWS, "global"):
        form.lacks()

    def test(threads: PtxThreads, address: Array) -> Array:
        if space == "global":
            return wrap(address >> BUFFER_BITS != 0, 1)
        offset = address - constant(_WINDOWS[space])
        is_own = offset >> RANK_SHIFT == threads.rank.view("u8") if space == "shared" else True
        return wrap((offset < WINDOW_BYTES) & is_own, 1)

    form.count(2)
    return effect(test, form.targets(0, 1), [form.source(1, "u64")])


_RANK = constant(0xFF << RANK_SHIFT)


@instruction("mapa")
def _map_address(form: Form) -> Action:
    _, type_ = form.space(), form.required("u32", "u64")
    return form.simple(lambda at, rank: at & ~_RANK | rank << RANK_SHIFT & _RANK, type_, "u32")


@instruction("getctarank")
def _rank_of(form: Form) -> Action:
    form.space()
    return form.simple(lambda at: (at & _RANK) >> RANK_SHIFT, form.required("u32", "u64"))


@instruction("createpolicy")
def _policy(form: Form) -> Action:
    form.modifiers = []
    return Action(lambda: constant(0), form.targets(0, 1))


@instruction(
    "prefetch prefetchu applypriority cp.async.bulk.prefetch nanosleep setmaxnreg pmevent "
    "griddepcontrol"
)
def _nothing(form: Form) -> Action:
    """These change only how long a kernel takes."""
    form.modifiers = []
    return Action(lambda: None)
