"""What `why` and `history` share: both ask about one value or place."""

from argparse import Namespace
from collections.abc import Callable, Sequence

from explorer.analysis.selection import Selection, check_spelling
from explorer.commands.stepping import each_case
from explorer.ir.lexer import code_only, value_names
from explorer.workers.pool import Progress


def ask_each_case(arguments: Namespace, ask: Callable[[int, str, Progress], int]) -> int:
    """Of a split file, only the cases that have the value or the line are asked."""
    if arguments.where is not None:
        check_spelling(arguments.where)
    return each_case(arguments, ask, lambda cases: _holding(cases, arguments.where))


def _holding(cases: Sequence[str], where: str | None) -> Sequence[str]:
    if not where or len(cases) < 2:
        return cases
    if where.startswith("%"):
        name = where.partition("#")[0]
        return [case for case in cases if name in value_names(code_only(case))] or cases[:1]
    line = int(where.partition(":")[0])
    return [case for case in cases if case.count("\n") >= line][:1] or cases[-1:]


def selection_fields(selection: Selection) -> dict[str, object]:
    return {"value": selection.name, "function": selection.function or None, "line": selection.line}
