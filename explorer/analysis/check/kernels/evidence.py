"""What the runs of a step have shown so far, and the verdict that follows."""

import contextlib
import time
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import partial

from explorer import limits
from explorer.analysis.check.kernels import callers, changes, launches
from explorer.analysis.check.kernels.comparing import (
    Difference,
    are_equal,
    difference,
    difference_at_edges,
)
from explorer.analysis.check.kernels.runs import How, Outcome, with_lines
from explorer.analysis.check.kernels.subjects import Compiled, Lowered, Subject
from explorer.analysis.check.verdict import Counterexample, Judgement, StepVerdict, unchecked
from explorer.errors import ExplorerError
from explorer.evaluate.findings import Kind
from explorer.evaluate.runner import OutOfTimeError
from explorer.ir.lines import Listing
from explorer.ir.types import NoSemanticsError
from explorer.kernels.launch import Launch

_CANNOT_RUN = ExplorerError, NoSemanticsError
_TRACED = How(is_traced=True)


@dataclass
class Evidence:
    lines: tuple[Listing, Listing]
    unreached: tuple[set[int], set[int]] = field(default_factory=lambda: (set(), set()))
    """The changed lines of each side that no run has come to."""
    may_race: bool = False
    """Then it matters which threads there are, and what each access does."""
    may_round: bool = False
    is_lowering: bool = False
    """Then the first launches that reach all that changed are enough."""
    is_unexercised: bool = False
    """A value or a guard changes for some input, and every run so far did just what it did."""
    runs: int = 0
    uncompared: int = 0
    """Launches that ran before the step, and could not be run after it."""
    example: Counterexample | None = None
    doubt: str = ""
    """A difference that may not be the step's fault."""
    obstacle: str = ""
    ran: set[str] = field(default_factory=set)
    _stirred: set[Subject] = field(default_factory=set)
    start: float = field(default_factory=time.process_time)

    def keep_time(self) -> None:
        if time.process_time() - self.start > limits.WHOLE_RUNS_SECONDS:
            raise OutOfTimeError("the kernel is too slow to run")

    @property
    def is_whole(self) -> bool:
        return bool(self.runs) and not (
            any(self.unreached) or self.uncompared or self.is_unexercised
        )

    @contextlib.contextmanager
    def noting(self) -> Iterator[None]:
        try:
            yield
        except _CANNOT_RUN as error:
            is_lack = isinstance(error, NoSemanticsError)
            self.obstacle = f"no semantics for {error}" if is_lack else error.message

    def compare(self, old: Subject, new: Subject, launch: Launch) -> None:
        self.uncompared += 1
        if self._is_same(old, new, launch):
            self.runs += 1
            for unreached, side, own in zip(self.unreached, (old, new), self.lines, strict=True):
                reached = unreached & side.run(launch).reached
                unreached -= {
                    at for at in reached if not self._is_done_by_compiling(own[at - 1].op)
                }
            if self.is_unexercised:
                self.is_unexercised = (
                    old.run(launch, _TRACED).trace == new.run(launch, _TRACED).trace
                )
        self.uncompared -= 1

    def _is_done_by_compiling(self, name: str) -> bool:
        """Both sides would go through MLIR's lowering of these, so a run does not judge that."""
        if name == "gpu.launch":
            return len({sum(line.op == name for line in side) for side in self.lines}) > 1
        return name.startswith("linalg.")

    def _is_same(self, old: Subject, new: Subject, launch: Launch) -> bool:
        then, lines = old.run(launch), self.lines
        if then.fault or then.hazards:
            now = new.run(launch)
            is_same = not now.fault and are_equal(then, now)
            is_same &= then.requests == now.requests
            own = lines[0] if old.is_host and new.is_lowered else lines[1]
            if not is_same or _hazards(now, own) - _hazards(then, lines[0]):
                self.doubt = f"{old.name} now runs in another way, but had a hazard before"
            return is_same and (then.has_output or not _reads_nothing(then))
        if (found := self._difference(old, new, launch)) is None:
            return True
        if isinstance(old, Compiled) and isinstance(new, Lowered) and not found.excuse:
            found = replace(found, excuse=_excuse_of_lowering(old, new, launch))
        if not new.is_lowered:
            found = replace(found, after=with_lines(found.after, partial(_origin, lines[1])))
        if found.excuse:
            self.doubt = _doubt(old, found)
        else:
            self.example = Counterexample(
                old.name, launches.listed(launch), found.what, found.before, found.after
            )
        return False

    def _difference(self, old: Subject, new: Subject, launch: Launch) -> Difference | None:
        """Other data and callers are tried once, on the first launch that will do."""
        speculated = frozenset() if self.is_lowering else changes.speculated(*self.lines)
        found = difference(old, new, launch, self.may_round, speculated)
        if found or self.is_lowering or old in self._stirred:
            return found
        self._stirred.add(old)
        if old.has_callers and self.may_race:
            found = self._for_callers(old, new, launch)
        if found and old.name in self.ran:
            return replace(
                found, excuse=f"{old.name} may be meant as a kernel, which has no caller"
            )
        return found or (None if self.may_round else difference_at_edges(old, new, launch))

    def _for_callers(self, old: Subject, new: Subject, launch: Launch) -> Difference | None:
        origins, doubt = [partial(_origin, lines) for lines in self.lines], None
        for how in (How(caller=True), How(caller=False)):
            then, now = (side.run(launch, how).hazards for side in (old, new))
            if found := callers.new_hazard(then, now, origins):
                hazard, is_sure = found
                excuse = "" if is_sure else "that caller had another hazard before"
                doubt = Difference(
                    "an access of a caller", "safe", f"faulty: {hazard.message}", excuse
                )
                if is_sure:
                    break
        return doubt

    def verdict(self, step: int, how: str = "the kernel was run whole") -> StepVerdict:
        if self.example:
            return StepVerdict(step, Judgement.WRONG, 1, "", self.example)
        if self.doubt:
            return unchecked(step, self.doubt, is_suspect=True)
        if self.is_whole:
            return StepVerdict(step, Judgement.AGREES, self.runs, how)
        if self.uncompared or not self.runs:
            return unchecked(step, self.obstacle or "there is no kernel to run")
        if not any(self.unreached):
            reason = (
                "an operand or a guard changes for some inputs, but no run gave it another value"
            )
            return unchecked(step, reason, is_suspect=True)
        pairs = zip(self.unreached, self.lines, strict=True)
        line = next(own[min(unreached) - 1] for unreached, own in pairs if unreached)
        place = f" of line {line.origin}" if line.origin else ""
        return unchecked(step, f"no run of a kernel reaches the {line.op}{place}")


def _reads_nothing(outcome: Outcome) -> bool:
    return any(hazard.kind is Kind.UNINITIALIZED for hazard in outcome.hazards)


def _hazards(outcome: Outcome, lines: Listing) -> Counter:
    """By the lines of the source, which the two sides share."""

    return Counter(
        (own.kind, frozenset(_origin(lines, at or 0) for at in (own.line, own.other_line)))
        for own in outcome.hazards
    )


def _origin(lines: Listing, at: int) -> int:
    return lines[at - 1].origin if 0 < at <= len(lines) else 0


def _doubt(old: Subject, found: Difference) -> str:
    change = f"{found.what} was {found.before} and is now {found.after}"
    return f"in a run of {old.name}, {change}, but {found.excuse}"


def _excuse_of_lowering(old: Compiled, new: Lowered, launch: Launch) -> str:
    usual, same = Lowered(old, ""), "so it is when the kernel is compiled without these steps"
    if not new.run(launch).is_clean:
        return same * (not usual.run(launch).is_clean)
    if new.beside_its_ir(launch).is_clean:
        return "a right lowering may do that"
    return same * (not usual.beside_its_ir(launch).is_clean)
