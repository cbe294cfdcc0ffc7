"""A lesson as the stepper takes it: only the pages that describe the trace on screen."""

import contextlib
import functools
import hashlib
from collections.abc import Sequence
from pathlib import Path

from explorer.engine.whole_passes import step_numbers
from explorer.errors import ExplorerError
from explorer.hardware.tensor_map import SETTINGS
from explorer.ir.ids import AliasId
from explorer.ir.lexer import tokens
from explorer.ir.lines import Listing, text_of
from explorer.ir.read.listed import Tree
from explorer.ir.trace import Trace
from explorer.lessons.claims import traced
from explorer.lessons.guessing import choices_for
from explorer.lessons.markdown import block_html, inline_html
from explorer.lessons.matching import as_counted, line_of, mismatches, step_of
from explorer.lessons.model import Lesson, Page, Question
from explorer.pictures.catalogue import picture_finder

_own_trace = functools.lru_cache(16)(traced)


def fields_of(lesson: Lesson, trace: Trace, following: Lesson | None = None) -> dict[str, object]:
    """Plain JSON. `trace` is finished; `following` is the lesson that the last page leads to."""
    changes = {
        "source": trace.source != lesson.source,
        "passes": trace.pipeline != lesson.pipeline,
        "engine": trace.toolchain.mlir_opt is not None,
    }
    changed = [what for what, is_changed in changes.items() if is_changed]
    steps = len(trace.steps)
    numbers = step_numbers(trace) if lesson.format == "1" else range(steps + 1)
    trace = as_counted(lesson, trace)
    own, shared = trace, -1 if changed else len(trace.steps)
    if changed:
        with contextlib.suppress(ExplorerError):
            own = _own_trace(lesson.source, lesson.pipeline, trace.toolchain.rules)
            own = as_counted(lesson, own)
            shared = _last_shared_step(own, trace)
    is_whole = shared == len(own.steps) == len(trace.steps)
    early = (page for page in lesson.pages if page.step is not None and page.step <= shared)
    kept = lesson.pages if is_whole else early
    pages = [_page(lesson, page, own, trace, shared, numbers) for page in kept]
    return {
        "name": lesson.name,
        "title": lesson.title,
        "steps": steps,
        "pages": pages,
        "changed": changed,
        "until": None if is_whole else numbers[shared] if shared > 0 else shared,
        "next": following and {"name": following.name, "title": following.title},
    }


def _last_shared_step(own: Trace, other: Trace) -> int:
    """Up to here the two have the same IR, made by the same rules. -1 if even the inputs differ."""
    pairs = zip(own.listings(), other.listings(), strict=False)
    for number, (ours, theirs) in enumerate(pairs):
        steps = (trace.steps[number - 1] for trace in (own, other) if number)
        makers = {(step.pass_index, step.pass_name, step.rule) for step in steps}
        if len(makers) > 1 or _essence(ours) != _essence(theirs):
            return number - 1
    return min(len(own.steps), len(other.steps))


def _essence(listing: Listing) -> list[str]:
    """Its tokens, without the settings of descriptors, which a picture invites the student to
    change. Two types that become equal print under one alias, so aliases are written out."""
    code = text_of([line for line in listing if not isinstance(line.id, AliasId)])
    words = [token.text for token in tokens(Tree(listing).expanded(code))]
    return [word for key, word in zip(["", "", *words], words, strict=False) if key not in SETTINGS]


def _page(
    lesson: Lesson, page: Page, own: Trace, trace: Trace, shared: int, numbers: Sequence[int]
) -> dict[str, object]:
    """`numbers` has each of the lesson's steps as the stepper counts it."""
    step = min(step_of(page, own), len(own.steps))
    if errors := [finding for finding in mismatches(page, own) if finding.severity == "error"]:
        # The finding may hold the answer to a question, so only its place is given.
        return {
            "step": numbers[step],
            "mistake": f"{Path(lesson.file).name}, line {errors[0].line}",
        }
    question = page.question
    is_asked = question and not (question.predicts and step >= shared)
    listing = trace.listing(step)
    selected = line_of(page.select, listing) if page.select else None
    return {
        "step": numbers[step],
        "heading": inline_html(page.heading),
        "text": block_html(page.text),
        "question": _question(question, step, own) if question and is_asked else None,
        "select": selected and selected.id,
        "pictured": bool(selected and picture_finder(listing)(selected)),
        "tab": page.tab,
    }


def _digest(*parts: object) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:6]


def _question(question: Question, step: int, trace: Trace) -> dict[str, object]:
    """The order of the choices is the same for a whole class, and says nothing of the author's.
    An answer is kept under the `id`, so it lapses when the question is edited."""
    written = question.choices or choices_for(trace, step + 1)
    choices = sorted(written, key=lambda choice: _digest(question.text, choice.text))
    return {
        "id": _digest(step, question.text, [choice.text for choice in choices]),
        "text": inline_html(question.text),
        "predicts": question.predicts,
        "choices": [
            {"text": inline_html(choice.text), "why": inline_html(choice.why)} for choice in choices
        ],
        "right": next(index for index, choice in enumerate(choices) if choice.is_right),
    }
