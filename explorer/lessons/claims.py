"""The facts that a lesson can have checked. A new kind is a function and a row of `_KINDS`."""

import math
import re
from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple

from explorer.analysis.check.client import check
from explorer.analysis.lint import lint
from explorer.engine.client import trace_passes
from explorer.errors import ExplorerError, UsageError
from explorer.evaluate.findings import Kind
from explorer.hardware.tensor_map import SWIZZLES, swizzled
from explorer.ir.pipeline import offer, parse_pipeline
from explorer.ir.trace import Trace
from explorer.lessons import runs
from explorer.lessons.matching import OP, as_counted, line_of, mentions
from explorer.lessons.model import Claim, Lesson, LessonError
from explorer.passes import USER_PASS
from explorer.pictures.catalogue import picture_at
from explorer.pictures.model import Descriptor, Lanes, Picture

_BANKS, _BANK_BYTES = 32, 4
_COUNT = r".+: *[0-9]{1,6}"


def traced(source: str, pipeline: str, rules: Sequence[str]) -> Trace:
    """As on the page, a teacher's rules run only where the pipeline names them."""
    return trace_passes(source, pipeline, rules=rules if USER_PASS in pipeline else ())


def _stays(name: str, trace: Trace, _: int) -> str | None:
    first, last = (line_of(name, trace.listing(step)) for step in (0, -1))
    if first is None:
        return f"the input has no {name}"
    return None if last and last.op == first.op else f"{name} does not stay to the last step"


def _has(words: str, trace: Trace, step: int) -> str | None:
    return None if mentions(trace.ir(step), words) else f"step {step} has no `{words}`"


def _lacks(words: str, trace: Trace, step: int) -> str | None:
    return f"step {step} has `{words}`" if mentions(trace.ir(step), words) else None


def _steps(count: str, trace: Trace, _: int) -> str | None:
    return None if len(trace.steps) == int(count) else f"there are {len(trace.steps)} steps"


def _fails(words: str, trace: Trace, _: int) -> str | None:
    if trace.error is None:
        return "the pipeline does not fail"
    return None if mentions(trace.error.message, words) else f"it fails with: {trace.error}"


def _verdict(words: str, trace: Trace, _: int) -> str | None:
    verdict = check(trace)
    said = f"{verdict.verdict}: {verdict.summary}"
    is_same = words.startswith(verdict.verdict) and mentions(said, words)
    return None if is_same else f"the check says `{said}`"


def _lint(words: str, trace: Trace, _: int) -> str | None:
    said = "; ".join(finding.message for finding in lint(trace.source)) or "nothing"
    return None if mentions(said, words) else f"lint says {said}"


def _picture(what: str, trace: Trace, step: int) -> Picture | None:
    line = line_of(what, trace.listing(step))
    return line and picture_at(trace, step, line.id)


def _banks(subject: str, trace: Trace, step: int) -> str | None:
    name, column, *claimed = re.split(r" column |:? +", subject)
    tile = _picture(name, trace, step)
    if not isinstance(tile, Descriptor):
        return f"step {step} has no descriptor {name}"
    landing = tile.landings[tile.settings["swizzle"]]
    if landing.verdict != "known":
        return " ".join(landing.reasons)
    *rows, columns = (size or 0 for size in tile.box)
    if int(column) >= columns or len(claimed) > math.prod(rows):
        return f"the box has {math.prod(rows)} rows of {columns}"
    width = SWIZZLES[tile.settings["swizzle"]]
    offsets = ((row * columns + int(column)) * tile.element_bytes for row in range(len(claimed)))
    banks = [str(swizzled(at, width) // _BANK_BYTES % _BANKS) for at in offsets]
    return None if banks == claimed else f"the banks are {' '.join(banks)}"


def _lane(subject: str, trace: Trace, step: int) -> str | None:
    name, role, *numbers = re.findall(r"[%\w$.-]+", subject)
    row, column, claimed = map(int, numbers)
    product = _picture(name, trace, step)
    fragments = product.fragments if isinstance(product, Lanes) else ()
    if not (fragment := next((part for part in fragments if part.role == role), None)):
        return f"step {step} has no mma.sync {name}"
    lane = next((at for at, held in enumerate(fragment.places) if (row, column) in held), "none")
    return None if lane == claimed else f"the lane is {lane}"


class _Kind(NamedTuple):
    pattern: str
    example: str
    objection: Callable[[str, Trace, int], str | None]
    """From the claim's subject, the trace and the step: what is the case instead, if anything."""


_KINDS = {
    "stays": _Kind(OP, "%sum", _stays),
    "has": _Kind(r".+", "arith.addi %x, %c4", _has),
    "lacks": _Kind(r".+", "arith.muli", _lacks),
    "steps": _Kind(r"[0-9]{1,6}", "3", _steps),
    "fails": _Kind(r".+", "is not a constant", _fails),
    "verdict": _Kind(r"(agrees|wrong|unchecked)\b.*", "wrong: step 2", _verdict),
    "lint": _Kind(r".+", "needs a multiple of 16", _lint),
    "banks": _Kind(rf"{OP} column [0-9]+:( [0-9]+)+", "%map column 0: 0 4 8", _banks),
    "lane": _Kind(rf"{OP} [ABC]\[[0-9]+, ?[0-9]+\]: [0-9]+", "%d C[10, 5]: 10", _lane),
    "wavefronts": _Kind(_COUNT, "%w =: 32", partial(runs.each_request, "shared", "wavefronts")),
    "sectors": _Kind(_COUNT, "%v =: 4", partial(runs.each_request, "global", "sectors")),
    "hazard": _Kind(rf"none|({'|'.join(Kind)})(: .+)?", "race: store %v and %w =", runs.hazard),
    "matches": _Kind(r"%?[\w$.-]+", "out", runs.matches),
}


def read_claim(text: str, line: int) -> Claim:
    """`KIND SUBJECT`, then any of `; pipeline: PIPELINE` and `; edit: OLD => NEW`."""
    head, *conditions = re.split(r";\s*(pipeline|edit):", text)
    name, _, subject = map(str.strip, head.strip().partition(" "))
    if name not in _KINDS:
        raise LessonError(f"there is no check '{name}'; {offer(name, [*_KINDS])}", line)
    if not re.fullmatch(_KINDS[name].pattern, subject) or re.search(r";\s*\w+:", subject):
        example = f"`check: {name} {_KINDS[name].example}`"
        message = f"write it as {example}, perhaps with `; pipeline: ...` or `; edit: OLD => NEW`"
        raise LessonError(message, line)
    pipeline, edits = None, []
    for key, value in zip(conditions[::2], map(str.strip, conditions[1::2]), strict=True):
        if key == "pipeline":
            try:
                parse_pipeline(pipeline := value)
            except UsageError as error:
                raise LessonError(error.message, line) from None
        else:
            old, arrow, new = map(str.strip, value.partition("=>"))
            if not (old and arrow):
                raise LessonError("an edit is written `edit: OLD => NEW`", line)
            edits.append((old, new))
    return Claim(line, name, subject, pipeline, tuple(edits), _KINDS[name].objection is _fails)


def objection_to(claim: Claim, trace: Trace, step: int, lesson: Lesson | None = None) -> str | None:
    """A claim about another pipeline or an edited source is about the last step of that trace."""
    source = trace.source
    for old, new in claim.edits:
        if old not in source:
            return f"the source has no `{old}` to edit"
        source = source.replace(old, new)
    try:
        if not claim.is_of_the_lesson:
            pipeline = trace.pipeline if claim.pipeline is None else claim.pipeline
            trace = traced(source, pipeline, trace.toolchain.rules)
            trace = as_counted(lesson, trace) if lesson else trace
            step = len(trace.steps)
            if trace.error and not claim.expects_error:
                raise trace.error
        return _KINDS[claim.kind].objection(claim.subject, trace, step)
    except ExplorerError as error:
        return error.message
