"""Answer for the selected op: its picture, its history, why it stays, and what it compiles to."""

from dataclasses import asdict, replace
from typing import Any

from explorer.analysis.history import history_of, values_of
from explorer.analysis.selection import Selection, selection_at
from explorer.analysis.why.answer import Answer
from explorer.errors import ExplorerError
from explorer.ir.ids import NO_ID, ArgumentId, BlockId, Id, OpId
from explorer.ir.lines import Listing, home_of
from explorer.ir.trace import Trace
from explorer.pictures.catalogue import picture_json
from explorer.server.open_trace import OpenTrace
from explorer.server.tools import public
from explorer.ui.state import State

_MOST_VALUES = 12
_MOST_ROWS = 200


def picture(state: State, step: int, line: str, value: str, name: str) -> dict[str, object]:
    """`name` in the answer is the argument that is drawn, if the line declares several."""
    trace = state.shown_trace()
    try:
        chosen = _selection(trace, step, line, value, name)
        name = chosen.name if chosen.is_argument and (value or name) else ""
    except ExplorerError:
        name = ""
    return {"picture": picture_json(trace, min(step, len(trace.steps)), line, name), "name": name}


def history(state: State, step: int, line: str, value: str, name: str) -> dict[str, object] | None:
    if not (opened := _finished(state)):
        return None
    trace = opened.trace()
    try:
        selection = _selection(trace, step, line, value, name)
    except ExplorerError:
        return {"refusal": "This line is no op and has no value. Click another."}
    lines = trace.listing(selection.step)
    home = lines[home_of(lines, selection.id) or 0]
    others = [item for item in dict(home.uses).items() if item[0] != selection.id]
    return {
        "selection": asdict(selection),
        "home": home.id,
        "others": others[:_MOST_VALUES],
        "histories": [_history(trace, each) for each in values_of(trace, selection)[:_MOST_VALUES]],
    }


def selection_of(fields: dict[str, Any]) -> Selection:
    """As `history` sent it to the browser."""
    return replace(Selection(**fields), id=Id.parse(fields["id"]))


def why(state: State, selection: dict[str, Any]) -> dict[str, object] | None:
    opened = _finished(state)
    answer = opened and opened.why(selection_of(selection))
    return answer and _why(answer)


def code(state: State, ends: list[tuple[str, str]]) -> list[object] | None:
    """For each history: the instructions of its last op, by its kernel and its id."""
    opened, found = _finished(state), []
    for kernel, end in ends:
        if (codes := opened and opened.code(kernel) if kernel else {}) is None:
            return None
        found.append(asdict(codes[Id.parse(end)]) if end in codes else None)
    return found


def _finished(state: State) -> OpenTrace | None:
    return opened if (opened := state.shown()) and opened.is_finished else None


def _selection(trace: Trace, step: int, line: str, value: str, name: str) -> Selection:
    """A line stands for its op, unless the click was on an argument that the line declares."""
    step, id_ = min(step, len(trace.steps)), Id.parse(line)
    if value:
        return selection_at(trace, step, Id.parse(value))
    sides = (trace.listing(step), trace.listing(max(step - 1, 0)))
    lines = next((side for side in sides if any(each.id == id_ for each in side)), [])
    arguments = _declared(lines, id_)
    if isinstance(id_, BlockId) or name in arguments:
        argument = arguments.get(name) or next(iter(arguments.values()), "")
        return selection_at(trace, step, Id.parse(argument))
    return selection_at(trace, step, id_.owner if isinstance(id_.owner, OpId) else NO_ID)


def _declared(lines: Listing, id_: str) -> dict[str, str]:
    return {
        name: value
        for index, line in enumerate(lines)
        if line.id == id_
        for value, name in dict(line.uses).items()
        if isinstance(value, ArgumentId) and home_of(lines, value) == index
    }


def _history(trace: Trace, selection: Selection) -> dict[str, object]:
    found = history_of(trace, selection)
    events, end = list(map(asdict, found.events)), (found.kernel, found.end)
    return {"name": selection.name, "events": events, "result": found.result, "end": end}


def _why(answer: Answer | ExplorerError) -> dict[str, object]:
    if isinstance(answer, ExplorerError):
        return {"fate": "failed", "summary": f"{public(answer.message)}.", "notes": []}
    return {
        "fate": answer.fate,
        "summary": answer.summary,
        "step": answer.step,
        "facts": [fact.summary for fact in answer.facts],
        "notes": list(map(public, answer.notes)),
        "probes": [[probe.summary, probe.changes(most=3)] for probe in answer.probes],
        "editsResult": answer.probes_edit_result,
        "inVain": answer.in_vain,
        "patterns": answer.pattern_words(),
        "patternCount": len(answer.patterns or ()),
        "rules": list(map(asdict, answer.rules)),
        "users": answer.users[:_MOST_ROWS],
    }
