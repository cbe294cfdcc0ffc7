"""What passes between `why` and the workers that ask MLIR for it, and what counts as a fold."""

from dataclasses import dataclass
from enum import StrEnum, auto
from typing import NamedTuple

from explorer.ir.lines import Line, Listing

Place = tuple[int, int]
"""Line and column in the source, from 1."""


@dataclass(frozen=True)
class Site:
    """An op in a text: the `nth` op of its name on its line, from 0."""

    line: int
    op: str
    nth: int = 0

    def find(self, lines: Listing) -> Line | None:
        found = [line for line in lines if (line.origin, line.op) == (self.line, self.op)]
        return found[self.nth] if self.nth < len(found) else None


@dataclass(frozen=True)
class Statement:
    """Where an op is written: from its name up to the next op's, or to the end of the text."""

    start: Place
    end: Place | None


@dataclass(frozen=True)
class Value:
    name: str
    type: str
    alias: str
    """The type as the source spells it."""
    constant: str | None = None
    """As MLIR prints it, without the type."""
    maker: Statement | None = None


@dataclass(frozen=True)
class WrittenOp:
    site: Site
    statement: Statement
    operands: tuple[Value, ...]
    results: tuple[Value, ...]
    function: Statement | None


@dataclass(frozen=True)
class WhatIf:
    """Does the op at `site` fold?"""

    source: str
    site: Site
    pipeline: str
    may_merge: bool = False
    """Whether it counts if a pass merges the op with an equal one, or leaves it unused."""
    may_guess: bool = False
    """Whether a likely answer will do, where a sure one needs a whole trace."""


class OutcomeKind(StrEnum):
    FOLDS = auto()
    REWRITTEN = auto()
    MERGES = auto()
    GOES = auto()
    DIES = auto()
    """It is gone, but not by a rewrite of its own."""
    STAYS = auto()
    INVALID = auto()
    FATAL = auto()


@dataclass(frozen=True)
class Outcome:
    kind: OutcomeKind
    words: str = ""
    """What the op becomes; or how MLIR failed."""

    @property
    def works(self) -> bool:
        return self.kind in _WORKING


_WORKING = (OutcomeKind.FOLDS, OutcomeKind.REWRITTEN, OutcomeKind.MERGES, OutcomeKind.GOES)
STAYS = Outcome(OutcomeKind.STAYS)
INVALID = Outcome(OutcomeKind.INVALID)


class Footprint(NamedTuple):
    """An op's name, and how many operands and results it has."""

    name: str
    size: int

    @classmethod
    def of(cls, line: Line) -> "Footprint":
        return cls(line.op, len(line.operands) + len(line.results))

    def stays_as(self, now: "Footprint") -> bool:
        return now.name == self.name and now.size >= self.size


@dataclass(frozen=True)
class Remains:
    """What stands in an op's place after the pass in which it does not stay."""

    pass_name: str
    words: str = ""
    """The values that took the place of its results, or the op that took its own."""
    is_new: bool = False
    """Those come from a new op that is no constant."""
    has_body: bool = False
    """Ops of its regions are left."""


def outcome_of(what_if: WhatIf, remains: Remains | None) -> Outcome:
    """The one test of "did it fold". With no `remains`, the op only went with its users."""
    is_merged = remains is not None and remains.pass_name == "cse"
    if remains is None or (is_merged and not what_if.may_merge):
        return Outcome(OutcomeKind.GOES if what_if.may_merge else OutcomeKind.DIES, "nothing")
    if not remains.words and remains.has_body:
        return Outcome(OutcomeKind.REWRITTEN, "the ops in it")
    if not remains.words:
        return Outcome(OutcomeKind.GOES, "nothing")
    kind = OutcomeKind.REWRITTEN if remains.is_new else OutcomeKind.FOLDS
    return Outcome(OutcomeKind.MERGES if is_merged else kind, remains.words)


@dataclass(frozen=True)
class Declined:
    """A rule in Python, ours or the user's, that looked at the op and left it."""

    rule: str
    equation: str
    reason: str
    pass_name: str


@dataclass(frozen=True)
class Inspection:
    """An op, and the pipeline run whole."""

    written: WrittenOp
    result: tuple[Line, ...]
    """Empty if the op is gone."""
    patterns: tuple[str, ...] | None
    """None if MLIR could not log them."""
    declined: tuple[Declined, ...]
