"""What a run gives, as plain data."""

import statistics
from dataclasses import dataclass, field

import numpy as np

from explorer.kernel import MatrixNeed


@dataclass(frozen=True)
class Device:
    api: str
    name: str
    is_gpu: bool
    details: str = ""
    shapes: tuple[MatrixNeed, ...] = ()

    def lists(self, need: MatrixNeed) -> bool:
        return any(map(need.is_met_by, self.shapes))

    @property
    def listed_shapes(self) -> str:
        return ", ".join(map(str, self.shapes)) or "none"

    def __str__(self) -> str:
        return self.name if self.is_gpu else f"{self.name} (a CPU, not a GPU)"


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


@dataclass(frozen=True, eq=False)
class Result:
    """`outputs` has the buffers that one launch changed, and those with an expectation."""

    device: Device
    outputs: tuple[Output, ...]
    timing: Timing | None
    stdout: str = ""
