"""The verdict on one function that a step changed."""

import re
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from explorer.analysis.check.caveats import excuses, gaps
from explorer.analysis.check.compare import Names, compare, differences
from explorer.analysis.check.confirming import ConfirmingExecution
from explorer.analysis.check.execution import (
    MODELLED,
    MOST_OPS,
    PARALLEL_LOOPS,
    Execution,
    Leeway,
    TooLargeError,
)
from explorer.analysis.check.experiment import Experiment, Side, inputs_for
from explorer.analysis.check.inputs import constants_in
from explorer.analysis.check.proofs import steer
from explorer.analysis.check.slices import changed_uses, rewritten_uses
from explorer.analysis.check.verdict import Counterexample, Judgement, StepVerdict, unchecked
from explorer.analysis.check.version import Version, has_body
from explorer.analysis.proof.obligations import Witness
from explorer.evaluate.control import CALLS, LOOPS
from explorer.evaluate.ops import PURE
from explorer.evaluate.values import Array
from explorer.ir.lines import FUNCTIONS
from explorer.ir.tree import Op
from explorer.ir.types import NoSemanticsError, Type, TypeKind

# Other rewrites may use what slices ignore: the branches and loops round them, or how an anchor
# made its result.
_LOCAL = {name for name in PURE if name.startswith(("arith", "index", "math", "spirv"))}

_AFFINE_ACCESSES = ("affine.load", "affine.store", "affine.vector_load", "affine.vector_store")
_TARGETS = "llvm.", "nvvm.", "spirv."
_FEWEST_INPUTS = 16


def _layout(type_: Type) -> object:
    """NV and KHR matrices of one shape hold the same values."""
    return (
        (type_.shape, type_.bits, type_.is_float) if type_.kind is TypeKind.MATRIX else type_.text
    )


def _signature(version: Version) -> tuple[Sequence[Type], Sequence[Type]]:
    return [argument.type for argument in version.op.body.arguments], version.result_types


class FunctionCheck:
    """Follows one function through a trace, so that each version is evaluated once."""

    def __init__(
        self,
        name: str,
        constants: tuple[float, ...],
        witness: Witness | None = None,
        leeway: Leeway = Leeway.NONE,
    ) -> None:
        self._name, self._constants, self._witness = name, constants, witness
        self._leeway = leeway
        self._experiment: Experiment | None = None

    def judge(
        self,
        step: int,
        root: str,
        before: Version,
        after: Version,
        witnesses: Sequence[Witness] = (),
    ) -> StepVerdict:
        """`root` is the name of the op that was rewritten, or empty for a whole pass. The solver's
        `witnesses` count only if the function then goes wrong on them."""
        strict = verdict = self._replaying(step, root, before, after, witnesses)
        if strict.verdict is Judgement.AGREES:
            gap = gaps.gap_in_promises(before, after)
            if any(witness.needs_narrow_index for witness in witnesses):
                gap = "it may be wrong where an index has 32 bits, which the index dialect allows"
            return unchecked(step, gap) if gap else strict
        if not (strict.is_wrong or strict.is_suspect):
            return strict
        for leeway in excuses.leeways(root, before, after):
            before.execution = after.execution = None
            check = FunctionCheck(self._name, self._constants, leeway=leeway)
            verdict = check._replaying(step, root, before, after, witnesses)
            before.execution = after.execution = None
            if not (verdict.is_wrong or verdict.is_suspect):
                return _excused(strict, verdict, leeway, before)
        return verdict

    def _replaying(
        self, step: int, root: str, before: Version, after: Version, witnesses: Sequence[Witness]
    ) -> StepVerdict:
        try:
            verdict = self._judge(step, root, before, after)
        except NoSemanticsError as error:
            return _no_semantics(step, error)
        for witness in witnesses:
            if verdict.is_wrong or (verdict.only_for_poison and witness.needs_poison):
                continue
            before.execution = after.execution = None  # each check has inputs of its own
            steered = FunctionCheck(self._name, self._constants, witness, self._leeway)
            replayed = steered._replaying(step, root, before, after, ())
            before.execution = after.execution = None
            verdict = replayed if replayed.verdict is Judgement.WRONG else verdict
        return verdict

    def _experiment_on(self, ops: Sequence[Op], function: Op) -> Experiment:
        inputs = inputs_for(ops, self._constants)
        if self._witness:
            steer(inputs, self._witness, function)
        return Experiment(inputs, leeway=self._leeway)

    def judge_whole(self, step: int, root: str, before: Version, after: Version) -> StepVerdict:
        """With no slices, which do not look into the functions that it calls."""
        try:
            return self._whole(step, root, before, after)
        except NoSemanticsError as error:
            return _no_semantics(step, error)

    def has_wrong_slice(self, before: Version, after: Version) -> bool:
        uses = changed_uses(before.slices, after.slices)
        verdict = self._on_uses(0, before, after, uses) if uses else None
        return bool(verdict and verdict.is_wrong)

    def _judge(self, step: int, root: str, before: Version, after: Version) -> StepVerdict:
        """Slices go first where the whole is a kernel, or is slow, or cannot be evaluated."""
        unknown = [*before.unknown, *after.unknown]
        is_function, is_kernel = before.op.name in FUNCTIONS, before.is_kernel
        reason = f"no semantics for {unknown[0]}" if unknown else "it is outside any function"
        lacking, sliced = unchecked(step, reason), None
        is_slow = any(op.name in LOOPS or op.name == "scf.while" for op in before.ops)
        if is_partial := bool(unknown) or is_kernel or not is_function or is_slow:
            sliced = self._by_slices(step, before, after)
            if sliced and sliced.verdict is Judgement.AGREES:
                return lacking if unknown and not is_kernel else sliced
        whole = self.judge_whole(step, root, before, after) if is_function else lacking
        if whole.verdict is Judgement.WRONG:
            return whole
        if whole.verdict is Judgement.UNCHECKED and not is_partial:
            sliced = self._by_slices(step, before, after)
        if sliced and sliced.counterexample and root in _LOCAL:
            return self._pursued(step, root, before, after, sliced.counterexample)
        if sliced and sliced.verdict is Judgement.AGREES:
            return sliced
        return lacking if unknown and not whole.is_suspect else whole

    def _pursued(
        self, step: int, root: str, before: Version, after: Version, example: Counterexample
    ) -> StepVerdict:
        """A slice differs, for values that the function may never give it. So try the function on
        those very numbers; and if it cannot be evaluated, the slices that its caller sees."""
        if before.op.name in FUNCTIONS:
            numbers = constants_in(value for _, value in example.inputs)
            check = FunctionCheck(self._name, numbers, leeway=self._leeway)
            whole = check.judge_whole(step, root, before, after)
            before.execution = after.execution = None  # they are of other inputs than ours
            if whole.is_wrong:
                return whole
        sliced = self._by_slices(step, before, after, only_visible=True)
        return sliced if sliced and sliced.is_wrong else self._suspect(step, example.what)

    def _suspect(self, step: int, what: str) -> StepVerdict:
        reason = f"{what} may differ, but no run of {self._name} was found where a caller sees it"
        return unchecked(step, reason, is_suspect=True)

    def _whole(self, step: int, root: str, before: Version, after: Version) -> StepVerdict:
        then, now = _signature(before), _signature(after)
        if [list(map(_layout, types)) for types in then] != [
            list(map(_layout, types)) for types in now
        ]:
            return unchecked(step, f"the signature of {self._name} changes")
        if before.least_ops > MOST_OPS:
            return unchecked(step, f"{self._name} runs too long to evaluate")
        if self._experiment is None or before.execution is None:
            self._experiment = self._experiment_on(before.ops, before.op)
            before.execution = None
        try:
            return self._calls(step, root, self._experiment, before, after)
        except TooLargeError:
            fewer = self._experiment.inputs.taken(np.arange(_FEWEST_INPUTS))
            self._experiment = Experiment(fewer, leeway=self._leeway)
            before.execution = None
            return self._calls(step, root, self._experiment, before, after)

    def _calls(
        self, step: int, root: str, experiment: Experiment, before: Version, after: Version
    ) -> StepVerdict:
        before.execution = before.execution or experiment.execution(before.call)
        after.execution, then = experiment.execution(after.call), _signature(before)
        outputs = [
            (f"result {i}" if len(then[1]) > 1 else "the result", t) for i, t in enumerate(then[1])
        ]

        def names(key: str) -> str:
            return _named(key, lambda number: before.name(before.op.body.names[number]))

        executions, sides = (before.execution, after.execution), (before.call, after.call)
        found, hidden = compare(*executions, outputs)
        if not found:
            return self._agreement(step, experiment, *executions, hidden)
        if name := _unmodelled_change(root, before, after):
            return _no_semantics(step, name)
        what = found[0].words(int(found[0].lanes.argmax()), names)[0]
        if op := excuses.speculated(found, before, after.execution):
            reason = f"{op.name} may now run out of bounds, but MLIR declares it safe to hoist"
            return unchecked(step, reason, is_suspect=True)
        # A whole pass may deal the work out to the threads anew, which only a launch shows.
        has_threads = any(execution.registers for execution in executions)
        if (
            not root
            and has_threads
            and not (before.execution.alive & after.execution.faulted).any()
        ):
            return self._suspect(step, what)
        confirming = replace(experiment, machine=ConfirmingExecution)
        if not (wrong := self._refutation(step, confirming, sides, outputs, names)):
            return self._suspect(step, what)
        if root or not any(op.name in _AFFINE_ACCESSES for op in before.ops):
            return wrong
        inputs = experiment.inputs
        apart = replace(confirming, inputs=inputs.taken(np.flatnonzero(~inputs.is_aliased)))
        reason = f"{what} differs if two buffers are one, which affine passes rule out"
        return self._refutation(step, apart, sides, outputs, names) or unchecked(
            step, reason, is_suspect=True
        )

    def _by_slices(
        self, step: int, before: Version, after: Version, only_visible: bool = False
    ) -> StepVerdict | None:
        """None where slices cannot tell. `wrong` holds for the function only if `only_visible`."""
        then, now = before.slices, after.slices
        if (uses := rewritten_uses(then, now)) is None:
            return None
        uses = then.visible(uses, before.unregistered) if only_visible else uses
        if not uses:
            reason = "every value that is used is computed as before"
            return StepVerdict(step, Judgement.AGREES, reason=reason)
        return self._on_uses(step, before, after, uses)

    def _on_uses(
        self, step: int, before: Version, after: Version, uses: Sequence[int]
    ) -> StepVerdict | None:
        then, now = before.slices, after.slices
        experiment = self._experiment_on(then.ops_behind(then.names(uses)), before.op)
        sides = (
            (lambda execution: then.evaluate(execution, uses)),
            (lambda execution: now.evaluate(execution, uses)),
        )
        outputs = [
            (f"{before.name(op.operands[index])}, which {op.name} uses,", op.operand_types[index])
            for op, index in map(then.uses.__getitem__, uses)
        ]

        def names(key: str) -> str:
            return _named(key, lambda number: before.name(list(then.leaves)[number]))

        executions = experiment.execution(sides[0]), experiment.execution(sides[1])
        found, hidden = compare(*executions, outputs)
        if found:
            return self._refutation(step, experiment, sides, outputs, names)
        if executions[0].faulted.any() and len(groups := then.by_block(uses)) > 1:
            # A fault on one path excuses nothing on another.
            each = (self._on_uses(step, before, after, group) for group in groups)
            return min(each, key=_sureness)
        verdict = self._agreement(step, experiment, *executions, hidden)
        return verdict if verdict.verdict is Judgement.AGREES else None

    def _refutation(
        self,
        step: int,
        experiment: Experiment,
        sides: tuple[Side, Side],
        outputs: Sequence[tuple[str, Type]],
        names: Names,
    ) -> StepVerdict | None:
        before, after = map(experiment.execution, sides)
        if not (found := differences(before, after, outputs)):
            return None
        example = experiment.counterexample(self._name, sides, outputs, found[0].lanes, names)
        count = experiment.count(before, after)
        return StepVerdict(
            step, Judgement.WRONG, count, "", example, only_for_poison=example.has_poison
        )

    def _agreement(
        self, step: int, experiment: Experiment, before: Execution, after: Execution, hidden: Array
    ) -> StepVerdict:
        """For executions that show no difference."""
        if 4 * (before.alive & after.timed_out).sum() > before.alive.sum():
            return unchecked(step, f"{self._name} ended before, and now runs too long to evaluate")
        if count := experiment.count(before, after):
            if gap := gaps.gap_in_runs(self._name, before, after, hidden):
                return unchecked(step, gap)
            return StepVerdict(step, Judgement.AGREES, count)
        if not before.faulted.all():
            if before.timed_out.any():
                return unchecked(step, f"{self._name} runs too long to evaluate")
            return unchecked(step, f"{self._name} depends on what the specification leaves open")
        lanes, op, reason = before.faults[0]
        why = f"{op.written_as or op.name}: {reason(int(lanes.argmax()))}"
        if before.always_faults:
            reason = f"{self._name} is always undefined ({why}), so it may become anything"
            return StepVerdict(step, Judgement.AGREES, reason=reason)
        return unchecked(step, f"{self._name} is undefined on every input tried ({why})")


def _sureness(verdict: StepVerdict | None) -> tuple[bool, ...]:
    if verdict is None:
        return True, False
    return verdict.verdict is not Judgement.WRONG, True, not verdict.inputs


def _excused(
    strict: StepVerdict, lenient: StepVerdict, leeway: Leeway, before: Version
) -> StepVerdict:
    """A shader has agreed to its target's rules. What is lowered to one has not."""
    example = f"; otherwise {strict.counterexample}" if strict.counterexample else ""
    condition = f"only if {excuses.in_words(leeway)}{example}"
    if lenient.verdict is Judgement.UNCHECKED:
        return unchecked(strict.step, f"it may be right {condition}", is_suspect=True)
    if Leeway.NARROW_INDEX not in leeway and excuses.has_vulkans_floats(before):
        return replace(lenient, reason=condition)
    return unchecked(strict.step, f"it agrees {condition}", is_suspect=True)


def _no_semantics(step: int, what: object) -> StepVerdict:
    return unchecked(step, f"no semantics for {what}")


def _named(key: str, value_name: Callable[[int], str]) -> str:
    match = re.fullmatch(r"v(\d+)(\[\d+\])?", key)
    return value_name(int(match[1])) + (match[2] or "") if match else key


def _effects(version: Version) -> set[str]:
    outside = (op for op in version.ops if op.name in CALLS and not has_body(op))
    return {op.name for op in (*version.events, *outside)}


def _unmodelled_change(root: str, before: Version, after: Version) -> str | None:
    """An op that may have been rewritten by rules that we do not know."""
    then, now = (Counter((op.name, op.signature) for op in side.events) for side in (before, after))
    changed = [name for name, _ in (then - now) + (now - then)]
    changed += [op.name for op in before.events if op.name == root]
    if root not in _LOCAL:
        changed += [name for name in before.unknown if name not in before.unregistered]
        changed += [
            f"the order of effects in {loop.name}"
            for op in before.ops
            if op.name in MODELLED and not has_body(op)
            for loop in op.ancestors()
            if loop.name in PARALLEL_LOOPS
        ]
        if any(name == "vector.print" for name, _ in now.keys() - then.keys()):
            changed.append("a print in pieces")
        # An effect is known by its op, so one that is lowered passes for another.
        new = _effects(after) - _effects(before)
        changed += [f"{name} in another's place" for name in new if name.startswith(_TARGETS)]
    changed += [
        op.attributes["callee"]
        for op in after.ops
        if op.name in CALLS and not has_body(op) and not before.op.find(op.attributes["callee"])
    ]
    return next((name for name in changed if name not in MODELLED), None)
