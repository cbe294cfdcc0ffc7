"""What happened to a value: where it came from, each step that touched it, and what replaced it."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Literal

from explorer.analysis.subject import (
    Subject,
    home_of,
    label_of,
    results_of,
    subject_at,
    subjects,
    users_of,
    uses_in,
)
from explorer.engine.listing.equations import literal, operands
from explorer.engine.listing.names import tag_of
from explorer.ir.lexer import CONSTANT_OP
from explorer.ir.trace import Line, Listing, Step, Trace, apply_edits

What = Literal[
    "input", "made", "rewritten", "changed", "moved", "used", "replaced", "lowered", "removed"
]
_PLUMBING = re.compile(
    r"builtin\.unrealized_conversion_cast|llvm\.(?:(?:extract|insert)(?:value|element)|bitcast)"
).fullmatch


@dataclass(frozen=True)
class Event:
    step: int
    what: What
    """`rewritten` is a change of the op itself, and `changed` one of its operands or names."""
    value: str
    """Its name at the time. After `replaced` or `lowered`, events are about the replacement."""
    words: str
    text: str
    """Its line after the step; for `replaced`, the replacement's; for `removed`, its last."""
    id: str
    """The id of that line."""
    heir: str = ""
    """For `replaced` and `lowered`, the name of the replacement."""
    op: str = ""
    """For `lowered`, the op that it became."""


@dataclass(frozen=True)
class History:
    subject: Subject
    events: tuple[Event, ...]
    result: str | None
    """The line that defines it, or what replaced it, after the last step. None if it is gone."""


def history(trace: Trace, where: str | int) -> tuple[History, ...]:
    """The history of `%name`, or of what is on `LINE[:COL]` of the source: one for each result of
    an op, and for each function that has the name."""
    return tuple(
        history_of(trace, value)
        for subject in subjects(trace, str(where))
        for value in values_of(trace, subject)
    )


def values_of(trace: Trace, subject: Subject) -> list[Subject]:
    """An op with several results stands for each of them."""
    lines = trace.listing(subject.step)
    results = next((results_of(line) for line in lines if line.id == subject.id), {})
    return [subject_at(trace, subject.step, value, lines) for value in results] or [subject]


def history_of(trace: Trace, subject: Subject) -> History:
    value, lines, born = subject.id, list(trace.input), 0
    while not _exists(lines, value) and born < subject.step:
        apply_edits(lines, trace.steps[born].edits)
        born += 1
    home = _home(lines, value)
    assert home is not None
    name = _name(home, value)
    words = f"{name} is made" if born else f"{name} is in the input"
    events = [Event(born, "made" if born else "input", name, words, home.text.strip(), home.id)]
    for number, step in enumerate(trace.steps[born:], born + 1):
        old = [line for at, count, _ in step.edits for line in lines[at : at + count]]
        new = [line for edit in step.edits for line in edit.added]
        is_near = any(line.owner == tag_of(value) or value in line.values for line in old + new)
        before = lines.copy() if is_near else None
        apply_edits(lines, step.edits)
        if before is None:
            continue
        event, value = _Touch(step, number, before, lines, value).outcome()
        events += [event] if event else []
        if not value:
            return History(subject, tuple(events), None)
    home = _home(lines, value)
    return History(subject, tuple(events), home.text.strip() if home else None)


def is_reordering(then: Line, now: Line) -> bool:
    old, new = (line.text.replace(",", "").split() for line in (then, now))
    return old != new and sorted(old) == sorted(new)


def _home(lines: Listing, value: str) -> Line | None:
    index = home_of(lines, value)
    return None if index is None else lines[index]


def _exists(lines: Listing, value: str) -> bool:
    home = _home(lines, value)
    return home is not None and ("#" not in value or value in results_of(home))


def _name(home: Line, value: str) -> str:
    return results_of(home).get(value) or uses_in(home).get(value) or label_of(home)


@dataclass
class _Touch:
    """One step, as one value sees it."""

    step: Step
    number: int
    before: Listing
    after: Listing
    value: str

    def outcome(self) -> tuple[Event | None, str]:
        """What happened, and the value to follow from here on, if any."""
        then, now = _home(self.before, self.value), _home(self.after, self.value)
        assert then is not None
        name = _name(then, self.value)

        def event(what: What, words: str, line: Line) -> Event:
            return Event(self.number, what, name, words, line.text.strip(), line.id)

        if made := self._lowering(then, now):
            heir, other = next(iter(results_of(made).items()), (made.id, made.op))
            words = f"{name} becomes {made.op}" + f", as {other}" * (other not in (name, made.op))
            return replace(event("lowered", words, made), heir=other, op=made.op), heir
        is_reshaped = now is not None and len(results_of(then)) != len(results_of(now))
        is_root = self.step.root == then.owner or self.step.kind == "region"
        heir = self._heir() if now is None or is_root or is_reshaped else None
        if heir and (home := _home(self.after, heir)):
            twin = "another " * (_name(home, heir) == name and tag_of(heir) != tag_of(self.value))
            other = (
                twin + _name(home, heir) + (f", which is {literal(home)}" if literal(home) else "")
            )
            if tag_of(heir) == tag_of(self.value):
                return event("rewritten", f"its op is rebuilt, and {name} is {other}", home), heir
            replaced = event("replaced", f"{name} is replaced by {other}", home)
            return replace(replaced, heir=_name(home, heir)), heir
        has_fewer = now is not None and len(results_of(now)) < len(results_of(then))
        if has_fewer and self.value[0] == "o" and not users_of(self.before, self.value):
            return event("removed", f"nothing uses {name}, and its op loses results", then), ""
        if now is None:
            is_dead = self.step.kind == "dce" or label_of(then) in self.step.dead
            why = ", as nothing uses it" if is_dead and name.startswith("%") else ""
            return event("removed", f"{name} is removed{why}", then), ""
        change = next(self._changes(name, then, now), None)
        return change and replace(event(*change, now), value=_name(now, self.value)), self.value

    def _lowering(self, then: Line, now: Line | None) -> Line | None:
        """The op that does its work after a conversion, which hands its location on. A conversion
        may leave the old op behind, and it packs and casts values round the new one."""
        is_conversion = self.step.kind == "pass" and "-to-" in self.step.pass_name
        if not (is_conversion and self.value == then.id and then.origin):
            return None
        if now and now.op != then.op and not _PLUMBING(now.op):
            return now
        old, left = ({line.id: line.op for line in lines} for lines in (self.before, self.after))
        alike = (line for line in self.before if line.op and line.origin == then.origin)
        if any(line is not then and left.get(line.id) != line.op for line in alike):
            return None  # the new ops may be another's
        made = [
            line
            for line in self.after
            if line.origin == then.origin and line.op not in ("", old.get(line.id))
            if not (_PLUMBING(line.op) or CONSTANT_OP(line.op))
        ]
        mnemonic = then.op.partition(".")[2]
        return max(made[::-1], key=lambda line: line.op.endswith(f".{mnemonic}"), default=None)

    def _changes(self, name: str, then: Line, now: Line) -> Iterator[tuple[What, str]]:
        """The most telling comes first."""
        if self.value[0] == "o":
            is_same = then.text.strip() == now.text.strip()
            if then.op != now.op:
                yield "rewritten", f"{name} becomes {literal(now) or now.op}"
            if is_reordering(then, now):
                yield "changed", f"the operands of {name} change places"
            if self.step.root == then.id:
                yield "rewritten", f"{name} is rewritten"
            if operands(then) != operands(now):
                was, stands = uses_in(then), uses_in(now)
                gone = ", ".join(was[wa] for wa in was if wa not in stands)
                come = ", ".join(stands[stand] for stand in stands if stand not in was)
                swap = f"uses {come} for {gone}" if gone and come else "gets other operands"
                yield "changed", f"{name} {swap}"
            if not is_same:
                yield "changed", f"{name} changes"
            if then is not now and any(now in edit.added for edit in self.step.edits):
                yield "moved", f"{name} moves"
        users = {line.id for line in users_of(self.before, self.value)}
        if come := [line for line in users_of(self.after, self.value) if line.id not in users]:
            more = f" and {len(come) - 3} more" if come[3:] else ""
            yield "used", f"{name} is now used by {', '.join(map(label_of, come[:3]))}{more}"

    def _heir(self) -> str | None:
        """What all its users use in its place. The op that a step rewrites is no witness, as that
        may get operands which equal none of its old ones; in a whole pass, any op may be that."""
        if self.step.kind == "pass" and self.step.pass_name in ("canonicalize", "fold"):
            return None
        after = {line.id: line for line in self.after}
        replacements = {
            _stand_in(self.value, operands(then), operands(now))
            for then in users_of(self.before, self.value)
            if (now := after.get(then.id)) and now.op == then.op and now.owner != self.step.root
        } - {None}
        return (
            replacements.pop()
            if len(replacements) == 1 and self.value not in replacements
            else None
        )


def _stand_in(value: str, old: tuple[str, ...], new: tuple[str, ...]) -> str | None:
    if len(old) != len(new) or value not in old:
        return None
    if Counter(old) == Counter(new):
        return value
    # A commutative user may have swapped its operands in the same step.
    in_place = new[old.index(value)]
    fitting = (
        one
        for one in (in_place, *new)
        if Counter(one if each == value else each for each in old) == Counter(new)
    )
    return next(fitting, in_place)
