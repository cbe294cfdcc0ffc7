"""Where a section's words and a trace disagree. Nothing here asks the engine."""

import re
from collections.abc import Iterator

from explorer.engine.whole_passes import with_whole_passes
from explorer.ir.lexer import split_results
from explorer.ir.lines import Line, text_of
from explorer.ir.trace import Finding, Step, Trace, added_by
from explorer.lessons.guessing import choices_for
from explorer.lessons.markdown import code_spans, plain
from explorer.lessons.model import Lesson, Page, Question

OP = r"(?:%[\w$.-]+|\w+(?:\.\w+)+)"
"""How a lesson names an op: by a result, or by its own name."""

_TELLING_LENGTH = 1.5
"""A right answer that is this many times as long as every other gives itself away."""


def mentions(text: str, words: str) -> bool:
    """On one line and as whole words, whatever the spacing. `...` stands for anything."""
    parts = [" ".join(part.split()) for part in words.split("...")]
    pattern = ""
    for part in filter(None, parts):
        before = r"(?<![\w%@])" * bool(re.match(r"\w", part))
        after = r"(?!\w|\.\d)" * bool(re.search(r"\w$", part))
        pattern += f"(?>.*?{before}{re.escape(part)}{after})"  # atomic, so it never backtracks
    return any(re.match(pattern, " ".join(line.split())) for line in text.split("\n"))


def as_counted(lesson: Lesson, trace: Trace) -> Trace:
    """With the steps that the lesson's numbers mean."""
    return with_whole_passes(trace) if lesson.format == "1" else trace


def step_of(page: Page, trace: Trace) -> int:
    return len(trace.steps) if page.step is None else page.step


def line_of(what: str, listing: list[Line]) -> Line | None:
    """The first op that defines the value `what`, or that has that name."""
    for line in listing:
        if line.op and what in (line.op, *dict(split_results(line.text)[0])):
            return line
    return None


def _account(step: Step) -> str:
    return "\n".join((step.summary, step.rule, step.pass_name, step.kind))


def _described(number: int, trace: Trace) -> str:
    step = trace.steps[number - 1]
    return f"step {number} is `{step.summary}` ({step.kind}, {step.rule}, in {step.pass_name})"


def mismatches(page: Page, trace: Trace) -> Iterator[Finding]:
    """An error means that the section does not describe its step."""
    number = step_of(page, trace)
    if number > len(trace.steps):
        message = f"there is no step {number}: the trace has 0 to {len(trace.steps)}"
        yield Finding("error", message, page.line)
        return
    for tie in page.ties:
        if not mentions(_account(trace.steps[number - 1]), tie):
            message = f"the heading says `{tie}`, but {_described(number, trace)}"
            yield Finding("error", message, page.line)
    listing = trace.listing(number)
    shown = trace.ir(max(number - 1, 0)) + text_of(listing)
    for quote in page.quotes:
        if quote.language == "mlir" and not mentions(shown, quote.text):
            message = f"step {number} has no line `{quote.text}`; mark a block of other IR as text"
            yield Finding("error", message, quote.line)
    if page.select and not line_of(page.select, listing):
        yield Finding("error", f"step {number} has no {page.select} to select", page.line)
    if page.question and page.question.predicts:
        yield from _prediction(page.question, number + 1, trace)


def _prediction(question: Question, number: int, trace: Trace) -> Iterator[Finding]:
    if number > len(trace.steps):
        yield Finding("error", f"there is no step {number} to predict", question.line)
        return
    if not question.choices:
        if not choices_for(trace, number):
            message = f"write the choices, as the trace offers none: {_described(number, trace)}"
            yield Finding("error", message, question.line)
        return
    step = trace.steps[number - 1]
    shown = _account(step) + "\n" + text_of(added_by(step.edits))
    right = next(choice for choice in question.choices if choice.is_right)
    said = code_spans(right.text)
    if not said:
        message = "the right answer is unchecked: put some words of its step in backticks"
        yield Finding("warning", f"{message}; {_described(number, trace)}", right.line)
    for words in said:
        if not mentions(shown, words):
            message = f"the right answer says `{words}`, but {_described(number, trace)}"
            yield Finding("error", message, right.line)
    for choice in question.choices:
        spans = set(code_spans(choice.text))
        if spans - set(said) and all(mentions(shown, words) for words in spans):
            message = f"this answer is marked wrong, and may be right: {_described(number, trace)}"
            yield Finding("warning", message, choice.line)


def doubts(page: Page, trace: Trace) -> Iterator[Finding]:
    """What may be a slip, though the section can be shown."""
    question = page.question
    written = [page.heading, page.text]
    if question and question.choices:
        written += [question.text, *(f"{choice.text} {choice.why}" for choice in question.choices)]
        lengths = sorted((choice.is_right, len(plain(choice.text))) for choice in question.choices)
        if lengths[-1][1] > _TELLING_LENGTH * lengths[-2][1] + 5:
            message = "the right answer is much the longest, which gives it away"
            yield Finding("warning", message, question.line)
    known = [trace.source, *(quote.text for quote in page.quotes)]
    known += [line.text for step in trace.steps for line in added_by(step.edits)]
    for name in dict.fromkeys(code_spans("\n\n".join(written))):
        if re.fullmatch(r"[%@][\w$.-]+", name) and not mentions("\n".join(known), name):
            yield Finding("warning", f"this section names {name}, and no step has it", page.line)
