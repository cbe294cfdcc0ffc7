"""The verdict on one step: find the functions that it changed, and judge them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from explorer.analysis.check.caveats.flags import added_flags
from explorer.analysis.check.functions import FunctionCheck
from explorer.analysis.check.inputs import constants_in
from explorer.analysis.check.kernels import changes, declarations
from explorer.analysis.check.kernels.judging import KernelCheck
from explorer.analysis.check.kernels.occasions import with_whole_runs
from explorer.analysis.check.state import OUTSIDE, State
from explorer.analysis.check.verdict import Judgement, StepVerdict, unchecked
from explorer.analysis.proof import events
from explorer.analysis.proof.obligations import Witness
from explorer.errors import InputError
from explorer.ir.lines import FUNCTIONS, Listing
from explorer.ir.trace import Step, added_by
from explorer.ir.types import NoSemanticsError

_WORST_FIRST = (Judgement.WRONG, Judgement.UNCHECKED, Judgement.AGREES)


def _histories(lines: Listing, steps: Sequence[Step]) -> dict[str, list[str]]:
    """For each function of the input, the constants that it has at any step."""
    state = State(lines)
    homes = {line.origin: name for name in state.spans for line in state.own(name)}
    found: dict[str, list[str]] = {}
    for line in (*lines, *(line for step in steps for line in added_by(step.edits))):
        if "onstant" in line.op or "switch" in line.op or line.text.lstrip().startswith("case"):
            found.setdefault(homes.get(line.origin, OUTSIDE), []).append(line.text)
    return found


@dataclass
class Lowering:
    """Its device code is judged as one, by whole runs."""

    first: State
    hosts: set[str]
    end: int
    verdict: StepVerdict
    to_spirv: bool
    host_fault: StepVerdict | None = None


class Checker:
    def __init__(self, lines: Listing, steps: Sequence[Step], comments: str) -> None:
        self.state, self.kernels = State(lines), KernelCheck(comments)
        self.lowering: Lowering | None = None
        self._constants = _histories(lines, steps)
        self._checks: dict[str, FunctionCheck] = {}
        self.witnesses: Sequence[Witness] = ()

    def _check(self, name: str) -> FunctionCheck:
        if name not in self._checks:
            texts = self._constants.get(name) or self._constants.get(OUTSIDE, [])
            self._checks[name] = FunctionCheck(name, constants_in(texts))
        return self._checks[name]

    def advance(
        self, number: int, root: str, lines: Listing, may_prove: bool = False
    ) -> StepVerdict:
        """`may_prove` is for one step that may leave the same events."""
        before, after = self.state, State(lines)
        self.state = after
        shared = [name for name in before.spans if name in after.spans]
        changed = [name for name in shared if before.text(name) != after.text(name)]
        is_same_outside = before.text(OUTSIDE) == after.text(OUTSIDE)
        if is_same_outside and len(changed) < 2:
            # A function that calls the changed one is stale, but is only compared through it.
            kept = (name for name in shared if name not in changed and name in before.versions)
            after.versions = {
                name: before.versions[name]
                for name in kept
                if "@" not in "".join(before.text(name)[1:])
            }
        lowering = self.lowering
        lowering = None if lowering and lowering.to_spirv and number > lowering.end else lowering
        try:
            if not is_same_outside and (
                declared := declarations.judge(number, before, after, not changed)
            ):
                return declared
            if may_prove and _has_same_events(before, after, changed):
                return StepVerdict(number, Judgement.AGREES, is_proved=True)
            if lowering and lowering.verdict.verdict is Judgement.AGREES:
                return self._in_lowering(lowering, number, before, after, changed)
            found = [self._judge(name, number, root, before, after) for name in changed]
            if not found or before.spans.keys() != after.spans.keys():
                found += self._judge_module(number, root, before, after, changed)
            if changed and not is_same_outside and (symbol := _changed_global(before, after)):
                found.append(unchecked(number, f"the definition of {symbol} changes"))
        except (InputError, NoSemanticsError) as error:
            return unchecked(number, f"the evaluator cannot read this IR: {error}")
        worst = min(found, key=_severity)
        if lowering and worst.verdict is Judgement.UNCHECKED and not worst.is_suspect:
            return replace(
                lowering.verdict,
                step=number,
                reason=f"{worst.reason}; and {lowering.verdict.reason}",
            )
        if lowering:
            return worst
        return with_whole_runs(self.kernels, worst, root, before, after, changed)

    def _in_lowering(
        self, lowering: Lowering, number: int, before: State, after: State, changed: list[str]
    ) -> StepVerdict:
        """Past its end come a user's rules, and what follows them."""
        if number > lowering.end:
            may_race = changes.may_bring_a_race(before.lines, after.lines)
            verdict = self.kernels.judge_lowering(number, lowering.first, after, False, may_race)
            if verdict.is_wrong:
                lowering.verdict = unchecked(number, "an earlier step of the lowering is wrong")
        else:
            verdict = replace(lowering.verdict, step=number)
        # A few launches must not overrule the solver.
        own = (name for name in changed if name in lowering.hosts or self.witnesses)
        found = {name: self._judge(name, number, "", before, after) for name in own}
        unread = [
            name
            for name in found
            if name in lowering.hosts and found[name].verdict is Judgement.UNCHECKED
        ]
        gone = lowering.hosts & before.spans.keys() - after.spans.keys()
        unread += sorted(name for name in gone if not before.head(name).is_private)
        has_globals = changes.host_globals(before.lines) != changes.host_globals(after.lines)
        if unread or (lowering.hosts and has_globals):
            whole = self._judge_host(lowering, number, after, unread)
            if whole.verdict is not Judgement.UNCHECKED:
                found = {name: each for name, each in found.items() if name not in unread}
            verdict = min(whole, verdict, key=_severity)
        telling = (
            each
            for name, each in found.items()
            if name in lowering.hosts or each.is_wrong or each.is_suspect
        )
        return min([verdict, *telling], key=_severity)

    def _judge_host(
        self, lowering: Lowering, number: int, after: State, changed: list[str]
    ) -> StepVerdict:
        """Each step is compared with the first, so only the first that is wrong is to blame. Half
        way through a pass, a wait may be gone and its calls not yet there; so an earlier step takes
        the blame only for the same fault."""
        if (known := lowering.host_fault) and number > known.step:
            return unchecked(number, "an earlier step of the lowering is wrong")
        verdict = self.kernels.judge_host(number, lowering.first, after, changed)
        if verdict.is_wrong and known and verdict.counterexample != known.counterexample:
            return unchecked(number, "the host code differs in the midst of its lowering")
        if verdict.is_wrong:
            lowering.host_fault = verdict
        return verdict

    def _judge(self, name: str, number: int, root: str, before: State, after: State) -> StepVerdict:
        """A private function gets only what its callers pass, so they have the last word."""
        versions = before.version(name), after.version(name)
        verdict = self._check(name).judge(number, root, *versions, self.witnesses)
        if verdict.verdict is Judgement.AGREES:
            verdict = added_flags(number, name, *versions) or verdict
        if not verdict.is_wrong or not (callers := before.public_callers(name)):
            return verdict
        for caller in (caller for caller in callers if caller in after.spans):
            versions = before.version(caller), after.version(caller)
            constants = constants_in(self._constants.get(name, []) + before.text(caller))
            whole = FunctionCheck(caller, constants).judge_whole(number, root, *versions)
            versions[1].execution = None  # it is of other inputs than the caller's own check has
            if whole.is_wrong:
                return whole
        reason = f"{name} differs for some arguments, but no caller was found to pass them"
        return unchecked(number, reason, is_suspect=True)

    def _judge_module(
        self, number: int, root: str, before: State, after: State, changed: list[str]
    ) -> list[StepVerdict]:
        """For what came or went outside the functions that both sides have."""
        reached = {
            op.line for name in changed for op in after.version(name).ops if op.name in FUNCTIONS
        }
        for name, span in after.spans.items():
            if name not in before.spans and span.start + 1 not in reached:
                return [unchecked(number, f"{name} is new, and nothing calls it")]
        for name in before.spans.keys() - after.spans.keys():
            if not before.head(name).is_private and before.head(name).op == "func.func":
                return [unchecked(number, f"{name} is public, and is gone")]
        if changed:
            return []
        if _symbols_only(before, after):
            return [
                StepVerdict(number, Judgement.AGREES, reason="only symbols that nothing uses go")
            ]
        return [self._judge(OUTSIDE, number, root, before, after)]


def _has_same_events(before: State, after: State, changed: list[str]) -> bool:
    """A matrix's type flows from function to function."""
    is_local = before.spans.keys() == after.spans.keys() and before.text(OUTSIDE) == after.text(
        OUTSIDE
    )
    is_local = is_local and not any(events.NV_MATRIX in line.text for line in before.lines)
    return all(
        events.has_same_events(before.version(name).op, after.version(name).op)
        for name in (changed if is_local else [OUTSIDE])
    )


def _severity(found: StepVerdict) -> tuple[int, ...]:
    rank = _WORST_FIRST.index(found.verdict), found.only_for_poison, not found.is_suspect
    return *rank, found.inputs == 0, found.inputs


def _changed_global(before: State, after: State) -> str | None:
    """A function's runs take a variable to hold anything, and leave out its other users."""
    then, now = (
        {
            line.symbol: line.text.partition(" = ")[2]
            for line in state.own(OUTSIDE)
            if line.op == "memref.global"
        }
        for state in (before, after)
    )
    return next((symbol for symbol, value in then.items() if now.get(symbol, value) != value), None)


def _symbols_only(before: State, after: State) -> bool:
    kept = {line.text for line in after.lines}
    is_subset = kept <= {line.text for line in before.lines}
    gone = (line for line in before.own(OUTSIDE) if line.text not in kept)
    return is_subset and all("@" in line.text or not line.op for line in gone)
