"""In a worker: go through the steps, alone or in batches, and place the blame."""

import bisect
import contextlib
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial

from explorer.analysis.check.batches import batch_ends, is_part
from explorer.analysis.check.checker import Checker, Lowering
from explorer.analysis.check.functions import FunctionCheck
from explorer.analysis.check.inputs import constants_in
from explorer.analysis.check.kernels import changes
from explorer.analysis.check.kernels.judging import hosts
from explorer.analysis.check.proofs import Proofs
from explorer.analysis.check.state import State
from explorer.analysis.check.verdict import AS_TEXT, Judgement, StepVerdict, unchecked
from explorer.analysis.check.version import is_unknown
from explorer.analysis.proof import events
from explorer.engine.builtin import mlir
from explorer.errors import InputError
from explorer.ir.lines import Line, Listing, is_text
from explorer.ir.trace import Step, StepKind, apply_edits, removed_by
from explorer.ir.types import NoSemanticsError
from explorer.workers.child import announce

_AS_ONE = "are judged as one"
_MOST_SUSPECTS = 32


def verdicts(
    first: Sequence[Line], steps: Sequence[Step], start: int, comments: str
) -> Iterator[StepVerdict]:
    """One for each step after `start`. `comments` are those of the launch."""
    with mlir.session():
        lines = _after(first, steps[:start])
        checker, skipped = Checker(lines, steps[start:], comments), 0
        number, ends = start, batch_ends(steps)
        proofs = Proofs(lines, steps, start)
        lowerings = changes.lowerings(first, steps)
        while number < len(steps):
            unproved = number
            for verdict in proofs.verdicts(number):
                yield verdict
                number = verdict.step
            checker.witnesses = proofs.witnesses
            if number > unproved:
                checker.state = State(lines := _after(lines, steps[unproved:number]))
                continue
            found = []
            if begun := [at for at in lowerings if start <= at <= number]:
                end = max(map(lowerings.pop, begun))
                found = (
                    _judge_lowering(checker, steps, number, end)
                    if number < end and not skipped
                    else []
                )
            if not found and (end := ends[number]) > number + 1:
                judge = partial(_advance, checker, checker.state)
                found = _judge_batch(checker, steps, number, end, lines, judge)
            if found:
                lines = list(checker.state.lines)
                yield from found
                number, skipped = found[-1].step, 0
                continue
            step, number = steps[number], number + 1
            announce("evaluating", location=str(number))
            roots = (line.op for line in lines if line.id == step.root and not is_part(step))
            may_prove = not skipped and events.may_help(removed_by(lines, step.edits))
            root, was_text, lines = next(roots, ""), is_text(lines), _after(lines, [step])
            if was_text or step.is_text:
                checker.state = State(lines)
                yield unchecked(number, AS_TEXT)
            elif step.invalid:
                skipped += 1
                yield _skipped(number, step)
            elif step.kind is StepKind.UPGRADE:
                checker.state = State(lines)
                yield StepVerdict(number, Judgement.SKIPPED, reason="it changes only the spelling")
            else:
                verdict = checker.advance(number, "" if skipped else root, lines, may_prove)
                if skipped and verdict.is_wrong:
                    reason = (
                        f"it is compared with step {number - skipped - 1}, the last that verifies; "
                        f"the fault may be in step {number - skipped}, which broke the IR"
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


def _advance(checker: Checker, first: State, number: int, lines: Listing) -> StepVerdict:
    checker.state = first
    return checker.advance(number, "", lines)


def _judge_lowering(
    checker: Checker, steps: Sequence[Step], start: int, end: int
) -> list[StepVerdict]:
    """The verdicts up to a wrong step, if there is one. Else the checker notes what the runs say
    of the device code, and the steps are judged for their host code."""
    first, to_spirv = checker.state, changes.is_to_spirv(steps[start])
    if steps[end - 1].invalid or any(step.is_text for step in steps[start:end]):
        return []

    def judge(number: int, lines: Listing) -> StepVerdict:
        checker.state = State(lines)
        return checker.kernels.judge_lowering(number, first, checker.state, to_spirv)

    found = _judge_batch(checker, steps, start, end, first.lines, judge)
    verdict = unchecked(end, "an earlier step of the lowering is wrong")
    if not found[-1].is_wrong:
        verdict, checker.state, found = found[-1], first, []
    checker.lowering = Lowering(first, hosts(first), end, verdict, to_spirv)
    return found


def _judge_batch(
    checker: Checker,
    steps: Sequence[Step],
    start: int,
    end: int,
    lines: Listing,
    judge: Callable[[int, Listing], StepVerdict],
) -> list[StepVerdict]:
    """The steps after `start` as one; if that is wrong, up to the step at which it begins to be.
    The checker is left at the last that is judged."""
    found = dict[int, StepVerdict]()

    def is_wrong(number: int) -> bool:
        announce("evaluating", location=str(number))
        if number not in found:
            found[number] = judge(number, _after(lines, steps[start:number]))
        is_as_bad = found[end].only_for_poison and found[number].only_for_poison
        return found[number].is_wrong or is_as_bad

    def last_right(before: int) -> int:
        right = (number for number, own in found.items() if own.verdict is Judgement.AGREES)
        return max((number for number in right if number < before), default=start)

    valid = [number for number in range(start + 1, end + 1) if not steps[number - 1].invalid]
    fault, cleared = None, end
    if is_wrong(end):
        end = valid[bisect.bisect_left(valid, True, hi=len(valid) - 1, key=is_wrong)]
        # Halving takes a step that cannot be judged for a right one, and so may pass the fault.
        passed = [number for number in valid if last_right(end) < number < end]
        end = next(filter(is_wrong, passed[:_MOST_SUSPECTS]), end)
        cleared = last_right(end)
        fault = _blamed(found[end], steps, cleared, _after(lines, steps[start:cleared]))
        end, valid = fault.step, [number for number in valid if number < fault.step]
        checker.state = State(_after(lines, steps[start:end]))
    verdicts = [_skipped(number, steps[number - 1]) for number in range(start + 1, end + 1)]
    for number in valid:
        shared = found.get(max(number, cleared)) or unchecked(number, "a later step is wrong")
        if start + 1 < cleared >= number and shared.inputs and not shared.reason.endswith(_AS_ONE):
            remark = f"steps {start + 1} to {cleared} {_AS_ONE}"
            shared = replace(shared, reason="; ".join(filter(None, [shared.reason, remark])))
        verdicts[number - start - 1] = replace(shared, step=number)
    return [*verdicts[:-1], fault] if fault else verdicts


def _blamed(wrong: StepVerdict, steps: Sequence[Step], cleared: int, lines: Listing) -> StepVerdict:
    """No run can judge the steps between `cleared` and `wrong`, but slices may show which errs."""
    if cleared + 1 == wrong.step:
        return wrong
    after = State(lines)
    for number in range(cleared + 1, min(wrong.step, cleared + _MOST_SUSPECTS) + 1):
        announce("evaluating", location=str(number))
        before, after = after, State(_after(after.lines, steps[number - 1 : number]))
        shared = (name for name in before.spans if name in after.spans)
        with contextlib.suppress(InputError, NoSemanticsError):
            for name in (name for name in shared if before.text(name) != after.text(name)):
                check = FunctionCheck(name, constants_in(before.text(name)))
                if check.has_wrong_slice(before.version(name), after.version(name)):
                    later = f"that shows after step {wrong.step}" * (number < wrong.step)
                    return replace(wrong, step=number, reason=wrong.reason or later)
    doubt = f"the fault may be in any of steps {cleared + 1} to {wrong.step}"
    return replace(wrong, reason=wrong.reason or doubt)


def unknown_op(lines: Sequence[Line]) -> str | None:
    """The first op outside a kernel that has no semantics here."""
    announce("evaluating")
    state = State(lines)
    try:
        with mlir.session():
            versions = [state.version(name) for name in state.spans]
    except (InputError, NoSemanticsError) as error:
        return f"this IR ({error})"
    outside = (version for version in versions if not version.is_kernel)
    return next((op.name for version in outside for op in version.events if is_unknown(op)), None)
