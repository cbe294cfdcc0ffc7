"""What `check` found, as plain data."""

from dataclasses import asdict, dataclass
from enum import StrEnum, auto

AS_TEXT = "the IR does not load, and is only shown as text"
FOR_POISON = "wrong only for poison"


class Judgement(StrEnum):
    AGREES = auto()
    WRONG = auto()
    UNCHECKED = auto()
    SKIPPED = auto()
    """Of a step whose IR does not verify. The next that does answers for it."""


@dataclass(frozen=True)
class Counterexample:
    """Inputs on which the IR before a step and the IR after it differ. Values are in words."""

    function: str
    inputs: tuple[tuple[str, str], ...]
    what: str
    """The thing that differs: `result 0`, or `%out[3] at the end`."""
    before: str
    after: str

    @property
    def has_poison(self) -> bool:
        return any("poison" in value for _, value in self.inputs)

    def fields(self) -> dict[str, object]:
        """For JSON."""
        return {**asdict(self), "inputs": dict(self.inputs)}

    def __str__(self) -> str:
        inputs = ", ".join(f"{name} = {value}" for name, value in self.inputs)
        given = f" with {inputs}" if inputs else ""
        return f"in {self.function}{given}, {self.what} was {self.before} and is now {self.after}"


@dataclass(frozen=True)
class StepVerdict:
    step: int
    verdict: Judgement
    inputs: int = 0
    """On how many inputs the two sides were compared."""
    reason: str = ""
    """Why it is unchecked or skipped, or agrees with no input tried."""
    counterexample: Counterexample | None = None
    is_suspect: bool = False
    """It is unchecked, as a difference showed that could not be followed to a caller."""
    only_for_poison: bool = False
    """It is wrong, but no difference showed unless an argument was poison."""
    is_proved: bool = False
    """It agrees for every input."""

    @property
    def is_wrong(self) -> bool:
        """For arguments that are not poison. Only this holds a result back."""
        return self.verdict is Judgement.WRONG and not self.only_for_poison

    def __str__(self) -> str:
        if self.is_proved:
            return "agrees, proved"
        if self.verdict is Judgement.AGREES and self.inputs:
            remark = f" ({self.reason})" if self.reason else ""
            return f"agrees, tried on {self.inputs} input{'s' * (self.inputs != 1)}{remark}"
        verdict = FOR_POISON if self.only_for_poison else self.verdict
        return f"{verdict}: {self.counterexample or self.reason}"


def unchecked(step: int, reason: str, is_suspect: bool = False) -> StepVerdict:
    return StepVerdict(step, Judgement.UNCHECKED, reason=reason, is_suspect=is_suspect)


@dataclass(frozen=True)
class Verdict:
    """A whole trace. `step` is the first that is wrong, or else the first that is unchecked."""

    verdict: Judgement
    summary: str
    step: int | None = None
    rule: str | None = None
    counterexample: Counterexample | None = None
    steps: tuple[StepVerdict, ...] = ()
    only_for_poison: bool = False
    """Of every step that is wrong."""
    is_proved: bool = False
    """It agrees, and each step that changes more than the spelling is proved."""
