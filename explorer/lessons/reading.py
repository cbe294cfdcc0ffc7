"""A lesson's file as settings, a title and pages."""

import difflib
import itertools
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from explorer.ir.pipeline import offer
from explorer.lessons.claims import read_claim
from explorer.lessons.markdown import blocks, code_spans
from explorer.lessons.matching import OP
from explorer.lessons.model import FORMATS, Choice, LessonError, Page, Question, Quote
from explorer.shipped import TABS

_SETTINGS = ["format", "summary", "order", "sample", "pipeline"]
_DIRECTIVES = ["check", "select", "open"]
_QUOTED = ("mlir", "nvvm", "llvm", "ptx")
_MOST_CHOICES = 9
"""A digit picks each."""

_STEP = re.compile(r"step\s*(\d{1,6})\b\s*[:.\u2013\u2014-]?\s*(.*)", re.IGNORECASE | re.DOTALL)
_QUESTION = re.compile(r"(predict|question)\s*(?::\s*(.*))?", re.IGNORECASE | re.DOTALL)
_CHOICE = re.compile(r" {0,3}(?:[-*+]|\d[.)])\s+\[([ xX]?)\]\s+(\S.*)")


class Setting(NamedTuple):
    line: int
    value: str


@dataclass(frozen=True)
class Document:
    settings: dict[str, Setting]
    title: str
    pages: tuple[Page, ...]


class _Heading(NamedTuple):
    start: int
    end: int
    level: int
    text: str


class _Directive(NamedTuple):
    line: int
    name: str
    value: str


def read_document(text: str) -> Document:
    """What is taken out of `lines` is blanked, so that every line keeps its number."""
    lines = re.split(r"\r\n?|\n", text.replace("\u00a0", " "))  # as a web page pastes a space
    settings = _take_settings(lines)
    directives = _take_comments(lines)
    headings = list(_headings(lines))
    first = next((index for index, line in enumerate(lines) if line.strip()), 0)
    if not headings or headings[0][::2] != (first, 1) or not headings[0].text:
        raise LessonError("a lesson starts with its title, as in `# Folding`", first + 1)
    pages: list[Page] = []
    ends = [following.start for following in headings[1:]] + [len(lines)]
    for heading, end in zip(headings, ends, strict=True):
        body, start = lines[heading.end : end], heading.start if pages else 0
        if pages and _QUESTION.fullmatch(heading.text):
            if pages[-1].question:
                message = "a section has one question; start a new section with `##`"
                raise LessonError(message, heading.start + 1)
            pages[-1] = replace(pages[-1], question=_question(heading, body))
        else:
            pages.append(_page(heading, body, pages))
        for directive in (found for found in directives if start < found.line <= end):
            pages[-1] = _directed(pages[-1], directive)
    return Document(settings, headings[0].text, _placed(pages))


def _take_settings(lines: list[str]) -> dict[str, Setting]:
    if lines[0].strip() != "---":
        return {}
    end = next((at for at in range(1, len(lines)) if lines[at].strip() == "---"), None)
    if end is None:
        raise LessonError("the settings lack the `---` line that ends them", 1)
    written = [(at + 1, *lines[at].partition(":")) for at in range(1, end) if lines[at].strip()]
    lines[: end + 1] = [""] * (end + 1)
    settings: dict[str, Setting] = {}
    # A later format may have settings that this one does not know.
    for line, key, colon, value in sorted(written, key=lambda row: row[1].strip() != "format"):
        key, value = key.strip(), re.sub(r"""^(["'])(.*)\1$""", r"\2", value.strip())
        if not colon:
            raise LessonError("a setting is one line, written `name: value`", line)
        if key not in _SETTINGS:
            raise LessonError(f"there is no setting '{key}'; {offer(key, _SETTINGS)}", line)
        if key in settings:
            raise LessonError(f"{key} is set already, on line {settings[key].line}", line)
        if key == "format" and value not in FORMATS:
            message = (
                f"this lesson has format {value}, and this IR Explorer reads up to {FORMATS[-1]}"
            )
            raise LessonError(message, line)
        if key == "order" and not re.fullmatch(r"-?[0-9]{1,6}", value):
            raise LessonError(f"order is a whole number, not '{value}'", line)
        settings[key] = Setting(line, value)
    return settings


def _take_comments(lines: list[str]) -> list[_Directive]:
    """A comment that is no directive is the author's own note."""
    fences = (token.map for token in blocks("\n".join(lines)) if token.type == "fence")
    fenced = {index for span in fences if span for index in range(*span)}
    found = []
    for index, line in enumerate(lines):
        if index in fenced or "<!--" not in re.sub(r"`[^`]*`", "", line):
            continue
        end = next((at for at in range(index, len(lines)) if "-->" in lines[at]), None)
        if end is None:
            raise LessonError("this comment lacks its `-->`", index + 1)
        whole = " ".join(row.strip() for row in lines[index : end + 1])
        if not (comment := re.fullmatch(r"<!--((?:(?!-->).)*)-->", whole)):
            raise LessonError("put each comment on a line of its own", index + 1)
        lines[index : end + 1] = [""] * (end + 1 - index)
        name, colon, value = map(str.strip, comment[1].partition(":"))
        if colon and name.lower() in _DIRECTIVES:
            found.append(_Directive(index + 1, name.lower(), value))
        elif close := difflib.get_close_matches(name.partition(" ")[0], _DIRECTIVES, 1, 0.8):
            raise LessonError(f"did you mean `<!-- {close[0]}: ... -->`?", index + 1)
    return found


def _headings(lines: Sequence[str]) -> Iterator[_Heading]:
    """Those that start a section or a question. Any other is part of the text."""
    for token, inline in itertools.pairwise(blocks("\n".join(lines))):
        if token.type == "heading_open" and token.level == 0 and token.map:
            level, text = int(token.tag[1]), inline.content
            if level < 3 or _STEP.fullmatch(text) or _QUESTION.fullmatch(text):
                yield _Heading(token.map[0], token.map[1], level, text)


def _page(heading: _Heading, body: Sequence[str], before: Sequence[Page]) -> Page:
    line, text = heading.start + 1, "\n".join(body)
    page = Page(line, 0, "", text.strip("\n"), quotes=tuple(_quotes(text, heading.end + 1)))
    for token in blocks(text):
        if token.type == "list_item_open" and token.map and _CHOICE.match(body[token.map[0]]):
            message = "choices go under a heading `### Predict: ...` or `### Question: ...`"
            raise LessonError(message, heading.end + token.map[0] + 1)
    if not before:
        return page
    if not (named := _STEP.fullmatch(heading.text)):
        return replace(page, step=None, heading=heading.text)
    step, last = int(named[1]), max(earlier.step or 0 for earlier in before)
    if step < last:
        raise LessonError(f"step {step} comes after step {last}; keep the steps in order", line)
    return replace(page, step=step, heading=named[2], ties=code_spans(heading.text) if step else ())


def _quotes(text: str, first_line: int) -> Iterator[Quote]:
    for token in blocks(text):
        language = token.info.strip().lower()
        if token.type == "fence" and token.map and language in _QUOTED:
            for line, row in enumerate(token.content.split("\n"), first_line + token.map[0] + 1):
                if quoted := re.sub(r"(^|\s)//.*", "", row).strip():
                    yield Quote(line, language, quoted)


def _question(heading: _Heading, body: Sequence[str]) -> Question:
    named = _QUESTION.fullmatch(heading.text)
    assert named
    predicts, line = named[1].lower() == "predict", heading.start + 1
    starts = [index for index, row in enumerate(body) if _CHOICE.match(row)]
    if predicts and not (named[2] or "".join(body).strip()):
        return Question(line, "Which op does the next step rewrite or remove?", (), predicts)
    if not 2 <= len(starts) <= _MOST_CHOICES:
        message = f"a question has 2 to {_MOST_CHOICES} choices, each written `- [ ] ...`"
        raise LessonError(message, line)
    choices = tuple(
        _choice(body[start:end], heading.end + start + 1)
        for start, end in itertools.pairwise([*starts, len(body)])
    )
    if (count := sum(choice.is_right for choice in choices)) != 1:
        raise LessonError(f"mark one choice as right, with `- [x]`; {count} are marked", line)
    if len({choice.text for choice in choices}) < len(choices):
        raise LessonError("two choices of this question are the same", line)
    for token in blocks("\n".join(body[: starts[0]])):
        if token.map and token.level == 0 and token.type != "paragraph_open":
            message = "a question is plain words; put code, a list or a table above its heading"
            raise LessonError(message, heading.end + token.map[0] + 1)
    words = " ".join([named[2] or "", *body[: starts[0]]]).strip()
    if not (words or predicts):
        raise LessonError("write the question after the colon: `### Question: ...`", line)
    return Question(line, words or "What is the next rewrite?", choices, predicts)


def _choice(rows: Sequence[str], line: int) -> Choice:
    marked = _CHOICE.match(rows[0])
    assert marked
    text, why = [marked[2]], []
    for number, (above, row) in enumerate(itertools.pairwise(rows), line + 1):
        if row.lstrip().startswith(">"):
            why.append(row.lstrip()[1:].strip())
        elif row.strip() and above.strip() and not re.match(r"[-*+] ", row):
            (why or text).append(row.strip())
        elif row.strip():
            message = (
                "a question ends its section, and has only choices (`- [ ] ...`) and their "
                "reasons (`> ...`); put other text above it, or in the next section"
            )
            raise LessonError(message, number)
    return Choice(line, " ".join(text), marked[1].lower() == "x", " ".join(why))


def _directed(page: Page, directive: _Directive) -> Page:
    line, name, value = directive
    if name == "check":
        return replace(page, claims=(*page.claims, read_claim(value, line)))
    if name == "open":
        if value not in TABS:
            raise LessonError(f"there is no tab '{value}'; {offer(value, list(TABS))}", line)
        return replace(page, tab=value)
    if not re.fullmatch(OP, value):
        raise LessonError("select takes a value or an op, such as %sum or arith.addi", line)
    return replace(page, select=value)


def _placed(pages: list[Page]) -> tuple[Page, ...]:
    """A section that names no step goes on with the one before it, unless it is the last."""
    for index in range(1, len(pages) - 1):
        if pages[index].step is None:
            pages[index] = replace(pages[index], step=pages[index - 1].step)
    for page, following in itertools.pairwise(pages):
        if page.question and page.question.predicts and following.step == page.step:
            message = (
                f"a prediction hides the next step, so it ends the last section of step {page.step}"
                "; to ask about this step, write `### Question: ...`"
            )
            raise LessonError(message, page.question.line)
    return tuple(pages)
