"""What `why` and `history` share: both ask about one value or place."""

from argparse import Namespace
from collections.abc import Callable, Sequence

from explorer.analysis.selection import Selection, check_spelling
from explorer.commands import terminal
from explorer.commands.stepping import read_cases
from explorer.errors import ExplorerError
from explorer.ir.lexer import code_only, value_names

Ask = Callable[[str, Callable[[str], None]], int]


def ask_each_case(arguments: Namespace, ask: Ask) -> int:
    """Of a split file, only the cases that have the value or the line are asked."""
    where = arguments.where
    if where is not None:
        check_spelling(where)
    cases = read_cases(arguments)
    if where and len(cases) > 1:
        cases = _holding(cases, where)
    status = 0
    with terminal.progress() as progress:
        for case in cases:
            try:
                status = max(status, ask(case, progress))
            except ExplorerError as error:
                status = max(status, terminal.report(error, arguments))
    return status


def _holding(cases: Sequence[str], where: str) -> Sequence[str]:
    if where.startswith("%"):
        name = where.partition("#")[0]
        return [case for case in cases if name in value_names(code_only(case))] or cases[:1]
    line = int(where.partition(":")[0])
    return [case for case in cases if case.count("\n") >= line][:1] or cases[-1:]


def selection_fields(selection: Selection) -> dict[str, object]:
    return {"value": selection.name, "function": selection.function or None, "line": selection.line}
