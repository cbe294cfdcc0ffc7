"""Ask z3 for an input on which a slice's claim fails."""

import itertools
import time
from collections.abc import Iterator
from dataclasses import replace

import z3

from explorer import limits
from explorer.analysis.proof.ideal import ideal
from explorer.analysis.proof.outcome import PROVED, UNDECIDED, Outcome
from explorer.analysis.proof.slices import Slice
from explorer.analysis.proof.symbolic import Symbolic
from explorer.analysis.proof.terms import Element, Term, World, either, real
from explorer.ir.types import NoSemanticsError, Type

_MOST_CHOICES = 4
_FLOAT_SHARES = 3
"""Of the budget. Float circuits take many steps, but quick ones: `x / 1.0` at f64 takes two."""


class OutOfBudgetError(Exception):
    pass


class Search:
    """Queries that share a budget. It counts z3's own steps, in a context that has seen nothing
    else, so that the answer depends neither on the machine's load nor on earlier queries."""

    def __init__(self, steps: int) -> None:
        self._steps = steps
        self._context: z3.Context | None = None
        self._spent, self._end = 0, time.monotonic() + limits.PROOF_SECONDS

    def model(self, *conditions: Term) -> Term | None:
        formula: Term = z3.And(conditions)
        if z3.is_false(z3.simplify(formula, max_steps=self._steps)):
            return None
        steps, seconds = self._steps - self._spent, self._end - time.monotonic()
        if steps <= 0 or seconds <= 0:
            raise OutOfBudgetError
        self._context = self._context or z3.Context()
        solver = z3.Solver(ctx=self._context)
        solver.set(rlimit=steps, timeout=int(1000 * seconds) + 1, ctrl_c=False)
        solver.add(formula.translate(self._context))
        answer = solver.check()
        self._spent = int(solver.statistics().get_key_value("rlimit count"))
        if answer == z3.unknown:
            raise OutOfBudgetError
        return solver.model() if answer == z3.sat else None


def number_in(model: Term, term: Term) -> int:
    return model.eval(term.translate(model.ctx), model_completion=True).as_long()


def _differs(world: World, old: Element, new: Element, type_: Type) -> Term:
    if isinstance(old.value, z3.FPRef):
        is_same = old.value == real(new.value, type_)
    elif isinstance(old.value, z3.ArithRef) or isinstance(new.value, z3.ArithRef):
        is_same = ideal(old.value) == ideal(new.value)
    else:
        is_same = old.value == world.bits(new.value, type_)
    is_other = z3.And(z3.Not(old.undefined), either(new.undefined, z3.Not(is_same)))
    return z3.And(z3.Not(old.poison), either(new.poison, is_other))


def _whatever_is_chosen(failure: Term, choices: list[Term]) -> Term:
    """Past a few choices, all are made alike. That can only lose a proof."""
    if not choices:
        return failure
    both = z3.BoolVal(False), z3.BoolVal(True)
    ways = [[way] * len(choices) for way in both]
    if len(choices) <= _MOST_CHOICES:
        ways = itertools.product(both, repeat=len(choices))
    return z3.And([z3.substitute(failure, *zip(choices, way, strict=True)) for way in ways])


def failures(machine: Symbolic) -> Iterator[Term]:
    """The ways in which the claim can fail. Each alone is an easier query than all together."""
    claim, world = machine.claim, machine.world
    ways = [either(*machine.traps[number]) for number in sorted(claim.after - claim.before)]
    for old, new in claim.pairs:
        sides = (machine.of(machine.values[at][index]) for at, index in (old, new))
        each = zip(*sides, machine.scalars(claim.type(old)), strict=True)
        ways += [_differs(world, *element) for element in each if element[0] is not element[1]]
    excuse = either(*(trap for number in sorted(claim.before) for trap in machine.traps[number]))
    for way in [either(*ways)] if world.choices else ways:
        failure = _whatever_is_chosen(z3.And(way, z3.Not(excuse)), world.choices)
        yield z3.And(failure, *world.facts)


def leaves(machine: Symbolic) -> dict[int, list[Element]]:
    nodes = enumerate(machine.claim.nodes)
    return {at: machine.of(machine.values[at][0]) for at, node in nodes if not node.name}


def _refutation(machine: Symbolic, search: Search) -> Outcome | None:
    given, found = leaves(machine), None
    is_poison = either(*(element.poison for own in given.values() for element in own))

    def outcome(model: Term, needs_poison: bool) -> Outcome:
        words = {at: tuple(number_in(model, e.value) for e in own) for at, own in given.items()}
        return Outcome(is_refuted=True, words=words, needs_poison=needs_poison)

    for failure in failures(machine):
        if (model := search.model(failure)) is not None:
            if z3.is_true(model.eval(is_poison.translate(model.ctx), model_completion=True)):
                found = found or outcome(model, True)
                model = search.model(failure, z3.Not(is_poison))
            if model is not None:
                return outcome(model, False)
    return found


def decide(claim: Slice) -> Outcome:
    """The `index` dialect promises that its folds hold for 32 bits too."""
    widths = (64, 32) if any(node.name.startswith("index.") for node in claim.nodes) else (64,)
    has_floats = any(type_.is_float for type_ in claim.types)
    search = Search(limits.PROOF_STEPS * (_FLOAT_SHARES if has_floats else 1))
    try:
        for bits in widths:
            if found := _refutation(machine := Symbolic(claim, bits), search):
                found = replace(found, needs_narrow_index=bits != widths[0])
                return found if machine.is_exact else UNDECIDED
    except (NoSemanticsError, OutOfBudgetError, z3.Z3Exception):
        return UNDECIDED
    return PROVED
