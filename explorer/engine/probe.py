"""What passes between `why` and the workers that ask MLIR for it, as plain data."""

from dataclasses import dataclass
from typing import Literal

from explorer.ir.lines import Line

Place = tuple[int, int]
"""Line and column in the source, from 1."""


@dataclass(frozen=True)
class Site:
    """An op in a text: the `nth` op of its name on its line, from 0."""

    line: int
    op: str
    nth: int = 0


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
class Trial:
    """Does the op at `site` fold?"""

    source: str
    site: Site
    pipeline: str
    may_merge: bool = False
    """Whether it counts if a pass merges the op with an equal one, or leaves it unused."""
    may_guess: bool = False
    """Whether a likely answer will do, where a sure one needs a whole trace."""

    @property
    def if_only_gone(self) -> "Outcome":
        return Outcome("goes" if self.may_merge else "dies", "nothing")


@dataclass(frozen=True)
class Outcome:
    kind: Literal["folds", "rewritten", "merges", "goes", "dies", "stays", "invalid", "fatal"]
    """An op `dies` if it is gone, but not by a rewrite of its own."""
    words: str = ""
    """What the op becomes; or how MLIR failed."""

    @property
    def works(self) -> bool:
        return self.kind not in ("dies", "stays", "invalid", "fatal")


@dataclass(frozen=True)
class Declined:
    """A rule in Python, ours or the user's, that looked at the op and left it."""

    rule: str
    equation: str
    reason: str
    pass_name: str


@dataclass(frozen=True)
class Survey:
    """An op, and the pipeline run whole."""

    written: WrittenOp
    result: tuple[Line, ...]
    """Empty if the op is gone."""
    patterns: tuple[str, ...] | None
    """None if MLIR could not log them."""
    declined: tuple[Declined, ...]
