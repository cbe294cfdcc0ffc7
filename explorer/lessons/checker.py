"""Hold a lesson against the engine."""

import functools
from collections.abc import Iterator, Sequence

from explorer.analysis.results import compile_step
from explorer.errors import ExplorerError
from explorer.ir.trace import Finding, Trace
from explorer.lessons.claims import objection_to, traced
from explorer.lessons.matching import as_counted, doubts, mentions, mismatches, step_of
from explorer.lessons.model import Lesson, LessonError, Page
from explorer.passes import USER_PASS
from explorer.workers.job import attempt


def trace_of(lesson: Lesson, rules: Sequence[str] = ()) -> Trace:
    try:
        return traced(lesson.source, lesson.pipeline, rules)
    except ExplorerError as error:
        raise LessonError(error.message, error.line, lesson.source_file) from None


def disagreements(lesson: Lesson, trace: Trace) -> list[Finding]:
    """All that the lesson's text says and the engine does not, by the lines of that text."""
    found, steps = [], len(trace.steps)
    trace = as_counted(lesson, trace)
    claims = (claim for page in lesson.pages for claim in page.claims)
    if USER_PASS in lesson.pipeline and not trace.toolchain.rules:
        return [Finding("error", f"it runs {USER_PASS}; give the rules with --rules FILE.py", 1)]
    if trace.error and not any(claim.expects_error and claim.is_of_the_lesson for claim in claims):
        message = f"the trace stops after step {len(trace.steps)}: {trace.error}"
        found.append(Finding("error", message, 1))
    compiled = functools.cache(lambda step: attempt(_stages, trace, step))
    for page in lesson.pages:
        found += [*mismatches(page, trace), *doubts(page, trace)]
        if (step := step_of(page, trace)) <= len(trace.steps):
            found += _false_claims(lesson, page, trace, step)
            if any(quote.language != "mlir" for quote in page.quotes):
                found += _misquoted(page, step, compiled(step))
    found += _untied(lesson, trace)
    if len(trace.steps) < steps and any(finding.severity == "error" for finding in found):
        message = "a whole pass counts as one step here; set `format: 2` to count as `trace` does"
        found.append(Finding("warning", message, 1))
    return sorted(found, key=lambda finding: finding.line or 0)


def _false_claims(lesson: Lesson, page: Page, trace: Trace, step: int) -> Iterator[Finding]:
    for claim in page.claims:
        if objection := objection_to(claim, trace, step, lesson):
            message = f"`{claim.kind} {claim.subject}` does not hold: {objection}"
            yield Finding("error", message, claim.line)


def _stages(trace: Trace, step: int) -> dict[str, str]:
    stages = compile_step(trace, step, allow_wrong=True, verdicts=()).stages
    return {stage.name: stage.content for stage in stages if isinstance(stage.content, str)}


def _misquoted(page: Page, step: int, stages: dict[str, str] | ExplorerError) -> Iterator[Finding]:
    for quote in (quote for quote in page.quotes if quote.language != "mlir"):
        if isinstance(stages, ExplorerError):
            yield Finding("error", f"step {step} does not compile: {stages}", quote.line)
            return
        if not mentions(stages.get(quote.language, ""), quote.text):
            message = f"the {quote.language} of step {step} has no line `{quote.text}`"
            yield Finding("error", message, quote.line)


def _untied(lesson: Lesson, trace: Trace) -> Iterator[Finding]:
    """With a number alone, a section would pass for whatever step comes to have that number."""
    for step in range(1, len(trace.steps) + 1):
        pages = [page for page in lesson.pages if page.step == step]
        if pages and not any(page.ties or page.quotes for page in pages):
            message = (
                f"nothing ties this section to its step, which is `{trace.steps[step - 1].summary}`"
                "; put a few of those words in the heading, in backticks"
            )
            yield Finding("warning", message, pages[0].line)
