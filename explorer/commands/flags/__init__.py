"""The commands and their flags, by topic. These modules import nothing that is slow to load.

Each has `COMMANDS`, which gives a command's module and its help, and `add_flags`.
"""

from typing import Any, Protocol


class Add(Protocol):
    """`ArgumentParser.add_argument`, for each of the space-separated `commands`."""

    def __call__(self, commands: str, *flags: str, **settings: Any) -> None: ...


def add_file(add: Add, commands: str) -> None:
    add(commands, "file", metavar="FILE", help="MLIR text, or - for standard input")


def add_split(add: Add, commands: str) -> None:
    add(commands, "--split-input-file", action="store_true", help="split at `// -----` lines")


def add_json(add: Add, commands: str) -> None:
    add(commands, "--json", action="store_true", help="print JSON, one object a line")


def add_step(add: Add, commands: str) -> None:
    add(commands, "--step", type=int, metavar="N", help="0 is the input; default: last")


def add_allow_wrong(add: Add, commands: str) -> None:
    words = "give MLIR's own result, even if a step or a lowering changes what it computes"
    add(commands, "--allow-wrong", action="store_true", help=words)
