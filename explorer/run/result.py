"""What a run gives, as plain data."""

import statistics
from dataclasses import dataclass, field
from enum import StrEnum, auto

import numpy as np

from explorer.evaluate.findings import Counters, Hazard
from explorer.kernels.kernel import Dim3, MatrixNeed, Resources
from explorer.kernels.launch import Launch

CONFIDENCE = 0.99
SMALLEST_DIFFERENCE = 0.02
"""Where code lies in memory can change its time a little, in every round alike."""


class Ran(StrEnum):
    """The code whose outputs a result has."""

    PTX = auto()
    SPIRV = auto()
    IR = auto()


class Opinion(StrEnum):
    AGREES = auto()
    DIFFERS = auto()
    UNCHECKED = auto()


class Likeness(StrEnum):
    IDENTICAL = auto()
    CLOSE = auto()
    DIFFERENT = auto()
    UNPAIRED = auto()


class Speed(StrEnum):
    """Of after, against before."""

    SAME_CODE = "same code"
    FASTER = auto()
    SLOWER = auto()
    NO_DIFFERENCE = "no difference"
    UNKNOWN = auto()


@dataclass(frozen=True)
class Device:
    api: str
    name: str
    is_gpu: bool
    details: str = ""
    shapes: tuple[MatrixNeed, ...] = ()
    host: str = ""
    """The machine, if it is not this one."""

    def lists(self, need: MatrixNeed) -> bool:
        return any(map(need.is_met_by, self.shapes))

    @property
    def listed_shapes(self) -> str:
        return ", ".join(map(str, self.shapes)) or "none"

    def __str__(self) -> str:
        name = f"{self.name} at {self.host}" if self.host else self.name
        if self.api == "cpu":
            return f"{name} (no GPU)"
        return name if self.is_gpu else f"{name} (a CPU, not a GPU)"

    @property
    def why_untimed(self) -> str:
        is_reference = self.api == "cpu"
        return "a reference reports no time" if is_reference else "this device has no timestamps"


REFERENCE = Device("cpu", "CPU reference", False, "any kernel at small sizes, with no time")


@dataclass(frozen=True)
class Timing:
    """Device time of one launch, in microseconds."""

    samples_us: tuple[float, ...]
    method: str

    @property
    def median_us(self) -> float:
        return statistics.median(self.samples_us)

    @property
    def quartiles_us(self) -> tuple[float, float]:
        low, high = np.percentile(self.samples_us, [25, 75])
        return float(low), float(high)


@dataclass(frozen=True)
class Check:
    """An output against its `// expect:` line."""

    expression: str
    matches: bool
    largest_error: float
    wrong: int

    def __str__(self) -> str:
        verdict = "matches" if self.matches else f"{self.wrong} values differ from"
        return f"{verdict} NumPy's {self.expression} (largest error {self.largest_error:.3g})"


@dataclass(frozen=True, eq=False)
class Output:
    name: str
    values: np.ndarray = field(repr=False)
    check: Check | None = None
    wrong: np.ndarray | None = field(default=None, repr=False)
    """Which values fail the check, if any do."""
    expected: np.ndarray | None = field(default=None, repr=False)
    """Rounded to the type of `values`. A large output that matches has none."""


@dataclass(frozen=True)
class Work:
    """What one launch has to do, at the least, and how that was counted."""

    flops: float | None = None
    bytes: float | None = None
    method: str = ""


@dataclass(frozen=True)
class Launched:
    """One launch of a whole program. `line` is that of its op."""

    kernel: str
    line: int
    grid: Dim3
    block: Dim3
    timing: Timing | None


@dataclass(frozen=True)
class SecondOpinion:
    """What a device gave, against the CPU reference."""

    verdict: Opinion
    summary: str


@dataclass(frozen=True, eq=False)
class Result:
    """`outputs` has the buffers that one launch changed, and those with an expectation."""

    device: Device
    outputs: tuple[Output, ...]
    timing: Timing | None
    stdout: str = ""
    resources: Resources | None = None
    work: Work = Work()
    """Empty if an output is wrong, as the kernel then did other work."""
    launches: tuple[Launched, ...] = ()
    warnings: tuple[Hazard, ...] = ()
    """What the CPU found, such as a race."""
    reference: SecondOpinion | None = None
    notes: tuple[str, ...] = ()
    launch: Launch | None = None
    """Set if it is not the bundle's own."""
    ran: Ran = Ran.IR
    counters: tuple[Counters, ...] = ()
    """By line, if the CPU ran PTX."""

    @property
    def tflops(self) -> float | None:
        return self._rate(self.work.flops, 1e6)

    @property
    def gbytes_per_s(self) -> float | None:
        return self._rate(self.work.bytes, 1e3)

    def _rate(self, amount: float | None, unit: float) -> float | None:
        if amount and self.timing and self.timing.median_us > 0:
            return amount / self.timing.median_us / unit
        return None


@dataclass(frozen=True)
class Ratio:
    """Time after over time before: the median of the rounds, and its interval at `CONFIDENCE`."""

    value: float
    interval: tuple[float, float] | None
    """None if there were too few rounds."""
    rounds: int

    @property
    def verdict(self) -> Speed:
        if self.interval is None:
            return Speed.UNKNOWN
        low, high = self.interval
        most = 1 + SMALLEST_DIFFERENCE
        if low > most:
            return Speed.SLOWER
        return Speed.FASTER if high < 1 / most else Speed.NO_DIFFERENCE

    def __str__(self) -> str:
        rounds = f"{self.rounds} round{'s' * (self.rounds > 1)}"
        if self.interval is None:
            return f"{self.value:.3f} ({rounds}, too few for an interval)"
        low, high = self.interval
        return f"{self.value:.3f} ({CONFIDENCE:.0%} interval {low:.3f} to {high:.3f}, {rounds})"


@dataclass(frozen=True)
class Agreement:
    """An output before against the same output after."""

    name: str
    verdict: Likeness
    largest_difference: float = 0
    different: int = 0

    def __str__(self) -> str:
        largest = f"(largest difference {self.largest_difference:.3g})"
        how = f" in {self.different} value{'s' * (self.different > 1)} {largest}"
        return {
            Likeness.IDENTICAL: f"{self.name} is identical",
            Likeness.CLOSE: f"{self.name} agrees within the tolerance {largest}",
            Likeness.DIFFERENT: f"{self.name} differs{how if self.different else ''}",
            Likeness.UNPAIRED: f"only one of the kernels has {self.name}",
        }[self.verdict]


@dataclass(frozen=True, eq=False)
class Comparison:
    """Two kernels, run in turns on the same inputs."""

    before: Result
    after: Result
    outputs: tuple[Agreement, ...]
    ratio: Ratio | None
    same_code: str = ""
    """What was found equal, if anything: `PTX`, `SPIR-V binary`, or `SASS, from ...`."""
    same_launch: bool = True

    @property
    def outputs_agree(self) -> bool:
        return {output.verdict for output in self.outputs} <= {Likeness.IDENTICAL, Likeness.CLOSE}

    @property
    def verdict(self) -> Speed:
        if self.same_code and self.same_launch:
            return Speed.SAME_CODE
        return self.ratio.verdict if self.ratio else Speed.UNKNOWN

    @property
    def summary(self) -> str:
        if self.verdict == Speed.SAME_CODE:
            return f"both compile to the same machine code: the same {self.same_code}"
        if self.after.device.api == "cpu":
            return "the CPU reference compares outputs, and keeps no time"
        if self.ratio is None:
            return "the device's clock cannot time these kernels"
        return {
            Speed.FASTER: f"after is {1 / self.ratio.value:.2f} times as fast as before",
            Speed.SLOWER: f"after takes {self.ratio.value:.2f} times as long as before",
            Speed.NO_DIFFERENCE: "no measurable difference",
            Speed.UNKNOWN: "the kernels are too slow for enough rounds to tell",
        }[self.verdict]


@dataclass(frozen=True, eq=False)
class Point:
    """One size of a sweep. It keeps the checks of its outputs, but not their values."""

    size: int
    result: Result | None
    error: str = ""

    @property
    def matches(self) -> bool | None:
        """None if no output was checked."""
        outputs = self.result.outputs if self.result else ()
        checks = [output.check.matches for output in outputs if output.check]
        return all(checks) if checks else None
