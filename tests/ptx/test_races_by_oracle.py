"""Random programs of accesses and barriers, against vector clocks kept the slow and plain way."""

import random
from collections import defaultdict

import numpy as np
import pytest

from tests.ptx.running import kernel, run_ptx
from tests.support import IS_SWEEP

THREADS, BLOCKS = 96, 2
SEEDS = 3000 if IS_SWEEP else 150


class Oracle:
    """The order of the text is one that the threads may take."""

    def __init__(self):
        self.clocks = np.identity(THREADS, int)
        self.accesses, self.races = defaultdict(list), set()

    def release(self, threads):
        known = self.clocks[threads].max(0)
        self.clocks[threads, threads] += 1
        return known

    def acquire(self, threads, known):
        self.clocks[threads] = np.maximum(self.clocks[threads], known)

    def access(self, line, thread, words, kind):
        for word in words:
            for other_line, other, time, other_kind in self.accesses[word]:
                conflicts = kind != other_kind or kind == "st"
                if conflicts and self.clocks[thread, other] < time:
                    self.races.add(frozenset((line, other_line)))
            self.accesses[word].append((line, thread, self.clocks[thread, thread], kind))


def some_threads(rng):
    low = rng.choice([0, 0, 1, 16, 31, 32, 40, 64, 95])
    return list(range(low, min(low + rng.choice([1, 1, 2, 16, 32, 64, 96]), THREADS)))


def guard(threads):
    return f"sub.u32 %r1, %t, {threads[0]}; setp.lt.u32 %p1, %r1, {len(threads)}; @%p1"


def access(rng, oracle, number, is_shared):
    threads, kind = some_threads(rng), rng.choice(["ld", "ld", "st", "st", "red"])
    count = 1 if kind == "red" else rng.choice([1, 1, 2, 4])
    step, first = rng.choice([0, 1, 1, 1] if kind != "st" else [1] * 9 + [0]), rng.randrange(3)
    flip = rng.choice([0, 0, 1, 32])
    for thread in threads:
        start = ((thread ^ flip) * step + first) * count
        oracle.access(number, thread, range(start, start + count), kind)
    text = f"xor.b32 %r2, %t, {flip}; mad.lo.u32 %r2, %r2, {step}, {first}; "
    text += f"mad.lo.u32 %r3, %i, 100, {number + 1}; mad.wide.u32 %rd2, %r2, {4 * count}, %rd1; "
    space, vector = "shared" if is_shared else "global", f".v{count}" * (count > 1)
    registers = ", ".join(
        ["%r3"] * count if kind == "st" else [f"%r{10 + n}" for n in range(count)]
    )
    instruction = {
        "ld": f"ld.{space}{vector}.u32 {{{registers}}}, [%rd2];",
        "st": f"st.{space}{vector}.u32 [%rd2], {{{registers}}};",
        "red": f"red.{space}.add.u32 [%rd2], 1000000;",
    }[kind]
    return f"{text} {guard(threads)} {instruction}"


def meeting(rng, oracle, number):
    everyone, warp = list(range(THREADS)), rng.randrange(3)
    lanes = everyone[32 * warp :][:32]
    match rng.choice(["block", "named", "arrive", "warp", "lanes", "mbarrier", "mbarrier"]):
        case "block":
            givers, takers, text = everyone, everyone, "bar.sync 0;"
        case "named":
            givers = takers = everyone[32 * (warp % 2) :][:64]
            text = f"{guard(givers)} bar.sync {1 + number}, 64;"
        case "arrive":
            takers = everyone[32 * ((warp + 1) % 3) :][:32]
            givers = lanes + takers
            text = f"{guard(lanes)} bar.arrive {1 + number}, 64; {guard(takers)} bar.sync {1 + number}, 64;"
        case "warp":
            givers, takers, text = lanes, lanes, f"{guard(lanes)} bar.warp.sync -1;"
        case "lanes":
            givers = takers = lanes[:16]
            text = f"{guard(givers)} bar.warp.sync 0xffff;"
        case _:
            givers, takers, at = some_threads(rng), some_threads(rng), f"[flags+{8 * number}]"
            text = (
                f"{guard(givers)} mbarrier.arrive.shared.b64 _, {at}; {guard(takers)} bra W{number}; bra E{number}; "
                f"W{number}: mbarrier.try_wait.parity.shared.b64 %p2, {at}, 0; @!%p2 bra W{number}; E{number}:"
            )
            oracle.acquire(takers, oracle.release(givers))
            return text, f"@%p0 mbarrier.init.shared.b64 {at}, {len(givers)};"
    oracle.acquire(takers, oracle.release(givers))
    return text, ""


def generated(seed):
    rng, oracle, lines, inits = random.Random(seed), Oracle(), [], []
    is_shared, accesses = rng.random() < 0.5, rng.choice([2, 2, 3, 4])
    kinds = [True] * (accesses - 2) + [False] * rng.randrange(8)
    for number, is_access in enumerate([True, *rng.sample(kinds, len(kinds)), True]):
        text, init = (
            (access(rng, oracle, number, is_shared), "")
            if is_access
            else meeting(rng, oracle, number)
        )
        lines.append(text)
        inits.append(init)
    base = (
        "cvt.u64.u32 %rd1, %s;"
        if is_shared
        else "mov.u32 %r1, %ctaid.x; mad.wide.u32 %rd1, %r1, 4096, %out;"
    )
    cleared = " ".join(f"st.shared.u32 [%s4+{384 * row}], 0;" for row in range(6))
    head = f"{base} {cleared} {' '.join(inits)} bar.sync 0; // next\n"
    text = kernel(head + "\n".join(lines), outside=".shared .align 8 .b64 flags[16];")
    first = text[: text.index("// next")].count("\n") + 2
    return text, {frozenset(first + number for number in pair) for pair in oracle.races}


@pytest.mark.parametrize("part", range(3))
def test_a_race_is_reported_exactly_where_there_is_one(part):
    verdicts = []
    for seed in range(part, SEEDS, 3):
        text, races = generated(seed)
        found = run_ptx(text, np.zeros(1024 * BLOCKS, "u4"), grid=BLOCKS, block=THREADS).warnings
        assert {hazard.kind for hazard in found} <= {"race"}, seed
        pairs = {frozenset((hazard.line, hazard.other_line)) for hazard in found}
        assert pairs <= races, seed
        assert bool(pairs) == bool(races), seed
        verdicts.append(bool(races))
    assert 0.2 < np.mean(verdicts) < 0.8
