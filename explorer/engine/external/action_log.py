"""Read what `--log-actions-to` wrote. It names each attempt, but not whether that matched."""

import re
from dataclasses import dataclass, field
from typing import NamedTuple

from explorer.engine.cutting.model import Applied
from explorer.ir.ids import Id
from explorer.ir.lexer import split_results, tokens
from explorer.ir.locations import first_tag, last_location

_EVENT = re.compile(r"^\[thread [^\]]*\] (?:begins \(no breakpoint\) Action (.*)|completed )", re.M)
_ATTEMPT = re.compile(r'`apply-pattern pattern: (.*?) \((?!anonymous namespace)([%"a-z_].*)\)`')


class Visit(NamedTuple):
    """The attempts of the greedy driver on one op. Only the last can have matched."""

    attempts: int
    """So far in the pass."""
    pattern: str
    op: str
    """As printed."""

    @property
    def name(self) -> str:
        """Some ops print without their dialect."""
        return tokens(split_results(self.op)[1])[0].text.strip('"')

    @property
    def root(self) -> Id:
        return first_tag(last_location(self.op))


@dataclass
class ActionLog:
    visits: list[Visit] = field(default_factory=list)
    patterns: dict[Id, list[Applied]] | None = None
    """For each op of a conversion, the last pattern that was tried on it."""


def read_log(text: str) -> ActionLog:
    log, attempts = ActionLog(), 0
    open_actions: list[str] = []
    for event in _EVENT.finditer(text):
        if event[1] is None:
            del open_actions[-1:]
            continue
        if event[1].startswith("apply-conversion") and log.patterns is None:
            log.patterns = {}
        if attempt := _ATTEMPT.match(event[1]):
            attempts += 1
            visit = Visit(attempts, attempt[1].strip(), attempt[2])
            outer = open_actions[-1] if open_actions else ""
            if outer.startswith("apply-conversion") and log.patterns is not None:
                _note(log.patterns, visit)
            elif log.visits and log.visits[-1].op == visit.op:
                log.visits[-1] = visit
            else:
                log.visits.append(visit)
        open_actions.append(event[1])
    return log


def _note(patterns: dict[Id, list[Applied]], visit: Visit) -> None:
    """A later conversion of the pass may meet the ops that were made for the root."""
    if visit.root not in patterns or next(reversed(patterns)) == visit.root:
        patterns[visit.root] = [Applied(visit.name, visit.pattern)]
