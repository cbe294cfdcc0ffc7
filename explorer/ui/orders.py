"""What the workbench may have done. An order is sent until it is answered, and carried out once."""

from collections.abc import Callable, Iterable
from typing import Any

from explorer.errors import ExplorerError
from explorer.server.tools import public
from explorer.ui import address
from explorer.ui.parts import lesson, log, passes, rewriting, source
from explorer.ui.state import State

ORDERS: dict[str, Callable[..., object]] = {
    "edit": source.edit,
    "sample": source.open_sample,
    "case": source.choose_case,
    "wish": source.wish,
    "link": address.restore,
    "put": address.put,
    "lesson": lesson.choose,
    "engine": passes.choose_engine,
    "pipeline": passes.set_text,
    "offer": passes.take_offer,
    "add": passes.add,
    "move": passes.move,
    "remove": passes.remove,
    "option": passes.set_option,
    "switch": passes.switch,
    "switchOff": passes.switch_step_off,
    "apply": rewriting.apply_probe,
    "setting": rewriting.change_setting,
    "dump": log.show_dump,
    "change": log.show_change,
    "replay": log.replay,
    "useDump": log.use_dump,
}
"""Each takes the state and the order's fields. What it returns or raises goes to the browser."""


def carry_out(state: State, orders: Iterable[dict[str, Any]]) -> dict[int, dict[str, object]]:
    """The outcome of each, by its number."""
    outcomes = {}
    for order in orders:
        number = order["number"]
        if number > state.last_order:
            state.last_order = number
            state.outcomes[number] = outcome_of(ORDERS[order["name"]], state, order["fields"])
        outcomes[number] = state.outcomes.get(number, {})
    state.outcomes = outcomes
    return outcomes


def outcome_of(
    work: Callable[..., object], state: State, fields: dict[str, Any]
) -> dict[str, object]:
    try:
        return {"value": work(state, **fields)}
    except ExplorerError as error:
        return {"error": public(error.message)}
