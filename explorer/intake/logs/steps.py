"""A log that is given as a source: its states, and the diagnostics between them."""

import re
import textwrap
from dataclasses import dataclass

from explorer import limits
from explorer.errors import InputError
from explorer.intake.logs.log import Log, holds_log
from explorer.ir.trace import Finding

_DIAGNOSTIC = re.compile(r"^(?:// \| )?((?:\S.*?: )?(?:error|warning|remark): .*)", re.M)
_MOST_DIAGNOSTICS, _LONGEST = 50, 500


@dataclass(frozen=True)
class State:
    cause: str
    """The pass that led to it."""
    text: str
    title: str
    """As `after cse`."""
    line: int
    failed: bool = False
    shows_more: bool = False
    """Whether it has ops that may be old, but that no dump showed before."""


def _data(text: str) -> bytes:
    """Cleaning leaves spaces where a mail had its marks."""
    return textwrap.dedent(text).encode(errors="replace") if "Dump" in text else b""


def is_log(text: str) -> bool:
    return holds_log(_data(text))


def log_in(text: str) -> Log | None:
    return Log(data) if holds_log(data := _data(text)) else None


def states(log: Log) -> list[State]:
    """Each that differs from the one before it."""
    found: list[State] = []
    characters = 0
    for dump in log.dumps:
        if found and not log.changes(dump.number):
            continue
        text = log.state(dump.number)
        if (characters := characters + len(text)) > limits.LOG_STATES:
            most = f"{limits.LOG_STATES / 1e6:g} MB"
            message = f"this log's states add up to over {most}; open it dump by dump"
            raise InputError(message, dump.line, 1)
        title = f"{dump.when} {dump.pass_name}"
        facts = dump.line, dump.failed, log.shows_more(dump.number)
        found.append(State(log.cause(dump.number), text, title, *facts))
    return found


def last_state(text: str) -> str:
    """The IR that passes start from: the text itself, unless it is a log."""
    return log.state(-1) if (log := log_in(text)) else text


def diagnostics(log: Log) -> list[Finding]:
    """Each is placed on the header of the dump whose pass printed it."""
    found = []
    for dump in log.dumps:
        lines = [line[:_LONGEST] for line in log.messages(dump.number).split("\n")]
        said = [f"the log says: {words}" for words in _DIAGNOSTIC.findall("\n".join(lines))]
        said += [f"the log says that {dump.pass_name} failed"] * dump.failed
        found += [Finding("warning", words, dump.line, 1) for words in said]
        if len(found) >= _MOST_DIAGNOSTICS:
            break
    return found
