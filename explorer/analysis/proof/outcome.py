"""What came of trying to prove a slice."""

from collections.abc import Mapping
from dataclasses import dataclass, field


@dataclass(frozen=True)
class Outcome:
    is_proved: bool = False
    is_refuted: bool = False
    """The solver has a model. Only the evaluator can tell whether a run has it too."""
    words: Mapping[int, tuple[int, ...]] = field(default_factory=dict)
    """Of each leaf in that model."""
    needs_poison: bool = False
    """There is no model unless a leaf is poison."""
    needs_narrow_index: bool = False
    """There is none unless an `index` has 32 bits."""


PROVED, UNDECIDED = Outcome(is_proved=True), Outcome()
