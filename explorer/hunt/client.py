"""`hunt`, as its callers see it: sift cases on every core, and pursue the suspects."""

import contextlib
import itertools
import os
import queue
import threading
import time
from collections import Counter
from collections.abc import Generator, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING

from explorer.engine.builds import open_build
from explorer.engine.client import POOL, trace_with
from explorer.engine.planning import planned
from explorer.errors import EngineError, ExplorerError, InputError, UsageError, in_words
from explorer.export.checks import comment
from explorer.export.filecheck import export_failure, export_test
from explorer.hunt.faults import Sighting, failure, ops_in, sightings
from explorer.hunt.generate.signatures import OPS
from explorer.hunt.plan import EVALUATING, Cases, Fault, Finding, Kind, Outcome, Target, is_avoided
from explorer.intake.text import split_cases
from explorer.passes import INTERPRETER
from explorer.workers.context import CancelledError
from explorer.workers.pool import Pool, WorkerLostError
from explorer.workers.tasks import worker_module

if TYPE_CHECKING:
    from explorer.hunt import sieve
else:
    sieve = worker_module("explorer.hunt.sieve")

_BATCH = 100
_SHARE_OF_A_FAULT = 0.02
"""Of the time so far. Past it, cases with the ops of a fault that is already found are avoided."""
_ONE_PROVED_IN = 16
"""Of the cases that agree on inputs. A trace with its proofs costs several times a comparison."""
_LOOK_SECONDS = 0.2
_EMPTY_FUNCTION = "func.func @f() {\n  return\n}\n"


def cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def originals_in(source: str) -> tuple[str, ...]:
    """Of a split file, those of the cases that load."""
    found, errors = [], []
    for case in split_cases(source):
        try:
            found += POOL.call(sieve.originals, case)
        except InputError as error:
            errors.append(error)
    if not found:
        raise errors[0] if errors else InputError("there is no function with a body to mutate")
    return tuple(found)


@dataclass
class _Known:
    ops: frozenset[str]
    seconds: float = 0.0
    """Spent on finding it again."""
    feeders: set[frozenset[str] | None] = field(default_factory=set)
    reduced: set[frozenset[str]] = field(default_factory=set)

    def has(self, ops: frozenset[str], seen: Sighting) -> bool:
        """A crash that fewer ops bring about is the same crash."""
        return any(own == ops or (seen.step is None and own < ops) for own in self.reduced)


class Hunt:
    def __init__(self, cases: Cases, target: Target) -> None:
        """Raises if the passes or the rules cannot run at all."""
        self._cases, self._target, tools = cases, target, target.toolchain
        self._passes = planned(target.pipeline, tools)
        if any(pass_.name == INTERPRETER for pass_ in self._passes):
            raise UsageError("a transform script cannot be hunted; name passes with -p")
        trial = trace_with(_EMPTY_FUNCTION, target.pipeline, tools)
        if trial.error:
            raise trial.error
        self.engine, self.warnings = trial.engine, [each.message for each in trial.warnings]
        if tools.rules and not cases.originals:
            self._aim(POOL.call(sieve.ops_of_rules, tools.rules))
        self._build = open_build(tools.mlir_opt) if tools.mlir_opt else None
        self.outcomes = Counter[Outcome]()
        self._known: dict[Fault, _Known] = {}
        self._lock, self._stopped = threading.Lock(), threading.Event()
        self._found = queue.SimpleQueue[Finding | BaseException | None]()
        self._start = self._end = 0.0

    def _aim(self, ops: Sequence[str]) -> None:
        aims = [op for op in ops if op in OPS and op.partition(".")[0] in self._cases.dialects]
        self._cases = replace(self._cases, aims=tuple(aims))
        if missed := [op for op in ops if op not in aims]:
            advice = "to try your rules on them, give a FILE to mutate"
            self.warnings.append(f"no function will have {in_words(missed, 'or', 5)}; {advice}")

    def findings(self, seconds: float, most: int | None = None) -> Generator[Finding | None]:
        """Each as it is found, and None now and then. What is found in time is still reduced.
        `most` is a number of cases. Closing this generator ends the work."""
        self._start = time.monotonic()
        self._end = self._start + seconds
        numbers = itertools.count() if most is None else iter(range(most))
        pool = Pool("MLIR", busy := cores(), preload=("explorer.hunt.sieve",))
        for _ in range(busy):
            threading.Thread(target=self._work, args=(pool, numbers), daemon=True).start()
        try:
            while busy:
                try:
                    item = self._found.get(timeout=_LOOK_SECONDS)
                except queue.Empty:
                    yield None
                    continue
                if isinstance(item, BaseException):
                    raise item
                busy -= item is None
                yield item
        finally:
            self._stopped.set()
            pool.close()

    def _is_over(self) -> bool:
        return self._stopped.is_set() or time.monotonic() > self._end

    def _go_on(self, _: str) -> None:
        if self._stopped.is_set():
            raise CancelledError

    def _work(self, pool: Pool, numbers: Iterator[int]) -> None:
        try:
            while not self._is_over():
                with self._lock:
                    batch = list(itertools.islice(numbers, _BATCH))
                if not batch:
                    break
                self._sift(pool, batch)
        except BaseException as error:
            self._found.put(error)
        self._found.put(None)

    def _avoided(self) -> list[frozenset[str]]:
        allowed = (time.monotonic() - self._start) * cores() * _SHARE_OF_A_FAULT
        with self._lock:
            costly = [each for each in self._known.values() if each.seconds > allowed]
            return [ops for each in costly for ops in (each.ops, *each.reduced) if ops]

    def _sift(self, pool: Pool, numbers: list[int]) -> None:
        while numbers and not self._is_over():
            with contextlib.closing(self._outcomes(pool, tuple(numbers))) as outcomes:
                start = time.monotonic()
                for outcome in outcomes:
                    number = numbers.pop(0)
                    if outcome is Outcome.SUSPECT:
                        outcome = self._pursue(number, start)
                    elif outcome is Outcome.AGREES and self._is_to_prove(number):
                        is_faulty = self._pursue(number, start) is Outcome.SUSPECT
                        outcome = Outcome.SUSPECT if is_faulty else outcome
                    with self._lock:
                        self.outcomes[outcome] += 1
                    if self._is_over():
                        return
                    start = time.monotonic()

    def _is_to_prove(self, number: int) -> bool:
        """Inputs miss a rewrite that is wrong for few values, and the solver does not."""
        is_own = bool(self._target.toolchain.rules) or number < len(self._cases.originals)
        return is_own or number % _ONE_PROVED_IN == 0

    def _outcomes(self, pool: Pool, numbers: Sequence[int]) -> Generator[Outcome]:
        """They end with the case on which the worker is lost."""
        arguments = self._passes, self._build, self._target.toolchain.rules, self._avoided()
        try:
            yield from pool.stream(sieve.sifted, self._cases, numbers, *arguments)
        except EngineError as error:
            self._go_on("")
            is_mlirs = isinstance(error, WorkerLostError) and error.activity.label != EVALUATING
            yield Outcome.SUSPECT if is_mlirs else Outcome.UNCHECKED

    def _pursue(self, number: int, start: float) -> Outcome:
        """`start` is when the work on it began."""
        text = self._cases.text(number)
        if is_avoided(text, self._avoided()):
            return Outcome.AVOIDED
        try:
            trace = trace_with(text, self._target.pipeline, self._target.toolchain, self._go_on)
            seen = list(sightings(trace))
        except (InputError, EngineError):
            return Outcome.REFUSED
        seconds = time.monotonic() - start
        for sighting in seen:
            self._note(number, sighting, seconds)
        return Outcome.SUSPECT if seen else Outcome.UNCHECKED

    def _note(self, number: int, seen: Sighting, seconds: float) -> None:
        """Two cases of one fold are told apart by the ops that their reduced tests need."""
        start = time.monotonic() - seconds
        with self._lock:
            known = self._known.setdefault(seen.fault, _Known(seen.ops))
            is_new = seen.feeders not in known.feeders
            is_new = is_new and (seen.step is not None or not known.has(seen.ops, seen))
            known.feeders.add(seen.feeders)
        test = self._test(seen) if is_new else ""
        with self._lock:
            needed = ops_in(test, seen.trace) if is_new else frozenset[str]()
            if is_new and not known.has(needed, seen):
                known.reduced.add(needed)
                finding = Finding(seen.fault, number, seen.summary, seen.counterexample, test)
                self._found.put(finding)
            else:
                known.seconds += time.monotonic() - start

    def _test(self, seen: Sighting) -> str:
        try:
            if seen.fault.kind is Kind.ERROR:
                return export_failure(seen.trace, lambda x: failure(x) == seen.fault, self._go_on)
            return export_test(seen.trace, seen.step, progress=self._go_on)
        except CancelledError:
            raise
        except ExplorerError as error:
            notes = seen.summary, f"This input is not reduced: {error}"
            return "\n".join([*map(comment, notes), seen.trace.ir(0)])
