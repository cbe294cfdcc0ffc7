"""A trace as plain data: the input's lines, and each step's edits to them."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from explorer.errors import ExplorerError, UsageError
from explorer.ir.toolchain import Toolchain

Kind = Literal["fold", "pattern", "dce", "region", "upgrade", "pass"]
UNNAMED_PATTERN = "unnamed pattern"
"""Begins the rule of a pattern that is a plain function in MLIR."""


class Line(NamedTuple):
    """One line of printed IR. Its `id`, and those of its values, last as long as the op does."""

    id: str
    """`o12` starts an op, `o12.1` is a later line of that op, and `b3` is a block's label."""
    text: str
    op: str = ""
    """The name of the op that starts here, if one does."""
    values: tuple[str, ...] = ()
    """What each `%name` stands for, in order: a result (`o12`, `o12#1`) or an argument (`a7`)."""
    origin: int = 0
    """The source line that the op came from, or 0."""

    @property
    def owner(self) -> str:
        return self.id.partition(".")[0]

    @property
    def indent(self) -> int:
        return len(self.text) - len(self.text.lstrip(" "))


Listing = Sequence[Line]


class Edit(NamedTuple):
    """Replace `removed` lines from `start` on, counted in the listing before the step."""

    start: int
    removed: int
    added: tuple[Line, ...]


@dataclass(frozen=True)
class Step:
    pass_name: str
    kind: Kind
    rule: str
    summary: str
    edits: tuple[Edit, ...]
    pass_index: int = 0
    root: str = ""
    """The id of the op that the driver was visiting."""
    dead: tuple[str, ...] = ()
    """The dead ops that went with it: each one's result, or its name if it has none."""
    invalid: str | None = None
    """The verifier's diagnostic, if the IR after this step does not verify."""


@dataclass(frozen=True)
class Finding:
    severity: Literal["error", "warning"]
    message: str
    line: int | None = None
    column: int | None = None


@dataclass(frozen=True)
class PassRun:
    """A finished pass. `seconds` is the real pass run whole, without the cost of stepping."""

    name: str
    seconds: float
    steps: int


@dataclass(frozen=True)
class Trace:
    """Step 0 is the input, and step n is `steps[n - 1]`. `error` is why it stopped short."""

    engine: str
    source: str
    pipeline: str
    input: tuple[Line, ...]
    steps: tuple[Step, ...] = ()
    passes: tuple[PassRun, ...] = ()
    error: ExplorerError | None = None
    warnings: tuple[Finding, ...] = ()
    toolchain: Toolchain = field(default_factory=Toolchain)

    def ir(self, step: int = -1) -> str:
        """The IR after a step; by default, after the last."""
        return text_of(self.listing(step))

    def number(self, step: int) -> int:
        """A step's number from 0, where -1 is the last."""
        if not -len(self.steps) - 1 <= step <= len(self.steps):
            raise UsageError(f"there is no step {step}: the trace has 0 to {len(self.steps)}")
        return step % (len(self.steps) + 1)

    def place(self, origin: int) -> tuple[int | None, int | None]:
        """Line and column of the op on a line of the source."""
        lines = re.split(r"\r\n?|\n", self.source)
        if not 0 < origin <= len(lines):
            return None, None
        written = lines[origin - 1]
        return origin, len(written) - len(written.lstrip()) + 1

    def root_place(self, step: int) -> tuple[int | None, int | None]:
        """Of the op that a step rewrote."""
        root = self.steps[step - 1].root
        return self.place(next((one.origin for one in self.listing(step - 1) if one.id == root), 0))

    def listing(self, step: int = -1) -> list[Line]:
        lines = list(self.input)
        for one in self.steps[: self.number(step)]:
            apply_edits(lines, one.edits)
        return lines

    def listings(self) -> Iterator[list[Line]]:
        """The listing of every step, from 0."""
        lines = list(self.input)
        yield lines
        for step in self.steps:
            lines = lines.copy()
            apply_edits(lines, step.edits)
            yield lines


def apply_edits(lines: list[Line], edits: Sequence[Edit]) -> None:
    for edit in reversed(edits):
        lines[edit.start : edit.start + edit.removed] = edit.added


def text_of(lines: Listing) -> str:
    return "".join(f"{line.text}\n" for line in lines)
