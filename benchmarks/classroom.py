"""A class on one server: `python -m benchmarks.classroom`. Exits with 1 if a goal is missed.

A sample has *opened* when the visitor has its source, all its steps and the graph of the step on
screen. A browser's loading of scripts and its painting are not counted. The visitors run on the
same machine, and take some of its time. Only Linux gives PSS, so this needs it.
"""

import argparse
import asyncio
import itertools
import random
import re
import statistics
import sys
import time
from collections import defaultdict
from collections.abc import Coroutine
from typing import Any, NamedTuple

import psutil

from benchmarks.browser import APP, served
from benchmarks.classroom_visitor import Stepper, Visitor, WrongAnswerError, visiting
from benchmarks.processes import cpu_seconds, resident_bytes, total
from explorer import check, trace_passes
from explorer.shipped import Sample, samples

OPEN_SECONDS, MOST_BYTES, MOST_GROWTH = 2.0, 2e9, 1.1
_PARTS = 5
_OPS = {"addi": int.__add__, "muli": int.__mul__, "xori": int.__xor__, "subi": int.__sub__}


class Memory(NamedTuple):
    pastes: int
    rss: int
    pss: int


def memory_of(pid: int, pastes: int) -> Memory:
    """RSS counts a page once for each process that has it, and PSS once in all."""
    pss = total(pid, lambda process: process.memory_full_info().pss)
    return Memory(pastes, resident_bytes(pid), int(pss))


def own_cpu_seconds(pid: int) -> float:
    return sum(psutil.Process(pid).cpu_times()[:2])


def exercise(number: int) -> tuple[str, int]:
    """A function that folds to a constant, which is worked out here too; and one pattern."""
    dice = random.Random(number)
    value = dice.randrange(1, 1000)
    lines = [f"%v0 = arith.constant {value} : i32"]
    for at in range(1, (count := dice.randrange(3, 9)) + 1):
        name, operand = dice.choice(list(_OPS)), dice.randrange(2, 1000)
        value = (_OPS[name](value, operand) + 2**31) % 2**32 - 2**31
        lines.append(f"%c{at} = arith.constant {operand} : i32")
        lines.append(f"%v{at} = arith.{name} %v{at - 1}, %c{at} : i32")
    lines += ["%a = arith.addi %x, %c1 : i32", "%b = arith.addi %a, %c2 : i32"]
    body = "".join(f"  {line}\n" for line in (*lines, f"return %v{count}, %b : i32, i32"))
    return f"func.func @paste{number}(%x: i32) -> (i32, i32) {{\n{body}}}\n", value


def hang(number: int) -> str:
    """A module's body is a graph region, so this cycle verifies, and MLIR folds it for ever."""
    name = f"%loop{number}"
    return f"%unit = arith.constant 1 : i16\n{name} = arith.muli {name}, %unit : i16\n"


def percentile(values: list[float], share: float) -> float:
    return (
        sorted(values)[min(int(len(values) * share), len(values) - 1)] if values else float("inf")
    )


class Class:
    def __init__(self, address: str, pid: int, options: argparse.Namespace) -> None:
        self.address, self.pid, self.options = address, pid, options
        # A paste keeps the passes of the sample before it, and is expected to fold.
        self.samples = [each for each in samples() if "canonicalize" in each.pipeline]
        self.samples = self.samples[:: options.every]
        traces = {
            sample.name: trace_passes(sample.source, sample.pipeline) for sample in self.samples
        }
        self.results = {name: trace.ir() for name, trace in traces.items()}
        examples = (check(trace).counterexample for trace in traces.values())
        self.refutations = [str(example) for example in examples if example]
        """A sample may show a wrong fold, and the page is right to say so."""
        self.times: dict[str, list[float]] = defaultdict(list)
        self.errors: list[str] = []
        self.memory: list[Memory] = []
        self.numbers, self.pasted, self.hangs = iter(range(options.pastes)), 0, 0

    async def shown(self, visitor: Visitor, stepper: Stepper, source: str) -> None:
        await visitor.until(lambda: stepper.is_finished and stepper.graph)
        if visitor.source != source or stepper.error:
            raise WrongAnswerError(stepper.error or "the editor has another's text")

    async def opened(self, kind: str, visitor: Visitor, sample: Sample, start: float) -> None:
        stepper = await visitor.until(lambda: visitor.stepper)
        await self.shown(visitor, stepper, sample.source)
        self.times[kind].append(time.monotonic() - start)
        if stepper.result() != self.results[sample.name]:
            raise WrongAnswerError(f"the steps of {sample.name} end elsewhere")

    async def alone(self) -> None:
        async with visiting(self.address, "", self.refutations) as visitor:
            await visitor.until(lambda: visitor.stepper and visitor.stepper.verdict)
            for sample in self.samples[1:]:
                start = time.monotonic()
                await visitor.pick(sample.name)
                await self.opened("alone", visitor, sample, start)
                await asyncio.sleep(0.2)

    async def paste(self, visitor: Visitor, number: int) -> None:
        (source, value), start = exercise(number), time.monotonic()
        stepper = await visitor.paste(source)
        await self.shown(visitor, stepper, source)
        self.times["paste"].append(time.monotonic() - start)
        self.pasted += 1
        result = stepper.result()
        name = re.search(rf"(%\S+) = arith.constant {value} : i32", result)
        if not (name and f"@paste{number}(" in result and f"return {name[1]}," in result):
            raise WrongAnswerError(f"paste {number} should give {value}, and gave:\n{result}")

    async def look(self, visitor: Visitor, dice: random.Random) -> None:
        """Take two steps, and think."""
        for _ in range(2):
            await asyncio.sleep(self.options.think * dice.uniform(0.1, 0.3))
            start = time.monotonic()
            await visitor.step()
            self.times["step"].append(time.monotonic() - start)
        await asyncio.sleep(self.options.think * dice.uniform(0.2, 1))

    async def student(self, seat: int, seated: asyncio.Barrier) -> None:
        """Arrives with all the others. Then pastes twice for each sample that it picks."""
        dice, start = random.Random(seat), time.monotonic()
        sample = dice.choice(self.samples)
        async with visiting(self.address, f"sample={sample.name}", self.refutations) as visitor:
            try:
                await self.opened("arrival", visitor, sample, start)
            finally:
                await seated.wait()
            if seat == 0:
                return await self.pest(visitor)
            for turn in itertools.count(seat):
                await self.look(visitor, dice)
                if turn % 3 == 0:
                    others = [other for other in self.samples if other is not sample]
                    sample, start = dice.choice(others), time.monotonic()
                    await visitor.pick(sample.name)
                    await self.opened("sample", visitor, sample, start)
                elif (number := next(self.numbers, None)) is None:
                    return await self.last_verdict(visitor)
                else:
                    await self.paste(visitor, number)

    async def last_verdict(self, visitor: Visitor) -> None:
        """Background work must not starve."""
        verdict = await visitor.until(lambda: visitor.stepper and visitor.stepper.verdict)
        if "@paste" in visitor.source and verdict != "agrees":
            raise WrongAnswerError(f"the check of a paste said: {verdict}")

    async def pest(self, visitor: Visitor) -> None:
        """Pastes a new hang each second, but now and then waits to be told of it."""
        while self.pasted < self.options.pastes:
            self.hangs, start = self.hangs + 1, time.monotonic()
            stepper = await visitor.paste(hang(self.hangs))
            if self.hangs % 8 != 1:
                await asyncio.sleep(1)
                continue
            error = await visitor.until(lambda stepper=stepper: stepper.error)
            self.times["hang"].append(time.monotonic() - start)
            if "did not finish" not in error or f"%loop{self.hangs} " not in error:
                raise WrongAnswerError(f"a hang was reported as: {error}")

    async def noting_errors(self, visit: Coroutine[Any, Any, None]) -> None:
        try:
            await visit
        except Exception as error:
            self.errors.append(f"{type(error).__name__}: {error}")

    async def watch_memory(self) -> None:
        while True:
            self.memory.append(await asyncio.to_thread(memory_of, self.pid, self.pasted))
            await asyncio.sleep(1)

    async def wait_until_warm(self) -> None:
        """A teacher starts the server before the class comes in."""
        before = -1.0
        while (used := cpu_seconds(self.pid)) - before > 0.05:
            before = used
            await asyncio.sleep(2)

    async def hold(self) -> None:
        await self.wait_until_warm()
        await self.noting_errors(self.alone())
        watching = asyncio.create_task(self.watch_memory())
        seated = asyncio.Barrier(count := self.options.visitors)
        start = time.monotonic(), own_cpu_seconds(self.pid), cpu_seconds(self.pid)
        await asyncio.gather(*(self.noting_errors(self.student(n, seated)) for n in range(count)))
        end = time.monotonic(), own_cpu_seconds(self.pid), cpu_seconds(self.pid)
        watching.cancel()
        wall, own, both = (after - before for before, after in zip(start, end, strict=True))
        print(f"{count} visitors, {self.pasted} pastes and {self.hangs} hangs in {wall:.0f} s")
        print(f"CPU: {own:.0f} s in the server, {both - own:.0f} s in its workers")


_ROWS = {
    "alone": "A sample opens, for one visitor alone",
    "arrival": "A sample opens, as all connect at once",
    "sample": "A sample opens, during the class",
    "paste": "A paste opens",
    "step": "The next step has its graph",
    "hang": "A hang is reported",
}


def report(held: Class) -> list[str]:
    """Returns the goals that were missed."""
    print(f"\n{'Seconds':<40}{'count':>6}{'median':>8}{'p95':>8}{'worst':>8}")
    for kind, words in _ROWS.items():
        figures = (f"{percentile(held.times[kind], share):8.2f}" for share in (0.5, 0.95, 1))
        print(f"{words:<40}{len(held.times[kind]):>6}{''.join(figures)}")
    alone, in_class = (percentile(held.times[kind], 0.95) for kind in ("alone", "sample"))
    every = percentile(held.times["sample"] + held.times["arrival"], 0.95)
    print(f"p95 of a sample: {every:.2f} s with the arrivals; {in_class / alone:.1f} times alone")
    print(f"\n{'Pastes, MB of server and workers':<40}{'median PSS':>12}{'most RSS':>10}")
    total, medians = held.options.pastes, []
    for part in range(_PARTS):
        low, high = total * part // _PARTS, total * (part + 1) // _PARTS
        if readings := [reading for reading in held.memory if low < reading.pastes <= high]:
            medians.append(statistics.median(reading.pss for reading in readings))
            most = max(reading.rss for reading in readings)
            print(f"{f'{low + 1} to {high}':<40}{medians[-1] / 1e6:>12.0f}{most / 1e6:>10.0f}")
    is_whole = len(medians) == _PARTS and held.pasted == total
    if is_whole:
        later = [
            (reading.pastes, reading.pss)
            for reading in held.memory
            if reading.pastes > total / _PARTS
        ]
        slope = statistics.linear_regression(*zip(*later, strict=True)).slope
        print(f"Slope of PSS after the first fifth: {slope / 1e3:+.0f} kB a paste")
    goals = {
        "no errors": not held.errors,
        "every paste, and a hang, is answered": is_whole and held.times["hang"],
        f"a sample opens in {OPEN_SECONDS:.0f} s at p95": max(in_class, every) <= OPEN_SECONDS,
        "RSS stays under 2 GB": all(reading.rss < MOST_BYTES for reading in held.memory),
        "PSS is flat: the last fifth is within 10% of the second": is_whole
        and medians[-1] <= MOST_GROWTH * medians[1],
    }
    for error in held.errors:
        print(f"error: {error}")
    return [goal for goal, is_met in goals.items() if not is_met]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--visitors", type=int, default=30)
    parser.add_argument("--pastes", type=int, default=250)
    parser.add_argument("--think", type=float, default=6, help="mean seconds on each input")
    parser.add_argument("--every", type=int, default=1, help="use only every Nth sample")
    parser.add_argument("--seconds", type=float, default=480, help="give up after this long")
    options = parser.parse_args()
    with served((*APP[:-1], "--no-run", APP[-1])) as (address, pid):
        held = Class(address, pid, options)
        try:
            asyncio.run(asyncio.wait_for(held.hold(), options.seconds))
        except TimeoutError:
            held.errors.append(f"the class did not end in {options.seconds:.0f} s")
    missed = report(held)
    print("".join(f"\nMISSED: {goal}" for goal in missed) or "\nAll goals are met.")
    return int(bool(missed))


if __name__ == "__main__":
    sys.exit(main())
