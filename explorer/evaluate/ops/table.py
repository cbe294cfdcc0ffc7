"""How a handler gets into the table."""

from collections.abc import Callable

from explorer.evaluate.control import Handler

HANDLERS: dict[str, Handler] = {}
PURE: set[str] = set()
"""Ops whose results depend on their operands alone."""


def adder(table: dict[str, Handler]) -> Callable[[str], Callable[[Handler], Handler]]:
    """A decorator that enters a handler under each of some space-separated names."""

    def named(names: str) -> Callable[[Handler], Handler]:
        def add(handler: Handler) -> Handler:
            table.update(dict.fromkeys(names.split(), handler))
            return handler

        return add

    return named


effect = adder(HANDLERS)


def pure(names: str) -> Callable[[Handler], Handler]:
    PURE.update(names.split())
    return effect(names)
