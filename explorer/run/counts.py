"""A run's counters summed, ranked and compared, for the terminal and the page alike."""

import difflib
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, fields

from explorer.evaluate.findings import Counters
from explorer.kernels.bundle import Bundle
from explorer.run.result import Result

COUNTS = tuple(field.name for field in fields(Counters) if field.name not in ("line", "conflict"))
NO_TIME = "these are counts, not times"


@dataclass(frozen=True)
class Measure:
    title: str
    meaning: str
    count: str
    ideal: str = ""
    """These two name fields of `Counters`."""

    def of(self, counters: Counters) -> int:
        return getattr(counters, self.count)

    def excess(self, counters: Counters) -> int:
        return max(self.of(counters) - getattr(counters, self.ideal), 0) if self.ideal else 0

    def text(self, counters: Counters) -> str:
        ideal = f" (ideal {getattr(counters, self.ideal):,})" if self.excess(counters) else ""
        return f"{self.of(counters):,}{ideal}"


MEASURES = (
    Measure("Instructions", "Each counts once for each warp that runs it.", "instructions"),
    Measure(
        "Divergent",
        "Instructions that a warp ran while some of its lanes were on another path.",
        "divergent",
    ),
    Measure(
        "Shared wavefronts",
        "Turns of the 32 banks of shared memory. More than the ideal is a bank conflict.",
        "shared_wavefronts",
        "shared_ideal",
    ),
    Measure(
        "Global sectors",
        "Pieces of 32 bytes that were touched. The bytes asked for would fill the ideal number.",
        "global_sectors",
        "global_ideal",
    ),
    Measure("Tensor FLOPs", "Two for each multiply-add of the tensor cores.", "tensor_flops"),
)


@dataclass(frozen=True)
class Change:
    """A line before and after. None where that side has no such line, or ran nothing there."""

    before: Counters | None
    after: Counters | None

    @property
    def sides(self) -> tuple[Counters, Counters]:
        return self.before or Counters(0), self.after or Counters(0)


def source_lines(source: str) -> list[str]:
    """By number, from a line 0 that is empty."""
    return ["", *re.split(r"\r\n?|\n", source)]


def text_at(lines: Sequence[str], line: int) -> str:
    return " ".join(lines[line].split()) if 0 <= line < len(lines) else ""


def total(counters: Sequence[Counters]) -> Counters:
    sums = {name: sum(getattr(each, name) for each in counters) for name in COUNTS}
    return Counters(0, **sums, conflict=None)


def used(*runs: Sequence[Counters]) -> list[Measure]:
    """Those that count anything in these runs."""
    return [m for m in MEASURES if any(m.of(each) for counters in runs for each in counters)]


def excess(counters: Counters) -> int:
    return sum(measure.excess(counters) for measure in MEASURES)


def worst_first(counters: Sequence[Counters]) -> list[Counters]:
    """By the wavefronts and sectors beyond the ideal, then by all of them, then by instructions."""

    def rank(each: Counters) -> tuple[int, ...]:
        traffic = each.shared_wavefronts + each.global_sectors
        return -excess(each), -traffic, -each.instructions, each.line

    return sorted(counters, key=rank)


def changes(
    runs: tuple[Sequence[Counters], Sequence[Counters]], sources: tuple[list[str], list[str]]
) -> list[Change]:
    """The lines that differ, the largest change first. Those of two sources are paired as a diff
    pairs them."""

    def size(change: Change) -> tuple[int, ...]:
        old, new = change.sides
        return abs(excess(new) - excess(old)), *(abs(m.of(new) - m.of(old)) for m in MEASURES)

    if sources[0] == sources[1] or not all(len(lines) > 2 for lines in sources):
        old, new = ({each.line: each for each in counters} for counters in runs)
        pairs = (Change(old.get(line), new.get(line)) for line in sorted(old | new))
    else:
        pairs = _paired_by_text(runs, sources)
    return sorted((pair for pair in pairs if any(size(pair))), key=size, reverse=True)


def _paired_by_text(
    runs: tuple[Sequence[Counters], Sequence[Counters]], sources: tuple[list[str], list[str]]
) -> Iterator[Change]:
    old, new = ({each.line: each for each in counters} for counters in runs)
    was, now = ([" ".join(line.split()) for line in lines] for lines in sources)
    for _, start, end, other_start, other_end in difflib.SequenceMatcher(
        None, was, now
    ).get_opcodes():
        before, after = range(start, end), range(other_start, other_end)
        if len(before) == len(after):
            yield from (Change(old.get(a), new.get(b)) for a, b in zip(before, after, strict=True))
        else:
            yield from (Change(old.get(line), None) for line in before)
            yield from (Change(None, new.get(line)) for line in after)


def why_none(bundle: Bundle, result: Result) -> str:
    """Why a result has no counters."""
    if bundle.kernel.target != "cuda":
        return "they are counted on PTX, and this is a SPIR-V kernel"
    if result.device.api != "cpu":
        return "they are counted when the CPU runs the PTX"
    if bundle.program and not result.launches:
        return "the program launched no kernel"
    return "they are counted on PTX, and only the IR ran"
