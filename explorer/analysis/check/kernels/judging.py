"""The verdict of whole runs on one step, or on a stretch of lowering."""

import contextlib
import math
import time
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import partial

from explorer import limits
from explorer.analysis.check.kernels import changes, launches
from explorer.analysis.check.kernels.comparing import Difference, are_equal, difference
from explorer.analysis.check.kernels.harness import Harnessed
from explorer.analysis.check.kernels.runs import Outcome, with_lines
from explorer.analysis.check.kernels.subjects import Compiled, Function, Lowered, Subject
from explorer.analysis.check.state import State
from explorer.analysis.check.verdict import Counterexample, Judgement, StepVerdict, unchecked
from explorer.compile.tasks import kernel_symbols
from explorer.errors import ExplorerError
from explorer.evaluate.findings import Kind
from explorer.evaluate.runner import OutOfTimeError
from explorer.hardware.model import WARP
from explorer.hardware.ops import DIALECTS, row_of
from explorer.ir.lines import Listing, text_of
from explorer.ir.types import NoSemanticsError
from explorer.kernels.launch import Launch
from explorer.kernels.launch_comments import read_launch

_MOST_KERNELS, _CROWDED_TRIALS = 8, 2
_CANNOT_RUN = ExplorerError, NoSemanticsError
_PRODUCTS = ("nvgpu.mma.sync", "gpu.subgroup_mma_compute")
_DONE_BY_COMPILING = ("linalg.", "gpu.launch")
"""Both sides would go through MLIR's lowering of these, so a run does not judge that."""


@dataclass
class _Evidence:
    unreached: tuple[set[int], set[int]] = field(default_factory=lambda: (set(), set()))
    """The changed lines of each side that no run has come to."""
    may_race: bool = False
    """Then it matters which threads there are, and what each access does."""
    runs: int = 0
    uncompared: int = 0
    """Launches that ran before the step, and could not be run after it."""
    example: Counterexample | None = None
    doubt: str = ""
    """A difference that may not be the step's fault."""
    obstacle: str = ""
    ran: set[str] = field(default_factory=set)
    start: float = field(default_factory=time.process_time)

    def keep_time(self) -> None:
        if time.process_time() - self.start > limits.WHOLE_RUNS_SECONDS:
            raise OutOfTimeError("the kernel is too slow to run")

    @property
    def is_whole(self) -> bool:
        return bool(self.runs) and not (any(self.unreached) or self.uncompared)


class KernelCheck:
    """Follows a trace, so that a step's run after is the next one's run before."""

    def __init__(self, comments: str) -> None:
        self._comments = comments
        self._too_slow: set[str] = set()

    def judge(self, step: int, before: State, after: State, changed: Sequence[str]) -> StepVerdict:
        """`changed` names the functions that differ."""
        lines = changes.changed_lines(before.lines, after.lines)
        everything = changes.op_lines(before.lines, range(len(before.lines))), set[int]()
        evidence = _Evidence(lines if any(lines) else everything)
        for name in changed:
            if changes.may_bring_a_race(before.own(name), after.own(name)):
                evidence.may_race = True
                evidence.unreached[0].update(changes.accesses(before.lines, before.spans[name]))
        then, now = (sum(line.op in _PRODUCTS for line in side.lines) for side in (before, after))
        for old, new in self._pairs(before, after, changed, evidence):
            self._try(old, new, evidence, (before.lines, after.lines), now > then)
            if evidence.example:
                break
        return _verdict(step, evidence, before.lines, after.lines)

    def judge_lowering(
        self, step: int, before: State, after: State, to_spirv: bool, may_race: bool = False
    ) -> StepVerdict:
        """`before` is the last step that is not lowered at all."""
        kept = set() if to_spirv else {line.text for line in after.lines}
        spans = map(before.spans.__getitem__, before.spans.keys() - hosts(before))
        gone = {at for span in spans for at in span if before.lines[at].text not in kept}
        evidence = _Evidence((changes.op_lines(before.lines, gone), set()), may_race)
        for old, new in self._lowered_pairs(before, after, to_spirv, evidence):
            self._try(old, new, evidence, (before.lines, after.lines), True, is_brief=True)
            if evidence.example:
                break
        return _verdict(step, evidence, before.lines, after.lines)

    def _lowered_pairs(
        self, before: State, after: State, to_spirv: bool, evidence: _Evidence
    ) -> Iterator[tuple[Subject, Subject]]:
        """The kernels; then plain functions that nothing calls and no run has covered."""
        names, plain = self._kernels(before, evidence), _plain_device_code(before)
        plain = [key for key in plain if not before.is_used(key)]
        if max(len(plain), len(names)) > _MOST_KERNELS:
            evidence.obstacle = f"there are more than {_MOST_KERNELS} kernels to run"
            return
        for name in names:
            with _noting(evidence):
                old = self._compiled(before, name)
                yield (
                    old,
                    self._compiled(after, name) if to_spirv else Lowered(old, text_of(after.lines)),
                )
        for key in () if to_spirv else plain:
            if any(at + 1 in evidence.unreached[0] for at in before.spans[key]):
                with _noting(evidence):
                    if (own := f"harness of {key}") not in before.subjects:
                        before.subjects[own] = Harnessed(before, key)
                    old = before.subjects[own]
                    yield old, Lowered(old, old.text_of(after))

    def _kernels(self, state: State, evidence: _Evidence) -> list[str]:
        if state.kernels is None:
            state.kernels = []
            with _noting(evidence):
                state.kernels = kernel_symbols(text_of(state.lines))
        return state.kernels

    def _compiled(self, state: State, name: str) -> Compiled:
        if name not in state.subjects:
            written = Launch()
            with contextlib.suppress(ExplorerError):
                written = read_launch(self._comments).for_cpu()
            first = self._kernels(state, _Evidence())[:1]
            is_described = _bare(name) == written.kernel if written.kernel else [name] == first
            launch = replace(written if is_described else Launch(), kernel=name)
            heads = {
                state.head(key).op: key for key in state.spans if key.endswith(f"@{_bare(name)}")
            }
            is_source = heads.keys() == {"gpu.func"} and "spirv." in text_of(state.lines)
            original = state.version(heads["gpu.func"]).op if is_source else None
            state.subjects[name] = Compiled(text_of(state.lines), launch, original)
        return state.subjects[name]

    def _pairs(
        self, before: State, after: State, changed: Sequence[str], evidence: _Evidence
    ) -> Iterator[tuple[Subject, Subject]]:
        """The kernels that may reach a changed function; then functions that nothing calls."""
        names, symbols = self._kernels(before, evidence), {key.split("@")[-1] for key in changed}
        if symbols <= set(map(_bare, names)):
            names = [name for name in names if _bare(name) in symbols]
        for name in names[:_MOST_KERNELS]:
            with _noting(evidence):
                yield self._compiled(before, name), self._compiled(after, name)
        for key in changed[:_MOST_KERNELS]:
            symbol = "@" + key.split("@")[-1]
            is_alone = symbol not in evidence.ran and not before.is_used(key)
            if is_alone and before.head(key).op in ("func.func", "gpu.func"):
                with _noting(evidence):
                    yield _function(before, key), _function(after, key)

    def _try(
        self,
        old: Subject,
        new: Subject,
        evidence: _Evidence,
        lines: tuple[Listing, Listing],
        may_round: bool,
        is_brief: bool = False,
    ) -> None:
        """`is_brief` stops at the first launches that reach all that changed."""
        if old.signature != new.signature:
            evidence.obstacle = f"the parameters of {old.name} change"
        elif old.name in self._too_slow:
            evidence.obstacle = f"{old.name} is too slow to run"
        else:
            with _noting(evidence):
                for launch in self._launches(old, evidence, is_brief):
                    evidence.uncompared += 1
                    _compare(old, new, launch, evidence, lines, may_round)
                    evidence.uncompared -= 1
                    if evidence.example:
                        return

    def _launches(self, old: Subject, evidence: _Evidence, is_brief: bool) -> Iterator[Launch]:
        """Those that are free of faults before the step; if none is, those with hazards alone."""
        clean, hazardous = [], []
        try:
            for choices in old.trials():
                if launch := _best(old, choices, evidence):
                    evidence.ran.add(old.name)
                    (clean if old.run(launch).is_clean else hazardous).append(launch)
                    yield from [launch] * old.run(launch).is_clean
                    if evidence.may_race and launch in clean[:_CROWDED_TRIALS]:
                        yield from _crowded(old, launch, choices, evidence)
                if is_brief and clean and evidence.is_whole:
                    return
            for launch in clean[:1]:
                larger = old.larger(launch)
                if larger != launch and not evidence.is_whole and old.run(larger).is_clean:
                    yield larger
        except OutOfTimeError:
            if not clean:
                self._too_slow.add(old.name)
            raise
        if not (clean or is_brief):
            yield from hazardous


def _bare(symbol: str) -> str:
    return symbol.partition("::")[2]


def _plain_device_code(state: State) -> list[str]:
    def is_device_code(key: str) -> bool:
        ops = [line.op for line in state.own(key) if line.op.startswith(DIALECTS)]
        return bool(ops) and not any(row_of(op).on_host for op in ops)

    if any(line.op == "gpu.module" for line in state.lines):
        return []
    return [key for key in state.spans if state.head(key).op == "func.func" and is_device_code(key)]


def hosts(state: State) -> set[str]:
    """The functions that are no device code."""
    modules = {line.symbol for line in state.lines if line.op == "gpu.module"}
    inside = {key for key in state.spans if modules & {*key.split("::")[:-1]}}
    return state.spans.keys() - inside - {*_plain_device_code(state)}


def _function(state: State, key: str) -> Subject:
    if key not in state.subjects:
        state.subjects[key] = Function(state.version(key), state.spans[key].start + 1)
    return state.subjects[key]


@contextlib.contextmanager
def _noting(evidence: _Evidence) -> Iterator[None]:
    try:
        yield
    except _CANNOT_RUN as error:
        is_lack = isinstance(error, NoSemanticsError)
        evidence.obstacle = f"no semantics for {error}" if is_lack else error.message


def _best(old: Subject, choices: Sequence[Launch], evidence: _Evidence) -> Launch | None:
    """A few threads do not stand for a block in which more would race."""
    hazardous = None
    for launch in choices:
        if hazardous and math.prod(launch.block or ()) < WARP:
            break
        evidence.keep_time()
        outcome = old.run(launch)
        if outcome.is_clean:
            return launch
        problem = outcome.fault or outcome.hazards[0].message
        if launch is choices[0]:
            evidence.obstacle = f"{old.name} is at fault before the step: {problem}"
        hazardous = hazardous or (None if outcome.fault else launch)
    return hazardous


def _crowded(
    old: Subject, launch: Launch, choices: Sequence[Launch], evidence: _Evidence
) -> Iterator[Launch]:
    """The most threads, and then more blocks, on which the kernel is still free of faults."""

    def threads(own: Launch) -> int:
        return math.prod(own.block or ())

    fuller = sorted((own for own in choices if threads(own) > threads(launch)), key=threads)
    for others in (fuller[::-1], old.on_more_blocks(launch)):
        for other in others:
            evidence.keep_time()
            if old.run(other).is_clean:
                yield other
                break


def _compare(
    old: Subject,
    new: Subject,
    launch: Launch,
    evidence: _Evidence,
    lines: tuple[Listing, Listing],
    may_round: bool,
) -> None:
    then = old.run(launch)
    if then.fault or then.hazards:
        now = new.run(launch)
        is_same = not now.fault and are_equal(then, now)
        if not is_same or _hazards(now, lines[1]) - _hazards(then, lines[0]):
            evidence.doubt = f"{old.name} now runs in another way, but had a hazard before"
        if not (is_same and (then.has_output or not _reads_nothing(then))):
            return
    elif found := difference(old, new, launch, may_round):
        if isinstance(old, Compiled) and isinstance(new, Lowered) and not found.excuse:
            found = replace(found, excuse=_excuse_of_lowering(old, new, launch))
        if not isinstance(new, Lowered):
            found = replace(found, after=with_lines(found.after, partial(_origin, lines[1])))
        if found.excuse:
            evidence.doubt = _doubt(old, found)
        else:
            evidence.example = Counterexample(
                old.name, launches.listed(launch), found.what, found.before, found.after
            )
        return
    evidence.runs += 1
    for unreached, side, own in zip(evidence.unreached, (old, new), lines, strict=True):
        reached = unreached & side.run(launch).reached
        unreached -= {at for at in reached if not own[at - 1].op.startswith(_DONE_BY_COMPILING)}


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


def _verdict(step: int, evidence: _Evidence, *lines: Listing) -> StepVerdict:
    if evidence.example:
        return StepVerdict(step, Judgement.WRONG, 1, "", evidence.example)
    if evidence.doubt:
        return unchecked(step, evidence.doubt, is_suspect=True)
    if evidence.is_whole:
        return StepVerdict(step, Judgement.AGREES, evidence.runs, "the kernel was run whole")
    if evidence.uncompared or not evidence.runs:
        return unchecked(step, evidence.obstacle or "there is no kernel to run")
    pairs = zip(evidence.unreached, lines, strict=True)
    line = next(own[min(unreached) - 1] for unreached, own in pairs if unreached)
    place = f" of line {line.origin}" if line.origin else ""
    return unchecked(step, f"no run of a kernel reaches the {line.op}{place}")
