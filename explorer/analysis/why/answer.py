"""What `why` found, as plain data."""

from dataclasses import dataclass
from enum import StrEnum, auto

from explorer.analysis.selection import Selection
from explorer.engine.what_if import Declined, Site


class Fate(StrEnum):
    STAYS = auto()
    FOLDED = auto()
    REWRITTEN = auto()
    REPLACED = auto()
    REMOVED = auto()
    CONSTANT = auto()
    ARGUMENT = auto()
    CONTAINER = auto()


class Effects(StrEnum):
    NONE = auto()
    SOME = auto()
    UNKNOWN = auto()
    TERMINATOR = auto()
    SYMBOL = auto()


class FactKind(StrEnum):
    MISSED = auto()
    """The op is proved to be a constant or a value that it is made of, and MLIR leaves it."""
    PROVED = auto()
    """The same, where other passes would fold it, or may."""
    FORBIDDEN = auto()
    LOSSY = auto()


@dataclass(frozen=True)
class Fact:
    """About what an op that stays computes."""

    kind: FactKind
    summary: str
    becomes: str
    """What the op would fold to."""
    inputs: tuple[tuple[str, str], ...] = ()
    """Those that forbid the fold, or that lose bits."""


@dataclass(frozen=True)
class Probe:
    """One change, after which the op folds. `source`, run through `pipeline`, shows it."""

    summary: str
    condition: str
    becomes: str
    source: str
    pipeline: str
    site: Site
    """Where the op is in `source`."""
    lines: tuple[tuple[int, str], ...] = ()
    """The number of each line that changes, and what takes its place."""
    passes: str = ""
    """Those that it adds to the pipeline."""
    removes: bool = False
    """Nothing takes the op's place."""

    def changes(self, most: int) -> list[str]:
        """What it writes, cut short after `most` lines of the source."""
        rows = [row.strip() for _, text in self.lines[:most] for row in text.split("\n")]
        rows += [f"// and {len(self.lines) - most} more lines"] if self.lines[most:] else []
        return rows + [f"// adds the passes {self.passes}"] * bool(self.passes)


@dataclass(frozen=True)
class Answer:
    selection: Selection
    fate: Fate
    summary: str
    text: str
    """The op, as it last was."""
    step: int | None = None
    """The step that folded, replaced or removed it; if it stays, the last that rewrote it."""
    rule: str | None = None
    users: tuple[str, ...] = ()
    effects: Effects | None = None
    """None if it is gone, or if the engine could not be asked."""
    patterns: tuple[str, ...] | None = ()
    """Those that MLIR tried on it; None if the engine could not log them."""
    rules: tuple[Declined, ...] = ()
    probes: tuple[Probe, ...] = ()
    in_vain: tuple[str, ...] = ()
    """The conditions under which it stays too."""
    notes: tuple[str, ...] = ()
    probes_edit_result: bool = False
    """A step made this op, so the probes change the IR after the last step, not the source."""
    facts: tuple[Fact, ...] = ()

    def pattern_words(self) -> tuple[str, ...]:
        """`patterns`, or why there are none."""
        if self.patterns is None:
            return ("unknown: the engine gave no log of them",)
        return self.patterns or ("none: no pattern of these passes is for this op",)
