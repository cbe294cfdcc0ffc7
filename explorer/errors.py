"""What can go wrong, in words for the user. The class decides the command's exit status."""

import shlex
from collections.abc import Iterable
from enum import Enum, auto
from typing import NamedTuple


class ExplorerError(Exception):
    """A problem with a cause that the user can act on. `line` and `column` count from 1."""

    exit_status = 1
    printed = ""
    """What a run had printed when this ended it."""

    def __init__(self, message: str, line: int | None = None, column: int | None = None) -> None:
        super().__init__(message, line, column)
        self.message = message
        self.line = line
        self.column = column

    def __str__(self) -> str:
        return self.message

    def located(self, file: str) -> str:
        """The message as a compiler writes it: `file:line:col: error: ...`."""
        place = f"{file}:{self.line}:{self.column or 1}" if self.line else file
        return f"{place}: error: {self.message}"


class InputError(ExplorerError):
    """The IR, its launch or its data is at fault."""


class LackingDialectError(InputError):
    """The IR has ops, in their custom form, of a dialect that the engine lacks."""


class WrongStepError(InputError):
    """The result would come from a step, or a lowering, that changes what the program computes."""

    pipeline: str | None = None
    """With the rewrite switched off, where it can be."""
    last_right: int | None = None
    """The step before the wrong one. None if the lowering is at fault."""

    def __init__(self, problem: str, line: int | None = None, column: int | None = None) -> None:
        super().__init__(problem, line, column)
        self.problem = problem

    def advised(self, pipeline: str, step: str, allow: str) -> "WrongStepError":
        """With the ways on in its message. The first two are formats, in the caller's syntax."""
        ways = [f"{allow} gives MLIR's own result"]
        if self.pipeline is not None:
            ways.insert(0, f"Switch it off with {pipeline.format(shlex.quote(self.pipeline))}")
        elif self.last_right is not None:
            ways.insert(0, f"The last right step is {step.format(self.last_right)}")
        self.message = f"{self.problem}. {'; or '.join(ways)}"
        return self

    def for_library(self) -> "WrongStepError":
        return self.advised("the pipeline {}", "{}", "allow_wrong=True")


class IllegalOp(NamedTuple):
    id: str
    """In the trace's last step."""
    op: str
    line: int
    """Of the source, or 0."""

    @property
    def message(self) -> str:
        return f"{self.op} stays illegal"


class ConversionError(InputError):
    """A conversion failed to legalize some ops."""

    illegal: tuple[IllegalOp, ...] = ()


def illegal_ops(error: ExplorerError | None) -> tuple[IllegalOp, ...]:
    return error.illegal if isinstance(error, ConversionError) else ()


class UsageError(ExplorerError):
    """A pass, an option or an argument is not one that exists."""

    exit_status = 2


class Fault(Enum):
    CRASH = auto()
    TIME = auto()
    MEMORY = auto()


class EngineError(ExplorerError):
    """MLIR crashed, or ran out of time or memory."""

    exit_status = 3
    fault: Fault | None = None
    op = ""
    """The id of the op that was being visited, where that is known."""

    def caused_by(self, fault: Fault | None, op: str = "") -> "EngineError":
        self.fault, self.op = fault, op
        return self


class DeviceError(ExplorerError):
    """No device can run the kernel, or the run failed on it."""

    exit_status = 3


def in_words(names: Iterable[str], last: str = "and", most: int | None = None) -> str:
    """`a, b and c`; past `most`, as `a, b and 5 more`."""
    words = list(names)
    if most and len(words) > most:
        words[most - 1 :] = [f"{len(words) - most + 1} more"]
    return f" {last} ".join(filter(None, [", ".join(words[:-1]), *words[-1:]]))
