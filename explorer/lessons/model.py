"""A lesson as plain data. Text is Markdown, and each `line` is one of the lesson's file."""

from dataclasses import dataclass

from explorer.errors import InputError

FORMATS = "1", "2"
"""They differ in how steps are counted; see `engine/whole_passes.py`."""


class LessonError(InputError):
    """A mistake in a lesson, which names its own file."""

    def __init__(self, message: str, line: int | None = None, file: str = "") -> None:
        super().__init__(message, line)
        self.file = file

    def located(self, file: str) -> str:
        return super().located(self.file or file)


@dataclass(frozen=True)
class Choice:
    line: int
    text: str
    is_right: bool
    why: str


@dataclass(frozen=True)
class Question:
    line: int
    text: str
    choices: tuple[Choice, ...]
    """Empty if they are to come from the trace."""
    predicts: bool
    """Whether it is about the next step, and so can be held against that step."""


@dataclass(frozen=True)
class Quote:
    """A line of a fenced block. `language` is `mlir`, or a stage of compiling."""

    line: int
    language: str
    text: str


@dataclass(frozen=True)
class Claim:
    """`<!-- check: KIND SUBJECT -->`, perhaps of another pipeline or an edited source."""

    line: int
    kind: str
    subject: str
    pipeline: str | None = None
    edits: tuple[tuple[str, str], ...] = ()
    expects_error: bool = False

    @property
    def is_of_the_lesson(self) -> bool:
        return self.pipeline is None and not self.edits


@dataclass(frozen=True)
class Page:
    """One section. Several can be about one step."""

    line: int
    step: int | None
    """None for the closing section, which goes with the last step."""
    heading: str
    text: str
    ties: tuple[str, ...] = ()
    """Words that the step must have in its summary, rule, pass or kind."""
    question: Question | None = None
    quotes: tuple[Quote, ...] = ()
    claims: tuple[Claim, ...] = ()
    select: str = ""
    """The op to select: a value's name, or an op's."""
    tab: str = ""
    """A tab of the page that the section offers to open."""


@dataclass(frozen=True)
class Lesson:
    name: str
    file: str
    title: str
    summary: str
    order: int | None
    source: str
    source_file: str
    pipeline: str
    pages: tuple[Page, ...]
    format: str = FORMATS[0]
