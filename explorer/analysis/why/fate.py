"""What a trace did to one op."""

from dataclasses import dataclass

from explorer.analysis.history import EventKind, history_of, is_reordering, values_of
from explorer.analysis.selection import Selection
from explorer.analysis.why.answer import Fate
from explorer.ir.ids import ResultId
from explorer.ir.lines import Line, home_of
from explorer.ir.trace import Step, StepKind, Trace


@dataclass(frozen=True)
class Ending:
    fate: Fate
    line: Line
    """The op as it last was; for an argument, the line that declares it."""
    step: int | None


def ending_of(trace: Trace, selection: Selection) -> Ending:
    """For an op that stays, the step is the last that rewrote it."""
    if isinstance(selection.id, ResultId) and (ending := _ending_of_result(trace, selection)):
        return ending
    id_, last, rewritten = selection.id.owner, None, None
    start = min(selection.step, trace.start)
    for number, lines in enumerate(trace.listings()):
        if number < start:
            continue
        index = home_of(lines, id_)
        now = None if index is None else lines[index]
        if last and (now is None or (now.is_constant and not last.is_constant)):
            return Ending(_fate(trace, selection, last, number, now), last, number)
        last, then = now, last
        if now and then and not selection.is_argument and not is_reordering(then, now):
            is_root = trace.steps[number - 1].root == id_
            is_smaller = now.text.count("%") < then.text.count("%")
            rewritten = number if is_root or is_smaller or now.op != then.op else rewritten
    assert last is not None
    if selection.is_argument:
        return Ending(Fate.ARGUMENT, last, None)
    return Ending(Fate.CONSTANT if last.is_constant else Fate.STAYS, last, rewritten)


def _ending_of_result(trace: Trace, selection: Selection) -> Ending | None:
    """One result of several may be replaced or dropped while its op stays."""
    events = history_of(trace, selection).events
    event = next(
        (event for event in events if event.what in (EventKind.REPLACED, EventKind.REMOVED)), None
    )
    if event is None:
        return None
    lines, step = trace.listing(event.step - 1), trace.steps[event.step - 1]
    if (index := home_of(lines, selection.id)) is None:
        return None
    own = Fate.FOLDED if step.kind is StepKind.FOLD else Fate.REWRITTEN
    fate = own if _rewrites(step, lines[index]) else Fate.REPLACED
    return Ending(
        Fate.REMOVED if event.what is EventKind.REMOVED else fate, lines[index], event.step
    )


def _rewrites(step: Step, line: Line) -> bool:
    return step.root == line.id and step.kind not in (StepKind.CHANGE, StepKind.LOWERING)


def _fate(trace: Trace, selection: Selection, line: Line, number: int, now: Line | None) -> Fate:
    step = trace.steps[number - 1]
    if step.kind is StepKind.DCE or (now is None and line.results and line.title in step.dead):
        return Fate.REMOVED
    if _rewrites(step, line) and not selection.is_argument:
        return Fate.FOLDED if step.kind is StepKind.FOLD else Fate.REWRITTEN
    events = (
        event for value in values_of(trace, selection) for event in history_of(trace, value).events
    )
    is_replaced = any(
        event.step == number and event.what in (EventKind.REPLACED, EventKind.LOWERED)
        for event in events
    )
    return Fate.REPLACED if now or is_replaced else Fate.REMOVED
