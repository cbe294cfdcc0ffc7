"""The verdict on one function that a step changed."""

import re
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from explorer.analysis.checking.compare import Names, differences
from explorer.analysis.checking.experiment import Experiment, Side, inputs_for
from explorer.analysis.checking.slices import rewritten_uses
from explorer.analysis.checking.trial import (
    MODELLED,
    MOST_OPS,
    TooLargeError,
    Trial,
    is_unknown,
)
from explorer.analysis.checking.version import Version
from explorer.analysis.verdict import StepVerdict
from explorer.evaluate.control import LOOPS
from explorer.evaluate.ops import PURE
from explorer.evaluate.program import FUNCTIONS, Op, function_types
from explorer.evaluate.types import NoSemanticsError, Type

# Other rewrites may use what slices ignore: the branches and loops round them, or how an anchor
# made its result.
_LOCAL = {name for name in PURE if name.startswith(("arith", "index", "math", "spirv"))}


_FEWEST_INPUTS = 16


@dataclass(frozen=True)
class Cause:
    root: str = ""
    """The name of the op that was rewritten, or empty for a whole pass."""
    is_upstream: bool = True
    """A rule in Python may look at all that is round an op; MLIR's scalar folds do not."""


def _layout(type_: Type) -> object:
    """NV and KHR matrices of one shape hold the same values."""
    return (type_.shape, type_.bits, type_.is_float) if type_.kind == "matrix" else type_.text


def _signature(function: Op) -> tuple[Sequence[Type], Sequence[Type]]:
    results = (
        function_types(function.attributes["function_type"])[1]
        if function.name != "llvm.func"
        else ()
    )
    return [one.type for one in function.body.arguments], results


class FunctionCheck:
    """Follows one function through a trace, so that each version is evaluated once."""

    def __init__(self, name: str, constants: tuple[float, ...]) -> None:
        self._name, self._constants = name, constants
        self._experiment: Experiment | None = None

    def judge(self, step: int, cause: Cause, before: Version, after: Version) -> StepVerdict:
        try:
            return self._judge(step, cause, before, after)
        except NoSemanticsError as error:
            return StepVerdict(step, "unchecked", reason=f"no semantics for {error}")

    def _judge(self, step: int, cause: Cause, before: Version, after: Version) -> StepVerdict:
        """Slices go first where the whole is a kernel, or is slow, or cannot be evaluated."""
        unknown = [*before.unknown, *after.unknown]
        is_function, is_kernel = before.op.name in FUNCTIONS, before.is_kernel
        reason = f"no semantics for {unknown[0]}" if unknown else "it is outside any function"
        lacking, sliced = StepVerdict(step, "unchecked", reason=reason), None
        is_slow = any(op.name in LOOPS or op.name == "scf.while" for op in before.ops)
        if is_partial := bool(unknown) or is_kernel or not is_function or is_slow:
            sliced, is_sure = self._by_slices(step, cause, before, after)
            if sliced and sliced.verdict == "agrees":
                return lacking if unknown and not is_kernel else sliced
            if sliced and is_sure and (unknown or is_kernel or not is_function):
                return sliced
        else:
            is_sure = False
        whole = self._whole(step, cause.root, before, after) if is_function else lacking
        if whole.verdict == "wrong":
            return whole
        if whole.verdict == "unchecked" and not is_partial:
            sliced, is_sure = self._by_slices(step, cause, before, after)
        if sliced and is_sure:
            return sliced
        if sliced and cause.root in _LOCAL:
            doubt = (
                f"{sliced.counterexample}; but no input of the whole function was seen to get there"
            )
            return StepVerdict(step, "unchecked", reason=doubt)
        return lacking if unknown else whole

    def _whole(self, step: int, root: str, before: Version, after: Version) -> StepVerdict:
        then, now = _signature(before.op), _signature(after.op)
        if [list(map(_layout, one)) for one in then] != [list(map(_layout, one)) for one in now]:
            return StepVerdict(step, "unchecked", reason=f"the signature of {self._name} changes")
        if before.least_ops > MOST_OPS:
            return StepVerdict(step, "unchecked", reason=f"{self._name} runs too long to evaluate")
        if self._experiment is None or before.trial is None:
            self._experiment, before.trial = (
                Experiment(inputs_for(before.ops, self._constants)),
                None,
            )
        try:
            return self._calls(step, root, self._experiment, before, after)
        except TooLargeError:
            self._experiment = Experiment(self._experiment.inputs.taken(np.arange(_FEWEST_INPUTS)))
            before.trial = None
            return self._calls(step, root, self._experiment, before, after)

    def _calls(
        self, step: int, root: str, experiment: Experiment, before: Version, after: Version
    ) -> StepVerdict:
        before.trial = before.trial or experiment.trial(before.call)
        after.trial, then = experiment.trial(after.call), _signature(before.op)
        outputs = [
            (f"result {i}" if len(then[1]) > 1 else "the result", t) for i, t in enumerate(then[1])
        ]

        def names(key: str) -> str:
            return _named(key, lambda number: before.name(before.op.body.names[number]))

        trials, sides = (before.trial, after.trial), (before.call, after.call)
        verdict = self._verdict(step, experiment, trials, sides, outputs, names)
        if verdict.verdict == "wrong" and (name := _unmodelled_change(root, before, after)):
            return StepVerdict(step, "unchecked", reason=f"no semantics for {name}")
        return verdict

    def _by_slices(
        self, step: int, cause: Cause, before: Version, after: Version
    ) -> tuple[StepVerdict | None, bool]:
        """None where slices cannot tell. Also, whether the verdict holds for the function."""
        then, now = before.slices, after.slices
        if (uses := rewritten_uses(then, now)) is None:
            return None, False
        if not uses:
            reason = "every value that is used is computed as before"
            return StepVerdict(step, "agrees", reason=reason), True
        experiment = Experiment(inputs_for(then.ops_behind(then.names(uses)), self._constants))
        sides = (
            (lambda trial: then.evaluate(trial, uses)),
            (lambda trial: now.evaluate(trial, uses)),
        )
        outputs = [
            (f"{before.name(op.operands[index])}, which {op.name} uses,", op.operand_types[index])
            for op, index in map(then.uses.__getitem__, uses)
        ]

        def names(key: str) -> str:
            return _named(key, lambda number: before.name(list(then.leaves)[number]))

        trials = experiment.trial(sides[0]), experiment.trial(sides[1])
        verdict = self._verdict(step, experiment, trials, sides, outputs, names)
        if verdict.verdict == "wrong":
            return verdict, cause.root in _LOCAL and (cause.is_upstream or then.is_free(uses))
        return (verdict, True) if verdict.verdict == "agrees" else (None, False)

    def _verdict(
        self,
        step: int,
        experiment: Experiment,
        trials: tuple[Trial, Trial],
        sides: tuple[Side, Side],
        outputs: Sequence[tuple[str, Type]],
        names: Names,
    ) -> StepVerdict:
        before, after = trials
        if found := differences(before, after, outputs):
            example = experiment.counterexample(self._name, sides, outputs, found[0].lanes, names)
            return StepVerdict(step, "wrong", experiment.count(before, after), "", example)
        if 4 * (before.alive & after.timed_out).sum() > before.alive.sum():
            return StepVerdict(
                step,
                "unchecked",
                reason=f"{self._name} ended before, and now runs too long to evaluate",
            )
        if count := experiment.count(before, after):
            return StepVerdict(step, "agrees", count)
        if not before.faulted.all():
            why = (
                "runs too long to evaluate"
                if before.timed_out.any()
                else "depends on what the specification leaves open"
            )
            return StepVerdict(step, "unchecked", reason=f"{self._name} {why}")
        lanes, op, reason = before.faults[0]
        why = f"{op.name}: {reason(int(lanes.argmax()))}"
        if before.always_faults:
            return StepVerdict(
                step,
                "agrees",
                reason=f"{self._name} is always undefined ({why}), so it may become anything",
            )
        return StepVerdict(
            step, "unchecked", reason=f"{self._name} is undefined on every input tried ({why})"
        )


def _named(key: str, value_name: Callable[[int], str]) -> str:
    match = re.fullmatch(r"v(\d+)(\[\d+\])?", key)
    return value_name(int(match[1])) + (match[2] or "") if match else key


def _unmodelled_change(root: str, before: Version, after: Version) -> str | None:
    """An op that may have been rewritten by rules that we do not know."""
    then, now = (Counter((op.name, op.signature) for op in one.events) for one in (before, after))
    changed = [name for name, _ in (then - now) + (now - then)]
    changed += [op.name for op in before.events if op.name == root]
    if root not in _LOCAL:  # MLIR prints the name in quotes if it does not know the op either
        unknown = filter(is_unknown, before.events)
        changed += [op.name for op in unknown if f'"{op.name}"' not in before.lines[op.line - 1]]
    return next((name for name in changed if name not in MODELLED), None)
