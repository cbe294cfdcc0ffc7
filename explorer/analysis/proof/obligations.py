"""The claims that a step's proof rests on, each tried on a slice that grows until it will do."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import NamedTuple

from explorer.analysis.proof import kinds, prover
from explorer.analysis.proof.reading import definition, nameless
from explorer.analysis.proof.slices import Built, Definition, Definitions, Side, build
from explorer.ir.ids import Id
from explorer.ir.lines import Line
from explorer.ir.types import NoSemanticsError, Type

_MOST_WITNESSES = 3
_LEVELS = 4
"""How often a slice grows by one op at its leaves, before it grows by all that are behind them."""


class Given(NamedTuple):
    value: str
    type: Type
    words: tuple[int, ...]
    """The bits of its elements. One word stands for all."""
    position: int | None
    """If it is an argument of a function."""


class Witness(NamedTuple):
    """Values for a slice's leaves on which its claim fails. The function may never have them."""

    leaves: tuple[Given, ...]
    needs_poison: bool
    needs_narrow_index: bool


class Obligations:
    """`old` and `new` are the pure ops in a step's edits, and `pure` are all after it."""

    def __init__(
        self,
        old: Mapping[Id, Line],
        new: Mapping[Id, Line],
        pure: Mapping[Id, Line],
        positions: Mapping[str, int],
    ) -> None:
        self._old, self._pure, self._positions = old, pure, positions
        self._parted = old.keys() ^ new.keys()
        """The ops whose results are not known to be the same on both sides."""
        self._assumed: set[Id] = set()
        self._known: dict[tuple[Id, Id], bool] = {}
        self._picked: set[Id] = set()
        """Old ops with several right results, of which some claim has taken one."""
        self.witnesses: list[Witness] = []

    def is_refined(self, old: Line, new: Line, is_root: bool) -> bool:
        """Of an op that both sides have. Each op is monotonic, so it will do if its operands are;
        but the root's are seldom."""
        if nameless(old) == nameless(new) and not is_root and self.has_refined_values(old, new):
            return True
        self._parted.add(old.id)
        results = list(old.results)
        if results and results == list(new.results) and all(map(self._refines, results, results)):
            self._parted.remove(old.id)
        elif old.id in self._assumed:  # in a graph of blocks, a use may stand above its value
            raise NoSemanticsError("a value that was taken to stay the same")
        return old.id not in self._parted

    def has_refined_values(self, old: Line, new: Line) -> bool:
        pairs = zip(old.values, new.values, strict=True)
        return all((a == b and a.owner == old.id) or self._refines(a, b) for a, b in pairs)

    def is_safe(self, new: Line, excuses: Sequence[Line]) -> bool:
        """Whether a new op traps only when one of the old ones beside it does."""
        running = []
        for line, side in ((new, Side.AFTER), *((line, Side.BEFORE) for line in excuses)):
            if (made := definition(line, line.id, side)) is None:
                return False
            running.append((next(iter(line.results)), made.op.types[0], side))
        parted = self._parted | {line.id for line in (new, *excuses)}
        return self._proves(lambda definitions: build(definitions, (), running), parted)

    def _refines(self, old: Id, new: Id) -> bool:
        if old == new and old.owner not in self._parted:
            self._assumed.add(old.owner)
            return True
        if (old, new) not in self._known:
            lines = self._old.get(old.owner, self._pure.get(old.owner)), self._pure.get(new.owner)
            pairs = zip(lines, (old, new), strict=True)
            made = (definition(line, value, Side.KEPT) for line, value in pairs if line)
            types = [own.op.types[own.result] for own in made if own]
            self._known[old, new] = len({type_.text for type_ in types}) == 1 and self._proves(
                lambda definitions: build(definitions, [(old, new, types[0])]), self._parted
            )
        return self._known[old, new]

    def _definitions(
        self, parted: set[Id], is_open: Callable[[Id], bool], inexact: set[Id]
    ) -> Definitions:
        """Adds to `inexact` the old ops with several right results that it is asked for."""

        def find(name: str, side: Side) -> Definition | None:
            value = Id.parse(name)
            if value.owner in parted:
                line = (self._old if side is Side.BEFORE else self._pure).get(value.owner)
                if made := line and definition(line, value, side):
                    if side is Side.BEFORE and kinds.is_inexact(made.op):
                        inexact.add(value.owner)
                    return made
                raise NoSemanticsError("an op that cannot be read alone")
            if side is Side.BEFORE:
                self._assumed.add(value.owner)
            line = self._pure.get(value.owner)
            is_wanted = line and (not line.operands or is_open(line.id))
            return definition(line, value, Side.KEPT) if line and is_wanted else None

        return find

    def _proves(self, make: Callable[[Definitions], Built], parted: set[Id]) -> bool:
        """Raises where the solver gives up, as a larger slice would be no easier."""
        opened, inexact, witness = set[Id](), set[Id](), None
        try:
            for level in range(_LEVELS + 1):
                is_last = level == _LEVELS
                is_open = (lambda _: True) if is_last else opened.__contains__
                built = make(self._definitions(parted, is_open, inexact))
                if not is_last and (needed := self._needed(built, opened)):
                    opened |= needed
                    continue
                if (outcome := prover.decide(built.slice)).is_proved:
                    witness = None
                    if inexact & self._picked:
                        raise NoSemanticsError("a value that two claims may pick differently")
                    self._picked |= inexact
                    return True
                if not outcome.is_refuted:
                    raise NoSemanticsError("what the solver cannot decide")
                leaves = (
                    Given(value, built.slice.type((at, 0)), outcome.words[at], place)
                    for at, value in built.leaves.items()
                    for place in [self._positions.get(value)]
                )
                witness = Witness(tuple(leaves), outcome.needs_poison, outcome.needs_narrow_index)
                if not (more := self._closed(built, built.leaves, opened)):
                    break
                opened |= more
            return False
        finally:
            if witness and witness not in self.witnesses:
                self.witnesses[_MOST_WITNESSES - 1 :] = [witness]

    def _closed(self, built: Built, leaves: Iterable[int], opened: set[Id]) -> set[Id]:
        """The ops behind some leaves that a larger slice could have."""
        ops = {Id.parse(built.leaves[at]).owner for at in leaves}
        return {op for op in ops if op in self._pure} - opened

    def _needed(self, built: Built, opened: set[Id]) -> set[Id]:
        """Where the new side has a leaf that the old lacks, one is made of the other's."""
        before, after = (built.slice.leaves_of(side) for side in (Side.BEFORE, Side.AFTER))
        if after <= before:
            return set()
        is_reused = not opened and any(new in after for _, (new, _) in built.slice.pairs)
        first, other = (
            self._closed(built, own, opened) for own in (before - after, after - before)
        )
        return (other or first) if is_reused else (first or other)
