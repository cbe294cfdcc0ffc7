"""The proofs of a trace's steps, and the inputs to try where the solver refutes one."""

import itertools
from collections.abc import Iterator, Sequence

import numpy as np

from explorer.analysis.check.batches import batch_ends
from explorer.analysis.check.inputs import Inputs
from explorer.analysis.check.verdict import Judgement, StepVerdict
from explorer.analysis.proof.obligations import Witness
from explorer.analysis.proof.steps import StepProver
from explorer.evaluate.values import wrap
from explorer.ir.lines import FUNCTIONS, Listing, is_text
from explorer.ir.trace import Step, StepKind
from explorer.ir.tree import Op
from explorer.ir.types import TypeKind
from explorer.workers.child import announce


class Proofs:
    def __init__(self, lines: Listing, steps: Sequence[Step], start: int) -> None:
        """`lines` are those after `start` steps."""
        self._prover, self._steps, self._done = StepProver(lines), steps, start
        self._ends = batch_ends(steps)
        self.witnesses: Sequence[Witness] = ()
        """Against the step at which `verdicts` last stopped."""

    def verdicts(self, done: int) -> Iterator[StepVerdict]:
        """Of the steps after `done`, for as long as they are proved. Steps that are judged as one
        are proved together or not at all."""
        for step in self._steps[self._done : done]:
            self._prover.advance(step.edits, is_wanted=False)
        self._done = max(self._done, done)
        while done == self._done < len(self._steps):
            batch = range(done + 1, self._ends[done] + 1)
            if not all(map(self._proves, batch)):
                return
            for done in batch:
                yield StepVerdict(done, Judgement.AGREES, is_proved=True)

    def _proves(self, number: int) -> bool:
        announce("evaluating", location=str(number))
        step, sides = self._steps[number - 1], self._steps[max(number - 2, 0) : number]
        is_wanted = not (
            step.kind is StepKind.UPGRADE
            or is_text(self._prover.lines)
            or any(side.invalid or side.is_text for side in sides)
        )
        is_proved, self.witnesses = self._prover.advance(step.edits, step.root, is_wanted)
        self._done = number
        return is_proved


def steer(inputs: Inputs, witness: Witness, function: Op) -> None:
    """Each try passes the witness's arguments. Its other values are what memory mostly holds."""
    arguments = function.body.arguments if function.name in FUNCTIONS else []
    for given in witness.leaves:
        type_, at = given.type, given.position
        scalars = [leaf for leaf, _ in type_.leaves]
        words = [
            wrap(np.array([word], object), scalar.bits)
            for word, scalar in zip(itertools.cycle(given.words), scalars)
        ]
        if at is None or at >= len(arguments) or arguments[at].type.text != type_.text:
            for word, scalar in zip(words[: len(given.words)], scalars, strict=False):
                inputs.favoured.setdefault(scalar.text, []).append(word)
        elif type_.scalar:
            shape = (len(words),) if type_.kind is TypeKind.MATRIX else type_.shape
            inputs.pin(f"v{at}", scalars[0], np.concatenate(words).reshape(shape))
        else:
            for index, (word, scalar) in enumerate(zip(words, scalars, strict=True)):
                inputs.pin(f"v{at}[{index}]", scalar, word.reshape(()))
