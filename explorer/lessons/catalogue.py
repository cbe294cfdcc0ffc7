"""Find lessons: a teacher's folders first, then the shipped ones."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from explorer import limits
from explorer.errors import ExplorerError, UsageError
from explorer.intake.text import SPLIT, decode
from explorer.ir.lexer import position_of
from explorer.ir.pipeline import format_pipeline, offer, parse_pipeline
from explorer.lessons.markdown import blocks, plain
from explorer.lessons.model import FORMATS, Lesson, LessonError
from explorer.lessons.reading import Document, read_document
from explorer.passes import DEFAULT_PIPELINE
from explorer.shipped import LESSONS, samples, written_pipeline


@dataclass(frozen=True)
class Catalogue:
    """A lesson that cannot be read is among the `mistakes`, and spoils no other."""

    lessons: tuple[Lesson, ...]
    mistakes: tuple[LessonError, ...]

    def find(self, name: str | None) -> Lesson | None:
        return next((other for other in self.lessons if other.name == name), None)

    def after(self, lesson: Lesson) -> Lesson | None:
        """The next in its own folder."""
        folder = Path(lesson.file).parent
        course = [other for other in self.lessons if Path(other.file).parent == folder]
        return next(iter(course[course.index(lesson) + 1 :]), None)


def find_lessons(folders: Sequence[str] = (), with_shipped: bool = True) -> Catalogue:
    """A teacher's lesson takes the place of a shipped one of the same name."""
    found: dict[str, Lesson] = {}
    mistakes: list[LessonError] = []
    for folder in (*map(Path, folders), *[LESSONS] * with_shipped):
        for lesson in sorted(_lessons_in(folder, mistakes), key=_place):
            first = found.setdefault(lesson.name, lesson)
            if folder is not LESSONS and not Path(first.file).samefile(lesson.file):
                message = f"{first.file} has the same name, and links go by name; rename one"
                mistakes.append(LessonError(message, file=lesson.file))
    return Catalogue(tuple(found.values()), tuple(mistakes))


def _lessons_in(folder: Path, mistakes: list[LessonError]) -> list[Lesson]:
    lessons = []
    for path in sorted(folder.glob("*.[mM][dD]")):
        if path.stem.lower() != "readme" and not path.name.startswith("."):
            try:
                lessons.append(read_lesson(path))
            except LessonError as mistake:
                mistakes.append(mistake)
    return lessons


def _place(lesson: Lesson) -> tuple[bool, int, str]:
    """By `order`, and then by name, with week2 before week10."""
    name = re.sub(r"[0-9]+", lambda digits: digits[0].zfill(9), lesson.name.lower())
    return lesson.order is None, lesson.order or 0, name


def read_lesson(path: Path) -> Lesson:
    try:
        document = read_document(_text_of(path))
        source, source_file = _source(document, path)
        pipeline = _pipeline(document, source, source_file)
    except LessonError as error:
        raise LessonError(error.message, error.line, error.file or str(path)) from None
    order, summary = document.settings.get("order"), document.settings.get("summary")
    return Lesson(
        name=path.stem,
        file=str(path),
        title=plain(document.title),
        summary=plain(summary.value if summary else _first_sentence(document.pages[0].text)),
        order=int(order.value) if order else None,
        source=source,
        source_file=source_file,
        pipeline=pipeline,
        pages=document.pages,
        format=given.value if (given := document.settings.get("format")) else FORMATS[0],
    )


def _text_of(path: Path) -> str:
    try:
        with path.open("rb") as stream:
            return re.sub(r"\r\n?", "\n", decode(stream.read(limits.SOURCE_BYTES + 1)))
    except OSError as error:
        raise LessonError(f"cannot read it: {error.strerror}", file=str(path)) from None
    except ExplorerError as error:
        raise LessonError(error.message, error.line, str(path)) from None


def _source(document: Document, path: Path) -> tuple[str, str]:
    """The IR, and what to call its file."""
    if named := document.settings.get("sample"):
        known = {sample.name: sample for sample in samples()}
        name = named.value.removesuffix(".mlir")
        if name not in known:
            raise LessonError(f"there is no sample '{name}'; {offer(name, [*known])}", named.line)
        return known[name].source, f"samples/{name}.mlir"
    beside = path.with_suffix(".mlir")
    if not beside.is_file():
        message = f"it has no IR: put {beside.name} beside it, or give the setting `sample: NAME`"
        raise LessonError(message, 1)
    if not (source := _text_of(beside)).strip():
        raise LessonError("it is empty, and the lesson needs its IR", 1, str(beside))
    if split := SPLIT.search(source):
        message = "a lesson has one trace, so its IR cannot be split into cases"
        raise LessonError(message, position_of(source, split.start())[0], str(beside))
    return source, str(beside)


def _pipeline(document: Document, source: str, source_file: str) -> str:
    given = document.settings.get("pipeline")
    written = given.value if given else written_pipeline(source)
    try:
        return format_pipeline(parse_pipeline(DEFAULT_PIPELINE if written is None else written))
    except UsageError as error:
        if given:
            raise LessonError(error.message, given.line) from None
        line = position_of(source, source.index("// pipeline:"))[0]
        raise LessonError(error.message, line, source_file) from None


def _first_sentence(text: str) -> str:
    paragraph = next((token.content for token in blocks(text) if token.type == "inline"), "")
    return re.split(r"(?<=[.?!])\s", paragraph, maxsplit=1)[0]
