"""What a trace did to one op."""

from dataclasses import dataclass

from explorer.analysis.answer import Fate
from explorer.analysis.history import history_of, values_of
from explorer.analysis.subject import Subject, home_of, label_of, results_of
from explorer.engine.names import tag_of
from explorer.syntax import CONSTANT_OP
from explorer.trace import Line, Trace


@dataclass(frozen=True)
class Ending:
    fate: Fate
    line: Line
    """The op as it last was; for an argument, the line that declares it."""
    step: int | None


def ending_of(trace: Trace, subject: Subject) -> Ending:
    id_, last = tag_of(subject.id), None
    for number, lines in enumerate(trace.listings()):
        if number < subject.step:
            continue
        index = home_of(lines, id_)
        now = None if index is None else lines[index]
        if last and (now is None or (CONSTANT_OP(now.op) and not CONSTANT_OP(last.op))):
            return Ending(_fate(trace, subject, last, number, now), last, number)
        last = now
    assert last is not None
    if subject.is_argument:
        return Ending("argument", last, None)
    rewrites = [step for step, what in _events(trace, subject) if what == "rewritten"]
    return Ending(
        "constant" if CONSTANT_OP(last.op) else "stays", last, max(rewrites, default=None)
    )


def _events(trace: Trace, subject: Subject) -> list[tuple[int, str]]:
    """Those of the op itself, not of what replaced one of its results."""
    return [
        (event.step, event.what)
        for value in values_of(trace, subject)
        for event in history_of(trace, value).events
        if event.id == tag_of(subject.id) or event.what == "replaced"
    ]


def _fate(trace: Trace, subject: Subject, line: Line, number: int, now: Line | None) -> Fate:
    step = trace.steps[number - 1]
    if step.kind == "dce" or (now is None and results_of(line) and label_of(line) in step.dead):
        return "removed"
    if step.root == line.id and not subject.is_argument:
        return "folded" if step.kind == "fold" else "rewritten"
    return "replaced" if now or (number, "replaced") in _events(trace, subject) else "removed"
