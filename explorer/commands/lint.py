"""The command `lint`."""

from argparse import Namespace
from dataclasses import asdict

from explorer.analysis.lint import lint
from explorer.commands import terminal
from explorer.commands.stepping import each_case
from explorer.errors import InputError
from explorer.ir.trace import Finding
from explorer.workers.pool import Progress


def do_lint(arguments: Namespace) -> int:
    def report(index: int, case: str, progress: Progress) -> int:
        progress(f"case {index + 1}")
        try:
            findings, fields = lint(case, arguments.device), {}
        except InputError as error:
            findings = (Finding("error", error.message, error.line, error.column),)
            fields = terminal.error_fields(error)
        if arguments.json:
            terminal.write_json({"findings": list(map(asdict, findings)), **fields})
        else:
            terminal.say_findings(findings, arguments)
        return int(bool(findings))

    return each_case(arguments, report)
