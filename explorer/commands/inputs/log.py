"""The command `log`."""

import textwrap
from argparse import Namespace

from explorer.commands import terminal
from explorer.commands.inputs.reading import read_file
from explorer.engine.inputs import open_log
from explorer.intake.logs.index import Dump
from explorer.intake.logs.log import Log


def do_log(arguments: Namespace) -> int:
    log = open_log(read_file(arguments.file))
    if arguments.dump is not None and not arguments.json:
        terminal.write(None, (log.source if arguments.source else log.text)(arguments.dump))
        return 0
    is_one, listed = arguments.dump is not None, 0
    for dump in log.dumps if arguments.dump is None else [log.dump(arguments.dump)]:
        if not (is_one or arguments.all or log.is_notable(dump.number)):
            continue
        listed += 1
        if arguments.json:
            terminal.write_json(
                dump_fields(log, dump) | ({"ir": log.text(dump.number)} if is_one else {})
            )
        else:
            terminal.write(None, heading(log, dump))
    if not arguments.json and (others := len(log.dumps) - listed):
        terminal.write(
            None, f"{others} of {len(log.dumps)} dumps change nothing; --all lists them\n"
        )
    return 0


def heading(log: Log, dump: Dump) -> str:
    same = "" if log.changes(dump.number) else ": no change"
    said = (
        textwrap.indent(messages + "\n", "  | ") if (messages := log.messages(dump.number)) else ""
    )
    return f"dump {dump.number}  line {dump.line}  {dump}{same}\n{said}"


def dump_fields(log: Log, dump: Dump) -> dict[str, object]:
    return {
        "dump": dump.number,
        "line": dump.line,
        "when": dump.when,
        "pass": dump.pass_name,
        "op": dump.op,
        "failed": dump.failed,
        "changes": log.changes(dump.number),
        "messages": log.messages(dump.number),
    }
