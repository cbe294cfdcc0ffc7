"""What a worker does for `check`: find the functions that each step changed, and judge them."""

import bisect
from collections.abc import Iterator, Sequence
from dataclasses import replace

from explorer.analysis.check import reruns
from explorer.analysis.check.batches import batch_ends, is_part
from explorer.analysis.check.functions import FunctionCheck
from explorer.analysis.check.inputs import constants_in
from explorer.analysis.check.proofs import Proofs
from explorer.analysis.check.verdict import AS_TEXT, Judgement, StepVerdict, unchecked
from explorer.analysis.check.version import Version
from explorer.analysis.proof.obligations import Witness
from explorer.engine.builtin import mlir
from explorer.engine.builtin.generic import generic_form
from explorer.errors import InputError
from explorer.ir.ids import AliasId
from explorer.ir.lines import FUNCTIONS, Line, Listing, functions_in, is_text, text_of
from explorer.ir.read.generic import read_program
from explorer.ir.trace import Step, StepKind, added_by, apply_edits
from explorer.ir.tree import Op
from explorer.ir.types import NoSemanticsError
from explorer.workers.child import announce

_OUTSIDE = "the module"
"""Stands for all that is in no function. Unlike a function's name, it has no `@`."""
_WARP_PRODUCTS = "nvgpu.mma.sync", "gpu.subgroup_mma_compute"
_WORST_FIRST = (Judgement.WRONG, Judgement.UNCHECKED, Judgement.AGREES)


class _State:
    """The listing at one step. Only what is asked for is parsed."""

    def __init__(self, lines: Listing) -> None:
        self.lines, self.spans = lines, functions_in(lines)
        self.versions: dict[str, Version] = {}
        self._whole: Op | None = None

    def own(self, name: str) -> Listing:
        if name != _OUTSIDE:
            return self.lines[self.spans[name].start : self.spans[name].stop]
        edges = [0, *(at for span in self.spans.values() for at in (span.start, span.stop)), None]
        parts = (self.lines[start:end] for start, end in zip(edges[::2], edges[1::2], strict=True))
        return [line for part in parts for line in part]

    def text(self, name: str) -> list[str]:
        return [line.text for line in self.own(name)]

    def version(self, name: str) -> Version:
        if name not in self.versions:
            self.versions[name] = self._read(name)
        return self.versions[name]

    def public_callers(self, name: str) -> list[str]:
        """Of a private function: the public ones that reach it."""
        if name == _OUTSIDE or not self.head(name).is_private:
            return []
        line = self.spans[name].start + 1
        return [
            other
            for other in self.spans
            if not self.head(other).is_private and any("@" in text for text in self.text(other)[1:])
            if any(op.name in FUNCTIONS and op.line == line for op in self.version(other).ops)
        ]

    def head(self, name: str) -> Line:
        return self.lines[self.spans[name].start]

    def _read(self, name: str) -> Version:
        span = self.spans.get(name)
        if span and self.lines[span.start].op == "func.func":
            own = self.text(name)
            if not any("@" in text or "dense_resource" in text for text in own[1:]):
                texts = [
                    line.text for line in self.lines[: span.start] if isinstance(line.id, AliasId)
                ] + own
                return Version(read_program(generic_form("\n".join(texts))).body.ops[0], texts)
        texts = [line.text for line in self.lines]
        self._whole = self._whole or read_program(generic_form("\n".join(texts)))
        if span is None:
            return Version(self._whole, texts)
        functions = (op for op in self._whole.walk() if op.name in FUNCTIONS)
        return Version(next(op for op in functions if op.line == span.start + 1), texts)


def _histories(lines: Listing, steps: Sequence[Step]) -> dict[str, list[str]]:
    """For each function of the input, the constants that it has at any step."""
    state = _State(lines)
    homes = {line.origin: name for name in state.spans for line in state.own(name)}
    found: dict[str, list[str]] = {}
    for line in (*lines, *(line for step in steps for line in added_by(step.edits))):
        if "onstant" in line.op or "switch" in line.op or line.text.lstrip().startswith("case"):
            found.setdefault(homes.get(line.origin, _OUTSIDE), []).append(line.text)
    return found


class _Checker:
    def __init__(self, lines: Listing, steps: Sequence[Step], comments: str) -> None:
        self.state, self._comments = _State(lines), comments
        self._constants = _histories(lines, steps)
        self._checks: dict[str, FunctionCheck] = {}
        self.witnesses: Sequence[Witness] = ()

    def _check(self, name: str) -> FunctionCheck:
        if name not in self._checks:
            texts = self._constants.get(name) or self._constants.get(_OUTSIDE, [])
            self._checks[name] = FunctionCheck(name, constants_in(texts))
        return self._checks[name]

    def advance(self, number: int, root: str, lines: Listing) -> StepVerdict:
        before, after = self.state, _State(lines)
        self.state = after
        shared = [name for name in before.spans if name in after.spans]
        changed = [name for name in shared if before.text(name) != after.text(name)]
        is_same_outside = before.text(_OUTSIDE) == after.text(_OUTSIDE)
        if is_same_outside and len(changed) < 2:
            # A function that calls the changed one is stale, but is only compared through it.
            kept = (name for name in shared if name not in changed and name in before.versions)
            after.versions = {
                name: before.versions[name]
                for name in kept
                if "@" not in "".join(before.text(name)[1:])
            }
        try:
            found = [self._judge(name, number, root, before, after) for name in changed]
            if not found or before.spans.keys() != after.spans.keys():
                found += self._judge_module(number, root, before, after, changed)
        except (InputError, NoSemanticsError) as error:
            return unchecked(number, f"the evaluator cannot read this IR: {error}")
        worst = min(found, key=_severity)
        is_dealt_out = worst.verdict is Judgement.UNCHECKED and _gains_products(before, after)
        if worst.is_suspect or is_dealt_out:
            texts = text_of(before.lines), text_of(after.lines)
            if example := reruns.counterexample(*texts, self._comments, is_dealt_out):
                return StepVerdict(number, Judgement.WRONG, 1, "", example)
        return worst

    def _judge(
        self, name: str, number: int, root: str, before: _State, after: _State
    ) -> StepVerdict:
        """A private function gets only what its callers pass, so they have the last word."""
        versions = before.version(name), after.version(name)
        verdict = self._check(name).judge(number, root, *versions, self.witnesses)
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
        self, number: int, root: str, before: _State, after: _State, changed: list[str]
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
        return [self._judge(_OUTSIDE, number, root, before, after)]


def _severity(found: StepVerdict) -> tuple[int, ...]:
    rank = _WORST_FIRST.index(found.verdict), found.only_for_poison, not found.is_suspect
    return *rank, found.inputs == 0, found.inputs


def _gains_products(before: _State, after: _State) -> bool:
    """Of a whole warp, which one thread cannot follow."""
    then, now = (sum(line.op in _WARP_PRODUCTS for line in each.lines) for each in (before, after))
    return now > then


def _symbols_only(before: _State, after: _State) -> bool:
    kept = {line.text for line in after.lines}
    is_subset = kept <= {line.text for line in before.lines}
    gone = (line for line in before.own(_OUTSIDE) if line.text not in kept)
    return is_subset and all("@" in line.text or not line.op for line in gone)


def verdicts(
    first: Sequence[Line], steps: Sequence[Step], start: int, comments: str
) -> Iterator[StepVerdict]:
    """One for each step after `start`. `comments` are those of the launch."""
    with mlir.session():
        lines = _after(first, steps[:start])
        checker, skipped = _Checker(lines, steps[start:], comments), 0
        number, ends = start, batch_ends(steps)
        proofs = Proofs(lines, steps, start)
        while number < len(steps):
            unproved = number
            for verdict in proofs.verdicts(number):
                yield verdict
                number = verdict.step
            checker.witnesses = proofs.witnesses
            if number > unproved:
                checker.state = _State(lines := _after(lines, steps[unproved:number]))
                continue
            if (end := ends[number]) > number + 1:
                found, lines = _judge_batch(checker, lines, steps, number, end)
                yield from found
                number, skipped = found[-1].step, 0
                continue
            step, number = steps[number], number + 1
            announce("evaluating", location=str(number))
            roots = (line.op for line in lines if line.id == step.root and not is_part(step))
            root, was_text, lines = next(roots, ""), is_text(lines), _after(lines, [step])
            if was_text or step.is_text:
                checker.state = _State(lines)
                yield unchecked(number, AS_TEXT)
            elif step.invalid:
                skipped += 1
                yield _skipped(number, step)
            elif step.kind is StepKind.UPGRADE:
                checker.state = _State(lines)
                yield StepVerdict(number, Judgement.SKIPPED, reason="it changes only the spelling")
            else:
                verdict = checker.advance(number, "" if skipped else root, lines)
                if skipped and verdict.is_wrong:
                    reason = (
                        f"it is compared with step {number - skipped - 1}, the last that verifies"
                    )
                    verdict = replace(verdict, reason=reason)
                skipped = 0
                yield verdict


def _after(lines: Listing, steps: Sequence[Step]) -> list[Line]:
    lines = list(lines)
    for step in steps:
        apply_edits(lines, step.edits)
    return lines


def _skipped(number: int, step: Step) -> StepVerdict:
    return StepVerdict(number, Judgement.SKIPPED, reason=f"its IR does not verify: {step.invalid}")


def _judge_batch(
    checker: _Checker, lines: Listing, steps: Sequence[Step], start: int, end: int
) -> tuple[list[StepVerdict], list[Line]]:
    """The steps after `start` as one; if that is wrong, up to the step at which it begins to be.
    Also returns the listing after the last that is judged."""
    first, found = checker.state.lines, dict[int, StepVerdict]()

    def is_wrong(number: int) -> bool:
        announce("evaluating", location=str(number))
        if found:
            checker.state = _State(first)
        found[number] = checker.advance(number, "", _after(lines, steps[start:number]))
        is_as_bad = found[end].only_for_poison and found[number].only_for_poison
        return found[number].is_wrong or is_as_bad

    valid = [number for number in range(start + 1, end + 1) if not steps[number - 1].invalid]
    if has_fault := is_wrong(end):
        valid = valid[: bisect.bisect_left(valid, True, hi=len(valid) - 1, key=is_wrong) + 1]
        end = valid.pop()
        checker.state = _State(_after(lines, steps[start:end]))
    verdicts = [_skipped(number, steps[number - 1]) for number in range(start + 1, end + 1)]
    for number in valid:
        shared = found[valid[-1]]
        if len(valid) > 1 and shared.inputs:
            shared = replace(shared, reason=f"steps {start + 1} to {valid[-1]} are judged as one")
        verdicts[number - start - 1] = replace(shared, step=number)
    if has_fault:
        verdicts[-1] = found[end]
    return verdicts, list(checker.state.lines)


def unknown_op(lines: Sequence[Line]) -> str | None:
    """The first op outside a kernel that has no semantics here."""
    announce("evaluating")
    state = _State(lines)
    try:
        with mlir.session():
            versions = [state.version(name) for name in state.spans]
    except (InputError, NoSemanticsError) as error:
        return f"this IR ({error})"
    return next(
        (name for version in versions if not version.is_kernel for name in version.unknown), None
    )
