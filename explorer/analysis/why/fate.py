"""What a trace did to one op."""

from dataclasses import dataclass

from explorer.analysis.history import history_of, is_reordering, values_of
from explorer.analysis.subject import Subject, first_step, home_of, label_of, results_of
from explorer.analysis.why.answer import Fate
from explorer.engine.listing.names import tag_of
from explorer.ir.lexer import CONSTANT_OP
from explorer.ir.trace import Line, Trace


@dataclass(frozen=True)
class Ending:
    fate: Fate
    line: Line
    """The op as it last was; for an argument, the line that declares it."""
    step: int | None


def ending_of(trace: Trace, subject: Subject) -> Ending:
    """For an op that stays, the step is the last that rewrote it."""
    if "#" in subject.id and (ending := _ending_of_result(trace, subject)):
        return ending
    id_, last, rewritten = tag_of(subject.id), None, None
    start = min(subject.step, first_step(trace))
    for number, lines in enumerate(trace.listings()):
        if number < start:
            continue
        index = home_of(lines, id_)
        now = None if index is None else lines[index]
        if last and (now is None or (CONSTANT_OP(now.op) and not CONSTANT_OP(last.op))):
            return Ending(_fate(trace, subject, last, number, now), last, number)
        last, then = now, last
        if now and then and not subject.is_argument and not is_reordering(then, now):
            is_root = trace.steps[number - 1].root == id_
            is_smaller = now.text.count("%") < then.text.count("%")
            rewritten = number if is_root or is_smaller or now.op != then.op else rewritten
    assert last is not None
    if subject.is_argument:
        return Ending("argument", last, None)
    return Ending("constant" if CONSTANT_OP(last.op) else "stays", last, rewritten)


def _ending_of_result(trace: Trace, subject: Subject) -> Ending | None:
    """One result of several may be replaced or dropped while its op stays."""
    events = history_of(trace, subject).events
    event = next((event for event in events if event.what in ("replaced", "removed")), None)
    if event is None:
        return None
    lines, step = trace.listing(event.step - 1), trace.steps[event.step - 1]
    if (index := home_of(lines, subject.id)) is None:
        return None
    if event.what == "removed" or step.root != lines[index].id:
        return Ending(
            "removed" if event.what == "removed" else "replaced", lines[index], event.step
        )
    return Ending("folded" if step.kind == "fold" else "rewritten", lines[index], event.step)


def _fate(trace: Trace, subject: Subject, line: Line, number: int, now: Line | None) -> Fate:
    step = trace.steps[number - 1]
    if step.kind == "dce" or (now is None and results_of(line) and label_of(line) in step.dead):
        return "removed"
    if step.root == line.id and not subject.is_argument:
        return "folded" if step.kind == "fold" else "rewritten"
    events = (
        event for value in values_of(trace, subject) for event in history_of(trace, value).events
    )
    is_replaced = any(
        event.step == number and event.what in ("replaced", "lowered") for event in events
    )
    return "replaced" if now or is_replaced else "removed"
