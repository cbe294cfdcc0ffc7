"""The `ir-explorer` command: its parser, and the one place where errors become exit statuses."""

import argparse
import importlib
import os
import sys
from collections.abc import Sequence

from explorer.commands import terminal
from explorer.commands.files import protect_inputs
from explorer.commands.flags import COMMANDS, parsed
from explorer.errors import ExplorerError


def main(argv: Sequence[str] | None = None) -> int:
    for name in ("stdin", "stdout", "stderr"):  # a shell's `>&-` leaves None
        if getattr(sys, name) is None:
            setattr(sys, name, open(os.devnull, "r+"))  # noqa: SIM115
    words = list(sys.argv[1:] if argv is None else argv)
    first = words[0] if words else "--"
    # A word that is no command is a file to serve, unless it can only be a mistyped command.
    is_file = not first.isalpha() or os.path.exists(first)
    if first not in (*COMMANDS, "-h", "--help", "--version") and is_file:
        words.insert(0, "serve")
    arguments = argparse.Namespace()
    try:
        arguments = parsed(words)
        if arguments.version:
            arguments.command = "version"
        module = "doctor" if arguments.version else COMMANDS[arguments.command][0]
        protect_inputs(arguments)
        commands = importlib.import_module(f"explorer.commands.{module}")
        return getattr(commands, f"do_{arguments.command}")(arguments)
    except ExplorerError as error:
        return terminal.report(error, arguments)
    except KeyboardInterrupt:
        return 130
