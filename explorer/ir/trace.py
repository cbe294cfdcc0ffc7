"""A trace as plain data: the input's lines, and each step's edits to them."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from enum import Enum, StrEnum, auto
from typing import Literal, NamedTuple

from explorer.errors import ExplorerError, InputError, UsageError
from explorer.ir.ids import NO_ID, Id
from explorer.ir.lines import Line, Listing, text_of
from explorer.ir.toolchain import Toolchain


class StepKind(StrEnum):
    FOLD = auto()
    PATTERN = auto()
    LOWERING = auto()
    CHANGE = auto()
    """A part of what a pass did, with no word from MLIR on its cause."""
    DCE = auto()
    REGION = auto()
    UPGRADE = auto()
    PASS = auto()


class Origin(Enum):
    """Whose rewrite a step is."""

    MLIR = auto()
    OURS = auto()
    USER = auto()


class Edit(NamedTuple):
    """Replace `removed` lines from `start` on, counted in the listing before the step."""

    start: int
    removed: int
    added: tuple[Line, ...]


class Lowered(NamedTuple):
    """An op before a step, and the op that does its work after it."""

    old: Id
    new: Id


@dataclass(frozen=True)
class Step:
    pass_name: str
    kind: StepKind
    rule: str
    summary: str
    edits: tuple[Edit, ...]
    pass_index: int = 0
    root: Id = NO_ID
    """The id of the op that the driver was visiting."""
    dead: tuple[str, ...] = ()
    """The dead ops that went with it: each one's result, or its name if it has none."""
    invalid: str | None = None
    """The verifier's diagnostic, if the IR after this step does not verify."""
    origin: Origin = Origin.MLIR
    is_named: bool = True
    """False for a pattern that has no name in MLIR, so that `rule` only describes it."""
    equation: str = ""
    """The part of the summary that says what became what, if it has one."""
    lowered: tuple[Lowered, ...] = ()
    is_cut: bool = False
    """MLIR never held the IR after it. That is put together from an earlier and a later state."""
    is_text: bool = False
    """Whether the IR after it does not load, and is shown as text."""


@dataclass(frozen=True)
class Finding:
    severity: Literal["error", "warning"]
    message: str
    line: int | None = None
    column: int | None = None


class ScriptSetAside(Finding):
    """Of a transform script that no pass runs."""


class StillFires(Finding):
    """Of a rewrite that the pipeline switches off."""


class AsText(Finding):
    """Of IR that is shown as text."""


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

    @property
    def start(self) -> int:
        """The step that the pipeline starts from. Respelling, and a log's passes, come before."""
        return sum(step.pass_index < 0 for step in self.steps)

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
        lines = self.listing(step - 1)
        return self.place(next((line.origin for line in lines if line.id == root), 0))

    def listing(self, step: int = -1) -> list[Line]:
        lines = list(self.input)
        for earlier in self.steps[: self.number(step)]:
            apply_edits(lines, earlier.edits)
        return lines

    def only(self, step: int) -> "Trace":
        """Of that step alone, from the IR before it."""
        lines = tuple(self.listing(step - 1))
        return replace(self, input=lines, steps=self.steps[step - 1 : step], error=None)

    def listings(self) -> Iterator[list[Line]]:
        """The listing of every step, from 0."""
        lines = list(self.input)
        yield lines
        for step in self.steps:
            lines = lines.copy()
            apply_edits(lines, step.edits)
            yield lines


class TextOnlyError(InputError):
    """The IR that passes would start from does not load, but it can be shown."""

    trace: Trace

    def holding(self, trace: Trace) -> "TextOnlyError":
        self.trace = trace
        return self


def apply_edits(lines: list[Line], edits: Sequence[Edit]) -> None:
    for edit in reversed(edits):
        lines[edit.start : edit.start + edit.removed] = edit.added


def removed_by(before: Listing, edits: Sequence[Edit]) -> list[Line]:
    return [line for start, count, _ in edits for line in before[start : start + count]]


def added_by(edits: Sequence[Edit]) -> list[Line]:
    return [line for edit in edits for line in edit.added]
