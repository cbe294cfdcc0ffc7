"""Choices for a prediction whose author wrote none: which op does the next step rewrite?"""

import re

from explorer.ir.lines import Line
from explorer.ir.trace import Trace
from explorer.lessons.model import Choice

_OTHERS = 3
_LONGEST = 90


def _code(text: str) -> str:
    """As a Markdown span, whatever backticks it has."""
    fence = "`" * (max(map(len, re.findall("`+", text)), default=0) + 1)
    return f"{fence} {text} {fence}"


def _shown(line: Line) -> str:
    text = line.text.strip()
    return text if len(text) <= _LONGEST else text[:_LONGEST] + "…"


def choices_for(trace: Trace, number: int) -> tuple[Choice, ...]:
    """The op that step `number` is about, and some that it leaves as they are. Empty if the step
    has no one op, as a whole pass has not, or if there is no other."""
    step, before = trace.steps[number - 1], trace.listing(number - 1)
    root = next((line for line in before if line.id == step.root), None)
    if root is None:
        return ()
    later = {trace.steps[at - 1].root: at for at in range(len(trace.steps), number, -1)}
    after = {(line.id, line.text) for line in trace.listing(number)}
    untouched = [line for line in before if line.op and (line.id, line.text) in after]
    others = {_shown(line): line for line in untouched if not line.opens_region}
    others.pop(_shown(root), None)
    # The ops of later steps are the most tempting, and constants and terminators the least.
    tempting = sorted(
        others.values(), key=lambda line: (line.id not in later, not line.results, line.is_constant)
    )
    wrong = tuple(
        Choice(0, _code(_shown(line)), False, _fate(later.get(line.id)))
        for line in tempting[:_OTHERS]
    )
    return wrong and (Choice(0, _code(_shown(root)), True, _code(step.summary)), *wrong)


def _fate(step: int | None) -> str:
    return f"Its turn comes in step {step}." if step else "The next step leaves it as it is."
