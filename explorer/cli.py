"""The `ir-explorer` command: its parser, and the one place where errors become exit statuses."""

import argparse
import importlib
import os
import sys
from collections.abc import Sequence
from typing import Any

from explorer.commands import terminal
from explorer.commands.files import protect_inputs
from explorer.commands.flags import asking, kernels, stepping, teaching
from explorer.errors import ExplorerError
from explorer.passes import CATALOGUE

_TOPICS = stepping, asking, kernels, teaching
_COMMANDS = {name: entry for topic in _TOPICS for name, entry in topic.COMMANDS.items()}


class _Parser(argparse.ArgumentParser):
    def print_help(self, file: Any = None) -> None:
        terminal.write(None, self.format_help())


def _parser() -> argparse.ArgumentParser:
    top = _Parser(
        prog="ir-explorer", description="See what MLIR does to GPU code, one rewrite at a time."
    )
    top.add_argument("--version", action="store_true", help="print the version")
    subparsers = top.add_subparsers(dest="command", metavar="COMMAND")
    passes = "passes:\n" + "\n".join(
        f"  {p.name}\n      {p.explanation}" for p in CATALOGUE.values()
    )
    parsers = {
        name: subparsers.add_parser(
            name,
            help=words,
            description=words,
            epilog=passes if name in ("opt", "trace") else None,
            formatter_class=argparse.RawDescriptionHelpFormatter,
        )
        for name, (_, words) in _COMMANDS.items()
    }

    def add(commands: str, *flags: str, **settings: Any) -> None:
        for command in commands.split():
            parsers[command].add_argument(*flags, **settings)

    for topic in _TOPICS:
        topic.add_flags(add)
    return top


def main(argv: Sequence[str] | None = None) -> int:
    for name in ("stdin", "stdout", "stderr"):  # a shell's `>&-` leaves None
        if getattr(sys, name) is None:
            setattr(sys, name, open(os.devnull, "r+"))  # noqa: SIM115
    words = list(sys.argv[1:] if argv is None else argv)
    first = words[0] if words else "--"
    # A word that is no command is a file to serve, unless it can only be a mistyped command.
    is_file = not first.isalpha() or os.path.exists(first)
    if first not in (*_COMMANDS, "-h", "--help", "--version") and is_file:
        words.insert(0, "serve")
    arguments = argparse.Namespace()
    try:
        arguments = _parser().parse_args(words)
        if arguments.version:
            arguments.command = "version"
        module = "doctor" if arguments.version else _COMMANDS[arguments.command][0]
        protect_inputs(arguments)
        commands = importlib.import_module(f"explorer.commands.{module}")
        return getattr(commands, f"do_{arguments.command}")(arguments)
    except ExplorerError as error:
        return terminal.report(error, arguments)
    except KeyboardInterrupt:
        return 130
