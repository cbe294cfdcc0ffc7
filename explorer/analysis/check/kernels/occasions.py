"""When a step needs whole runs, and what they may add to the verdict from one thread."""

from collections import Counter
from collections.abc import Hashable
from dataclasses import replace

from explorer.analysis.check.execution import MODELLED
from explorer.analysis.check.kernels import changes, promises
from explorer.analysis.check.kernels.judging import KernelCheck
from explorer.analysis.check.slices import rewritten_uses
from explorer.analysis.check.state import State
from explorer.analysis.check.verdict import Judgement, StepVerdict, unchecked
from explorer.analysis.check.version import Version
from explorer.evaluate.ops import PURE
from explorer.hardware.ops import row_of
from explorer.ir.attributes import segments
from explorer.ir.tree import Op

_LAUNCHES = ("gpu.launch", "gpu.launch_func")


def with_whole_runs(
    kernels: KernelCheck,
    alone: StepVerdict,
    root: str,
    before: State,
    after: State,
    changed: list[str],
) -> StepVerdict:
    """`changed` names the functions that differ."""
    if any(_resizes_a_launch(before, after, name, root) for name in changed):
        whole = kernels.judge(alone.step, before, after, changed)
        if whole.verdict is not Judgement.UNCHECKED or whole.is_suspect:
            return whole
        reason = (
            f"the sizes of a launch may change, which one thread cannot judge; and {whole.reason}"
        )
        return unchecked(alone.step, reason, is_suspect=alone.is_wrong or alone.is_suspect)
    if alone.verdict is Judgement.WRONG:
        return alone
    verdict = _judged(kernels, alone, root, before, after, changed)
    if verdict.verdict is not Judgement.AGREES:
        return verdict
    for name in changed:
        if not changes.is_for_a_gpu(before.own(name)):
            continue
        versions = before.version(name), after.version(name)
        is_called = verdict is not alone and kernels.has_unknown_callers(before, name)
        if reason := promises.weakened(*versions) or (is_called and promises.relied_on(*versions)):
            return unchecked(alone.step, reason, is_suspect=True)
    return verdict


def _judged(
    kernels: KernelCheck,
    alone: StepVerdict,
    root: str,
    before: State,
    after: State,
    changed: list[str],
) -> StepVerdict:
    is_moved = any(changes.is_reordered(before.own(name), after.own(name)) for name in changed)
    touched = {op for name in changed for op in _teamwork(before, after, name)}
    if alone.verdict is Judgement.AGREES:
        if not (is_moved or touched):
            sides = [(before.own(name), after.own(name)) for name in changed]
            if not any(
                changes.may_write_more(*own) or changes.may_wait_less(*own) for own in sides
            ):
                return alone
            whole = kernels.judge(alone.step, before, after, changed)
            return whole if whole.is_wrong or whole.is_suspect else alone
        whole = kernels.judge(alone.step, before, after, changed)
        is_open = whole.verdict is Judgement.UNCHECKED and not whole.is_suspect
        # What goes with a dead branch or loop is reached by no run.
        return alone if is_open and not is_moved and root not in touched else whole
    if not changes.may_run_whole(before.lines, after.lines, changed):
        return alone
    is_unexercised = any(
        _needs_exercise(before.version(name), after.version(name)) for name in changed
    )
    whole = kernels.judge(alone.step, before, after, changed, is_unexercised)
    if whole.verdict is Judgement.UNCHECKED and not whole.is_suspect:
        return replace(alone, reason=f"{alone.reason}; and {whole.reason}")
    if whole.verdict is not Judgement.AGREES:
        return whole
    # A few launches say little of arithmetic that one thread has seen to differ.
    is_dealt_out = root not in PURE and all(_keeps_data(before, after, name) for name in changed)
    is_enough = is_moved or touched or is_dealt_out or not alone.is_suspect
    return whole if is_enough and before.spans.keys() == after.spans.keys() else alone


def _resizes_a_launch(before: State, after: State, name: str, root: str) -> bool:
    """A thread of the one launch is then none of the other."""

    def sizes(state: State) -> list[Hashable]:
        slices = state.version(name).slices
        pairs = zip(slices.uses, slices.numbered(table), strict=True)
        return [number for (op, at), number in pairs if op.name in _LAUNCHES and _is_size(op, at)]

    if root not in _LAUNCHES:
        return False
    table: dict[Hashable, int] = {}
    then, now = sizes(before), sizes(after)
    return then != now and len(then) == len(now)


def _is_size(launch: Op, at: int) -> bool:
    return any(at in group for group in segments(launch, range(len(launch.operands)))[1:7])


def _needs_exercise(before: Version, after: Version) -> bool:
    """Of a step that one thread could not clear: whether a guard goes, or only operands change."""
    is_unguarded = promises.guards(after) < promises.guards(before)
    return is_unguarded or bool(rewritten_uses(before.slices, after.slices))


def _keeps_data(before: State, after: State, name: str) -> bool:
    """Whether a step changes addresses or the structure, and not just how data is computed."""
    slices = before.version(name).slices
    uses = map(slices.uses.__getitem__, rewritten_uses(slices, after.version(name).slices) or ())
    return all(op.operand_types[at].text == "index" for op, at in uses)


def _teamwork(before: State, after: State, name: str) -> set[str]:
    """The cooperative ops that came, went or changed, but for those that one thread models."""
    if not any(changes.is_cooperative(line.op) for line in before.own(name)):
        return set()

    def counted(version: Version) -> Counter[tuple[str, str]]:
        used = {value for op in version.ops for value in op.operands}
        return Counter(
            (op.name, op.signature)
            for op in version.events
            if changes.is_cooperative(op.name) and op.name not in MODELLED
            if row_of(op.name).has_effects or used & {*op.results}
        )

    then, now = counted(before.version(name)), counted(after.version(name))
    return {op for op, _ in (then - now) + (now - then)}
