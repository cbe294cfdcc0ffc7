"""Move between the dumps of a log. The log stays on the server, and one dump is the source."""

from dataclasses import replace

from explorer.engine import recorded
from explorer.errors import UsageError
from explorer.ui.state import OpenLog, State

_MOST_LISTED = 2_000
"""The list goes to the browser with each change of the work."""


def log_fields(state: State) -> dict[str, object] | None:
    if (held := state.log) is None:
        return None
    log, number = held.log, held.number
    count = len(log.dumps)
    first = max(min(number - _MOST_LISTED // 2, count - _MOST_LISTED + 1), 1)
    numbers = range(first, min(first + _MOST_LISTED, count + 1))
    listed = [(at, f"{at} of {count}: {log.dump(at)}") for at in numbers]
    dump = log.dump(number or count)
    return {
        "name": held.name,
        "number": number,
        "count": count,
        "listed": [(0, f"All {count} dumps, as steps")] * log.is_short + listed,
        "pass": dump.pass_name,
        "isAfter": dump.when == "after",
        "notes": held.notes,
        "messages": log.messages(number) if number else "",
    }


def _held(state: State) -> OpenLog:
    if state.log is None:
        raise UsageError("no log is open")
    return state.log


def show_dump(state: State, number: int) -> None:
    held = _held(state)
    state.show_dump(held, max(0 if held.log.is_short else 1, min(number, len(held.log.dumps))))


def show_change(state: State, direction: int) -> None:
    held = _held(state)
    later = range(held.number + 1, len(held.log.dumps) + 1)
    numbers = later if direction > 0 else range(held.number - 1, 0, -1)
    if (found := next(filter(held.log.is_notable, numbers), None)) is None:
        raise UsageError("no further dump changes anything")
    state.show_dump(held, found)


def replay(state: State) -> None:
    held = _held(state)
    number = held.number or len(held.log.dumps)
    source = held.log.pass_input(number)
    passes, notes = recorded.own_pass(held.log, number, state.program)
    state.load_from_log(replace(held, number=number, notes=tuple(notes)), source, passes)


def use_dump(state: State) -> None:
    held = _held(state)
    number = held.number or len(held.log.dumps)
    state.load_from_log(replace(held, number=number, notes=()), held.log.source(number), ())
