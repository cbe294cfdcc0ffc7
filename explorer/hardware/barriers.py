"""An mbarrier's phases. One ends when all arrivals, and all bytes that they announce, have come."""

from dataclasses import dataclass

from explorer.ir.types import Type

GROUP = "!nvgpu.mbarrier.group"
MOST_ARRIVALS = 2**20 - 1


def group_size(group: Type) -> int:
    return int(group.fields.get("num_barriers", 1))


@dataclass
class Phases:
    count: int
    pending: int
    phase: int = 0
    expected: int = 0
    landed: int = 0
    """Bytes, in the current phase."""

    @property
    def is_complete(self) -> bool:
        return self.pending <= 0 and self.landed >= self.expected

    def advance(self) -> None:
        self.phase, self.pending = self.phase + 1, self.pending + self.count
        self.expected = self.landed = 0

    def lacks(self) -> str:
        if self.pending > 0:
            return f"{self.pending} of its {self.count} arrivals never come"
        return f"it expects {self.expected} bytes, and only {self.landed} come"
