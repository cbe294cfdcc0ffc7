"""The command `lint`."""

from argparse import Namespace
from dataclasses import asdict

from explorer.analysis.lint import lint
from explorer.commands import terminal
from explorer.commands.stepping import read_cases
from explorer.errors import ExplorerError, InputError
from explorer.ir.trace import Finding


def do_lint(arguments: Namespace) -> int:
    status = 0
    with terminal.progress() as progress:
        for number, case in enumerate(read_cases(arguments), 1):
            progress(f"case {number}")
            fields: dict[str, object] = {}
            try:
                findings = lint(case, arguments.device)
            except InputError as error:
                findings = (Finding("error", error.message, error.line, error.column),)
                fields = terminal.error_fields(error)
            except ExplorerError as error:
                status = max(status, terminal.report(error, arguments))
                continue
            status = max(status, int(bool(findings)))
            if arguments.json:
                terminal.write_json({"findings": list(map(asdict, findings)), **fields})
            else:
                terminal.say_findings(findings, arguments)
    return status
