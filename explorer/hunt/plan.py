"""What a hunt is aimed at, and what it finds, as plain data."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from enum import StrEnum, auto
from random import Random

from explorer.analysis.check.verdict import Counterexample
from explorer.hunt.generate.functions import generated
from explorer.hunt.generate.mutants import mutated
from explorer.hunt.generate.signatures import DIALECTS
from explorer.ir.toolchain import Toolchain
from explorer.passes import GREEDY_PASSES, USER_PASS

MAY_NOT_FAIL = *GREEDY_PASSES, USER_PASS
EVALUATING = "comparing"
"""What a worker announces once MLIR is done with a case, and so is not to blame."""


@dataclass(frozen=True)
class Cases:
    """An endless list of inputs. Each follows from the seed and its number alone."""

    seed: int = 0
    dialects: tuple[str, ...] = DIALECTS
    originals: tuple[str, ...] = ()
    """Modules in generic form, to mutate. With none, functions are generated."""
    aims: tuple[str, ...] = ()
    """Ops that most generated functions are to have."""

    def text(self, number: int) -> str:
        random = Random(f"{self.seed} {number}")
        if not self.originals:
            return generated(random, self.dialects, self.aims)
        lap, place = divmod(number, len(self.originals))
        return mutated(
            random, self.originals[place], self.dialects, random.randint(1, 3) * (lap > 0)
        )


def is_avoided(text: str, avoided: Sequence[frozenset[str]]) -> bool:
    """Whether a case has all the ops of one of the sets."""
    return any(all(f'"{op}"' in text for op in ops) for ops in avoided)


@dataclass(frozen=True)
class Target:
    pipeline: str
    toolchain: Toolchain = field(default_factory=Toolchain)


class Outcome(StrEnum):
    """Of one case, with the passes run whole."""

    UNCHANGED = auto()
    AGREES = auto()
    UNCHECKED = auto()
    SUSPECT = "faulty"
    """A worker only suspects it. It counts as this once its trace shows a fault."""
    REFUSED = auto()
    """The engine does not read it, or a pass fails on it."""
    AVOIDED = auto()
    """It has the ops of a fault that has taken too much time already."""


class Kind(StrEnum):
    WRONG = auto()
    CRASH = auto()
    HANG = auto()
    ERROR = auto()
    """A pass that must take any IR fails: a rule raises, say, or two undo each other."""
    POISON = auto()
    """Wrong only if an argument is poison."""


@dataclass(frozen=True)
class Fault:
    """What tells findings apart."""

    kind: Kind
    rule: str
    """The rewrite; for a crash or a hang, the op, or else the pass."""
    detail: str = ""
    """The op, where the rule does not say it; or the signal."""


@dataclass(frozen=True)
class Finding:
    fault: Fault
    case: int
    summary: str
    counterexample: Counterexample | None
    test: str
